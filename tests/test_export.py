"""What a student writes into notebooks, `deck.md` and `title.toml`, as it is exported."""

import base64
import io

import nbformat
import pptx
import pytest
from PIL import Image
from pypdf import PdfReader

from svhn_utils.errors import InputError
from svhn_utils.files import write_json
from svhn_utils.reporting import deck, notebooks
from svhn_utils.reporting.export import export
from svhn_utils.reporting.templates import read_title_page
from svhn_utils.reporting.wording import as_text
from svhn_utils.run import open_run
from tests.samples import svhn

MARKUP = "#panic() <script>x</script> *a* $b$ @c"
markdown, code = nbformat.v4.new_markdown_cell, nbformat.v4.new_code_cell


@pytest.fixture
def report(rendered, tmp_path):
    return open_run("tiny", rendered, tmp_path).report


def exported(report, **chapters):
    (report / "notebooks").mkdir(exist_ok=True)
    for name, cells in chapters.items():
        file = report / "notebooks" / f"{name[1:]}.ipynb"
        nbformat.write(nbformat.v4.new_notebook(cells=cells), file)
    export(report, [report.parents[1] / f"{name[1:]}.ipynb" for name in chapters])


def text_of(pdf):
    return "".join(page.extract_text() for page in PdfReader(pdf).pages)


def slides_of(text, folder, encoding="utf-8"):
    (folder / "deck.md").write_bytes(text.encode(encoding))
    return deck.read_deck(folder / "deck.md", deck.Sources({"v3": "9*0*%"}, ["05"], folder, folder))


def test_a_foreign_kernel_is_ignored_and_markup_stays_text(rendered, tmp_path, monkeypatch):
    write_json(tmp_path / "kernels/python3/kernel.json", {"argv": ["false"], "language": "python"})
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    (tmp_path / "title.toml").write_text(f'title = "{MARKUP}"', "utf-8-sig")
    table = "import pandas\npandas.DataFrame({'apples': [17]})"
    cells = [markdown(f"# One\n\n{as_text(MARKUP)}"), code("6 * 7"), code(table)]
    kernel = {"kernelspec": {"name": "conda-env-gone", "display_name": "Gone"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "21_a.ipynb")
    run = open_run("tiny", rendered, tmp_path)
    notebooks.execute(tmp_path / "21_a.ipynb", run)
    export(run.report, [tmp_path / "21_a.ipynb"])
    first, _, chapter = (page.extract_text() for page in PdfReader(run.report / "report.pdf").pages)
    assert "#panic()" in first
    assert all(part in chapter for part in (MARKUP, "42", "apples"))
    assert "6 * 7" not in chapter
    html = (run.report / "21_a.html").read_text("utf-8")
    assert ("<script>" in html, '<details class="folded"' in html, "<table" in html) == (
        False,
        True,
        True,
    )
    assert pptx.Presentation(run.report / "deck.pptx").slides[0].shapes.title.text == MARKUP


def test_maths_and_pictures_are_exported(report, tmp_path):
    Image.new("RGB", (40, 20), "red").save(tmp_path / "my plot.png")
    Image.new("RGB", (30, 20), "blue").save(pasted := io.BytesIO(), "PNG")
    cell = markdown(
        r"# A" "\n\n" r"So $\frac{\alpha}{2}$ and $$\sum_i x_i$$" "\n\n![Mine](my%20plot.png)\n\n"
        "![](attachment:a.png)\n\n![Far](https://example.org/a.png) `![](not-a-picture)`"
    )  # fmt: skip
    cell["attachments"] = {"a.png": {"image/png": base64.b64encode(pasted.getvalue()).decode()}}
    exported(report, n21_a=[cell])
    assert "frac" not in text_of(report / "report.pdf")
    pictures = PdfReader(report / "report.pdf").pages[-1].images
    assert {picture.image.width for picture in pictures} == {40, 30}
    html = (report / "21_a.html").read_text("utf-8")
    assert (html.count("<math"), html.count('src="images/')) == (2, 2)
    with pytest.raises(InputError, match=r"21_a\.ipynb: its picture gone\.png is not there"):
        exported(report, n21_a=[markdown("![](gone.png)")])


def test_brackets_in_a_title_are_no_maths(report):
    exported(report, n21_a=[markdown(f"# A\n\n{as_text('left in [0, 1] (or so)')}")])
    assert "left in [0, 1] (or so)" in (report / "21_a.html").read_text("utf-8")


def test_a_deleted_notebook_loses_its_chapter_but_an_edited_page_stays(report):
    exported(report, **{f"n2{n}_a": [markdown(f"# Part{n}")] for n in (1, 2, 3)})
    (report / "23_a.html").write_text("mine")
    exported(report, n21_a=[markdown("# Part1")])
    assert sorted(file.stem for file in report.glob("2*.html")) == ["21_a", "23_a"]
    assert "Part2" not in text_of(report / "report.pdf") + (report / "index.html").read_text(
        "utf-8"
    )


def test_names_are_set_in_their_script_or_refused(report, tmp_path):
    (tmp_path / "title.toml").write_text('authors = ["김민준", "さくら", "Дарья"]', "utf-8")
    exported(report, n21_a=[markdown("# A")])
    for name in ("report.pdf", "deck.pdf"):
        assert "김민준, さくら, Дарья" in " ".join(text_of(report / name).split())
    (tmp_path / "title.toml").write_text('authors = ["अनु"]', "utf-8")
    with pytest.raises(InputError, match=r"title\.toml: the report's fonts lack अ \(DEVANAGARI"):
        read_title_page(tmp_path)


def test_own_slides_reach_both_decks_without_a_notebook_being_run(report, tmp_path):
    Image.new("RGB", (400, 300), "red").save(tmp_path / "team photo.jpg")
    rows = "".join(f"| Run {n} | {n}0% |\n" for n in range(13))
    (tmp_path / "deck.md").write_text(
        "# Hello\n![Us](<team photo.jpg>)\n\n1. **Bold** words\n\n> Say hello.\n\n"
        f"# Runs\n\n| Run | Right |\n|--|--|\n{rows}"
    )
    (report / "notebooks").mkdir()
    done = svhn("export", "--profile", "tiny", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    first, *tables = pptx.Presentation(report / "deck.pptx").slides
    assert first.notes_slide.notes_text_frame.text == "[0:00 to 0:01] Say hello."
    assert first.placeholders[1].text == "1. Bold words"
    cells = [shape.table.cell(1, 0).text for s in tables for shape in s.shapes if shape.has_table]
    assert cells == ["Run 0", "Run 11"]
    assert all(part in text_of(report / "deck.pdf") for part in ("Bold words", "Run 12"))


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\n")])
def test_values_stay_text_and_slides_wait_for_their_notebooks(tmp_path, encoding, end):
    text = "# V3 reads {{V3}}\n<!-- needs 5 -->\n\n# Later {{ v4 }}\n<!-- Needs: 05, 07 -->\n"
    (slide,) = slides_of(text.replace("\n", end), tmp_path, encoding)
    assert slide.title == "V3 reads 9*0*%"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("words\n# A", "line 1: a slide starts with #"),
        ("# A\n\nfine\nbut {{ v9 }}", "line 4: no notebook of this run gives a value named 'v9'"),
        ("# A\n\n> one\n> {{ v3 }", "line 4: {{ has no partner"),
        ("# A\n\n![](slides/gone)", "line 3: slides/gone is neither a file nor"),
        ("# A\n\n![](deck.md)", "line 3: .*not a readable picture"),
        ("# A\n\n```\ncode\n```", "line 3: a slide takes text"),
        ("# A\n\n# B\n" + "- word\n" * 20, "line 3: this slide has more text than fits"),
        ("# " + "long " * 30, "line 1: this title takes more than two lines"),
        ("", "holds no slide"),
    ],
)
def test_a_mistake_in_the_deck_is_reported_with_its_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"deck\.md: {cause}"):
        slides_of(text, tmp_path)

"""From a run's folder to the linked HTML report, the PDF report and the two decks."""

import json
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import jinja2
import pypandoc
import typst
from bs4 import BeautifulSoup

from svhn_utils.errors import InputError
from svhn_utils.files import read_json, write_text
from svhn_utils.outputs import discard, output, write_output
from svhn_utils.reporting import deck, fonts
from svhn_utils.reporting.chapters import MARKDOWN, Chapter
from svhn_utils.reporting.powerpoint import write_powerpoint
from svhn_utils.reporting.templates import TEMPLATES, own_or_template, read_title_page
from svhn_utils.reporting.wording import RENDERED

EXPORTS = ("index.html", "report.pdf", "deck.pdf", "deck.pptx")


def export(report: Path, notebooks: list[Path]) -> list[Chapter]:
    """There is a chapter for each of these notebooks that has been run."""
    out = report.parents[1]
    chapters = [Chapter(n, report) for n in notebooks if (report / "notebooks" / n.name).exists()]
    context = _context(report, chapters)
    markdown = "\n\n".join(chapter.markdown for chapter in chapters)
    fonts.write_extra_glyphs(markdown + str(context), report / "fonts" / "chinese.otf")
    _write_html(report, chapters, context)
    with tempfile.TemporaryDirectory() as scratch:
        # Typst reads only below one folder, and takes users' text from JSON, never as markup.
        root = Path(shutil.copytree(TEMPLATES, Path(scratch) / "root"))
        if (report / "images").exists():
            shutil.copytree(report / "images", root / "images")
        write_text(root / "chapters.typ", _as_typst(markdown))
        _write_pdf(root, report / "report.pdf", context)
        numbers = [chapter.source.name[:2] for chapter in chapters]
        figures, tables = out / "figures" / report.name, report / "tables"
        file = own_or_template(out, "deck.md")
        slides = deck.read_deck(file, deck.Sources(context["values"], numbers, figures, tables))
        _write_decks(root, report, slides, context, file)
    return chapters


def _context(report: Path, chapters: list[Chapter]) -> dict[str, Any]:
    """All that the templates may show."""
    facts, title_page = read_json(report / "run.json"), read_title_page(report.parents[1])
    profile = "full (the record)" if facts.get("recorded") else facts["profile"]
    findings = {file.stem: file.read_text("utf-8") for file in report.glob("findings/*.txt")}
    summary = next((c for c in chapters if "images/snapshot.png" in c.markdown), None)
    return title_page | {
        "warning": RENDERED if facts["rendered"] else "",
        "profile": profile,
        "facts": {
            "Profile": profile,
            "Data": facts["data"],
            "Seed": str(facts["seed"]),
            "Built on": facts["hardware"],
            "Versions": ", ".join(f"{name} {number}" for name, number in facts["versions"].items()),
        },
        "values": findings | title_page,
        "summary": findings["summary"] if summary else "",
    }


def _as_typst(markdown: str) -> str:
    unfolded = re.sub(r"(?ms)^::: folded\n``````.*?^``````\n:::$", "", markdown)
    small = '::: {typst:text:size="8.5pt" typst:text:fill="luma(90)"}\n'
    # Wide columns, or pandoc would give a long table's columns equal widths.
    body = pypandoc.convert_text(
        unfolded.replace("::: origin\n", small), "typst", MARKDOWN, extra_args=["--columns=999"]
    )
    return f"#let horizontalrule = line(length: 100%)\n{body}"


def _write_pdf(root: Path, file: Path, context: dict[str, Any]) -> None:
    write_text(root / "context.json", json.dumps(context))
    paths = [fonts.BUNDLED, file.parent / "fonts", root / "fonts"]
    source = root / f"{file.stem}.typ"
    try:
        content = typst.compile(source, None, root, font_paths=paths, ignore_system_fonts=True)
    except typst.TypstError as error:
        raise InputError(f"{file}: cannot be typeset: {error}") from error
    with output(file) as draft:
        draft.write_bytes(content)


def _write_decks(
    root: Path, report: Path, slides: list[deck.Slide], context: dict[str, Any], source: Path
) -> None:
    shown = []
    for number, slide in enumerate(slides):
        picture = f"slide-{number}.png" if slide.picture else None
        if picture:
            slide.picture.save(root / picture, compress_level=1)
        shown.append(vars(slide) | {"picture": picture, "exhibit": slide.exhibit_height})
    text = json.dumps(shown, ensure_ascii=False)
    fonts.check(text, source)
    fonts.write_extra_glyphs(text, root / "fonts" / "slides.otf")
    data = context["warning"] or context["facts"]["Data"]
    footer = f"{data} · profile {context['profile']}"
    more = {"slides": shown, "layout": deck.LAYOUT, "footer": footer}
    _write_pdf(root, report / "deck.pdf", context | more)
    with output(report / "deck.pptx") as draft:
        write_powerpoint(slides, footer, draft)


def _write_html(report: Path, chapters: list[Chapter], context: dict[str, Any]) -> None:
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True)
    template = environment.get_template("page.html")
    pages = {"index": "Summary"} | {chapter.source.stem: chapter.title for chapter in chapters}
    bodies = {"index": ""} | {chapter.source.stem: _as_html(chapter) for chapter in chapters}
    for stem, body in bodies.items():
        page = template.render(context, pages=pages, current=stem, body=body)
        write_output(report / f"{stem}.html", page)
    for file in report.glob("[0-9][0-9]_*.html"):
        if file.stem not in pages:
            discard(file)


def _as_html(chapter: Chapter) -> str:
    options = ["--mathml", "--columns=999"]
    page = BeautifulSoup(
        pypandoc.convert_text(chapter.markdown, "html", MARKDOWN, extra_args=options), "html.parser"
    )
    for folded in page.select("div.folded"):
        folded.name = "details"
        folded.insert(0, page.new_tag("summary", string="Code"))
    for table in page.select("table"):
        scroll = table.wrap(page.new_tag("div", attrs={"class": "scroll", "tabindex": "0"}))
        if table.caption:  # it should wrap to the window, not to the table
            scroll.insert_after(
                page.new_tag("p", attrs={"class": "caption"}, string=table.caption.text)
            )
            table.caption.decompose()
    for picture in page.select("img"):
        picture.wrap(page.new_tag("a", href=str(picture["src"]), title="Open at full size"))
    return str(page)

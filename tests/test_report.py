"""Every notebook through papermill on the tiny profile, and what is exported from them."""

import re
import shutil
import subprocess
import sys
import zipfile

import filelock
import keras
import nbformat
import pandas as pd
import pptx
import pytest
from fontTools.ttLib import TTFont
from pptx.enum.shapes import MSO_SHAPE_TYPE
from pypdf import PdfReader

from svhn_utils import Reader
from svhn_utils.data import labels
from svhn_utils.errors import InputError
from svhn_utils.reading.classifier import Classifier
from svhn_utils.reporting import notebooks
from svhn_utils.reporting.build import COMPANIONS, make_record
from svhn_utils.reporting.demo import trained_models
from svhn_utils.reporting.wording import RENDERED
from svhn_utils.results import load_result, result_names
from svhn_utils.run import RECORD, open_run
from tests.cells import run_cells
from tests.samples import program, sign, svhn

PICTURE, TABLE = MSO_SHAPE_TYPE.PICTURE, MSO_SHAPE_TYPE.TABLE
TRAINED = [name for name in COMPANIONS if not name.endswith("committee")]


def report(data, out, *more):
    return svhn("report", "--profile", "tiny", "--data", data, "--out", out, *more)


@pytest.fixture(scope="module")
def run(rendered, tmp_path_factory):
    out = tmp_path_factory.mktemp("out") / "my report"
    done = report(rendered, out)
    assert done.returncode == 0, done.stderr
    return open_run("tiny", rendered, out)


def test_each_model_has_a_row_that_follows_from_its_predictions(run):
    table = pd.read_csv(run.report / "results.csv", index_col="model")
    assert {"v1", "v2", "v3", "v4-crop", "v4-photo", "v4-photo-shipped"} <= set(table.index)
    assert table.start["v3"] == "random backbone"
    assert set(TRAINED) <= set(table.index)
    assert table.data["digits-best"] == "rendered digits"
    truth = {photo.name: photo.number for photo in run.source.splits["test"]}
    for name, row in table[table.data == "rendered house numbers"].iterrows():
        predicted = pd.read_csv(run.report / f"predictions/{name}.csv", dtype=str)
        right = predicted.prediction == predicted.file.map(truth)
        assert (row.accuracy, row.test_images) == (pytest.approx(right.mean(), abs=1e-5), 40)


def test_every_page_and_table_is_marked_as_rendered(run):
    for name in ("report.pdf", "deck.pdf"):
        assert all(RENDERED in page.extract_text() for page in PdfReader(run.report / name).pages)
    for file in [*run.report.glob("*.html"), *run.report.glob("tables/*.csv")]:
        text = file.read_text("utf-8")
        other_data = file.name.startswith(("mnist", "gtsrb", "hanzi")) or "the recorded" in text
        assert other_data or RENDERED in text, file


def test_a_saved_study_classifies_as_it_was_scored(run, rendered):
    sizes = [len(Classifier(run.classifier(model)).classes) for model in TRAINED]
    assert sizes == [10] * 6 + [43] * 2 + [3] * 2
    for name, images in (("gtsrb", "gtsrb/GTSRB/Final_Test/Images"), ("hanzi", "hanzi")):
        for model in (model for model in TRAINED if model.startswith(name)):
            classifier = Classifier(run.classifier(model))
            classifier.temperature = 1  # results hold the network's own probabilities
            for row in run.result(model).predictions.itertuples():
                top = classifier.top(rendered / images / row.file, 43)
                assert top[row.prediction] == pytest.approx(row.confidence, abs=1e-3)


def test_an_edited_committee_is_trained_and_gives_the_surer_answer(rendered, tmp_path):
    edit = {"run.budget(8, quick=4)": "1"}
    made = run_cells("11", edit, "def from_imagenet", PROFILE="tiny", DATA=rendered, OUT=tmp_path)
    results = made["members"]
    assert not any(result.recorded for result in results)
    classifier = Classifier(made["run"].classifier("gtsrb-resnet18"))
    classifier.temperature = 1
    for small, large, joint in zip(*(r.predictions.itertuples() for r in results), strict=True):
        assert joint == max(small, large, key=lambda row: row.confidence)
        top = classifier.top(rendered / "gtsrb/GTSRB/Final_Test/Images" / large.file, 43)
        assert top[large.prediction] == pytest.approx(large.confidence, abs=1e-3)


def test_chinese_glyphs_travel_with_the_report(run):
    written = set(
        re.findall(
            "[\u4e00-\u9fff]", (run.report / "12_chinese_characters.html").read_text("utf-8")
        )
    )
    assert written
    assert written <= set(map(chr, TTFont(run.report / "fonts/chinese.otf").getBestCmap()))
    pages = PdfReader(run.report / "report.pdf").pages
    assert any(
        "NotoSansCJK" in str(f.get_object())
        for p in pages
        for f in p["/Resources"]["/Font"].values()
    )


def test_a_chapter_without_its_data_says_how_to_get_it_and_shows_the_record(rendered, tmp_path):
    without = open_run("tiny", rendered / "svhn", tmp_path)
    notebooks.execute(notebooks.select("10")[0], without)
    chapter = (without.report / "notebooks/10_mnist_lenet.ipynb").read_text("utf-8")
    assert "unpack them in the data folder's mnist/" in chapter
    assert "(recorded)" in chapter
    assert not result_names(without.report)


def test_the_pdf_has_every_chapter_and_the_deck_is_widescreen(run):
    chapters = [
        entry for entry in PdfReader(run.report / "report.pdf").outline if "/Title" in entry
    ]
    assert len(chapters) == len(notebooks.select(None))
    slide = PdfReader(run.report / "deck.pdf").pages[0].mediabox
    assert slide.width / slide.height == pytest.approx(16 / 9, abs=0.01)


def test_the_html_links_resolve_and_it_holds_no_paths_or_instructions(run):
    for file in run.report.glob("*.html"):
        html = file.read_text("utf-8")
        for link in re.findall(r'(?:href|src)="(?!#)([^"]+)"', html):
            assert (run.report / link).exists(), link
        assert str(run.out) not in html
        assert "must have been run" not in html


def test_the_notebooks_match_the_record_and_recording_leaves_the_photos_out(unmarked, tmp_path):
    full = open_run("full", unmarked, tmp_path)
    for name in result_names(RECORD):
        load_result(RECORD, name).save(
            tmp_path / "report/recorded" if name == "v2" else full.report
        )
    (tmp_path / "report/recorded/mine.txt").write_text("notes")
    record = make_record(tmp_path, None)
    assert list(pd.read_csv(record / "results.csv").model) == result_names(RECORD)
    assert (record / "mine.txt").exists()
    figures = {file.stem for file in (tmp_path / "figures/recorded").iterdir()}
    assert "snapshot" in figures
    assert not figures & {"samples", "crop_boxes", "crops", "v4_examples"}
    assert not figures & {"v3_spliced", "v3_augmentation", "digits_jitter", "hanzi_jitter"}
    assert not [name for name in figures if "mistakes" in name or "samples" in name]
    pictures = {i.name for page in PdfReader(record / "report.pdf").pages for i in page.images}
    assert 0 < len(pictures) <= len(figures)
    assert "stand in for SVHN" in PdfReader(record / "deck.pdf").pages[1].extract_text()
    assert not any(str(tmp_path) in file.read_text() for file in record.rglob("*.json"))


def test_the_assignment_alone_gives_a_whole_report_and_deck(run, rendered, tmp_path):
    shutil.copytree(run.work, tmp_path / "work")  # so that nothing is trained again
    done = report(rendered, tmp_path, "--only", "assignment")
    assert done.returncode == 0, done.stderr
    folder = tmp_path / "report/tiny"
    assert len(list(folder.glob("[01]*.html"))) == 7
    slides = list(pptx.Presentation(folder / "deck.pptx").slides)
    assert len(slides) == len(pptx.Presentation(run.report / "deck.pptx").slides) - 1
    assert all({s.shape_type for s in slide.shapes} & {PICTURE, TABLE} for slide in slides[1:])
    assert "V4" not in "".join(page.extract_text() for page in PdfReader(folder / "deck.pdf").pages)
    assert "V4" not in (folder / "index.html").read_text("utf-8")


def test_the_talk_takes_five_minutes_and_no_text_is_small(run):
    slides = pptx.Presentation(run.report / "deck.pptx").slides
    notes = [slide.notes_slide.notes_text_frame.text for slide in slides if slide.has_notes_slide]
    minutes, seconds = map(int, re.match(r"\[\S+ to (\d+):(\d+)\]", notes[-1]).groups())
    assert 270 <= 60 * minutes + seconds <= 310
    sizes = {size for slide in slides for size in slide.element.xpath("//a:rPr/@sz")}
    assert min(map(int, sizes)) >= 1600


def test_libreoffice_shows_the_slides_as_the_pdf_does(run, tmp_path):
    convert = [program("soffice"), f"-env:UserInstallation={tmp_path.as_uri()}/profile"]
    convert += ["--headless", "--convert-to", "pdf", "--outdir", tmp_path, run.report / "deck.pptx"]
    subprocess.run(convert, check=True, capture_output=True, timeout=300)
    theirs, ours = (PdfReader(folder / "deck.pdf").pages for folder in (tmp_path, run.report))
    for shown, wanted in zip(theirs, ours, strict=True):
        assert "".join(wanted.extract_text().split())[:25] in "".join(shown.extract_text().split())
        assert any(wanted.images) <= any(shown.images)


@pytest.fixture(scope="module")
def handed_in(run, tmp_path_factory):
    done = svhn("handin", "--profile", "tiny", "--out", run.out)
    assert done.returncode == 0, done.stderr
    with zipfile.ZipFile(done.stdout.strip()) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("handed in"))
    return folder


def test_the_handed_in_scripts_run_on_their_own_package(run, handed_in, rendered, tmp_path):
    shutil.copytree(run.work, tmp_path / "work")
    for script in ("preprocess.py", "train_v3.py"):
        command = [sys.executable, "-v", handed_in / "scripts" / script, "--data", rendered]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        assert str(handed_in / "scripts/svhn_utils/run.py") in done.stderr
    assert load_result(tmp_path / "report/tiny", "v3").predictions.equals(
        run.result("v3").predictions
    )
    assert f"{run.result('v3').accuracy:.1%}" in done.stdout
    assert "tensorflow" in (handed_in / "scripts/requirements.txt").read_text()


@pytest.mark.parametrize("size", [(390, 800), (625, 800), (1280, 625)])
def test_the_copied_report_works_in_a_small_window(handed_in, browser, size):
    page = browser.new_page(viewport={"width": size[0], "height": size[1]})
    page.goto((handed_in / "index.html").as_uri())
    assert "Street View" in page.inner_text("main")
    visited = 0
    while True:
        assert page.evaluate("document.documentElement.scrollWidth") <= size[0], page.url
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)"), page.url
        assert page.locator("h1").bounding_box()["y"] < 150
        if not page.locator("a[rel=next]").count():
            break
        with page.expect_navigation():
            page.click("a[rel=next]")
        visited += 1
    assert visited == len(notebooks.select(None))
    page.click("details.folded summary >> nth=0")
    assert page.locator("details.folded pre").first.is_visible()
    if page.locator("nav summary").is_visible():
        page.click("nav summary")
    with page.expect_navigation():
        page.click("nav.menu a:visible >> text=The data")
    with page.expect_navigation():
        page.click("figure img >> nth=0")
    assert page.url.endswith("images/samples.png")


def test_a_trained_v3_reads_photos_and_is_offered_to_the_demo(run, rendered, tmp_path):
    models, rows = trained_models(run.out), tmp_path / "rows.csv"
    assert [name[:2] for name in models] == ["V1", "V2", "V3", "V4"]
    v3 = run.report / "models/v3.keras"
    svhn("evaluate", rendered / "svhn/test", "--cropped", "--model", v3, "--predictions", rows)
    given = pd.read_csv(rows, dtype=str)
    assert list(given.prediction) == list(run.result("v3").predictions.prediction)
    photo = sign("482")[0]
    assert Reader(v3).read(photo).box == Reader().read(photo).box
    with pytest.raises(InputError, match="lacks the six heads"):
        Reader(run.report / "models/mnist-lenet5.keras")


def test_train_reuses_what_the_report_trained_and_exports_what_read_takes(run, rendered, tmp_path):
    stored = set((run.work / "models").iterdir())
    for model in ("v1", "v3", "v4"):  # each in a new process
        done = svhn("train", model, "--profile", "tiny", "--data", rendered, "--out", run.out)
        assert done.returncode == 0, done.stderr
    assert set((run.work / "models").iterdir()) == stored
    rows = tmp_path / "rows.csv"
    svhn("evaluate", rendered / "svhn/test", "--cropped", "--model", run.out, "--predictions", rows)
    given, scored = pd.read_csv(rows, dtype=str).fillna(""), run.result("v4-crop").predictions
    assert list(given.prediction) == list(scored.prediction)
    for file in (run.work / "models" / run.result("v4-crop").facts["model_folder"]).iterdir():
        assert (run.out / "v4" / file.name).read_bytes() == file.read_bytes()


@pytest.mark.parametrize("name", ["v1", "v3"])
def test_a_saved_keras_model_gives_the_scored_predictions(run, name):
    model = keras.saving.load_model(run.report / "models" / f"{name}.keras")
    test = run.crops(model.input_shape[1], None if name == "v1" else 0.15).test
    numbers, confidence = labels.likeliest(model.predict(test.images, verbose=0))
    assert numbers == list(run.result(name).predictions.prediction)
    assert confidence == pytest.approx(run.result(name).predictions.confidence, abs=1e-3)


def test_a_variant_reaches_the_results_and_the_deck_under_a_true_title(run, rendered, tmp_path):
    out = shutil.copytree(run.out, tmp_path / "copy")
    edits = {'"v1", "V1: plain CNN"': '"mine", "My CNN"', "padding=None": "padding=0.2"}
    run_cells("03", edits, PROFILE="tiny", DATA=rendered, OUT=out)
    assert report(rendered, out, "--only", "13").returncode == 0
    table = pd.read_csv(out / "report/tiny/results.csv", index_col="model")
    assert list(table.title[["mine", "v1"]]) == ["My CNN, crop", "V1: plain CNN, whole photo"]
    assert "My CNN, crop" in (out / "report/tiny/13_results.html").read_text("utf-8")
    assert any("My CNN" in p.extract_text() for p in PdfReader(out / "report/tiny/deck.pdf").pages)


def test_a_notebook_names_the_one_to_run_first(rendered, tmp_path):
    done = report(rendered, tmp_path, "--only", "8")
    assert done.returncode == 1
    assert "run notebook 05 first" in done.stderr
    assert "Traceback" not in done.stderr
    with pytest.raises(InputError, match="no notebook 99"):
        notebooks.select("99")


def test_a_second_run_in_the_same_folder_is_refused(rendered, tmp_path):
    with filelock.FileLock(tmp_path / "work" / "lock"):
        assert "another run is working here" in report(rendered, tmp_path).stderr


def test_notebooks_are_committed_without_outputs():
    for file in notebooks.NOTEBOOKS.glob("*.ipynb"):
        assert not any(cell.get("outputs") for cell in nbformat.read(file, 4).cells), file

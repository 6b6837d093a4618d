"""`svhn report` and `svhn record`."""

import re
import shutil
import tempfile
from pathlib import Path

import pandas as pd

from svhn_utils.errors import InputError
from svhn_utils.files import atomic, read_json, write_json, write_text
from svhn_utils.reporting import notebooks, tables
from svhn_utils.reporting.export import export
from svhn_utils.reporting.page import markdown_table
from svhn_utils.reporting.templates import read_title_page
from svhn_utils.reporting.wording import each
from svhn_utils.results import Result, load_result, result_names, write_results_table
from svhn_utils.run import Run, open_run

RECORDED_OUTPUTS = ("tables", "report.pdf", "deck.pdf", "deck.pptx")
HOUSE_NUMBERS = ("v1", "v2", "v3", "v4-crop-shipped", "v4-photo-shipped")
COMPANIONS = (
    "digits-baseline", "digits-augmented", "digits-all", "digits-best", "digits-committee",
    "mnist-lenet5", "mnist-variant", "mnist-committee", "gtsrb-multiscale", "gtsrb-best",
    "gtsrb-committee", "hanzi-baseline", "hanzi-best", "hanzi-committee",
)  # fmt: skip


def build_report(run: Run, chosen: list[Path]) -> None:
    read_title_page(run.out)  # a typo there should not wait until the training is over
    for notebook in chosen:
        notebooks.execute(notebook, run)
    if result_names(run.report):
        write_results_table(run.report)
    export(run.report, notebooks.select(None))


def make_record(out: Path, data: str | None) -> Path:
    """Add the full run's finished models to the record, and rebuild that without photos."""
    full, record = out / "report" / "full", out / "report" / "recorded"
    results = {name: load_result(record, name) for name in result_names(record)}
    results |= {result.name: result for result in _fit_for_the_record(full)}
    with tempfile.TemporaryDirectory(dir=out / "work") as scratch:
        draft, facts = Path(scratch) / "record", read_json(full / "run.json")
        for result in results.values():
            result.save(draft)
        write_json(draft / "run.json", facts)
        write_results_table(draft)
        data = data or read_json(out / "work" / "full.json")
        run = open_run("recorded", data, scratch, facts["seed"], draft, photos=False)
        if run.identity["data_digest"] != facts["data_digest"]:
            raise InputError(f"{run.source.folder}: not the data that the full run was trained on")
        build_report(run, notebooks.select(None))
        for name in RECORDED_OUTPUTS:
            shutil.move(run.report / name, draft / name)
        _move_files(draft, record)
        _move_files(run.figures, out / "figures" / "recorded")
    if (readme := out / "README.md").exists():
        write_text(readme, with_results(readme.read_text("utf-8"), record))
    return record


def _move_files(draft: Path, folder: Path) -> None:
    """One at a time, so that whatever else the folder holds stays."""
    for file in draft.rglob("[!.]*.*"):
        with atomic(folder / file.relative_to(draft)) as moved:
            shutil.move(file, moved)


def with_results(readme: str, record: Path) -> str:
    """The README, with the tables between its markers made anew from the record."""
    numbers, studies = (
        [load_result(record, name) for name in names if name in result_names(record)]
        for names in (HOUSE_NUMBERS, COMPANIONS)
    )
    source, hardware = numbers[0].facts["source"], each(numbers, "hardware")
    origin = f"Whole numbers read right. {source}. Trained on {hardware}."
    blocks = {"results": f"{markdown_table(tables.results(numbers))}\n\n{origin}"}
    if studies:
        hardware = each(studies, "hardware").replace(" or ", "; ")
        blocks["studies"] = (
            f"{markdown_table(tables.companions(studies))}\n\nTrained on: {hardware}."
        )
    if (photos := record / "tables" / "v4_beyond.csv").exists():
        table = pd.read_csv(photos, dtype=str, keep_default_na=False).drop(columns="origin")
        blocks["photos"] = markdown_table(table)
    marked = re.compile(rf"<!-- ({'|'.join(blocks)}) -->.*?<!-- /\1 -->", re.DOTALL)
    return marked.sub(lambda m: f"<!-- {m[1]} -->\n{blocks[m[1]]}\n<!-- /{m[1]} -->", readme)


def _fit_for_the_record(full: Path) -> list[Result]:
    results = [load_result(full, name) for name in result_names(full)]
    if not results:
        raise InputError(f"{full}: holds no finished model; run `make report PROFILE=full` first")
    for result in results:
        if result.facts["rendered"] or result.facts["profile"] != "full":
            raise InputError(
                f"{full}: {result.name} is from a {result.facts['profile']} run on "
                f"{result.facts['data']}; only a full run on real data can be recorded"
            )
    return results

"""Time and peak memory, small and large: `python -m benchmarks.commands DATA [PART...]`."""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.preprocessing import repeated
from benchmarks.timing import measure
from svhn_utils.data.source import Source, open_source
from svhn_utils.data.svhn import Photos
from svhn_utils.folders import find_pictures, subfolders
from svhn_utils.reporting import notebooks


def svhn(*arguments: Any) -> str:
    elapsed, peak, _ = measure([sys.executable, "-m", "svhn_utils", *map(str, arguments)])
    return f"{elapsed:.{int(elapsed < 10)}f} s, {peak:,.0f} MB"


def linked(photos: Photos, count: int, folder: Path) -> Path:
    """A split of `count` photos, which repeat under new names if there are too few."""
    folder.mkdir(parents=True)
    records = [dict(record) for record in repeated(photos, count)]
    for number, record in enumerate(records):
        (folder / f"{number}.png").symlink_to(photos.folder / record["filename"])
        record["filename"] = f"{number}.png"
    (folder / "digitStruct.json").write_text(json.dumps(records))
    return folder


def commands(source: Source, scratch: Path) -> None:
    train, test = source.splits["train"], source.splits["test"]
    for name, trained, tested, each in (
        ("small", 200, 10, 3),
        ("large", 10 * len(train), 10_000, None),
    ):
        data, out = scratch / name, scratch / f"{name} out"
        linked(train, trained, data / "train")
        photos = linked(test, tested, data / "test")
        classes = scratch / f"{name} classes"
        for folder in subfolders(source.folder / "hanzi" / "train"):
            (classes / folder.name).mkdir(parents=True)
            for file in list(find_pictures([folder]))[:each]:
                (classes / folder.name / file.name).symlink_to(file)
        run = ("--data", data, "--out", out, "--profile", "tiny")
        for label, arguments in {
            "read": ("read", photos),
            "evaluate --cropped": ("evaluate", "--cropped", photos),
            "report --only 01,02": ("report", "--only", "01,02", *run),
            "train v1": ("train", "v1", *run),
            "train v4": ("train", "v4", *run),
            "train-classifier": ("train-classifier", classes, "--out", out / "own", "--epochs", 1),
            "classify": ("classify", "--model", out / "own", classes),
        }.items():
            print(f"| {name} | {label} | {svhn(*arguments)} |", flush=True)


def report(source: Source, scratch: Path) -> None:
    """The quick profile from nothing, a notebook at a time. Each ends with the export so far."""
    for notebook in notebooks.select(None):
        cost = svhn("report", "--data", source.folder, "--out", scratch, "--only", notebook.stem)
        print(f"| {notebook.stem} | {cost} |", flush=True)


if __name__ == "__main__":
    for part in sys.argv[2:] or ("commands", "report"):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["TQDM_DISABLE"] = "1"
            {"commands": commands, "report": report}[part](open_source(sys.argv[1]), Path(folder))

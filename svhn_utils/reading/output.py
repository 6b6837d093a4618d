"""`svhn read`: readings as text, JSON lines or CSV, and as annotated pictures."""

import csv
import json
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path

from tqdm import tqdm

from svhn_utils.errors import InputError
from svhn_utils.files import as_cell, atomic, printable
from svhn_utils.folders import is_picture, list_pictures
from svhn_utils.parallel import in_parallel
from svhn_utils.reading.reader import Reader
from svhn_utils.reading.reading import Reading

CSV_COLUMNS = ("path", "number", "confidence", "left", "top", "right", "bottom", "error", "text")


def read_paths(reader: Reader, paths: list[Path], style: str, annotate: Path | None) -> bool:
    """Print a line for each picture, and return whether all of them could be read."""

    def wanted(file: Path) -> bool:
        if annotate and re.search(r"\.read(-\d+)?\.jpg$", file.name):
            return file.parent.resolve() != annotate.resolve()
        return is_picture(file)

    # Listed first: that gives the bar its total, and new annotations are never read back in.
    files = [str(file) for file in list_pictures(paths, wanted)]
    save = _annotator(annotate) if annotate else None

    def work(file: str) -> Reading:
        reading = reader.attempt(file)
        try:
            if save and not reading.error:
                save(reading)
        except (InputError, OSError) as error:
            return replace(reading, error=f"{file}: its annotation was not saved ({error})")
        return replace(reading, source=None, candidate=None)  # what is not printed need not travel

    write, failed = _writer(style, files), False
    # On a terminal the lines themselves show the progress, and a bar would cut into them.
    for reading in tqdm(
        in_parallel(work, files, may_fork=not reader.six_heads),
        total=len(files),
        unit=" photos",
        delay=1,
        disable=sys.stdout.isatty(),
    ):
        write(reading)
        failed |= bool(reading.error)
    return not failed


def _writer(style: str, files: list[str]) -> Callable[[Reading], object]:
    if style == "jsonl":
        return lambda reading: sys.stdout.write(
            json.dumps(reading.to_dict(), ensure_ascii=False) + "\n"
        )
    if style == "csv":
        table = csv.writer(sys.stdout, lineterminator="\n")
        table.writerow(CSV_COLUMNS)
        return lambda reading: table.writerow(_csv_row(reading))
    width = min(max(map(len, files)), 80)
    return lambda reading: print(f"{printable(reading.path or ''):{width}}  {_describe(reading)}")


def _csv_row(reading: Reading) -> list[object]:
    if reading.error:
        return [as_cell(reading.path or ""), *[""] * 6, as_cell(reading.error), ""]
    box = map(str, reading.box) if reading.box else [""] * 4
    return [as_cell(reading.path or ""), reading.number, reading.confidence, *box, "", reading.text]


def _describe(reading: Reading) -> str:
    if reading.error:
        return "error: " + printable(reading.error.removeprefix(f"{reading.path}: "))
    if reading.number is None:
        return "no number"
    others = ", ".join(other.text for other in reading.distinct[1:])
    return f"{reading.text:9} {reading.confidence:6.1%}" + (f"  also {others}" if others else "")


def _annotator(folder: Path) -> Callable[[Reading], None]:
    folder.mkdir(parents=True, exist_ok=True)
    copies: dict[str, count[int]] = defaultdict(lambda: count(1))

    def save(reading: Reading) -> None:
        picture, stem = reading.annotated(), Path(reading.path or "").stem[:60]
        for copy in copies[stem]:
            target = folder / (f"{stem}.read.jpg" if copy == 1 else f"{stem}.read-{copy}.jpg")
            try:
                target.touch(exist_ok=False)  # claims the name, so nothing is ever overwritten
            except FileExistsError:
                continue
            with atomic(target) as draft:
                picture.save(draft, quality=90)
            return

    return save

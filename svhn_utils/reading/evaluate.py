"""`svhn evaluate`: a reader's answers beside a folder's labels."""

import csv
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from svhn_utils.data.box_formats import KINDS, find_annotations
from svhn_utils.data.labels_csv import Labelled, read_labels
from svhn_utils.data.svhn import Photo, load_photos
from svhn_utils.errors import InputError
from svhn_utils.files import as_cell, atomic, printable
from svhn_utils.folders import find_child
from svhn_utils.house_number import first_digits
from svhn_utils.images import crop_number, load_image, load_reduced
from svhn_utils.metrics import calibration_error, coverage, describe_accuracy
from svhn_utils.parallel import in_parallel
from svhn_utils.reading.reader import DECODED_SIDE, Reader

HEADER = "file,prediction,confidence,truth,right,error\n"


class Answer(NamedTuple):
    file: str
    prediction: str  # empty for no number
    confidence: float
    truth: str
    error: str | None

    @property
    def right(self) -> bool:
        return self.prediction == self.truth and not self.error


def evaluate_folder(reader: Reader, folder: Path, cropped: bool, table: Path | None) -> bool:
    """Print the score, write a row for each photo, and return whether all could be scored."""
    ours = table and table.is_file() and table.read_bytes().startswith(HEADER.encode())
    if table and table.exists() and not ours:
        raise InputError(f"{table}: is there already, and not from `svhn evaluate`")
    photos = labelled_photos(folder)
    answers = answer(reader, photos, cropped)
    print(summarise(answers), flush=True)
    notes = [a.error for a in answers if a.error]
    if failed := len(notes):
        notes.append(f"{failed:,} could not be scored, and counted as wrong")
    lost = [a for a in answers if re.fullmatch(f"0+{a.truth}", a.prediction) and a.truth]
    if lost and isinstance(photos[0], Labelled):
        notes.append(
            f"only leading zeros differ in {len(lost):,}, such as {lost[0].file} (read "
            f"{lost[0].prediction}, labelled {lost[0].truth}); a spreadsheet may have dropped them"
        )
    sys.stderr.writelines(f"svhn: {printable(note)}\n" for note in notes)
    if table:
        _write_table(answers, table)
    return not failed


def _write_table(answers: list[Answer], table: Path) -> None:
    with (
        atomic(table) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as out,
    ):
        out.write(HEADER)
        csv.writer(out, lineterminator="\n").writerows(
            (as_cell(a.file), *a[1:4], int(a.right), as_cell(a.error or "")) for a in answers
        )


def labelled_photos(folder: Path) -> list[Labelled] | list[Photo]:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    if file := find_child(folder, "labels.csv"):
        return read_labels(file)
    if not find_annotations(folder):
        raise InputError(f"{folder}: holds no labels.csv, {KINDS}")
    return list(load_photos(folder))


def answer(reader: Reader, photos: Iterable[Labelled | Photo], cropped: bool) -> list[Answer]:
    """With `cropped`, a photo that has a box is cut to it, plus the usual padding."""

    def work(photo: Labelled | Photo) -> Answer:
        try:
            if cropped and photo.box:
                pixels = crop_number(load_image(photo.path, photo.box), photo.box)
            else:
                pixels = load_reduced(photo.path, DECODED_SIDE, photo.box)[0]
            reading = reader.read(pixels)
        except InputError as error:
            return Answer(photo.name, "", 0.0, photo.number, str(error))
        # A box for each digit says nothing of letters, so there the digits alone count.
        given = reading.text if isinstance(photo, Labelled) else reading.number
        return Answer(photo.name, given or "", reading.confidence, photo.number, None)

    photos = list(photos)
    return list(
        tqdm(in_parallel(work, photos), "Reading", len(photos), leave=False, delay=1, mininterval=1)
    )


def summarise(answers: list[Answer]) -> str:
    given = [(a.confidence, a.right) for a in answers if a.prediction]
    lines = {
        "Photos": f"{len(answers):,}",
        "Accuracy": describe_accuracy([a.right for a in answers]),
        "Given no number": f"{len(answers) - len(given):,}",
    }
    digits = [first_digits(a.prediction) == first_digits(a.truth) and not a.error for a in answers]
    if sum(digits) > sum(a.right for a in answers):
        lines["First digits alone"] = describe_accuracy(digits)
    if given:
        confidences, hits = zip(*given, strict=True)
        lines["Answered at 98% right"] = (
            f"{coverage(confidences, hits) * len(given) / len(answers):.1%}"
        )
        lines["Calibration error"] = f"{calibration_error(confidences, hits):.3f}"
    return "\n".join(f"{name:23}{value}" for name, value in lines.items())

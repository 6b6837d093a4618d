"""`svhn evaluate`: a reader's answers beside a folder's labels."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from svhn_utils.data.labels_csv import Labelled, read_labels
from svhn_utils.data.svhn import Photo, load_photos
from svhn_utils.errors import InputError
from svhn_utils.folders import find_child
from svhn_utils.images import crop_number, load_image
from svhn_utils.metrics import calibration_error, coverage, describe_accuracy
from svhn_utils.parallel import in_parallel
from svhn_utils.reading.reader import Reader


class Answer(NamedTuple):
    file: str
    prediction: str  # empty for no number
    confidence: float
    truth: str
    error: str | None


def labelled_photos(folder: Path) -> list[Labelled] | list[Photo]:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    if file := find_child(folder, "labels.csv"):
        return read_labels(file)
    if not any(find_child(folder, f"digitStruct.{kind}") for kind in ("json", "mat")):
        raise InputError(f"{folder}: holds no labels.csv, digitStruct.json or digitStruct.mat")
    return list(load_photos(folder))


def answer(reader: Reader, photos: Iterable[Labelled | Photo], cropped: bool) -> list[Answer]:
    """With `cropped`, a photo that has a box is cut to it, plus the usual padding."""

    def work(photo: Labelled | Photo) -> Answer:
        try:
            boxed = (
                crop_number(load_image(photo.path), photo.box) if cropped and photo.box else None
            )
            reading = reader.read(photo.path if boxed is None else boxed)
        except InputError as error:
            return Answer(photo.name, "", 0.0, photo.number, str(error))
        return Answer(photo.name, reading.number or "", reading.confidence, photo.number, None)

    photos = list(photos)
    return list(
        tqdm(in_parallel(work, photos), "Reading", len(photos), leave=False, delay=1, mininterval=1)
    )


def summarise(answers: list[Answer]) -> str:
    right = [a.prediction == a.truth and not a.error for a in answers]
    given = [(a.confidence, hit) for a, hit in zip(answers, right, strict=True) if a.prediction]
    lines = {
        "Photos": f"{len(answers):,}",
        "Accuracy": describe_accuracy(right),
        "Given no number": f"{len(answers) - len(given):,}",
    }
    if given:
        confidences, hits = zip(*given, strict=True)
        lines["Answered at 98% right"] = (
            f"{coverage(confidences, hits) * len(given) / len(answers):.1%}"
        )
        lines["Calibration error"] = f"{calibration_error(confidences, hits):.3f}"
    return "\n".join(f"{name:23}{value}" for name, value in lines.items())

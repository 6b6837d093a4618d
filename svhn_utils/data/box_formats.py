"""Digit boxes in COCO, YOLO, Pascal VOC and JSON keyed by file name, as digitStruct's records."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from svhn_utils.data.spreadsheet import read_text
from svhn_utils.errors import InputError
from svhn_utils.folders import find_child, find_pictures, is_picture
from svhn_utils.images import upright_size

FIELDS = ("label", "left", "top", "width", "height")
KINDS = "digitStruct.json, digitStruct.mat, or COCO, YOLO or Pascal VOC labels"
Entries = Iterator[tuple[str, Any]]  # a photo's name and its boxes, not yet checked


def photo_folder(folder: Path) -> Path:
    return find_child(folder, "images") or find_child(folder, "JPEGImages") or folder


def find_annotations(folder: Path) -> Path | None:
    """The file with a folder's boxes, or the folder itself if each photo has a file of its own."""
    if file := find_child(folder, "digitStruct.json") or find_child(folder, "digitStruct.mat"):
        return file
    if any(_label_files(folder).values()):
        return folder
    files = [*folder.glob("[!.]*.json"), *folder.glob("annotations/[!.]*.json")]
    files = files or [*folder.glob(f"../annotations/[!.]*_{folder.resolve().name}.json")]
    if len(files) > 1:
        raise InputError(f"{folder}: both {files[0].name} and {files[1].name} could be its labels")
    return files[0] if files else None


def object_entries(pairs: list[tuple[str, Any]]) -> Entries:
    """From the members of a JSON object: COCO's, or one for each photo."""
    coco = dict(pairs)
    if "annotations" not in coco:
        return iter(pairs)
    labels = {category["id"]: category["name"] for category in coco["categories"]}
    boxes: dict[Any, list[Any]] = {image["id"]: [] for image in coco["images"]}
    for note in coco["annotations"]:
        boxes[note["image_id"]].append(_box(labels[note["category_id"]], *note["bbox"]))
    return _with_boxes([(image["file_name"], boxes[image["id"]]) for image in coco["images"]])


def folder_entries(folder: Path) -> Entries:
    files = _label_files(folder)
    is_yolo = any(file and file.suffix == ".txt" for file in files.values())
    names = _class_names(folder) if is_yolo else {}
    return _with_boxes([(p.name, _parse(f, p, names) if f else []) for p, f in files.items()])


def _parse(file: Path, photo: Path, names: dict[Any, Any]) -> list[Any]:
    text = read_text(file)
    try:
        return _voc(text) if file.suffix == ".xml" else _yolo(text, photo, names)
    except (ValueError, ElementTree.ParseError) as error:
        raise InputError(f"{file}: not a class and a box for each digit ({error})") from error


def _label_files(folder: Path) -> dict[Path, Path | None]:
    photos = photo_folder(folder)
    places = [photos, *folder.glob("[Aa]nnotations"), folder / "labels"]
    places.append(folder / "../../labels" / folder.resolve().name)  # beside YOLO's images/train
    files = {f.stem: f for kind in ("txt", "xml") for p in places for f in p.glob(f"*.{kind}")}
    pictures = find_pictures([photos], lambda file: file.parent == photos and is_picture(file))
    return {photo: files.get(photo.stem) for photo in pictures}


def _class_names(folder: Path) -> dict[int, Any]:
    """Never guessed: in some copies class 0 is the digit 0, and in others the digit 1."""
    for place in (folder / "labels", folder, *folder.resolve().parents[:2]):
        for file in [*place.glob("classes.txt"), *place.glob("[!.]*.names")]:
            return dict(enumerate(read_text(file).split()))
        for file in sorted(place.glob("[!.]*.y*ml")):
            with suppress(yaml.YAMLError, TypeError, KeyError):
                names = yaml.safe_load(read_text(file))["names"]
                return names if isinstance(names, dict) else dict(enumerate(names))
    raise InputError(f"{folder}: no readable data.yaml or classes.txt names the YOLO classes")


def _yolo(text: str, photo: Path, names: dict[Any, Any]) -> list[Any]:
    (width, height), boxes = upright_size(photo), []
    for row in filter(None, map(str.split, text.splitlines())):
        label, x, y, across, down = map(float, row)
        if label not in names or not (0 <= x <= 1 and 0 <= y <= 1):
            raise ValueError(f"{' '.join(row)!r} is not a named class and shares from 0 to 1")
        left, top = (x - across / 2) * width, (y - down / 2) * height
        boxes.append(_box(names[label], left, top, across * width, down * height))
    return boxes


def _voc(text: str) -> list[Any]:
    boxes = []
    for digit in ElementTree.fromstring(text).iterfind("object"):
        edges = (digit.findtext(f"bndbox/{edge}", "") for edge in ("xmin", "ymin", "xmax", "ymax"))
        left, top, right, bottom = map(float, edges)
        boxes.append(_box(digit.findtext("name"), left, top, right - left, bottom - top))
    return boxes


def _box(*values: Any) -> dict[str, Any]:
    return dict(zip(FIELDS, values, strict=True))


def _with_boxes(entries: list[tuple[str, Any]]) -> Entries:
    if bare := [name for name, boxes in entries if not boxes]:
        print(f"svhn: left out {len(bare):,} with no boxes, such as {bare[0]!r}", file=sys.stderr)
    return (entry for entry in entries if entry[1])

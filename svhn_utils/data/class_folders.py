"""Pictures sorted into one folder for each class."""

import os
import re
from pathlib import Path

from svhn_utils.data.classified import DataSet, Pictures, load_files
from svhn_utils.errors import InputError
from svhn_utils.folders import find_pictures, subfolders
from svhn_utils.preparation import Preparation

TEST_SHARE = 0.2
SPLITS = {"train": "train(ing)?", "validation": "val(id|idate|idation)?|dev", "test": "test(ing)?"}
Listing = dict[str, list[Path]]


def load(
    folder: Path,
    preparation: Preparation,
    most_classes: int | None = None,
    test_share: float | None = None,
    seed: int = 0,
) -> DataSet:
    """Uses the folder's own splits, if it has them and no `test_share` is given; else it splits."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    splits = _splits(folder)
    listings = {split: _listing(place) for split, place in splits.items()}
    if len(known := listings["train"]) < 2:
        raise InputError(f"{splits['train']}: holds only the class {min(known)}; two are needed")
    for split, listing in listings.items():
        if unknown := sorted(listing.keys() - known.keys()):
            raise InputError(f"{splits[split] / unknown[0]}: {splits['train']} has no such class")
    classes = tuple(known)[:most_classes]
    rows = [
        (file, file.relative_to(folder).as_posix(), label, split)
        for label, name in enumerate(classes)
        for split, listing in listings.items()
        for file in listing.get(name, ())
    ]
    files, names, labels, origins = zip(*rows, strict=True)
    everything = Pictures.of(names, load_files(files, preparation), labels)
    parts = {split: everything[[origin == split for origin in origins]] for split in splits}
    if test_share or "test" not in parts:
        pool = everything[[origin != "validation" for origin in origins]]
        parts["train"], parts["test"] = pool.split(test_share or TEST_SHARE, seed=seed)
    train, test, validation = parts["train"], parts["test"], parts.get("validation")
    if not len(test) or not (validation or len(train) > len(classes)):
        raise InputError(
            f"{folder}: too few pictures to train, validate and test; give each class 3"
        )
    name = _as_text(folder.resolve().name)
    return DataSet(name, classes, train, test, preparation, validation=validation)


def hold_out_validation(data: DataSet) -> Pictures:
    """The folder's own, or else 300 pictures, but from a twentieth to a sixth of `data.train`."""
    if not data.validation:
        data.train, data.validation = data.train.split(min(max(300 / len(data.train), 0.05), 1 / 6))
    return data.validation


def _splits(folder: Path) -> dict[str, Path]:
    """Such as `train`, `Testing Set` or `seg_val`. Without any, all is for training."""
    children, found = subfolders(folder), {}
    for split, word in SPLITS.items():
        pattern = re.compile(rf"(.*[^a-z])?({word})(set|data|images)?([^a-z].*)?", re.IGNORECASE)
        found[split] = [child for child in children if pattern.fullmatch(child.name)]
    if not any(map(subfolders, found["train"])):  # "train" may be a class of vehicle
        wrapped = len(children) == 1 and subfolders(children[0])  # as archives unpack
        return _splits(children[0]) if wrapped else {"train": folder}
    for split, places in found.items():
        if len(places) > 1:
            raise InputError(f"{places[0]} and {places[1].name} could both be the {split} split")
    return {split: _unwrapped(places[0]) for split, places in found.items() if places}


def _unwrapped(split: Path) -> Path:
    inner = split / split.name
    return inner if subfolders(split) == [inner] else split


def _listing(folder: Path) -> Listing:
    if not (children := subfolders(folder)):
        raise InputError(f"{folder}: holds no class folders; put each class's pictures in its own")
    inside = {tuple(inner.name for inner in subfolders(child)) for child in children}
    if len(children) > 1 and len(inside) == 1 and len(shared := inside.pop()) > 1:
        raise InputError(
            f"{folder}: {children[0].name} and {children[1].name} both hold {shared[0]} and "
            f"{shared[1]}, so which are the classes? Lay them out as CLASS/picture, or as "
            "train/CLASS/picture and test/CLASS/picture"
        )
    listing = {_as_text(child.name): list(find_pictures([child])) for child in children}
    for name, files in listing.items():
        if not files:
            raise InputError(f"{folder / name}: this class has no pictures")
    return listing


def _as_text(name: str) -> str:
    """A folder's name need not be UTF-8, but a class's must."""
    return os.fsencode(name).decode(errors="backslashreplace")

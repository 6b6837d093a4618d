"""SVHN's single digits at 32 x 32: the official format 2, or cut from format 1."""

from pathlib import Path

import cv2
import numpy as np
import scipy.io

from svhn_utils.data.classified import DataSet, Pictures
from svhn_utils.data.source import Source
from svhn_utils.data.svhn import Photo, Photos
from svhn_utils.errors import InputError
from svhn_utils.folders import find_child
from svhn_utils.images import Pixels, load_image
from svhn_utils.parallel import in_parallel
from svhn_utils.preparation import Preparation

CLASSES = tuple("0123456789")
PREPARATION = Preparation(32)


def load(source: Source) -> DataSet:
    folder = source.splits["train"].folder.parent
    train, test = (find_child(folder, f"{split}_32x32.mat") for split in ("train", "test"))
    if train and test:
        return DataSet("SVHN digits", CLASSES, read_mat(train), read_mat(test), PREPARATION)
    parts = _cut(source.splits["train"]), _cut(source.splits["test"])
    name = "rendered digits" if source.rendered else "SVHN digits"
    note = f"cut from {len(source.splits['train']):,} + {len(source.splits['test']):,} whole photos"
    return DataSet(name, CLASSES, *parts, PREPARATION, note, source.rendered)


def read_mat(file: Path) -> Pictures:
    try:
        content = scipy.io.loadmat(file, variable_names=("X", "y"))
        images, labels = np.moveaxis(content["X"], -1, 0), content["y"].ravel()
    except Exception as error:  # SciPy's reader raises a dozen kinds
        raise InputError(f"{file}: cut short, or not SVHN's format 2 ({error!r})") from error
    pictures = images.shape == (len(labels), 32, 32, 3) and images.dtype == np.uint8
    if not pictures or not np.isin(labels, range(11)).all():
        raise InputError(f"{file}: X and y are not 32 x 32 colour pictures and labels of 0 to 10")
    return Pictures.of(
        np.arange(len(labels)).astype(str), np.ascontiguousarray(images), labels % 10
    )


def squares(photo: Photo) -> list[Pixels]:
    """Each digit's box, widened to a square. Past the photo's edge, the edge repeats."""
    pixels, found = load_image(photo.path, photo.box), []
    for box in photo.boxes:
        side = max(round(max(box.width, box.height)), 1)
        centre = ((box.left + box.right - 1) / 2, (box.top + box.bottom - 1) / 2)
        found.append(PREPARATION(np.asarray(cv2.getRectSubPix(pixels, (side, side), centre))))
    return found


def _cut(photos: Photos) -> Pictures:
    rows = [
        (f"{photo.name}#{place + 1}", square, int(photo.number[place]), photo.name)
        for photo, digits in in_parallel(lambda photo: (photo, squares(photo)), photos)
        for place, square in enumerate(digits)
    ]
    return Pictures.of(*zip(*rows, strict=True))

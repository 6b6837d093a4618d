"""Small data sets for the tests and the benchmarks."""

import itertools
import json
import subprocess
import sys

import h5py
import numpy as np
from PIL import Image

from svhn_utils.data.digit_struct import FIELDS
from svhn_utils.data.fonts import DIGIT_HEIGHT, bundled_fonts
from svhn_utils.data.signs import letter


def box(label, left, top=10, width=10, height=20):
    return {"label": label, "left": left, "top": top, "width": width, "height": height}


def row(number):
    return [box(int(digit) or 10, 10 + 11 * place) for place, digit in enumerate(number)]


def write_split(folder, boxes_by_name):
    """Noise photos of 100 by 50 pixels, with their digitStruct.json."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    for name in boxes_by_name:
        Image.fromarray(rng.integers(256, size=(50, 100, 3), dtype=np.uint8)).save(folder / name)
    records = [{"filename": name, "boxes": boxes} for name, boxes in boxes_by_name.items()]
    (folder / "digitStruct.json").write_text(json.dumps(records))
    return records


def write_mat(file, records):
    """As MATLAB 7.3 does: a one-digit photo stores numbers, the others references to numbers."""
    with h5py.File(file, "w", userblock_size=512) as mat:
        store, serial = mat.create_group("#refs#"), itertools.count()

        def stored(values):
            return store.create_dataset(str(next(serial)), data=values).ref

        names, boxes = [], []
        for record in records:
            names.append([stored(np.array([[ord(c)] for c in record["filename"]], np.uint16))])
            group = store.create_group(str(next(serial)))
            for field in FIELDS:
                values = [[float(digit[field])] for digit in record["boxes"]]
                if len(values) > 1:
                    values = np.array([[stored([value])] for value in values], h5py.ref_dtype)
                group[field] = values
            boxes.append([group.ref])
        mat["digitStruct/name"] = np.array(names, h5py.ref_dtype)
        mat["digitStruct/bbox"] = np.array(boxes, h5py.ref_dtype)


def sign(text, digit_height=60, size=(640, 480), layout="row", light=False, at=(0.4, 0.4)):
    """A photo of plain lettering on a wall, and the box around its ink."""
    ink = letter(text, bundled_fonts(False)[1], np.random.default_rng(3), layout).ink
    mask = Image.fromarray(ink)
    mask = mask.crop(mask.getbbox())
    mask = mask.resize([round(side * digit_height / DIGIT_HEIGHT) for side in mask.size])
    left, top = (
        round((room - side) * share) for room, side, share in zip(size, mask.size, at, strict=True)
    )
    wall, paint = ("#30343c", "#eeeeee") if light else ("#d8d0c0", "#202020")
    photo = Image.new("RGB", size, wall)
    photo.paste(paint, (left, top), mask)
    return photo, [left, top, left + mask.width, top + mask.height]


def svhn(*arguments, **options):
    command = [sys.executable, "-m", "svhn_utils", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)

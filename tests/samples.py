"""Small data sets for the tests and the benchmarks."""

import itertools
import json
import os
import shutil
import struct
import subprocess
import sys

import h5py
import numpy as np
import pytest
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
    ink = letter(text, bundled_fonts(False)[1], np.random.default_rng(3), layout).pixels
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


def program(name):
    """The path of a program that `make test` can do without, but CI cannot."""
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}")
    return path


def shape(label, rng, size=(30, 26)):
    """A dark bar on white, whose direction and place give its class away."""
    pixels = rng.integers(235, 256, size, dtype=np.uint8)
    place = 3 + 4 * (label // 2 % 5)
    (pixels if label % 2 else pixels.T)[place : place + 3, 2:-2] = 20
    pixels[1, 1] = pixels[-2, -2] = 0  # so that cutting to the ink keeps the bar's place
    return pixels


def write_class_folders(folder, classes, count):
    rng = np.random.default_rng(0)
    for label, name in enumerate(classes):
        (folder / name).mkdir(parents=True)
        for n in range(count):
            Image.fromarray(shape(label, rng)).save(folder / name / f"{n}.png")
    return folder


def idx(array):
    return struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape) + array.tobytes()


def gnt(samples):
    return b"".join(
        struct.pack("<I2sHH", 10 + pixels.size, bytes.fromhex(code), *pixels.shape[::-1])
        + pixels.tobytes()
        for code, pixels in samples
    )


def write_mnist(folder, count=60):
    folder.mkdir(parents=True)
    rng, labels = np.random.default_rng(0), np.arange(count, dtype=np.uint8) % 10
    for split in ("train", "t10k"):
        images = np.array([255 - shape(label, rng, (28, 28)) for label in labels])
        (folder / f"{split}-images-idx3-ubyte").write_bytes(idx(images))
        (folder / f"{split}-labels-idx1-ubyte").write_bytes(idx(labels))


def write_gtsrb(folder, labels=(3, 5, 9), tracks=4, frames=3):
    rng = np.random.default_rng(0)

    def write(images, sheet, rows):
        images.mkdir(parents=True)
        for name, label in rows:
            Image.fromarray(shape(label, rng)).convert("RGB").save(images / name)
        sheet.write_text("Filename;ClassId\n" + "".join(f"{n};{label}\n" for n, label in rows))

    names = [f"{track:05}_{frame:05}.ppm" for track in range(tracks) for frame in range(frames)]
    for label in labels:
        images = folder / f"GTSRB/Final_Training/Images/{label:05}"
        write(images, images / f"GT-{label:05}.csv", [(name, label) for name in names])
    tests = [(f"{n:05}.ppm", label) for n, label in enumerate(labels * 3)]
    write(folder / "GTSRB/Final_Test/Images", folder / "GT-final_test.csv", tests)

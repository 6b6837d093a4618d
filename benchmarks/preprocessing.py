"""Preprocessing against the usual code for it: `python -m benchmarks.preprocessing DATA`."""

import json
import os
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from PIL import Image

from benchmarks.timing import measure, seconds
from svhn_utils.data.bundle import write_bundle
from svhn_utils.data.digit_struct import FIELDS, read_records
from svhn_utils.data.source import open_source
from svhn_utils.data.svhn import OFFICIAL_SIZES, Photos, load_photos
from tests.samples import write_mat


def plain_pillow(photos: Photos, out: Path) -> None:
    crops = []
    for photo in photos:
        image = Image.open(photo.path).convert("RGB")
        crops.append(np.asarray(image.crop(photo.box.padded(0.15)).resize((96, 96))))
    np.save(out, np.stack(crops))


def plain_h5py(file: Path) -> list[Any]:
    with h5py.File(file) as mat:

        def column(data: Any) -> list[float]:
            return [mat[r[0]][0][0] for r in data[()]] if len(data) > 1 else [data[0][0]]

        names, boxes = mat["digitStruct/name"][()], mat["digitStruct/bbox"][()]
        records = []
        for name, box in zip(names, boxes, strict=True):
            group = mat[box[0]]
            letters = "".join(chr(code[0]) for code in mat[name[0]][()])
            records.append((letters, [column(group[field]) for field in FIELDS]))
        return records


def repeated(photos: Photos, count: int) -> list[dict[str, Any]]:
    records = [
        {"filename": name, "boxes": [dict(zip(FIELDS, row, strict=True)) for row in rows]}
        for name, rows in read_records(next(photos.folder.glob("digitStruct.*")))
    ]
    return list(islice(cycle(records), count))


def command_line(photos: Photos, count: int, scratch: Path) -> str:
    """Time and peak memory of `svhn preprocess` on `count` repeated photos."""
    folder = scratch / str(count) / "train"
    folder.mkdir(parents=True)
    for name in photos.names:
        (folder / name).symlink_to(photos.folder / name)
    (folder / "digitStruct.json").write_text(json.dumps(repeated(photos, count)))
    command = [sys.executable, "-m", "svhn_utils", "preprocess", folder.parent, scratch / "out"]
    return "{:.1f} s, {:.0f} MB".format(*measure(command)[:2])


def main(data: str, scratch: Path) -> None:
    source = open_source(data)
    photos = source.splits["test"]
    os.environ |= {"SVHN_CACHE": str(scratch / "cache"), "TQDM_DISABLE": "1"}
    print(source.describe())

    ours = seconds(lambda: write_bundle(photos, scratch / "bundle", 96), 2)
    usual = seconds(lambda: plain_pillow(photos, scratch / "plain.npy"), 2)
    print(f"{len(photos):,} crops: {ours:.1f} s; Pillow loop {usual:.1f} s; {usual / ours:.1f}x")

    write_mat(mat := scratch / "digitStruct.mat", repeated(photos, OFFICIAL_SIZES["train"]))
    ours, cached = (seconds(lambda: load_photos(scratch)) for _ in range(2))
    usual = seconds(lambda: plain_h5py(mat))
    print(f".mat: {ours:.1f} s, then {cached:.2f} s; h5py loop {usual:.1f} s; {usual / ours:.1f}x")

    for count in (len(photos), OFFICIAL_SIZES["train"] + OFFICIAL_SIZES["extra"]):
        print(f"svhn preprocess, {count:,} photos: {command_line(photos, count, scratch)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))

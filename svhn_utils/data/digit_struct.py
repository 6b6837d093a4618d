"""SVHN's records, checked: from `digitStruct.json`, the official `.mat`, or another box format."""

import codecs
import json
import math
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace
from typing import Any

import h5py
import ijson
import numpy as np
from h5py import h5d, h5o, h5r, h5s, h5t

from svhn_utils.data.box_formats import FIELDS, Entries, folder_entries, object_entries
from svhn_utils.errors import InputError

MAX_DIGITS = 64
MAX_COORDINATE = 1e6
Record = tuple[str, list[list[float]]]  # a file name, and a row of FIELDS for each digit


def read_records(file: Path) -> Iterator[Record]:
    """Stream the records of what `find_annotations` found, in its order."""
    parse = _mat_entries if file.suffix.lower() == ".mat" else _json_entries
    position, name = 1, None
    try:
        for name, boxes in folder_entries(file) if file.is_dir() else parse(file):
            yield _checked_name(name), _checked_digits(boxes)
            position, name = position + 1, None
    except (KeyError, AttributeError, TypeError, ValueError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        record = f"record {position}" + (f" ({name})" if name else "")
        raise InputError(f"{file}: {record} is malformed: {cause}") from error
    except (OSError, RuntimeError, ijson.JSONError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{file}: cut short or damaged at record {position}: {cause}") from error
    if position == 1:
        raise InputError(f"{file}: holds no records; expected a list of filename and boxes")


def _checked_name(name: Any) -> str:
    if not isinstance(name, str) or not name.strip() or "\0" in name:
        raise ValueError("filename is not a file's name")
    path = PureWindowsPath(name.strip())  # splits on either kind of slash
    if path.anchor or ".." in path.parts:
        raise ValueError("filename points outside the folder")
    return path.as_posix()


def _checked_digits(boxes: Any) -> list[list[float]]:
    if boxes is None:
        raise KeyError("boxes")
    if isinstance(boxes, dict):  # a list for each field, or for a one-digit photo a number
        boxes = _rows([np.ravel(boxes[field]).tolist() for field in FIELDS])
    if not isinstance(boxes, list) or not 1 <= len(boxes) <= MAX_DIGITS:
        raise ValueError(f"boxes is not a list of 1 to {MAX_DIGITS} boxes")
    digits = [[float(box[field]) for field in FIELDS] for box in boxes]
    for label, *place in digits:
        if label not in range(11):
            raise ValueError(f"label {label:g} is not a digit from 0 to 10")
        if not math.hypot(*place) < MAX_COORDINATE or min(place[2:]) < 0:
            raise ValueError(f"left, top, width and height {place} are not a box")
    return digits


def _rows(columns: list[list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(FIELDS, row, strict=True)) for row in zip(*columns, strict=True)]


def _json_entries(file: Path) -> Entries:
    with file.open("rb") as raw:
        encoding = json.detect_encoding(start := raw.peek(4))
        # Only `read` is offered: ijson prefers `readinto`, which would skip the recoding.
        text = SimpleNamespace(read=codecs.EncodedFile(raw, "utf-8", encoding).read)
        if start.decode(encoding, "ignore").lstrip().startswith("{"):
            yield from object_entries(list(ijson.kvitems(text, "", use_float=True)))
        else:
            for entry in ijson.items(text, "item", use_float=True):
                yield entry["filename"], entry.get("boxes")


def _mat_entries(file: Path) -> Entries:
    # Every number is a data set of its own, and h5py's wrapper objects cost several times what
    # reading one does. So this uses h5py's low-level calls.
    with h5py.File(file) as mat:
        root = mat.id
        reference_type = h5t.py_create(h5py.ref_dtype)

        def read(dataset: Any, dtype: Any, memory_type: Any) -> Any:
            if not isinstance(dataset, h5d.DatasetID) or math.prod(dataset.shape) > 4096:
                raise ValueError("not laid out as SVHN's digitStruct")
            values = np.empty(dataset.shape, dtype)
            dataset.read(h5s.ALL, h5s.ALL, values, memory_type)
            return values.ravel()

        def number(dataset: Any) -> float:
            return float(read(dataset, float, h5t.NATIVE_DOUBLE).item())

        def column(dataset: Any) -> list[float]:
            if dataset.get_type().get_class() != h5t.REFERENCE:  # a one-digit photo
                return [number(dataset)]
            references = read(dataset, h5py.ref_dtype, reference_type)
            return [number(h5r.dereference(reference, root)) for reference in references]

        names, boxes = (np.ravel(mat[f"digitStruct/{key}"][()]) for key in ("name", "bbox"))
        for name, box in zip(names, boxes, strict=True):
            letters = read(h5r.dereference(name, root), "<u2", h5t.STD_U16LE)
            group = h5r.dereference(box, root)
            columns = [column(h5o.open(group, field.encode())) for field in FIELDS]
            yield letters.tobytes().decode("utf-16-le"), _rows(columns)

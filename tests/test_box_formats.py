"""COCO, YOLO, Pascal VOC and keyed JSON give the photos that digitStruct.json gives."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from svhn_utils.data.box_formats import FIELDS
from svhn_utils.data.svhn import find_splits, load_photos
from svhn_utils.errors import InputError
from tests.samples import box, row

BOXES = {"2.png": row("204"), "10.png": row("7")}
NAMES = "1234567890"  # so that no class number is its digit


def coco(boxes, prefix=""):
    return json.dumps({
        "images": [{"id": n, "file_name": prefix + name} for n, name in enumerate(boxes)],
        "categories": [{"id": n, "name": name} for n, name in enumerate(NAMES)],
        "annotations": [
            {"image_id": n, "category_id": b["label"] - 1, "bbox": [b[f] for f in FIELDS[1:]]}
            for n, digits in enumerate(boxes.values())
            for b in reversed(digits)
        ],
    })  # fmt: skip


def keyed(boxes):
    return json.dumps({n: {f: [b[f] for b in bs] for f in FIELDS} for n, bs in boxes.items()})


def yolo(boxes, folder):
    def line(label, left, top, width, height):
        shares = (left + width / 2) / 100, (top + height / 2) / 50, width / 100, height / 50
        return " ".join(map(str, (label - 1, *shares))) + "\r\n"

    return {f"{folder}/{n[:-4]}.txt": "".join(line(**b) for b in bs) for n, bs in boxes.items()}


def voc(boxes, folder):
    def digit(label, left, top, width, height):
        edges = {"xmin": left, "ymin": top, "xmax": left + width, "ymax": top + height}
        tags = "".join(f"<{tag}>{edge}</{tag}>" for tag, edge in edges.items())
        return f"<object><name>{label}</name><bndbox>{tags}</bndbox></object>"

    return {
        f"{folder}/{n[:-4]}.xml": f"<annotation>{''.join(digit(**b) for b in bs)}</annotation>"
        for n, bs in boxes.items()
    }


# Where the photos are, and the label files.
LAYOUTS = {
    "coco": ("test", lambda b: {"test/_annotations.coco.json": coco(b)}),
    "coco, images": ("test/images", lambda b: {"test/annotations/all.json": coco(b)}),
    "coco, paths": ("test/images", lambda b: {"test/all.json": coco(b, "images/")}),
    "coco, beside": ("test", lambda b: {"annotations/instances_test.json": coco(b)}),
    "keyed columns": ("test", lambda b: {"test/digitStruct.json": keyed(b)}),
    "keyed rows": ("test", lambda b: {"test/boxes.json": "\ufeff\n" + json.dumps(b)}),
    "yolo": (
        "test/images",
        lambda b: yolo(b, "test/labels") | {"data.yaml": f"names: {list(NAMES)}"},
    ),
    "yolo, images first": (
        "images/test",
        lambda b: yolo(b, "labels/test") | {"svhn.yml": f"names: {dict(enumerate(NAMES))}"},
    ),
    "yolo, flat": ("test", lambda b: yolo(b, "test") | {"test/classes.txt": "\n".join(NAMES)}),
    "voc": ("test/JPEGImages", lambda b: voc(b, "test/Annotations")),
    "voc, flat": ("test", lambda b: voc(b, "test")),
}


def write(root, layout, boxes):
    photos, labels = LAYOUTS[layout]
    (root / photos).mkdir(parents=True)
    for name in boxes:
        Image.new("RGB", (100, 50)).save(root / photos / name)
    for name, text in labels(boxes).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    return [root / name for name in labels(boxes)]


def load(root):
    return load_photos(find_splits(root)["test"])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_numbers_and_boxes(tmp_path, layout):
    write(tmp_path, layout, BOXES)
    photos = list(load(tmp_path))
    assert [(p.path.name, p.number) for p in photos] == [("2.png", "204"), ("10.png", "7")]
    assert np.allclose([p.box for p in photos], [(10, 10, 42, 30), (10, 10, 20, 30)])
    assert all(photo.path.is_file() for photo in photos)


@pytest.mark.parametrize("layout", ["coco", "keyed columns", "yolo", "voc"])
@given(which=st.integers(0, 2), place=st.floats(0, 1), junk=st.binary(max_size=3))
def test_a_damaged_file_is_read_or_named(tmp_path_factory, layout, which, place, junk):
    files = write(root := tmp_path_factory.mktemp("fuzz"), layout, BOXES)
    content = (file := files[which % len(files)]).read_bytes()
    start = int(place * len(content))
    file.write_bytes(content[:start] + junk + content[start + 3 :])
    try:
        assert list(load(root))
    except InputError as error:
        assert str(root) in str(error)


@pytest.mark.parametrize("layout", ["coco", "yolo", "voc"])
def test_a_photo_without_boxes_is_left_out_aloud(tmp_path, layout, capsys):
    write(tmp_path, layout, BOXES | {"3.png": []})
    assert len(load(tmp_path)) == 2
    assert "left out 1 with no boxes, such as '3.png'" in capsys.readouterr().err


@pytest.mark.parametrize("layout", ["coco", "keyed columns", "yolo", "voc"])
def test_a_box_with_right_below_left_names_its_photo(tmp_path, layout):
    write(tmp_path, layout, {"2.png": [box(1, 30, width=-9)]})
    with pytest.raises(InputError, match=r"2\.png.*not a box"):
        load(tmp_path)


def test_yolo_shares_are_of_the_upright_photo(tmp_path):
    write(tmp_path, "yolo, flat", {"2.jpg": row("7")})
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (50, 100)).save(tmp_path / "test/2.jpg", exif=exif)
    assert load(tmp_path)[0].box == pytest.approx((10, 10, 20, 30))


@pytest.mark.parametrize(
    ("layout", "name", "text", "cause"),
    [
        ("yolo", "data.yaml", "nc: 10", "names the YOLO classes"),
        ("yolo", "test/labels/2.txt", "1 15 20 10 20", r"2\.txt.*shares from 0 to 1"),
        ("coco", "test/other.json", "{}", "could be its labels"),
        ("keyed rows", "test/boxes.json", '{"2.png": {"label": 1}}', r"2\.png.*'left' is missing"),
    ],
)
def test_labels_that_are_ambiguous_or_wrong_name_the_cause(tmp_path, layout, name, text, cause):
    write(tmp_path, layout, BOXES)
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        load(tmp_path)

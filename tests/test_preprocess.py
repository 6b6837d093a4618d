import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from svhn_utils.data import bundle as bundles
from svhn_utils.data.bundle import cached_bundle, open_bundle, write_bundle
from svhn_utils.data.svhn import load_photos
from svhn_utils.errors import InputError
from tests.samples import box, row, svhn, write_split


@pytest.fixture
def split(tmp_path):
    folder = tmp_path / "svhn" / "train"
    write_split(folder, {"9.png": row("210"), "6.png": row("135458"), "1.png": row("07")})
    return folder


def test_the_command_writes_rows_in_file_order_and_names_what_it_leaves_out(split, tmp_path):
    done = svhn("preprocess", split.parent, tmp_path / "o ut", "--size", 32, "--thumbnails")
    out = tmp_path / "o ut" / "train"
    assert done.returncode == 0
    assert "more than five digits: 6.png" in done.stdout
    assert json.loads((out / "filenames.json").read_text()) == ["9.png", "1.png"]
    assert np.load(out / "labels.npy").tolist() == [[3, 2, 1, 10, 0, 0], [2, 10, 7, 0, 0, 0]]
    images = np.load(out / "images.npy")
    assert (images.shape, images.dtype) == ((2, 32, 32, 3), np.uint8)
    assert np.array_equal(Image.open(out / "thumbnails" / "1.png"), images[1])


def test_the_crop_is_the_union_plus_padding(tmp_path):
    write_split(tmp_path / "a", {"1.png": [box(1, 20, 10, 8, 15), box(2, 30, 15, 10, 15)]})
    made = write_bundle(load_photos(tmp_path / "a"), tmp_path / "b", size=26)
    assert np.array_equal(made.images[0], np.asarray(Image.open(tmp_path / "a/1.png"))[7:33, 17:43])


def test_rows_do_not_depend_on_how_the_work_is_shared(rendered, tmp_path, monkeypatch):
    photos = load_photos(rendered / "svhn/train")
    whole = write_bundle(photos, tmp_path / "whole", 16)
    monkeypatch.setattr(bundles, "CHUNK", 7)
    shared = write_bundle(photos, tmp_path / "shared", 16)
    assert np.array_equal(whole.images, shared.images)
    assert np.array_equal(whole.labels, shared.labels)


@pytest.mark.parametrize("damage", ["missing", "truncated"])
def test_a_bad_photo_is_named_and_the_earlier_bundle_stays(split, tmp_path, damage):
    out = tmp_path / "out"
    before = write_bundle(load_photos(split), out / "train", 16).digest
    photo = split / "1.png"
    photo.unlink() if damage == "missing" else photo.write_bytes(photo.read_bytes()[:900])
    done = svhn("preprocess", split.parent, out)
    assert done.returncode == 1
    assert str(photo) in done.stderr
    assert "Traceback" not in done.stderr
    assert [child.name for child in out.iterdir()] == ["train"]
    assert open_bundle(out / "train").digest == before


def test_the_photos_themselves_are_never_replaced(split):
    with pytest.raises(InputError, match="would be lost"):
        write_bundle(load_photos(split), split, 16)
    assert (split / "9.png").exists()


@pytest.mark.parametrize("name", ["notes.txt", "1.png", "best/9.png"])
def test_a_users_file_among_the_thumbnails_is_never_lost(split, tmp_path, name):
    for _ in range(2):  # its own thumbnails are no obstacle
        write_bundle(load_photos(split), tmp_path / "out", 16, thumbnails=True)
    own = tmp_path / "out" / "thumbnails" / name
    own.parent.mkdir(exist_ok=True)
    Image.new("RGB", (16, 16), "red").save(own, "PNG")
    with pytest.raises(InputError, match="would be lost"):
        write_bundle(load_photos(split), tmp_path / "out", 16)
    assert Image.open(own).getpixel((0, 0)) == (255, 0, 0)


def test_a_cached_bundle_follows_its_photos(split, tmp_path):
    first = cached_bundle(load_photos(split), tmp_path / "cache", 16, 0.15)
    assert cached_bundle(load_photos(split), tmp_path / "cache", 16, 0.15).digest == first.digest
    assert len(list((tmp_path / "cache").iterdir())) == 1
    Image.new("RGB", (100, 50)).save(split / "1.png")
    assert cached_bundle(load_photos(split), tmp_path / "cache", 16, 0.15).digest != first.digest


def test_preprocessing_needs_no_part_of_the_training_stack():
    code = "import sys, svhn_utils.cli, svhn_utils.data.bundle; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"tensorflow", "keras", "pandas", "matplotlib"} & set(loaded)

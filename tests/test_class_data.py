"""The companion studies' readers, splits and preparation."""

import gzip
import os
import shutil
import sys

import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from svhn_utils.class_names import glyphs
from svhn_utils.data import class_folders, digits, gtsrb, hanzi, mnist
from svhn_utils.data.classified import AbsentError, Pictures
from svhn_utils.data.source import open_source
from svhn_utils.data.svhn import Photo
from svhn_utils.errors import InputError
from svhn_utils.images import Box
from svhn_utils.preparation import Preparation
from tests import samples


@given(st.lists(st.integers(0, 30), min_size=1, max_size=80), st.floats(0.01, 0.99))
def test_a_split_parts_no_group_and_empties_no_class(groups, share):
    labels = [group % 3 for group in groups]
    pictures = Pictures.of(np.arange(len(groups)), np.zeros(len(groups)), labels, groups)
    rest, held = pictures.split(share)
    assert sorted([*rest.names, *held.names]) == list(pictures.names)
    assert not set(rest.groups) & set(held.groups)
    assert set(rest.labels) == set(labels)


def test_traffic_signs_are_validated_by_track(tmp_path):
    samples.write_gtsrb(tmp_path / "GTSRB")
    data = gtsrb.load(tmp_path, Preparation(32, clahe=True))
    assert [data.classes[label] for label in data.test.labels[:3]] == [
        "60 km/h",
        "80 km/h",
        "No passing",
    ]
    assert (len(data.classes), data.train.images.shape) == (43, (36, 32, 32, 3))

    def tracks(pictures):
        return {
            (label, name[:5]) for label, name in zip(pictures.labels, pictures.names, strict=True)
        }

    rest, held = map(tracks, data.train.split(0.25))
    assert (len(rest), len(held), rest & held) == (9, 3, set())
    assert set.intersection(*map(tracks, data.train.split(0.25, by_group=False)))


def test_mnist_is_the_same_gzipped(tmp_path):
    samples.write_mnist(tmp_path / "mnist")
    plain = mnist.load(tmp_path, Preparation(28, grey=True))
    for file in list((tmp_path / "mnist").iterdir()):
        file.with_name(file.name.replace("-idx", ".idx") + ".gz").write_bytes(
            gzip.compress(file.read_bytes())
        )
        file.unlink()
    assert mnist.load(tmp_path, Preparation(28, grey=True)).test.digest() == plain.test.digest()
    assert list(plain.train.labels[8:12]) == [8, 9, 0, 1]


def test_gnt_headers_do_not_overflow_and_writers_stay_apart(tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "hanzi").mkdir()
    for writer in range(5):
        written = [
            (code, samples.shape(1, rng, (300, 270))) for code in ("2100", "B0A2", "B0A1", "B0C1")
        ]
        (tmp_path / "hanzi" / f"100{writer}-c.gnt").write_bytes(samples.gnt(written))
    code, pixels = list(hanzi.read_gnt(tmp_path / "hanzi/1004-c.gnt"))[-1]
    assert (code, pixels.tolist()) == ("B0C1", written[-1][1].tolist())
    data = hanzi.load(tmp_path, Preparation(20, grey=True, margin=2), classes=2)
    assert (data.classes, data.train.images.shape) == (("B0A1", "B0A2"), (8, 24, 24, 1))
    assert not set(data.train.groups) & set(data.test.groups)


def test_casias_own_test_folder_is_the_test_split(tmp_path):
    ink = samples.shape(1, np.random.default_rng(0))
    for name in ("HWDB1.1trn_gnt/1", "latest/2", "HWDB1.1tst_gnt/3", "HWDB1.1tst_gnt/4"):
        (file := tmp_path / "hanzi" / f"{name}.gnt").parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(samples.gnt([("B0A1", ink), ("B0A2", ink)]))
    assert set(hanzi.load(tmp_path, Preparation(grey=True)).test.groups) == {"3", "4"}


@pytest.mark.parametrize(
    "splits",
    [
        ("Training", "Testing", "Validation"),
        ("train_set", "TEST SET", "valid"),
        ("seg_train/seg_train", "seg_test/seg_test", "seg_val"),
        ("archive/trainset", "archive/testset", "archive/dev"),
    ],
)
def test_splits_are_known_by_the_names_that_people_give_them(tmp_path, splits):
    for split, count in zip(splits, (4, 2, 3), strict=True):
        samples.write_class_folders(tmp_path / split, "AB", count)
    data = class_folders.load(tmp_path, Preparation())
    sizes = len(class_folders.hold_out_validation(data)), len(data.train), len(data.test)
    assert (data.classes, sizes) == (("A", "B"), (6, 8, 4))


def test_a_validation_folder_is_never_tested_on(tmp_path):
    for split in ("train", "val"):
        samples.write_class_folders(tmp_path / split, "AB", 5)
    data = class_folders.load(tmp_path, Preparation())
    assert (len(data.train), len(data.validation), len(data.test)) == (8, 10, 2)
    assert all(name.startswith("train/") for name in data.test.names)


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        (("2019", "2020"), "2019 and 2020 both hold A and B"),
        (("train", "train 2"), "train 2 could both be the train split"),
    ],
)
def test_an_ambiguous_layout_is_refused(tmp_path, folders, message):
    for name in folders:
        samples.write_class_folders(tmp_path / name, "AB", 4)
    with pytest.raises(InputError, match=message):
        class_folders.load(tmp_path, Preparation())


def test_all_unreadable_pictures_are_named_at_once(tmp_path):
    for split in ("train", "test"):
        samples.write_class_folders(tmp_path / split, "AB", 4)
        (tmp_path / split / "A/1.png").write_text("no picture")
    with pytest.raises(InputError, match=r"(?s)test.A.1\.png.*train.A.1\.png"):
        class_folders.load(tmp_path, Preparation())


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a name must be text")
def test_a_class_name_that_is_not_utf_8_becomes_text(tmp_path):
    samples.write_class_folders(tmp_path, [os.fsdecode(b"caf\xe9"), "tea"], 4)
    assert class_folders.load(tmp_path, Preparation()).classes == (r"caf\xe9", "tea")


def test_digits_come_from_the_official_files_or_else_from_the_photos(tmp_path):
    for split in ("train", "test"):
        samples.write_split(tmp_path / split, {"1.png": samples.row("209")})
    cut = digits.load(open_source(tmp_path))
    assert (list(cut.test.labels), "cut from" in cut.describe()) == ([2, 0, 9], True)
    images = np.random.default_rng(0).integers(256, size=(32, 32, 3, 2), dtype=np.uint8)
    for split in ("train", "test"):
        scipy.io.savemat(tmp_path / f"{split}_32x32.mat", {"X": images, "y": [[10], [7]]})
    official = digits.load(open_source(tmp_path))
    assert (list(official.test.labels), official.note) == ([0, 7], "")
    assert np.array_equal(official.test.images[1], images[..., 1])


def test_a_digit_box_is_widened_to_a_square(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(50, 60, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    (square,) = digits.squares(Photo("a.png", tmp_path / "a.png", "1", (Box(20, 5, 32, 37),)))
    assert np.array_equal(square, pixels[5:37, 10:42])


@pytest.mark.parametrize("study", [mnist, gtsrb, hanzi])
def test_an_absent_data_set_says_how_to_get_it(study, tmp_path):
    with pytest.raises(AbsentError, match=r"Get .* in the data folder's"):
        study.load(tmp_path, Preparation())


def test_a_character_is_cut_to_its_ink_and_set_inside_a_white_margin():
    page = np.full((200, 300), 200, np.uint8)
    page[50:114, 30:62] = 0
    expected = np.full((40, 40, 1), 255)
    expected[4:36, 12:28] = 0
    assert np.array_equal(Preparation(32, grey=True, margin=4)(page), expected)


def test_a_digit_on_light_paper_is_prepared_as_mnist_has_it():
    light_ink = np.zeros((28, 28), np.uint8)
    light_ink[4:24, 12:16] = 255
    prepare = Preparation(28, grey=True, light_ink=True)
    assert np.array_equal(prepare(255 - light_ink), prepare(light_ink))
    assert np.array_equal(prepare(light_ink)[..., 0], light_ink)


def test_classes_stand_for_characters_only_if_all_are_gb_codes():
    assert glyphs(["B0C1", "b3e8"]) == {"B0C1": "傲", "b3e8": "宠"}
    assert glyphs(["cafe", "shop"]) == glyphs(["2019", "2020"]) == {}


def test_class_folders_keep_their_own_split_or_get_a_seeded_one(tmp_path):
    flat = samples.write_class_folders(tmp_path / "Train", ["train", "bus"], 10)
    (flat / "__MACOSX").mkdir()
    first, again, other = (class_folders.load(flat, Preparation(), seed=n) for n in (0, 0, 1))
    assert (first.classes, len(first.train), len(first.test)) == (("bus", "train"), 16, 4)
    assert list(first.test.names) == list(again.test.names) != list(other.test.names)
    samples.write_class_folders(tmp_path / "test", ["train"], 1)
    own = class_folders.load(tmp_path, Preparation())
    assert (len(own.train), list(own.test.names), list(own.test.labels)) == (
        20,
        ["test/train/0.png"],
        [1],
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "owl").mkdir(), "owl: this class has no pictures"),
        (lambda folder: shutil.rmtree(folder / "dog"), "only the class cat"),
        (lambda folder: (folder / "dog/2.png").write_text("woof"), r"2\.png: not a readable"),
    ],
)
def test_a_faulty_class_folder_is_named(tmp_path, damage, message):
    damage(samples.write_class_folders(tmp_path, ["cat", "dog"], 5))
    with pytest.raises(InputError, match=message):
        class_folders.load(tmp_path, Preparation())


def test_ink_placed_by_its_moments_is_centred_whatever_its_size_and_place():
    def placed(size, left):
        page = np.full((400, 400), 255, np.uint8)
        page[9 : 9 + size, left : left + size] = 0
        page[9 + size // 2, left : left + 2 * size] = 120  # one long, thin stroke
        return 255 - Preparation(36, True, 2, by_moments=True)(page)[..., 0].astype(float)

    small, large = placed(30, 5), placed(150, 80)
    assert np.average(np.arange(40), weights=small.sum(axis=0)) == pytest.approx(19.5, abs=0.5)
    assert np.corrcoef(small.ravel(), large.ravel())[0, 1] > 0.85
    blank = Preparation(36, True, 2, by_moments=True)(np.full((9, 9), 255, np.uint8))
    assert (blank == 255).all()


def test_trimming_takes_the_border_off():
    framed = np.pad(np.full((30, 60), 200, np.uint8), ((10, 10), (20, 20)))
    assert (Preparation(8, trim=0.2)(framed) == 200).all()

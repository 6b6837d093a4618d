from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svhn_utils import InputError, Reader
from svhn_utils.corners import bounds
from svhn_utils.data.labels_csv import Labelled
from svhn_utils.house_number import first_digits
from svhn_utils.images import Box, crop_number
from svhn_utils.reading import strips, v4_folder
from svhn_utils.reading.stored import load_network
from svhn_utils.reading.v4_folder import SHIPPED
from svhn_utils.training.v4 import fine_tune, own_photos
from svhn_utils.training.v4.from_onnx import to_keras
from tests.samples import sign, svhn


def labelled(folder, texts, draw=lambda text: sign(text, 30, (200, 150))[0]):
    folder.mkdir()
    for text in texts:
        draw(text).save(folder / f"{text}.png")
    rows = "".join(f"{text}.png,{text}\n" for text in texts)
    (folder / "labels.csv").write_text(f"filename,number\n{rows}")
    return folder


@given(
    st.lists(st.sampled_from(["", "1", "2", "2A", "3", "4", "5", "6"]), max_size=60), st.integers()
)
def test_no_building_is_on_both_sides_of_the_split(numbers, seed):
    photos = [Labelled(str(n), Path(), number, None) for n, number in enumerate(numbers)]
    sides = own_photos.split_by_number(photos, seed)
    assert sorted(sides[0] + sides[1]) == sorted(photos)
    learnt, held_out = ({first_digits(photo.number) for photo in side} for side in sides)
    assert learnt & held_out <= {""}
    assert len(sides[1]) <= len(photos) / 2


@pytest.mark.parametrize("name", ["locator", "reader"])
def test_a_shipped_network_answers_alike_in_keras(name):
    photo, box = sign("3527", 18, (128, 64))
    pixels = np.asarray(photo)
    strip = strips.to_strip(crop_number(pixels, Box(*box)))
    inputs = (strip if name == "reader" else pixels.astype(np.float32))[None]
    ours = to_keras(SHIPPED / f"{name}.onnx")(inputs).numpy()
    theirs = load_network(SHIPPED / f"{name}.onnx")(inputs)
    # ONNX rounds every layer to 8 bits, and Keras does not.
    assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.99
    likeliest = (ours[..., 0] > 0) if name == "locator" else ours[..., 0] < 0.5
    assert likeliest.any()
    np.testing.assert_allclose(ours[likeliest], theirs[likeliest], atol=0.4)


def test_a_number_is_placed_without_a_box_unless_its_label_is_wrong(tmp_path):
    photo, box = sign("3527", 30, (200, 150))
    photo.save(file := tmp_path / "a.png")
    photos = [Labelled("right", file, "3527", None), Labelled("wrong", file, "9081", None)]
    materials, unplaced = own_photos.gather(photos, v4_folder.load(SHIPPED)[0])
    ((_, (word,)),) = materials.scenes
    assert (bounds(word.corners), unplaced) == (pytest.approx(box, abs=8), ["wrong"])
    assert Reader().read(materials.backgrounds[0]).text is None


def test_the_shipped_weights_stay_if_they_are_not_beaten(tmp_path):
    folder = labelled(tmp_path / "photos", [str(number) for number in range(21, 33)])
    done = svhn("fine-tune", folder, "--out", tmp_path / "out", "--steps", 2)
    assert (done.returncode, "the shipped weights" in done.stdout) == (0, True), done.stderr
    for file in SHIPPED.iterdir():
        assert (tmp_path / "out" / file.name).read_bytes() == file.read_bytes()


def test_a_figure_that_it_misread_is_learnt(tmp_path):
    def with_a_strange_seven(text):
        return sign(text.replace("7", "Y"), 30, (200, 150))[0]

    texts = [f"{first}7{last}" for first in "2345" for last in "01689"]
    folder = labelled(tmp_path / "photos", texts, with_a_strange_seven)
    box = ",".join(map(str, sign("2Y0", 30, (200, 150))[1]))
    rows = "".join(f"{text}.png,{text},{box}\n" for text in texts)
    (folder / "labels.csv").write_text(f"filename,number,left,top,right,bottom\n{rows}")
    outcome = fine_tune.fine_tune(folder, tmp_path / "out", 120, 0)
    assert (sum(outcome.before), outcome.better) == (0, True)
    reader = Reader(tmp_path / "out")
    assert reader.read(with_a_strange_seven("674")).text == "674"
    assert reader.read(sign("1952")[0]).text == "1952"


def test_too_few_numbers_are_refused(tmp_path):
    with pytest.raises(InputError, match="photos: needs photos of at least 5 numbers"):
        fine_tune.fine_tune(labelled(tmp_path / "photos", ["1", "2"]), tmp_path / "out", 2, 0)

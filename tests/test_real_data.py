"""Known answers from SVHN itself. These run when DATA is set."""

from itertools import islice

import pytest

from svhn_utils import Reader
from svhn_utils.data.bundle import network_input
from svhn_utils.data.digit_struct import read_records
from svhn_utils.data.svhn import find_splits, load_photos
from svhn_utils.reading.evaluate import answer
from svhn_utils.results import load_result
from svhn_utils.run import RECORD


@pytest.fixture(scope="module")
def photos(real_data):
    return {photo.name: photo for photo in load_photos(find_splits(real_data)["test"])}


def test_known_photos(photos):
    assert len(photos) == 13_068
    assert (photos["2.png"].number, photos["21.png"].number) == ("210", "129")
    assert (photos["3270.png"].number, photos["11969.png"].number) == ("135", "50")  # stacked
    assert photos["344.png"].box.left < 0
    assert network_input(photos["344.png"], 32, 0.15).std() > 0


def test_the_record_was_scored_on_these_labels(photos):
    recorded = load_result(RECORD, "v3").predictions
    assert list(recorded.truth) == [photos[name].number for name in recorded.file]


def test_a_real_matlab_file_gives_the_records_of_the_json(real_data):
    folder = find_splits(real_data)["test"]
    files = [*real_data.glob("digitStruct-test*.mat"), *folder.glob("digitStruct.mat")]
    if not files or not (folder / "digitStruct.json").exists():
        pytest.skip("needs the test annotations in both formats")
    from_mat = list(islice(read_records(files[0]), 40))
    assert from_mat == list(islice(read_records(folder / "digitStruct.json"), 40))


@pytest.mark.parametrize("name", ["v4-crop-shipped", "v4-photo-shipped"])
def test_the_shipped_weights_give_the_recorded_readings(photos, name):
    recorded, cropped = load_result(RECORD, name).predictions[:500], "crop" in name
    answers = answer(Reader(cropped=cropped), [photos[file] for file in recorded.file], cropped)
    # Another processor's integer arithmetic may tip a few close calls.
    assert (recorded.prediction == [found.prediction for found in answers]).mean() > 0.99

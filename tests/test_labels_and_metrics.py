import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svhn_utils.data import labels
from svhn_utils.metrics import accuracy_interval, calibration_error, coverage, paired_gap

numbers = st.text("0123456789", min_size=1, max_size=5)


def heads_for(label, certainty=0.9):
    heads = {}
    for (name, classes), chosen in zip(labels.HEADS.items(), label, strict=True):
        heads[name] = np.full((1, classes), (1 - certainty) / (classes - 1))
        heads[name][0, chosen] = certainty
    return heads


def test_known_labels():
    assert labels.encode("210") == [3, 2, 1, 10, 0, 0]
    assert labels.encode("07") == [2, 10, 7, 0, 0, 0]
    assert labels.spell(labels.encode("210")) == "3210.."
    with pytest.raises(ValueError, match="1 to 5"):
        labels.encode("123456")


@given(numbers)
def test_a_number_survives_encoding_and_the_heads(number):
    assert labels.decode(labels.encode(number)) == number
    read, confidence = labels.likeliest(heads_for(labels.encode(number)))
    assert read == [number]
    assert confidence[0] == pytest.approx(0.9**6)


def test_sure_digit_heads_outvote_an_unsure_length_head():
    heads = heads_for(labels.encode("210"))
    heads["length"][0] = [0, 0, 0.6, 0.4, 0, 0]
    assert labels.likeliest(heads)[0] == ["210"]


def test_wilson_interval():
    assert accuracy_interval([1] * 81 + [0] * 182) == pytest.approx(
        (0.308, 0.2553, 0.3662), abs=1e-4
    )
    assert accuracy_interval([0] * 20) == pytest.approx((0, 0, 0.1611), abs=1e-4)


def test_calibration_error():
    assert calibration_error([0.75] * 4, [1, 1, 1, 0]) == pytest.approx(0)
    assert calibration_error([1.0, 1.0, 0.3, 0.3], [1, 0, 0, 0]) == pytest.approx(0.4)


def test_paired_gap_counts_only_disagreements():
    assert paired_gap([1, 0, 1], [1, 0, 1]) == (0, 0)
    assert paired_gap([1] * 100, [1, 0] * 50) == pytest.approx((0.5, 0.098), abs=1e-4)


def test_coverage_stops_where_accuracy_would_fall_and_never_splits_a_tie():
    assert coverage([0.9, 0.8, 0.7, 0.6], [1, 1, 0, 1]) == 0.5
    assert coverage([0.9, 0.8, 0.8, 0.6], [1, 1, 0, 1]) == 0.25

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from svhn_utils.data import svhn
from svhn_utils.data.digit_struct import read_records
from svhn_utils.data.svhn import find_splits, load_photos
from svhn_utils.errors import InputError
from tests.samples import box, row, write_mat, write_split

boxes = st.builds(box, st.integers(1, 10), *[st.integers(-5, 300)] * 2, *[st.integers(1, 99)] * 2)
records = st.lists(
    st.fixed_dictionaries(
        {
            "filename": st.from_regex(r"[0-9a-zé门]{1,6}\.png", fullmatch=True),
            "boxes": st.lists(boxes, min_size=1, max_size=6),
        }
    ),
    min_size=1,
    max_size=4,
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("annotations")


def number_of(folder, digits):
    write_split(folder, {"1.png": digits})
    return load_photos(folder)[0].number


@given(records)
def test_mat_and_json_give_the_records_that_were_written(scratch, written):
    (scratch / "a.json").write_text(json.dumps(written))
    write_mat(scratch / "a.mat", written)
    expected = [(r["filename"], [list(b.values()) for b in r["boxes"]]) for r in written]
    assert list(read_records(scratch / "a.json")) == expected
    assert list(read_records(scratch / "a.mat")) == expected


@pytest.mark.parametrize("suffix", [".json", ".mat"])
@given(place=st.floats(0, 0.999), junk=st.binary(min_size=1, max_size=4))
def test_a_damaged_file_is_read_or_refused_by_name(scratch, suffix, place, junk):
    written = [{"filename": "1.png", "boxes": row("210")}, {"filename": "2.png", "boxes": row("7")}]
    file = scratch / f"damaged{suffix}"
    write_mat(file, written) if suffix == ".mat" else file.write_text(json.dumps(written))
    whole = file.read_bytes()
    cut = int(place * len(whole))
    file.write_bytes(whole[:cut])
    with pytest.raises(InputError, match="damaged"):
        list(read_records(file))
    file.write_bytes(whole[:cut] + junk + whole[cut + len(junk) :])
    with contextlib.suppress(InputError):
        list(read_records(file))


@pytest.mark.parametrize("zero", [10, 0, 10.0, "10"])
def test_zero_has_several_spellings_and_may_lead(tmp_path, zero):
    assert number_of(tmp_path, [box(zero, 0), box(4, 12), box(zero, 24)]) == "040"


@pytest.mark.parametrize(
    ("digits", "number"),
    [
        ([box(3, 40), box(1, 10), box(2, 25)], "123"),
        ([box(9, 10, 50), box(1, 12, 2), box(2, 11, 26)], "129"),  # stacked, with uneven left edges
        ([box(1, 10, 26), box(3, 11, 50), box(5, 13, 2)], "135"),  # as SVHN lists a stack
        ([box(1, 10, 40), box(2, 18, 25), box(3, 26, 10)], "123"),  # rising steeply
        ([box(2, 10, 12), box(1, 10, 10)], "12"),
    ],
)
def test_digits_are_put_in_reading_order(tmp_path, digits, number):
    assert number_of(tmp_path, digits) == number


def test_the_labels_of_a_stack_pair_with_its_boxes_from_the_top(tmp_path):
    records = [{"filename": "1.png", "boxes": [box(5, 10, 26), box(10, 11, 2)]}]
    (tmp_path / "digitStruct.json").write_text(json.dumps(records))
    (photo,) = load_photos(tmp_path)
    assert (photo.number, [digit.top for digit in photo.boxes]) == ("50", [2, 26])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = json.dumps([{"filename": "é.png", "boxes": row("21")}], indent=2, ensure_ascii=False)
    (tmp_path / "DIGITSTRUCT.JSON").write_text(text, encoding, newline="\r\n")
    assert [(photo.name, photo.number) for photo in load_photos(tmp_path)] == [("é.png", "21")]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"filename": "b.png"}, r"record 2 \(b.png\).*'boxes' is missing"),
        ({"filename": "b.png", "boxes": []}, "b.png.*not a list of 1 to"),
        ({"filename": "b.png", "boxes": [box(11, 0)]}, "b.png.*label 11"),
        ({"filename": "b.png", "boxes": [box(1, 0, width=-4)]}, "b.png.*not a box"),
        ({"filename": "b.png", "boxes": [box(1, None)]}, "b.png.*malformed"),
        ({"filename": "../b.png", "boxes": row("1")}, "outside the folder"),
        (7, "record 2 is malformed"),
        ({"filename": "a.png", "boxes": row("7")}, "a.png has two records"),
    ],
)
def test_a_malformed_record_is_named(tmp_path, record, cause):
    good = {"filename": "a.png", "boxes": row("1")}
    (tmp_path / "digitStruct.json").write_text(json.dumps([good, record]))
    with pytest.raises(InputError, match=f"digitStruct.json.*{cause}"):
        load_photos(tmp_path)


def test_annotations_are_parsed_once_and_again_when_they_change(tmp_path, monkeypatch):
    assert number_of(tmp_path, row("48151")) == "48151"
    with monkeypatch.context() as patch:
        patch.delattr(svhn, "read_records")
        assert load_photos(tmp_path)[0].number == "48151"
    assert number_of(tmp_path, row("48152")) == "48152"


def test_splits_are_found_in_a_data_folder_or_an_svhn_folder(tmp_path):
    for name in ("SVHN/Train", "SVHN/test", "SVHN/__MACOSX"):
        (tmp_path / name).mkdir(parents=True)
    assert list(find_splits(tmp_path)) == list(find_splits(tmp_path / "SVHN")) == ["train", "test"]
    with pytest.raises(InputError, match="no SVHN data"):
        find_splits(tmp_path / "SVHN/test")

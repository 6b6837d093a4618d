"""Every parser of ours, on damaged files: it reads them, or names the file in an `InputError`."""

import gzip
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svhn_utils.data import hanzi, mnist
from svhn_utils.data.digit_struct import read_records
from svhn_utils.data.labels_csv import read_labels
from svhn_utils.errors import InputError
from tests import samples

SQUARE = np.arange(9, dtype=np.uint8).reshape(3, 3)
RECORDS = [{"filename": "1.png", "boxes": samples.row("19")}]
FILES = {
    "digitStruct.json": (json.dumps(RECORDS).encode(), read_records),
    "labels.csv": (b'filename,number,left,top,right,bottom\n"a b.png",017,1,2,3,4\n', read_labels),
    "a.gnt": (samples.gnt([("B0C1", SQUARE)] * 2), hanzi.read_gnt),
    "a.idx": (samples.idx(SQUARE), lambda file: mnist.read_idx(file, 2)),
    "a.idx.gz": (gzip.compress(samples.idx(SQUARE), mtime=0), lambda file: mnist.read_idx(file, 2)),
}
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 30), st.binary(max_size=4)), max_size=3)


@pytest.mark.parametrize("name", FILES)
@settings(max_examples=150)
@given(edits=EDITS)
def test_a_damaged_file_is_read_or_named(name, edits, tmp_path_factory):
    content, parse = FILES[name]
    for place, removed, added in edits:
        start = int(place * len(content))
        content = content[:start] + added + content[start + removed :]
    (file := tmp_path_factory.getbasetemp() / name).write_bytes(content)
    try:
        assert list(parse(file))
    except InputError as error:
        assert edits
        assert name in str(error)

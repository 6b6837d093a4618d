import csv
import json

import pytest
from PIL import Image

from svhn_utils.data.labels_csv import read_labels
from svhn_utils.errors import InputError
from svhn_utils.parallel import FORK_FROM
from svhn_utils.reading.reader import Reader
from tests.samples import sign, svhn


@pytest.fixture
def folder(tmp_path):
    for name, text in {
        "10.PNG": "58",
        "2.jpg": "0417",
        "sub/2.bmp": "36",
        ".hidden/1.png": "9",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        sign(text)[0].save(tmp_path / name)
    Image.new("RGB", (200, 200), "grey").save(tmp_path / "=1+1.png")
    (tmp_path / "3.jpg").write_text("not a picture")
    (tmp_path / "notes.txt").write_text("passed over")
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    return tmp_path


def test_a_folder_is_read_in_natural_order_past_a_bad_file(folder):
    done = svhn("read", ".", "--format", "jsonl", cwd=folder)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 1
    assert [line["path"] for line in lines] == ["2.jpg", "3.jpg", "10.PNG", "=1+1.png", "sub/2.bmp"]
    assert [line.get("number") for line in lines] == ["0417", None, "58", None, "36"]
    assert list(lines[0]) == ["path", "number", "confidence", "box", "others"]
    assert list(lines[1]) == ["path", "error"]


def test_csv_keeps_file_names_as_text(folder):
    done = svhn("read", "=1+1.png", "2.jpg", "--format", "csv", cwd=folder)
    header, blank, number = csv.reader(done.stdout.splitlines())
    assert done.returncode == 0
    assert ",".join(header) == "path,number,confidence,left,top,right,bottom,error"
    assert (blank[:2], number[:2], len(number)) == (["'=1+1.png", ""], ["2.jpg", "0417"], 8)


def test_annotating_overwrites_nothing(folder):
    (folder / "2.read.jpg").write_bytes((folder / "2.jpg").read_bytes())
    before = {file: file.read_bytes() for file in folder.glob("*.*") if file.is_file()}
    svhn("read", folder / "2.jpg", folder / "sub/2.bmp", "--annotate", folder)
    assert all(file.read_bytes() == content for file, content in before.items())
    assert len({file.read_bytes() for file in folder.glob("2.read*.jpg")}) == 3


@pytest.mark.parametrize(
    "option", [["--format", "xml"], ["--min-confidence", "80"], ["--model", "gone"]]
)
def test_a_wrong_call_exits_with_2(folder, option):
    assert svhn("read", folder, *option).returncode == 2


def test_evaluate_scores_a_folder_with_labels(folder):
    (folder / "labels.csv").write_text(
        "filename,number\n2.jpg,0417\n10.PNG,59\n=1+1.png,\nsub/2.bmp,36\n"
    )
    done = svhn("evaluate", folder)
    assert done.returncode == 0
    assert "75.00% (3 right" in done.stdout


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("filename,number\né.jpg,017\nb.jpg,5\n", "utf-8"),
        ("My street;\r\n;\r\nFile Name;NUMBER\r\né.jpg;'017\r\n;\r\nb.jpg;5,0\r\n", "utf-8-sig"),
        ('number\tfilename\n="017"\té.jpg\n5.0\t b.jpg \n', "utf-16"),
    ],
)
def test_labels_as_spreadsheets_save_them(tmp_path, text, encoding):
    (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
    labels = read_labels(tmp_path / "labels.csv")
    assert [(label.name, label.number) for label in labels] == [("é.jpg", "017"), ("b.jpg", "5")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.jpg,1\n", "no header row"),
        ("filename,number\n", "no rows"),
        ("filename,number\n\na.jpg,1.031\n", "line 3: the number '1.031'"),
        ("filename,number\na.jpg,1,031\n", "line 2 does not have the columns"),
    ],
)
def test_bad_labels_name_the_cause(tmp_path, text, cause):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(InputError, match=f"labels.csv.*{cause}"):
        read_labels(tmp_path / "labels.csv")


def test_a_long_folder_reads_as_its_photos_do_alone(tmp_path):
    for number in range(FORK_FROM):
        sign(str(number), 24, (80, 40))[0].save(tmp_path / f"{number}.png")
    (tmp_path / "7.png").write_bytes(b"")
    done = svhn("read", tmp_path, "--format", "jsonl")
    alone = [Reader().attempt(tmp_path / f"{n}.png").to_dict() for n in (0, 7, 150, FORK_FROM - 1)]
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [lines[n] for n in (0, 7, 150, -1)] == alone
    assert (len(lines), lines[150]["number"], done.returncode) == (FORK_FROM, "150", 1)

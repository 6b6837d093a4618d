import csv
import json
import os
import re
from importlib.metadata import version

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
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
    (tmp_path / "sub" / "self").symlink_to("self")
    os.mkfifo(tmp_path / "pipe.jpg")
    return tmp_path


def test_a_folder_is_read_in_natural_order_past_a_bad_file(folder):
    done = svhn("read", ".", "--format", "jsonl", cwd=folder, timeout=120)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 1
    assert [line["path"] for line in lines] == ["2.jpg", "3.jpg", "10.PNG", "=1+1.png", "sub/2.bmp"]
    assert [line.get("number") for line in lines] == ["0417", None, "58", None, "36"]
    assert list(lines[0]) == ["path", "number", "confidence", "box", "text", "others"]
    assert list(lines[1]) == ["path", "error"]
    assert "passed over 3 files, such as notes.txt" in done.stderr


def test_every_picture_type_is_found_and_read(tmp_path):
    kinds = {"avif": "AVIF", "gif": "GIF", "hif": "HEIF", "jpe": "JPEG", "mpo": "MPO"}
    for suffix, kind in (kinds | {"eps": "EPS", "pdf": "PDF"}).items():
        sign("482", 30, (160, 120))[0].save(tmp_path / f"a.{suffix}", kind)
    lines = svhn("read", ".", cwd=tmp_path).stdout.splitlines()
    assert [line.split()[:2] for line in lines] == [[f"a.{suffix}", "482"] for suffix in kinds]


def test_a_pipe_is_read_and_one_that_nothing_writes_to_is_an_error(folder):
    out, into = os.pipe()
    sign("58", 30, (160, 120))[0].save(folder / "small.png")
    os.write(into, (folder / "small.png").read_bytes())
    os.close(into)
    paths = ["/dev/stdin", "pipe.jpg", "/dev/zero", "x" * 300]
    done = svhn("read", *paths, "--annotate", "out", stdin=out, cwd=folder, timeout=120)
    os.close(out)
    assert [line.split()[1] for line in done.stdout.splitlines()] == ["58", *["error:"] * 3]
    assert (folder / "out/stdin.read.jpg").stat().st_size


def test_a_folder_without_pictures_is_an_error(tmp_path):
    done = svhn("read", tmp_path)
    assert (done.returncode, done.stderr) == (1, f"svhn: no pictures in {tmp_path}\n")


def test_annotated_copies_are_not_read_the_next_time(folder):
    first, second = (svhn("read", ".", "--annotate", folder, cwd=folder) for _ in range(2))
    assert first.stdout == second.stdout


def test_the_version_is_shown():
    assert svhn("--version").stdout.split()[-1] == version("svhn-utils")


def test_csv_keeps_file_names_as_text(folder):
    done = svhn("read", "=1+1.png", "2.jpg", "--format", "csv", cwd=folder)
    header, blank, number = csv.reader(done.stdout.splitlines())
    assert done.returncode == 0
    assert ",".join(header) == "path,number,confidence,left,top,right,bottom,error,text"
    assert (blank[:2], number[:2], len(number)) == (["'=1+1.png", ""], ["2.jpg", "0417"], 9)


def test_annotating_overwrites_nothing(folder):
    (folder / "2.read.jpg").write_bytes((folder / "2.jpg").read_bytes())
    before = {file: file.read_bytes() for file in folder.glob("*.*") if file.is_file()}
    svhn("read", folder / "2.jpg", folder / "sub/2.bmp", "--annotate", folder)
    assert all(file.read_bytes() == content for file, content in before.items())
    assert len({file.read_bytes() for file in folder.glob("2.read*.jpg")}) == 3


@pytest.mark.parametrize(
    "call",
    [
        "read --format xml",
        "read --min-confidence 80",
        "read --min-confidence nan",
        "read --model gone",
        "preprocess . --padding nan",
    ],
)
def test_a_wrong_call_exits_with_2(tmp_path, call):
    assert svhn(*call.split(), tmp_path).returncode == 2


def test_evaluate_scores_a_folder_with_labels(folder):
    (folder / "labels.csv").write_text(
        "filename,number\n2.jpg,0417\n10.PNG,59\n=1+1.png,\nsub/2.bmp,36\n"
    )
    for _ in range(2):  # its own table may be replaced
        done = svhn("evaluate", folder, "--predictions", folder / "rows.csv")
        assert (done.returncode, "zeros" in done.stderr) == (0, False)
    assert "75.00% (3 right" in done.stdout
    rows = csv.DictReader((folder / "rows.csv").read_text().splitlines())
    assert [(r["file"], r["prediction"], r["truth"], r["right"]) for r in rows] == [
        ("2.jpg", "0417", "0417", "1"),
        ("10.PNG", "58", "59", "0"),
        ("'=1+1.png", "", "", "1"),
        ("sub/2.bmp", "36", "36", "1"),
    ]


def test_evaluate_wants_the_whole_house_number(tmp_path):
    for name, text in {"a.png": "221B", "b.png": "7/2", "c.png": "15A"}.items():
        sign(text)[0].save(tmp_path / name)
    (tmp_path / "labels.csv").write_text("filename,number\na.png,221 b\nb.png,7/2\nc.png,15\n")
    lines = svhn("evaluate", tmp_path).stdout
    assert re.search(r"Accuracy +66.67%.*First digits alone +100.00%", lines, re.DOTALL)
    assert svhn("read", "a.png", cwd=tmp_path).stdout.split()[:2] == ["a.png", "221B"]


def test_evaluate_replaces_no_file_of_the_user(folder):
    done = svhn("evaluate", folder, "--predictions", folder / "notes.txt")
    assert (done.returncode, (folder / "notes.txt").read_text()) == (1, "passed over")
    assert "notes.txt: is there already" in done.stderr


@pytest.mark.parametrize("options", [[], ["--cropped"]])
def test_evaluate_names_a_box_outside_its_photo_and_lost_zeros(folder, options):
    box = ",".join(map(str, sign("0417")[1]))
    (folder / "labels.csv").write_text(
        f"filename,number,left,top,right,bottom\n2.jpg,417,{box}\n10.PNG,58,900,9,990,50\n"
    )
    done = svhn("evaluate", folder, *options)
    assert done.returncode == 1
    assert "10.PNG: the box 900,9,990,50 lies outside its 640 x 480 pixels" in done.stderr
    assert "only leading zeros differ in 1, such as 2.jpg" in done.stderr


@given(st.text(st.characters(categories=["L"]), min_size=1, max_size=6))
@example("дом")
def test_utf_8_is_always_read_as_utf_8(tmp_path_factory, stem):
    file, names = tmp_path_factory.getbasetemp() / "labels.csv", [f"{stem}{n}.jpg" for n in "012"]
    file.write_text("filename,number\n{},204\n{},37\n{},1580\n".format(*names), "utf-8")
    assert [label.name for label in read_labels(file)] == names


def test_another_encoding_is_blamed_for_a_name_that_is_not_on_disk(tmp_path):
    (tmp_path / "labels.csv").write_text("filename,number\nдом.jpg,1\n", "cp1251")
    with pytest.raises(InputError, match=r"line 2: .* is not on disk\. The file is not UTF-8"):
        read_labels(tmp_path / "labels.csv")


def test_a_repeated_row_counts_once(tmp_path):
    (tmp_path / "labels.csv").write_text("filename,number\na.jpg,1\n./a.jpg,1\n")
    assert len(read_labels(tmp_path / "labels.csv")) == 1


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
        ("filename,number\n\na.jpg,1.031\n", "line 3: '1.031' is not a house number"),
        ("filename,number\na.jpg,1,031\n", "line 2 does not have the columns"),
        ("filename,number\na.jpg,1\n./a.jpg,11\n", "line 3: ./a.jpg has an earlier row"),
        ("filename,number,left,top,right,bottom\na.jpg,1,90,9,35,27\n", "a.jpg: right must exceed"),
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

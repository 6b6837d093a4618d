"""The shipped weights, through Python."""

import io
import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageDraw

import svhn_utils
from svhn_utils import InputError, Reader
from svhn_utils.images import Box
from svhn_utils.parallel import in_parallel
from svhn_utils.reading.v4_folder import SHIPPED
from tests.samples import sign

PHOTO, BOX = sign("0417")
FIRST_RELEASE = "fce1e91"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("7", {}),
        ("0417", {"light": True}),
        ("11002", {}),
        ("90210348", {}),
        ("129", {"layout": "stacked"}),
        ("358", {"layout": "steps"}),
        ("2648", {"digit_height": 11, "size": (1024, 768)}),
        ("2648", {"digit_height": 42, "size": (4000, 3000)}),
        ("56", {"digit_height": 400, "size": (900, 480)}),
    ],
)
def test_a_number_is_read_and_boxed(text, options):
    photo, box = sign(text, **options)
    reading = svhn_utils.read(photo)
    assert reading.number == text
    assert reading.box == pytest.approx(box, abs=0.5 * options.get("digit_height", 60))
    assert len(reading.digit_confidences) == len(text)


@pytest.mark.parametrize("cropped", [False, True])
@pytest.mark.parametrize(
    ("text", "number"),
    [("221B", "221"), ("B12", "12"), ("7/2", "7"), ("12-14", "12"), ("12 1/2", "12")],
)
def test_text_is_the_whole_house_number_and_number_its_first_digits(text, number, cropped):
    photo, box = sign(text)
    reading = svhn_utils.read(
        photo.crop(Box(*box).padded(0.15)) if cropped else photo, cropped=cropped
    )
    assert (reading.text, reading.number) == (text, number)
    assert len(reading.digit_confidences) == len(number)
    assert [other.number for other in reading.others] == ["14"] * (text == "12-14")


@pytest.mark.parametrize("word", ["WELCOME", "ZOO", "SOS", "10:45"])
def test_a_word_or_a_time_is_no_number(word):
    assert svhn_utils.read(sign(word)[0]).text is None


@pytest.mark.parametrize("text", ["148", "3527", "796"])
@pytest.mark.parametrize("turn", [90, 180, 270])
def test_a_turned_number_is_read_right_or_not_at_all(text, turn):
    assert svhn_utils.read(sign(text)[0].rotate(turn, expand=True)).text in (text, None)


def test_a_number_may_fill_the_picture_but_is_then_less_sure():
    photo, box = sign("3527")
    filling = svhn_utils.read(photo.crop(box))
    assert filling.text == "3527"
    assert filling.confidence < svhn_utils.read(photo).confidence


def test_widely_spaced_digits_are_one_number():
    photo = Image.new("RGB", (640, 480), "#d8d0c0")
    for place, digit in enumerate("508"):
        photo.paste(sign(digit, 50, (80, 80), at=(0.5, 0.5))[0], (180 + 90 * place, 200))
    assert svhn_utils.read(photo).text == "508"


def test_a_steep_view_is_read():
    photo, _ = sign("3527")
    steep = photo.transform(
        photo.size, Image.AFFINE, (1.6, 0, -170, -0.7, 1, 210), fillcolor="#d8d0c0"
    )
    assert svhn_utils.read(steep).text == "3527"


def test_an_export_of_format_1_still_reads(tmp_path):
    for name in ("locator.onnx", "reader.onnx", "v4.json"):
        stored = f"{FIRST_RELEASE}:svhn_utils/reading/weights/{name}"
        shown = subprocess.run(["git", "show", stored], capture_output=True, cwd=SHIPPED)
        if shown.returncode:
            pytest.skip("needs the repository's history")
        (tmp_path / name).write_bytes(shown.stdout)
    reading = Reader(tmp_path).read(PHOTO)
    assert (reading.text, reading.box) == ("0417", pytest.approx(BOX, abs=30))
    assert reading.confidence > 0.8
    assert Reader(tmp_path, cropped=True).read(PHOTO.crop(Box(*BOX).padded(0.15))).text == "0417"


def test_the_large_central_number_comes_first():
    photo, _ = sign("48", 80)
    photo.paste(sign("305", 18, (120, 50))[0], (500, 420))
    reading = svhn_utils.read(photo)
    assert (reading.number, [other.number for other in reading.others]) == ("48", ["305"])


@pytest.mark.parametrize("cropped", [False, True])
@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 3000), (640, 480)])
def test_a_blank_wall_has_no_number(size, cropped):
    reading = svhn_utils.read(Image.new("RGB", size, "#c8b8a0"), cropped=cropped)
    assert (reading.number, reading.box, reading.others) == (None, None, [])


def test_every_kind_of_input_alone_or_in_a_batch_reads_the_same(tmp_path):
    PHOTO.save(file := tmp_path / "a.png")
    array = np.asarray(PHOTO)
    PHOTO.save(upload := io.BytesIO(), "PNG")
    content = file.read_bytes()
    inputs = [file, str(file), content, bytearray(content), upload, PHOTO, array, array / 255]
    readings = (
        svhn_utils.read(inputs) + svhn_utils.read(array[None]) + list(map(svhn_utils.read, inputs))
    )
    assert len({(r.number, r.confidence, tuple(r.box)) for r in readings}) == 1


@pytest.mark.parametrize("suffix", ["JPG", "png", "webp", "tiff", "heic"])
@pytest.mark.parametrize(("orientation", "turn"), [(3, 180), (6, 90), (8, 270)])
def test_a_turned_photo_is_read_upright(tmp_path, suffix, orientation, turn):
    exif = Image.Exif()
    exif[0x0112] = orientation
    PHOTO.rotate(turn, expand=True).save(file := tmp_path / f"门 a.{suffix}", exif=exif.tobytes())
    reading = svhn_utils.read(file)
    assert (reading.number, reading.box) == (
        "0417",
        pytest.approx(svhn_utils.read(PHOTO).box, abs=4),
    )


def test_a_large_jpeg_is_boxed_in_its_own_pixels(tmp_path):
    photo, box = sign("0417", 300, (7000, 4000))
    photo.save(tmp_path / "a.jpg")
    with Image.open(tmp_path / "a.jpg") as opened:
        for source in (tmp_path / "a.jpg", opened):
            assert svhn_utils.read(source).box == pytest.approx(box, abs=90)


def test_one_bad_picture_raises_but_does_not_stop_a_batch():
    with pytest.raises(InputError, match="not a readable picture"):
        svhn_utils.read(b"junk")
    with pytest.raises(InputError, match="is not a picture"):
        svhn_utils.read(np.zeros((4, 4, 7)))
    PHOTO.save(buffer := io.BytesIO(), "JPEG")
    cut = Image.open(io.BytesIO(buffer.getvalue()[:2000]))
    *bad, good = svhn_utils.read([b"junk", None, 7, cut, io.StringIO("a"), "a\0.jpg", PHOTO])
    assert [(reading.number, bool(reading.error)) for reading in bad] == [(None, True)] * 6
    assert good.number == "0417"


def test_an_open_file_is_one_picture_and_may_be_closed_afterwards(tmp_path):
    PHOTO.save(tmp_path / "a.jpg")
    with (tmp_path / "a.jpg").open("rb") as file:
        reading = svhn_utils.read(file)
    assert (reading.number, reading.annotated().size) == ("0417", PHOTO.size)


def test_a_reader_works_in_a_process_pool():
    reader = Reader(min_confidence=0.5)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert list(pool.map(reader, [PHOTO, PHOTO])) == [reader(PHOTO)] * 2


def test_the_host_program_keeps_its_settings():
    code = """
import warnings, cv2, numpy, pillow_heif, PIL.Image
def settings():
    limit, thumbnails = PIL.Image.MAX_IMAGE_PIXELS, pillow_heif.options.THUMBNAILS
    return limit, thumbnails, list(warnings.filters), cv2.getNumThreads()
cv2.setNumThreads(3)
before = settings()
import svhn_utils
svhn_utils.read([numpy.zeros((40, 40, 3), "uint8")])
assert settings() == before
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("pillows", "limit"),
    [(None, "250 megapixels$"), (250e6, "250 megapixels$"), (5e6, "10 megapixels that PIL")],
)
def test_a_picture_past_the_limit_is_refused_from_its_header(monkeypatch, pillows, limit):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", pillows)
    with pytest.raises(InputError, match=f"limit of {limit}"):
        svhn_utils.read(b"P5 16000 16000 255 ")


def test_min_confidence_withholds_a_reading():
    assert Reader(min_confidence=1).read(PHOTO).number is None
    with pytest.raises(InputError, match="from 0 to 1"):
        Reader(min_confidence=80)


def test_a_reading_displays_as_the_picture_with_its_box():
    reading = svhn_utils.read(PHOTO)
    shown = Image.open(io.BytesIO(reading._repr_jpeg_()))
    red, _, blue = shown.getpixel((reading.box[0] + 30, reading.box[3] + 2))
    assert shown.size == PHOTO.size
    assert red - blue > 100


def test_a_stream_does_not_run_far_ahead():
    items = iter(range(100_000))
    assert next(in_parallel(str, items)) == "0"
    assert next(items) < 5000


def test_reading_is_light():
    code = "import sys, svhn_utils.cli; svhn_utils.Reader(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"tensorflow", "keras", "pandas", "matplotlib", "h5py"} & set(loaded)
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) < 15e6


def test_an_oval_plaque_is_not_taken_for_a_digit():
    photo = Image.new("RGB", (400, 200), "#b09070")
    ImageDraw.Draw(photo).ellipse((162, 45, 238, 155), "#30343c")
    photo.paste(sign("43", 26, (56, 36), light=True, at=(0.5, 0.5))[0], (172, 90))
    reading = svhn_utils.read(photo.resize((200, 100)))
    assert (reading.number, reading.others) == ("43", [])

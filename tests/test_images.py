import io
import struct

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin

from svhn_utils.errors import InputError
from svhn_utils.images import Box, crop, load_image, load_reduced

GREY = np.kron(np.arange(0, 240, 20, dtype=np.uint8).reshape(3, 4), np.ones((16, 16), np.uint8))
PLAIN = np.dstack([GREY] * 3)
NOISE = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
coordinates = st.floats(-200, 200)


@given(coordinates, coordinates, st.floats(0, 200), st.floats(0, 200))
def test_a_crop_is_never_empty(left, top, width, height):
    cropped = crop(PLAIN, Box(left, top, left + width, top + height).padded(0.15))
    assert 1 <= cropped.shape[0] <= 48
    assert 1 <= cropped.shape[1] <= 64


def test_padding_is_a_share_of_each_side_and_is_clamped():
    assert Box(20, 10, 40, 30).padded(0.15) == (17, 7, 43, 33)
    assert np.array_equal(crop(PLAIN, Box(-5, 40, 10, 90)), PLAIN[40:, :10])


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("RGB", "png"), ("RGBA", "png"), ("LA", "png"), ("L", "bmp"), ("P", "png"), ("CMYK", "tif")],
)
def test_every_colour_mode_gives_the_plain_picture(tmp_path, mode, suffix):
    Image.fromarray(GREY).convert(mode).save(file := tmp_path / f"a.{suffix}")
    assert np.array_equal(load_image(file), PLAIN)


def encoded(pixels, kind, **options):
    Image.fromarray(pixels).save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def decoded(content):
    return load_reduced(content, 1000)[0]


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize("name", ["grey.png", "grey.pgm", "grey.tif", "colour.png", "colour.tif"])
def test_sixteen_bit_files_are_scaled_by_the_bits_in_use(tmp_path, name, bits):
    pixels = PLAIN if "grey" in name else NOISE
    stored = pixels[..., 0] if "grey" in name else pixels[..., ::-1]
    cv2.imwrite(str(tmp_path / name), stored.astype(np.uint16) << bits - 8)
    assert np.array_equal(load_image(tmp_path / name), pixels)


@pytest.mark.parametrize(
    "values",
    [
        GREY.astype(np.int32) * 257,
        GREY.astype(np.int32) - 100,
        GREY.astype(np.uint32) << 24,
        GREY.astype(np.float32),
        np.where(GREY, GREY / 255, np.nan).astype(np.float32),
    ],
)
def test_32_bit_and_float_tiff_keep_their_content(tmp_path, values):
    cv2.imwrite(str(tmp_path / "a.tif"), values, [cv2.IMWRITE_TIFF_COMPRESSION, 1])
    assert np.array_equal(load_image(tmp_path / "a.tif"), PLAIN)


@pytest.mark.parametrize(("ink", "ground"), [(255, 0), (0, 255), (150, 255)])
def test_ink_on_transparency_stays_visible(ink, ground):
    pixels = np.full((8, 8, 4), ink, np.uint8)
    pixels[..., 3] = 255 * np.eye(8)
    assert decoded(encoded(pixels, "PNG"))[0, :2, 0].tolist() == [ink, ground]


def test_transparency_is_laid_on_white(tmp_path):
    Image.new("RGBA", (4, 4), (0, 0, 0, 0)).save(tmp_path / "a.png")
    assert (load_image(tmp_path / "a.png") == 255).all()


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_rotated_phone_photo_is_set_upright(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PLAIN)).save(file := tmp_path / f"a.{suffix}", exif=exif, quality=98)
    assert np.abs(load_image(file).astype(int) - PLAIN).max() <= 2


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_truncated_picture_is_named(tmp_path, suffix):
    Image.fromarray(NOISE).save(file := tmp_path / f"cut.{suffix}")
    file.write_bytes(file.read_bytes()[:1500])
    with pytest.raises(InputError, match=f"cut.{suffix}: not a readable picture"):
        load_image(file)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_but_no_more(progressive):
    whole = encoded(NOISE, "JPEG", progressive=progressive)
    for lost in (1, 2):
        assert np.array_equal(decoded(whole[:-lost]), decoded(whole))
    with pytest.raises(InputError, match="truncated"):
        decoded(whole[:-100])


def exif_with(*entries):
    """Orientation 6, then entries of tag, type, count and value."""
    rows = [struct.pack("<HHI4s", *entry) for entry in [(274, 3, 1, b"\6"), *entries]]
    return b"Exif\0\0II*\0\x08\0\0\0" + struct.pack("<H", len(rows)) + b"".join(rows) + bytes(4)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_a_mistyped_tag_does_not_stop_the_turn(kind):
    content = encoded(np.rot90(PLAIN), kind, exif=exif_with((282, 2, 3, b"72")), quality=98)
    assert np.abs(decoded(content).astype(int) - PLAIN).max() <= 3


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@given(place=st.integers(6, 43), junk=st.binary(min_size=1, max_size=4))
def test_damaged_exif_never_costs_the_picture(kind, place, junk):
    exif = exif_with((282, 5, 1, b"\x08"))
    content = encoded(PLAIN, kind, exif=exif[:place] + junk + exif[place + len(junk) :])
    assert sorted(decoded(content).shape) == [3, 48, 64]


def test_a_damaged_or_very_long_png_note_does_not_cost_the_picture():
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Comment", "sound")
    damaged = encoded(PLAIN, "PNG", pnginfo=notes).replace(b"sound", b"wound")
    notes.add_text("History", "edit " * 500_000, zip=True)
    long = encoded(np.rot90(PLAIN), "PNG", pnginfo=notes, exif=exif_with())
    assert np.array_equal(decoded(damaged), PLAIN)
    assert np.array_equal(decoded(long), PLAIN)


def test_a_format_that_runs_another_program_is_not_opened():
    with pytest.raises(InputError, match="another format"):
        decoded(encoded(PLAIN, "EPS"))


def test_a_labelled_box_may_cross_the_edge_but_not_lie_outside(tmp_path):
    Image.fromarray(PLAIN).save(file := tmp_path / "a.png")
    assert load_reduced(file, 16, Box(-3, 30, 70, 52))[1] == 4
    with pytest.raises(InputError, match=r"a\.png: the box 60,0,90,9 lies outside its 64 x 48"):
        load_image(file, Box(60, 0, 90, 9))

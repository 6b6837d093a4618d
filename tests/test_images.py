import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from svhn_utils.errors import InputError
from svhn_utils.images import Box, crop, load_image

GREY = np.kron(np.arange(0, 240, 20, dtype=np.uint8).reshape(3, 4), np.ones((16, 16), np.uint8))
PLAIN = np.dstack([GREY] * 3)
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


def test_sixteen_bits_are_scaled_and_not_clipped(tmp_path):
    Image.fromarray(GREY.astype(np.uint16) * 257).save(tmp_path / "a.png")
    assert np.array_equal(load_image(tmp_path / "a.png"), PLAIN)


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
    noise = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    Image.fromarray(noise).save(file := tmp_path / f"cut.{suffix}")
    file.write_bytes(file.read_bytes()[:1500])
    with pytest.raises(InputError, match=f"cut.{suffix}: not a readable picture"):
        load_image(file)

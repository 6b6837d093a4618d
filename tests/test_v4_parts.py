import itertools

import cv2
import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svhn_utils import house_number
from svhn_utils.corners import corners_of, moved, straighten
from svhn_utils.data.scene_text import read_scenes, read_words
from svhn_utils.data.source import Source, open_source
from svhn_utils.errors import InputError
from svhn_utils.images import Box
from svhn_utils.reading import locate, strips
from svhn_utils.training.muon import ConvolutionMuon
from svhn_utils.training.v4 import lettering, locator_examples, materials, splicing
from svhn_utils.training.v4.export import export
from svhn_utils.training.v4.losses import ctc_loss, locator_loss

CLASSES = len(strips.ALPHABET)


def test_repeats_merge_unless_a_blank_parts_them():
    assert strips.best_text(np.eye(CLASSES)[[0, 1, 1, 0, 2, 2, 0, 2, 8]]) == "0117"


@given(st.integers(0, 1000), st.sampled_from(["", "0", "1", "00", "01", "101"]))
def test_a_text_is_as_likely_as_all_its_paths_together(seed, text):
    columns = np.full((4, CLASSES), 1e-12, np.float32)
    columns[:, :3] = np.random.default_rng(seed).dirichlet(np.ones(3), 4)
    paths = [list(path) for path in itertools.product(range(3), repeat=4)]
    spelling = [path for path in paths if strips.best_text(np.eye(CLASSES)[path]) == text]
    expected = sum(columns[range(4), path].prod() for path in spelling)
    assert strips.text_probability(columns, text) == pytest.approx(expected, rel=1e-4)
    label = np.array([[strips.ALPHABET.index(c) for c in text] + [0]], np.float32)
    assert np.exp(-ctc_loss(label, columns[None])[0]) == pytest.approx(expected, rel=1e-3)


@given(st.integers(20, 5000), st.integers(20, 5000), st.floats(0, 1))
def test_every_promised_digit_height_suits_some_level(height, width, share):
    least = max(max(height, width) / 100, 10)
    digit = least + share * max(min(height, width) - least, 0)
    if digit <= min(height, width):
        heights = [digit * scale for scale in locate.scales(height, width)]
        assert any(locate.DIGIT_HEIGHTS[0] <= seen <= locate.DIGIT_HEIGHTS[1] for seen in heights)


def test_a_locator_that_gives_its_targets_proposes_the_true_corners():
    corners = np.array([[40.0, 30], [90, 38], [88, 54], [41, 50]])
    size = np.subtract(locator_examples.CANVAS, 2 * locate.BORDER)
    wanted = locator_examples.targets([locator_examples.Label("123", corners + locate.BORDER, 18)])
    perfect = np.dstack([np.where(wanted[..., 0] == 1, 9, -9), wanted[..., 1:9]]).astype("f")[None]

    def locator(pixels):
        return (
            perfect if pixels.shape[1:3] == locator_examples.CANVAS else np.full((1, 1, 1, 9), -9.0)
        )

    (proposal,) = locate.propose(locator, np.zeros((*size, 3), np.uint8), 4)
    assert proposal.corners == pytest.approx(corners, abs=1e-3)
    assert float(locator_loss(wanted[None], perfect)) == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize(("digit", "role"), [(5, 0), (8, -1), (18, 1), (30, -1), (50, 0)])
def test_only_digits_near_the_locators_range_may_count_as_a_number(digit, role):
    corners = corners_of(Box(84 - digit, 84 - digit / 2, 84 + digit, 84 + digit / 2))
    wanted = locator_examples.targets([locator_examples.Label("123", corners, digit)])
    assert wanted[10, 10, 0] == role


@pytest.mark.parametrize(
    ("reach", "plain", "searched"), [(0.6, True, False), (0.6, False, True), (0.02, True, True)]
)
def test_the_finest_level_is_spared_only_by_a_large_and_plain_number(reach, plain, searched):
    widths = []

    def locator(pixels):
        widths.append(pixels.shape[2])
        outline = reach * np.array([-2, -1, 2, -1, 2, 1, -2, 1])
        return np.float32([[[[9 if len(widths) == 1 else -9, *outline]]]])

    locate.propose(locator, np.zeros((1000, 1400, 3), np.uint8), 4, lambda proposal: plain)
    assert (max(widths) > 1400) == searched


def test_materials_are_split_before_anything_is_made(rendered, tmp_path):
    names = [
        {photo.name for photo in part} for part in materials.split_photos(open_source(rendered))
    ]
    assert (len(names[0] | names[1]), len(names[0] & names[1])) == (110, 0)
    (tmp_path / "backgrounds").mkdir()
    for number in range(1, 201):
        (tmp_path / "backgrounds" / f"{number}.jpg").touch()
    split = materials.split_backgrounds(Source(tmp_path, {}))
    assert [(files[0].stem, files[-1].stem) for files in split.values()] == [
        ("1", "125"),
        ("126", "150"),
        ("151", "200"),
    ]
    rng, (training, _) = np.random.default_rng(0), materials.load(open_source(rendered))
    for _ in range(30):
        for made in (splicing.spliced(training, rng, 4), splicing.rearranged(training, rng)):
            assert len(made.text) == len(made.boxes)
            assert made.box.right <= made.pixels.shape[1] + 1
        assert house_number.PATTERN.fullmatch(lettering.number_sign(training, rng).text)


@pytest.mark.parametrize(
    ("written", "text", "digits"),
    [
        ("221b", "221B", "221"),
        ("No.12 a", "12A", "12"),
        ("B 12", "B12", "12"),
        ("7 / 2", "7/2", "7"),
        ("12–14 Mill Lane", "12-14", "12"),
        ("12½", "12 1/2", "12"),
        ("#007", "007", "007"),
        ("ZOO", "", ""),
        ("Z00", "", ""),
        ("2OO", "", ""),
        ("10:45", "", ""),
        ("2024/05/12", "", ""),
    ],
)
def test_what_counts_as_a_house_number(written, text, digits):
    found = house_number.find(house_number.normalised(written))
    assert (found, house_number.first_digits(found)) == (text, digits)


@given(st.text(strips.ALPHABET[1:], max_size=12))
def test_a_number_that_is_found_is_its_own_label(line):
    text = house_number.find(line)
    assert text in line
    assert house_number.find(house_number.normalised(text)) == text


@given(st.integers(0, 1000))
def test_straightening_undoes_a_viewpoint(seed):
    rng = np.random.default_rng(seed)
    front = cv2.resize(rng.integers(256, size=(3, 6, 3), dtype=np.uint8), (120, 60))
    square = corners_of(Box(0, 0, 120, 60))
    seen = np.float32(square + 30 + rng.uniform(-14, 14, (4, 2)))
    homography = cv2.getPerspectiveTransform(square, seen)
    photo = cv2.warpPerspective(front, homography, (180, 120))
    back = cv2.resize(straighten(photo, moved(square, homography), 0), (120, 60))
    assert cv2.absdiff(back, front)[3:-3, 3:-3].mean() < 2


def test_scene_text_keeps_only_labels_that_can_be_trusted(tmp_path):
    for name in ("Words", "scenes"):
        (tmp_path / name).mkdir()
    (tmp_path / "Words/labels.csv").write_text("filename;text\n1.png;Inn\n2.png;5551234\n")
    assert read_words(tmp_path) == {tmp_path / "Words/1.png": "INN"}
    rows = "filename,text,outline\na.jpg,42,0 0 30 2 30 22 0 20\na.jpg,7,30 20 0 20 0 0 30 0\n"
    (tmp_path / "scenes/text.csv").write_text(rows)
    upright, upside_down = read_scenes(tmp_path)[tmp_path / "scenes/a.jpg"]
    assert (upright.text, upright.digit_height, upside_down.text) == ("42", 20, "")
    (tmp_path / "scenes/text.csv").write_text(rows + "a.jpg,1,0 0 5\n")
    with pytest.raises(InputError, match=r"text\.csv: line 4: the outline is not pairs"):
        read_scenes(tmp_path)


@pytest.mark.parametrize("shape", [(16, 16), (16, 40), (40, 16)])
def test_muon_steps_about_equally_in_every_direction(shape):
    kernel = keras.Variable(np.zeros((1, 1, *shape), np.float32))
    gradient = np.zeros(kernel.shape, np.float32)
    np.fill_diagonal(gradient[0, 0], np.linspace(1, 20, 16))
    ConvolutionMuon(1.0).apply([keras.ops.convert_to_tensor(gradient)], [kernel])
    steps = -np.diag(kernel.numpy()[0, 0])
    assert 0 < steps.max() < 2 * steps.min()


@pytest.mark.parametrize(
    ("scores", "form"),
    [([0.9, 0.899], "int8"), ([0.9, 0.89, 0.9], "float32"), ([0.9, 0.8, 0.89], None)],
)
def test_export_takes_no_form_that_loses_accuracy(tmp_path, scores, form):
    pixels = keras.Input((8, None, 3))
    model = keras.Model(pixels, keras.layers.Conv2D(2, 1)(keras.layers.Conv2D(4, 3)(pixels)))
    sample, scores, outputs = (
        np.random.default_rng(0).random((2, 8, 8, 3), np.float32),
        iter(scores),
        [],
    )

    def judge(network):
        outputs.append(network(sample))
        return {"val_accuracy": next(scores)}

    if form:
        assert export(model, tmp_path / "a.onnx", [sample], judge)["form"] == form
    else:
        with pytest.raises(InputError, match=r"loses more than 0\.2 points"):
            export(model, tmp_path / "a.onnx", [sample], judge)
    assert (tmp_path / "a.onnx").exists() == bool(form)
    np.testing.assert_allclose(outputs[-1], outputs[0], atol=0.05)

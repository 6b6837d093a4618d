import itertools

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svhn_utils.data.source import Source, open_source
from svhn_utils.errors import InputError
from svhn_utils.reading import locate, strips
from svhn_utils.training.muon import ConvolutionMuon
from svhn_utils.training.v4 import locator_examples, materials, synthesis
from svhn_utils.training.v4.export import export
from svhn_utils.training.v4.materials import Tile
from tests.cells import definitions

ctc_loss, locator_loss = map(definitions("06").get, ("ctc_loss", "locator_loss"))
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


def test_a_locator_that_gives_its_targets_proposes_the_true_box():
    box, size = (
        np.array([40.0, 30, 90, 48]),
        np.subtract(locator_examples.CANVAS, 2 * locate.BORDER),
    )
    wanted = locator_examples.targets([Tile(None, "123", box[None] + locate.BORDER)])
    perfect = np.dstack([np.where(wanted[..., 0] == 1, 9, -9), wanted[..., 1:5]]).astype(
        np.float32
    )[None]

    def locator(pixels):
        return (
            perfect if pixels.shape[1:3] == locator_examples.CANVAS else np.full((1, 1, 1, 5), -9.0)
        )

    (proposal,) = locate.propose(locator, np.zeros((*size, 3), np.uint8), 4)
    assert proposal.box == pytest.approx(box, abs=1e-3)
    assert float(locator_loss(wanted[None], perfect)) == pytest.approx(0, abs=1e-4)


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
        spliced = synthesis.spliced(training, rng)
        assert len(spliced.text) == len(spliced.boxes)
        assert spliced.box.right <= spliced.pixels.shape[1] + 1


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

"""An edit that can change a result trains again, or is refused by name. No other edit does."""

import shutil

import pytest

from svhn_utils import v4_results
from svhn_utils.errors import InputError
from svhn_utils.reading.v4_folder import SHIPPED
from svhn_utils.run import NotRecordedError, open_run
from svhn_utils.training import fit as fitting
from svhn_utils.training.v4 import lettering
from tests.cells import execute, run_cells

CELL = """
import keras, numpy as np
from keras import layers
from svhn_utils.data.classified import Pictures
from svhn_utils.training.batches import Batches
from svhn_utils.training.fit import fit

class Gain(layers.Layer):
    def call(self, x):
        return 2 * x

class Nudge(keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs):
        self.model.optimizer.weight_decay = 0.5

def squash(x):
    return keras.ops.tanh(x)

NOISE = 3
def noise(rng):
    return rng.normal(0, NOISE)

def augment(images, rng, done):
    return images + noise(rng)  # the same for a whole batch

def loss(wanted, given):
    return keras.ops.mean((wanted - given) ** 2)

keras.utils.set_random_seed(0)
pixels = keras.Input((4, 4, 1))
x = layers.Conv2D(2, 1, activation=squash)(pixels)
y = Gain()(layers.Conv2D(2, 1)(x))
z = layers.Lambda(lambda t: t / 2)(x + y)
z = layers.Flatten()(layers.Concatenate()([z, x]))
model = keras.Model(pixels, layers.Dense(2, "softmax")(z))
rate = keras.optimizers.schedules.CosineDecay(1e-3, decay_steps=20)
optimizer = keras.optimizers.AdamW(rate, weight_decay=0.01)
optimizer.exclude_from_weight_decay(var_names=["bias"])
model.compile(optimizer, loss)
images = np.zeros((8, 4, 4, 1), "uint8")
pictures = Pictures(np.arange(8), images, np.arange(8) % 2, np.arange(8), 2)
fitted, validation = pictures.split(0.25)
train = Batches(fitted, 2, augment=augment)
callbacks = [keras.callbacks.EarlyStopping(patience=3), Nudge()]
fit(model, train, validation, 2, "all", callbacks, STORE, 0)
"""
EDITS = [
    ("(x + y)", "(y)"),
    ("x + y", "x * y"),
    ("[z, x]", "[z, y]"),
    ("2 * x", "3 * x"),
    ("tanh", "sigmoid"),
    ("t / 2", "t / 3"),
    ("model.compile", "model.layers[1].trainable = False\nmodel.compile"),
    ("model.compile", "model.layers[1].bias.assign([1.0, 1.0])\nmodel.compile"),
    ("seed(0)", "seed(1)"),
    ("1e-3", "2e-3"),
    ("decay_steps=20", "decay_steps=10"),
    ("decay=0.01", "decay=0.02"),
    ('["bias"]', '["kernel"]'),
    ("AdamW", "Adam"),
    ("** 2", "** 4"),
    ("optimizer, loss)", "optimizer, loss, loss_weights=[2.0])"),
    ("patience=3", "patience=1"),
    ("= 0.5", "= 0.4"),
    ("images + noise", "images - noise"),
    ("NOISE = 3", "NOISE = 4"),
    ("rng.normal", "rng.uniform"),
    ("augment=augment", "augment=layers.RandomFlip()"),
    ("fitted, 2", "fitted, 3"),
    ("validation, 2", "validation, 3"),
    ("split(0.25)", "split(0.5)"),
    ("np.zeros", "np.ones"),
]
HARMLESS = [
    ("", ""),
    ("  # the same for a whole batch", ""),
    ("def loss(wanted, given):", 'def loss(wanted,\n given):\n    """Brier."""'),
    ("Conv2D(2, 1)", 'Conv2D(2, 1, name="second")'),
    ("NOISE = 3", "NOISE, wanted, done = 3, 'unused', 'unused'"),
]


@pytest.mark.parametrize("edit", EDITS + HARMLESS, ids=lambda edit: edit[1][:30])
def test_the_key_follows_every_edit_that_matters(tmp_path, monkeypatch, edit):
    files = []
    monkeypatch.setattr(fitting, "_train", lambda *given: files.append(given[-1].file))
    assert edit[0] in CELL
    for source in (CELL, CELL.replace(*edit)):
        execute(source, {"__name__": "__main__", "STORE": tmp_path})
    assert (files[0] == files[1]) == (edit in HARMLESS)


@pytest.mark.parametrize(
    ("number", "edit", "named"),
    [
        ("03", ("Dropout(0.3)", "Dropout(0.4)"), r"v1 differs .* in: network \(training\)\."),
        ("03", ("weight_decay=0.05", "weight_decay=0.1"), r"in: optimiser \(training\)\."),
        ("03", ("budget(15", "budget(16"), "epochs"),
        ("03", ("padding=None", "padding=0.1"), "data settings"),
        ("03", ("seed(SEED)", "seed(7)"), "seed"),
        ("03", ('score("v1"', 'score("mine"'), "mine is not in the record"),
        ("04", ("run.load_imagenet(backbone)", ""), "starting weights"),
        ("06", ("rendered=32", "rendered=34"), "v4-crop differs .* reader's input pipeline"),
        ("06", ("CARRY_ON = run.budget(True", "CARRY_ON = run.budget(False"), "starting weights"),
        ("10", ("shift=0.04", "shift=0.05"), "mnist-lenet5 differs .* input pipeline"),
    ],
)
def test_the_recorded_profile_refuses_an_edit_by_name(unmarked, tmp_path, number, edit, named):
    with pytest.raises(NotRecordedError, match=named):
        run_cells(number, dict([edit]), PROFILE="recorded", DATA=unmarked, OUT=tmp_path)


def test_the_recorded_profile_refuses_other_synthesis_and_seeds(unmarked, tmp_path, monkeypatch):
    monkeypatch.setattr(lettering, "WORDS", ["other"])
    with pytest.raises(NotRecordedError, match="input pipeline"):
        run_cells("06", PROFILE="recorded", DATA=unmarked, OUT=tmp_path)
    with pytest.raises(InputError, match="record has the seed 0"):
        open_run("recorded", unmarked, tmp_path, seed=1)


@pytest.mark.parametrize(
    ("number", "edit", "sides"),
    [
        ("10", ('lenet5(activation="relu")', 'lenet5(activation="gelu")'), "compared"),
        ("06", ("4e-3, kind", "2e-3, kind"), "ablations"),
    ],
)
def test_an_edited_comparison_trains_every_side(rendered, tmp_path, number, edit, sides):
    edits = (
        dict([edit]) | {'v3 = run.result("v3")': "v3 = trained"} if number == "06" else dict([edit])
    )
    found = run_cells(number, edits, "run.compare(", PROFILE="tiny", DATA=rendered, OUT=tmp_path)
    assert {(side.recorded, side.facts["profile"]) for side in found[sides]} == {(False, "tiny")}


def test_v4_carries_on_from_the_shipped_reader_and_can_have_a_second(rendered, tmp_path):
    edits = {
        "run.budget(True, quick=False)": "True",
        "SECOND_READER = False": "SECOND_READER = True",
    }
    edits["7e-4 if carry_on"] = "1e-9 if carry_on"
    trained = run_cells("06", edits, PROFILE="tiny", DATA=rendered, OUT=tmp_path)["trained"]
    assert trained.facts["start"] == "the shipped weights"
    assert trained.only("reader").history.val_accuracy.min() > 0.8
    assert list(trained.facts["export"]) == ["reader", "second_reader"]
    with pytest.raises(InputError, match="set CARRY_ON = False"):
        edits["conv(x, 112, stride=2)"] = "conv(x, 96, stride=2)"
        run_cells("06", edits, PROFILE="tiny", DATA=rendered, OUT=tmp_path)


def test_v4_is_scored_again_when_its_files_or_the_reading_code_change(
    rendered, tmp_path, monkeypatch
):
    weights = shutil.copytree(SHIPPED, tmp_path / "weights")
    monkeypatch.setattr(v4_results, "SHIPPED", weights)
    run, keys = open_run("tiny", rendered, tmp_path), []
    for change in (
        lambda: None,
        lambda: None,
        lambda: shutil.copy(weights / "reader.onnx", weights / "spare.onnx"),
        lambda: monkeypatch.setattr(v4_results, "source_digest", lambda *files: "edited"),
    ):
        change()
        keys.append(v4_results.score_shipped(run, "V4", cropped=True).facts["key"])
    assert keys[0] == keys[1]
    assert len(set(keys)) == 3

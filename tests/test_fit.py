import os
import subprocess
import sys
from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf

from svhn_utils.data import labels
from svhn_utils.data.bundle import Bundle
from svhn_utils.files import PROJECT
from svhn_utils.models.house_numbers import _with_heads
from svhn_utils.models.layers import batch_norm
from svhn_utils.training import fit as fitting
from svhn_utils.training.augment import Augmentation
from svhn_utils.training.fit import fit
from svhn_utils.training.optimizers import FusedAdamW
from svhn_utils.training.profiles import Phase
from svhn_utils.training.six_heads import Examples, predict_heads, predictions, six_head_task


def spelt_out():
    """Pictures that spell their label out: row h is lit in the column of head h's class."""
    rng = np.random.default_rng(0)
    numbers = ["".join(map(str, rng.integers(10, size=1 + n % 5))) for n in range(400)]
    encoded = np.array([labels.encode(number) for number in numbers], np.uint8)
    images = np.repeat(255 * np.eye(11, dtype=np.uint8)[encoded][..., None], 3, axis=-1)
    return Bundle(images, encoded, [f"{n}.png" for n in range(400)], [], "")


@pytest.fixture(scope="module")
def bundle():
    return spelt_out()


@pytest.fixture(scope="module")
def examples(bundle):
    return Examples.of([bundle], [np.ones(400)])


def build():
    inner = keras.Input((6, 11, 3))
    features = batch_norm()(keras.layers.Conv2D(2, 1)(inner))
    pixels = keras.Input((6, 11, 3))
    x = keras.layers.Flatten()(keras.Model(inner, features, name="backbone")(pixels))
    return _with_heads(pixels, keras.layers.Dropout(0.05)(x), "small")


def scripted(task, scores):
    """The task with validation scores that are given beforehand; it keeps each epoch's weights."""
    scores, seen = iter(scores), []

    def validate(model):
        seen.append(model.get_layer("length").get_weights()[0])
        return {"val_accuracy": next(scores)}

    return replace(task, validate=validate), seen


def test_each_head_learns_its_own_label(bundle, examples, tmp_path):
    task = six_head_task(examples[:350], examples[350:], 16, None, 0.1)
    model, history = fit(build, task, [Phase("all", 4, 0.02)], tmp_path, seed=0)
    assert min(history[-1][f"val_{head}"] for head in labels.HEADS) > 0.95  # blind: 0.8 at best
    table = predictions(model, bundle)
    assert (table.prediction == table.truth).mean() > 0.99
    together, alone = predict_heads(model, examples), predict_heads(model, examples[3:4])
    assert together["digit_2"][3] == pytest.approx(alone["digit_2"][0], abs=1e-5)


def test_smoothing_is_on_the_digit_heads_only(examples):
    losses = six_head_task(examples, examples, 16, None, 0.1).loss
    assert [losses[head].label_smoothing for head in labels.HEADS] == [0, *[0.1] * 5]


def test_frozen_means_unchanged_statistics_included(examples, tmp_path):
    task = six_head_task(examples[:64], examples[:16], 16, None, 0)
    keras.utils.set_random_seed(0)
    before = build().get_layer("backbone").get_weights()
    for frozen in (True, False):
        model, _ = fit(build, task, [Phase("a", 1, 0.01, frozen)], tmp_path / str(frozen), seed=0)
        after = model.get_layer("backbone").get_weights()
        assert [np.array_equal(*pair) for pair in zip(before, after, strict=True)] == [frozen] * 6


@pytest.mark.parametrize("killed_in", [2, 3, 4])
def test_an_interrupted_run_ends_as_an_unbroken_one_does(examples, tmp_path, killed_in):
    task = six_head_task(examples[:64], examples[:64], 16, Augmentation(), 0.1)
    phases = [Phase("heads", 2, 0.01, frozen=True), Phase("all", 2, 0.01)]
    _, unbroken = fit(build, task, phases, tmp_path / "unbroken", seed=1)
    epochs = []

    def batches(seed, done):
        epochs.append(seed)
        if len(epochs) == killed_in:
            raise KeyboardInterrupt
        return task.batches(seed, done)

    arguments = (build, replace(task, batches=batches), phases, tmp_path / "broken", 1)
    with pytest.raises(KeyboardInterrupt):
        fit(*arguments)
    _, resumed = fit(*arguments)
    assert [row["val_loss"] for row in resumed] == [row["val_loss"] for row in unbroken]
    assert fit(*arguments)[1] == resumed
    assert len(epochs) == 5  # only the broken epoch was repeated, and a finished model is reused


def test_a_plateau_slows_then_stops_and_the_best_epoch_is_kept(examples, tmp_path):
    task, seen = scripted(
        six_head_task(examples[:16], examples, 16, None, 0), [0.1, 0.9] + [0.5] * 20
    )
    phase = Phase("all", 20, 0.01)
    fit(build, task, [phase], tmp_path, seed=0)
    model, history = fit(build, task, [phase], tmp_path, seed=0)
    assert len(history) == 2 + fitting.STOP_EPOCHS
    unhalved = [fitting.learning_rate(phase, (n + 1) / 20, []) for n in range(8)]
    assert np.divide([row["rate"] for row in history], unhalved) == pytest.approx(
        [1] * 5 + [0.5] * 3
    )
    assert np.array_equal(model.get_layer("length").get_weights()[0], seen[1])


def test_fused_batch_norm_agrees_with_keras():
    x = np.random.default_rng(0).normal(3, 2, (16, 8, 8, 4)).astype(np.float32)
    fused, plain = batch_norm(), keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5)
    for training in (True, False):
        np.testing.assert_allclose(
            fused(x, training=training), plain(x, training=training), atol=5e-3
        )


def test_fused_adamw_agrees_with_keras():
    ends = []
    for kind in (FusedAdamW, keras.optimizers.AdamW):
        weight, optimizer = keras.Variable([1.0, -2.0, 3.0]), kind(0.1, 0.05, clipnorm=1.0)
        for _ in range(5):
            optimizer.apply([weight**3], [weight])
        ends.append(weight.numpy())
    assert ends[0] == pytest.approx(ends[1], rel=1e-5)
    assert ends[0][2] < 2.6


def test_augmentation_is_seeded_and_nothing_at_zero_strength():
    pixels = tf.constant(np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8))
    first, again, other = (Augmentation()(pixels, tf.constant([0, n])) for n in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    np.testing.assert_allclose(
        Augmentation(*[0.0] * 6)(pixels, tf.constant([0, 1])), pixels, atol=0.01
    )


def test_two_devices_share_the_training(tmp_path):
    # In a process of its own, because TensorFlow fixes its devices as it starts.
    code = """if True:
        import sys, pathlib, tensorflow as tf
        cpu = tf.config.list_physical_devices("CPU")[0]
        halves = [tf.config.LogicalDeviceConfiguration()] * 2
        tf.config.set_logical_device_configuration(cpu, halves)
        from svhn_utils.data import class_folders
        from svhn_utils.preparation import Preparation
        from svhn_utils.training import hardware, own_classifier
        from tests.samples import write_class_folders
        folder = pathlib.Path(sys.argv[1])
        data = class_folders.load(write_class_folders(folder / "a", "xy", 10), Preparation(16))
        right = own_classifier.train_classifier(data, folder / "model", 2, 0)
        from tests import test_fit as t
        examples = t.Examples.of([t.spelt_out()], [[True] * 400])
        task = t.six_head_task(examples, examples, 32, None, 0)
        _, history = t.fit(t.build, task, [t.Phase("all", 8, 0.05)], folder / "heads", 0)
        print(hardware.strategy().num_replicas_in_sync, right.mean(), history[-1]["val_accuracy"])
    """
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-c", code, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, cwd=PROJECT, env=environment)
    assert done.stdout.split() == ["2", "1.0", "1.0"], done.stderr

import os
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import callbacks, layers
from safetensors.numpy import save_file

from svhn_utils import machine
from svhn_utils.data import labels
from svhn_utils.data.classified import Pictures
from svhn_utils.errors import InputError
from svhn_utils.files import PROJECT
from svhn_utils.models import imagenet
from svhn_utils.models.layers import FusedBatchNorm, fused
from svhn_utils.models.resnet import resnet18
from svhn_utils.run import open_run
from svhn_utils.training.batches import Batches
from svhn_utils.training.fit import fit, phases_of
from svhn_utils.training.predict import predict
from svhn_utils.training.scoring import training_of
from tests.cells import run_cells

WATCH = {"monitor": "val_accuracy", "mode": "max"}


def spelt_out():
    """Pictures that spell their label out: row h is lit in the column of head h's class."""
    rng = np.random.default_rng(0)
    numbers = ["".join(map(str, rng.integers(10, size=1 + n % 5))) for n in range(400)]
    encoded = np.array([labels.encode(number) for number in numbers])
    images = np.repeat(255 * np.eye(11, dtype=np.uint8)[encoded][..., None], 3, axis=-1)
    return Pictures.of(numbers, images, encoded)


PICTURES = spelt_out()


def build(rate=0.02):
    keras.utils.set_random_seed(0)
    inner = [keras.Input((6, 11, 3)), layers.Conv2D(2, 1), layers.BatchNormalization(momentum=0.8)]
    pixels = keras.Input((6, 11, 3))
    x = layers.Dropout(0.05)(layers.Flatten()(keras.Sequential(inner, name="backbone")(pixels)))
    heads = {name: layers.Dense(n, "softmax", name=name)(x) for name, n in labels.HEADS.items()}
    return compiled(keras.Model(pixels, heads), rate)


def compiled(model, rate):
    model.compile(
        keras.optimizers.AdamW(rate), dict.fromkeys(labels.HEADS, "categorical_crossentropy")
    )
    return model


def test_each_head_learns_its_own_label(tmp_path):
    model = build()
    history = fit(model, Batches(PICTURES, 16), PICTURES[350:], 10, "all", (), tmp_path, 0)
    numbers, _ = labels.likeliest(predict(model, PICTURES.images[350:]))
    assert history.val_accuracy.iloc[-1] == np.mean(numbers == PICTURES.names[350:]) > 0.95
    wanted = PICTURES.one_hot(PICTURES.labels[350:])
    keras_loss = model.evaluate(PICTURES.images[350:], wanted, 50, verbose=0, return_dict=True)
    assert history.val_loss.iloc[-1] == pytest.approx(keras_loss["loss"], rel=1e-2)


def test_short_epochs_carry_on_through_the_pictures():
    train = Batches(PICTURES[:60], 10, limit=2)
    seen = [image.tobytes() for n in range(3) for x, _ in train.epoch(0, n, 0) for image in x]
    assert sorted(seen) == sorted(image.tobytes() for image in PICTURES.images[:60].astype("f"))


def test_made_up_pictures_fill_their_share_of_a_batch():
    made = np.full((6, 11, 3), 7, np.uint8), labels.encode("77777")
    train = Batches(PICTURES[:60], 8, made_up=lambda rng: made, share=0.25)
    images, wanted = next(train.epoch(0, 0, 0))
    assert (len(train), list((images == 7).all(axis=(1, 2, 3)))) == (10, [False] * 6 + [True] * 2)
    assert list(wanted["digit_5"][6:].argmax(1)) == [7, 7]


def test_frozen_means_unchanged_statistics_included(tmp_path):
    model = build()
    backbone = model.get_layer("backbone")
    for frozen in (True, False):
        backbone.trainable, before = not frozen, backbone.get_weights()
        fit(
            compiled(model, 0.01),
            Batches(PICTURES[:64], 16),
            PICTURES[:16],
            1,
            str(frozen),
            (),
            tmp_path,
            0,
        )
        after = backbone.get_weights()
        assert [np.array_equal(*pair) for pair in zip(before, after, strict=True)] == [frozen] * 6
    assert list(training_of(model)[1].phase) == ["True", "False"]


@pytest.mark.parametrize("same_model", [True, False])
def test_an_interrupted_run_ends_as_an_unbroken_one_does(tmp_path, capsys, monkeypatch, same_model):
    train = Batches(PICTURES[:64], 16, augment=layers.RandomBrightness(0.3))
    scores = [0.1, 0.9] + [0.5] * 20

    def script(epoch, logs):
        if os.environ.get("INTERRUPT") == str(epoch):
            raise KeyboardInterrupt
        logs["val_accuracy"] = scores[epoch]

    steering = [
        callbacks.LambdaCallback(on_epoch_end=script),
        callbacks.ReduceLROnPlateau(**WATCH, factor=0.5, patience=3),
        callbacks.EarlyStopping(**WATCH, patience=6, restore_best_weights=True),
    ]

    def trained(model, folder):
        return fit(model, train, PICTURES[:16], 20, "all", steering, tmp_path / folder, 0)

    unbroken = trained(whole := build(), "unbroken")
    assert list(unbroken.rate) == pytest.approx([0.02] * 5 + [0.01] * 3)
    assert training_of(whole)[0]["kept_epoch"] == 2

    monkeypatch.setenv("INTERRUPT", "4")
    with pytest.raises(KeyboardInterrupt):
        trained(model := build(), "broken")
    with pytest.raises(InputError, match="was interrupted"):
        phases_of(model)
    monkeypatch.setenv("INTERRUPT", "3")  # that epoch is not run again
    resumed = trained(model := model if same_model else build(), "broken")
    assert "resuming after epoch 4 of 20" in capsys.readouterr().err
    assert resumed.drop(columns="minutes").equals(unbroken.drop(columns="minutes"))
    assert all(map(np.array_equal, model.get_weights(), whole.get_weights(), strict=True))
    assert trained(model, "broken").equals(resumed)  # the minutes too, so it was reused
    assert len(phases_of(model)) == 1


def test_weights_that_changed_after_fitting_are_not_scored_as_its_result(tmp_path):
    fit(model := build(), Batches(PICTURES[:16], 16), PICTURES[:16], 1, "all", (), tmp_path, 0)
    model.set_weights(build().get_weights())
    with pytest.raises(InputError, match="changed after run"):
        phases_of(model)


def test_another_backbone_random_layers_and_tensorboard_can_be_swapped_in(rendered, tmp_path):
    edits = {
        "EfficientNetB0(": "MobileNetV2(",
        'name="EfficientNetB0"': "alpha=0.35",
        "run.load_imagenet(backbone)": "frozen = backbone.get_weights()",
        "backbone(pixels,": "backbone(layers.RandomRotation(0.1)(pixels),",
        "[keep_best]": f"[keras.callbacks.TensorBoard({str(tmp_path / 'logs')!r})]",
    }
    found = run_cells("04", edits, PROFILE="tiny", DATA=rendered, OUT=tmp_path)
    assert found["v2"].facts["title"] == "V2: frozen mobilenetv2_0.35_96, crop"
    assert all(map(np.array_equal, found["frozen"], found["backbone"].get_weights(), strict=True))
    assert {file.parent.name for file in tmp_path.glob("logs/*/events.*")} == {
        "train",
        "validation",
    }


@pytest.mark.parametrize("shape", [(16, 8, 8, 4), (1024, 4)])
def test_fused_batch_norm_agrees_with_keras(shape):
    x = np.random.default_rng(0).normal(3, 2, shape).astype(np.float32)
    ours, plain = (layers.BatchNormalization(momentum=0.5) for _ in range(2))
    for training in (True, False):
        with fused(ours):
            given = ours(x, training=training)
        np.testing.assert_allclose(given, plain(x, training=training), atol=5e-3)
    assert type(ours) is layers.BatchNormalization


@pytest.mark.parametrize("policy", ["float32", "mixed_bfloat16"])
@pytest.mark.parametrize(("stride", "padding"), [(1, "same"), (2, "same"), (2, "valid")])
def test_the_split_depthwise_gradient_agrees_with_keras(stride, padding, policy):
    x = tf.constant(np.random.default_rng(0).normal(size=(2, 7, 10, 3)), tf.float32)
    layer = layers.DepthwiseConv2D(5, stride, padding, use_bias=False, dtype=policy)
    layer.build(x.shape)

    def gradients():
        with tf.GradientTape() as tape:
            tape.watch(x)
            total = tf.reduce_sum(tf.cast(layer(x), tf.float32) ** 2)
        return tape.gradient(total, [x, layer.kernel])

    with fused(layer):
        traced = tf.function(gradients).get_concrete_function()
    assert "EXPLICIT" in str(traced.graph.as_graph_def())
    for given, wanted in zip(traced(), gradients(), strict=True):
        np.testing.assert_allclose(given, wanted, atol=1e-4 if policy == "float32" else 0.5)


def test_a_model_that_the_release_saved_with_its_own_batch_norm_opens(tmp_path):
    model = keras.Sequential([keras.Input((2, 2, 1)), FusedBatchNorm(epsilon=1e-5)])
    model.set_weights([np.array([value]) for value in (2.0, 1.0, 3.0, 4.0)])
    model.save(tmp_path / "model.keras")
    opened = keras.saving.load_model(tmp_path / "model.keras")
    assert keras.saving.get_registered_name(FusedBatchNorm) == "svhn_utils>FusedBatchNorm"
    np.testing.assert_allclose(opened(np.full((1, 2, 2, 1), 5.0)), 3, atol=1e-4)


def test_pytorch_kernels_are_turned_the_right_way(tmp_path):
    model = keras.Sequential(
        [
            keras.Input((4, 4, 2)),
            layers.Conv2D(3, 2, use_bias=False, name="block1a_project_conv"),
            layers.DepthwiseConv2D(2, use_bias=False, name="block6c_dwconv"),
        ]
    )
    full, each = np.zeros((3, 2, 2, 2), np.float32), np.zeros((3, 1, 2, 2), np.float32)
    full[2, 1, 0, 1] = each[2, 0, 1, 0] = 1  # (out, in, row, column)
    file = tmp_path / "w.safetensors"
    save_file({"blocks.0.0.conv_pw.weight": full, "blocks.5.2.conv_dw.weight": each}, file)
    imagenet.load_weights(model, file)
    assert [np.argwhere(w).tolist() for w in model.get_weights()] == [
        [[0, 1, 1, 2]],
        [[1, 0, 2, 0]],
    ]
    with pytest.raises(InputError, match='weights="imagenet"'):
        imagenet.load_weights(build().get_layer("backbone"), file)


def test_resnet18_has_the_published_stages_and_keeps_its_own_last_layer(tmp_path):
    model = resnet18((48, 48, 1), 7)
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights[:-2]) == 2_782_784
    assert model.layers[-3].input.shape == (None, 4, 4, 256)
    ones = {
        f"{layer.name}.{imagenet.WEIGHTS[weight.name]}": np.ones(weight.shape[::-1], np.float32)
        for layer in model.layers[:-1]
        for weight in layer.weights
    }
    assert {"conv1.weight", "layer3.0.downsample.1.running_var"} < {*ones}
    save_file(ones, tmp_path / "w.safetensors")
    imagenet.load_weights(model, tmp_path / "w.safetensors")
    assert [(w == 1).all() for w in model.get_weights()] == [True] * len(ones) + [False] * 2


def test_a_dropped_imagenet_download_is_a_named_error(unmarked, tmp_path, monkeypatch):
    def drop(*arguments, **options):
        raise RuntimeError("peer closed connection")

    monkeypatch.setattr(imagenet.huggingface_hub, "hf_hub_download", drop)
    with pytest.raises(InputError, match="ImageNet weights"):
        open_run("tiny", unmarked, tmp_path).load_imagenet(build())


def test_two_devices_share_the_training(tmp_path):
    # In a process of its own, because TensorFlow fixes its devices as it starts.
    code = """if True:
        import sys, pathlib, keras, tensorflow as tf
        cpu = tf.config.list_physical_devices("CPU")[0]
        halves = [tf.config.LogicalDeviceConfiguration()] * 2
        tf.config.set_logical_device_configuration(cpu, halves)
        from svhn_utils.data import class_folders
        from svhn_utils.preparation import Preparation
        from svhn_utils.training import own_classifier
        from tests.samples import write_class_folders
        folder = pathlib.Path(sys.argv[1])
        data = class_folders.load(write_class_folders(folder / "a", "xy", 10), Preparation(16))
        validation = class_folders.hold_out_validation(data)
        trainer = own_classifier.Trainer(folder / "a", data, validation, folder / "model", 1, 0)
        right = trainer.train("small", lambda *_: None).correct
        keras.config.set_dtype_policy("float32")
        from tests.test_fit import PICTURES, Batches, build, fit
        model = build(0.05)
        best = fit(model, Batches(PICTURES, 32), PICTURES, 12, "all", (), folder, 0).val_accuracy
        print(model.distribute_strategy.num_replicas_in_sync, right.mean(), best.max())
    """
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-c", code, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, cwd=PROJECT, env=environment)
    assert done.stdout.split()[-3:] == ["2", "1.0", "1.0"], done.stderr


@pytest.mark.parametrize(
    ("flags", "given", "expected"), [(["avx2"], None, "1"), (["avx2"], "0", "0"), ([], None, None)]
)
def test_onednn_is_turned_on_where_it_runs_unless_the_user_chose(
    monkeypatch, flags, given, expected
):
    environment = {"TF_ENABLE_ONEDNN_OPTS": given} if given else {}
    with monkeypatch.context() as patch:
        patch.setattr(machine, "processor", lambda: {"flags": flags})
        patch.setattr(os, "environ", environment)
        patch.delitem(sys.modules, "tensorflow")
        machine.prefer_onednn()
    assert environment.get("TF_ENABLE_ONEDNN_OPTS") == expected

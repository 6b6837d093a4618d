import shutil

import keras
import numpy as np
import pytest
from safetensors.numpy import save_file

from svhn_utils.errors import InputError
from svhn_utils.models import efficientnet, house_numbers
from svhn_utils.run import open_run
from svhn_utils.training import experiments, imagenet


def test_the_backbone_is_b0_and_normalises_once():
    model = house_numbers.v3(32)
    backbone = model.get_layer("backbone")
    assert sum(np.prod(w.shape) for w in backbone.trainable_weights) == 4_007_548
    assert model.layers[1] is backbone
    stem = keras.Model(backbone.input, backbone.get_layer("conv_stem").input)
    pixel = np.add(efficientnet.IMAGENET_MEAN, efficientnet.IMAGENET_DEVIATION)
    np.testing.assert_allclose(stem(np.full((1, 32, 32, 3), pixel))[0, 5, 5], 1, atol=1e-5)


def test_pytorch_kernels_are_turned_the_right_way(tmp_path):
    pixels = keras.Input((4, 4, 2))
    x = keras.layers.Conv2D(3, 2, use_bias=False, name="full")(pixels)
    model = keras.Model(pixels, keras.layers.DepthwiseConv2D(2, use_bias=False, name="each")(x))
    full, each = np.zeros((3, 2, 2, 2), np.float32), np.zeros((3, 1, 2, 2), np.float32)
    full[2, 1, 0, 1] = each[2, 0, 1, 0] = 1  # (out, in, row, column)
    save_file({"full.weight": full, "each.weight": each}, tmp_path / "w.safetensors")
    imagenet.load_weights(model, tmp_path / "w.safetensors")
    assert [np.argwhere(w).tolist() for w in model.get_weights()] == [
        [[0, 1, 1, 2]],
        [[1, 0, 2, 0]],
    ]


def test_a_model_is_reused_until_its_settings_or_seed_change(rendered, tmp_path):
    run = open_run("tiny", rendered, tmp_path)
    v1 = experiments.v1(run.profile)
    first = experiments.train(run, v1)
    assert first.facts["train_images"] + first.facts["validation_images"] == 110
    shutil.rmtree(run.report)
    again = experiments.train(open_run("tiny", rendered, tmp_path), v1)
    assert again.history.equals(first.history)  # the minutes too, so it was not trained again
    assert again.predictions.equals(first.predictions)
    experiments.train(run, v1.but(batch_size=16))
    experiments.train(open_run("tiny", rendered, tmp_path, seed=1), v1)
    assert len(list((run.work / "models").iterdir())) == 3


def test_missing_imagenet_weights_are_an_error_on_real_data(rendered, tmp_path, monkeypatch):
    shutil.copytree(rendered, tmp_path / "data", ignore=shutil.ignore_patterns("rendered.json"))
    monkeypatch.setattr(imagenet, "weights_file", lambda: None)
    run = open_run("tiny", tmp_path / "data", tmp_path)
    with pytest.raises(InputError, match="ImageNet weights"):
        experiments.train(run, experiments.v2(run.profile))

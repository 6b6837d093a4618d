"""Training a classifier, saving it and using it."""

import shutil
import subprocess
import sys

import cv2
import keras
import numpy as np
import pandas as pd
import pytest
from keras import layers
from PIL import Image

from svhn_utils.data import class_folders
from svhn_utils.data.classified import DataSet, Pictures
from svhn_utils.files import write_json
from svhn_utils.models import imagenet
from svhn_utils.preparation import Preparation
from svhn_utils.reading import paper
from svhn_utils.reading.classifier import STRANGE, Classifier, tempered
from svhn_utils.reporting.own_classifier import describe_result, describe_split
from svhn_utils.results import Result
from svhn_utils.training.batches import Batches
from svhn_utils.training.classifier_export import save_classifier, temperature
from svhn_utils.training.fit import fit
from svhn_utils.training.jitter import Jitter
from svhn_utils.training.own_classifier import Trainer
from tests.samples import svhn, write_class_folders


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return write_class_folders(tmp_path_factory.mktemp("pictures"), ["B0C1", "B3E8"], 10)


@pytest.fixture(scope="module")
def model(pictures, tmp_path_factory):
    out = tmp_path_factory.mktemp("out") / "my model"
    done = svhn("train-classifier", pictures, "--out", out, "--size", 16, "--epochs", 2)
    assert "Test accuracy 100.00% (4 right" in done.stdout, done.stderr
    assert "could not be downloaded" in done.stderr
    assert "Kept the small network" in done.stdout
    assert (out / "curves.png").exists()
    assert (out / "confusion.png").exists()
    return out


def test_classify_names_the_character_and_goes_on_past_a_bad_file(pictures, model):
    done = svhn("classify", "--model", model, "B0C1/0.png", "no.png", "B3E8/0.png", cwd=pictures)
    assert done.stdout.splitlines() == ["B0C1/0.png > B0C1 傲", "B3E8/0.png > B3E8 宠"]
    assert (done.returncode, done.stderr) == (1, "svhn: no.png: no such file\n")


def test_top_adds_probabilities(pictures, model):
    line = svhn("classify", "--model", model, pictures / "B3E8/1.png", "--top", 9).stdout
    first, second = (answer.split() for answer in line.split(" > ")[1].split(", "))
    assert (first[:2], second[:2]) == (["B3E8", "宠"], ["B0C1", "傲"])
    assert float(first[2][:-1]) + float(second[2][:-1]) == pytest.approx(100, abs=0.2)


def test_classifying_needs_no_tensorflow():
    code = "import sys, svhn_utils.reading.classifier; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"tensorflow", "keras", "pandas", "matplotlib"} & set(loaded)


def test_training_into_a_used_folder_loses_nothing(pictures, model, tmp_path):
    out = shutil.copytree(model, tmp_path / "model")
    (out / "notes.txt").write_text("mine")
    same = svhn("train-classifier", pictures, "--out", out, "--size", 16, "--epochs", 2)
    assert "100%|" not in same.stderr
    assert not (out / "earlier-1").exists()
    other = svhn("train-classifier", pictures, "--out", out, "--size", 16, "--epochs", 1)
    assert str(out / "earlier-1") in other.stderr
    picture = pictures / "B3E8/1.png"
    assert Classifier(out / "earlier-1").top(picture) == Classifier(model).top(picture)
    assert Classifier(out).top(picture) != Classifier(model).top(picture)
    assert (out / "notes.txt").read_text() == "mine"


def test_jitter_moves_a_picture_no_further_than_it_says():
    dots = np.zeros((200, 32, 32, 1), np.uint8)
    dots[:, 16, 16] = 255
    assert np.array_equal(Jitter()(dots, np.random.default_rng(0)), dots)
    moved = Jitter(shift=0.125)(dots, np.random.default_rng(0))
    rows = moved.sum(axis=(2, 3)).argmax(axis=1)
    assert (rows.min(), rows.max()) == (12, 20)
    eased = Jitter(shift=0.125, ease=0.2)(dots, np.random.default_rng(0), done=0.9)
    assert set(eased.sum(axis=(2, 3)).argmax(axis=1)) == {14, 15, 16, 17, 18}
    assert np.array_equal(Jitter(shift=0.125, plain=1)(dots, np.random.default_rng(0)), dots)


def test_a_classifier_saved_before_trimming_existed_still_opens(pictures, model, tmp_path):
    shutil.copy(model / "classifier.onnx", tmp_path)
    preparation = {"size": 16, "grey": False, "margin": 0, "clahe": False, "light_ink": False}
    config = {"format": 1, "classes": ["B0C1", "B3E8"], "preparation": preparation}
    write_json(tmp_path / "classifier.json", config)
    picture, now = pictures / "B3E8/1.png", Classifier(model)
    now.temperature = 1
    assert Classifier(tmp_path).judge(picture, 2) == (now.top(picture), False)


def test_transfer_learning_is_kept_if_it_validates_no_worse(pictures, tmp_path, monkeypatch):
    def averages(input_shape, **_):
        """Stands in for EfficientNet: the picture's own pixels, coarsely."""
        pixels = keras.Input(input_shape)
        coarse = layers.AveragePooling2D(32)(layers.Rescaling(-1 / 64, 3.5)(pixels))
        return keras.Model(pixels, layers.Flatten()(coarse))

    monkeypatch.setattr(keras.applications, "EfficientNetB0", averages)
    monkeypatch.setattr(imagenet, "weights_file", lambda: tmp_path)
    monkeypatch.setattr(imagenet, "load_weights", lambda *_: None)
    data = class_folders.load(pictures, Preparation(16))
    trainer = Trainer(pictures, data, class_folders.hold_out_validation(data), tmp_path, 1, 0)
    assert trainer._transfer(tmp_path, to_beat=1.01) is None
    result = trainer.train("transfer", lambda *_: None)
    assert (result.name, result.accuracy) == ("transfer", 1)
    saved = Classifier(tmp_path)
    assert [max(top := saved.top(pictures / name), key=top.get) for name in data.test.names] == [
        name[:4] for name in data.test.names
    ]
    assert keras.saving.load_model(tmp_path / "classifier.keras").input_shape[1] == 224


def test_the_summary_shows_what_flatters_a_score():
    def pictures(names, shades, labels):
        return Pictures.of(names, np.uint8(shades).reshape(-1, 1, 1, 1), labels)

    train, test = pictures(["a", "b", "c"], [1, 2, 3], [0, 1, 2]), pictures(["d"], [2], [1])
    split = describe_split(DataSet("", ("cat", "dog", "owl"), train, test, Preparation()), train)
    assert "flatters the score: d = b\nClasses with no test picture: cat, owl" in split
    answers = pd.DataFrame({"prediction": "cat", "truth": ["cat"] * 9 + ["dog"]})
    lines = describe_result(Result("x", {"classes": {"cat": 200, "dog": 5}}, None, answers))
    assert "dog   0.0%  (0 of 1)" in lines
    assert "Mean of the classes 50.0%; always answering cat would score 90.0%" in lines


def test_the_temperature_undoes_a_known_distortion():
    rng = np.random.default_rng(0)
    true = rng.dirichlet([0.5] * 4, 5000)
    labels = (true.cumsum(1) > rng.random((5000, 1))).argmax(1)
    assert temperature(tempered(true, 2), labels) == pytest.approx(0.5, abs=0.03)
    flawless = np.tile([0.9, 0.1], (18, 1))
    stated = tempered(flawless, temperature(flawless, np.zeros(18, int)))
    assert stated[0, 0] == pytest.approx(19 / 20, abs=1e-3)


def test_a_picture_like_none_of_the_classes_is_marked(tmp_path):
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    colours = np.array([[200, 20, 20], [20, 200, 20]])[labels] + rng.integers(-15, 16, (400, 3))
    everything = Pictures.of(labels.astype(str), np.uint8(colours).reshape(-1, 1, 1, 3), labels)
    data = DataSet("", ("red", "green"), everything, everything, Preparation(1))
    keras.utils.set_random_seed(0)
    stack = [keras.Input((1, 1, 3)), layers.Rescaling(1 / 64), layers.Flatten()]
    model = keras.Sequential([*stack, layers.Dense(2, "softmax")])
    model.compile(keras.optimizers.Adam(0.1), "categorical_crossentropy")
    train, validation = data.train.split(0.25)
    fit(model, Batches(train, 20), validation, 2, "all", (), tmp_path, 0)
    save_classifier(model, data, tmp_path)
    for name, colour in (("red", (200, 20, 20)), ("purple", (200, 20, 220))):
        Image.new("RGB", (4, 4), colour).save(tmp_path / f"{name}.png")
    done = svhn("classify", "--model", ".", "red.png", "purple.png", cwd=tmp_path)
    red, purple = done.stdout.splitlines()
    assert red == "red.png > red"
    assert purple.endswith(STRANGE)


def written(size, place, paper, ink):
    """An L on a sheet that darkens to one side, half of it in shadow, with a speck."""
    sheet = np.full((400, 500), paper, np.uint8)
    corners = np.array([[0, 0], [0, 1], [0.6, 1]]) * size + place
    cv2.polylines(sheet, [corners.astype(int)], False, ink, max(size // 14, 2))
    sheet[390, 10] = ink
    light = np.linspace(1, 0.7, 500) * np.where(np.arange(400) > 200, 0.6, 1)[:, None]
    return np.uint8((sheet * light + np.random.default_rng(0).normal(0, 2, sheet.shape)).clip(0))


@pytest.mark.parametrize(
    "photo", [(280, (150, 60), 120, 30), (50, (400, 30), 230, 90), (200, (40, 120), 50, 220)]
)
def test_ink_on_any_paper_comes_out_as_on_a_clean_sheet(photo):
    clean = np.full((400, 500), 255, np.uint8)
    cv2.polylines(clean, [np.array([[150, 60], [150, 340], [318, 340]])], False, 0, 20)
    given, wanted = (paper.as_digit(grey, 28) for grey in (written(*photo), clean))
    assert np.corrcoef(given.ravel(), wanted.ravel())[0, 1] > 0.7
    assert np.ptp(np.flatnonzero(given.any(axis=1))) == 19
    fitted = Preparation(32, grey=True, margin=4)
    given, wanted = (fitted(paper.as_character(grey)) for grey in (written(*photo), clean))
    assert np.corrcoef(given.ravel(), wanted.ravel())[0, 1] > 0.7
    assert paper.as_character(clean) is clean


@pytest.mark.parametrize("shape", [(1, 1), (3, 400), (64, 64)])
@pytest.mark.parametrize("shade", [0, 128])
def test_a_blank_sheet_has_no_ink(shape, shade):
    blank = np.full(shape, shade, np.uint8)
    assert not paper.as_digit(blank, 28).any()
    assert paper.as_character(blank).min() == 255

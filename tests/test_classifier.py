"""Training a classifier, saving it and using it."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

from svhn_utils.files import write_json
from svhn_utils.reading.classifier import Classifier
from svhn_utils.training.jitter import Jitter
from tests.samples import svhn, write_class_folders


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return write_class_folders(tmp_path_factory.mktemp("pictures"), ["B0C1", "B3E8"], 10)


@pytest.fixture(scope="module")
def model(pictures, tmp_path_factory):
    out = tmp_path_factory.mktemp("out") / "my model"
    done = svhn("train-classifier", pictures, "--out", out, "--size", 16, "--epochs", 2)
    assert "Test accuracy 100.00% (4 right" in done.stdout, done.stderr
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
    picture = pictures / "B3E8/1.png"
    assert Classifier(tmp_path).top(picture) == Classifier(model).top(picture)

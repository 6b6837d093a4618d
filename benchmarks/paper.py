"""Test handwriting on made-up paper: `python -m benchmarks.paper DATA CLASSIFIER...`."""

import sys
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from svhn_utils.data import hanzi, mnist
from svhn_utils.images import Pixels
from svhn_utils.preparation import Preparation
from svhn_utils.reading.classifier import Classifier

COUNT = 200


def photographed(ink: Pixels, rng: Generator) -> bytes:
    """Of any size, anywhere on a dim sheet with a slope of light and perhaps a shadow, as JPEG."""
    side = rng.integers(70, 450)
    top, left = rng.integers(480 - side), rng.integers(640 - side)
    sheet = np.zeros((480, 640))
    sheet[top : top + side, left : left + side] = cv2.resize(ink / ink.max(), (side, side))
    y, x = np.mgrid[-240:240, -320:320] / 640
    along = np.cos(angle := rng.uniform(0, 2 * np.pi)) * x + np.sin(angle) * y
    shadow = 1 / (1 + np.exp((rng.uniform(-0.3, 0.3) - along) * rng.uniform(15, 150)))
    light = rng.uniform(110, 230) * (1 + rng.uniform(0, 0.5) * along)
    light *= 1 - rng.uniform(0, 0.5) * (rng.random() < 0.6) * shadow
    photo = light * (1 - rng.uniform(0.45, 0.9) * sheet) + rng.normal(0, 3, sheet.shape)
    return cv2.imencode(".jpg", photo.clip(0, 255).astype(np.uint8))[1].tobytes()


def main(data: Path, folder: Path) -> None:
    classifier, rng = Classifier(folder), np.random.default_rng(1)
    if classifier.preparation.light_ink:
        study = mnist.load(data, Preparation(28, grey=True))
    else:
        study = hanzi.load(data, Preparation(48, grey=True, margin=1))
    test, right = study.test[rng.choice(len(study.test), COUNT, replace=False)], np.zeros(2, int)
    for image, label in zip(test.images[..., 0], test.labels, strict=True):
        ink = image if classifier.preparation.light_ink else 255 - image
        for n, picture in enumerate((image, photographed(ink, rng))):
            right[n] += study.classes[label] in classifier.top(picture, 1)
    print(f"{folder.name}: of {COUNT}, {right[0]} scans and {right[1]} photos are right")


if __name__ == "__main__":
    for name in sys.argv[2:]:
        main(Path(sys.argv[1]), Path(name))

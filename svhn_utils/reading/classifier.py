"""`svhn classify`: a saved classifier on ONNX Runtime."""

import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from svhn_utils.class_names import glyphs
from svhn_utils.errors import InputError
from svhn_utils.files import printable
from svhn_utils.folders import list_pictures
from svhn_utils.images import Pixels, Source, load_reduced
from svhn_utils.parallel import in_parallel
from svhn_utils.preparation import Preparation
from svhn_utils.reading import paper
from svhn_utils.reading.stored import load_network, read_config

FORMAT = 1
NETWORK, CONFIG = "classifier.onnx", "classifier.json"
STRANGE = "  (looks like none of the classes)"


class Classifier:
    def __init__(self, folder: Path) -> None:
        config = read_config(folder / CONFIG, FORMAT, "classes", "preparation")
        self._network = load_network(folder / NETWORK)
        try:
            self.classes, self.preparation = config["classes"], Preparation(**config["preparation"])
            self.temperature = config.get("temperature", 1)
            self.least = config.get("least_score", 0), config.get("least_likeness", -2)
            self.glyphs = glyphs(self.classes)
            self.top(np.zeros((8, 8, 3), np.uint8))
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{folder / CONFIG}: does not fit {NETWORK} ({error})") from error

    def top(self, picture: Source, count: int = 5) -> dict[str, float]:
        """The likeliest classes with their probabilities, best first."""
        return self.judge(picture, count)[0]

    def judge(self, picture: Source, count: int) -> tuple[dict[str, float], bool]:
        """`top`, and whether the picture looks like none of the classes."""
        outputs = self._network.outputs(self._prepared(picture)[None].astype(np.float32))
        chances = tempered(outputs[0], self.temperature)[0].tolist()
        ranked = sorted(zip(self.classes, chances, strict=True), key=lambda pair: -pair[1])
        measures = [output[0, outputs[0].argmax()] for output in outputs]  # score and likeness
        strange = any(given < least for given, least in zip(measures, self.least, strict=False))
        return dict(ranked[:count]), strange

    def _prepared(self, picture: Source) -> Pixels:
        prepare = self.preparation
        if not (prepare.grey and (prepare.light_ink or prepare.margin)):  # not handwriting
            return prepare.load(picture)
        pixels, _ = load_reduced(picture, paper.SIDE)
        grey = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
        clean = (
            paper.as_digit(grey, prepare.size) if prepare.light_ink else paper.as_character(grey)
        )
        return prepare(clean)

    def spelt(self, name: str) -> str:
        return f"{name} {self.glyphs[name]}" if self.glyphs else printable(name)


def tempered(scores: Any, temperature: float) -> Any:
    powers = (np.maximum(scores, 1e-30, dtype=float) / scores.max()) ** (1 / temperature)
    return powers / powers.sum(axis=1, keepdims=True)


def classify_paths(classifier: Classifier, paths: list[Path], top: int | None) -> bool:
    """Print a line for each picture, and return whether all of them could be read."""

    def line(file: Path) -> str | InputError:
        try:
            ranked, strange = classifier.judge(file, top or 1)
        except InputError as error:
            return error
        answers = [classifier.spelt(c) + (f" {p:.1%}" if top else "") for c, p in ranked.items()]
        return f"{printable(str(file))} > {', '.join(answers)}{STRANGE * strange}"

    failed = False
    for outcome in in_parallel(line, list_pictures(paths), may_fork=True):
        if isinstance(outcome, InputError):
            print(f"svhn: {outcome}", file=sys.stderr)
            failed = True
        else:
            print(outcome)
    return not failed

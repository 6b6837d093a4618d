"""`svhn classify`: a saved classifier on ONNX Runtime."""

import sys
from pathlib import Path

import numpy as np

from svhn_utils.class_names import glyphs
from svhn_utils.errors import InputError
from svhn_utils.files import printable
from svhn_utils.folders import list_pictures
from svhn_utils.images import Source
from svhn_utils.parallel import in_parallel
from svhn_utils.preparation import Preparation
from svhn_utils.reading.stored import load_network, read_config

FORMAT = 1
NETWORK, CONFIG = "classifier.onnx", "classifier.json"


class Classifier:
    def __init__(self, folder: Path) -> None:
        config = read_config(folder / CONFIG, FORMAT, "classes", "preparation")
        self._network = load_network(folder / NETWORK)
        try:
            self.classes, self.preparation = config["classes"], Preparation(**config["preparation"])
            self.glyphs = glyphs(self.classes)
            self.top(np.zeros((8, 8, 3), np.uint8))
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{folder / CONFIG}: does not fit {NETWORK} ({error})") from error

    def top(self, picture: Source, count: int = 5) -> dict[str, float]:
        """The likeliest classes with their probabilities, best first."""
        scores = self._network(self.preparation.load(picture)[None].astype(np.float32))[0]
        ranked = sorted(zip(self.classes, scores.tolist(), strict=True), key=lambda pair: -pair[1])
        return dict(ranked[:count])

    def spelt(self, name: str) -> str:
        return f"{name} {self.glyphs[name]}" if self.glyphs else printable(name)


def classify_paths(classifier: Classifier, paths: list[Path], top: int | None) -> bool:
    """Print a line for each picture, and return whether all of them could be read."""

    def line(file: Path) -> str | InputError:
        try:
            ranked = classifier.top(file, top or 1)
        except InputError as error:
            return error
        answers = [classifier.spelt(c) + (f" {p:.1%}" if top else "") for c, p in ranked.items()]
        return f"{printable(str(file))} > {', '.join(answers)}"

    failed = False
    for outcome in in_parallel(line, list_pictures(paths), may_fork=True):
        if isinstance(outcome, InputError):
            print(f"svhn: {outcome}", file=sys.stderr)
            failed = True
        else:
            print(outcome)
    return not failed

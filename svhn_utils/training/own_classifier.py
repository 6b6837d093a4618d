"""`svhn train-classifier`: a small network and transfer learning on a user's class folders."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers
from tqdm import tqdm

from svhn_utils.data.classified import DataSet, Pictures, load_files, sample
from svhn_utils.files import atomic
from svhn_utils.models import imagenet
from svhn_utils.models.resnet import small_resnet
from svhn_utils.outputs import LEDGER, install
from svhn_utils.preparation import Preparation
from svhn_utils.results import Result
from svhn_utils.training import hardware, scoring
from svhn_utils.training.batches import Batches
from svhn_utils.training.classifier_export import save_classifier
from svhn_utils.training.fit import fit, phases_of
from svhn_utils.training.jitter import Jitter
from svhn_utils.training.muon import ConvolutionMuon
from svhn_utils.training.predict import predict
from svhn_utils.training.recipe import digests

SHORTEST_EPOCH = 2000  # pictures; a small folder is gone through several times
TRIAL = 2000  # pictures on which transfer learning must win before it gets them all
LARGE = Preparation(224)


@dataclass
class Trainer:
    folder: Path
    data: DataSet
    validation: Pictures
    out: Path
    epochs: int
    seed: int

    def train(self, network: str, describe: Callable[[Result, Path], None]) -> Result:
        """Save the better network in `out`, with what `describe` adds, and score it."""
        hardware.start()
        small: Any = self._small() if network != "transfer" else None
        try:
            weights = imagenet.weights_file() if network != "small" else None
        except imagenet.UnavailableError as error:
            if not small:
                raise
            print(f"{error} Keeping the small network.", file=sys.stderr)
            weights = None
        transfer = weights and self._transfer(weights, _accuracy(small) if small else 0)
        model, data, backbone = transfer or (small, self.data, None)
        result = scoring.score(model.name, model, data, None, headline=True)

        # Exported once, so that running again finds the same files in `out` and leaves them be.
        _, key = digests({"export": (model, data.classes, data.preparation, data.test)})
        if not (export := self.out / "work" / key).exists():
            with atomic(export) as draft:
                save_classifier(model, data, draft, backbone)
                whole = model
                if backbone:  # by its one layer, or the file would hold its optimiser
                    whole = keras.Model(backbone.input, model.layers[-1](backbone.output))
                scoring.save(whole, draft / "classifier.keras")
                describe(result, draft)
                (draft / LEDGER).unlink()
        install(export, self.out)
        return result

    def _small(self) -> keras.Model:
        keras.config.set_dtype_policy(hardware.fastest_precision())
        keras.utils.set_random_seed(self.seed)
        model = small_resnet(self.data.preparation.shape, len(self.data.classes), standardise=False)
        model.name = "small"
        passes = math.ceil(SHORTEST_EPOCH / len(self.data.train))
        # No flips or recolouring: in some pictures left and right, or the colour, are the class.
        jitter = Jitter(
            rotation=10, shift=0.08, scale=0.12, distortion=0.1, brightness=0.15, contrast=0.2,
            plain=1 / passes if passes > 1 else 0, ease=0.15,
        )  # fmt: skip
        train = Batches(self.data.train, 64, augment=jitter, passes=passes)
        return self._fit(model, train, self.validation, smoothing=0.1)

    def _transfer(self, weights: Path, to_beat: float) -> tuple[keras.Model, DataSet, Any] | None:
        """One dense layer on frozen ImageNet features, unless it validates worse."""
        keras.config.set_dtype_policy("float32")
        backbone = keras.applications.EfficientNetB0(
            include_top=False, weights=None, input_shape=LARGE.shape, pooling="avg"
        )
        imagenet.load_weights(backbone, weights)

        def features(pictures: Pictures) -> Pictures:
            parts = np.array_split(pictures.names, len(pictures) // 16 + 1)
            found = [
                predict(backbone, load_files([self.folder / name for name in part], LARGE))
                for part in tqdm(parts, "ImageNet features", leave=False, unit=" batches", delay=2)
            ]
            return replace(pictures, images=np.concatenate(found))

        def head(train: Pictures) -> keras.Model:
            keras.utils.set_random_seed(self.seed)
            dense = layers.Dense(train.classes, "softmax", kernel_initializer="zeros")
            model = keras.Sequential([keras.Input(backbone.output_shape[1:]), dense])
            model.name = "transfer"
            passes = math.ceil(SHORTEST_EPOCH / len(train))
            return self._fit(model, Batches(train, 64, passes=passes), validation, smoothing=0)

        validation = features(sample(self.validation, TRIAL // 4))
        model = head(train := features(sample(self.data.train, TRIAL)))
        if _accuracy(model) < to_beat:
            return None
        if len(train) < len(self.data.train):
            model = head(train := features(self.data.train))
        test = features(self.data.test)
        return model, DataSet(self.data.name, self.data.classes, train, test, LARGE), backbone

    def _fit(
        self, model: keras.Model, train: Batches, validation: Pictures, smoothing: float
    ) -> keras.Model:
        steps = self.epochs * len(train)
        rate = keras.optimizers.schedules.CosineDecay(
            0.0, 0.97 * steps, warmup_target=4e-3, warmup_steps=0.03 * steps
        )
        loss = keras.losses.CategoricalCrossentropy(label_smoothing=smoothing)
        model.compile(ConvolutionMuon(rate, weight_decay=0.1, clipnorm=1.0), loss)
        fit(model, train, validation, self.epochs, "training", (), self.out / "work", self.seed)
        print(f"The {model.name} network validates at {_accuracy(model):.1%}", flush=True)
        return model


def _accuracy(model: keras.Model) -> float:
    return float(phases_of(model)[-1].history[-1]["val_accuracy"])

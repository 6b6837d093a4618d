"""V1, V2 and V3 as settings, and training one of them within a run."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd

from svhn_utils.data.svhn import is_validation
from svhn_utils.errors import InputError
from svhn_utils.files import fingerprint, read_json
from svhn_utils.images import PADDING
from svhn_utils.models import house_numbers
from svhn_utils.results import Result
from svhn_utils.run import Run
from svhn_utils.training import imagenet
from svhn_utils.training.augment import Augmentation
from svhn_utils.training.fit import describe, fit
from svhn_utils.training.profiles import Phase, Profile
from svhn_utils.training.six_heads import Examples, predictions, six_head_task


@dataclass(frozen=True)
class Experiment:
    name: str
    network: Callable[[int], keras.Model]
    size: int
    phases: tuple[Phase, ...]
    padding: float | None = PADDING  # None feeds the whole photo
    augmentation: Augmentation | None = None
    label_smoothing: float = 0.0
    batch_size: int = 32

    def but(self, **changes: Any) -> "Experiment":
        return replace(self, **changes)

    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key not in ("name", "network")}


def v1(profile: Profile) -> Experiment:
    return Experiment("v1", house_numbers.v1, profile.photo_size, profile.v1_phases, padding=None)


def v2(profile: Profile) -> Experiment:
    return Experiment("v2", house_numbers.v2, profile.crop_size, profile.v2_phases)


def v3(profile: Profile) -> Experiment:
    plain = Experiment("v3", house_numbers.v3, profile.crop_size, profile.v3_phases)
    return plain.but(augmentation=Augmentation(), label_smoothing=0.1)


def train(run: Run, experiment: Experiment) -> Result:
    """Train and score a model, or take it from the record where the profile says so.

    Whatever has been done before with the same data and settings is reused.
    """
    ablation = experiment.name.startswith("ablation")
    if not (run.profile.trains_ablations if ablation else run.profile.trains_models):
        return run.recorded(experiment.name)

    bundles = {s: run.bundle(s, experiment.size, experiment.padding) for s in run.source.splits}
    test = bundles.pop("test")
    held_out = np.array([is_validation(name) for name in bundles["train"].filenames], bool)
    if held_out.all() or not held_out.any():
        raise InputError(f"{run.source.splits['train'].folder}: too few photos to validate on")
    chosen = [~held_out if s == "train" else np.ones(len(b.labels)) for s, b in bundles.items()]
    training = Examples.of(list(bundles.values()), chosen)
    validation = Examples.of([bundles["train"]], [held_out])

    network = experiment.network(experiment.size)
    start, weights = _starting_point(run, network)
    digests = [bundle.digest for bundle in bundles.values()]
    key = fingerprint(experiment.settings(), describe(network), start, digests, run.seed)
    folder = run.work / "models" / f"{experiment.name}-{key}"
    identity = {"model_folder": folder.name, "test_digest": test.digest}
    if (folder / "model.keras").exists() and (earlier := run.kept(experiment.name, identity)):
        return earlier

    def build() -> keras.Model:
        model = experiment.network(experiment.size)
        model.name = experiment.name
        if weights:
            imagenet.load_weights(model.get_layer("backbone"), weights)
        return model

    task = six_head_task(
        training,
        validation,
        experiment.batch_size,
        experiment.augmentation,
        experiment.label_smoothing,
    )
    model, history = fit(build, task, experiment.phases, folder, run.seed)
    facts = {
        **run.origin(),
        "train_images": len(training),
        "validation_images": len(validation),
        "left_out": [name for bundle in (*bundles.values(), test) for name in bundle.left_out],
        "parameters": model.count_params(),
        "start": start,
        "settings": experiment.settings(),
    }
    facts |= identity | read_json(folder / "machine.json")
    return run.keep(Result(experiment.name, facts, pd.DataFrame(history), predictions(model, test)))


def _starting_point(run: Run, network: keras.Model) -> tuple[str, Path | None]:
    if all(layer.name != "backbone" for layer in network.layers):
        return "scratch", None
    if weights := imagenet.weights_file():
        return "ImageNet", weights
    if run.source.rendered:
        return "random backbone", None
    raise InputError(
        f"The ImageNet weights (huggingface.co/{imagenet.REPOSITORY}) cannot be downloaded. "
        "Connect once, or point HF_HOME at a cache that holds them."
    )

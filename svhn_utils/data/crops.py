"""House numbers as the arrays that V1 to V3 learn from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from svhn_utils.data.bundle import Bundle, cached_bundle
from svhn_utils.data.classified import DataSet, Pictures
from svhn_utils.data.source import Source
from svhn_utils.data.svhn import is_validation
from svhn_utils.errors import InputError
from svhn_utils.preparation import Preparation


@dataclass(kw_only=True)
class Crops(DataSet):
    validation: Pictures
    size: int
    padding: float | None

    @property
    def view(self) -> str:
        return ", whole photo" if self.padding is None else ", crop"

    def describe(self) -> str:
        return self.note


def load(source: Source, cache: Path, size: int, padding: float | None) -> Crops:
    """`train` takes in the `extra` split, and leaves out the validation photos."""
    bundles = {
        s: cached_bundle(photos, cache, size, padding) for s, photos in source.splits.items()
    }
    everything = _pictures(bundles["train"])
    held_out = np.array([is_validation(name) for name in everything.names], bool)
    if held_out.all() or not held_out.any():
        raise InputError(f"{source.splits['train'].folder}: too few photos to validate on")
    train = everything[~held_out]
    if extra := bundles.get("extra"):
        train = Pictures.of(
            np.concatenate([train.names, extra.filenames]),
            np.concatenate([train.images, extra.images]),
            np.concatenate([train.labels, extra.labels]),
        )
    return Crops(
        source.name, (), train, _pictures(bundles["test"]), Preparation(size), source.describe(),
        source.rendered, (size, padding),
        validation=everything[held_out], size=size, padding=padding,
    )  # fmt: skip


def _pictures(bundle: Bundle) -> Pictures:
    return Pictures.of(bundle.filenames, bundle.images, bundle.labels)

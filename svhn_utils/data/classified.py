"""The one form in which every classifier gets its data."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from svhn_utils.errors import InputError
from svhn_utils.files import fingerprint
from svhn_utils.images import Pixels
from svhn_utils.parallel import in_parallel
from svhn_utils.preparation import Preparation


class AbsentError(InputError):
    """A data set is not there, as opposed to damaged. The message says how to get it."""


@dataclass(frozen=True)
class Pictures:
    names: NDArray[np.str_]
    images: Pixels  # prepared: pictures x side x side x channels
    labels: NDArray[np.int64]
    groups: NDArray[Any]  # the photo, track or writer; a split keeps each group together

    @classmethod
    def of(cls, names: Any, images: Any, labels: Any, groups: Any = None) -> "Pictures":
        groups = np.arange(len(names)) if groups is None else np.asarray(groups)
        return cls(np.asarray(names), np.asarray(images), np.asarray(labels, np.int64), groups)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, which: Any) -> "Pictures":
        return Pictures(*(column[which] for column in vars(self).values()))

    def digest(self) -> str:
        return fingerprint([zlib.crc32(np.ascontiguousarray(c).data) for c in vars(self).values()])

    def split(
        self, share: float, by_group: bool = True, seed: int = 0
    ) -> "tuple[Pictures, Pictures]":
        """The rest, and about `share` held out: from each class, where groups keep to one."""
        if not 0 < share < 1:
            raise InputError(f"a held-out share must lie between 0 and 1, not {share}")
        groups = self.groups if by_group else np.arange(len(self))
        _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
        one_class_each = np.array_equal(self.labels[first][group_of], self.labels)
        strata = self.labels[first] * one_class_each
        held, rng = np.zeros(len(first), bool), np.random.default_rng(seed)
        for stratum in np.unique(strata):
            members = rng.permutation(np.flatnonzero(strata == stratum))
            held[members[: min(max(round(share * len(members)), 1), len(members) - 1)]] = True
        return self[~held[group_of]], self[held[group_of]]


@dataclass(frozen=True)
class DataSet:
    name: str
    classes: tuple[str, ...]
    train: Pictures
    test: Pictures
    preparation: Preparation
    note: str = ""  # where it differs from the published set
    rendered: bool = False

    def describe(self) -> str:
        note = f" ({self.note})" if self.note else ""
        return f"{self.name}{note}: {len(self.train):,} training, {len(self.test):,} test pictures"


def load_files(files: Sequence[Path], preparation: Preparation) -> Pixels:
    side = preparation.size + 2 * preparation.margin
    loaded = in_parallel(preparation.load, files)
    bar = tqdm(loaded, "Loading", len(files), leave=False, unit=" pictures", delay=2)
    return np.fromiter(bar, np.dtype((np.uint8, (side, side, 1 if preparation.grey else 3))))

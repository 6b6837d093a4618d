"""The one form in which V1 to V3 and every classifier get their data."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from svhn_utils.data.labels import HEADS
from svhn_utils.errors import InputError
from svhn_utils.files import fingerprint, printable
from svhn_utils.images import Pixels
from svhn_utils.parallel import in_parallel
from svhn_utils.preparation import Preparation

COLUMNS = ("names", "images", "labels", "groups")


class AbsentError(InputError):
    """A data set is not there, as opposed to damaged. The message says how to get it."""


@dataclass(frozen=True)
class Pictures:
    names: NDArray[np.str_]
    images: Pixels  # prepared: pictures x side x side x channels
    labels: NDArray[np.int64]  # a class, or the six places of a house number
    groups: NDArray[Any]  # the photo, track or writer; a split keeps each group together
    classes: int = 0
    held_out: tuple[Any, ...] = ()  # the settings of the split that made it

    @classmethod
    def of(cls, names: Any, images: Any, labels: Any, groups: Any = None) -> Pictures:
        groups = np.arange(len(names)) if groups is None else np.asarray(groups)
        return cls(np.asarray(names), np.asarray(images), np.asarray(labels, np.int64), groups)

    @classmethod
    def blank(cls, shape: tuple[int, ...], classes: int) -> Pictures:
        labels = np.arange(classes).repeat(2)
        return cls.of(labels.astype(str), np.zeros((len(labels), *shape), np.uint8), labels)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, which: Any) -> Pictures:
        return replace(self, **{column: getattr(self, column)[which] for column in COLUMNS})

    def digest(self) -> str:
        columns = (np.ascontiguousarray(getattr(self, column)) for column in COLUMNS)
        return fingerprint([zlib.crc32(column.data) for column in columns], self.images.shape)

    def one_hot(self, labels: Any) -> Any:
        """What a network learns to give. Heads go by name, because Keras sorts them."""
        if labels.ndim == 1:
            return np.eye(self.classes, dtype=np.float32)[labels]
        sizes = enumerate(HEADS.items())
        return {head: np.eye(size, dtype=np.float32)[labels[:, n]] for n, (head, size) in sizes}

    def split(
        self, share: float, by_group: bool = True, seed: int = 0
    ) -> tuple[Pictures, Pictures]:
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
        marked = replace(self, held_out=(share, by_group, seed))
        return marked[~held[group_of]], marked[held[group_of]]


@dataclass
class DataSet:
    name: str
    classes: tuple[str, ...]  # none for house numbers
    train: Pictures
    test: Pictures
    preparation: Preparation
    note: str = ""  # where it differs from the published set
    rendered: bool = False
    settings: tuple[Any, ...] = ()  # with which it was loaded
    absent: str = ""  # why its pictures are blanks
    validation: Pictures | None = None  # if it comes with a split of its own

    def __post_init__(self) -> None:
        self.train = replace(self.train, classes=len(self.classes))
        self.test = replace(self.test, classes=len(self.classes))
        if self.validation:
            self.validation = replace(self.validation, classes=len(self.classes))

    @property
    def view(self) -> str:
        """What a model's title must say of its input."""
        return ""

    def describe(self) -> str:
        note = f" ({self.note})" if self.note else ""
        return f"{self.name}{note}: {len(self.train):,} training, {len(self.test):,} test pictures"


def load_files(files: Sequence[Path], preparation: Preparation) -> Pixels:
    """The error names every file that cannot be read, so that one round of mending is enough."""
    faults = []

    def load(file: Path) -> Pixels:
        try:
            return preparation.load(file)
        except InputError as error:
            faults.append(printable(str(error)))
            return np.zeros(preparation.shape, np.uint8)

    loaded = in_parallel(load, files)
    bar = tqdm(loaded, "Loading", len(files), leave=False, unit=" pictures", delay=2)
    images = np.fromiter(bar, np.dtype((np.uint8, preparation.shape)))
    if faults:
        raise InputError("\n".join(sorted(faults)))
    return np.asarray(images, np.uint8)


def sample(pictures: Pictures, most: int) -> Pictures:
    """About `most` of them, with each class in its own share."""
    return pictures.split(most / len(pictures), False)[1] if len(pictures) > most else pictures

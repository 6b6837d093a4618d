"""Pictures sorted into one folder for each class."""

from pathlib import Path

from svhn_utils.data.classified import DataSet, Pictures, load_files
from svhn_utils.errors import InputError
from svhn_utils.folders import find_child, find_pictures, subfolders
from svhn_utils.preparation import Preparation

TEST_SHARE = 0.2


def load(
    folder: Path,
    preparation: Preparation,
    most_classes: int | None = None,
    test_share: float | None = None,
    seed: int = 0,
) -> DataSet:
    """Uses `train/` and `test/` if they are there and no `test_share` is given; else it splits."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    train = find_child(folder, "train") or find_child(folder, "training")
    test = find_child(folder, "test") or find_child(folder, "testing")
    if not (train and train.is_dir() and subfolders(train)):  # "train" may be a class of vehicle
        train, test = folder, None
    training = _listing(train)
    if len(training) < 2:
        raise InputError(f"{train}: holds only the class {next(iter(training))}; two are needed")
    testing = _listing(test) if test else {}
    if test and (unknown := sorted(testing.keys() - training.keys())):
        raise InputError(f"{test / unknown[0]}: {train} has no such class")
    classes = tuple(training)[:most_classes]

    def pictures(*listings: dict[str, list[Path]]) -> Pictures:
        pairs = [(f, n) for n, c in enumerate(classes) for ls in listings for f in ls.get(c, ())]
        files = [file for file, _ in pairs]
        names = [file.relative_to(folder).as_posix() for file in files]
        return Pictures.of(names, load_files(files, preparation), [label for _, label in pairs])

    if testing and test_share is None:
        parts = pictures(training), pictures(testing)
    else:
        parts = pictures(training, testing).split(test_share or TEST_SHARE, seed=seed)
    if not len(parts[1]) or len(parts[0]) == len(classes):
        raise InputError(
            f"{folder}: too few pictures to train, validate and test; give each class 3"
        )
    return DataSet(folder.resolve().name, classes, *parts, preparation)


def _listing(folder: Path) -> dict[str, list[Path]]:
    listing = {child.name: list(find_pictures([child])) for child in subfolders(folder)}
    if not listing:
        raise InputError(f"{folder}: holds no class folders; put each class's pictures in its own")
    for name, files in listing.items():
        if not files:
            raise InputError(f"{folder / name}: this class has no pictures")
    return listing

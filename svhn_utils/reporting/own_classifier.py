"""What `svhn train-classifier` says about a user's pictures, and about the model that it kept."""

from pathlib import Path

import numpy as np

from svhn_utils.data.classified import DataSet, Pictures
from svhn_utils.files import printable
from svhn_utils.metrics import describe_accuracy
from svhn_utils.reporting import plots, style
from svhn_utils.results import Result

MOST_NAMED = 20


def describe_split(data: DataSet, validation: Pictures) -> str:
    lines = [
        f"{len(data.classes):,} classes: {_some(list(data.classes))}",
        f"{len(data.train):,} pictures to train on, {len(validation):,} to validate and "
        f"{len(data.test):,} to test",
    ]
    learnt = {
        hash(image.tobytes()): name
        for part in (validation, data.train)
        for image, name in zip(part.images, part.names, strict=True)
    }
    copies = [
        f"{name} = {learnt[key]}"
        for image, name in zip(data.test.images, data.test.names, strict=True)
        if (key := hash(image.tobytes())) in learnt
    ]
    if copies:
        lines.append(f"In both test and training, which flatters the score: {_some(copies)}")
    if untested := np.delete(data.classes, np.unique(data.test.labels)).tolist():
        lines.append(f"Classes with no test picture: {_some(untested)}")
    return "\n".join(lines)


def describe_result(result: Result) -> str:
    truth, counts = result.predictions.truth, result.facts["classes"]
    by_class = result.correct.groupby(truth, sort=False)
    width = max(len(printable(name)) for name in counts)
    lines = [f"Kept the {result.name} network"] + [
        f"  {printable(str(name)):{width}} {hits.mean():6.1%}  ({hits.sum():,} of {len(hits):,})"
        for name, hits in by_class
    ]
    commonest = max(counts, key=counts.get)
    lines += [
        f"Mean of the classes {by_class.mean().mean():.1%}; always answering "
        f"{printable(commonest)} would score {(truth == commonest).mean():.1%}",
        f"Test accuracy {describe_accuracy(result.correct)}",
    ]
    return "\n".join(lines)


def save_plots(result: Result, folder: Path) -> None:
    style.apply()
    for name, plot in (("curves", plots.curves([result])), ("confusion", plots.confusions(result))):
        plot.savefig(folder / f"{name}.png", dpi=160)


def _some(names: list[str]) -> str:
    more = f", and {len(names) - MOST_NAMED:,} more" * (len(names) > MOST_NAMED)
    return ", ".join(map(printable, names[:MOST_NAMED])) + more

"""Test accuracy by group and by head of a six-headed model, and a classifier's mistakes."""

import numpy as np
import pandas as pd

from svhn_utils.class_names import glyphs
from svhn_utils.data import labels
from svhn_utils.metrics import accuracy_interval
from svhn_utils.results import Result


def accuracy_by(correct: pd.Series, groups: pd.Series) -> pd.DataFrame:
    """Accuracy, its 95% interval and the count, for each group."""
    rows = {
        name: (*accuracy_interval(hits), len(hits))
        for name, hits in correct.groupby(groups, observed=True)
    }
    return pd.DataFrame.from_dict(rows, "index", columns=["accuracy", "low", "high", "count"])


def head_choices(result: Result) -> pd.DataFrame:
    """A row for each head and photo: the class that it chose, and the right one ("." is empty)."""
    wanted = [labels.spell(labels.encode(number)) for number in result.predictions.truth]
    names = [head.replace("_", " ").capitalize() for head in labels.HEADS]
    return pd.DataFrame(
        {
            "head": pd.Categorical(np.tile(names, len(wanted)), names),
            "chosen": list("".join(result.predictions.heads)),
            "wanted": list("".join(wanted)),
        }
    )


def head_accuracy(result: Result, filled_only: bool = False) -> pd.DataFrame:
    choices = head_choices(result)
    if filled_only:
        choices = choices[choices.wanted != "."]
    return accuracy_by(choices.chosen == choices.wanted, choices["head"])


def digit_accuracy(result: Result) -> pd.DataFrame:
    """How often each digit is named by the head of its place."""
    choices = head_choices(result).query("head != 'Length' and wanted != '.'")
    return accuracy_by(choices.chosen == choices.wanted, choices.wanted)


def shown_names(result: Result) -> dict[str, str]:
    classes = list(result.facts["classes"])
    return glyphs(classes) or {name: name for name in classes}


def commonest_mistakes(result: Result, count: int) -> pd.Series:
    wrong, names = result.predictions[~result.correct], shown_names(result)
    pairs = [f"{names[row.truth]} as {names[row.prediction]}" for row in wrong.itertuples()]
    return pd.Series(pairs, dtype=str).value_counts().head(count)

"""Taking a model's test predictions apart."""

import numpy as np
import pandas as pd

from svhn_utils.data import labels
from svhn_utils.metrics import accuracy_interval
from svhn_utils.results import Result

DIGITS = list("0123456789")
ERROR_KINDS = ("One wrong digit", "Several wrong digits", "Too few digits", "Too many digits")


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


def error_kinds(result: Result) -> pd.Series:
    """How many wrong readings are of each kind."""

    def kind(read: str, truth: str) -> str:
        if len(read) != len(truth):
            return ERROR_KINDS[2 if len(read) < len(truth) else 3]
        return ERROR_KINDS[sum(a != b for a, b in zip(read, truth, strict=True)) > 1]

    wrong = result.predictions[~result.correct]
    kinds = pd.Series(list(map(kind, wrong.prediction, wrong.truth)), dtype=str)
    return kinds.value_counts().reindex(ERROR_KINDS, fill_value=0)


def confusion(result: Result) -> pd.DataFrame:
    """True digit against digit read, in the readings of the right length, where places line up."""
    table = result.predictions
    lined_up = table[table.prediction.str.len() == table.truth.str.len()]
    truth, read = (list(map(int, "".join(lined_up[side]))) for side in ("truth", "prediction"))
    counts = np.zeros((10, 10), int)
    np.add.at(counts, (truth, read), 1)
    return pd.DataFrame(counts, DIGITS, DIGITS)


def worst_confusions(result: Result, count: int = 3) -> list[str]:
    pairs = confusion(result).stack().sort_values(ascending=False, kind="stable")
    wrong = [f"{truth} read as {read} ({n})" for (truth, read), n in pairs.items() if truth != read]
    return wrong[:count]


def fifths(values: pd.Series) -> pd.Series:
    """Five groups of about equal size, named by their range."""
    groups = pd.qcut(values.round(), 5, duplicates="drop")
    return groups.cat.rename_categories(lambda g: f"{np.floor(g.left) + 1:.0f}–{g.right:.0f}")


def longest_common(by_length: pd.DataFrame) -> int:
    """The greatest length that has enough photos for its accuracy to mean something."""
    enough = min(100, by_length["count"].max())
    return int(by_length.index[by_length["count"] >= enough].max())

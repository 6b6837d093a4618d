"""Two classifiers as one: for each picture, the surer of them answers."""

import pandas as pd

from svhn_utils.files import fingerprint
from svhn_utils.reporting.wording import each
from svhn_utils.results import Result
from svhn_utils.run import Run
from svhn_utils.training.recipe import digests


def surer_of(first: Result, second: Result) -> pd.DataFrame:
    surer = first.predictions.confidence >= second.predictions.confidence
    return first.predictions.where(surer, second.predictions, axis="index")


def committee_of(run: Run, name: str, first: Result, second: Result) -> list[Result]:
    """The two, and their committee. Confidences compare only at equal label smoothing."""
    members = [first, second]

    def make() -> Result:
        facts = second.facts | {"val_accuracy": None, "hardware": each(members, "hardware")}
        facts["parameters"] += first.facts["parameters"]
        history = pd.concat([second.history, first.history])
        return Result(name, facts, history, surer_of(first, second))

    recipe, _ = digests({"rule": surer_of, "members": [m.facts["recipe"] for m in members]})
    key = fingerprint(recipe, [member.facts.get("key") for member in members])
    return [*members, run.settle(name, "Committee with ResNet-18", recipe, key, make)]

"""Names and phrases that follow from the results, so that prose stays true under any profile."""

import re
from collections.abc import Iterable

import pandas as pd

from svhn_utils.metrics import accuracy_interval, paired_gap
from svhn_utils.results import Result

RENDERED = "RENDERED DATA, NOT SVHN"


def title(result: Result) -> str:
    marks = {
        "recorded": result.recorded,
        "rendered data": result.facts["rendered"],
        "random backbone": result.facts["start"] == "random backbone",
    }
    notes = ", ".join(mark for mark, applies in marks.items() if applies)
    name: str = result.facts.get("title", result.name)
    return name + (f" ({notes})" if notes else "")


def score(result: Result) -> str:
    accuracy, low, high = accuracy_interval(result.correct)
    form = ".2%" if accuracy > 0.97 else ".1%"
    return f"{accuracy:{form}} (95% interval {low:{form}} to {high:{form}})"


def gap(first: Result, second: Result) -> str:
    """`first` against `second`, such as "3.1 ± 0.4 points higher"."""
    sides = (r.predictions.assign(hit=r.correct)[["file", "truth", "hit"]] for r in (first, second))
    # By photo: V4 reads the numbers that are too long for V1 to V3.
    pairs = pd.merge(*(side.drop_duplicates("file") for side in sides), on=["file", "truth"])
    if pairs.empty:
        return "not comparable, having other test pictures"
    difference, margin = paired_gap(pairs.hit_x, pairs.hit_y)
    form = ".2f" if margin < 0.003 else ".1f"
    size = f"{100 * abs(difference):{form}} ± {100 * margin:{form}} points"
    if abs(difference) <= margin:
        return f"no different within the noise ({size})"
    return f"{size} {'higher' if difference > 0 else 'lower'}"


def provenance(results: Iterable[Result]) -> list[str]:
    """Data, training-set size and hardware, once for each run and data set."""
    groups: dict[tuple[str, str, str, str], list[Result]] = {}
    for result in results:
        facts = result.facts
        origin = "From the record" if result.recorded else "This run"
        start = "; backbone from RANDOM weights" if facts["start"] == "random backbone" else ""
        groups.setdefault((origin, facts["profile"], facts["source"], start), []).append(result)
    return [
        f"{origin} ({profile}, seed {each(group, 'seed')}). {source}; "
        f"{each(group, 'train_images', ',')} fitted{start}. {each(group, 'hardware')}."
        for (origin, profile, source, start), group in groups.items()
    ]


def each(results: Iterable[Result], fact: str, form: str = "") -> str:
    return " or ".join(format(value, form) for value in sorted({r.facts[fact] for r in results}))


def as_text(value: object) -> str:
    """Escape a value so that Markdown shows it as it is."""
    return re.sub(r"([\\`*_{}\[\]<>#|!$~^&@])", r"\\\1", " ".join(str(value).split()))

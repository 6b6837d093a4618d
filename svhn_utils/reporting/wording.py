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


def distinct(results: Iterable[Result]) -> list[Result]:
    """Without any that only repeats an earlier one, as a run's V4 does if it is the shipped one."""
    first: dict[str, Result] = {}
    for result in results:
        first.setdefault(result.predictions.to_csv(), result)
    return list(first.values())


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
    """Data, training-set size and hardware, in plain words."""
    groups: dict[tuple[str, str, str], list[Result]] = {}
    for result in results:
        facts = result.facts
        run = f"{'the recorded' if result.recorded else 'a'} {facts['profile']} run"
        run += ", from a RANDOM backbone" if facts["start"] == "random backbone" else ""
        groups.setdefault((facts["source"], facts["hardware"], run), []).append(result)
    lines, said = [], ""
    for (source, hardware, run), group in sorted(groups.items()):
        names = [*dict.fromkeys(r.facts.get("title", r.name).partition(":")[0] for r in group)]
        who = "; ".join(names[:3]) + f"; and {len(names) - 3} more" * (len(names) > 3)
        lines += [f"The data is {source}."] * (source != said)
        lines.append(
            (f"{who}: learnt" if len(groups) > 1 else "Learnt")
            + f" from {each(group, 'train_images', ',')} pictures in {run}, with seed "
            f"{each(group, 'seed')}, on {hardware}."
        )
        said = source
    return lines


def each(results: Iterable[Result], fact: str, form: str = "") -> str:
    values = (format(value, form) for value in sorted({r.facts[fact] for r in results}))
    return " or ".join(dict.fromkeys(part for value in values for part in value.split(" or ")))


def as_text(value: object) -> str:
    """Escape a value so that Markdown shows it as it is."""
    escaped = re.sub(r"([\\`*_{}<>#|!$~^&@])", r"\\\1", " ".join(str(value).split()))
    return escaped.replace("[", "&#91;").replace("]", "&#93;")  # a backslash would start maths

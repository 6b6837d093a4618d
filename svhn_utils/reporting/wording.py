"""Names and phrases that follow from the results, so that prose stays true under any profile."""

import re
from collections.abc import Iterable
from typing import Any

from svhn_utils.metrics import accuracy_interval, paired_gap
from svhn_utils.results import Result

RENDERED = "RENDERED DATA, NOT SVHN"
TITLES = {
    "v1": "V1: plain CNN, whole photo",
    "v2": "V2: frozen EfficientNetB0, crop",
    "v3": "V3: fine-tuned EfficientNetB0, crop",
    "v4-crop": "V4: reader, crop",
    "v4-photo": "V4: locator and reader, whole photo",
    "v4-crop-shipped": "V4 as shipped, crop",
    "v4-photo-shipped": "V4 as shipped, whole photo",
    "ablation-v4-reference": "Muon, all kinds of example",
    "ablation-v4-adamw": "AdamW instead",
    "ablation-v4-real": "Real crops only",
    "ablation-reference": "Cropped, fine-tuned, smoothed",
    "ablation-uncropped": "Not cropped",
    "ablation-frozen": "Backbone frozen",
    "ablation-unsmoothed": "No label smoothing",
}


def title(result: Result) -> str:
    marks = {
        "recorded": result.recorded,
        "rendered data": result.facts["rendered"],
        "random backbone": result.facts["start"] == "random backbone",
    }
    notes = ", ".join(mark for mark, applies in marks.items() if applies)
    name: str = result.facts.get("title") or TITLES.get(result.name, result.name)
    return name + (f" ({notes})" if notes else "")


def score(result: Result) -> str:
    accuracy, low, high = accuracy_interval(result.correct)
    form = ".2%" if accuracy > 0.97 else ".1%"
    return f"{accuracy:{form}} (95% interval {low:{form}} to {high:{form}})"


def gap(first: Result, second: Result) -> str:
    """`first` against `second`, such as "3.1 ± 0.4 points higher"."""
    difference, margin = paired_gap(first.correct, second.correct)
    form = ".2f" if margin < 0.003 else ".1f"
    size = f"{100 * abs(difference):{form}} ± {100 * margin:{form}} points"
    if abs(difference) <= margin:
        return f"no different within the noise ({size})"
    return f"{size} {'higher' if difference > 0 else 'lower'}"


def provenance(results: Iterable[Result]) -> list[str]:
    """Data, training-set size and hardware, once for each run and data set."""
    groups: dict[tuple[str, str, str, str], list[dict[str, Any]]] = {}
    for result in results:
        facts = result.facts
        origin = "From the record" if result.recorded else "This run"
        start = "; backbone from RANDOM weights" if facts["start"] == "random backbone" else ""
        groups.setdefault((origin, facts["profile"], facts["source"], start), []).append(facts)

    def each(group: list[dict[str, Any]], key: str, form: str = "") -> str:
        return " or ".join(format(value, form) for value in sorted({facts[key] for facts in group}))

    return [
        f"{origin} ({profile}, seed {each(group, 'seed')}). {source}; "
        f"{each(group, 'train_images', ',')} fitted{start}. {each(group, 'hardware')}."
        for (origin, profile, source, start), group in groups.items()
    ]


def as_text(value: object) -> str:
    """Escape a value so that Markdown shows it as it is."""
    return re.sub(r"([\\`*_{}\[\]<>#|!$~^&@])", r"\\\1", " ".join(str(value).split()))

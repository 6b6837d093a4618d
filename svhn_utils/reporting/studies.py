"""What each companion study shows of its data and of a classifier's mistakes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from svhn_utils.data.classified import DataSet
from svhn_utils.images import Pixels
from svhn_utils.reporting import explore, plots
from svhn_utils.reporting.analysis import shown_names
from svhn_utils.reporting.page import Page
from svhn_utils.reporting.published import Published
from svhn_utils.reporting.style import panels, type_size
from svhn_utils.reporting.wording import as_text, gap, score, title
from svhn_utils.results import Result


def show_data(page: Page, study: str, data: DataSet, result: Result) -> None:
    """Samples, and class balance."""
    names, train = shown_names(result), data.train
    if data.absent and page.run.photos:
        page.say(
            f"**This data set is absent.** {as_text(data.absent)} Until then, this chapter shows "
            "the recorded run, and no pictures."
        )
    members = [np.flatnonzero(train.labels == n) for n in np.unique(train.labels)]
    picks = np.linspace(0, len(members) - 1, min(len(members), 20)).astype(int)
    chosen = train[[members[n][len(members[n]) // 2] for n in picks]]
    classes = [names.get(data.classes[n], data.classes[n]) for n in chosen.labels]
    rows = [] if data.absent else list(zip(chosen.images, classes, strict=True))
    _gallery(page, rows, f"{study}_samples", "Training pictures, as the networks get them.", result)

    counts = pd.Series(result.facts["classes"])
    tested = result.predictions.truth.value_counts().reindex(counts.index, fill_value=0)
    worded, size = max(map(len, names.values())) > 2, type_size("".join(names.values()))
    rows_needed = 1 if size < 10 else -(-len(names) // 25)  # a hundred characters take four
    figure, axes = panels(
        rows_needed, 1, (3.4 if worded else 1.1 + 1.1 * rows_needed), squeeze=False, sharey=True
    )
    for axis, part in zip(
        axes.flat, np.array_split(np.arange(len(names)), rows_needed), strict=True
    ):
        axis.bar(part - 0.2, counts.iloc[part], 0.4, label="Training", linewidth=0)
        axis.bar(part + 0.2, tested.iloc[part], 0.4, label="Test", linewidth=0)
        axis.set_xticks(
            part, np.array([*names.values()])[part], rotation=90 * worded, size=size - 1
        )
        axis.set(ylabel="Pictures", xlim=(part[0] - 0.7, part[-1] + 0.7))
        axis.grid(False, axis="x")
    figure.legend(*axis.get_legend_handles_labels(), loc="outside upper right", ncols=2)
    page.figure(
        figure, f"{study}_balance", f"Pictures in each of the {len(names)} classes.", [result]
    )


def show_jitter(page: Page, study: str, data: DataSet, jitter: Any, result: Result) -> None:
    def draw() -> plots.Figure:
        if hasattr(jitter, "weights"):  # a Keras layer
            return explore.augmented(data.train.images, jitter)
        rng = np.random.default_rng(0)
        return explore.augmented(data.train.images, lambda images: jitter(images, rng, 0))

    if not (data.absent and page.run.photos):
        page.gallery(draw, f"{study}_jitter", "What the jitter does to a picture.", [result])


def show_curves(page: Page, name: str, results: Sequence[Result]) -> None:
    last = all(result.kept_epoch.epoch == len(result.history) for result in results)
    kept = "the last" if last else "the best on validation"
    caption = f"Loss and validation error. A star marks the epoch that was kept, {kept}."
    page.figure(plots.curves(results, as_errors=True), name, caption, results)


def show_results(page: Page, study: str, own: list[Result], others: Sequence[Published]) -> None:
    """Beside published figures and, in a short run, the record."""
    shown = [*own, *page.run.beside(result.name for result in own if not result.recorded)]
    caption = "Test error with 95% intervals, beside published figures."
    page.figure(plots.comparison(shown, others, as_errors=True), f"{study}_results", caption, shown)


def about_committee(alone: Result, pretrained: Result, committee: Result) -> str:
    first, second = ~alone.correct, ~pretrained.correct
    return f"""
    Against the network from scratch, ResNet-18 alone is {gap(pretrained, alone)}. They make
    {first.sum():,} and {second.sum():,} mistakes, and both miss {(first & second).sum():,}
    pictures. The committee scores {score(committee)}, which is
    {gap(committee, alone)}{" (recorded)" * committee.recorded}."""


def show_mistakes(page: Page, study: str, data: DataSet, result: Result) -> None:
    """What it confuses, and its surest mistakes."""
    names, table = shown_names(result), result.predictions
    caption = f"{title(result)}: which classes it confuses on the test set."
    page.figure(plots.confusions(result), f"{study}_confusion", caption, [result])
    rows = [
        (picture, f"{names[row.truth]}\nas {names[row.prediction]}")
        for row in table[~result.correct].nlargest(20, "confidence").itertuples()
        if (picture := picture_of(data, row.file, row.truth)) is not None
    ]
    caption = "Its surest mistakes: the label, and what it said."
    _gallery(page, rows, f"{study}_mistakes", caption, result)


def picture_of(data: DataSet, name: str, truth: str) -> Pixels | None:
    """A test picture; None too if the record was made from another copy of the data."""
    found = data.test[data.test.names == name]
    present = not data.absent and len(found) and data.classes[found.labels[0]] == truth
    return np.asarray(found.images[0]) if present else None


def _gallery(
    page: Page, rows: list[tuple[Pixels, str]], name: str, caption: str, of: Result
) -> None:
    pictures, titles = [row[0] for row in rows], [row[1] for row in rows]
    columns = (
        7 if type_size("".join(titles)) > 10 else 10 if max(map(len, titles), default=0) < 9 else 4
    )
    if rows or not page.run.photos:
        page.gallery(
            lambda: explore.gallery(pictures, titles, columns, 0.9 if columns == 7 else 0.68),
            name,
            caption,
            [of],
        )

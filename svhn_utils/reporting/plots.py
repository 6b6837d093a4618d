"""The plots that more than one notebook draws."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from svhn_utils import metrics
from svhn_utils.reporting import analysis
from svhn_utils.reporting.published import Published
from svhn_utils.reporting.style import BLUE, GREY, ORANGE, SKY, as_percent, panels, type_size
from svhn_utils.reporting.wording import title
from svhn_utils.results import Result


def curves(results: Sequence[Result], measure: str = "", as_errors: bool = False) -> Figure:
    """Loss and validation by epoch; a star marks the epoch kept. Near 100%, errors show more.

    A single result also gets its validation loss, its further scores and its phases.
    """
    figure, (loss, scores) = panels(1, 2, 3 + 0.1 * len(results))
    for result in results:
        epochs, alone = result.history, len(results) == 1
        losses = (
            {"loss": "Training", "val_loss": "Validation"} if alone else {"loss": title(result)}
        )
        measures = {"val_accuracy": measure or "Validation"}
        measures |= {"val_length": "Length head", "val_mixed": "Training mix"} if alone else {}
        for column in (column for column in losses if column in epochs):
            loss.plot(epochs.epoch, epochs[column], marker=".", label=losses[column])
        shares = epochs.filter(list(measures))
        if as_errors:  # a log scale has no place for zero
            shares = (1 - shares).clip(0.5 / result.facts["validation_images"])
        for column in shares:
            scores.plot(epochs.epoch, shares[column], marker=".", label=measures[column])
        scores.plot(
            result.kept_epoch.epoch, shares.val_accuracy[result.kept_epoch.name], "k*", ms=9
        )
    loss.set(xlabel="Epoch", ylabel="Loss" if alone else "Training loss")
    scores.set(xlabel="Epoch", ylabel=f"Validation {'error' if as_errors else 'accuracy'}")
    if as_errors:
        _log_scale(loss, 1, "")
        _log_scale(scores, 100, "%")
    else:
        loss.set_ylim(0)
        scores.set_ylim(0, 1.03)
        as_percent(scores.yaxis)
    for axis in (loss, scores):
        axis.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if alone:
            axis.legend()
            _mark_phases(axis, epochs)
    if not alone:
        figure.legend(*loss.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def _log_scale(axis: Axes, factor: int, unit: str) -> None:
    axis.set_yscale("log")
    low, high = axis.get_ylim()
    ticks = (1, 2, 5) if high > 8 * low else (1, 1.5, 2, 3, 4, 5, 7)
    axis.yaxis.set(major_locator=LogLocator(subs=ticks), minor_formatter=NullFormatter())
    axis.yaxis.set_major_formatter(lambda value, _: f"{factor * value:g}{unit}")


def _mark_phases(axis: Axes, epochs: pd.DataFrame) -> None:
    phases = epochs.groupby("phase", sort=False)
    for index, (phase, rows) in enumerate(phases if len(phases) > 1 else ()):
        start, end = rows.epoch.min() - 0.5, rows.epoch.max() + 0.5
        axis.axvspan(start, end, color=SKY, alpha=0.15 * (index % 2), linewidth=0)
        above = axis.get_xaxis_transform()
        axis.text((start + end) / 2, 1.02, phase, ha="center", size=8, transform=above)


def heads_and_digits(result: Result) -> Figure:
    whole = analysis.accuracy_by(result.correct, pd.Series("Whole", result.correct.index))
    figure, (heads, digits) = panels(1, 2, sharey=True)
    accuracy_bars(heads, pd.concat([analysis.head_accuracy(result), whole]), "Head")
    heads.patches[-1].set_facecolor(ORANGE)
    accuracy_bars(digits, analysis.digit_accuracy(result), "True digit")
    heads.set_ylabel("Test accuracy")
    return figure


def comparison(
    results: Sequence[Result], published: Sequence[Published] = (), as_errors: bool = False
) -> Figure:
    """Accuracy with 95% intervals, and published figures in grey. Near 100%, errors show more."""
    rows = [
        (
            title(r),
            *metrics.accuracy_interval(r.correct ^ as_errors),
            BLUE if r.recorded else ORANGE,
        )
        for r in results
    ]
    for other in published:
        share = 1 - other.accuracy if as_errors else other.accuracy
        rows.append((other.label, share, share, share, GREY))
    figure, axis = panels(height=1.0 + 0.3 * len(rows))
    for place, (_, share, low, high, colour) in enumerate(rows):
        reach = [[share - low], [high - share]] if high > low else None
        axis.barh(place, share, 0.7, xerr=reach, color=colour)
        axis.annotate(
            f"{share:.{1 + as_errors}%}", (high, place), (4, -3), textcoords="offset points"
        )
    axis.set_yticks(range(len(rows)), [row[0].replace(" (rendered", "\n(rendered") for row in rows])
    if as_errors:
        axis.set(xlabel="Test error (shorter is better)", xlim=(0, 1.15 * max(r[3] for r in rows)))
    else:
        axis.set(xlabel="Whole-number accuracy on the test set", xlim=(0, 1.1))
    axis.invert_yaxis()
    axis.grid(False, axis="y")
    as_percent(axis.xaxis)
    origins = {ORANGE: "This run", BLUE: "The record", GREY: "Published"}
    used = [Patch(color=c, label=name) for c, name in origins.items() if c in {r[-1] for r in rows}]
    if len(used) > 1:
        figure.legend(handles=used, loc="outside upper right", ncols=3)
    return figure


def confusion_matrix(axis: Axes, table: pd.DataFrame) -> None:
    mistakes = table.mask(np.eye(len(table), dtype=bool), 0)  # the diagonal would drown the colours
    sns.heatmap(
        mistakes, annot=table, fmt="d", cmap="Blues", cbar=False, annot_kws={"size": 7}, ax=axis
    )
    axis.tick_params(axis="y", rotation=0)


def confusions(result: Result) -> Figure:
    """A classifier's confusion matrix or, for many classes, its largest cells."""
    names, table = analysis.shown_names(result), result.predictions
    size = type_size("".join(names.values()))
    figure, axis = panels(height=1.6 + size / 5.5)
    if len(names) <= 12:
        counts = pd.crosstab(table.truth, table.prediction)
        confusion_matrix(axis, counts.reindex(index=[*names], columns=[*names], fill_value=0))
        axis.set(xlabel="Class given", ylabel="True class")
    else:
        pairs = analysis.commonest_mistakes(result, 12)
        axis.bar_label(axis.barh(pairs.index, pairs), padding=2)
        axis.set(xlabel="Test pictures", ylabel="Taken wrongly")
        axis.xaxis.get_major_locator().set_params(integer=True)
        axis.invert_yaxis()
        axis.grid(False, axis="y")
    axis.tick_params(axis="y", labelsize=size)
    return figure


def reliability(results: Sequence[Result]) -> Figure:
    figure, (curve, spread) = panels(1, 2, 3.3)
    curve.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    for result in results:
        confidence = result.predictions.confidence
        stated, accuracy, counts = metrics.reliability(confidence, result.correct)
        solid = counts >= min(10, int(counts.max()))  # a bin of a few photos is only noise
        error = metrics.calibration_error(confidence, result.correct)
        label = f"{title(result)}: calibration error {error:.3f}"
        curve.plot(stated[solid], accuracy[solid], marker="o", label=label)
        spread.hist(confidence, np.linspace(0, 1, 31), histtype="step", linewidth=1.5)
    curve.set(xlabel="Stated confidence", ylabel="Share that is right")
    spread.set(xlabel="Stated confidence", ylabel="Test photos")
    for axis in (curve.xaxis, curve.yaxis, spread.xaxis):
        as_percent(axis)
    figure.legend(loc="outside upper center")
    return figure


def accuracy_bars(axis: Axes, table: pd.DataFrame, label: str) -> None:
    reach = (table.accuracy - table.low, table.high - table.accuracy)
    axis.bar(table.index.astype(str), table.accuracy, yerr=reach, color=BLUE)
    for place, row in enumerate(table.itertuples()):
        axis.text(place, row.high + 0.015, f"{100 * row.accuracy:.1f}", ha="center", size=7)
    axis.set(xlabel=label, ylim=(0, 1.08))
    axis.tick_params(axis="x", labelsize=7)
    axis.grid(False, axis="x")
    as_percent(axis.yaxis)

"""Plots of training and of results."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from svhn_utils import metrics
from svhn_utils.reporting import analysis
from svhn_utils.reporting.published import Published
from svhn_utils.reporting.style import BLUE, GREY, ORANGE, SKY, as_percent, panels
from svhn_utils.reporting.wording import title
from svhn_utils.results import Result


def history(result: Result, measure: str = "Whole number") -> Figure:
    """Loss and validation accuracy by epoch, with the phases and the kept epoch marked."""
    epochs = result.history
    phases = epochs.groupby("phase", sort=False)
    figure, (loss, accuracy) = panels(1, 2, 3.1)
    for column, label in (("loss", "Training"), ("val_loss", "Validation")):
        if column in epochs:
            loss.plot(epochs.epoch, epochs[column], marker=".", label=label)
    scores = {"val_accuracy": measure, "val_length": "Length head", "val_mixed": "Training mix"}
    for column, label in scores.items():
        if column in epochs:
            accuracy.plot(epochs.epoch, epochs[column], marker=".", label=label)
    best = result.kept_epoch
    accuracy.plot(best.epoch, best.val_accuracy, "k*", markersize=9, label="Epoch kept")
    loss.set(xlabel="Epoch", ylabel="Loss", ylim=(0, None))
    accuracy.set(xlabel="Epoch", ylabel="Validation accuracy", ylim=(0, 1.03))
    as_percent(accuracy.yaxis)
    for axis in (loss, accuracy):
        axis.legend()
        axis.set_xlim(0.5, len(epochs) + 0.5)
        axis.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        for index, (phase, rows) in enumerate(phases if len(phases) > 1 else ()):
            start, end = rows.epoch.min() - 0.5, rows.epoch.max() + 0.5
            axis.axvspan(start, end, color=SKY, alpha=0.15 * (index % 2), linewidth=0)
            above = axis.get_xaxis_transform()
            axis.text((start + end) / 2, 1.02, phase, ha="center", size=8, transform=above)
    return figure


def heads_and_digits(result: Result) -> Figure:
    whole = analysis.accuracy_by(result.correct, pd.Series("Whole", result.correct.index))
    figure, (heads, digits) = panels(1, 2, sharey=True)
    _bars(heads, pd.concat([analysis.head_accuracy(result), whole]), "Head")
    heads.patches[-1].set_facecolor(ORANGE)
    _bars(digits, analysis.digit_accuracy(result), "True digit")
    heads.set_ylabel("Test accuracy")
    return figure


def accuracy_by_group(tables: Mapping[str, pd.DataFrame]) -> Figure:
    figure, axes = panels(1, len(tables), sharey=True)
    for axis, (label, table) in zip(axes, tables.items(), strict=True):
        _bars(axis, table, label)
    axes[0].set_ylabel("Whole-number accuracy")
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


def errors(result: Result) -> Figure:
    """Kinds of wrong reading, and the confusion matrix."""
    figure, (kinds, matrix) = panels(1, 2, 3.6, width_ratios=(2, 5))
    counts = analysis.error_kinds(result)
    bars = kinds.barh(
        counts.index.str.replace(" dig", "\ndig"), counts, color=[BLUE] * 2 + [ORANGE] * 2
    )
    kinds.bar_label(bars, padding=2)
    kinds.set(xlabel="Wrong readings", xlim=(0, 1.3 * max(counts.max(), 1)))
    kinds.invert_yaxis()
    kinds.grid(False, axis="y")
    confusion_matrix(matrix, analysis.confusion(result))
    matrix.set(xlabel="Digit read", ylabel="True digit")
    return figure


def confusion_matrix(axis: Axes, table: pd.DataFrame) -> None:
    mistakes = table.mask(np.eye(len(table), dtype=bool), 0)  # the diagonal would drown the colours
    sns.heatmap(
        mistakes, annot=table, fmt="d", cmap="Blues", cbar=False, annot_kws={"size": 7}, ax=axis
    )
    axis.tick_params(axis="y", rotation=0)


def reliability(results: Sequence[Result]) -> Figure:
    figure, (curve, spread) = panels(1, 2, 3.3)
    curve.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    for result in results:
        confidence = result.predictions.confidence
        stated, accuracy, counts = metrics.reliability(confidence, result.correct)
        solid = counts >= min(10, counts.max())  # a bin of a few photos is only noise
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


def coverage(results: Sequence[Result]) -> Figure:
    """Accuracy when only the surest readings are given."""
    figure, axis = panels(height=3.3)
    for result in results:
        shares, accuracies = metrics.accuracy_by_coverage(
            result.predictions.confidence, result.correct
        )
        steady = shares >= 0.05  # before that, one mistake swings the curve
        axis.plot(shares[steady], accuracies[steady], label=title(result))
    axis.axhline(0.98, color=GREY, linestyle=":", label="98% right")
    axis.set(xlabel="Share of test photos answered, surest first", ylabel="Accuracy on those")
    as_percent(axis.xaxis)
    as_percent(axis.yaxis)
    axis.legend(loc="lower left")
    return figure


def against_time(results: Sequence[Result], mark: Published) -> Figure:
    figure, axis = panels(height=3.1)
    for result in results:
        axis.plot(
            result.history.minutes.cumsum(),
            result.history.val_accuracy,
            marker=".",
            label=title(result),
        )
    axis.axhline(mark.accuracy, color=GREY, linestyle=":", label=f"{mark.name}, on test")
    axis.set(xlabel="Minutes of training", ylabel="Validation accuracy", xlim=(0, None))
    as_percent(axis.yaxis)
    axis.legend(loc="lower right")
    return figure


def _bars(axis: Axes, table: pd.DataFrame, label: str) -> None:
    reach = (table.accuracy - table.low, table.high - table.accuracy)
    axis.bar(table.index.astype(str), table.accuracy, yerr=reach, color=BLUE)
    for place, row in enumerate(table.itertuples()):
        axis.text(place, row.high + 0.015, f"{100 * row.accuracy:.1f}", ha="center", size=7)
    axis.set(xlabel=label, ylim=(0, 1.08))
    axis.tick_params(axis="x", labelsize=7)
    axis.grid(False, axis="x")
    as_percent(axis.yaxis)

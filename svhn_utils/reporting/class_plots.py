"""Plots for the companion studies, where accuracy is so high that the errors are what to draw."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from svhn_utils.class_names import glyphs
from svhn_utils.images import Pixels
from svhn_utils.reporting import plots
from svhn_utils.reporting.style import BLUE, ORANGE, panels
from svhn_utils.reporting.wording import title
from svhn_utils.results import Result

Ranking = tuple[str, Mapping[str, float], Pixels | None]  # a heading, the top classes, a picture


def shown_names(result: Result) -> dict[str, str]:
    classes = list(result.facts["classes"])
    return glyphs(classes) or {name: name for name in classes}


def balance(result: Result) -> Figure:
    names = shown_names(result)
    counts = pd.Series(result.facts["classes"])
    tested = result.predictions.truth.value_counts().reindex(counts.index, fill_value=0)
    worded = max(map(len, names.values())) > 2
    figure, axis = panels(height=3.4 if worded else 2.2)
    places = np.arange(len(counts))
    axis.bar(places - 0.2, counts, 0.4, label="Training", linewidth=0)
    axis.bar(places + 0.2, tested, 0.4, label="Test", linewidth=0)
    # A hundred characters only fit on two lines.
    labels = ["\n" * (len(names) > 50 and n % 2) + name for n, name in enumerate(names.values())]
    axis.set_xticks(places, labels, rotation=90 * worded, size=7 if len(names) > 12 else None)
    axis.set(xlabel="Class", ylabel="Pictures", xlim=(-0.7, len(counts) - 0.3))
    axis.grid(False, axis="x")
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def curves(results: Sequence[Result]) -> Figure:
    figure, (loss, error) = panels(1, 2, 2.7 + 0.1 * len(results))
    for result in results:
        epochs, kept = result.history, result.kept_epoch
        floor = 0.5 / result.facts["validation_images"]  # a log scale has no place for zero
        loss.plot(epochs.epoch, epochs.loss, marker=".", label=title(result))
        (line,) = error.plot(epochs.epoch, (1 - epochs.val_accuracy).clip(floor), marker=".")
        error.plot(kept.epoch, max(1 - kept.val_accuracy, floor), "*", c=line.get_color(), ms=11)
    loss.set(xlabel="Epoch", ylabel="Training loss", yscale="log")
    error.set(xlabel="Epoch", ylabel="Validation error", yscale="log")
    for axis, form in ((loss, "{:g}".format), (error, lambda share: f"{100 * share:g}%")):
        low, high = axis.get_ylim()
        ticks = (1, 2, 5) if high > 8 * low else (1, 1.5, 2, 3, 4, 5, 7)
        axis.yaxis.set_major_locator(LogLocator(subs=ticks))
        axis.yaxis.set_major_formatter(FuncFormatter(lambda value, _, form=form: form(value)))
        axis.yaxis.set_minor_formatter(NullFormatter())
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def commonest_mistakes(result: Result, count: int) -> pd.Series:
    wrong, names = result.predictions[~result.correct], shown_names(result)
    pairs = [f"{names[row.truth]} as {names[row.prediction]}" for row in wrong.itertuples()]
    return pd.Series(pairs, dtype=str).value_counts().head(count)


def confusion(result: Result) -> Figure:
    """The whole matrix for a few classes; for many, its largest cells off the diagonal."""
    figure, axis = panels(height=3.0)
    classes, table = list(result.facts["classes"]), result.predictions
    if len(classes) <= 12:
        counts = pd.crosstab(table.truth, table.prediction)
        plots.confusion_matrix(axis, counts.reindex(index=classes, columns=classes, fill_value=0))
        axis.set(xlabel="Class given", ylabel="True class")
        return figure
    pairs = commonest_mistakes(result, 12)
    axis.bar_label(axis.barh(pairs.index, pairs), padding=2)
    axis.set(xlabel="Test pictures", ylabel="Taken wrongly")
    axis.xaxis.get_major_locator().set_params(integer=True)
    axis.invert_yaxis()
    axis.grid(False, axis="y")
    return figure


def top_five(rankings: Sequence[Ranking]) -> Figure:
    """A picture's likeliest classes. The bar of the class that its heading names is orange."""
    rows = -(-len(rankings) // 2)
    figure, axes = panels(rows, 4, 1.25 * rows + 0.3, width_ratios=(1, 2, 1, 2), squeeze=False)
    for axis in axes.flat:
        axis.set_axis_off()
    for (frame, bars), (heading, top, picture) in zip(axes.reshape(-1, 2), rankings, strict=False):
        if picture is not None:
            frame.imshow(picture, cmap="gray")
        bars.set_axis_on()
        colours = [ORANGE if name == heading else BLUE for name in top]
        drawn = bars.barh(list(top), list(top.values()), color=colours)
        bars.bar_label(drawn, fmt="{:.0%}", padding=2, size=7)
        bars.set(xlim=(0, 1.25), xticks=[], ylim=(len(top) - 0.4, -0.6))
        bars.set_title(heading, size=8, weight="bold", loc="left")
        bars.tick_params(labelsize=7)
        bars.grid(False)
    for bars in axes[-1, 1::2]:
        bars.set_xlabel("Softmax probability")
    return figure

"""Tables, with their cells formatted for reading."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from svhn_utils.data.labels import PLACES
from svhn_utils.metrics import coverage
from svhn_utils.reporting import analysis
from svhn_utils.reporting.wording import title
from svhn_utils.results import Result
from svhn_utils.training.profiles import Phase


def results(shown: Sequence[Result]) -> pd.DataFrame:
    """The rows of `results.csv`."""
    rows = [(title(result), result.row()) for result in shown]
    return pd.DataFrame(
        {
            "Model": name,
            "Accuracy": f"{row['accuracy']:.2%}",
            "95% interval": f"{100 * row['ci_low']:.1f}–{row['ci_high']:.1%}",
            "Parameters": f"{row['parameters'] / 1e6:.2f} M",
            "Training": f"{row['train_minutes']:.1f} min",
        }
        for name, row in rows
    )


def studies(shown: Sequence[Result]) -> pd.DataFrame:
    table = results(shown).rename(columns={"Accuracy": "Test"})
    table.insert(1, "Validation", [f"{result.row()['val_accuracy']:.2%}" for result in shown])
    return table


def over_seeds(groups: Sequence[Sequence[Result]]) -> pd.DataFrame:
    def spread(runs: Sequence[Result], column: str) -> str:
        scores = pd.Series([100 * run.row()[column] for run in runs])
        return f"{scores.mean():.1f}% ({scores.min():.1f}–{scores.max():.1f})"

    return pd.DataFrame(
        {
            "Set-up": title(runs[0]),
            "Validation": spread(runs, "val_accuracy"),
            "Test": spread(runs, "accuracy"),
        }
        for runs in groups
    )


def companions(shown: Sequence[Result]) -> pd.DataFrame:
    table = results(shown).drop(columns="Parameters")
    table.insert(0, "Data", [result.facts["data"] for result in shown])
    table.insert(2, "Fitted on", [f"{result.facts['train_images']:,}" for result in shown])
    return table


def shape(model: Any) -> pd.DataFrame:
    """A Keras model's layers, less the many activations and norms between its convolutions."""
    return pd.DataFrame(
        {
            "Layer": layer.name,
            "Kind": f"{len(layer.layers)} layers"
            if hasattr(layer, "layers")
            else type(layer).__name__,
            "Output": " × ".join(map(str, layer.output.shape[1:])),
            "Parameters": f"{sum(math.prod(weight.shape) for weight in layer.weights):,}",
        }
        for layer in model.layers
        if not layer.name.startswith(("relu_", "norm_"))
    )


def phases(planned: Sequence[Phase]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Phase": phase.name.capitalize(),
            "Backbone": "frozen" if phase.frozen else "learning",
            "Epochs": phase.epochs,
            "Peak rate": f"{phase.rate:.5f}".rstrip("0"),
        }
        for phase in planned
    )


def flattery(result: Result) -> pd.DataFrame:
    """Each head's accuracy, beside what blind guessing gets and its accuracy on real digits."""
    choices = analysis.head_choices(result)
    blind = choices.groupby("head").wanted.agg(lambda wanted: wanted.value_counts(True).max())
    every, filled = analysis.head_accuracy(result), analysis.head_accuracy(result, filled_only=True)
    table = {
        "All photos": every.accuracy.map("{:.2%}".format),
        "Always the commonest class": blind.map("{:.2%}".format),
        "Filled places only": filled.accuracy.map("{:.1%}".format),
        "Filled places": filled["count"].map("{:,}".format),
    }
    return pd.DataFrame(table, every.index).fillna("").reset_index(names="Head")


def empty_place(shown: Sequence[Result]) -> pd.DataFrame:
    """How likely each model finds an empty fifth place, against how often it is empty."""
    return pd.DataFrame(
        {
            "Run": title(result),
            "Fifth place empty": f"{(result.predictions.truth.str.len() < PLACES).mean():.2%}",
            "Stated chance": f"{result.predictions.last_place_empty.mean():.2%}",
            "Calibration error": f"{result.row()['calibration_error']:.3f}",
        }
        for result in shown
    )


def confidence(shown: Sequence[Result]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Model": title(result),
            "Accuracy": f"{result.accuracy:.2%}",
            "Answered at 98% right": format(
                coverage(result.predictions.confidence, result.correct), ".1%"
            ),
            "Calibration error": f"{result.row()['calibration_error']:.3f}",
        }
        for result in shown
    )


def convolutions(model: Any) -> pd.DataFrame:
    """A fully convolutional network, without the layers between its convolutions."""
    kernels = [layer for layer in model.layers if hasattr(layer, "kernel_size")]
    return pd.DataFrame(
        {
            "Convolution": position,
            "Kernel": " × ".join(map(str, layer.kernel_size)),
            "Stride": " × ".join(map(str, layer.strides)),
            "Channels": layer.filters,
            "Parameters": f"{layer.count_params():,}",
        }
        for position, layer in enumerate(kernels, 1)
    )

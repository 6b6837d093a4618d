"""Tables, with their cells formatted for reading."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from svhn_utils.metrics import coverage
from svhn_utils.reporting.wording import title
from svhn_utils.results import Result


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


def companions(shown: Sequence[Result]) -> pd.DataFrame:
    table = results(shown).drop(columns="Parameters")
    table.insert(0, "Data", [result.facts["data"] for result in shown])
    table.insert(2, "Fitted on", [f"{result.facts['train_images']:,}" for result in shown])
    return table


def layers(model: Any) -> pd.DataFrame:
    """A Keras model's layers, less the many norms, activations and sums between them."""
    between = ("InputLayer", "BatchNormalization", "ReLU", "Activation", "Add", "Reshape")
    return pd.DataFrame(
        {
            "Layer": f"{layer.name} ({len(layer.layers)} layers)"
            if hasattr(layer, "layers")
            else kind,
            "Kernel": " × ".join(map(str, getattr(layer, "kernel_size", ()))),
            "Output": " × ".join(str(side or "any") for side in _output(layer).shape[1:]),
            "Parameters": f"{layer.count_params():,}",
        }
        for layer in model.layers
        if (kind := type(layer).__name__) not in between
    )


def _output(layer: Any) -> Any:
    return layer.outputs[0] if hasattr(layer, "outputs") else layer.output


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

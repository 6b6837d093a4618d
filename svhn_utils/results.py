"""What a trained model leaves in a report folder, and the table made from it."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from svhn_utils.errors import InputError
from svhn_utils.files import as_cell, read_json
from svhn_utils.metrics import accuracy_interval, calibration_error
from svhn_utils.outputs import write_output

FORMAT = 1
USERS_TEXT = ("file", "prediction", "truth")
TEXT_COLUMNS = (*USERS_TEXT, "heads")  # "007" must never become 7


@dataclass(frozen=True)
class Result:
    name: str
    facts: dict[str, Any]  # data, settings, seed, hardware and versions
    history: pd.DataFrame
    predictions: pd.DataFrame
    recorded: bool = False  # taken from the record, not trained in this run

    @property
    def correct(self) -> pd.Series:
        return self.predictions.prediction == self.predictions.truth

    @property
    def accuracy(self) -> float:
        return float(self.correct.mean())

    @property
    def kept_epoch(self) -> pd.Series:
        """The epoch whose weights were scored."""
        # Results of 0.3 do not say: they kept the best, or the last if they were "steady".
        earlier = 0 if self.facts.get("steady") else self.history.val_accuracy.argmax() + 1
        return self.history.iloc[self.facts.get("kept_epoch", earlier) - 1]

    def only(self, network: str) -> Result:
        """With the history of one of V4's networks."""
        rows = self.history[self.history.network == network]
        return replace(self, history=rows.dropna(axis="columns", how="all"))

    def row(self) -> dict[str, Any]:
        accuracy, low, high = accuracy_interval(self.correct)
        return {
            "model": self.name,
            "data": self.facts["data"],
            "train_images": self.facts["train_images"],
            "test_images": len(self.predictions),
            "accuracy": accuracy,
            "ci_low": low,
            "ci_high": high,
            "parameters": self.facts["parameters"],
            "train_minutes": self.history.minutes.sum(),
            "val_accuracy": self.facts.get("val_accuracy", self.kept_epoch.val_accuracy),
            "calibration_error": calibration_error(self.predictions.confidence, self.correct),
            **{key: self.facts[key] for key in ("start", "profile", "seed", "hardware")},
            "title": as_cell(self.facts.get("title", self.name)),
        }

    def save(self, report: Path) -> None:
        cells = {column: self.predictions[column].map(as_cell) for column in USERS_TEXT}
        predictions = self.predictions.assign(**cells).to_csv(index=False, float_format="%.4f")
        write_output(report / "predictions" / f"{self.name}.csv", predictions)
        history = self.history.to_csv(index=False, float_format="%.6g")
        write_output(report / "histories" / f"{self.name}.csv", history)
        # Written last: a result counts as present once this is.
        facts = json.dumps({"format": FORMAT} | self.facts, indent=1, ensure_ascii=False)
        write_output(report / "models" / f"{self.name}.json", facts + "\n")


def result_names(report: Path) -> list[str]:
    found = (file.stem for file in (report / "models").glob("*.json"))
    names = [name for name in found if (report / "predictions" / f"{name}.csv").exists()]
    return sorted(names, key=lambda name: (name.startswith("ablation"), name))


def load_result(report: Path, name: str, recorded: bool = False) -> Result:
    facts = read_json(report / "models" / f"{name}.json")
    if facts["format"] > FORMAT:
        raise InputError(f"{report}: {name} was written by a later version; upgrade svhn_utils")
    predictions = pd.read_csv(
        report / "predictions" / f"{name}.csv",
        dtype=dict.fromkeys(TEXT_COLUMNS, str),
        keep_default_na=False,
    )
    for column in USERS_TEXT:
        predictions[column] = predictions[column].str.removeprefix("'")
    history = pd.read_csv(report / "histories" / f"{name}.csv")
    return Result(name, facts, history, predictions, recorded)


def write_results_table(report: Path) -> pd.DataFrame:
    """Compute `results.csv` from the predictions and histories in a report folder."""
    table = pd.DataFrame([load_result(report, name).row() for name in result_names(report)])
    write_output(report / "results.csv", table.to_csv(index=False, float_format="%.6g"))
    return table

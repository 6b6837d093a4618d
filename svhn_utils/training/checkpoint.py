"""The callback that lets `model.fit` carry on after an interruption."""

import json
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
from tqdm import tqdm

from svhn_utils.files import atomic
from svhn_utils.training.batches import reseed
from svhn_utils.training.hardware import keep_freed_memory, training_machine
from svhn_utils.training.recipe import checksum


class Checkpoint(keras.callbacks.Callback):
    """Keeps the weights, the optimiser, the history and the other callbacks' state in one file.

    Keras' `BackupAndRestore` forgets the last two, and so the best epoch and the plateau count.
    """

    def __init__(
        self, file: Path, variables: Sequence[Any], others: Sequence[Any], seed: int
    ) -> None:
        super().__init__()
        self.file, self.variables, self.others, self.seed = file, variables, others, seed
        self.state: dict[str, Any] = {"history": [], "callbacks": [], "stage": "training"}
        self.state["machine"] = training_machine()
        self.best_weights: dict[str, list[Any]] = {}
        self.bar: Any = None
        if file.exists():
            with np.load(file) as saved:
                self.state = json.loads(saved["state"].item())
                for key in saved:
                    self.best_weights.setdefault(key.split(".")[0], []).append(saved[key])
            for variable, value in zip(variables, self.best_weights.pop("model"), strict=True):
                variable.assign(value)

    def on_train_begin(self, logs: Any = None) -> None:
        for place, numbers in enumerate(self.state["callbacks"]):  # they have just been reset
            vars(self.others[place]).update(numbers)
            if str(place) in self.best_weights:
                self.others[place].best_weights = self.best_weights[str(place)]

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.started, self.rate = time.perf_counter(), self.model.optimizer.learning_rate.numpy()
        self.before = epoch * self.params["steps"]
        reseed(self.model, np.random.default_rng([self.seed, epoch, 2]))

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if not batch:
            keep_freed_memory()
        self.bar.update(self.before + batch + 1 - self.bar.n)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        row: dict[str, Any] = {"rate": float(self.rate)}
        row |= {k: float(v) for k, v in logs.items() if np.ndim(v) == 0}
        row.pop("learning_rate", None)
        row["weights"] = checksum(self.model.weights)
        self.state["history"].append(row | {"minutes": (time.perf_counter() - self.started) / 60})
        if "val_accuracy" in row:
            self.bar.set_postfix_str(f"validation {row['val_accuracy']:.1%}", refresh=False)
        self.state["callbacks"] = [
            # Keras flips the sign of min_delta each time that it starts.
            {
                k: v
                for k, v in vars(other).items()
                if isinstance(v, int | float) and k != "min_delta"
            }
            for other in self.others
        ]
        best = {str(n): getattr(c, "best_weights", None) or [] for n, c in enumerate(self.others)}
        self._save("stopped" if self.model.stop_training else "training", best)

    def on_train_end(self, logs: Any = None) -> None:
        self._save("finished", {})

    def progress_bar(self, label: str, steps: int, epochs: int) -> tqdm:
        if done := len(self.state["history"]):
            print(f"{label}: resuming after epoch {done} of {epochs}", file=sys.stderr)
        self.bar = tqdm(
            desc=label, total=steps * epochs, initial=steps * done, smoothing=0.1,
            bar_format="{desc} {percentage:3.0f}%|{bar:20}| {elapsed}, {remaining} left{postfix}",
            mininterval=1 if sys.stderr.isatty() else 5,
        )  # fmt: skip
        return self.bar

    def _save(self, stage: str, groups: dict[str, Any]) -> None:
        self.state["stage"] = stage
        groups |= {"model": [variable.numpy() for variable in self.variables]}
        arrays = {f"{name}.{n}": v for name, group in groups.items() for n, v in enumerate(group)}
        with atomic(self.file) as draft:
            np.savez(draft, state=json.dumps(self.state), **arrays)

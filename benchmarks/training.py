"""Input pipelines, and the faster layers: `python -m benchmarks.training DATA [NN...]`."""

import io
import sys
import tempfile
import time
from contextlib import nullcontext, redirect_stdout
from itertools import count, cycle, islice
from typing import Any
from unittest.mock import patch

import keras
import numpy as np
import tensorflow as tf

from svhn_utils.models.layers import fused
from svhn_utils.run import Run
from svhn_utils.training.fit import as_dataset
from svhn_utils.training.hardware import keep_freed_memory
from tests.cells import run_cells

SECONDS = 4


def steps_a_second(model: keras.Model, batches: tf.data.Dataset) -> float:
    iterator = iter(batches)
    for _ in range(3):
        model.train_function(iterator)
    keep_freed_memory()
    started, steps = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < SECONDS:
        model.train_function(iterator)
        steps += 1
    return steps / elapsed


def measure(model: keras.Model, train: Any, label: str) -> None:
    def fed() -> Any:
        return (batch for epoch in count() for batch in train.epoch(0, epoch, 0.5))

    held, rates = list(islice(fed(), 40)), []
    sources = as_dataset(model, train, fed), as_dataset(model, train, lambda: cycle(held))
    for norm, chosen in ((fused, sources), (nullcontext, sources[1:])):
        with norm(model):
            model.train_function = None
            model.fit(sources[1], steps_per_epoch=1, verbose=0, shuffle=False)
            rounds = [[steps_a_second(model, source) for source in chosen] for _ in range(2)]
            rates += np.max(rounds, axis=0).tolist()
    live, memory, plain = rates
    print(f"| {label} | {live:.1f} | {live / memory:.0%} | {memory / plain:.2f}x |", flush=True)


def main(data: str, *numbers: str) -> None:
    """The notebooks run under `recorded`, where `run.fit` is shown each model and trains none."""
    print(
        "| Model | Steps a second | Share of the speed from memory | Gain from the faster layers |"
    )
    original = Run.fit
    for number in numbers or ("03", "04", "05", "06", "09", "10", "11", "12"):
        calls: list[tuple[Any, ...]] = []

        def note(
            run: Run, model: Any, train: Any, *rest: Any, calls: Any = calls, **named: Any
        ) -> Any:
            calls.append((model, train, model.optimizer, model.loss, named["name"]))
            return original(run, model, train, *rest, **named)

        with tempfile.TemporaryDirectory() as out, patch.object(Run, "fit", note):
            until = "trained" if number < "09" else "show_results("
            with redirect_stdout(io.StringIO()):
                run_cells(number, None, until, PROFILE="recorded", DATA=data, OUT=out)
        seen = set()
        for model, train, optimizer, loss, phase in calls:
            kind = model.count_params(), getattr(train, "augment", None) is None
            if kind not in seen and (number != "05" or phase == "fine-tuning"):
                seen.add(kind)
                model.compile(optimizer, loss, jit_compile=False)
                measure(
                    model, train, f"{number}: {model.name}, {model.count_params():,} parameters"
                )


if __name__ == "__main__":
    main(*sys.argv[1:])

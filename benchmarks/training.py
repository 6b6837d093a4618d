"""Each input pipeline against batches held in memory: `python -m benchmarks.training DATA`."""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from svhn_utils.data import digits, gtsrb, hanzi, mnist
from svhn_utils.models import classifiers, v4
from svhn_utils.run import Run, open_run
from svhn_utils.training import experiments
from svhn_utils.training.classifier import Study, Trainer, best
from svhn_utils.training.fit import Task, fit, fit_fast
from svhn_utils.training.jitter import Jitter
from svhn_utils.training.profiles import Phase
from svhn_utils.training.six_heads import Examples, six_head_task
from svhn_utils.training.v4.networks import Recipe, Workshop

EPOCHS = 5  # one to trace the step and fill the memory; then fed, held, fed, held


def compare(name: str, task: Task, steps: int, train: Callable[..., Any], **phase: Any) -> None:
    def fed() -> Any:
        return task.batches(0, 0.5).take(steps)

    held = fed().cache()
    sum(1 for _ in held)
    timed = replace(
        task,
        batches=lambda seed, done: fed() if round(done * EPOCHS) % 2 else held,
        steps=steps,
        validate=lambda model: {"val_accuracy": 0},
        steady=True,
    )
    with tempfile.TemporaryDirectory() as folder:
        _, history = train(timed, Phase("timed", EPOCHS, 1e-3, **phase), Path(folder))
    live, memory = (steps / 60 / min(row["minutes"] for row in history[n::2]) for n in (1, 2))
    print(f"| {name} | {live:.1f} | {memory:.1f} | {live / memory:.0%} |", flush=True)


def plain(build: Callable[[], Any]) -> Callable[..., Any]:
    return lambda task, phase, folder: fit(build, task, [phase], folder, 0)


def fast(build: Callable[[], Any]) -> Callable[..., Any]:
    return lambda task, phase, folder: fit_fast(build, lambda: task, phase, folder, 0)


def house_numbers(run: Run) -> None:
    for make, steps in ((experiments.v1, 60), (experiments.v2, 30), (experiments.v3, 12)):
        model = make(run.profile)
        bundle = run.bundle("train", model.size, model.padding)
        examples = Examples.of([bundle], [np.ones(len(bundle.labels))])
        task = six_head_task(examples, examples, model.batch_size, model.augmentation, 0)
        train = plain(partial(model.network, model.size))
        compare(model.name, task, steps, train, frozen=model.phases[-1].frozen)
    workshop = Workshop(run)
    compare("v4 locator", workshop.finding(Recipe(1)), 100, fast(v4.locator))
    compare("v4 reader", workshop.spelling(Recipe(1)), 100, fast(v4.reader))


def studies(run: Run) -> None:
    """The residual network gets every kind of jitter; the others what their notebooks give them."""
    folder, cut = run.source.folder, digits.load(run.source)
    every = Jitter(12, 0.09, 0.18, 0.2, 0.03, contrast=0.4, recolour=1, blur=0.35, erase=0.4)
    tilted, shifted = Jitter(rotation=10, brightness=0.2), Jitter(shift=0.04)
    variant = replace(best("", 1, replace(every, recolour=0)), network=classifiers.lenet_variant)
    handwritten = mnist.load(folder)
    for name, data, study, steps in (
        (
            "digits-augmented",
            cut,
            Study("", "", classifiers.three_blocks, 1, batch_size=64, jitter=tilted),
            200,
        ),
        ("residual network", cut, best("", 1, every), 40),
        ("mnist-lenet5", handwritten, Study("", "", classifiers.lenet5, 1, jitter=shifted), 400),
        ("mnist-variant", handwritten, variant, 80),
        (
            "gtsrb-multiscale",
            gtsrb.load(folder),
            Study("", "", classifiers.multiscale, 1, jitter=Jitter(15, 0.08, 0.12)),
            150,
        ),
        ("hanzi-baseline", hanzi.load(folder), Study("", "", classifiers.hanzi_baseline, 1), 80),
    ):
        trainer = Trainer(study, data, run.work, 0)
        compare(name, trainer.task(), steps, fast(partial(study.network, trainer.inputs)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print("| Model | Steps a second | From memory | Share |")
        for part in (house_numbers, studies):
            part(open_run("full", sys.argv[1], scratch))

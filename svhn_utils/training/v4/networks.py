"""Training V4's two networks with the one fit routine."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import keras

from svhn_utils.errors import InputError
from svhn_utils.files import fingerprint
from svhn_utils.models import v4
from svhn_utils.reading import strips
from svhn_utils.reading.stored import Network
from svhn_utils.run import Run
from svhn_utils.training.fit import Generate, History, Task, as_network, describe, fit_fast, stream
from svhn_utils.training.optimizers import ConvolutionMuon
from svhn_utils.training.profiles import Phase
from svhn_utils.training.v4 import locator_task, materials, reader_task
from svhn_utils.training.v4.materials import Materials
from svhn_utils.training.v4.reader_task import Mix


@dataclass(frozen=True)
class Recipe:
    epochs: int
    rate: float = 3e-3
    muon: bool = True  # AdamW otherwise
    mix: Mix = field(default_factory=Mix)  # the reader's examples
    gentle: float = 0.18  # the last share of the reader's epochs, with most wear left off


@dataclass(frozen=True)
class Trained:
    model: keras.Model  # in float32, however it was trained
    history: History
    folder: Path


class Workshop:
    """A run's materials for V4, loaded when they are first needed."""

    def __init__(self, run: Run) -> None:
        self.run = run
        training, validation = materials.split_photos(run.source)
        if not training or not validation:
            raise InputError(f"{run.source.splits['train'].folder}: too few photos to validate on")
        self.photos = {"train": training, "validation": validation}
        self.backgrounds = materials.split_backgrounds(run.source)
        self.fonts = materials.split_fonts(run.source)

    @cached_property
    def training(self) -> Materials:
        return self._gather("train")

    @cached_property
    def validation(self) -> Materials:
        return self._gather("validation")

    def _gather(self, split: str) -> Materials:
        return materials.gather(self.photos[split], self.backgrounds[split], self.fonts[split])

    @cached_property
    def digest(self) -> str:
        """Changes when a training photo, label, background or font does."""
        size = self.run.profile.crop_size
        photos = [self.run.bundle(s, size).digest for s in self.run.source.splits if s != "test"]
        others = [
            *self.backgrounds["train"],
            *(f for family in self.fonts["train"] for f in family),
        ]
        return fingerprint(photos, [(file.name, file.stat().st_size) for file in others])

    def judge(self, network: str) -> Callable[[Network], dict[str, float]]:
        task = reader_task if network == "reader" else locator_task
        return task.judge(self.validation, 2 + self.run.profile.v4_steps // 25)

    def locator(self, recipe: Recipe) -> Trained:
        return self._train(v4.locator, self.finding, recipe)

    def reader(self, recipe: Recipe, locator: Trained | None = None) -> Trained:
        task = partial(self.spelling, locator=locator)
        return self._train(v4.reader, task, recipe, after=locator and locator.folder.name)

    def finding(self, recipe: Recipe) -> Task:
        return self._task(
            "locator",
            lambda seed, done: locator_task.batches(self.training, seed),
            ((None, None, None, 3), (None, None, None, 6)),
            locator_task.locator_loss,
            recipe,
        )

    def spelling(self, recipe: Recipe, locator: Trained | None = None) -> Task:
        """With a locator, the reader also learns to turn down the boxes that it falls for."""
        mistakes = locator_task.mine(as_network(locator.model), self.training) if locator else ()

        def generate(seed: int, done: float) -> Iterator[Any]:
            # Steep views wait a fifth of the schedule, so that the start is quick.
            stock = self.training.but(mistakes=mistakes, steep=0.3 * (done >= 0.2))
            wear = 1 if done < 1 - recipe.gentle else 0.4
            return reader_task.batches(stock, recipe.mix, seed, wear)

        shapes = (None, strips.HEIGHT, None, 3), (None, None)
        return self._task("reader", generate, shapes, reader_task.ctc_loss, recipe)

    def _task(
        self, network: str, generate: Generate, shapes: Any, loss: Any, recipe: Recipe
    ) -> Task:
        steps, judge = self.run.profile.v4_steps, self.judge(network)
        optimizer = ConvolutionMuon if recipe.muon else keras.optimizers.AdamW
        batches = stream(generate, shapes, steps)
        return Task(batches, steps, loss, lambda m: judge(as_network(m)), optimizer, steady=True)

    def _train(
        self,
        build: Callable[[], keras.Model],
        task: Callable[[Recipe], Task],
        recipe: Recipe,
        after: Any = None,
    ) -> Trained:
        model, steps, seed = build(), self.run.profile.v4_steps, self.run.seed
        key = fingerprint(asdict(recipe), steps, describe(model), self.digest, after, seed)
        folder = self.run.work / "models" / f"v4-{model.name}-{key}"
        phase = Phase("training", recipe.epochs, recipe.rate)
        return Trained(*fit_fast(build, partial(task, recipe), phase, folder, seed), folder)

"""The one fit routine: seeded, in phases, and able to carry on after a kill."""

import json
import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from svhn_utils.files import atomic, read_json, write_json
from svhn_utils.training.hardware import fastest_precision, strategy, training_machine
from svhn_utils.training.optimizers import FusedAdamW
from svhn_utils.training.profiles import Phase

CLIP_NORM = 1.0
WEIGHT_DECAY = 0.05
WARM_UP = 0.03  # share of a phase
PLATEAU_EPOCHS = 3  # without a better validation score, after which the rate is halved
STOP_EPOCHS = 6  # without one, after which the phase ends

History = list[dict[str, Any]]
# One epoch of (inputs, targets), from a seed and the share of the phase that is done.
Batches = Callable[[int, float], tf.data.Dataset]
Generate = Callable[[int, float], Iterator[Any]]


@dataclass(frozen=True)
class Task:
    """What a model learns from, and how it is judged."""

    batches: Batches
    steps: int  # batches in an epoch
    loss: Any
    validate: Callable[[keras.Model], dict[str, float]]  # "val_accuracy" picks the best epoch
    optimizer: Callable[..., keras.Optimizer] = FusedAdamW
    weight_decay: float = WEIGHT_DECAY
    cosine: bool = True  # or a constant rate, as some course baselines have
    patience: int = STOP_EPOCHS
    # Endless made-up data is not overfitted: run the whole schedule, and keep the last epoch.
    steady: bool = False


@dataclass
class _Progress:
    phase: int = 0
    epoch: int = 0  # finished in this phase
    stale: int = 0  # epochs of this phase since the best one
    best: float = -math.inf
    history: History = field(default_factory=list)


def fit(
    build: Callable[[], keras.Model], task: Task, phases: Sequence[Phase], folder: Path, seed: int
) -> tuple[keras.Model, History]:
    """Train a model into `folder`, and return it as it was at its best epoch.

    A finished folder is loaded, and an unfinished one goes on from its last whole epoch to the
    result that an unbroken run gives. So the caller must name the folder after its settings.
    """
    if earlier := _finished(folder):
        return earlier

    checkpoint = folder / "checkpoint.npz"
    write_json(folder / "machine.json", training_machine())
    keras.utils.set_random_seed(seed)
    with strategy().scope():
        model = build()
    # Listed once, because freezing a layer changes their order. They include dropout's seeds.
    variables = list(model.variables)
    progress, saved = _load_checkpoint(checkpoint, variables)
    best = saved.get("best", _values(variables))
    bar = tqdm(
        total=task.steps * sum(phase.epochs for phase in phases),
        initial=task.steps * (sum(p.epochs for p in phases[: progress.phase]) + progress.epoch),
        bar_format="{desc} {percentage:3.0f}%|{bar:20}| {elapsed}, {remaining} left{postfix}",
        desc="Starting",
        mininterval=1 if sys.stderr.isatty() else 5,
        smoothing=0.1,
    )
    for index in range(progress.phase, len(phases)):
        phase = phases[index]
        if index > progress.phase:
            progress = _Progress(phase=index, best=progress.best, history=progress.history)
            _assign(variables, best)
        with strategy().scope():
            optimizer = _compile(model, task, phase)
        if progress.epoch:
            _assign(optimizer.variables, saved["optimizer"])
        while progress.epoch < phase.epochs and progress.stale < task.patience:
            bar.set_description_str(f"{model.name}, {phase.name}", refresh=False)
            row = _run_epoch(model, task, phase, progress, seed, bar)
            progress.history.append(row)
            progress.epoch += 1
            progress.stale += 1
            if task.steady or row["val_accuracy"] > progress.best:
                progress.best, progress.stale, best = row["val_accuracy"], 0, _values(variables)
            bar.set_postfix_str(f"validation {row['val_accuracy']:.1%}")
            groups = {"model": _values(variables), "optimizer": _values(optimizer.variables)}
            _save_checkpoint(checkpoint, progress, groups | {"best": best})
        bar.update(task.steps * (phase.epochs - progress.epoch))
    bar.close()

    _assign(variables, best)
    write_json(folder / "history.json", progress.history)
    with atomic(folder / "model.keras") as draft:  # a new model leaves the optimizer behind
        keras.Model(model.input, model.output, name=model.name).save(draft)
    checkpoint.unlink(missing_ok=True)
    return model, progress.history


def fit_fast(
    build: Callable[[], keras.Model],
    task: Callable[[], Task],
    phase: Phase,
    folder: Path,
    seed: int,
) -> tuple[keras.Model, History]:
    """As `fit`, in the fastest precision. The model comes back in float32, ready for export."""
    with fastest_precision():
        trained, history = _finished(folder) or fit(build, task(), [phase], folder, seed)
    model = build()
    model.set_weights(trained.get_weights())
    return model, history


def _finished(folder: Path) -> tuple[keras.Model, History] | None:
    if not (folder / "model.keras").exists():
        return None
    model = keras.saving.load_model(folder / "model.keras", compile=False)
    return model, read_json(folder / "history.json")


def describe(layer: keras.Layer) -> Any:
    """What a network is made of, without the names, which Keras numbers anew in each process."""
    if isinstance(layer, keras.Model):
        return [describe(inner) for inner in layer.layers]
    return type(layer).__name__, layer.get_config() | {"name": None, "dtype": None}


@lru_cache(maxsize=2)  # tracing takes longer than validating
def as_network(model: keras.Model) -> Callable[[Any], Any]:
    """The model as a function of arrays. Keras' `predict_on_batch` answers once for each device."""
    signature = [tf.TensorSpec(model.input_shape)]
    run = tf.function(lambda x: model(x, training=False), input_signature=signature)
    return lambda inputs: tf.nest.map_structure(np.asarray, run(np.asarray(inputs, np.float32)))


def stream(generate: Generate, shapes: Any, steps: int) -> Batches:
    """Epochs of the first `steps` batches of a Python generator, made while the network works."""

    def batches(seed: int, done: float) -> tf.data.Dataset:
        made = tf.data.Dataset.from_generator(
            lambda: generate(seed, done), output_signature=tuple(map(tf.TensorSpec, shapes))
        )
        return made.take(steps).apply(tf.data.experimental.assert_cardinality(steps)).prefetch(8)

    return batches


def learning_rate(phase: Phase, done: float, history: History) -> float:
    """The rate when `done` of a phase has passed: warm-up, cosine, and halved at each plateau."""
    plateaus = sum(row["plateau"] for row in history if row["phase"] == phase.name)
    return phase.rate * min(done / WARM_UP, (1 + math.cos(math.pi * done)) / 2) / 2**plateaus


def _compile(model: keras.Model, task: Task, phase: Phase) -> keras.Optimizer:
    for layer in model.layers:
        if layer.name == "backbone":
            layer.trainable = not phase.frozen
    optimizer = task.optimizer(phase.rate, weight_decay=task.weight_decay, clipnorm=CLIP_NORM)
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    model.compile(optimizer, task.loss, jit_compile=False)
    optimizer.build(model.trainable_variables)
    if isinstance(task.loss, dict):  # or Keras makes its meters while tracing, and so traces twice
        blank = {head: tf.zeros((1, *output.shape[1:])) for head, output in model.output.items()}
        strategy().run(lambda: model.compute_loss(y=blank, y_pred=blank))
    return optimizer


def _run_epoch(
    model: keras.Model, task: Task, phase: Phase, progress: _Progress, seed: int, bar: tqdm
) -> dict[str, Any]:
    started, epoch = time.perf_counter(), len(progress.history) + 1

    def rate_at(step: float) -> float:
        done = (progress.epoch + (step + 0.5) / task.steps) / phase.epochs
        return learning_rate(phase, done, progress.history) if task.cosine else phase.rate

    def begin_step(step: int, logs: Any = None) -> None:
        model.optimizer.learning_rate.assign(rate_at(step))
        bar.update()

    steering = keras.callbacks.LambdaCallback(on_train_batch_begin=begin_step)
    options = tf.data.Options()
    options.autotune.enabled = False  # its thread sleeps up to a minute, and an epoch's end waits
    batches = task.batches(seed * 10_000 + epoch, progress.epoch / phase.epochs)
    batches = batches.with_options(options)
    fitted = model.fit(batches, verbose=0, shuffle=False, callbacks=[steering])
    scores = task.validate(model)
    stalled = not task.steady and scores["val_accuracy"] <= progress.best
    return {
        "epoch": epoch,
        "phase": phase.name,
        "rate": rate_at(task.steps / 2),
        "loss": float(fitted.history["loss"][0]),
        **scores,
        "plateau": bool(stalled and (progress.stale + 1) % PLATEAU_EPOCHS == 0),
        "minutes": (time.perf_counter() - started) / 60,
    }


def _values(variables: Sequence[Any]) -> list[Any]:
    return [variable.numpy() for variable in variables]


def _assign(variables: Sequence[Any], values: Sequence[Any]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)


def _save_checkpoint(file: Path, progress: _Progress, groups: dict[str, list[Any]]) -> None:
    arrays = {f"{group}.{n}": v for group, values in groups.items() for n, v in enumerate(values)}
    with atomic(file) as draft:
        np.savez(draft, progress=json.dumps(asdict(progress)), **arrays)


def _load_checkpoint(file: Path, variables: list[Any]) -> tuple[_Progress, dict[str, list[Any]]]:
    if not file.exists():
        return _Progress(), {}
    groups: dict[str, list[Any]] = {}
    with np.load(file) as arrays:
        for key in arrays:
            groups.setdefault(key.split(".")[0], []).append(arrays[key])
    _assign(variables, groups["model"])
    return _Progress(**json.loads(groups["progress"][0].item())), groups

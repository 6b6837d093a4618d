"""The one way to fit: `model.fit`, seeded, resumable, and reused while its key is the same."""

import copy
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import keras
import pandas as pd
import tensorflow as tf

from svhn_utils.data.classified import Pictures
from svhn_utils.errors import InputError
from svhn_utils.models.layers import all_layers, fused
from svhn_utils.training.batches import Batches, Stream
from svhn_utils.training.checkpoint import Checkpoint
from svhn_utils.training.predict import as_network, validate
from svhn_utils.training.recipe import checksum, digests


@dataclass
class Phase:
    """One call of `fit` on a model."""

    name: str
    recipe: dict[str, str]
    facts: dict[str, Any]
    validation: Any
    before: list[tuple[Any, Any]]  # each variable, and the value that it started from
    history: list[dict[str, Any]] = field(default_factory=list)
    after: str = ""  # the checksum of the weights that it left
    finished: bool = False


_phases: WeakKeyDictionary[keras.Model, list[Phase]] = WeakKeyDictionary()


def fit(
    model: keras.Model, train: Batches | Stream, validation: Any, epochs: int, name: str,
    callbacks: Sequence[Any], store: Path | None, run_seed: int,
) -> pd.DataFrame:  # fmt: skip
    """Train into a file of `store`, named by the key. Without a store, only note the recipe."""
    if not isinstance(train, Batches | Stream):
        raise InputError(f"run.fit takes Batches or a Stream, not {type(train).__name__}")
    if not model.compiled:
        raise InputError("Compile the model before run.fit")
    if isinstance(validation, Pictures) and not len(validation):
        raise InputError("There are too few pictures, tracks or writers to validate on")
    phases = _rewound(model, name)
    if not model.optimizer.built:
        model.optimizer.build(model.trainable_variables)
    seed = tf.compat.v1.get_seed(None)[0]  # as given to `keras.utils.set_random_seed`
    seed = run_seed if seed is None else seed
    compiled = dict(model._compile_config.config, jit_compile=None, optimizer=None)
    parts = {
        "network": model, "optimiser": model.optimizer, "loss and metrics": compiled,
        "callbacks": list(callbacks), "epochs": epochs, "seed": seed - run_seed,
        "input pipeline": train, "validation": validation,
    }  # fmt: skip
    recipe, key = digests(parts, epochs * len(train))
    variables = [*model.weights, *model.optimizer.variables]
    facts = _facts(model, train, validation, callbacks) | {"seed": seed}
    before = [(variable, variable.numpy()) for variable in variables]
    phases.append(phase := Phase(name, recipe, facts, validation, before))
    try:
        if store:
            seed = 1000 * seed + len(phases)
            others = list(map(copy.copy, callbacks))  # training leaves its marks on a callback
            file = store / f"{key}-{seed}.npz"
            checkpoint = Checkpoint(file, variables, others, seed)
            if checkpoint.state["stage"] != "finished":
                _train(model, train, validation, epochs, name, checkpoint)
            phase.history = [{"phase": name} | row for row in checkpoint.state["history"]]
            phase.facts |= checkpoint.state["machine"]
        phase.finished = True
    finally:
        phase.after = checksum(model.weights)
    return pd.DataFrame(phase.history).drop(columns="weights", errors="ignore")


def phases_of(model: keras.Model) -> list[Phase]:
    """All the training behind a model's weights."""
    phases = _phases.get(model)
    if not phases:
        raise InputError("This model has not been trained: give it to run.fit first")
    if broken := [phase.name for phase in phases if not phase.finished]:
        raise InputError(f"The phase {broken[0]!r} was interrupted; run its cell again")
    if phases[-1].after != checksum(model.weights):
        raise InputError("The weights changed after run.fit, so its history is not theirs")
    return phases


def _rewound(model: keras.Model, name: str) -> list[Phase]:
    """A cell that is run again starts where it first did, and not from what it left."""
    phases = _phases.setdefault(model, [])
    names = [phase.name for phase in phases]
    if name in names:
        if phases[-1].after != checksum(model.weights):
            raise InputError(f"The weights changed after the phase {name!r}; build the model again")
        for phase in reversed(phases[names.index(name) :]):
            for variable, value in phase.before:
                variable.assign(value)
        if phases[names.index(name)].finished:
            print(f"Repeating {name!r}; a further phase needs its own name", file=sys.stderr)
        del phases[names.index(name) :]
    return phases


def _train(
    model: keras.Model, train: Batches | Stream, validation: Any, epochs: int, name: str,
    checkpoint: Checkpoint,
) -> None:  # fmt: skip
    first = epochs if checkpoint.state["stage"] == "stopped" else len(checkpoint.state["history"])

    def batches() -> Iterator[Any]:
        left = range(min(first, epochs - 1), epochs)  # Keras looks at a batch even if none is left
        return chain.from_iterable(train.epoch(checkpoint.seed, n, n / epochs) for n in left)

    def judge(epoch: int, logs: dict[str, Any]) -> None:
        if isinstance(validation, Pictures):
            logs |= validate(model, validation)
        else:
            logs |= validation(as_network(model))

    data = as_dataset(model, train, batches)
    judging = keras.callbacks.LambdaCallback(on_epoch_end=judge)
    model.train_function = None  # one that was traced before would miss a change of `trainable`
    with fused(model), checkpoint.progress_bar(f"{model.name}, {name}", len(train), epochs):
        model.fit(
            data, epochs=epochs, initial_epoch=first,
            steps_per_epoch=len(train), callbacks=[judging, *checkpoint.others, checkpoint],
            verbose=0, shuffle=False,
        )  # fmt: skip


def as_dataset(model: keras.Model, train: Any, batches: Callable[[], Any]) -> tf.data.Dataset:
    sample = next(batches())
    signature = tf.nest.map_structure(lambda array: tf.TensorSpec(array.shape), sample)
    if isinstance(train, Stream):
        signature = tf.TensorSpec(model.input_shape), tf.TensorSpec([None] * sample[1].ndim)
    options = tf.data.Options()
    options.autotune.enabled = False  # its thread sleeps up to a minute, and the last epoch waits
    data = tf.data.Dataset.from_generator(batches, output_signature=signature)
    return data.prefetch(8).with_options(options)


def _facts(model: keras.Model, train: Any, validation: Any, callbacks: Any) -> dict[str, Any]:
    layers = all_layers(model)
    means = (layer.moving_mean.numpy() for layer in layers if hasattr(layer, "moving_mean"))
    start = "pretrained" if any(mean.any() for mean in means) else "scratch"
    facts = {
        "start": next((layer.start for layer in layers if hasattr(layer, "start")), start),
        "learning": sum(int(tf.size(weight)) for weight in model.trainable_weights),
        "optimizer": type(model.optimizer).__name__,
        "callbacks": [type(callback).__name__ for callback in callbacks],
        "steps": len(train),
    }
    if isinstance(train, Batches) and isinstance(validation, Pictures):
        facts |= {"train_images": len(train.pictures), "validation_images": len(validation)}
        facts["batch_size"] = train.size
    return facts

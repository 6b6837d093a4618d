"""Digests of networks, settings and code, so that any edit that can change a result shows."""

import ast
import dis
import inspect
import linecache
import re
import sys
import zlib
from collections.abc import Iterator, Mapping
from functools import cache, cached_property, lru_cache, partial
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from svhn_utils.files import fingerprint
from svhn_utils.images import load_image, load_reduced
from svhn_utils.models.layers import all_layers

PLUMBING = (fingerprint, load_image, load_reduced)  # a change in decoding shows in the data
UNREAD = {"annotation", "returns", "ctx", "kind", "type_comment"}  # fields of a syntax tree
INCIDENTAL = {"name", "dtype", "build_config", "compile_config", "shared_object_id", "module"}


def digests(parts: Mapping[str, Any], steps: int = 1) -> tuple[dict[str, str], str]:
    """A recipe, with a digest of how each part is defined, and a key that adds data and weights.

    The recipe is the same on any machine and data. `steps` is the length of a schedule.
    """
    walks = {name: _Walk(steps) for name in parts}
    recipe = {name: fingerprint(walks[name](part)) for name, part in parts.items()}
    return recipe, fingerprint(recipe, [walk.local for walk in walks.values()])


def checksum(arrays: Any) -> str:
    return fingerprint([zlib.crc32(np.asarray(array).tobytes()) for array in arrays])


class _Walk:
    """Follows an object to all that it uses. What varies with data or machine goes in `local`."""

    def __init__(self, steps: int) -> None:
        self.steps = steps
        self.local: list[Any] = []
        self.path: list[int] = []

    def __call__(self, thing: Any) -> Any:
        if thing is None or isinstance(thing, bool | int | float | str):
            return thing
        if id(thing) in self.path:
            return "itself"
        self.path.append(id(thing))
        try:
            return self._describe(thing)
        finally:
            self.path.pop()

    def _describe(self, thing: Any) -> Any:
        if isinstance(thing, type):
            return self._class(thing)
        if isinstance(thing, ModuleType):
            return thing.__name__
        if callable(getattr(thing, "digest", None)):  # data
            self.local.append(thing.digest())
            return self(type(thing)), self(getattr(thing, "held_out", None))
        if isinstance(thing, np.ndarray | np.generic | tf.Tensor | keras.Variable):
            array = np.asarray(thing)
            self.local.append(checksum([array]))
            return array.tolist() if array.size <= 64 else "array"  # a small one was typed in
        if hasattr(thing, "to_csv"):
            return thing.to_csv()
        if isinstance(thing, Mapping):
            return [(self(key), self(value)) for key, value in thing.items()]
        if isinstance(thing, list | tuple):
            return [self(item) for item in thing]
        if isinstance(thing, set | frozenset):
            return sorted(map(str, map(self, thing)))
        if isinstance(thing, keras.Layer):
            return self._network(thing)
        if isinstance(thing, keras.Optimizer):
            return self._optimizer(thing)
        if isinstance(thing, partial):
            return self((thing.func, thing.args, thing.keywords))
        if isinstance(thing, MethodType):
            return self((thing.__func__, thing.__self__))
        if inner := _wrapped(thing):
            return self(inner)
        if isinstance(thing, FunctionType):
            return self._function(thing)
        if isinstance(thing, np.random.Generator):
            return self(thing.bit_generator.state)
        if not _is_ours(type(thing)) and hasattr(thing, "get_config"):
            return self(type(thing)), self._config(thing.get_config()), self._code_in(thing)
        if isinstance(thing, PurePath | bytes | range | slice | re.Pattern):
            return str(thing)
        return self(type(thing)), getattr(thing, "__name__", self(getattr(thing, "__dict__", None)))

    def _class(self, kind: type) -> Any:
        if not _is_ours(kind):
            return kind.__name__

        def is_written(member: Any) -> bool:  # what Python adds to a class differs by version
            return bool(_syntax(member)) and member.__globals__["__name__"] == kind.__module__

        members = {
            n: m for n, m in vars(kind).items() if n[0] != "_" or is_written(_wrapped(m) or m)
        }
        return self(kind.__bases__), self(dict(sorted(members.items())))

    def _function(self, function: FunctionType) -> Any:
        if not _is_ours(function) or function in PLUMBING:
            return function.__name__
        codes = list(_nested(function.__code__))
        names = {i.argval for c in codes for i in dis.get_instructions(c) if "GLOBAL" in i.opname}
        used = {name: function.__globals__.get(name) for name in names}
        used |= inspect.getclosurevars(function).nonlocals
        attributes = {name for code in codes for name in code.co_names}
        for name, value in list(used.items()):
            if isinstance(value, ModuleType) and _is_ours(value):
                used |= {f"{name}.{a}": vars(value)[a] for a in attributes & vars(value).keys()}
        source = _syntax(function) or [(c.co_code.hex(), repr(c.co_consts)) for c in codes]
        defaults = function.__defaults__, function.__kwdefaults__
        return source, self(defaults), self(dict(sorted(used.items())))

    def _network(self, model: keras.Layer) -> Any:
        layers = all_layers(model)
        self.local += [checksum(model.weights), [layer.dtype_policy.name for layer in layers]]
        learning = [weight.trainable for weight in model.weights]
        own_code = [(self(type(layer)), self._code_in(layer)) for layer in layers]
        return self._config(model.get_config()), own_code, learning

    def _code_in(self, holder: Any) -> Any:
        """What a config only names: one's own activations, regularisers and `Lambda` functions."""
        return [
            self(value) for value in vars(holder).values() if callable(value) and _is_ours(value)
        ]

    def _config(self, config: Any, names: dict[str, int] | None = None) -> Any:
        """Wiring and settings. Keras numbers layers anew each time, so they go by position."""
        names = names or {}
        if isinstance(config, list | tuple):
            return [self._config(item, names) for item in config]
        if not isinstance(config, dict):
            return self(config)
        if config.get("class_name") == "__lambda__":  # its bytecode holds the kernel's file name
            return None
        if "input_layers" in config:
            names = {layer["name"]: place for place, layer in enumerate(config["layers"])}
        wiring = partial(keras.tree.map_structure, lambda name: names.get(name, name))
        return {
            key: wiring(value)
            if key in ("keras_history", "input_layers", "output_layers")
            else self._config(value, names)
            for key, value in config.items()
            if key not in INCIDENTAL and value is not None
        }

    def _optimizer(self, optimizer: keras.Optimizer) -> Any:
        settings, rate = optimizer.get_config(), optimizer._learning_rate
        if isinstance(rate, keras.optimizers.schedules.LearningRateSchedule):
            self.local.append(self(vars(rate)))
            shares = {
                name: round(value / self.steps, 3) if name.endswith("_steps") else value
                for name, value in vars(rate).items()
            }
            settings["learning_rate"] = self(type(rate)), self(shares)
        pattern = getattr(optimizer, "_exclude_from_weight_decay_pattern", None)
        spared = sorted(pattern.pattern.split("|")) if pattern else []
        decayed = [optimizer._use_weight_decay(v) for v in optimizer._trainable_variables]
        self.local.append(checksum(optimizer.variables))
        return self(type(optimizer)), self._config(settings), spared, decayed


def _wrapped(thing: Any) -> Any:
    if isinstance(thing, property):
        return thing.fget
    if isinstance(thing, cached_property):
        return thing.func
    return getattr(thing, "python_function", None) or getattr(thing, "__wrapped__", None)


def _is_ours(thing: Any) -> bool:
    """From a notebook, this package or the user's own module; a library's code is only named."""
    name = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", None)
    if not isinstance(name, str) or name.startswith(("svhn_utils", "__main__")):
        return isinstance(name, str)
    file = getattr(sys.modules.get(name), "__file__", None)
    installed = not file or re.search(r"(site|dist)-packages", file)
    return not (installed or name.split(".")[0] in sys.stdlib_module_names)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _syntax(function: Any) -> Any:
    """A function's syntax tree, so that comments, layout and Python's version do not count."""
    if not isinstance(function, FunctionType):
        return None
    return _syntax_of(function.__code__, function.__code__.co_filename)


@cache  # the code that was loaded counts, and not a later edit of its file
def _syntax_of(code: CodeType, file: str) -> Any:
    return [
        _plain(node)
        for node in ast.walk(_parsed("".join(linecache.getlines(file))))
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and min(n.lineno for n in [node, *getattr(node, "decorator_list", ())])
        == code.co_firstlineno
    ]


_parsed = lru_cache(32)(ast.parse)


def _plain(node: Any) -> Any:
    if isinstance(node, list):
        docstring = [isinstance(n, ast.Expr) and isinstance(n.value, ast.Constant) for n in node]
        return [_plain(item) for item, skip in zip(node, docstring, strict=True) if not skip]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = {name: value for name, value in ast.iter_fields(node) if name not in UNREAD}
    return type(node).__name__, {n: _plain(v) for n, v in fields.items() if v not in (None, [])}

"""A shipped network as a Keras model that can learn on, so that no second copy need be shipped."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
from keras import layers

KERNEL_SCALE = 0.1  # root mean square; about where Muon and weight decay leave a kernel
# Keras keeps its channels last throughout, and rounds nothing.
_CHANGE_NOTHING = ("Transpose", "DequantizeLinear", "QuantizeLinear")


def to_keras(file: Path) -> keras.Model:
    """For the operations that V4 has. Batch norm stays folded into the convolutions."""
    graph = onnx.load(file).graph
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    sides = [side.dim_value or None for side in graph.input[0].type.tensor_type.shape.dim]
    tensors = {graph.input[0].name: (inputs := keras.Input(sides[1:]))}
    for node in graph.node:
        first, *rest = (tensors.get(name, constants.get(name)) for name in node.input)
        if node.input[0] in tensors and node.op_type != "Shape":
            tensors[node.output[0]] = _applied(node, first, rest)
        elif node.op_type == "DequantizeLinear":  # weights, with a scale for each output channel
            levels = (constants[node.input[0]].T - rest[1]).astype(np.float32)
            constants[node.output[0]] = (levels * rest[0]).T
    return keras.Model(inputs, tensors[graph.output[0].name], name=file.stem)


def carry_on(model: keras.Model, file: Path, samples: list[Any]) -> bool:
    """Give a model of `conv` blocks an exported network's weights, if it has the same layers.

    The export has its batch norms folded in, so their statistics are measured on `samples`.
    """
    exported = to_keras(file)
    theirs, ours = (_of_kind(each, layers.Conv2D) for each in (exported, model))
    norms = _of_kind(model, layers.BatchNormalization)
    shapes = [[layer.kernel.shape for layer in convolutions] for convolutions in (theirs, ours)]
    if shapes[0] != shapes[1] or len(norms) != len(ours) - 1:
        return False
    probe = keras.Model(exported.inputs[0], [layer.output for layer in theirs[:-1]])
    outputs = zip(*map(probe, samples), strict=True)
    for old, new, norm, seen in zip(theirs, ours, norms, outputs, strict=False):
        kernel, bias = old.get_weights()
        values = np.concatenate([np.reshape(batch, (-1, len(bias)))[::3] for batch in seen])
        mean, deviation = values.mean(axis=0), values.std(axis=0)
        scale = KERNEL_SCALE / (np.sqrt(np.mean(kernel**2, axis=(0, 1, 2))) + 1e-8)
        new.set_weights([scale * kernel])
        norm.set_weights([deviation, mean, scale * (mean - bias), (scale * deviation) ** 2])
    ours[-1].set_weights(theirs[-1].get_weights())
    return True


def _of_kind(model: keras.Model, kind: type) -> list[Any]:
    return [layer for layer in model.layers if isinstance(layer, kind)]


def _applied(node: Any, x: Any, rest: list[Any]) -> Any:
    match node.op_type:
        case "Conv":
            return _convolved(node, x, *rest)
        case "Relu":
            return layers.ReLU()(x)
        case "QuantizeLinear" if rest[1] == 0:  # its range starts at 0, in place of a ReLU
            return layers.ReLU()(x)
        case "Add":
            return x + rest[0]
        case "Mul":
            return x * rest[0]
        case "Resize":
            return layers.UpSampling2D()(x)
        case "Reshape":
            return layers.Reshape((-1, x.shape[-1]))(x)
        case "Softmax":
            return layers.Softmax()(x)
        case kind if kind in _CHANGE_NOTHING:
            return x
    raise NotImplementedError(f"{node.op_type} has no Keras form here")


def _convolved(node: Any, x: Any, kernel: Any, bias: Any) -> Any:
    settings = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    padded = settings.get("auto_pad") == b"SAME_UPPER" or any(settings.get("pads", ()))
    padding = "same" if padded else "valid"
    layer = layers.Conv2D(len(kernel), kernel.shape[2:], settings["strides"], padding)
    x = layer(x)
    layer.set_weights([kernel.transpose(2, 3, 1, 0), bias])
    return x

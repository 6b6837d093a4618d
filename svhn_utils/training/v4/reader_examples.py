"""What the reader learns from: real, spliced and rendered numbers, and things that are none."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from svhn_utils.images import PADDING, Box, crop, crop_number
from svhn_utils.reading import strips
from svhn_utils.reading.stored import Network
from svhn_utils.training.v4 import synthesis
from svhn_utils.training.v4.materials import Materials, Tile, pick

BATCH = 64
VIEWS = 4  # of each made tile; making one costs more than training on it


@dataclass(frozen=True)
class Mix:
    """The share of each kind of example."""

    real: float = 0.58
    spliced: float = 0.15
    rendered: float = 0.21
    words: float = 0.025
    clutter: float = 0.035


def examples(
    materials: Materials, mix: Mix, rng: Generator, wear: float = 1
) -> Iterator[tuple[strips.Floats, str]]:
    made: dict[int, list[Tile]] = defaultdict(list)
    makers = (
        lambda: pick(materials.photos, rng),
        lambda: synthesis.spliced(materials, rng),
        lambda: synthesis.rendered(materials, rng),
        lambda: synthesis.rendered(materials, rng, digits=False),
        lambda: _clutter(materials, rng),
    )
    shares = np.array(list(vars(mix).values()))
    while True:
        for kind in rng.choice(len(makers), 1000, p=shares / shares.sum()):
            pool = made[kind]
            if len(pool) < 600:
                pool += [makers[kind]()] * (VIEWS if kind else 1)
            index = rng.integers(len(pool))
            pool[index], pool[-1] = pool[-1], pool[index]
            yield view(pool.pop(), rng, wear)


def view(tile: Tile, rng: Generator, wear: float) -> tuple[strips.Floats, str]:
    """One randomly framed look at a tile. `wear` scales the chance of each kind of damage."""
    if rng.random() < 0.7 * wear:
        tile = tile.tilted(rng)
    if rng.random() < 0.4 * wear:
        tile = tile.scaled(min(rng.uniform(8.5, 26) / tile.digit_height, 1))
    box, digit = tile.box, tile.digit_height
    # The usual padding, give or take a locator's error, but never much of a digit cut off.
    sizes = np.array([box.width, box.height] * 2)
    margins = sizes * PADDING + rng.normal(0, 0.085, 4) * np.minimum(sizes, 1.3 * digit)
    margins = np.maximum(margins * rng.choice((1, 0.4, 1.7), p=(0.8, 0.1, 0.1)), -0.03 * digit)
    pixels = crop(tile.pixels, Box(*(box + margins * (-1, -1, 1, 1))))
    pixels = synthesis.worn(pixels, digit, rng, wear)
    if rng.random() < 0.12 * wear:  # a twig, a wire or a stain
        ends = (rng.random((2, 2)) * pixels.shape[1::-1]).astype(int).tolist()
        colour = pixels[rng.integers(len(pixels)), 0].tolist()
        cv2.line(pixels, ends[0], ends[1], colour, max(int(digit * rng.uniform(0, 0.12)), 1))

    # A tall crop is read both upright and on its side, and only the right way may give digits.
    text, tall = tile.text, pixels.shape[0] > strips.TALL * pixels.shape[1]
    stacked = len(tile.boxes) > 1 and box.width < 1.4 * (tile.boxes[:, 2] - tile.boxes[:, 0]).max()
    stacked = stacked and box.height > 1.6 * digit
    if tall and rng.random() < (0.8 if stacked else 0.1):
        pixels, text = strips.on_its_side(pixels), text if stacked else ""
    elif tall and stacked:
        text = ""
    return strips.to_strip(pixels, strips.STRETCH * np.exp(rng.normal(0.03, 0.13))), text


def batches(
    materials: Materials, mix: Mix, rng: Generator, wear: float = 1
) -> Iterator[tuple[Any, Any]]:
    """Endless batches, each of one width. Labels are indices into the alphabet, padded with 0."""
    waiting: dict[int, list[tuple[strips.Floats, str]]] = defaultdict(list)
    for strip, text in examples(materials, mix, rng, wear):
        width = strip.shape[1]
        if 2 * len(text) - 1 > width // 4:  # too few columns to spell it
            continue
        waiting[width].append((strip, text))
        if len(waiting[width]) == (BATCH if width <= 64 else BATCH // 2):
            yield _batch(waiting.pop(width))


def judge(reader: Network, materials: Materials) -> dict[str, float]:
    """A reader's accuracy on real crops, and on fixed examples like those of training."""
    scores = {}
    for name, fixed in _fixed_examples(materials).items():
        read = map(strips.best_text, read_all(reader, [strip for strip, _ in fixed]))
        scores[name] = float(np.mean([a == b for a, (_, b) in zip(read, fixed, strict=True)]))
    return scores


@lru_cache(1)
def _fixed_examples(materials: Materials) -> dict[str, list[tuple[strips.Floats, str]]]:
    real = [(strips.to_strip(crop_number(t.pixels, t.box)), t.text) for t in materials.photos]
    mixed = examples(materials, Mix(), np.random.default_rng(0))
    return {"val_accuracy": real, "val_mixed": list(islice(mixed, 2 * len(real)))}


def read_all(reader: Network, inputs: list[strips.Floats]) -> list[strips.Floats]:
    """The reader's columns for each strip, computed in batches of one width."""
    columns: dict[int, strips.Floats] = {}
    for width in strips.WIDTHS:
        same = [index for index, strip in enumerate(inputs) if strip.shape[1] == width]
        for start in range(0, len(same), BATCH):
            chosen = same[start : start + BATCH]
            columns.update(zip(chosen, reader(np.stack([inputs[n] for n in chosen])), strict=True))
    return [columns[index] for index in range(len(inputs))]


def _batch(examples: list[tuple[strips.Floats, str]]) -> tuple[Any, Any]:
    images, texts = zip(*examples, strict=True)
    labels = np.zeros((len(texts), max(map(len, texts)) + 1), np.float32)
    for row, text in zip(labels, texts, strict=True):
        row[: len(text)] = [strips.ALPHABET.index(character) for character in text]
    return np.stack(images), labels


def _clutter(materials: Materials, rng: Generator) -> Tile:
    if materials.mistakes and rng.random() < 0.7:
        tile: Tile = pick(materials.mistakes, rng)
        return tile
    width = int(rng.integers(10, 90))
    return Tile(materials.wall(48, width + 20, rng), "", np.array([[10.0, 10, width + 10, 38]]))

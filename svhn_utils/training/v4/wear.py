"""What light, leaves and a camera do to a picture."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from svhn_utils.images import Pixels


def worn(pixels: Pixels, digit_height: float, rng: Generator, wear: float = 1) -> Pixels:
    """Other colours, light, focus, grain and compression. `wear` scales the chance of damage."""
    swap, grey, invert, *damage = rng.random(8).tolist()
    fade, shade, focus, grain, compress = (draw / wear for draw in damage)
    mix = np.eye(3)[rng.permutation(3)] if swap < 0.5 else np.eye(3)
    mix = mix + (1 / 3 - mix) * (1 if grey < 0.1 else rng.uniform(-0.4, 0.5))
    gain = np.exp(rng.uniform(-0.8, 0.3)) if fade < 0.5 else 1
    gain *= -1 if invert < 0.3 else 1
    level = sum(cv2.mean(pixels)[:3]) / 3
    target = min(max((level if gain > 0 else 255 - level) + rng.normal(0, 22), 45), 215)
    offset = target - gain * level + rng.normal(0, 5, 3)
    image = cv2.transform(pixels, np.column_stack([gain * mix, offset]))
    size = image.shape[1::-1]
    if shade < 0.3:
        light: Any = rng.uniform(150, 255, (3, 3))
        if shade < 0.14:  # the sharp shadow of a roof, or the dapple of a tree
            light = rng.random(rng.integers(2, 3 + (shade < 0.05) * max(size) // 14, 2))
        light = cv2.resize(light.astype(np.float32), size)
        if shade < 0.14:
            light = ((light - 0.5) * rng.uniform(300, 2500) + 170).clip(rng.uniform(100, 180), 225)
        image = cv2.multiply(image, cv2.merge([light.astype(np.uint8)] * 3), scale=1 / 210)
    if focus < 0.3:
        across, down = rng.uniform(0.1, 0.2 + digit_height / 27, 2)
        image = cv2.GaussianBlur(image, (0, 0), across, sigmaY=down)
    elif focus < 0.5:  # phones sharpen
        amount = rng.uniform(0.4, 1.6)
        image = cv2.addWeighted(image, 1 + amount, cv2.blur(image, (3, 3)), -amount, 0)
    if grain < 0.3:
        noise = rng.standard_normal(size[::-1], np.float32) * float(rng.uniform(1, 7) * abs(gain))
        image = cv2.add(image, cv2.merge([noise] * 3), dtype=cv2.CV_8U)
    if compress < 0.3:
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 90))])[1]
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)
    return np.asarray(image, np.uint8)


def obstruct(pixels: Pixels, digit_height: float, rng: Generator) -> None:
    """Draw twigs, leaves or a wire across a picture."""
    size = np.array(pixels.shape[1::-1])
    colour = pixels[rng.integers(size[1]), 0] if rng.random() < 0.4 else rng.uniform(0, 130, 3)
    for _ in range(rng.integers(1, 4)):
        ends = rng.uniform(-0.1, 1.1, (2, 2)) * size
        path = np.array([ends[0], ends.mean(axis=0) + rng.normal(0, 0.1, 2) * size, ends[1]], int)
        thickness = max(int(digit_height * rng.uniform(0, 0.1)), 1)
        cv2.polylines(pixels, [path], False, colour.tolist(), thickness, cv2.LINE_AA)
        for share in rng.random(max(int(rng.integers(-3, 4)), 0)):
            middle = (path[1] + share * (path[2] - path[1])).astype(int).tolist()
            axes = (digit_height * rng.uniform(0.5, 1) * np.array([0.2, 0.09]) + 1).astype(int)
            shade = (colour * rng.uniform(0.6, 1.6)).tolist()
            cv2.ellipse(pixels, middle, axes.tolist(), 180 * share * 7, 0, 360, shade, -1)

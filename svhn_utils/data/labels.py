"""The label `[length, d1..d5]`: the digit zero is 10, and an empty place is 0."""

import numpy as np
from numpy.typing import NDArray

PLACES = 5
EMPTY = 0
HEADS = {"length": PLACES + 1} | {f"digit_{place}": 11 for place in range(1, PLACES + 1)}


def encode(number: str) -> list[int]:
    if not 1 <= len(number) <= PLACES:
        raise ValueError(f"a label holds 1 to {PLACES} digits, not {number!r}")
    digits = [int(digit) or 10 for digit in number]
    return [len(digits), *digits] + [EMPTY] * (PLACES - len(digits))


def decode(label: list[int] | NDArray[np.integer]) -> str:
    return "".join(str(digit % 10) for digit in label[1 : 1 + label[0]])


def spell(label: list[int] | NDArray[np.integer]) -> str:
    """One character a head, even where the heads disagree: `3210..` for the number 210."""
    return str(label[0]) + "".join("." if d == EMPTY else str(d % 10) for d in label[1:])


def likeliest(heads: dict[str, NDArray[np.float32]]) -> tuple[list[str], NDArray[np.float32]]:
    """For each picture, the number that the six heads together find likeliest, and how likely.

    Taking each head's own best class can give nonsense, such as a length of 3 with a gap in it.
    """
    length, *rest = (heads[name] for name in HEADS)
    places = np.stack(rest, axis=1)
    best_digit, empty = places[..., 1:].max(-1), places[..., EMPTY]
    joint = np.stack(
        [
            length[:, n] * best_digit[:, :n].prod(1) * empty[:, n:].prod(1)
            for n in range(1, PLACES + 1)
        ],
        axis=1,
    )
    labels = np.column_stack([joint.argmax(1) + 1, places[..., 1:].argmax(-1) + 1])
    return [decode(label) for label in labels], joint.max(1)

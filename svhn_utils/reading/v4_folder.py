"""The folder that V4 is exported to: ONNX networks, and `v4.json` with their calibration."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from svhn_utils.reading.engine import Networks
from svhn_utils.reading.stored import Network, load_network, read_config
from svhn_utils.reading.strips import ALPHABET, Floats

FORMAT = 2
SHIPPED = Path(__file__).parent / "weights"
# Evidence that only format 1 weighed, at its usual value.
_RETIRED = {
    "nothing": 0, "longer_rival": 0, "holds_a_number": 0, "two_digits": 0.4, "only_ones": 0,
    "haystack": 3,
}  # fmt: skip


def find(model: Any) -> Path:
    folder = Path(model) if model else SHIPPED
    return folder / "v4" if (folder / "v4").is_dir() else folder  # the --out of `svhn train v4`


def load(folder: Path) -> tuple[Networks, dict[str, Any]]:
    """The networks, and a calibration for each kind of picture."""
    config = read_config(folder / "v4.json", FORMAT, "calibration")
    names = config.get("networks", ("locator", "reader"))
    networks = Networks(
        **{n: load_network(folder / f"{n}.onnx") for n in Networks._fields if n in names}
    )
    if config["format"] == 1:
        networks = Networks(
            partial(_with_corners, networks[0]), partial(_with_letters, networks[1])
        )
        for calibration in config["calibration"].values():
            weights = calibration["weights"]
            calibration["bias"] += sum(weights.pop(n, 0) * usual for n, usual in _RETIRED.items())
            if single := weights.pop("one_digit", 0):  # which is about 0.7 - 0.65 * telling
                calibration["bias"] += 0.7 * single
                weights["telling"] = -0.65 * single
    return networks, config["calibration"]


def _with_corners(locator: Network, pixels: Floats) -> Floats:
    """Format 1 gave the distances to a box's left, top, right and bottom."""
    signs = np.array([1, -1, -1, 1, -1, 1, 1, -1, 1], np.float32)
    return np.asarray(locator(pixels)[..., [0, 1, 2, 3, 2, 3, 4, 1, 4]] * signs)


def _with_letters(reader: Network, strips: Floats) -> Floats:
    """Format 1 knew only the start of the alphabet: the digits and the dash."""
    columns = reader(strips)
    return np.pad(columns, ((0, 0), (0, 0), (0, len(ALPHABET) - columns.shape[2])))

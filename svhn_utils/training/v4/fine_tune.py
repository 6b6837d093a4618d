"""`svhn fine-tune`: the shipped locator and reader, adapted to a labelled folder."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import keras
from keras.optimizers.schedules import CosineDecay

from svhn_utils.errors import InputError
from svhn_utils.files import printable, read_json, write_json
from svhn_utils.metrics import describe_accuracy
from svhn_utils.outputs import install
from svhn_utils.reading import v4_folder
from svhn_utils.reading.evaluate import answer, labelled_photos
from svhn_utils.reading.reader import Reader
from svhn_utils.training.batches import Stream
from svhn_utils.training.fit import fit
from svhn_utils.training.onnx_export import to_onnx
from svhn_utils.training.v4 import locator_examples, own_photos, reader_examples
from svhn_utils.training.v4.export import quantise, typical_inputs
from svhn_utils.training.v4.from_onnx import to_keras
from svhn_utils.training.v4.losses import ctc_loss, locator_loss
from svhn_utils.training.v4.materials import Materials

FEWEST_NUMBERS = 5
MOST_PHOTOS = 2000  # to learn from, and as many to score; the steps would not get round to more
# Half is made up, so that the reader keeps what it knows of other typefaces.
MIX = reader_examples.Mix(
    real=25, spliced=20, rearranged=2, rendered=43, other_numbers=0, words=4, clutter=6
)
RATE = 1e-4
UNDONE = 0.3  # of the reader's change; it forgets faster than it learns (Wortsman et al., 2022)


class Outcome(NamedTuple):
    learnt_from: int
    before: list[bool]  # for each held-out photo, whether it is read right
    after: list[bool]

    @property
    def better(self) -> bool:
        return sum(self.after) > sum(self.before)

    def __str__(self) -> str:
        lines = {
            "Learnt from": f"{self.learnt_from:,} photos",
            "Held out": f"{len(self.before):,} photos, of other numbers",
            "Before": describe_accuracy(self.before),
            "After": describe_accuracy(self.after),
            "Kept": "the tuned weights" if self.better else "the shipped weights, as no worse",
        }
        return "\n".join(f"{name:13}{value}" for name, value in lines.items())


def fine_tune(folder: Path, out: Path, steps: int, seed: int) -> Outcome:
    """Write the tuned weights to `out`; or the shipped ones, if those read no fewer photos."""
    photos = labelled_photos(folder)
    training, held_out = (part[:MOST_PHOTOS] for part in own_photos.split_by_number(photos, seed))
    if len({photo.number for photo in photos} - {""}) < FEWEST_NUMBERS or not held_out:
        raise InputError(
            f"{folder}: needs photos of at least {FEWEST_NUMBERS} numbers, to hold some of them out"
        )
    before = _right(v4_folder.SHIPPED, held_out)
    materials, unplaced = own_photos.gather(training, v4_folder.load(v4_folder.SHIPPED)[0])
    if unplaced:
        names = printable(", ".join(unplaced[:10]) + ", ..." * (len(unplaced) > 10))
        note = f"the number was not found in {len(unplaced):,} photos, so give them a box: {names}"
        print(f"svhn: {note}", file=sys.stderr)
    if not materials.photos:
        raise InputError(f"{folder}: no photo is left to learn from; are the labels right?")
    with tempfile.TemporaryDirectory() as scratch:
        tuned = shutil.copytree(v4_folder.SHIPPED, Path(scratch) / "v4", copy_function=shutil.copy)
        for model in _trained(materials, steps, out / "work", seed):
            to_onnx(model, plain := Path(scratch) / "plain.onnx")
            quantise(plain, typical_inputs(model.name, materials, 12), tuned / f"{model.name}.onnx")
        outcome = Outcome(len(training) - len(unplaced), before, _right(tuned, held_out))
        facts = {"photos": outcome.learnt_from, "steps": steps, "seed": seed}
        write_json(tuned / "training.json", read_json(tuned / "training.json") | {"tuned": facts})
        install(tuned if outcome.better else v4_folder.SHIPPED, out)
    return outcome


def _right(model: Path, photos: list[own_photos.Own]) -> list[bool]:
    answers = answer(Reader(model), photos, cropped=False)
    if errors := [each.error for each in answers if each.error]:
        raise InputError("\n".join(errors))
    return [each.right for each in answers]


def _trained(materials: Materials, steps: int, store: Path, seed: int) -> list[keras.Model]:
    def canvases(rng: Any, done: float) -> Any:
        return locator_examples.batches(materials, rng, 8, shops=0.4)

    def crops(rng: Any, done: float) -> Any:
        return reader_examples.batches(reader_examples.examples(materials, MIX, rng), 32)

    keras.utils.set_random_seed(seed)
    models = []
    for name, generate, loss in (("locator", canvases, locator_loss), ("reader", crops, ctc_loss)):
        models.append(model := to_keras(v4_folder.SHIPPED / f"{name}.onnx"))
        shipped = model.get_weights()
        rate = CosineDecay(0.0, 0.9 * steps, warmup_target=RATE, warmup_steps=0.1 * steps)
        model.compile(keras.optimizers.Adam(rate, global_clipnorm=1.0), loss, jit_compile=False)
        fit(model, Stream(generate, steps), lambda network: {}, 1, "tuning", (), store, seed)
        if name == "reader":
            pairs = zip(shipped, model.get_weights(), strict=True)
            model.set_weights([UNDONE * old + (1 - UNDONE) * new for old, new in pairs])
    return models

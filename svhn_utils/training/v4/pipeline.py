"""V4 within a run: train, export and calibrate it, and score any exported V4 on the test set."""

from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from svhn_utils.errors import InputError
from svhn_utils.files import atomic, fingerprint, read_json, write_json
from svhn_utils.images import crop_number, load_image
from svhn_utils.reading import strips
from svhn_utils.reading.evaluate import Answer, answer
from svhn_utils.reading.reader import FORMAT, SHIPPED, Reader
from svhn_utils.reading.stored import Network, load_network
from svhn_utils.results import Result
from svhn_utils.run import Run
from svhn_utils.training.fit import as_network
from svhn_utils.training.v4 import locator_task, reader_task
from svhn_utils.training.v4.calibrate import calibrate
from svhn_utils.training.v4.export import export
from svhn_utils.training.v4.materials import split_photos
from svhn_utils.training.v4.networks import Recipe, Trained, Workshop


def train_v4(run: Run, reader: Recipe | None = None, locator: Recipe | None = None) -> Path:
    """Train both networks, and return the folder that `Reader` and `--model` take."""
    workshop = Workshop(run)
    finder = workshop.locator(locator or Recipe(run.profile.locator_epochs))
    speller = workshop.reader(reader or Recipe(run.profile.reader_epochs), finder)
    folder = run.work / "models" / f"v4-{fingerprint(finder.folder.name, speller.folder.name)}"
    if folder.exists():
        return folder

    samples = {
        "reader": reader_task.batches(workshop.validation, reader_task.Mix(), seed=1),
        "locator": locator_task.batches(workshop.validation, seed=1),
    }
    with atomic(folder) as draft:
        draft.mkdir()
        networks = {}
        for name, trained in (("reader", speller), ("locator", finder)):
            inputs = [batch for batch, _ in islice(samples[name], 1 + run.profile.v4_steps // 50)]
            networks[name] = export(
                trained.model, draft / f"{name}.onnx", inputs, workshop.judge(name)
            )
            networks[name] |= _about(trained)
        onnx = (load_network(draft / f"{name}.onnx") for name in ("locator", "reader"))
        photos, houses = workshop.photos["validation"], run.profile.v4_steps * 3 // 10
        calibration = calibrate(next(onnx), next(onnx), photos, workshop.validation, houses)
        write_json(draft / "v4.json", {"format": FORMAT, "calibration": calibration})
        write_json(draft / "training.json", _facts(workshop, speller) | {"networks": networks})
    return folder


def train_and_score(run: Run, reader: Recipe | None = None) -> Result:
    """`v4-crop`, from this run or, where the profile trains nothing, from the record."""
    if not run.profile.trains_models:
        return run.recorded("v4-crop")
    return _score(run, "v4-crop", train_v4(run, reader), cropped=True)


def score_on_photos(run: Run) -> Result:
    """`v4-photo`: the networks behind `v4-crop`, given no boxes."""
    if not run.profile.trains_models:
        return run.recorded("v4-photo")
    folder = run.work / "models" / run.result("v4-crop").facts["model_folder"]
    return _score(run, "v4-photo", folder, cropped=False)


def score_shipped(run: Run, *, cropped: bool) -> Result:
    name = "v4-crop-shipped" if cropped else "v4-photo-shipped"
    return _score(run, name, SHIPPED, cropped) if run.profile.trains_models else run.recorded(name)


def ablate(run: Run, name: str, recipe: Recipe) -> Result:
    """Train a reader alone, and score its one look at each test crop, in Keras."""
    if not run.profile.trains_ablations:
        return run.recorded(name)
    workshop = Workshop(run)
    trained = workshop.reader(recipe)
    identity = {"model_folder": trained.folder.name, "test_digest": _test_digest(run)}
    if earlier := run.kept(name, identity):
        return earlier
    facts = _facts(workshop, trained) | identity | {"settings": asdict(recipe)}
    facts |= {"parameters": trained.model.count_params()}
    answers = _one_look(as_network(trained.model), run)
    return run.keep(Result(name, facts, pd.DataFrame(trained.history), _table(answers)))


def _score(run: Run, name: str, folder: Path, cropped: bool) -> Result:
    facts = read_json(folder / "training.json")
    weights = fingerprint(facts, read_json(folder / "v4.json"))
    identity = {"model_folder": folder.name, "weights": weights, "test_digest": _test_digest(run)}
    if earlier := run.kept(name, identity):
        return earlier
    networks = facts.pop("networks")
    used = ["reader"] if cropped else ["locator", "reader"]
    history = pd.concat(pd.DataFrame(networks[n]["history"]).assign(network=n) for n in used)
    facts["parameters"] = sum(networks[n]["parameters"] for n in used)
    facts["export"] = {n: {key: networks[n][key] for key in ("form", "validation")} for n in used}
    if folder == SHIPPED:
        facts["source"] = f"Shipped weights, from {facts['source']}; scored on {run.source.name}"
        facts |= {"data": run.source.name, "rendered": run.source.rendered}
    facts["profile"] = run.profile.name
    reader = Reader(folder, cropped=cropped)
    validation = _table(answer(reader, split_photos(run.source)[1], cropped))
    facts["val_accuracy"] = float((validation.prediction == validation.truth).mean())
    answers = _table(answer(reader, run.source.splits["test"], cropped))
    return run.keep(Result(name, facts | identity, history, answers))


def _one_look(reader: Network, run: Run) -> list[Answer]:
    photos = list(run.source.splits["test"])
    crops = [strips.to_strip(crop_number(load_image(p.path), p.box)) for p in photos]
    answers = []
    for photo, columns in zip(photos, reader_task.read_all(reader, crops), strict=True):
        text = strips.best_text(columns)
        answers.append(
            Answer(photo.name, text, strips.text_probability(columns, text), photo.number, None)
        )
    return answers


def _table(answers: list[Answer]) -> pd.DataFrame:
    if error := next((answer.error for answer in answers if answer.error), None):
        raise InputError(error)
    return pd.DataFrame(answers).drop(columns="error")


def _test_digest(run: Run) -> str:
    return run.bundle("test", run.profile.crop_size).digest


def _about(trained: Trained) -> dict[str, Any]:
    return {"parameters": trained.model.count_params(), "history": trained.history}


def _facts(workshop: Workshop, trained: Trained) -> dict[str, Any]:
    return {
        **workshop.run.origin(),
        "train_images": len(workshop.photos["train"]),
        "validation_images": len(workshop.photos["validation"]),
        "backgrounds": len(workshop.backgrounds["train"]),
        "font_families": len(workshop.fonts["train"]),
        "start": "scratch",
        "steady": True,
        **read_json(trained.folder / "machine.json"),
    }

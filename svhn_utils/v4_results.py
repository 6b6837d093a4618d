"""V4 within a run: its export, and the scores of any export on the test set."""

from pathlib import Path
from typing import Any

import pandas as pd

from svhn_utils.data.bundle import statuses
from svhn_utils.errors import InputError
from svhn_utils.files import atomic, file_digest, fingerprint, read_json, source_digest, write_json
from svhn_utils.reading import engine
from svhn_utils.reading.evaluate import answer
from svhn_utils.reading.reader import Reader
from svhn_utils.reading.stored import load_network
from svhn_utils.reading.v4_folder import SHIPPED
from svhn_utils.results import Result
from svhn_utils.run import Run
from svhn_utils.training.recipe import digests
from svhn_utils.training.scoring import recipe_of, training_of
from svhn_utils.training.v4.calibrate import calibrate
from svhn_utils.training.v4.export import export_v4, typical_inputs
from svhn_utils.training.v4.from_onnx import carry_on
from svhn_utils.training.v4.materials import Materials, split_photos, with_lookalikes

READING = {"reading code": (engine.read_crop, engine.read_photo, engine.confidence)}


def start_from_shipped(run: Run, network: Any, materials: Materials) -> None:
    network.start = "the shipped weights"
    if not run.uses_record:
        samples = typical_inputs(network.name, materials, 24)
        if not carry_on(network, SHIPPED / f"{network.name}.onnx", samples):
            raise InputError(
                f"This {network.name} has other layers than the shipped one; set CARRY_ON = False"
            )


def with_shipped_mistakes(run: Run, materials: Materials) -> Materials:
    if run.uses_record:
        return materials
    return with_lookalikes(materials, load_network(SHIPPED / "locator.onnx"))


def score_crops(
    run: Run, title: str, networks: list[Any], training: Materials, validation: Materials,
    scenes: int,
) -> Result:  # fmt: skip
    """Export and calibrate the networks, and keep their score on the test crops as `v4-crop`."""
    models = {model.name: model for model in networks}
    if {*models} - {"second_reader"} != {"locator", "reader"}:
        raise InputError("V4's networks must be named locator, reader and, if any, second_reader")
    recipe = {f"{n}'s {part}": d for n, m in models.items() for part, d in recipe_of(m).items()}
    recipe |= digests(READING | {"calibration": (calibrate, scenes)})[0]
    code = _code(), source_digest("training/v4/*.py", "training/onnx_export.py")
    _, key = digests({"all": (recipe, models, validation, code)})
    folder = run.work / "models" / f"v4-{key}"
    if not (run.uses_record or folder.exists()):
        with atomic(folder) as draft:
            draft.mkdir()
            photos = split_photos(run.source)[1][::2]  # the rest give the validation figure
            known = export_v4(networks, validation, photos, scenes, draft)
            facts = facts_of(run, models["reader"], training, validation) | {"networks": known}
            write_json(draft / "training.json", facts)
    return _score(run, "v4-crop", title, folder, recipe)


def score_photos(run: Run, title: str) -> Result:
    """`v4-photo`: the networks behind `v4-crop`, given no boxes."""
    facts = run.result("v4-crop").facts
    folder = run.work / "models" / facts["model_folder"]
    return _score(run, "v4-photo", title, folder, facts.get("recipe", {}) | digests(READING)[0])


def score_shipped(run: Run, title: str, *, cropped: bool) -> Result:
    calibration = read_json(SHIPPED / "v4.json")
    weights = fingerprint(file_digest(*sorted(SHIPPED.glob("*.onnx"))), calibration)
    recipe = digests(READING)[0] | {"shipped weights": weights}
    return _score(run, f"v4-{'crop' if cropped else 'photo'}-shipped", title, SHIPPED, recipe)


def facts_of(run: Run, reader: Any, training: Materials, validation: Materials) -> dict[str, Any]:
    facts, _ = training_of(reader)
    return facts | {
        "data": run.source.name,
        "rendered": run.source.rendered,
        "source": run.source.describe(),
        "profile": run.profile.name,
        "train_images": len(training.photos),
        "validation_images": len(validation.photos),
        "backgrounds": len(training.backgrounds),
        "words": len(training.words) + len(training.numbers),
        "scenes": len(training.scenes),
        "font_families": len(training.fonts),
    }


def _score(run: Run, name: str, title: str, folder: Path, recipe: dict[str, str]) -> Result:
    cropped, test = "crop" in name, run.source.splits["test"]

    def answers(reader: Reader, photos: Any) -> pd.DataFrame:
        table = pd.DataFrame(answer(reader, photos, cropped))
        if table.error.notna().any():
            raise InputError(table.error.dropna().iloc[0])
        return table[["file", "prediction", "confidence", "truth"]]

    def make() -> Result:
        reader, facts = Reader(folder, cropped=cropped), read_json(folder / "training.json")
        networks = facts.pop("networks")
        used = {n: networks[n] for n in networks if n != "locator" or not cropped}
        history = pd.concat(pd.DataFrame(used[n]["history"]).assign(network=n) for n in used)
        facts["parameters"] = sum(network["parameters"] for network in used.values())
        facts["export"] = {n: {key: used[n][key] for key in ("form", "validation")} for n in used}
        facts |= {"model_folder": folder.name, "kept_epoch": 0}
        if folder == SHIPPED and facts["source"] != (scored := run.source.describe()):
            facts["source"] = f"{scored}; the shipped weights learnt from {facts['source']}"
            facts |= {"data": run.source.name, "rendered": run.source.rendered}
        checked = answers(reader, split_photos(run.source)[1][1::2])
        facts["val_accuracy"] = float((checked.prediction == checked.truth).mean())
        return Result(name, facts, history, answers(reader, test))

    files = file_digest(*sorted(folder.glob("[!.]*.*")))
    changes = [(status.st_size, status.st_mtime_ns) for status in statuses(test)]
    title += ", crop" if cropped else ", whole photo"
    return run.settle(name, title, recipe, fingerprint(files, _code(), changes), make)


def _code() -> str:
    return source_digest(
        "reading/*.py", "images.py", "corners.py", "house_number.py", "data/svhn.py"
    )

"""One run of the report: its profile and data, and whether a model is trained or on record."""

import os
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from svhn_utils import run_folders
from svhn_utils.data import bundle, crops
from svhn_utils.data.classified import AbsentError, DataSet, Pictures
from svhn_utils.data.source import Source, open_source
from svhn_utils.errors import InputError
from svhn_utils.files import IN_CHECKOUT, PROJECT, file_digest, fingerprint, read_json, write_json
from svhn_utils.machine import machine
from svhn_utils.preparation import Preparation
from svhn_utils.profiles import Profile, get_profile
from svhn_utils.results import Result, load_result, result_names, write_results_table

RECORD = PROJECT / "report" / "recorded"
TRAINED_IN = {"v1": "03", "v2": "04", "v3": "05", "v4-crop": "06", "v4-photo": "07"}


class NotRecordedError(InputError):
    """The record holds no such model, or one that was defined otherwise."""


@dataclass(eq=False)
class Run:
    profile: Profile
    source: Source
    out: Path
    seed: int
    record: Path
    identity: dict[str, Any]  # what tells this run's folders from another's
    photos: bool = True  # off for the record, which may not hold data-set photos
    _comparing: bool = False
    _absent: bool = False

    @property
    def report(self) -> Path:
        return run_folders.locate(self.out, self.profile.folder_name, self.identity)

    @property
    def figures(self) -> Path:
        return self.out / "figures" / self.report.name

    @property
    def work(self) -> Path:
        return self.out / "work"

    @property
    def facts(self) -> dict[str, Any]:
        """Profile, data, seed, hardware and versions, as kept in `run.json`."""
        return dict(read_json(self.report / "run.json"))

    @property
    def uses_record(self) -> bool:
        """Whether models are now only checked against the record, and not trained."""
        return not self.profile.trains_models or self._comparing or self._absent

    def budget(self, full: Any = None, *, quick: int) -> Any:
        """A number of epochs or steps, by profile. None is no limit."""
        if self.uses_record or self.profile.name == "full":
            return full
        return quick if self.profile.name == "quick" else min(quick, 2)

    def crops(self, size: int, padding: float | None) -> crops.Crops:
        """House numbers, cut to their box plus `padding` a side, or whole for None."""
        return crops.load(self.source, self.work / "bundles", size, padding)

    def load(self, study: str, load: Callable[..., DataSet], *settings: Any) -> DataSet:
        """A companion study's data. Without it, blanks stand in and the record is shown."""
        preparation: Preparation = settings[0]
        why, self._absent = "The record shows no pictures.", False
        try:
            if self.photos or self.profile.trains_models:
                return replace(load(self.source.folder, *settings), settings=settings)
        except AbsentError as error:
            why = str(error)
        self._absent = True
        name = next((n for n in result_names(self.record) if n.startswith(f"{study}-")), study)
        classes = tuple(self.recorded(name).facts["classes"])
        blanks = Pictures.blank(preparation.shape, len(classes))
        return DataSet(study, classes, blanks, blanks, preparation, settings=settings, absent=why)

    def load_imagenet(self, backbone: Any) -> None:
        """Give Keras' EfficientNetB0 or `resnet18` its pretrained weights, from the model hub."""
        from svhn_utils.models import imagenet

        backbone.start = "ImageNet"
        try:
            if not self.uses_record:
                imagenet.load_weights(backbone, imagenet.weights_file(backbone.name))
        except imagenet.UnavailableError:
            if not self.source.rendered:
                raise
            backbone.start = "random backbone"

    def fit(
        self,
        model: Any,
        train: Any,
        validation: Any,
        *,
        epochs: int,
        name: str,
        callbacks: Any = (),
    ) -> Any:
        """`model.fit`, resumed after an interruption and reused while nothing has changed.

        `train` is `Batches` or a `Stream`. `validation` is pictures, or a function that judges a
        network. `name` names this phase of the model's training. Returns its history.
        """
        from svhn_utils.training.fit import fit

        store = None if self.uses_record else self.work / "models"
        return fit(model, train, validation, epochs, name, callbacks, store, self.seed)

    def score(self, name: str, title: str, model: Any, data: DataSet, change: Any = None) -> Result:
        """Score a model on `data.test`, and keep it as `name`. `change` alters those pictures."""
        from svhn_utils.training import classifier_export, scoring

        title += data.view
        recipe, key = scoring.identify(model, data, change)
        saved = self.report / "models" / f"{name}.keras"
        headline = not name.startswith("ablation")

        def make() -> Result:
            result = scoring.score(name, model, data, change, headline)
            if headline:
                scoring.save(model, saved)
            if headline and data.classes:
                classifier_export.save_classifier(model, data, self.classifier(name))
            return result

        return self.settle(name, title, recipe, key, make, stale=headline and not saved.exists())

    def settle(
        self, name: str, title: str, recipe: dict[str, str], key: str, make: Callable[[], Result],
        stale: bool = False,
    ) -> Result:  # fmt: skip
        """The one place that takes a result from the record, from this run, or from `make`.

        `recipe` is how the model is defined, part by part, whatever the data and the machine.
        `key` changes with anything that can change the result here.
        """
        if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,79}", name):
            raise InputError(f"{name!r} names files, so use small letters, digits and hyphens")
        if self.uses_record:
            result = self.recorded(name)
            was = result.facts.get("recipe", {})
            if edited := [part for part in recipe | was if recipe.get(part) != was.get(part)]:
                raise self._refusal(f"{name} differs from the record in: {'; '.join(edited)}")
        elif (
            stale
            or name not in result_names(self.report)
            or self.result(name).facts.get("key") != key
        ):
            result = make()
            result.facts.update(profile=self.profile.name, recipe=recipe, key=key)
        else:
            result = self.result(name)
        result.facts["title"] = title
        if result.recorded:
            return result
        result.save(self.report)
        write_results_table(self.report)
        return self.result(name)

    def compare[Outcome](self, sides: Callable[[], Outcome]) -> Outcome:
        """Run a function that trains the sides of a comparison, so that they stay like for like.

        A short profile takes them all from the record, or else, if one was edited, trains them all.
        """
        if not self.profile.trains_ablations and not self.uses_record:
            try:
                self._comparing = True
                return sides()
            except NotRecordedError as error:
                print(f"{error} Training each side of this comparison.", file=sys.stderr)
            finally:
                self._comparing = False
        return sides()

    def classifier(self, name: str) -> Path:
        """Where a study's model is saved for `svhn classify`."""
        return self.report / "classifiers" / name

    def recorded(self, name: str) -> Result:
        if name not in result_names(self.record):
            raise self._refusal(f"{name} is not in the record")
        # Where nothing is trained, all is the record, and the title page says so once.
        return load_result(self.record, name, recorded=self.profile.trains_models)

    def beside(self, names: Iterable[str]) -> list[Result]:
        """The recorded results that a short or rendered run shows beside its own."""
        if self.facts["profile"] == "full" and not self.source.rendered:
            return []
        return [self.recorded(name) for name in names if name in result_names(self.record)]

    def results(self) -> dict[str, Result]:
        """All this run's models but the ablations, by name."""
        names = (name for name in result_names(self.report) if not name.startswith("ablation"))
        return {name: self.result(name) for name in names}

    def result(self, name: str) -> Result:
        """A model that an earlier notebook of this run has trained."""
        if name in result_names(self.report):
            return load_result(self.report, name)
        notebook = TRAINED_IN.get(name.removesuffix("-shipped"))
        command = f"make report PROFILE={self.profile.name} ONLY={notebook}"
        how = f": run notebook {notebook} first ({command})" if notebook else ""
        raise InputError(f"{name} has not been trained in this run{how}")

    def _refusal(self, what: str) -> NotRecordedError:
        remedy = " The recorded profile trains nothing: undo the edit, or choose quick or full."
        if self.profile.trains_models:
            remedy = " It cannot be trained without its data set." if self._absent else ""
        return NotRecordedError(f"{what}.{remedy}")


def open_run(
    profile: str | None = None,
    data: str | Path | None = None,
    out: str | Path | None = None,
    seed: int = 0,
    record: str | Path | None = None,
    photos: bool = True,
) -> Run:
    """Start or continue a run. `make lab` hands over PROFILE and DATA in the environment."""
    chosen = get_profile(profile or os.environ.get("SVHN_PROFILE") or "quick")
    source = open_source(data or os.environ.get("SVHN_DATA"))
    out = Path(out or (PROJECT if IN_CHECKOUT else ".")).expanduser().resolve()
    record = Path(record or RECORD)
    sizes = [[status.st_size for status in bundle.statuses(p)] for p in source.splits.values()]
    identity = {"data_digest": fingerprint(source.digest(), sizes), "seed": seed}
    facts = {"profile": chosen.name, "data": source.describe(), "rendered": source.rendered}
    if chosen.trains_models:
        facts |= machine()
        # For `make record`. It stays out of run.json, which is published.
        write_json(out / "work" / f"{chosen.name}.json", str(source.folder))
    else:
        facts = _record_facts(record, source, seed) | identity
        # The table changes with any model, and copies of an earlier record must not outlive it.
        identity["recorded"] = file_digest(record / "results.csv")
    run = Run(chosen, source, out, seed, record, identity, photos)
    run_folders.claim(out, chosen.folder_name, identity, facts)
    if not chosen.trains_models:
        for name in set(result_names(record)) - set(result_names(run.report)):
            load_result(record, name).save(run.report)
    return run


def _record_facts(record: Path, source: Source, seed: int) -> dict[str, Any]:
    if not (record / "run.json").exists():
        raise InputError(f"{record}: there is no record yet; run `make record` after a full run")
    if source.rendered:
        raise InputError(
            "The recorded profile illustrates the record with SVHN's photos, so it needs DATA or "
            f"a network. The record without photos is {record / 'report.pdf'}"
        )
    facts = dict(read_json(record / "run.json"))
    if facts["seed"] != seed:
        raise InputError(f"The record has the seed {facts['seed']}; train seed {seed} under full")
    return facts

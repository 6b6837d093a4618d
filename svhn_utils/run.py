"""One run of the report: its profile, its data, and the folders that it writes."""

import os
import platform
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cpuinfo
import joblib

from svhn_utils.data.bundle import Bundle, cached_bundle
from svhn_utils.data.classified import DataSet
from svhn_utils.data.source import Source, open_source
from svhn_utils.errors import InputError
from svhn_utils.files import IN_CHECKOUT, PROJECT, fingerprint, read_json, write_json
from svhn_utils.images import PADDING
from svhn_utils.results import Result, load_result, result_names, write_results_table
from svhn_utils.training.profiles import Profile, get_profile

RECORD = PROJECT / "report" / "recorded"
TRAINED_IN = {"v1": "03", "v2": "04", "v3": "05", "v4-crop": "06", "v4-photo": "07"}
COMPANIONS = (
    "digits-baseline", "digits-augmented", "digits-all", "digits-best", "mnist-lenet5",
    "mnist-variant", "gtsrb-multiscale", "gtsrb-best", "hanzi-baseline", "hanzi-best",
)  # fmt: skip


@dataclass(frozen=True)
class Run:
    profile: Profile
    source: Source
    out: Path
    seed: int
    record: Path

    @property
    def folder_name(self) -> str:
        # The folders named "recorded" are the record itself, which only `make record` writes.
        return self.profile.name if self.profile.trains_models else "illustrated"

    @property
    def report(self) -> Path:
        return self.out / "report" / self.folder_name

    @property
    def figures(self) -> Path:
        return self.out / "figures" / self.folder_name

    @property
    def work(self) -> Path:
        return self.out / "work"

    @property
    def facts(self) -> dict[str, Any]:
        """Profile, data, seed, hardware and versions, as kept in `run.json`."""
        return dict(read_json(self.report / "run.json"))

    def classifier(self, name: str) -> Path:
        """Where a study's model is saved for `svhn classify`."""
        return self.report / "classifiers" / name

    def bundle(self, split: str, size: int, padding: float | None = PADDING) -> Bundle:
        return cached_bundle(self.source.splits[split], self.work / "bundles", size, padding)

    def origin(self, data: DataSet | None = None) -> dict[str, Any]:
        """What a result says about where it came from: `data`, or else the run's house numbers."""
        source = data or self.source
        about_data = {"data": source.name, "rendered": source.rendered, "source": source.describe()}
        return about_data | {"profile": self.profile.name, "seed": self.seed}

    def keep(self, result: Result) -> Result:
        """Save a result with the run, and return it as later notebooks will find it."""
        result.save(self.report)
        write_results_table(self.report)
        return load_result(self.report, result.name)

    def kept(self, name: str, identity: dict[str, Any]) -> Result | None:
        """The saved result of that name, if its facts include `identity`."""
        if name not in result_names(self.report):
            return None
        earlier = load_result(self.report, name)
        return earlier if identity.items() <= earlier.facts.items() else None

    def recorded(self, name: str) -> Result:
        if name not in result_names(self.record):
            raise InputError(f"{self.record}: holds no {name}; the full profile trains it")
        # Where nothing is trained, all is the record, and the title page says so once.
        return load_result(self.record, name, recorded=self.profile.trains_models)

    def beside(self, names: Iterable[str]) -> list[Result]:
        """The recorded results that a short or rendered run shows beside its own."""
        if self.facts["profile"] == "full" and not self.source.rendered:
            return []
        return [self.recorded(name) for name in names if name in result_names(self.record)]

    def result_or_recorded(self, name: str) -> Result:
        return self.result(name) if name in result_names(self.report) else self.recorded(name)

    def result(self, name: str) -> Result:
        """A model that an earlier notebook of this run has trained."""
        if name in result_names(self.report):
            return load_result(self.report, name)
        notebook = TRAINED_IN.get(name.removesuffix("-shipped"), "")
        raise InputError(
            f"{name} has not been trained in this run: run notebook {notebook} first "
            f"(make report PROFILE={self.profile.name} ONLY={notebook})"
        )


def open_run(
    profile: str | None = None,
    data: str | Path | None = None,
    out: str | Path | None = None,
    seed: int = 0,
    record: str | Path | None = None,
) -> Run:
    """Start or continue a run. `make lab` hands over PROFILE and DATA in the environment."""
    run = Run(
        profile=get_profile(profile or os.environ.get("SVHN_PROFILE") or "quick"),
        source=open_source(data or os.environ.get("SVHN_DATA")),
        out=Path(out or (PROJECT if IN_CHECKOUT else ".")).expanduser().resolve(),
        seed=seed,
        record=Path(record or RECORD),
    )
    if run.profile.trains_models:
        identity = {"profile": run.profile.name, "data_digest": run.source.digest(), "seed": seed}
        if not _continues(run, identity):
            described = {"data": run.source.describe(), "rendered": run.source.rendered}
            write_json(run.report / "run.json", identity | described | machine())
        # For `make record`. It stays out of run.json, which is published.
        write_json(run.work / f"{run.profile.name}.json", str(run.source.folder))
    else:
        _copy_record(run)
    return run


@cache
def processor() -> dict[str, Any]:
    return dict(cpuinfo.get_cpu_info())


@cache
def machine() -> dict[str, Any]:
    brand = processor().get("brand_raw") or platform.machine()
    cores = joblib.cpu_count()
    libraries = {name: version(name) for name in ("tensorflow", "keras", "numpy", "svhn_utils")}
    return {
        "hardware": f"{brand}, {cores} core{'s' * (cores > 1)}",
        "versions": {"python": platform.python_version()} | libraries,
    }


def _continues(run: Run, identity: dict[str, Any]) -> bool:
    """Whether the run's folders hold this same run. Another run's outputs are cleared away.

    Otherwise rendered and real figures could meet in one report. Trained models are kept.
    """
    if not (run.report / "run.json").exists():
        return False
    if identity.items() <= run.facts.items():
        return True
    for folder in (run.figures, run.report):
        shutil.rmtree(folder, ignore_errors=True)
    return False


def _copy_record(run: Run) -> None:
    if not (run.record / "run.json").exists():
        raise InputError(
            f"{run.record}: there is no record yet; run `make record` after a full run"
        )
    facts = read_json(run.record / "run.json")
    if run.source.rendered:
        raise InputError(
            "The recorded profile illustrates the record with SVHN's photos, so it needs DATA or "
            f"a network. The record without photos is {run.record / 'report.pdf'}"
        )
    # The table changes with any model, and copies of an earlier record must not outlive it.
    facts |= {"recorded": fingerprint((run.record / "results.csv").read_text("utf-8"))}
    if not _continues(run, facts):
        for name in result_names(run.record):
            load_result(run.record, name).save(run.report)
        write_json(run.report / "run.json", facts)

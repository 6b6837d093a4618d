"""The `svhn` command. Each command imports what it needs, so that none pays for the others."""

import io
import math
import os
import sys
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click
from click import Choice, IntRange, argument

from svhn_utils.errors import InputError

PATH = click.Path(path_type=Path, readable=False)  # what cannot be read gets an error of its own
FOLDER = click.Path(path_type=Path, file_okay=False)
MODEL = click.Path(path_type=Path, file_okay=False, exists=True)

option = partial(click.option, show_default=True)
folder_option = partial(option, type=FOLDER, metavar="DIR")
data_option = option("--data", metavar="DIR", help="Data folder; without it SVHN is downloaded.")
profile_option = option("--profile", default="quick", help="quick, full or recorded.")
out_option = folder_option("--out", default=".", help="Where report/, figures/ and work/ go.")
seed_option = option("--seed", type=IntRange(0, 100_000), default=0, help="Seed of the training.")
cropped_option = option(
    "--cropped", is_flag=True, help="Each picture is one number, with a margin."
)
weights_option = option(
    "--model",
    type=click.Path(path_type=Path, exists=True),
    help="A V4's folder, or a V3's .keras file.",
)


class FloatRange(click.FloatRange):
    def convert(self, value: Any, *where: Any) -> Any:
        if math.isnan(number := super().convert(value, *where)):  # it passes every comparison
            self.fail(f"{value} is not a number.", *where)
        return number


@click.group(epilog="Example: svhn read photo.jpg")
@click.version_option(package_name="svhn-utils")
@click.pass_context
def app(context: click.Context) -> None:
    """Read house numbers, and build the course report that explains how."""
    if context.invoked_subcommand == "read":
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads only slow the start
    from svhn_utils.images import configure_process

    configure_process()


@app.command(epilog="Example: svhn read front.jpg holiday/ --format csv")
@argument("paths", type=PATH, nargs=-1, required=True)
@cropped_option
@option("--format", "style", type=Choice(["text", "jsonl", "csv"], False), default="text")
@option("--min-confidence", type=FloatRange(0, 1), metavar="P", help="Default: the weights' own.")
@folder_option("--annotate", help="Save marked-up copies here.")
@weights_option
def read(
    paths: list[Path],
    cropped: bool,
    style: str,
    min_confidence: float | None,
    annotate: Path | None,
    model: Path | None,
) -> None:
    """Read the house number in each photo. PATHS are photos, or folders to search."""
    from svhn_utils.reading.output import read_paths
    from svhn_utils.reading.reader import Reader

    reader = Reader(model, cropped=cropped, min_confidence=min_confidence)
    sys.exit(0 if read_paths(reader, paths, style, annotate) else 1)


@app.command(epilog="Example: svhn evaluate data/svhn/test --cropped")
@argument("folder", type=PATH)
@cropped_option
@weights_option
@option("--predictions", type=PATH, metavar="FILE", help="Write a CSV row for each photo.")
def evaluate(folder: Path, cropped: bool, model: Path | None, predictions: Path | None) -> None:
    """Score the reader on labelled photos.

    FOLDER holds them, with labels.csv, digitStruct.*, or COCO, YOLO or Pascal VOC labels.
    """
    from svhn_utils.reading.evaluate import evaluate_folder
    from svhn_utils.reading.reader import Reader

    reader = Reader(model, cropped=cropped)
    sys.exit(0 if evaluate_folder(reader, folder, cropped, predictions) else 1)


@app.command(epilog="Example: svhn fine-tune my-street --out my-reader")
@argument("folder", type=PATH)
@folder_option("--out", required=True, help="Gets the weights, for --model.")
@option("--steps", type=IntRange(1, 100_000), default=300, help="Of each network's training.")
@seed_option
def fine_tune(folder: Path, out: Path, steps: int, seed: int) -> None:
    """Adapt the shipped reader to your own photos.

    FOLDER is labelled as for `svhn evaluate`; boxes help, but are not needed. A quarter of the
    photos is held out, and the shipped weights are kept unless more of those are read right.
    """
    with _working_in(out):
        from svhn_utils import models  # noqa: F401 (loads TensorFlow quietly)
        from svhn_utils.training.v4.fine_tune import fine_tune

        print(f"{fine_tune(folder, out, steps, seed)}\nSaved in {out}")


@app.command(epilog="Example: svhn preprocess data/svhn crops --size 64")
@argument("svhn", type=PATH)
@argument("out", type=PATH)
@option("--size", type=IntRange(8, 512), default=96, help="Side of a crop, in pixels.")
@option("--padding", type=FloatRange(0, 2), default=0.15, help="Share of the box added a side.")
@option("--thumbnails", is_flag=True, help="Save each crop as a PNG too.")
def preprocess(svhn: Path, out: Path, size: int, padding: float, thumbnails: bool) -> None:
    """Crop SVHN photos to their numbers. OUT gets a folder of arrays for each split in SVHN."""
    from svhn_utils.data.bundle import write_bundle
    from svhn_utils.data.svhn import find_splits, load_photos

    for split, folder in find_splits(svhn).items():
        bundle = write_bundle(load_photos(folder), out / split, size, padding, thumbnails)
        print(f"{out / split}: {len(bundle.filenames):,} crops")
        if bundle.left_out:
            print(f"  left out, with more than five digits: {', '.join(bundle.left_out)}")


@app.command(epilog="Example: svhn train v3 --data data --profile full")
@argument("model", type=Choice(["v1", "v2", "v3", "v4"], False))
@data_option
@profile_option
@out_option
@seed_option
def train(model: str, data: str | None, profile: str, out: Path, seed: int) -> None:
    """Train one model as its notebook defines it. Run it again after an interruption."""
    with _working_in(out):
        from svhn_utils.outputs import install
        from svhn_utils.reporting import notebooks
        from svhn_utils.reporting.wording import score, title
        from svhn_utils.run import TRAINED_IN, open_run

        if profile.strip().lower() == "recorded":
            raise click.BadParameter("the recorded profile trains nothing", param_hint="--profile")
        run = open_run(profile, data, out, seed)
        names = [name for name in TRAINED_IN if name.startswith(model)]
        for name in names:
            notebooks.train(notebooks.select(TRAINED_IN[name])[0], run)
        results = [run.result(name) for name in names]
        saved = run.report / "models" / f"{model}.keras"
        if model == "v4":
            install(run.work / "models" / results[0].facts["model_folder"], saved := run.out / "v4")
    for result in results:
        print(f"{title(result)}: {score(result)} on {len(result.predictions):,} test photos")
    print(f"Saved in {saved}")


@app.command(epilog="Example: svhn train-classifier pets --out pet-model")
@argument("folder", type=PATH)
@folder_option("--out", required=True, help="Gets the model, for `svhn classify`.")
@option("--network", type=Choice(["both", "small", "transfer"], False), default="both")
@option("--size", type=IntRange(16, 256), default=32, help="Side of the small network's pictures.")
@option("--epochs", type=IntRange(1, 1000), default=12, help="Passes over the pictures.")
@seed_option
def train_classifier(
    folder: Path, out: Path, network: str, size: int, epochs: int, seed: int
) -> None:
    """Train a classifier on your own pictures.

    FOLDER holds a folder for each class, or train/, test/ and val/ that do. Of a small network and
    transfer learning, the one that validates better is kept. Run the command again to carry on
    after an interruption.
    """
    from svhn_utils.data import class_folders
    from svhn_utils.preparation import Preparation
    from svhn_utils.reporting import own_classifier as summary

    if out.resolve().is_relative_to(folder.resolve()):
        raise click.BadParameter("inside FOLDER it would pass for a class", param_hint="--out")
    data = class_folders.load(folder, Preparation(size), seed=seed)
    validation = class_folders.hold_out_validation(data)
    print(summary.describe_split(data, validation), flush=True)
    with _working_in(out):
        from svhn_utils.machine import prefer_onednn

        prefer_onednn()
        from svhn_utils import models  # noqa: F401 (loads TensorFlow quietly)
        from svhn_utils.training.own_classifier import Trainer

        trainer = Trainer(folder, data, validation, out, epochs, seed)
        result = trainer.train(network, summary.save_plots)
    print(f"{summary.describe_result(result)}\nSaved in {out}")


@app.command(epilog="Example: svhn classify --model pet-model a.png b.png --top 3")
@argument("images", type=PATH, nargs=-1, required=True)
@folder_option("--model", type=MODEL, required=True, help="A saved classifier.")
@option("--top", type=IntRange(1), metavar="K", help="Show K classes, with their probabilities.")
def classify(images: list[Path], model: Path, top: int | None) -> None:
    """Name the class of each picture. IMAGES are pictures, or folders to search."""
    from svhn_utils.reading.classifier import Classifier, classify_paths

    sys.exit(0 if classify_paths(Classifier(model), images, top) else 1)


@app.command(epilog="Example: svhn report --data data --only 05")
@data_option
@profile_option
@option("--only", metavar="NN", help="Run only these notebooks, or: assignment.")
@out_option
@seed_option
def report(data: str | None, profile: str, only: str | None, out: Path, seed: int) -> None:
    """Run the notebooks, and export the HTML report, the PDF report and the deck."""
    with _working_in(out):
        from svhn_utils.reporting import build, notebooks
        from svhn_utils.reporting.export import EXPORTS
        from svhn_utils.run import open_run

        chosen = notebooks.select(only)
        run = open_run(profile, data, out, seed)
        build.build_report(run, chosen)
    print(*(run.report / name for name in EXPORTS), sep="\n")


@app.command(epilog="Example: svhn export --profile full")
@profile_option
@out_option
def export(profile: str, out: Path) -> None:
    """Write the HTML, the PDF and the decks again, without running a notebook."""
    folder = _finished_run(out, profile)
    with _working_in(out):
        from svhn_utils.reporting import notebooks
        from svhn_utils.reporting.export import EXPORTS, export

        export(folder, notebooks.select(None))
    print(*(folder / name for name in EXPORTS), sep="\n")


@app.command(epilog="Example: svhn handin --profile full")
@profile_option
@out_option
def handin(profile: str, out: Path) -> None:
    """Export again, and zip the report, the decks, the notebooks and two scripts."""
    folder = _finished_run(out, profile)
    with _working_in(out):
        from svhn_utils.reporting.handin import write_handin

        print(write_handin(folder))


@app.command(epilog="Example: svhn record")
@option("--data", metavar="DIR", help="Default: the full run's.")
@out_option
def record(data: str | None, out: Path) -> None:
    """Make the finished models of a full run on real data the run of record."""
    with _working_in(out):
        from svhn_utils.reporting.build import make_record

        print(make_record(out.resolve(), data))


@app.command(epilog="Example: svhn download --extra")
@option("--extra", is_flag=True, help="Fetch SVHN's 2 GB extra split too.")
def download(extra: bool) -> None:
    """Download SVHN, MNIST and GTSRB, once."""
    from svhn_utils.data.download import fetch_gtsrb, fetch_mnist, fetch_svhn

    print(fetch_svhn(extra))
    print(fetch_mnist())
    print(fetch_gtsrb())


def _finished_run(out: Path, profile: str) -> Path:
    from svhn_utils.profiles import get_profile

    folder = out.resolve() / "report" / get_profile(profile).folder_name
    if not (folder / "notebooks").is_dir():
        raise InputError(f"{folder}: holds no run; `make report PROFILE={profile}` makes one")
    return folder


@contextmanager
def _working_in(out: Path) -> Iterator[None]:
    import filelock

    (out / "work").mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(out / "work" / "lock", timeout=0):
            yield
    except filelock.Timeout:
        raise InputError(f"{out.resolve()}: another run is working here; wait for it") from None


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name need not be valid text
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="svhn")
    except (InputError, OSError) as error:
        sys.exit(f"svhn: {error}")
    except BrokenExecutor:
        sys.exit("svhn: a worker process was killed, perhaps for want of memory")
    except ModuleNotFoundError as error:
        sys.exit(f"svhn: this command needs {error.name}; install with `pip install '.[report]'`")

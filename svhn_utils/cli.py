"""The `svhn` command. Each command imports what it needs, so that none pays for the others."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from svhn_utils.errors import InputError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Data = Annotated[
    str | None, Option(metavar="DIR", help="Data folder; without it SVHN is downloaded.")
]
ProfileName = Annotated[str, Option("--profile", metavar="NAME", help="quick, full or recorded.")]
Out = Annotated[Path, Option(metavar="DIR", help="Where report/, figures/ and work/ go.")]
Seed = Annotated[int, Option(min=0, max=100_000, help="Seed of the training.")]


class Model(StrEnum):
    v1 = "v1"
    v2 = "v2"
    v3 = "v3"


@app.command(epilog="Example: svhn preprocess data/svhn crops --size 64")
def preprocess(
    svhn: Annotated[Path, Argument(help="Folder that holds train, test or extra.")],
    out: Annotated[Path, Argument(help="Gets a folder of arrays for each split.")],
    size: Annotated[int, Option(min=8, max=512, help="Side of a crop, in pixels.")] = 96,
    padding: Annotated[float, Option(min=0, max=2, help="Share of the box added a side.")] = 0.15,
    thumbnails: Annotated[
        bool, Option("--thumbnails", help="Save each crop as a PNG too.")
    ] = False,
) -> None:
    """Crop SVHN photos to their numbers, and save them as arrays."""
    from svhn_utils.data.bundle import write_bundle
    from svhn_utils.data.svhn import find_splits, load_photos

    for split, folder in find_splits(svhn).items():
        bundle = write_bundle(load_photos(folder), out / split, size, padding, thumbnails)
        print(f"{out / split}: {len(bundle.filenames):,} crops")
        if bundle.left_out:
            print(f"  left out, with more than five digits: {', '.join(bundle.left_out)}")


@app.command(epilog="Example: svhn train v3 --data data --profile full")
def train(
    model: Model,
    data: Data = None,
    profile: ProfileName = "quick",
    out: Out = Path(),
    seed: Seed = 0,
) -> None:
    """Train one model without Jupyter. Run it again to carry on after an interruption."""
    with _working_in(out):
        from svhn_utils.reporting.wording import score, title
        from svhn_utils.run import open_run

        run = open_run(profile, data, out, seed)
        from svhn_utils import models  # noqa: F401 (loads TensorFlow quietly)
        from svhn_utils.training import experiments

        result = experiments.train(run, getattr(experiments, model)(run.profile))
        print(f"{title(result)}: {score(result)} on {len(result.predictions):,} test photos")
        if not result.recorded:
            print(f"Saved in {run.work / 'models' / result.facts['model_folder']}")


@app.command(epilog="Example: svhn report --data data --only 05")
def report(
    data: Data = None,
    profile: ProfileName = "quick",
    only: Annotated[str | None, Option(metavar="NN", help="Run only these notebooks.")] = None,
    out: Out = Path(),
    seed: Seed = 0,
) -> None:
    """Run the notebooks, and export the HTML report, the PDF report and the deck."""
    with _working_in(out):
        from svhn_utils.reporting import build, notebooks
        from svhn_utils.run import open_run

        chosen = notebooks.select(only)
        run = open_run(profile, data, out, seed)
        build.build_report(run, chosen)
    for name in ("index.html", "report.pdf", "deck.pdf"):
        print(run.report / name)


@app.command(epilog="Example: svhn record")
def record(
    data: Annotated[str | None, Option(metavar="DIR", help="Default: the full run's.")] = None,
    out: Out = Path(),
) -> None:
    """Make the finished models of a full run on real data the run of record."""
    with _working_in(out):
        from svhn_utils.reporting.build import make_record

        print(make_record(out.resolve(), data))


@app.command(epilog="Example: svhn download --extra")
def download(
    extra: Annotated[bool, Option("--extra", help="Fetch the 2 GB extra split too.")] = False,
) -> None:
    """Download the official SVHN archives, once."""
    from svhn_utils.data.download import fetch_svhn

    print(fetch_svhn(extra))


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
    try:
        app(prog_name="svhn")
    except (InputError, OSError) as error:
        sys.exit(f"svhn: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"svhn: this command needs {error.name}; install with `pip install '.[report]'`")

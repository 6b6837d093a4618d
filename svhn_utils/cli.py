"""The `svhn` command. Each command imports what it needs, so that none pays for the others."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from svhn_utils.errors import InputError
from svhn_utils.files import atomic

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
Cropped = Annotated[bool, Option("--cropped", help="Each picture is one number, with a margin.")]
Weights = Annotated[
    Path | None,
    Option(metavar="DIR", exists=True, file_okay=False, help="What `svhn train v4` exported."),
]


class Model(StrEnum):
    v1 = "v1"
    v2 = "v2"
    v3 = "v3"
    v4 = "v4"


class Style(StrEnum):
    text = "text"
    jsonl = "jsonl"
    csv = "csv"


@app.command(epilog="Example: svhn read front.jpg holiday/ --format csv")
def read(
    paths: Annotated[list[Path], Argument(help="Photos, or folders to search.", readable=False)],
    cropped: Cropped = False,
    style: Annotated[Style, Option("--format", case_sensitive=False)] = Style.text,
    min_confidence: Annotated[
        float | None, Option(min=0, max=1, metavar="P", help="Default: stored with the weights.")
    ] = None,
    annotate: Annotated[
        Path | None, Option(metavar="DIR", file_okay=False, help="Save marked-up copies here.")
    ] = None,
    model: Weights = None,
) -> None:
    """Read the house number in each photo."""
    from svhn_utils.reading.output import read_paths
    from svhn_utils.reading.reader import Reader

    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name need not be valid text
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    reader = Reader(model, cropped=cropped, min_confidence=min_confidence)
    raise typer.Exit(0 if read_paths(reader, paths, style, annotate) else 1)


@app.command(epilog="Example: svhn evaluate data/svhn/test --cropped")
def evaluate(
    folder: Annotated[Path, Argument(help="Photos, with digitStruct.* or labels.csv.")],
    cropped: Cropped = False,
    model: Weights = None,
) -> None:
    """Score the reader on a labelled folder."""
    from svhn_utils.reading.evaluate import answer, labelled_photos, summarise
    from svhn_utils.reading.reader import Reader

    answers = answer(Reader(model, cropped=cropped), labelled_photos(folder), cropped)
    print(summarise(answers))
    if errors := [f"svhn: {answer.error}" for answer in answers if answer.error]:
        sys.exit("\n".join([*errors, f"svhn: {len(errors):,} unreadable, and counted as wrong"]))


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
        if not run.profile.trains_models:
            raise typer.BadParameter("the recorded profile trains nothing", param_hint="--profile")
        from svhn_utils import models  # noqa: F401 (loads TensorFlow quietly)
        from svhn_utils.training import experiments
        from svhn_utils.training.v4 import pipeline

        if model == Model.v4:
            saved = run.out / "v4"
            for file in pipeline.train_v4(run).iterdir():
                with atomic(saved / file.name) as draft:
                    draft.write_bytes(file.read_bytes())
            results = [pipeline.train_and_score(run), pipeline.score_on_photos(run)]
        else:
            results = [experiments.train(run, getattr(experiments, model)(run.profile))]
            saved = run.work / "models" / results[0].facts["model_folder"]
    for result in results:
        print(f"{title(result)}: {score(result)} on {len(result.predictions):,} test photos")
    print(f"Saved in {saved}")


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

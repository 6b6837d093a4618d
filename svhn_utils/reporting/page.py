"""What a notebook shows. Each figure, table and finding is labelled, and saved for the export."""

import inspect
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Image, Markdown, display
from matplotlib.figure import Figure

from svhn_utils.images import configure_process
from svhn_utils.outputs import output, write_output
from svhn_utils.reporting import style
from svhn_utils.reporting.wording import RENDERED, as_text, provenance
from svhn_utils.results import Result
from svhn_utils.run import Run, open_run

DPI = 160


def open_notebook(
    profile: str | None, data: str | None, out: str | None, seed: int, record: str | None = None,
    photos: bool = True, *, trains: bool = False, about_svhn: bool = True,
) -> "tuple[Run, Page]":  # fmt: skip
    """The opening of every notebook. One that `trains` gets TensorFlow loaded, quietly."""
    configure_process()
    run = open_run(profile, data, out, seed, record, photos)
    style.apply()
    if trains:
        from svhn_utils import models  # noqa: F401
        from svhn_utils.training import hardware

        if run.profile.trains_models:
            hardware.start()
    page = Page(run)
    mark = f"**{RENDERED}.** " if run.source.rendered else ""
    source = run.source.describe()
    if not run.profile.trains_models and source != run.facts["data"]:
        source = f"Models: {run.facts['data']}. Your copy, for the pictures and counts: {source}"
    page.say(
        f"{mark * about_svhn}Profile `{run.profile.name}`, seed {seed}.{f' {source}.' * about_svhn}"
    )
    return run, page


class Page:
    """The outputs carry `role` in their metadata, by which the PDF lays them out."""

    def __init__(self, run: Run) -> None:
        self.run = run

    def source(self, *definitions: Any) -> None:
        """Print functions or classes of the package."""
        code = "\n\n".join(map(inspect.getsource, definitions))
        display(Markdown(f"```python\n{code}```"))

    def say(self, markdown: str) -> None:
        display(Markdown(" ".join(markdown.split())))

    def finding(self, **sentences: str) -> None:
        """A conclusion in plain text. The deck quotes its parts by their names."""
        for name, text in sentences.items():
            write_output(self.run.report / "findings" / f"{name}.txt", " ".join(text.split()))
        self.say(f"> **Finding.** {as_text(' '.join(sentences.values()))}")

    def figure(self, figure: Figure, name: str, caption: str, of: Sequence[Result] = ()) -> None:
        """`of` lists the results that the figure shows; without it, it shows the data."""
        lines = [part for line in self._origin(of) for part in textwrap.wrap(line, 150)]
        figure.text(0, -0.01, "\n".join(lines), va="top", size=6, color=style.GREY)
        if self._rendered(of):
            # Laid out and pinned first, or a legend would follow the saved edge onto the mark.
            figure.draw_without_rendering()
            figure.set_layout_engine("none")
            for legend in figure.legends:
                legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)
            figure.text(0.5, 1.01, RENDERED, ha="center", weight="bold", color=style.RED)
        file = self.run.figures / f"{name}.png"
        with output(file) as draft:
            figure.savefig(draft, dpi=DPI, bbox_inches="tight", metadata={"Software": None})
        plt.close(figure)
        picture = Image(file.read_bytes(), width=780, alt=caption)
        display(picture, metadata={"role": "figure", "file": file.name, "caption": caption})
        display(Markdown(f"*{as_text(caption)}*"), metadata={"role": "caption"})

    def gallery(
        self, draw: Callable[[], Figure], name: str, caption: str, of: Sequence[Result] = ()
    ) -> None:
        """A figure that shows the data set's photos."""
        if self.run.photos:
            self.figure(draw(), name, caption, of)
        else:
            self.say(f"*Photos left out of the record; `make report` shows them. {caption}*")

    def table(
        self, table: pd.DataFrame, name: str, caption: str, of: Sequence[Result] = ()
    ) -> None:
        """Show a table whose cells are formatted already, and save it with where it came from."""
        mark = f"{RENDERED}. " if self._rendered(of) else ""
        saved = table.assign(origin=mark + " ".join(self._origin(of)))
        write_output(self.run.report / "tables" / f"{name}.csv", saved.to_csv(index=False))
        caption = (
            mark + caption + (" From the record." if of and all(r.recorded for r in of) else "")
        )
        display(Markdown(markdown_table(table)), metadata={"role": "table", "caption": caption})
        display(Markdown(f"*{as_text(caption)}*"), metadata={"role": "caption"})

    def _origin(self, results: Sequence[Result]) -> list[str]:
        run = self.run
        about_data = f"{run.source.describe()}. Profile {run.profile.name}, seed {run.seed}."
        return provenance(results) or [f"{about_data} {run.facts['hardware']}."]

    def _rendered(self, results: Sequence[Result]) -> bool:
        return any(r.facts["rendered"] for r in results) if results else self.run.source.rendered


def markdown_table(table: pd.DataFrame) -> str:
    """Columns of figures go on the right, and text on the left."""
    cells = table.map(as_text)
    figures = [cells[column].str.match(r"[-+\d]|$").all() for column in cells]
    rows = [map(as_text, table.columns), ["--:" if right else ":--" for right in figures]]
    return "\n".join(f"| {' | '.join(row)} |" for row in [*rows, *cells.to_numpy().tolist()])

"""What a notebook shows. Each figure, table and finding is labelled, and saved for the export."""

import inspect
import io
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython import get_ipython
from IPython.display import Image, Markdown, display
from matplotlib.figure import Figure
from matplotlib.text import Text

from svhn_utils.images import configure_process
from svhn_utils.machine import prefer_onednn
from svhn_utils.outputs import output, write_output
from svhn_utils.reporting import style
from svhn_utils.reporting.deck import LAYOUT
from svhn_utils.reporting.wording import RENDERED, as_text, provenance
from svhn_utils.results import Result
from svhn_utils.run import Run, open_run

DPI = 160
SLIDE_ZOOM = 1.5  # a slide shows a figure this much larger than it is drawn


def open_notebook(
    profile: str | None, data: str | None, out: str | None, seed: int, record: str | None = None,
    photos: bool = True, *, trains: bool = False, about_svhn: bool = True, onednn: bool = True,
) -> tuple[Run, Page]:  # fmt: skip
    """The opening of every notebook. One that `trains` gets TensorFlow loaded, quietly.

    Without `onednn`, TensorFlow decides whether to use it. With AVX2 alone, it makes V4's locator
    take a minute for one large photo.
    """
    configure_process()
    run = open_run(profile, data, out, seed, record, photos)
    style.apply()
    if trains:
        if onednn:
            prefer_onednn()
        from svhn_utils import models  # noqa: F401
        from svhn_utils.training import hardware

        if run.profile.trains_models:
            hardware.start()
    page = Page(run)
    mark = f"**{RENDERED}.** " if run.source.rendered and about_svhn else ""
    data = f" {run.source.describe()}." if about_svhn else ""
    _show(f"{mark}Profile `{run.profile.name}`, seed {seed}.{data}", role="notebook-only")
    return run, page


class Page:
    """The outputs carry `role` in their metadata, by which the export lays them out."""

    def __init__(self, run: Run) -> None:
        self.run, self._shown = run, dict[Any, Result]()

    def source(self, *definitions: Any) -> None:
        """Print functions or classes of the package."""
        code = "\n\n".join(map(inspect.getsource, definitions))
        _show(f"```python\n{code}```")

    def say(self, markdown: str) -> None:
        _show(" ".join(markdown.split()))

    def values(self, **texts: str) -> None:
        """Numbers and phrases that `deck.md` can quote as {{ name }}."""
        for name, text in texts.items():
            file = self.run.report / "findings" / f"{name.lower()}.txt"
            write_output(file, " ".join(str(text).split()))

    def value(self, name: str) -> str:
        """One that an earlier notebook of this run gave, or nothing."""
        file = self.run.report / "findings" / f"{name}.txt"
        return file.read_text("utf-8") if file.exists() else ""

    def finding(self, **sentences: str) -> None:
        """A conclusion in plain text. Its parts are values too."""
        self.values(**sentences)
        self.say(f"> **Finding.** {as_text(' '.join(sentences.values()))}")

    def figure(self, figure: Figure, name: str, caption: str, of: Sequence[Result] = ()) -> None:
        """`of` lists the results that the figure shows; without it, it shows the data."""
        # Laid out and pinned first, or a legend would follow the saved edge onto the marks.
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        for legend in figure.legends:
            legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)
        if self._rendered(of):
            figure.text(0.5, 1.01, RENDERED, ha="center", weight="bold", color=style.RED)
        picture = _png(figure, DPI, "tight")
        # A page says once where its figures come from, but the saved file may travel alone.
        lines = [part for line in self._origin(of) for part in textwrap.wrap(line, 150)]
        figure.text(0, -0.01, "\n".join(lines), va="top", size=6, color=style.GREY)
        with output(self.run.figures / f"{name}.png") as draft:
            draft.write_bytes(_png(figure, DPI, "tight"))
        about = {"file": f"{name}.png", "caption": caption, "origin": self._page_origin(of)}
        _show(Image(picture, width=780, alt=caption), role="figure", **about)
        _show(f"*{as_text(caption)}*", role="caption")

    def slide(self, figure: Figure, name: str) -> None:
        """Save a figure for `deck.md`, as wide as a slide and with no text under 16 points."""
        width, height = LAYOUT["width"] - 2 * LAYOUT["margin"], LAYOUT["picture"]
        figure.set_size_inches(width / SLIDE_ZOOM, height / SLIDE_ZOOM)
        least = LAYOUT["least_size"] / SLIDE_ZOOM
        for axis in figure.axes:
            axis.tick_params(labelsize=least)
        for text in figure.findobj(Text):
            text.set_fontsize(max(float(text.get_fontsize()), least))
        with output(self.run.figures / "slides" / f"{name}.png") as draft:
            draft.write_bytes(picture := _png(figure, 150 * SLIDE_ZOOM, None))
        _show(Image(picture, width=780), role="notebook-only")

    def gallery(
        self, draw: Callable[[], Figure], name: str, caption: str, of: Sequence[Result] = ()
    ) -> None:
        """A figure that shows the data set's photos."""
        if self.run.photos:
            self.figure(draw(), name, caption, of)
        else:
            self.say(f"*{caption} (Left out here, as the data set's photos are not republished.)*")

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
        _show(markdown_table(table), role="table", caption=caption, origin=self._page_origin(of))
        _show(f"*{as_text(caption)}*", role="caption")

    def _origin(self, results: Iterable[Result]) -> list[str]:
        return provenance(results) or [f"The data is {self.run.source.describe()}."]

    def _page_origin(self, results: Sequence[Result]) -> list[str]:
        self._shown |= {(result.name, result.recorded): result for result in results}
        return self._origin(self._shown.values())

    def _rendered(self, results: Sequence[Result]) -> bool:
        return any(r.facts["rendered"] for r in results) if results else self.run.source.rendered


def _show(content: str | Image, **about: Any) -> None:
    if get_ipython():
        display(Markdown(content) if isinstance(content, str) else content, metadata=about)
    elif isinstance(content, str):  # in a script
        print(content, end="\n\n")


def _png(figure: Figure, dpi: float, edges: str | None) -> bytes:
    figure.savefig(content := io.BytesIO(), dpi=dpi, bbox_inches=edges, metadata={"Software": None})
    plt.close(figure)
    return content.getvalue()


def markdown_table(table: pd.DataFrame) -> str:
    """Columns of figures go on the right, and text on the left."""
    cells = table.map(as_text)
    figures = [cells[column].str.match(r"[-+\d]|$").all() for column in cells]
    rows = [map(as_text, table.columns), ["--:" if right else ":--" for right in figures]]
    return "\n".join(f"| {' | '.join(row)} |" for row in [*rows, *cells.to_numpy().tolist()])

"""The widgets of the live demo."""

import time
from pathlib import Path

import ipywidgets as widgets
from IPython.display import Markdown, display

from svhn_utils.folders import SUFFIXES, find_pictures
from svhn_utils.reading.reader import Reader
from svhn_utils.reporting.wording import as_text

MOST_LISTED = 200


def show_reading(reader: Reader, photo: Path | bytes) -> None:
    started = time.perf_counter()
    reading = reader.attempt(photo)
    elapsed = f"{1000 * (time.perf_counter() - started):.0f} ms"
    if reading.error:
        display(Markdown(f"**Not read:** {as_text(reading.error)}"))
        return
    if reading.number is None:
        display(Markdown(f"## No number\nSearched in {elapsed}."), reading)
        return
    digits = zip(reading.number, reading.digit_confidences, strict=True)
    each = " · ".join(f"**{digit}** {probability:.1%}" for digit, probability in digits)
    text = f"## {reading.number}\n{reading.confidence:.1%} sure, in {elapsed}. Digits: {each}"
    display(Markdown(text), reading)


def photo_picker(reader: Reader, folder: Path) -> widgets.Widget:
    """An upload button, a list of the folder's photos, and the reading of the last one chosen."""
    photos = list(find_pictures([folder]))[:MOST_LISTED]
    upload = widgets.FileUpload(accept=",".join(sorted(SUFFIXES)), description="Upload")
    listed = widgets.Dropdown(
        options=[(p.name, p) for p in photos], value=None, description="or pick"
    )
    output = widgets.Output()

    def show(photo: Path | bytes) -> None:
        with output:
            output.clear_output(wait=True)
            show_reading(reader, photo)

    upload.observe(lambda change: show(bytes(change.new[-1].content)), "value")
    listed.observe(lambda change: show(change.new), "value")
    return widgets.VBox([widgets.HBox([upload, listed]), output])

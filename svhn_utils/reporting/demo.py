"""The widgets of the live demo."""

import base64
import html
import io
import time
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as widgets
from PIL import Image

from svhn_utils.errors import InputError
from svhn_utils.files import read_json
from svhn_utils.folders import SUFFIXES, find_pictures
from svhn_utils.reading.reader import Reader
from svhn_utils.reporting.templates import TEMPLATES

MOST_LISTED = 200
Photo = tuple[str, Path | bytes]  # its name, and its file or content


class Upload(anywidget.AnyWidget):
    """Sends files in pieces. ipywidgets' own sends one message, and Jupyter hangs up at 10 MB."""

    _esm = (TEMPLATES / "upload.js").read_text("utf-8").replace("TYPES", ",".join(sorted(SUFFIXES)))


def trained_models(out: str | Path) -> dict[str, Path]:
    """The house-number models that runs have left in a folder, by title."""
    out, models = Path(out).expanduser(), {}
    for file in sorted(out.glob("report/*/models/*.json")):
        facts = read_json(file)
        exported = out / "work" / "models" / facts.get("model_folder", "none")
        saved = exported if file.stem == "v4-photo" else file.with_suffix(".keras")
        if "classes" not in facts and saved.exists():
            models[f"{facts.get('title', file.stem)} ({file.parents[1].name})"] = saved
    return models


def demo(folder: str | Path, models: dict[str, Any]) -> widgets.Widget:
    """Choose a model, and upload photos or pick one from the folder."""
    photos = list(find_pictures([Path(folder).expanduser()]))[:MOST_LISTED]
    listed = widgets.Dropdown(
        options=[(p.name, p) for p in photos], value=None, description="or pick"
    )
    choices = [("V4 as shipped", ""), *((name, str(path)) for name, path in models.items())]
    model, upload, results = (
        widgets.Dropdown(options=choices, description="Model"),
        Upload(),
        widgets.HTML(),
    )
    shown, arriving, reader = list[Photo](), list[Photo](), cache(Reader)
    pieces = io.BytesIO()

    def show(chosen: Iterable[Photo]) -> None:
        shown[:] = chosen
        results.value = "Reading..." * bool(shown)
        try:
            cards = [_card(reader(model.value or None), *photo, len(shown)) for photo in shown]
        except (InputError, OSError) as error:
            cards = [html.escape(str(error))]
        results.value = (
            f'<div style="display: flex; flex-wrap: wrap; gap: 12px 28px">{"".join(cards)}</div>'
        )

    def receive(_: Any, message: dict[str, Any], buffers: list[Any]) -> None:
        pieces.writelines(buffers)
        if "name" in message:  # the end of a file
            arriving.append((message["name"], pieces.getvalue()))
            pieces.seek(pieces.truncate(0))
        if message.get("last"):
            listed.value = None  # so that the same photo can be picked again
            show(arriving)
            arriving.clear()

    def pick(change: Any) -> None:
        if change.new:
            show([(change.new.name, change.new)])

    upload.on_msg(receive)
    listed.observe(pick, "value")
    model.observe(lambda change: show(shown), "value")
    return widgets.VBox([widgets.HBox([upload, listed, model]), results])


def _card(reader: Reader, name: str, photo: Path | bytes, count: int) -> str:
    started, height = time.perf_counter(), 380 if count == 1 else 170
    reading = reader.attempt(photo)
    elapsed = f"{1000 * (time.perf_counter() - started):.0f} ms"
    heading = f"<b>{html.escape(name)}</b>"
    if reading.error:
        return f'<div class="reading">{heading}<br>Not read: {html.escape(reading.error)}</div>'
    font = f"bold {height // (4 if reading.text else 8)}px/1.15 sans-serif"
    answer = f'<div class="answer" style="font: {font}">{reading.text or "No number"}</div>'
    sure = f"{min(reading.confidence, 0.99):.0%} sure, in " if reading.text else "Searched in "
    crop = _tag(reading.enlarged(), height // 2.5, 0.8 * height) if reading.text else ""
    return (
        f'<div class="reading">{heading}<div style="display: flex; gap: 16px; align-items: start">'
        f"{_tag(reading.annotated(), height, 1.3 * height)}"
        f"<div>{answer}{sure}{elapsed}<br>{crop}</div></div></div>"
    )


def _tag(picture: Image.Image, height: float, width: float) -> str:
    picture.save(content := io.BytesIO(), "JPEG", quality=88)
    source = f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"
    zoom = min(height / picture.height, width / picture.width)
    return f'<img src="{source}" width="{zoom * picture.width:.0f}" style="max-width: none">'

"""From executed notebooks to the linked HTML report, the PDF report and the deck."""

import base64
import json
import shutil
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import nbformat
import pandas as pd
import pypandoc
import typst
from fontTools import subset
from fontTools.ttLib import TTFont
from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter

from svhn_utils.class_names import CHINESE
from svhn_utils.errors import InputError
from svhn_utils.files import PROJECT, write_text
from svhn_utils.outputs import output, write_output
from svhn_utils.reporting.style import CHINESE_FONT
from svhn_utils.reporting.wording import RENDERED, as_text
from svhn_utils.run import Run

TEMPLATES = PROJECT / "report" / "templates"
TITLE_FIELDS = ("title", "subtitle", "authors", "course")
SHOWN_CODE = "idea"  # the tag of a cell whose code the export shows; other cells show only output
MARKDOWN = "markdown-raw_html-raw_tex-raw_attribute-citations-tex_math_dollars-auto_identifiers"


def export(run: Run) -> None:
    chapters = {f.stem: nbformat.read(f, 4) for f in sorted(run.report.glob("notebooks/*.ipynb"))}
    context = _context(run)
    markdown = "\n\n".join(part for nb in chapters.values() for part in _markdown(nb))
    _write_glyphs(markdown + str(context), run.report / "fonts" / "chinese.otf")
    _write_html(run, chapters, context)
    with tempfile.TemporaryDirectory() as scratch:
        # Typst reads only below one folder, and takes users' text from JSON, never as markup.
        root = Path(shutil.copytree(TEMPLATES, Path(scratch) / "root"))
        if run.figures.exists():
            shutil.copytree(run.figures, root / "figures")
        # Wide columns, or pandoc would give a long table's columns equal widths.
        body = pypandoc.convert_text(markdown, "typst", MARKDOWN, extra_args=["--columns=999"])
        write_text(root / "chapters.typ", body)
        write_text(root / "context.json", json.dumps(context))
        fonts = [Path(matplotlib.get_data_path()) / "fonts" / "ttf", run.report / "fonts"]
        for name in ("report", "deck"):
            with output(run.report / f"{name}.pdf") as draft:
                source = root / f"{name}.typ"
                draft.write_bytes(
                    typst.compile(source, None, root, font_paths=fonts, ignore_system_fonts=True)
                )


def read_title_page(run: Run) -> dict[str, Any]:
    own = run.out / "title.toml"  # for an installed package, whose templates are out of reach
    file = own if own.exists() else TEMPLATES / "title.toml"
    try:
        fields = tomllib.loads(file.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{file}: {error}") from error
    fields = {key.lower(): value for key, value in fields.items()}
    if unknown := fields.keys() - set(TITLE_FIELDS):
        raise InputError(f"{file}: {min(unknown)} is not one of {', '.join(TITLE_FIELDS)}")
    authors = fields.get("authors", "")
    fields["authors"] = ", ".join(map(str, authors)) if isinstance(authors, list) else authors
    return {key: str(fields.get(key, "")) for key in TITLE_FIELDS}


def _write_glyphs(text: str, file: Path) -> None:
    """The Chinese characters of `text` as a small font, for machines that have none."""
    with TTFont(CHINESE_FONT, recalcTimestamp=False) as font, output(file) as draft:
        subsetter = subset.Subsetter(subset.Options(layout_features=[]))
        subsetter.populate(text="".join(CHINESE.findall(text)))
        subsetter.subset(font)
        font.save(draft)


def _context(run: Run) -> dict[str, Any]:
    """All that the templates may show."""
    facts = run.facts
    profile = "full (the record)" if facts.get("recorded") else facts["profile"]
    tables = {
        file.stem: pd.read_csv(file, dtype=str, keep_default_na=False).iloc[:, :-1]  # less origin
        for file in run.report.glob("tables/*.csv")
    }
    return read_title_page(run) | {
        "warning": RENDERED if facts["rendered"] else "",
        "profile": profile,
        "facts": {
            "Profile": profile,
            "Data": facts["data"],
            "Seed": str(facts["seed"]),
            "Hardware": facts["hardware"],
            "Versions": ", ".join(f"{name} {number}" for name, number in facts["versions"].items()),
        },
        "findings": {f.stem: f.read_text("utf-8") for f in run.report.glob("findings/*.txt")},
        "titles": {result.name: result.facts.get("title", "") for result in run.results()},
        "figures": [file.stem for file in run.figures.glob("*.png")],
        "tables": {name: [list(t.columns), *t.to_numpy().tolist()] for name, t in tables.items()},
    }


def _markdown(notebook: Any) -> list[str]:
    parts = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            parts.append(cell.source)
        elif SHOWN_CODE in cell.metadata.get("tags", ()):
            parts.append(f"````python\n{cell.source}\n````")
        for shown in cell.get("outputs", ()):
            about, data = shown.get("metadata", {}), shown.get("data", {})
            caption = as_text(about.get("caption", ""))
            if about.get("role") == "figure":
                parts.append(f"![{caption}](figures/{about['file']})")
            elif about.get("role") == "table":
                parts.append(f"{data['text/markdown']}\n\n: {caption}")
            elif about.get("role") == "caption":
                continue
            elif "text/markdown" in data:
                parts.append(data["text/markdown"])
            elif "image/png" in data:  # what a student has added with plain matplotlib or print
                parts.append(f"![](data:image/png;base64,{''.join(data['image/png'].split())})")
            elif text := shown.get("text") or data.get("text/plain"):
                parts.append(f"````\n{text}\n````")
    return parts


def _write_html(run: Run, chapters: dict[str, Any], context: dict[str, Any]) -> None:
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True)
    template = environment.get_template("page.html")
    exporter = HTMLExporter(
        template_name="basic", exclude_input_prompt=True, exclude_output_prompt=True
    )
    exporter.exclude_anchor_links = True
    titles = {stem: nb.cells[0].source.split("\n")[0].lstrip("# ") for stem, nb in chapters.items()}
    shared = context | {
        "chapters": titles,
        "code_style": HtmlFormatter().get_style_defs(".highlight"),
    }
    if (snapshot := run.figures / "snapshot.png").exists():  # inside, as the folder may move
        shared["snapshot"] = base64.b64encode(snapshot.read_bytes()).decode()
    for stem, notebook in chapters.items():
        for cell in notebook.cells:
            if cell.cell_type == "code" and SHOWN_CODE not in cell.metadata.get("tags", ()):
                cell.metadata["transient"] = {"remove_source": True}
        body, _ = exporter.from_notebook_node(notebook)
        write_output(run.report / f"{stem}.html", template.render(shared, current=stem, body=body))
    write_output(run.report / "index.html", template.render(shared))

"""`deck.md` as a list of slides, laid out once for both the PDF and PowerPoint."""

import re
import textwrap
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from PIL import Image

from svhn_utils.data.spreadsheet import read_text
from svhn_utils.errors import InputError
from svhn_utils.images import load_reduced

# In inches and points. `page.slide` draws its pictures for this width and height.
LAYOUT = {
    "width": 13.333, "height": 7.5, "margin": 0.5, "top": 0.2, "title": 1.1, "body": 5.6,
    "cover": 2.1, "picture": 4.3, "row": 0.39, "line": 0.4,
    "cover_size": 40, "title_size": 27, "text_size": 19, "least_size": 16,
}  # fmt: skip
CHARACTERS = {"title": 55, "text": 84}  # on a line
MOST_ROWS = 11  # a longer table goes on over further slides
WORDS_A_MINUTE = 140


@dataclass
class Slide:
    title: str
    lines: list[dict[str, Any]] = field(default_factory=list)  # each has a `marker` and `runs`
    picture: Any = None  # a PIL image, or None
    described: str = ""  # the picture, in words
    table: list[list[str]] = field(default_factory=list)
    notes: str = ""
    cover: bool = False  # the first, if it has only words

    @property
    def text_height(self) -> float:
        texts = ("".join(run["text"] for run in line["runs"]) for line in self.lines)
        return LAYOUT["line"] * sum(len(textwrap.wrap(t, CHARACTERS["text"])) for t in texts)

    @property
    def exhibit_height(self) -> float:
        """Of the picture or table, which stands above the text."""
        if self.picture:
            return min(LAYOUT["picture"], LAYOUT["body"] - self.text_height - 0.1)
        return min(1.7 * LAYOUT["row"] * len(self.table), LAYOUT["body"] - self.text_height - 0.3)


@dataclass
class Sources:
    """What a deck may draw on."""

    values: Mapping[str, str]
    chapters: Collection[str]  # the numbers of those that were run
    figures: Path
    tables: Path


def read_deck(file: Path, sources: Sources) -> list[Slide]:
    sections: list[list[Any]] = []
    for node in SyntaxTreeNode(MarkdownIt().enable("table").parse(read_text(file))).children:
        if node.type == "heading":
            sections.append([])
        if sections:
            sections[-1].append(node)
        elif not _is_comment(node):
            raise InputError(f"{file}: line {_line(node)}: a slide starts with # and its title")
    slides = [
        part
        for section in sections
        if _needs(section) <= {*sources.chapters}
        for part in _paged(_Reading(file, sources).slide(section))
    ]
    if not slides:
        raise InputError(f"{file}: holds no slide; each starts with # and its title")
    slides[0].cover = not (slides[0].picture or slides[0].table) and slides[0].text_height < 3
    return list(_timed(slides))


class _Reading:
    def __init__(self, file: Path, sources: Sources) -> None:
        self.file, self.sources, self.line = file, sources, 0

    def slide(self, section: list[Any]) -> Slide:
        heading, *body = section
        slide = Slide(self._plain(heading))
        for node in body:
            self._add(slide, node)
        self.line = _line(heading)
        if len(textwrap.wrap(slide.title, CHARACTERS["title"])) > 2:
            raise self._error("this title takes more than two lines")
        least = LAYOUT["row"] * min(len(slide.table), MOST_ROWS + 1) + 2 * bool(slide.picture)
        if slide.text_height + least > LAYOUT["body"]:
            raise self._error("this slide has more text than fits; move some to its notes")
        return slide

    def _add(self, slide: Slide, node: Any, marker: str = "") -> None:
        self.line = _line(node)
        if node.type in ("bullet_list", "ordered_list"):
            for place, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                for index, part in enumerate(item.children):
                    mark = "•" if node.type == "bullet_list" else f"{place}."
                    self._add(slide, part, "" if index else mark)
        elif node.type == "blockquote":
            slide.notes = " ".join([slide.notes, *map(self._plain, node.children)]).strip()
        elif node.type == "table":
            self._only_exhibit(slide)
            rows = (row for part in node.children for row in part.children)
            slide.table = [[self._plain(cell) for cell in row.children] for row in rows]
        elif node.type == "paragraph":
            for image in (part for part in node.walk() if part.type == "image"):
                self._exhibit(slide, image)
            runs = list(self._runs(node))
            if any(run["text"].strip() for run in runs):
                slide.lines.append({"marker": marker, "runs": runs})
        elif node.type != "hr" and not _is_comment(node):
            raise self._error("a slide takes text, lists, a picture or table, and notes after >")

    def _exhibit(self, slide: Slide, image: Any) -> None:
        self._only_exhibit(slide)
        name = MarkdownIt().normalizeLinkText(image.attrs["src"])
        kind, _, stem = name.partition("/")
        known = {
            "slides": self.sources.figures / "slides" / f"{stem}.png",
            "figures": self.sources.figures / f"{stem}.png",
            "tables": self.sources.tables / f"{stem}.csv",
        }
        own = self.file.parent / name
        file = own if own.is_file() else known.get(kind, own)
        if not file.is_file():
            raise self._missing(f"{name} is neither a file nor made by a notebook of this run")
        if file == known["tables"]:
            table = pd.read_csv(file, dtype=str, keep_default_na=False).drop(columns="origin")
            slide.table = [list(table.columns), *table.to_numpy().tolist()]
        else:
            try:
                slide.picture = Image.fromarray(load_reduced(file, 1900)[0])
            except InputError as error:
                raise self._error(str(error)) from error
            slide.described = image.content

    def _only_exhibit(self, slide: Slide) -> None:
        if slide.picture or slide.table:
            raise self._error("a slide has room for one picture or table")

    def _plain(self, node: Any) -> str:
        return "".join(run["text"] for run in self._runs(node)).strip()

    def _runs(self, node: Any, bold: bool = False, italic: bool = False) -> Iterator[Any]:
        self.line = _line(node) or self.line
        if node.type in ("softbreak", "hardbreak"):
            self.line += 1
            yield {"text": " ", "bold": bold, "italic": italic}
        elif node.type in ("text", "code_inline", "html_inline") and not _is_comment(node):
            text = re.sub(r"\{\{(.*?)\}\}|\{\{|\}\}", self._value, node.content)
            yield {"text": text, "bold": bold, "italic": italic}
        elif node.type != "image":
            for child in node.children:
                yield from self._runs(
                    child, bold or node.type == "strong", italic or node.type == "em"
                )

    def _value(self, found: re.Match[str]) -> str:
        if found[1] is None:
            raise self._error(f"{found[0]} has no partner; write a value as {{{{ name }}}}")
        if (name := found[1].strip().lower()) not in self.sources.values:
            raise self._missing(f"no notebook of this run gives a value named {name!r}")
        return self.sources.values[name]

    def _missing(self, what: str) -> InputError:
        return self._error(f"{what}. Check its spelling, or run its notebook again")

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self.file}: line {self.line}: {cause}")


def _line(node: Any) -> int:
    return int(node.map[0]) + 1 if node.map else 0


def _is_comment(node: Any) -> bool:
    return bool(node.type.startswith("html") and re.fullmatch(r"(?s)<!--.*-->\s*", node.content))


def _needs(section: list[Any]) -> set[str]:
    """The chapters in its `<!-- needs 05 08 -->`. Without them the slide is left out."""
    comments = " ".join(node.content for node in section if _is_comment(node))
    lists = re.findall(r"(?i)<!--\s*needs:?([\d\s,]+)-->", comments)
    return {number.zfill(2) for number in re.findall(r"\d+", " ".join(lists))}


def _paged(slide: Slide) -> list[Slide]:
    header, *rows = slide.table or [[]]
    starts = range(0, len(rows), MOST_ROWS)
    parts = [replace(slide, table=[header, *rows[start:][:MOST_ROWS]]) for start in starts]
    return [replace(part, notes=part.notes * (not n)) for n, part in enumerate(parts)] or [slide]


def _timed(slides: list[Slide]) -> Iterator[Slide]:
    """Each slide's notes begin with when to say them."""
    start = 0
    for slide in slides:
        end = start + round(60 * len(slide.notes.split()) / WORDS_A_MINUTE)
        span = " to ".join(f"{seconds // 60}:{seconds % 60:02}" for seconds in (start, end))
        yield replace(slide, notes=f"[{span}] {slide.notes}" if slide.notes else "")
        start = end

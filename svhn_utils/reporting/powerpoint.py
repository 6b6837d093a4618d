"""The slides as a PowerPoint file, with real text, tables and notes."""

import io
from pathlib import Path
from typing import Any

import pptx
from pptx.dml.color import RGBColor
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE, PP_ALIGN
from pptx.util import Inches, Pt

from svhn_utils.reporting.deck import LAYOUT, Slide
from svhn_utils.reporting.style import BLUE, GREY

WIDTH = LAYOUT["width"] - 2 * LAYOUT["margin"]
WHITE = "#FFFFFF"
BODY_TOP = LAYOUT["top"] + LAYOUT["title"]


def write_powerpoint(slides: list[Slide], footer: str, file: Path) -> None:
    deck = _widescreen()
    deck.core_properties.title = slides[0].title[:255]
    deck.core_properties.author = deck.core_properties.last_modified_by = ""
    deck.core_properties.comments = ""
    for number, slide in enumerate(slides, 1):
        page = deck.slides.add_slide(deck.slide_layouts.get_by_name("Title and Content"))
        title, body = page.placeholders
        lower, colour = LAYOUT["cover"] * slide.cover, WHITE if slide.cover else BLUE
        size = LAYOUT["cover_size" if slide.cover else "title_size"]
        _write(
            _placed(title, LAYOUT["top"] + lower, LAYOUT["title"]), slide.title, size, colour, True
        )
        if slide.cover:
            page.background.fill.solid()
            page.background.fill.fore_color.rgb = RGBColor.from_string(BLUE[1:])
        if slide.picture:
            _add_picture(page, slide)
        elif slide.table:
            _add_table(page, slide.table, slide.exhibit_height)
        if slide.lines:
            below = lower + slide.exhibit_height + 0.1
            _fill(_placed(body, BODY_TOP + below, LAYOUT["body"] - below), slide.lines, slide.cover)
        else:
            body.element.getparent().remove(body.element)
        foot = _placed(page.shapes.add_textbox(0, 0, 1, 1), BODY_TOP + LAYOUT["body"], 0.4)
        _write(foot, f"{number}   {footer}", LAYOUT["least_size"], WHITE if slide.cover else GREY)
        if slide.notes:
            page.notes_slide.notes_text_frame.text = slide.notes
    deck.save(str(file))


def _widescreen() -> Any:
    """The library's template is 4:3, and slides that a user adds follow its placeholders."""
    deck: Any = pptx.Presentation()
    wider = Inches(LAYOUT["width"]) / deck.slide_width
    holders = (deck.slide_master, *deck.slide_layouts)
    shapes = [(s, s.left, s.top, s.width, s.height) for each in holders for s in each.placeholders]
    for shape, left, top, width, height in shapes:
        shape.left, shape.width = round(left * wider), round(width * wider)
        shape.top, shape.height = top, height
    deck.slide_width = Inches(LAYOUT["width"])
    return deck


def _placed(shape: Any, top: float, height: float) -> Any:
    shape.left, shape.top = Inches(LAYOUT["margin"]), Inches(top)
    shape.width, shape.height = Inches(WIDTH), Inches(height)
    shape.text_frame.auto_size, shape.text_frame.word_wrap = MSO_AUTO_SIZE.NONE, True
    return shape.text_frame


def _write(frame: Any, text: str, size: float, colour: str, bold: bool = False) -> None:
    frame.paragraphs[0].alignment, run = PP_ALIGN.LEFT, frame.paragraphs[0].add_run()
    run.text, run.font.size, run.font.bold = text, Pt(size), bold
    run.font.color.rgb = RGBColor.from_string(colour[1:])


def _fill(frame: Any, lines: list[dict[str, Any]], white: bool) -> None:
    for index, line in enumerate(lines):
        paragraph = frame.add_paragraph() if index else frame.paragraphs[0]
        paragraph.space_before, settings = Pt(5), paragraph._p.get_or_add_pPr()
        if line["marker"] != "•":  # the placeholder's own style is a bullet
            settings.attrib.update({"marL": "0", "indent": "0"})
            settings.append(settings.makeelement(pptx.oxml.ns.qn("a:buNone"), {}))
        if line["marker"].endswith("."):
            line = {"runs": [line["runs"][0] | {"text": f"{line['marker']} "}, *line["runs"]]}
        for part in line["runs"]:
            run = paragraph.add_run()
            run.text, run.font.size = part["text"], Pt(LAYOUT["text_size"])
            run.font.bold, run.font.italic = part["bold"], part["italic"]
            run.font.color.rgb = RGBColor(*[255 * white] * 3)


def _add_picture(page: Any, slide: Slide) -> None:
    inches = min(WIDTH / slide.picture.width, slide.exhibit_height / slide.picture.height)
    width = inches * slide.picture.width
    slide.picture.save(content := io.BytesIO(), "PNG")
    left = Inches((LAYOUT["width"] - width) / 2)
    picture = page.shapes.add_picture(content, left, Inches(BODY_TOP), Inches(width))
    picture.element.nvPicPr.cNvPr.set("descr", slide.described)


def _add_table(page: Any, rows: list[list[str]], height: float) -> None:
    place = LAYOUT["margin"], BODY_TOP, WIDTH, height
    table = page.shapes.add_table(len(rows), len(rows[0]), *map(Inches, place)).table
    lengths = [3 + max(map(len, column)) for column in zip(*rows, strict=True)]
    for column, length in zip(table.columns, lengths, strict=True):
        column.width = Inches(WIDTH * length / sum(lengths))
    for y, row in enumerate(rows):
        for x, text in enumerate(row):
            cell = table.cell(y, x)
            cell.vertical_anchor = MSO_ANCHOR.MIDDLE
            _write(cell.text_frame, text, LAYOUT["least_size"], "#000000" if y else WHITE, not y)
            if rows[-1][x][:1].isdigit():
                cell.text_frame.paragraphs[0].alignment = PP_ALIGN.RIGHT

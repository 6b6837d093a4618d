"""An executed notebook as Markdown, from which both the HTML and the PDF are made."""

import base64
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import nbformat
import pypandoc

from svhn_utils.errors import InputError
from svhn_utils.outputs import output
from svhn_utils.reporting.wording import as_text

SHOWN_CODE = "idea"  # the tag of a cell whose code is on the page; the HTML can unfold the rest
LEFT_OUT = {"parameters", "injected-parameters", "notebook-only"}  # tags of cells
MARKDOWN = (
    "markdown-raw_tex-raw_attribute-citations-auto_identifiers-yaml_metadata_block"
    "-blank_before_header+lists_without_preceding_blankline+tex_math_single_backslash"
)
_CODE_OR_PICTURE = re.compile(
    r"""(`+).*?\1|!\[(?P<alt>[^]]*)\]\(\s*<?(?P<source>.+?)>?(?:\s+"[^"]*")?\s*\)"""
    r"""|<img\s[^>]*?src=["'](?P<tagged>.+?)["'][^>]*>""",
    re.DOTALL,
)


class Chapter:
    """Its pictures are written to `images/` in the report's folder, which can then travel alone."""

    def __init__(self, source: Path, report: Path) -> None:
        self.source, self.report, self.origin = source, report, list[str]()
        cells = nbformat.read(report / "notebooks" / source.name, 4).cells
        kept = (cell for cell in cells if not LEFT_OUT & {*cell.metadata.get("tags", ())})
        parts = [part for cell in kept if cell.source.strip() for part in self._parts(cell)]
        if self.origin:
            parts.append("::: origin\n{}\n:::".format("\\\n".join(map(as_text, self.origin))))
        self.markdown = "\n\n".join(_with_lead_ins(parts))
        heading = re.search(r"(?m)^# +(.+)", self.markdown)
        self.title = heading[1] if heading else source.stem

    def _parts(self, cell: Any) -> Iterator[str]:
        if cell.cell_type == "markdown":
            yield _CODE_OR_PICTURE.sub(lambda found: self._picture(found, cell), cell.source)
        elif cell.cell_type == "code":
            code = f"``````python\n{cell.source}\n``````"
            shown = SHOWN_CODE in cell.metadata.get("tags", ())
            yield code if shown else f"::: folded\n{code}\n:::"
            yield from filter(None, map(self._output, cell.outputs))

    def _output(self, shown: Any) -> str:
        about, data = shown.get("metadata", {}), shown.get("data", {})
        caption, self.origin = as_text(about.get("caption", "")), about.get("origin", self.origin)
        if about.get("role") in ("caption", "notebook-only"):
            return ""
        if about.get("role") == "table":
            return f"{data['text/markdown']}\n\n: {caption}"
        if "text/markdown" in data:
            return str(data["text/markdown"])
        for kind in ("png", "jpeg"):
            if content := data.get(f"image/{kind}"):
                link = self._keep(base64.b64decode(content), about.get("file", f".{kind}"))
                return f"![{caption}]({link})"
        if "<table" in data.get("text/html", ""):
            plain = "markdown-raw_html-native_divs-fenced_divs"
            return str(pypandoc.convert_text(data["text/html"], plain, "html", sandbox=True))
        text = shown.get("text") or data.get("text/latex") or data.get("text/plain", "")
        return text if "text/latex" in data or not text else f"``````\n{text}\n``````"

    def _picture(self, found: re.Match[str], cell: Any) -> str:
        name, described = unquote(found["source"] or found["tagged"] or ""), found["alt"] or ""
        if not name:
            return found[0]
        if re.match("https?://", name):  # the export fetches nothing
            return f"[{described or 'Picture'}]({name})"
        attached = cell.get("attachments", {}).get(name.removeprefix("attachment:"), {})
        if inline := re.fullmatch(r"(?s)data:(image/[\w+]+);base64,(.*)", name):
            attached = {inline[1]: inline[2]}
        for kind, content in attached.items():
            suffix = "." + re.split("[/+]", kind)[1]
            return f"![{described}]({self._keep(base64.b64decode(content), suffix)})"
        if not (file := self.source.parent / name).is_file():
            raise InputError(f"{self.source}: its picture {name} is not there")
        return f"![{described}]({self._keep(file.read_bytes(), file.suffix.lower())})"

    def _keep(self, content: bytes, name: str) -> str:
        """A picture that has only a suffix is named by its content."""
        link = f"images/{zlib.crc32(content):08x}{name}" if name[0] == "." else f"images/{name}"
        with output(self.report / link) as draft:
            draft.write_bytes(content)
        return link


def _with_lead_ins(parts: list[str]) -> Iterator[str]:
    """In the PDF, a cell's last paragraph stays with the figure, table or code after it."""
    for index, part in enumerate(parts):
        following = next((p for p in parts[index + 1 :] if not p.startswith("::: folded")), "")
        before, gap, last = part.rpartition("\n\n")
        if following.startswith(("![", "|", "```")) and last[:1].isalpha() and "```" not in part:
            part = f'{before}{gap}::: {{typst:sticky="true"}}\n{last}\n\n:::'
        yield part

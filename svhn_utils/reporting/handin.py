"""`svhn handin`: one zip file with the report, the decks, the notebooks and two scripts."""

import re
import textwrap
import zipfile
from importlib.metadata import metadata, requires
from pathlib import Path

import nbformat

import svhn_utils
from svhn_utils.errors import InputError
from svhn_utils.files import read_json
from svhn_utils.outputs import output
from svhn_utils.reporting import notebooks
from svhn_utils.reporting.export import EXPORTS, export
from svhn_utils.reporting.templates import TEMPLATES

SCRIPTS = {"02": "preprocess.py", "05": "train_v3.py"}


def write_handin(report: Path) -> Path:
    chapters = export(report, notebooks.select(None))
    executed = {c.source.name[:2]: report / "notebooks" / c.source.name for c in chapters}
    if missing := sorted(SCRIPTS.keys() - executed):
        raise InputError(f"{report}: notebook {missing[0]} has not been run; `make report` does it")
    linked = {link for c in chapters for link in re.findall(r"\]\((images/.+?)\)", c.markdown)}
    names = [*EXPORTS, "results.csv", "fonts/chinese.otf", *sorted(linked)]
    names += [
        name for c in chapters for name in (f"{c.source.stem}.html", f"notebooks/{c.source.name}")
    ]
    facts = read_json(report / "run.json")
    with (
        output(file := report / "handin.zip") as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        for name in names:
            archive.write(report / name, name)
        for number, name in SCRIPTS.items():
            archive.writestr(f"scripts/{name}", _script(executed[number], facts))
        _add_package(archive)
    return file


def _script(notebook: Path, facts: dict[str, str]) -> str:
    """The notebook as it was run, as far as the cell that scores its model."""
    opening = (TEMPLATES / "script.txt").read_text("utf-8")
    parts = [opening.format(notebook=notebook.name, **facts)]
    for cell in notebooks.until_trained(nbformat.read(notebook, 4)).cells:
        tags = cell.metadata.get("tags", ())
        if cell.cell_type == "markdown" and "notebook-only" not in tags:
            lines = (part for line in cell.source.splitlines() for part in textwrap.wrap(line, 96))
            parts.append("\n".join(f"# {line.lstrip('# ')}" for line in lines))
        elif cell.cell_type == "code" and not any("parameters" in tag for tag in tags):
            parts.append(re.sub(r"(?m)^(?=[%!]\w)", "# ", cell.source))  # IPython's own commands
    parts.append("closing()")
    return "\n\n".join(parts) + "\n"


def _add_package(archive: zipfile.ZipFile) -> None:
    """Beside the scripts, so that they run for someone who has only the zip."""
    package, about = Path(svhn_utils.__file__).parent, metadata("svhn-utils")
    for file in sorted(package.rglob("*.py")):
        archive.write(file, f"scripts/svhn_utils/{file.relative_to(package).as_posix()}")
    described = f"Metadata-Version: 2.1\nName: svhn-utils\nVersion: {about['Version']}\n"
    archive.writestr(f"scripts/svhn_utils-{about['Version']}.dist-info/METADATA", described)
    needed = (re.sub("; extra == .report.$", "", line) for line in requires("svhn-utils") or ())
    archive.writestr(
        "scripts/requirements.txt", "".join(f"{n}\n" for n in needed if "extra" not in n)
    )

"""The files in which students put their own words: `title.toml` and `deck.md`."""

import tomllib
from pathlib import Path

from svhn_utils.errors import InputError
from svhn_utils.files import PROJECT
from svhn_utils.reporting import fonts

TEMPLATES = PROJECT / "report" / "templates"
TITLE_FIELDS = ("title", "subtitle", "authors", "course")


def own_or_template(out: Path, name: str) -> Path:
    """An installed package's templates are out of reach, so a file in `out` takes precedence."""
    return out / name if (out / name).exists() else TEMPLATES / name


def read_title_page(out: Path) -> dict[str, str]:
    file = own_or_template(out, "title.toml")
    try:
        fields = tomllib.loads(file.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{file}: {error}") from error
    fields = {key.lower(): value for key, value in fields.items()}
    if unknown := fields.keys() - set(TITLE_FIELDS):
        raise InputError(f"{file}: {min(unknown)} is not one of {', '.join(TITLE_FIELDS)}")
    authors = fields.get("authors", "")
    fields["authors"] = ", ".join(map(str, authors)) if isinstance(authors, list) else authors
    page = {key: str(fields.get(key, "")) for key in TITLE_FIELDS}
    fonts.check(" ".join(page.values()), file)
    return page

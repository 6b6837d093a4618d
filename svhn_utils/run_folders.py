"""Which folders a run writes. The run opened last has the profile's name; none is ever cleared."""

import sys
from pathlib import Path
from typing import Any

from svhn_utils.errors import InputError
from svhn_utils.files import read_json, write_json
from svhn_utils.outputs import LEDGER, unused


def claim(out: Path, name: str, identity: dict[str, Any], facts: dict[str, Any]) -> None:
    """Make `report/<name>` and `figures/<name>` this run's: new, or as it left them."""
    current = out / "report" / name
    own = _find(out, name, identity)
    if own == current:
        return
    marks = current / "run.json", current / LEDGER, out / "figures" / name / LEDGER
    if any(mark.exists() for mark in marks):
        earlier = unused(f"{name}-earlier", out / "report", out / "figures")
        _rename(out, name, earlier)
        print(
            f"{current} held a run with other data, another seed or an earlier version. It is "
            f"whole, in {current.with_name(earlier)}",
            file=sys.stderr,
        )
    if own and not current.exists() and not (out / "figures" / name).exists():
        _rename(out, own.name, name)
    elif not own:
        write_json(current / "run.json", identity | facts)


def locate(out: Path, name: str, identity: dict[str, Any]) -> Path:
    """Looked up for every use, because a notebook may stay open while another run takes over."""
    if found := _find(out, name, identity):
        return found
    raise InputError(f"{out / 'report'}: this run's folder is gone; run the first cells again")


def _find(out: Path, name: str, identity: dict[str, Any]) -> Path | None:
    for folder in [out / "report" / name, *sorted(out.glob(f"report/{name}-earlier-*"))]:
        file = folder / "run.json"
        if file.exists() and identity.items() <= read_json(file).items():
            return folder
    return None


def _rename(out: Path, old: str, new: str) -> None:
    for parent in (out / "figures", out / "report"):
        if (parent / old).exists():
            (parent / old).rename(parent / new)

"""Read multi-digit house numbers, and build the course report that explains how."""

from typing import TYPE_CHECKING, Any

from svhn_utils.errors import InputError

if TYPE_CHECKING:
    from svhn_utils.reading.reader import Reader, Reading, read

__all__ = ["InputError", "Reader", "Reading", "read"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    from svhn_utils.reading import reader  # on first use, so that other commands start sooner

    return getattr(reader, name)

"""Class names, and the Chinese characters that some of them stand for."""

import re
from collections.abc import Sequence


def glyphs(classes: Sequence[str]) -> dict[str, str]:
    """The character of each GB code, if every class is one: by itself "cafe" is only a word."""
    if not all(re.fullmatch("[0-9A-Fa-f]{4}", name) for name in classes):
        return {}
    decoded = {name: bytes.fromhex(name).decode("gbk", "replace") for name in classes}
    return decoded if all(len(c) == 1 and c != "\ufffd" for c in decoded.values()) else {}

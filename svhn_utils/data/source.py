"""Which data a run uses: the user's folder, the official download, or rendered numbers."""

import sys
from dataclasses import dataclass
from pathlib import Path

from svhn_utils.data.download import OfflineError, fetch_svhn
from svhn_utils.data.rendered import RENDERED_MARK, default_folder
from svhn_utils.data.svhn import OFFICIAL_SIZES, Photos, find_splits, load_photos
from svhn_utils.errors import InputError
from svhn_utils.files import fingerprint


@dataclass(frozen=True)
class Source:
    folder: Path
    splits: dict[str, Photos]

    @property
    def rendered(self) -> bool:
        # The mark sits among the photos, so it holds however the folder is reached.
        return any((photos.folder / RENDERED_MARK).exists() for photos in self.splits.values())

    @property
    def name(self) -> str:
        return "rendered house numbers" if self.rendered else "SVHN"

    def digest(self) -> str:
        return fingerprint({split: photos.digest() for split, photos in self.splits.items()})

    def describe(self) -> str:
        sizes = []
        for split, photos in self.splits.items():
            whole = self.rendered or len(photos) >= OFFICIAL_SIZES[split]
            share = "" if whole else f" of the {OFFICIAL_SIZES[split]:,}"
            sizes.append(f"{len(photos):,}{share} {split.replace('train', 'training')} photos")
        return f"{self.name}: {', '.join(sizes)}"


def open_source(data: str | Path | None) -> Source:
    """A `data` that is given must be right; only its absence leads to a download."""
    folder = Path(data).expanduser().resolve() if data else _downloaded_or_rendered()
    splits = find_splits(folder)
    for needed in ("train", "test"):
        if needed not in splits:
            raise InputError(
                f"{folder}: holds no {needed} folder; SVHN's train and test are needed"
            )
    return Source(folder, {split: load_photos(path) for split, path in splits.items()})


def _downloaded_or_rendered() -> Path:
    try:
        return fetch_svhn()
    except OfflineError as error:
        print(
            f"No DATA was given and {error}. Using house numbers that this package renders "
            "itself: these results are NOT SVHN results, and are marked as rendered.",
            file=sys.stderr,
        )
        return default_folder()

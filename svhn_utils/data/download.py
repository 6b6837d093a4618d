"""Fetching the official archives, once."""

import os
import tarfile
from pathlib import Path

import pooch
import requests

from svhn_utils.errors import InputError
from svhn_utils.files import atomic, cache_folder

SVHN_SITE = "http://ufldl.stanford.edu/housenumbers/"
SVHN_CHECKSUMS = {
    "train": "sha256:4b17bb33b6cd8f963493168f80143da956f28ec406cc12f8e5745a9f91a51898",
    "test": "sha256:57ac9ceb530e4aa85b55d991be8fc49c695b3d71c6f6a88afea86549efde7fb5",
    "extra": "sha256:e857e27d1e65bd1e7d3959b094061777f6506bbc39889a0df3bba6a729d60f9c",
}


class OfflineError(InputError):
    """The site cannot be reached at all, as opposed to serving something wrong."""


def fetch(site: str, name: str, checksum: str) -> Path:
    url = f"{(os.environ.get('SVHN_MIRROR') or site).rstrip('/')}/{name}"
    try:
        return Path(
            pooch.retrieve(url, checksum, name, cache_folder() / "downloads", progressbar=True)
        )
    except (requests.ConnectionError, requests.Timeout) as error:
        raise OfflineError(f"{url} cannot be reached") from error
    except (requests.RequestException, ValueError) as error:
        raise InputError(f"{url}: the download failed ({error})") from error


def fetch_svhn(extra: bool = False) -> Path:
    """A data folder that holds SVHN's train and test splits, and `extra` on request."""
    pooch.get_logger().setLevel("WARNING")
    data = cache_folder() / "data"
    for split in ("train", "test", "extra") if extra else ("train", "test"):
        target = data / "svhn" / split
        if not target.exists():
            archive = fetch(SVHN_SITE, f"{split}.tar.gz", SVHN_CHECKSUMS[split])
            with atomic(target) as draft, tarfile.open(archive) as tar:
                tar.extractall(draft.parent, filter="data")  # it holds the one folder, `split`
            archive.unlink()
    return data

"""Fetching the official archives, once."""

import hashlib
import os
import shutil
import tarfile
from pathlib import Path

import gdown
import requests
import tenacity

from svhn_utils.data.classified import AbsentError
from svhn_utils.errors import InputError
from svhn_utils.files import atomic, cache_folder

SVHN_SITE = "http://ufldl.stanford.edu/housenumbers/"
SVHN_CHECKSUMS = {
    "train": "sha256:4b17bb33b6cd8f963493168f80143da956f28ec406cc12f8e5745a9f91a51898",
    "test": "sha256:57ac9ceb530e4aa85b55d991be8fc49c695b3d71c6f6a88afea86549efde7fb5",
    "extra": "sha256:e857e27d1e65bd1e7d3959b094061777f6506bbc39889a0df3bba6a729d60f9c",
}
MNIST_SITE = "https://storage.googleapis.com/cvdf-datasets/mnist/"
MNIST_CHECKSUMS = {
    f"{name}-ubyte.gz": f"sha256:{checksum}"
    for name, checksum in {
        "train-images-idx3": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
        "train-labels-idx1": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
        "t10k-images-idx3": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
        "t10k-labels-idx1": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
    }.items()
}
GTSRB_SITE = "https://sid.erda.dk/public/archives/daaeac0d7ce1152aea9b61d9f1e19370/"
GTSRB_CHECKSUMS = {
    "GTSRB_Final_Training_Images.zip": "md5:f33fd80ac59bff73c82d25ab499e03a3",
    "GTSRB_Final_Test_Images.zip": "md5:c7e4e6327067d32654124b0fe9e82185",
    "GTSRB_Final_Test_GT.zip": "md5:fe31e9c9270bbcd7b84b7f21a9d9d9e5",
}
TIMEOUTS = (10, 30)  # seconds to connect, and of silence
PAUSE = 1  # seconds before the second try; it doubles each time
TRIES = 6  # half as many while nothing has arrived
FAILURES = (requests.RequestException, gdown.DownloadError)


class UnservedError(InputError):
    """The site gave nothing of a file, as opposed to a part or something wrong."""


class OfflineError(UnservedError):
    """The site cannot be reached at all."""


def fetch(site: str, name: str, checksum: str) -> Path:
    url = f"{(os.environ.get('SVHN_MIRROR') or site).rstrip('/')}/{name}"
    file = cache_folder() / "downloads" / name
    if not (file.exists() and _matches(file, checksum)):
        with atomic(file) as draft:
            _download(url, draft)
            if not _matches(draft, checksum):
                raise InputError(f"{url}: the download failed (it has another checksum)")
    return file


def _matches(file: Path, checksum: str) -> bool:
    algorithm, digest = checksum.split(":")
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, algorithm).hexdigest() == digest


def _download(url: str, draft: Path) -> None:
    """Each try carries on from the last; the final one starts anew, for a server that cannot."""

    def begun() -> bool:
        return any(draft.parent.iterdir())

    tries = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(FAILURES),
        stop=lambda state: state.attempt_number >= (TRIES if begun() else TRIES // 2),
        wait=tenacity.wait_exponential(PAUSE),
        reraise=True,
    )
    try:
        for attempt in tries:
            with attempt:
                gdown.download(
                    url, str(draft), resume=attempt.retry_state.attempt_number < TRIES,
                    timeout=TIMEOUTS, use_cookies=False, user_agent="svhn_utils",
                    log_messages={"start": "", "output": ""},
                )  # fmt: skip
    except FAILURES as error:
        if isinstance(error, requests.ConnectionError) and not begun():
            raise OfflineError(f"{url} cannot be reached") from error
        kind = InputError if begun() else UnservedError
        raise kind(f"{url}: the download failed ({str(error).splitlines()[0]})") from error


def fetch_svhn(extra: bool = False) -> Path:
    """A data folder that holds SVHN's train and test splits, and `extra` on request."""
    data = cache_folder() / "data"
    for split in ("train", "test", "extra") if extra else ("train", "test"):
        target = data / "svhn" / split
        if not target.exists():
            try:
                archive = fetch(SVHN_SITE, f"{split}.tar.gz", SVHN_CHECKSUMS[split])
            except OfflineError as error:  # with the first split in hand, it is a broken download
                raise (OfflineError if split == "train" else InputError)(error) from error
            with atomic(target) as draft, tarfile.open(archive) as tar:
                tar.extractall(draft.parent)  # it holds the one folder, `split`
            archive.unlink()
    return data


def fetch_mnist() -> Path:
    return _fetch_folder("mnist", MNIST_SITE, MNIST_CHECKSUMS)


def fetch_gtsrb() -> Path:
    return _fetch_folder("gtsrb", GTSRB_SITE, GTSRB_CHECKSUMS)


def _fetch_folder(name: str, site: str, checksums: dict[str, str]) -> Path:
    target = cache_folder() / "data" / name
    if target.exists():
        return target
    try:
        files = [fetch(site, file, checksum) for file, checksum in checksums.items()]
    except UnservedError as error:
        raise AbsentError(
            f"It could not be downloaded ({error}). Get {', '.join(checksums)} from {site} and "
            f"unpack them in the data folder's {name}/."
        ) from error
    with atomic(target) as draft:
        draft.mkdir()
        for file in files:
            (shutil.unpack_archive if file.suffix == ".zip" else shutil.copy)(file, draft)
    for file in files:
        file.unlink()
    return target

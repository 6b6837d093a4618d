import os
import shutil
import socket
from pathlib import Path

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from svhn_utils import models  # noqa: F401 (loads TensorFlow quietly)
from svhn_utils.data import download
from svhn_utils.data.rendered import render_data_set
from tests import samples

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
REAL_DATA = os.environ.pop("SVHN_DATA", "") or os.environ.get("DATA", "")


@pytest.fixture(scope="session", autouse=True)
def offline(tmp_path_factory):
    """An empty cache, and nowhere to download from but a closed loopback port."""
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        patch.setenv("SVHN_MIRROR", f"http://127.0.0.1:{closed.getsockname()[1]}")
        patch.setenv("SVHN_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("NO_PROXY", "127.0.0.1")
        patch.setattr(download, "PAUSE", 0)
        patch.delenv("SVHN_PROFILE", raising=False)
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("HF_HUB_CACHE", str(tmp_path_factory.mktemp("hub")))
        yield


@pytest.fixture(scope="session")
def rendered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "rendered data"
    render_data_set(folder, train=110, test=40)
    samples.write_mnist(folder / "mnist")
    samples.write_gtsrb(folder / "gtsrb")
    samples.write_class_folders(folder / "hanzi", ["B0C1", "B3E8", "8885"], 12)
    return folder


@pytest.fixture(scope="session")
def unmarked(rendered, tmp_path_factory):
    """Rendered house numbers that pass for real ones, which the recorded profile asks for."""
    folder = tmp_path_factory.mktemp("data") / "svhn"
    return shutil.copytree(
        rendered / "svhn", folder, ignore=shutil.ignore_patterns("rendered.json")
    )


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA:
        pytest.skip("set DATA to run the tests on real data")
    return Path(REAL_DATA).expanduser()


@pytest.fixture(scope="module")
def browser():
    path = samples.program("chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path) as opened,
    ):
        yield opened

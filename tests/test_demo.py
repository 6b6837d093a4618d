"""The demo's notebook in JupyterLab, in a real browser."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tenacity
from PIL import Image
from playwright.sync_api import expect

from svhn_utils.reporting.notebooks import NOTEBOOKS
from tests.samples import sign

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "facades"
    folder.mkdir()
    for text in ("482", "37"):
        sign(text)[0].save(folder / f"{text}.png")
    return folder


@pytest.fixture(scope="module")
def page(browser, photos, tmp_path_factory):
    home = tmp_path_factory.mktemp("lab")
    shutil.copy(NOTEBOOKS / "demo.ipynb", home)
    folders = {f"JUPYTER_{kind}_DIR": str(home / kind) for kind in ("RUNTIME", "CONFIG", "DATA")}
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += ["--LabApp.expose_app_in_browser=True", "--LabApp.news_url=None"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command += ["--LabApp.extension_manager=readonly"]
    environment = os.environ | folders | {"SVHN_DATA": str(photos.parent)}

    @tenacity.retry(wait=tenacity.wait_fixed(0.5), stop=tenacity.stop_after_delay(120))
    def opened():
        server = json.loads(next(home.glob("RUNTIME/jpserver-*.json")).read_text())
        page.goto(f"{server['url']}lab/tree/demo.ipynb?token={server['token']}")

    with subprocess.Popen(command, cwd=home, env=environment, stderr=subprocess.DEVNULL) as lab:
        try:
            page = browser.new_page(viewport={"width": 1280, "height": 800})
            opened()
            expect(page.get_by_text("| Idle")).to_be_visible()
            page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
            expect(page.get_by_text("Upload photos", exact=True)).to_be_visible()
            yield page
        finally:
            lab.terminate()


def upload(page, *files):
    page.locator(".jp-OutputArea input[type=file]").set_input_files(files)


def test_the_answer_is_always_that_of_the_photo_chosen_last(page, photos):
    for _ in range(2):
        upload(page, photos / "482.png")
        expect(page.locator(".answer")).to_have_text("482")
        page.locator(".widget-dropdown select").first.select_option(label="37.png")
        expect(page.locator(".answer")).to_have_text("37")
    expect(page.locator(".reading b")).to_have_text("37.png")
    card = page.locator(".reading").bounding_box()
    assert (card["x"] + card["width"] < 1280, card["height"] < 500) == (True, True)


def test_a_large_photo_is_read_and_stops_no_later_one(page, photos, tmp_path):
    pixels = np.asarray(sign("905", 400, (3000, 2000))[0])
    Image.fromarray(pixels).save(large := tmp_path / "large.bmp")
    assert large.stat().st_size > 15e6
    upload(page, large)
    expect(page.locator(".answer")).to_have_text("905")
    upload(page, photos / "482.png")
    expect(page.locator(".answer")).to_have_text("482")


def test_several_photos_are_each_named(page, photos, tmp_path):
    (bad := tmp_path / "<i>.jpg").write_text("not a picture")
    upload(page, photos / "37.png", bad, photos / "482.png")
    expect(page.locator(".reading b")).to_have_text(["37.png", "<i>.jpg", "482.png"])
    expect(page.locator(".answer")).to_have_text(["37", "482"])

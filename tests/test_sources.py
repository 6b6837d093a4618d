import contextlib
import hashlib
import json
import os
import random
import shutil
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from fontTools.ttLib import TTFont

from svhn_utils.data import download, fonts, gtsrb, rendered
from svhn_utils.data.classified import AbsentError
from svhn_utils.data.fonts import bundled_fonts
from svhn_utils.data.source import open_source
from svhn_utils.errors import InputError
from svhn_utils.preparation import Preparation
from tests.samples import row, write_gtsrb, write_mat, write_split


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SVHN_CACHE", str(tmp_path / "cache"))


class Unreliable(SimpleHTTPRequestHandler):
    """Answers each request with the next of the network's faults, and then soundly."""

    def do_GET(self):
        network, file = self.server.network, Path(self.translate_path(self.path))
        fault = network.faults.pop(0) if network.faults else None
        if fault == "hang up":
            return
        if fault == "busy" or not file.exists():
            return self.send_error(503 if fault else 404)
        content = file.read_bytes()
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * network.resumes
        network.starts.append(start)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(content) - start))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(content[start : -100 if fault else None])
            if fault == "stall":
                self.rfile.read(1)  # until the client gives up

    def log_message(self, *_):
        pass


@pytest.fixture
def network():
    return SimpleNamespace(faults=[], resumes=True, starts=[])


@pytest.fixture
def mirror(tmp_path, monkeypatch, network):
    """A loopback server with two archives laid out as the official ones are."""
    site = tmp_path / "site"
    for split in ("train", "test"):
        write_mat(site / split / "digitStruct.mat", write_split(site / split, {"1.png": row("19")}))
        (site / split / "digitStruct.json").unlink()
        (site / split / "bulk").write_bytes(random.Random(0).randbytes(700_000))
        with tarfile.open(archive := site / f"{split}.tar.gz", "w:gz") as tar:
            tar.add(site / split, split)
        checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
        monkeypatch.setitem(download.SVHN_CHECKSUMS, split, f"sha256:{checksum}")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Unreliable, directory=site)) as server:
        server.network = network
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("SVHN_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        yield site
        server.shutdown()


def test_the_archives_are_downloaded_once(mirror):
    assert open_source(None).splits["test"][0].number == "19"
    (mirror / "train.tar.gz").unlink()
    assert open_source(None).describe().startswith("SVHN: 1 of the 33,402 training photos")


@pytest.mark.parametrize(
    "faults", [["cut"], ["stall"], ["busy", "hang up", "cut"], ["cut", "busy", None, "busy"]]
)
def test_a_download_carries_on_after_a_fault(mirror, network, faults, monkeypatch, capsys):
    if "stall" in faults:
        monkeypatch.setattr(download, "TIMEOUTS", 1)
    network.faults = faults
    assert open_source(None).splits["train"][0].number == "19"
    assert max(network.starts) > 0
    assert "100%" in capsys.readouterr().err


def test_a_server_that_cannot_resume_is_asked_for_the_whole_again(mirror, network):
    network.faults, network.resumes = ["cut"], False
    assert open_source(None).splits["train"][0].number == "19"


@pytest.mark.parametrize("faults", [["cut", "hang up"], [None, "hang up"], ["busy"]])
def test_a_download_that_began_and_failed_is_an_error(mirror, network, faults):
    network.faults = faults + faults[-1:] * 20
    with pytest.raises(InputError, match=r"\.tar\.gz"):
        open_source(None)


def test_traffic_signs_are_absent_only_if_none_of_them_came(mirror, network, monkeypatch):
    monkeypatch.setattr(download, "GTSRB_CHECKSUMS", {"signs.zip": "md5:0"})
    with pytest.raises(AbsentError, match="404"):
        gtsrb.load(mirror, Preparation())
    (mirror / "signs.zip").write_bytes(bytes(999))
    network.faults = ["cut"] * 20
    with pytest.raises(InputError, match="the download failed") as caught:
        gtsrb.load(mirror, Preparation())
    assert caught.type is InputError


@pytest.mark.parametrize("lost", [["name"], ["glyf", "loca"], []])
def test_a_font_without_outlines_or_a_name_is_passed_over(tmp_path, monkeypatch, lost):
    with TTFont(bundled_fonts(False)[0]) as font:
        font.save(tmp_path / "sound.ttf")
        for table in lost:
            del font[table]
        if not lost:
            font["name"].names = []
        font.save(tmp_path / "odd.ttf")
    monkeypatch.setattr(fonts, "findSystemFonts", lambda: list(tmp_path.glob("*.ttf")))
    found = {file.name for files in fonts.installed_fonts.__wrapped__().values() for file in files}
    assert found & {"sound.ttf", "odd.ttf"} == {"sound.ttf"}


def test_traffic_signs_are_downloaded_and_unpacked(mirror, tmp_path, monkeypatch):
    write_gtsrb(tmp_path / "signs")
    archive = Path(shutil.make_archive(mirror / "signs", "zip", tmp_path / "signs"))
    checksum = hashlib.md5(archive.read_bytes()).hexdigest()
    monkeypatch.setattr(download, "GTSRB_CHECKSUMS", {"signs.zip": f"md5:{checksum}"})
    assert len(gtsrb.load(mirror, Preparation()).train) == 36
    archive.unlink()
    assert len(gtsrb.load(mirror, Preparation()).test) == 9


def test_a_damaged_download_is_an_error_and_is_not_kept(mirror, tmp_path):
    (mirror / "train.tar.gz").write_bytes(b"something else")
    with pytest.raises(InputError, match=r"train\.tar\.gz: the download failed"):
        open_source(None)
    assert not [file for file in (tmp_path / "cache").rglob("*") if file.is_file()]


def test_with_no_data_and_no_network_numbers_are_rendered_and_it_says_so(monkeypatch, capsys):
    render = rendered.render_data_set
    monkeypatch.setattr(rendered, "render_data_set", lambda folder, **_: render(folder, 5, 3))
    source = open_source(None)
    assert "NOT SVHN" in capsys.readouterr().err
    assert source.describe() == "rendered house numbers: 5 training photos, 3 test photos"
    assert open_source(source.folder / "svhn").rendered


def test_a_wrong_data_folder_is_an_error_and_never_a_fall_back(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        open_source(tmp_path / "typo")
    write_split(tmp_path / "half" / "train", {"1.png": row("1")})
    with pytest.raises(InputError, match="no test folder"):
        open_source(tmp_path / "half")


def test_rendering_is_seeded_and_holds_fonts_out(tmp_path):
    for name in "ab":
        rendered.render_data_set(tmp_path / name, 3, 3)
    assert len({(tmp_path / name / "svhn/test/3.png").read_bytes() for name in "ab"}) == 1
    assert not set(bundled_fonts(True)) & set(bundled_fonts(False))


def test_a_killed_download_is_not_trusted_and_its_draft_is_swept(mirror, tmp_path):
    draft = tmp_path / "cache/downloads/.partial-0123abcd"
    draft.mkdir(parents=True)
    (draft / "train.tar.gz").write_bytes((mirror / "train.tar.gz").read_bytes()[:99])
    os.utime(draft, (0, 0))
    assert open_source(None).splits["train"][0].number == "19"
    assert not list(draft.parent.iterdir())


def test_a_course_copy_zipped_on_a_mac_reads_as_a_clean_one(tmp_path):
    for split in ("train", "test"):
        records = write_split(tmp_path / "SVHN" / split, {"1.png": row("10")})
        records[0]["boxes"][0]["label"], records[0]["boxes"][1]["label"] = 1.0, 0
        (tmp_path / "SVHN" / split / "digitStruct.json").write_text(
            json.dumps(records), "utf-8-sig"
        )
        for folder in (tmp_path / "__MACOSX/SVHN" / split, tmp_path / "SVHN" / split):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "._digitStruct.json").write_bytes(b"\0\5\26\7")
    for data in (tmp_path, tmp_path / "SVHN"):
        assert [p.number for photos in open_source(data).splits.values() for p in photos] == [
            "10"
        ] * 2


def test_a_cached_archive_is_used_only_while_it_is_whole(mirror):
    arguments = download.SVHN_SITE, "train.tar.gz", download.SVHN_CHECKSUMS["train"]
    whole = (mirror / "train.tar.gz").read_bytes()
    download.fetch(*arguments).write_bytes(whole[:99])
    assert download.fetch(*arguments).read_bytes() == whole
    (mirror / "train.tar.gz").unlink()
    assert download.fetch(*arguments).read_bytes() == whole

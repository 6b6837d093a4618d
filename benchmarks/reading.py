"""V4 beside general OCR on the same files: `python -m benchmarks.reading DATA PEER_PYTHON`."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.timing import measure
from svhn_utils.data.labels_csv import read_labels
from svhn_utils.data.source import Source, open_source
from svhn_utils.files import write_text
from svhn_utils.folders import find_child
from svhn_utils.images import crop_number, load_image

PEER_SAMPLE = {"crops": 600, "svhn": 400}  # V4 reads more, or it would be all start-up
V4_SAMPLE = {"crops": 8000, "svhn": 2000}
ORDINARY = ("campus", "doors", "facades")


def photo_sets(source: Source, scratch: Path) -> dict[str, dict[Path, str]]:
    test = list(source.splits["test"])
    sets = {"crops": {}, "svhn": {photo.path: photo.number for photo in test[: V4_SAMPLE["svhn"]]}}
    for photo in test[: V4_SAMPLE["crops"]]:
        Image.fromarray(crop_number(load_image(photo.path), photo.box)).save(scratch / photo.name)
        sets["crops"][scratch / photo.name] = photo.number
    for name in ORDINARY:
        if folder := find_child(source.folder, name):
            sets[name] = {photo.path: photo.number for photo in read_labels(folder / "labels.csv")}
    houses = list(sets.get("facades", {}).items())
    for name, side, count in (("0.1 MP", 384, None), ("12 MP", 4200, 7)):
        for house, number in houses[:count]:
            with Image.open(house) as image:
                size = (side, side * image.height // image.width)
                image.resize(size).save(file := scratch / f"{side}-{house.name}", quality=92)
            sets.setdefault(name, {})[file] = number
    return sets


def command(
    tool: str, kind: str, files: list[Path], peer_python: str, scratch: Path
) -> list[str | Path]:
    if tool == "V4":
        options = ["--format", "jsonl"] + ["--cropped"] * (kind == "crops")
        return [sys.executable, "-m", "svhn_utils", "read", *options, *files]
    (scratch / "list.txt").write_text("\n".join(map(str, files)))
    return [
        peer_python,
        Path(__file__).with_name("peers.py"),
        tool.lower(),
        kind,
        scratch / "list.txt",
    ]


def many_files(count: int, scratch: Path) -> str:
    crops = sorted(scratch.glob("*.png"))[:1000]
    for part in range(count // len(crops)):
        (folder := scratch / str(count) / str(part)).mkdir(parents=True)
        for file in crops:
            (folder / file.name).hardlink_to(file)
    elapsed, peak, _ = measure(command("V4", "crops", [scratch / str(count)], "", scratch))
    return f"{elapsed:.1f} s, {peak:.0f} MB"


def tally(given: dict[Path, str], truth: dict[Path, str]) -> str:
    """How many are right; then the same of the photos that have no number, if any."""
    groups = [
        [text == truth[file] for file, text in given.items() if bool(truth[file]) == numbered]
        for numbered in (True, False)
    ]
    return ", and ".join(f"{sum(hits)} of {len(hits)}" for hits in groups if hits)


def main(data: str, peer_python: str, scratch: Path) -> None:
    tools = ["V4", "RapidOCR"] + ["Tesseract"] * bool(shutil.which("tesseract"))
    print("| Photos | Reader | Right | Photos a second | First answer | Peak memory |")
    kept = ["folder,file,prediction\n"]
    for kind, truth in photo_sets(open_source(data), scratch).items():
        scored = list(truth)[: PEER_SAMPLE.get(kind)]
        for tool in tools:
            files = list(truth) if tool == "V4" else scored
            first = min(
                measure(command(tool, kind, files[:1], peer_python, scratch))[0]
                for _ in range(3 if kind == "svhn" else 1)
            )
            elapsed, peak, output = measure(command(tool, kind, files, peer_python, scratch))
            field = "number" if tool == "V4" and kind in PEER_SAMPLE else "text"  # as SVHN's labels
            read = [json.loads(line)[field] or "" for line in output.splitlines()]
            given = dict(zip(scored, read, strict=False))
            if tool == "RapidOCR" and kind in ORDINARY:
                kept += [f"{kind},{file.name},{text}\n" for file, text in given.items()]
            rate = (len(files) - 1) / (elapsed - first)  # without start-up, which has its column
            print(
                f"| {kind} | {tool} | {tally(given, truth)} | {rate:.1f} "
                f"| {first:.2f} s | {peak:.0f} MB |",
                flush=True,
            )
    write_text(Path("work/rapidocr.csv"), "".join(kept))
    for count in (1000, 100_000):
        print(f"{count:,} crops in folders: {many_files(count, scratch)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], sys.argv[2], Path(folder))

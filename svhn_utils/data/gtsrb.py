"""The German Traffic Sign Recognition Benchmark, in its official layout."""

from pathlib import Path

from svhn_utils.data import download
from svhn_utils.data.classified import DataSet, Pictures, load_files
from svhn_utils.data.spreadsheet import read_rows
from svhn_utils.errors import InputError
from svhn_utils.folders import find_child
from svhn_utils.preparation import Preparation

CLASSES = (
    "20 km/h", "30 km/h", "50 km/h", "60 km/h", "70 km/h", "80 km/h", "End of 80 km/h", "100 km/h",
    "120 km/h", "No passing", "No passing for trucks", "Priority at next junction", "Priority road",
    "Yield", "Stop", "No vehicles", "No trucks", "No entry", "Danger", "Bend left", "Bend right",
    "Double bend", "Bumpy road", "Slippery road", "Road narrows", "Road works", "Traffic lights",
    "Pedestrians", "Children", "Cyclists", "Ice or snow", "Wild animals", "End of all limits",
    "Turn right", "Turn left", "Ahead only", "Ahead or right", "Ahead or left", "Keep right",
    "Keep left", "Roundabout", "End of no passing", "End of no passing for trucks",
)  # fmt: skip


def load(data: Path, preparation: Preparation) -> DataSet:
    folder = find_child(data, "gtsrb") or download.fetch_gtsrb()
    training, testing = (_one(folder, f"Final_{split}/Images") for split in ("Training", "Test"))
    sheets = sorted(training.glob("*/GT-*.csv"))
    if not sheets:
        raise InputError(f"{training}: holds no class folders with a GT-*.csv")
    train = [row for sheet in sheets for row in _labelled(sheet, sheet.parent)]
    test = _labelled(_one(folder, "GT-final_test.csv"), testing)

    def pictures(rows: list[tuple[Path, int]]) -> Pictures:
        files, labels = zip(*rows, strict=True)
        # 00012_00007.ppm is frame 7 of track 12, and a track is one physical sign.
        tracks = [f"{label}/{file.stem.split('_')[0]}" for file, label in rows]
        return Pictures.of([f.name for f in files], load_files(files, preparation), labels, tracks)

    return DataSet("GTSRB", CLASSES, pictures(train), pictures(test), preparation)


def _one(folder: Path, name: str) -> Path:
    found = sorted(path for path in folder.rglob(name) if "__MACOSX" not in path.parts)
    if not found:
        raise InputError(f"{folder}: holds no {name}; unpack GTSRB's three archives there")
    return found[0]


def _labelled(sheet: Path, folder: Path) -> list[tuple[Path, int]]:
    labels, rows = {str(label): label for label in range(len(CLASSES))}, []
    for line, row in read_rows(sheet, "filename", "classid"):
        if (label := labels.get(row["classid"].removesuffix(".0"))) is None:
            raise InputError(f"{sheet}: line {line}: ClassId {row['classid']!r} is not 0 to 42")
        rows.append((folder / row["filename"], label))
    return rows

"""General OCR as a house-number reader: `python peers.py rapidocr|tesseract KIND LIST`.

It runs in an environment of its own, and prints `svhn read`'s JSON lines for the files in LIST.
"""

import json
import os
import re
import runpy
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2

GRAMMAR = runpy.run_path(str(Path(__file__).parents[1] / "svhn_utils" / "house_number.py"))
CONFIDENT = 0.8


def largest_house_number(found: Any) -> str:
    texts = getattr(found, "txts", None) or ()
    numbers = [
        (cv2.contourArea(found.boxes[index].astype("float32")), text)
        for index, line in enumerate(texts)
        if found.scores[index] >= CONFIDENT
        and (text := GRAMMAR["find"](GRAMMAR["normalised"](line)))
    ]
    return max(numbers, default=(0, ""))[1]


def rapidocr(kind: str) -> Callable[[str], str]:
    from rapidocr import RapidOCR

    settings = {"Global.log_level": "error", "Global.use_cls": False}
    settings |= {"EngineConfig.onnxruntime.intra_op_num_threads": 1}  # a photo to each core
    if kind == "svhn":  # its defaults, made for pages, find 9% of these
        settings |= {"Det.limit_side_len": 32, "Det.thresh": 0.2, "Det.box_thresh": 0.3}
    engine = RapidOCR(params=settings)

    def recognise(pixels: object) -> str:
        return re.sub(r"\D", "", "".join(engine.recognize_txt([pixels]).txts or ()))

    def read(file: str) -> str:
        photo = cv2.imread(file)
        if kind == "crops":
            return recognise(photo)
        if kind != "svhn":
            return largest_house_number(engine(photo))
        pixels = cv2.resize(photo, None, fx=96 / len(photo), fy=96 / len(photo))
        found = engine(cv2.copyMakeBorder(pixels, *[48] * 4, cv2.BORDER_REPLICATE))
        lines = zip(getattr(found, "txts", None) or (), found.scores or (), strict=False)
        numbers = [(score * len(n), n) for text, score in lines if (n := re.sub(r"\D", "", text))]
        return max(numbers)[1] if numbers else recognise(photo)

    return read


def tesseract(kind: str) -> Callable[[str], str]:
    layout = {"crops": "8", "svhn": "7"}.get(kind, "11")  # a word, a line, or scattered text
    options = ["--psm", layout, "-c", "tessedit_char_whitelist=0123456789"]

    def read(file: str) -> str:
        environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
        command = ["tesseract", file, "-", *options]
        text = subprocess.run(command, capture_output=True, text=True, env=environment).stdout
        return max(re.findall(r"\d+", text), key=len, default="")

    return read


if __name__ == "__main__":
    peer, kind, listing = sys.argv[1:]
    files = Path(listing).read_text().splitlines()
    cv2.setNumThreads(1)
    read = {"rapidocr": rapidocr, "tesseract": tesseract}[peer](kind)
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        for file, number in zip(files, pool.map(read, files), strict=True):
            print(json.dumps({"path": file, "text": number or None}))

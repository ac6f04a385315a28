"""Times every method and command on one core, as a whole process and, for `detect`, as a call from Python.

    python -m benchmarks.speed WORK [--only REGEX]

Prints a Markdown row for each case whose name matches. The inputs are made in WORK and kept. Linux only.
A yardstick is the user CPU time of OpenCV's default SIFT on the same picture. Most inputs hold a forgery, and the last
column says whether it was hit.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from benchmarks.speed.inputs import PLANTED_FRAMES, Inputs

import fz

# A child starts from its parent's peak memory, so a small process in between does the measuring.
MEASURE = """
import json, resource, subprocess, sys
out = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, check=True, text=True).stdout
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([used.ru_utime + used.ru_stime, used.ru_maxrss // 1024, out]))
"""
CALL = """
import sys, time, fz
path, warm_up, *methods = sys.argv[1:]
fz.detect(warm_up, methods, device="cpu", threads=1)
started = time.process_time()
fz.detect(path, methods, device="cpu", threads=1)
print(time.process_time() - started)
"""
SIFT = """
import os, sys, cv2
cv2.setNumThreads(1)
grey = cv2.imread(sys.argv[1], cv2.IMREAD_GRAYSCALE)
repeats, started = 1 + 3_000_000 // grey.size, os.times().user
for _ in range(repeats):
    cv2.SIFT_create().detectAndCompute(grey, None)
print((os.times().user - started) / repeats)
"""

SIZES = (0.1, 1, 12, 50)  # megapixels
Row = list[object]


def measure(*arguments: object) -> tuple[float, int, str]:
    """CPU seconds, peak MB of the largest process, and output of Python with these arguments."""
    command = [sys.executable, "-c", MEASURE, sys.executable, *map(str, arguments)]
    return tuple(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))


@cache
def yardstick(picture: Path) -> float:
    return float(measure("-c", SIFT, picture)[2])


def detect(path: Path, warm_up: Path | None, *methods: str) -> Row:
    named = [word for method in methods for word in ("--method", method)]
    seconds, peak, lines = measure("-m", "fz", "detect", path, *named, "--json", "--jobs", 1, "--device", "cpu")
    outcomes = ", ".join(outcome(json.loads(line), path) for line in lines.splitlines())
    call = float(measure("-c", CALL, path, warm_up, *methods)[2]) if warm_up else None
    sticks = f"{call / yardstick(path):.1f}" if call and fz.media_kind(path) == "image" else ""
    return [f"{seconds:.2f}", f"{call:.2f}" if call else "", sticks, peak, outcomes]


def outcome(result: dict[str, Any], path: Path) -> str:
    """`hit` or `MISS` if something was planted for this method, and otherwise its status."""
    method, kind = result["method"], path.stem.partition("-")[0]
    regions = [region for finding in result["findings"] for region in finding["regions"]]
    if kind == "clip" and method in PLANTED_FRAMES:
        spans = (range(region["frames"][0], region["frames"][1] + 1) for region in regions)
        hit = any({*span} & {*PLANTED_FRAMES[method]} for span in spans)
    elif kind == "photograph" and method not in ("reuse", "history"):
        x, y = (side // 2 + 32 for side in result["media"]["sizes"][0])  # the middle of the source
        hit = any(u < x < u + width and v < y < v + height for u, v, width, height in (one["box"] for one in regions))
    elif kind in ("figure", "paper") and method == "reuse":
        width, height = result["media"]["sizes"][-1]
        hit = any(one["box"][0] > 0.6 * width and one["box"][1] > 0.4 * height for one in regions)  # the last panel
    else:
        return f"{method} {result['status']}"
    return f"{method} {'hit' if hit and result['status'] == 'found' else 'MISS'}"


def command(*arguments: object) -> Row:
    """An argument that is a function is called for its value, and OUT stands for a new folder."""
    with tempfile.TemporaryDirectory() as out:
        words = [word() if callable(word) else f"{out}/out" if word == "OUT" else word for word in arguments]
        seconds, peak, _ = measure("-m", "fz", *words)
    return [f"{seconds:.2f}", "", "", peak, ""]


def cases(inputs: Inputs) -> Iterator[tuple[str, Callable[[], Row]]]:
    def on_picture(methods: list[str], kind: str, megapixels: float) -> Row:
        return detect(inputs.picture(kind, megapixels), inputs.picture("figure", 0.1), *methods)

    def on_paper(pages: int) -> Row:
        return detect(inputs.paper(pages), inputs.paper(1))

    def on_clip(methods: list[str], height: int, seconds: int) -> Row:
        return detect(inputs.clip(height, seconds), inputs.clip(360, 1) if seconds <= 10 else None, *methods)

    def case() -> Path:
        measure("-m", "fz", "detect", inputs.pictures(10), "--out", inputs.folder / "case")
        return inputs.folder / "case"

    def forged(source: Callable[[], Path]) -> Path:
        folder = inputs.folder / f"forged-{source().stem}"
        fz.forge(source(), folder, options={"count": 4} | ({"split": 5, "frames": 32} if source().is_file() else {}))
        return folder

    for method in (one.name for one in fz.methods() if one.media != "video"):
        pictures = [("figure" if method == "reuse" else "photograph", size) for size in SIZES] + [("scan", 12)]
        for kind, size in pictures + [(kind, 1) for kind in ("scan", "screenshot", "checkerboard", "noise", "blank")]:
            yield f"{method}, {kind}, {size} MP", partial(on_picture, [method], kind, size)
    for size in SIZES:
        yield f"picture defaults, photograph, {size} MP", partial(on_picture, [], "photograph", size)
    for pages in (2, 15):
        yield f"document defaults, {pages} pages", partial(on_paper, pages)
    for method in (one.name for one in fz.methods() if one.media == "video"):
        for height in (360, 720, 1080):
            yield f"{method}, {height}p, 10 s", partial(on_clip, [method], height, 10)
    for height, seconds in ((360, 10), (360, 600), (720, 10), (720, 60), (1080, 60)):
        yield f"video defaults, {height}p, {seconds} s", partial(on_clip, [], height, seconds)

    one_core, out = ("--jobs", 1), ("--out", "OUT")
    yield "fz --help", partial(command, "--help")
    yield "fz methods", partial(command, "methods")
    for count in (10, 300):
        folder = partial(inputs.pictures, count)
        yield f"detect --out, {count} files of 0.1 MP", partial(command, "detect", folder, *one_core, *out)
        yield f"index, {count} files of 0.1 MP", partial(command, "index", "OUT", folder, *one_core)
    for count in (10, 60):
        yield (
            f"match, {count} files that overlap",
            partial(command, "match", partial(inputs.pictures, count), *one_core),
        )
    yield "report, 10 files", partial(command, "report", case)
    pictures, clip = partial(inputs.pictures, 10), partial(inputs.clip, 360, 30)
    for name, path in (
        ("12 MP", partial(inputs.picture, "photograph", 12)),
        ("720p, 10 s", partial(inputs.clip, 720, 10)),
    ):
        yield f"detect --out, {name}", partial(command, "detect", path, *one_core, *out)
    yield "forge, 40 pictures of 0.1 MP", partial(command, "forge", pictures, *out)
    yield "forge, 4 twins of 360p", partial(command, "forge", clip, "--count", 4, *out)
    yield "compare --out, built-in pictures, all methods", partial(command, "compare", *one_core, *out)
    yield "train clone, 50 pictures", partial(command, "train", "clone", partial(forged, pictures), *out)
    for name in ("object-cnn", "removal"):
        yield (
            f"train {name}, 50 steps",
            partial(command, "train", name, partial(forged, clip), "--set", "steps=50", *out),
        )
    yield "train spam-ensemble, 360p", partial(command, "train", "spam-ensemble", partial(forged, clip), *out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX")
    asked = parser.parse_args()
    print("| Case | Process, CPU s | Python call, CPU s | Call, yardsticks | Peak MB | Result |\n|" + "---|" * 6)
    for name, run in cases(Inputs(asked.work)):
        if re.search(asked.only, name):
            print("|", " | ".join(map(str, [name, *run()])), "|", flush=True)


if __name__ == "__main__":
    main()

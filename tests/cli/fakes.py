"""A plugin of quick detectors that do what a picture's first pixel tells them. conftest.py installs it."""

import io
import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image

import fz

NOTHING, FIND, DOUBT, RAISE, CRASH, HANG, PRINT, SLOW = range(8)
HOSTILE = "[bold]<script>alert(1)</script>\x1b[31m[/x]"
MEASURED = {
    "error_rates": (fz.ErrorRates("Toy pictures", missed=(3, 10), false_alarms=(0, 100)),),
    "untested": "photographs",
}


@dataclass(frozen=True)
class Options:
    sensitivity: float = fz.option(0.5, "How keen it is", minimum=0, maximum=1)
    ignore: tuple[fz.Box, ...] = fz.option((), "Boxes to leave out")
    note: str = fz.option("shifted", "What it says of a finding")


def obey(image, options, runtime):
    order, score = image.pixels[0, 0, :2].tolist()
    if log := os.environ.get("FAKE_LOG"):
        with Path(log).open("a") as file:
            print(os.getpid(), order, runtime.threads, file=file)
    if order == RAISE:
        raise RuntimeError("no luck")
    if order == CRASH:
        os.kill(os.getpid(), signal.SIGSEGV)
    if order == PRINT:
        print("from Python")
        os.write(1, b"from native code\n")
    time.sleep({HANG: 0 if os.environ.get("FAKE_CALM") else 100, SLOW: 0.3}.get(order, 0))
    if order not in (FIND, DOUBT):
        return fz.Detection("not-found", score / 1000)
    regions = fz.Region((4, 4, 16, 12), "source"), fz.Region((36, 24, 16, 12), "copy")
    findings = (fz.Finding(score / 255, regions, options.note, matrix=((1, 0, 32), (0, 1, 20))),)
    if order == DOUBT:
        return fz.Detection("inconclusive", score / 255, findings, "The picture repeats itself.")
    return fz.Detection("found", score / 255, findings, details={"weights": "toy-1"})


def flashes(video, options, runtime):
    frames = [(frame.index, frame.time, float(frame.grey.mean() / 255)) for frame in video]
    indices, times, scores = zip(*frames, strict=True)
    bright = [index for index, _, score in frames if score > 0.5]
    series = fz.FrameScores(indices[0], times, scores, tuple(score > 0.5 for score in scores), 0.5, (7, 8))
    if not bright:
        return fz.Detection("not-found", max(scores), frame_scores=series)
    region = fz.Region((8, 24, 80, 30), "altered", frames=(bright[0], bright[-1]))
    track = tuple((index, 8 + 8 * step, 24, 30, 30) for step, index in enumerate(bright))
    return fz.Detection("found", max(scores), (fz.Finding(max(scores), (region,), track=track),), frame_scores=series)


def hearsay(file, options, runtime):
    facts = fz.Fact("Camera", HOSTILE, notable=True), fz.Fact("Length", f"{len(file.data)} bytes")
    if not file.path.stem.startswith("odd"):
        return fz.Detection("not-found", facts=facts)
    shown = fz.Illustration("The other view", np.zeros((8, 8, 3), np.uint8), finding=1, box=(1, 1, 4, 4))
    return fz.Detection("found", 1, (fz.Finding(1, (), "its name is odd"),), facts=facts, illustrations=(shown,))


def read_album(path):
    sheets = path.read_bytes().removeprefix(b"ALBUM").split(b"NEXT")
    reads = [lambda data=data: np.asarray(PIL.Image.open(io.BytesIO(data))) for data in sheets]
    return fz.Contents("Album", [fz.PicturePart(read, f"sheet {number}") for number, read in enumerate(reads, 1)])


@fz.hookimpl
def fz_readers():
    faulty = fz.Reader("faulty", print, claims=lambda head, path: 1 / 0)
    return [faulty, fz.Reader("album", read_album, claims=lambda head, path: head.startswith(b"ALBUM"))]


def greet(name: str):
    """Say hello."""
    print(f"Hello, {name}")


@fz.hookimpl
def fz_methods():
    return [
        fz.Method("obey", obey, HOSTILE, options=Options, looks_for="orders", limits="Knows no forgery.", **MEASURED),
        fz.Method("flashes", flashes, "Finds bright frames", media="video"),
        fz.Method("hearsay", hearsay, media="file"),
        fz.Method("bright", lambda image, options, runtime: image.grey > 250),
    ]


@fz.hookimpl
def fz_commands():
    return [
        fz.Command("greet", "fakes:greet", "Say hello."),
        fz.Command("absent", "no_such_module:run", "Cannot be loaded."),
        fz.Command("detect", "fakes:greet"),
    ]

"""Runs every path that can use CUDA on the GPU and on the CPU, and prints their speed and how well they agree.

    python benchmarks/gpu.py [--only REGEX] [--device cuda]

It makes its own inputs. Times are wall seconds, after a first run on the GPU that loads its kernels. The exit
status is 1 if a path fails, stays on the CPU, or disagrees. `--device cpu` tries the check itself without a GPU.
"""

import argparse
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data
import torch
from PIL import Image

import fz
from fz_copymove.layout.training.run import Recipe, train_layout
from fz_datasets.video.synthetic import write_dataset

BLOCK_METHODS = ("dct-kpca", "dct-fridrich", "dct-huang", "pca", "fmt")
MOST_SCORE_GAP = 0.1  # bfloat16 rounds in another order on each device
LEAST_OVERLAP = 0.95
MOST_LOSS_GAP = 0.1  # as a share of the loss
STEPS = 12
FOUND = {"twins": 3, "fills": 0}  # a pair in which `removal` finds something, so that there is something to agree on


@dataclass(frozen=True)
class Inputs:
    folder: Path

    @cached_property
    def picture(self) -> Path:
        pixels = np.array(Image.fromarray(skimage.data.astronaut()).resize((1024, 1024)))
        pixels = (pixels + np.random.default_rng(0).normal(0, 2, pixels.shape)).clip(0, 255).astype(np.uint8)
        pixels[600:760, 700:860] = pixels[200:360, 350:510]
        Image.fromarray(pixels).save(self.folder / "picture.png")
        return self.folder / "picture.png"

    @cached_property
    def twins(self) -> Path:
        write_dataset(self.folder / "twins", 0)
        return self.folder / "twins"

    @cached_property
    def fills(self) -> Path:
        footage = [twin.path for _, twin in fz.load_dataset(self.twins).twins()]
        options = {"count": 4, "kinds": "flow,erase", "frames": 40, "split": 1, "whole": 1}
        fz.forge(footage, self.folder / "fills", options=options)
        return self.folder / "fills"

    def clip(self, name: str) -> Path:
        return fz.load_dataset(getattr(self, name)).twins()[FOUND[name]][0].path


def detected(method: str, path: Callable[[], Path], device: str) -> fz.Result:
    (result,) = fz.detect(path(), method, device=device)
    if result.status == "failed" or result.device != device:
        raise RuntimeError(f"{result.status} on {result.device}: {result.reason}")
    return result


def trained(method: str, data: Callable[[], Path], options: dict[str, Any], device: str) -> list[float]:
    lines: list[str] = []
    with tempfile.TemporaryDirectory() as out:
        if method == "layout":
            train_layout([data()], Path(out), Recipe(STEPS), fz.Runtime(device, torch.get_num_threads()), lines.append)
        else:
            fz.train(method, data(), out, options={"steps": STEPS, **options}, device=device, report=lines.append)
    return [float(loss) for loss in re.findall(r"loss (\d+\.\d+)", "\n".join(lines))]


def results_agree(one: fz.Result, other: fz.Result) -> tuple[bool, str]:
    if one.frame_scores and other.frame_scores:
        gap = np.abs(np.subtract(one.frame_scores.scores, other.frame_scores.scores)).max()
        agree, words = gap <= MOST_SCORE_GAP, f"frame scores differ by {gap:.1e}"
    else:
        first, second = (result.labels.get(0, np.zeros(1)) > 0 for result in (one, other))
        overlap = (first & second).sum() / max((first | second).sum(), 1)
        agree, words = overlap >= LEAST_OVERLAP, f"masks overlap by {overlap:.3f}"
    return bool(agree) and one.status == other.status, f"{one.status} and {other.status}; {words}"


def losses_agree(one: list[float], other: list[float]) -> tuple[bool, str]:
    gap = np.abs(np.subtract(one, other)).sum() / np.sum(one)
    return bool(gap <= MOST_LOSS_GAP), f"losses differ by {gap:.1%}"


def paths(inputs: Inputs) -> Iterator[tuple[str, Callable[[str], Any], Callable[[Any, Any], tuple[bool, str]]]]:
    for method in BLOCK_METHODS:
        yield method, partial(detected, method, lambda: inputs.picture), results_agree
    yield "object-cnn", partial(detected, "object-cnn", partial(inputs.clip, "twins")), results_agree
    for camera, name in (("fixed", "twins"), ("moving", "fills")):
        yield f"removal, {camera}", partial(detected, "removal", partial(inputs.clip, name)), results_agree
        train = partial(trained, "removal", partial(getattr, inputs, name), {"camera": camera})
        yield f"train removal, {camera}", train, losses_agree
    for recipe in ("fast", "paper"):
        train = partial(trained, "object-cnn", lambda: inputs.twins, {"recipe": recipe, "folds": 2})
        yield f"train object-cnn, {recipe}", train, losses_agree
    yield "train layout", partial(trained, "layout", lambda: inputs.picture, {}), losses_agree


def timed(run: Callable[[str], Any], device: str) -> tuple[Any, float]:
    started = time.perf_counter()
    return run(device), time.perf_counter() - started


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", metavar="REGEX")
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    asked, faults = parser.parse_args(), 0
    if asked.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch sees no GPU")
    name = torch.cuda.get_device_name() if asked.device == "cuda" else "CPU again"
    print(f"| Path | CPU, s | {name}, s | Times as fast | Agreement |\n|" + "---|" * 5)
    with tempfile.TemporaryDirectory() as folder:
        for path, run, compare in (one for one in paths(Inputs(Path(folder))) if re.search(asked.only, one[0])):
            try:
                run(asked.device)
                (expected, slow), (got, fast) = timed(run, "cpu"), timed(run, asked.device)
                agree, words = compare(expected, got)
                row = f"{slow:.2f} | {fast:.2f} | {slow / fast:.1f} | {words}"
            except Exception as error:  # one broken path must not hide the others
                agree, row = False, f"| | | {type(error).__name__}: {error}"
            print(f"| {path} | {row}{'' if agree else ' **FAULT**'} |", flush=True)
            faults += not agree
    return min(faults, 1)


if __name__ == "__main__":
    sys.exit(main())

"""Rebuilds the shipped weights of `removal`. Needs FZ_DATA and FZ_MORE; see video_scenes.py.

python benchmarks/removal_training.py FOLDER fixed START    START is the weights file of fz 0.1.0
python benchmarks/removal_training.py FOLDER moving

The two can run side by side. Once both have ended, the result is in FOLDER/weights. The same command resumes a
stopped run.
"""

import csv
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from video_scenes import CLIPS, MORE, TRAINED_ON, VTEST, clips

import fz
from fz_video.removal.fixed.trainer import FORGING as FIXED_FORGING
from fz_video.removal.moving.trainer import FORGING as MOVING_FORGING
from fz_video.removal.weights import MOVING, load_networks, save_networks

FIXED_RUN = {"steps": 2200, "rate": 1.5e-4}
# The second run cuts its crops anew, from where the first is wrong.
MOVING_RUNS = ({"steps": 12_000, "rate": 3e-3, "batch": 8}, {"steps": 22_000, "rate": 2e-3, "batch": 8})
LIMITS = {"fixed": {"limit": 3.2}, "moving": {"limit": 5.1}}
TINT = 30  # grey levels by which an overlay differs from the result, where it shows the mask

Row = dict[str, Any]


def trained_on(*folders: Path) -> list[Path]:
    return [path for path in clips(*folders) if path.stem in TRAINED_ON]


def twins(folder: Path, name: str, sources: list[Path], options: Mapping[str, Any]) -> Iterator[Row]:
    if not (folder / name / "clips.csv").exists():
        fz.forge(sources, folder / name, options=options, threads=1, report=print)
    with (folder / name / "clips.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            yield row | {key: f"{name}/{row[key]}" for key in ("file", "mask") if row[key]}


def write_list(folder: Path, forged: list[Row], footage: Iterable[Path]) -> None:
    """The footage itself is listed too, as it has a real encoder's traces."""
    with (folder / "clips.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(forged[0]))
        writer.writeheader()
        writer.writerows([*forged, *({"file": path, "scene": path.name} for path in footage)])


def train_fixed(folder: Path, start: Path) -> None:
    long, short = [*clips(CLIPS / "train"), VTEST, *trained_on(MORE / "fixed")], trained_on(CLIPS / "cctv")
    crops = FIXED_FORGING | {"width": 128, "height": 128}
    # The recorders' clips are slow, padded and noisy as they are.
    as_recorded = {"strides": (1,), "repeats": (1,), "recoded": 0, "noise": (0, 1), "nuisances": 0.05}
    forged = [
        *twins(folder, "long", long, crops | {"count": 1500}),
        *twins(folder, "short", short, crops | as_recorded | {"count": 150}),
    ]
    write_list(folder, forged, long + short)
    train(folder, folder / "weights", FIXED_RUN | {"init": str(start)})


def real_result(folder: Path, path: Path) -> Row:
    """The result of a real inpainter, with the mask that its maker's overlay shows."""
    masks = []
    for result, overlay in zip(fz.open_video(path), fz.open_video(path.parent / "overlays" / path.name), strict=True):
        change = cv2.resize(overlay.pixels, result.grey.shape[::-1]).astype(np.float32) - result.pixels
        tinted = (np.abs(cv2.blur(change, (5, 5))).max(-1) > TINT).view(np.uint8)
        solid = cv2.morphologyEx(cv2.medianBlur(tinted, 5), cv2.MORPH_CLOSE, np.ones((11, 11), np.uint8))
        masks.append(cv2.dilate(solid, np.ones((5, 5), np.uint8)) > 0)  # the tools widen the mask that they are given
    fz.write_frame_masks(folder / f"{path.stem}.npz", np.array(masks))
    return {"file": path, "first": 0, "last": len(masks) - 1, "mask": f"{path.stem}.npz", "scene": path.stem}


def list_moving(folder: Path) -> None:
    real = trained_on(MORE / "inpainted")
    results = [path for path in real if (path.parent / "overlays" / path.name).exists()]
    moving = [*trained_on(MORE / "moving", MORE / "gathered"), *sorted({*real} - {*results})]
    fixed = [*clips(CLIPS / "train"), *trained_on(MORE / "fixed")]
    forged = [
        *twins(folder, "moving", moving, MOVING_FORGING | {"count": 3000, "split": 1}),
        *twins(folder, "fixed", fixed, MOVING_FORGING | {"count": 500, "split": 1, "part": (0, 0.4)}),
        *(real_result(folder, path) for path in results),
    ]
    write_list(folder, forged, [*moving, *fixed, *trained_on(CLIPS / "cctv")])


def train_moving(folder: Path) -> None:
    if not (folder / "clips.csv").exists():
        list_moving(folder)
    first, second = (run | {"camera": "moving"} for run in MOVING_RUNS)
    train(folder, folder / "first", first | {"init": "none"})
    train(folder, folder / "weights", second | {"init": str(folder / "first")}, seed=1)


def train(folder: Path, out: Path, options: Mapping[str, Any], seed: int = 0) -> None:
    if not (out / "removal.safetensors").exists():
        fz.train("removal", folder, out, options=options, seed=seed, threads=1, report=print)


def join(folder: Path) -> None:
    fixed, moving = (load_networks(fz.load_weights(folder / part / "weights", "removal")) for part in LIMITS)
    card = fixed.card | LIMITS["fixed"] | {MOVING: moving.card[MOVING] | LIMITS["moving"]}
    (folder / "weights").mkdir(exist_ok=True)
    print(save_networks(replace(fixed, moving=moving.moving, card=card), folder / "weights"))


if __name__ == "__main__":
    work, camera = Path(sys.argv[1]), sys.argv[2]
    (work / camera).mkdir(parents=True, exist_ok=True)
    {"fixed": train_fixed, "moving": train_moving}[camera](work / camera, *map(Path, sys.argv[3:]))
    if all((work / part / "weights" / "removal.safetensors").exists() for part in LIMITS):
        join(work)

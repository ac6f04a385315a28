"""Rebuilds the shipped weights of `removal`. Needs FZ_DATA and FZ_MORE; see video_scenes.py.

python benchmarks/removal_training.py FOLDER [START]

FOLDER gets the twins and, in FOLDER/weights, the result. START is the weights file of fz 0.1.0; without it, only the
twins are made. The same command resumes a stopped run.
"""

import csv
import sys
from pathlib import Path

from video_scenes import CLIPS, MORE, TRAINED_ON, VTEST, clips

import fz
from fz_video.removal.train import FORGING

TRAINING = {"steps": 2200, "rate": 1.5e-4}


def gather(folder: Path) -> None:
    """Forge twins, and list them in one clips.csv with the footage itself, which has a real encoder's traces."""
    long = [*clips(CLIPS / "train"), VTEST, *(path for path in clips(MORE / "fixed") if path.stem in TRAINED_ON)]
    short = [path for path in clips(CLIPS / "cctv") if path.stem in TRAINED_ON]
    # The recorders' clips are slow, padded and noisy as they are.
    as_recorded = {"strides": (1,), "repeats": (1,), "recoded": 0, "noise": (0, 1), "nuisances": 0.05}
    rows = []
    for name, sources, own in (("long", long, {"count": 1500}), ("short", short, {"count": 150} | as_recorded)):
        if not (folder / name / "clips.csv").exists():
            options = FORGING | {"width": 128, "height": 128} | own
            fz.forge(sources, folder / name, options=options, threads=1, report=print)
        with (folder / name / "clips.csv").open(encoding="utf-8") as file:
            for row in csv.DictReader(file):
                rows.append(row | {key: f"{name}/{row[key]}" for key in ("file", "mask") if row[key]})
    with (folder / "clips.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows([*rows, *({"file": path, "scene": path.name} for path in long + short)])


if __name__ == "__main__":
    data, *start = map(Path, sys.argv[1:])
    gather(data)
    if start:
        fz.train("removal", data, data / "weights", options=TRAINING | {"init": str(start[0])}, threads=1, report=print)

"""FZ_DATA=... python -m benchmarks.pictures WORK [--weights DIR] [--only NAME,...]

The sets are written to WORK once; that needs Chromium and the fonts in `surroundings.FONTS`. For figures on held-out
scenes, pass the weights that benchmarks/clone_training.py leaves in its WORK/fold-0.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from benchmarks.pictures.sets import TOOLS, write_large, write_retouched, write_surroundings
from benchmarks.pictures.surroundings import KINDS

import fz

WRITERS = dict.fromkeys(KINDS, write_surroundings) | dict.fromkeys(TOOLS, write_retouched)
WRITERS |= dict.fromkeys(("12 MP", "48 MP"), write_large)
HIT = 0.2  # the pixel F1 from which a finding is of the forgery


def add_figures(figures, sample, weights):
    """Detect, and add to the lists in `figures`. Only `found` counts, as an alarm or as a mask."""
    (result,) = fz.detect(sample.path, "clone", options={"weights": str(weights)}, threads=1)
    found = result.status == "found"
    figures["found" if sample.forged else "false alarms"].append(found)
    figures["inconclusive"].append(result.status == "inconclusive")
    if sample.masks:
        truth, marked = fz.read_truth(sample), result.marked() & found
        f1 = 2 * (truth & marked).sum() / (truth.sum() + marked.sum())
        figures["pixel F1"].append(f1)
        figures["in place"].append(f1 > HIT)
        figures["as one finding"].append(f1 > HIT and len(result.findings) == 1)


def print_figures(name, figures):
    row = (f"{key} {np.mean(values):.3f} (n={len(values)})" for key, values in sorted(figures.items()))
    print(f"{name:10}", *row, sep="  ", flush=True)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--weights", default="")
    parser.add_argument("--only", default=",".join(WRITERS))
    args = parser.parse_args()
    args.work.mkdir(exist_ok=True)
    for name in args.only.split(","):
        if not (args.work / name).exists():
            WRITERS[name](args.work)
        figures = defaultdict(list)
        for sample in fz.load_dataset(args.work / name).samples:
            if sample.forged or name not in list(TOOLS)[1:]:  # the tools share their authentic pictures
                add_figures(figures, sample, args.weights)
        print_figures(name, figures)


if __name__ == "__main__":
    main()

"""Chooses each method's settings on pictures that the report does not use, by the same search for all five.

    python -m benchmarks.mahmood.calibrate OUT [--published] [--methods A,B] [--jobs N]

It tries one option at a time and keeps the value with the best pixel F1 less the rate of false alarms.
"""

import argparse
from pathlib import Path

from benchmarks.mahmood.protocol import (
    AS_PUBLISHED,
    CALIBRATION_SET,
    METHODS,
    PUBLISHED_SETTINGS,
    photographs,
    squares,
)

import fz

SEARCH = {
    "dct-kpca": {"kernel_width": (1, 4, 8, 16), "threshold": (2, 4, 8)},
    "dct-fridrich": {"quality": (10, 25, 50, 75), "rows": (5, 20)},
    "dct-huang": {"step": (4, 8, 16, 32), "threshold": (0.0625, 1, 4), "rows": (3, 10, 20)},
    "pca": {"step": (1, 4, 16), "min_components": (1, 8, 12), "rows": (20, 50)},
    "fmt": {"step": (0.125, 0.25, 0.5, 1), "floor": (4, 16, 64), "rows": (5, 20)},
}
VOTES = (80, 160, 320)
PUBLISHED_SEARCH = {
    "dct-kpca": {"threshold": (0.001, 0.01, 0.05, 0.1, 0.2, 0.3, 0.5), "kernel_width": (1, 8)},
    "dct-fridrich": {"quality": (10, 25, 50), "min_votes": VOTES},
    "dct-huang": {"step": (8, 16, 32), "threshold": (0.0625, 1, 4), "min_votes": VOTES},
    "pca": {"step": (4, 16, 32), "rows": (3, 20), "min_votes": VOTES},
    "fmt": {"step": (0.25, 0.5, 1), "floor": (4, 16), "min_votes": VOTES},
}
ATTACKS = {"post": ["blur", "noise", "jpeg", "noise+jpeg"], "min_snr": 20, "min_quality": 70, "max_quality": 90}
GAIN = 0.005  # a smaller one is no reason to change a value


def calibrate(method: str, dataset: fz.Dataset, out: Path, *, published: bool, jobs: int | None) -> dict:
    def merit(settings: dict) -> float:
        options = (AS_PUBLISHED if published else {}) | settings
        metrics = fz.compare(method, dataset, options=options, out=out, jobs=jobs).row(method).metrics
        f1, alarms = metrics["pixel_f1"].value, metrics["fpr"].value
        print(f"{method} {settings}: pixel F1 {f1:.3f}, false alarms {alarms:.3f}", flush=True)
        return f1 - alarms

    defaults = next(spec.options() for spec in fz.methods() if spec.name == method)
    search = (PUBLISHED_SEARCH if published else SEARCH)[method]
    best = PUBLISHED_SETTINGS[method] if published else {key: getattr(defaults, key) for key in search}
    top = merit(best)
    for key, values in search.items():
        for settings in [best | {key: value} for value in values if value != best[key]]:
            if (gained := merit(settings)) > top + GAIN:
                best, top = settings, gained
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="a folder for the forgeries and the journal")
    parser.add_argument("--published", action="store_true", help="without the departures from the papers")
    parser.add_argument("--methods", default=",".join(METHODS))
    parser.add_argument("--jobs", type=int)
    asked = parser.parse_args()
    dataset = squares(photographs(CALIBRATION_SET)[::2], asked.out / "pictures", 24, max_size=48, **ATTACKS)
    for method in asked.methods.split(","):
        best = calibrate(method, dataset, asked.out / "runs", published=asked.published, jobs=asked.jobs)
        print(f"Chosen for {method}: {best}")


if __name__ == "__main__":
    main()

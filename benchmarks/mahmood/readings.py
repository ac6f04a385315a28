"""Sets the two readings of the paper's kernel PCA side by side: one for the picture, and one for each block.

    python -m benchmarks.mahmood.readings OUT [--every N] [--crop SIDE] [--jobs N]

One for each block is slow, so this takes few and small pictures unless told otherwise.
"""

import argparse
from functools import partial
from pathlib import Path

from benchmarks.mahmood.__main__ import KPCA, SPOT_CHECKS, Run
from benchmarks.mahmood.calibrate import ATTACKS
from benchmarks.mahmood.protocol import (
    CALIBRATION_SET,
    METHODS,
    REPORT_SETS,
    only,
    photographs,
    published_options,
    squares,
)
from benchmarks.mahmood.report import figure, table

import fz

SIDE = 40
READINGS = {"one for the picture": {f"{KPCA}.per_block": False}, "one for each block": {f"{KPCA}.per_block": True}}
THRESHOLDS = (0.001, 0.03, 0.1, 0.3)


def calibrated(run: Run, dataset: fz.Dataset, reading: dict) -> dict:
    """The options as published, with the threshold that has the best pixel F1 less the rate of false alarms."""

    def merit(options: dict) -> float:
        metrics = run(KPCA, dataset, options=options).row(KPCA).metrics
        return (metrics["pixel_f1"].value or 0) - metrics["fpr"].value

    return max((published_options(KPCA) | reading | {f"{KPCA}.threshold": one} for one in THRESHOLDS), key=merit)


def cells(run: Run, plain: fz.Dataset, turned: fz.Dataset, method: str, options: dict) -> list[str]:
    done = run(method, plain, attacks=SPOT_CHECKS, options=options)
    rows = [done.row(method, attack) for attack in ("", *SPOT_CHECKS)]
    own = [f"{figure(row, 'pixel_tpr', 2)} / {figure(row, 'pixel_fdr', 2)} / {row.authentic['found']}" for row in rows]
    return [*own, figure(run(method, turned, options=options).row(method), "pixel_tpr", 2)]


def compare_readings(out: Path, every: int, crop: int, jobs: int | None) -> str:
    run, sources = partial(fz.compare, out=out / "runs", jobs=jobs), photographs(*REPORT_SETS)[::every]
    plain = squares(sources, out / "plain", SIDE, crop=crop)
    turned = only(squares(sources, out / "turned", SIDE, crop=crop, kinds=["square+rotated"]), forged=True)
    others = squares(photographs(CALIBRATION_SET)[:: 3 * every], out / "calibration", SIDE, crop=crop, **ATTACKS)
    defaults = {f"`{KPCA}`, {name}": (KPCA, reading) for name, reading in READINGS.items()}
    published = {}
    for name, (_, reading) in defaults.items():
        options = calibrated(run, others, reading)
        published[f"{name}, `threshold={options[f'{KPCA}.threshold']}`"] = KPCA, options
    for method in METHODS[1:]:
        defaults[f"`{method}`"], published[f"`{method}`"] = (method, {}), (method, published_options(method))
    header = ["Method", "No attack", *(f"`{attack}`" for attack in SPOT_CHECKS), "Turned"]
    tables = [
        table(title, header, ([name, *cells(run, plain, turned, *variant)] for name, variant in variants.items()))
        for title, variants in (("Defaults", defaults), ("As published", published))
    ]
    count = len(only(plain, forged=True).samples)
    return "\n".join([f"{count} forgeries; pixel TPR / pixel FDR / false alarms among {len(sources)}.\n", *tables])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="a folder for the forgeries and the journal")
    parser.add_argument("--every", type=int, default=4, help="take one photograph in so many")
    parser.add_argument("--crop", type=int, default=160, help="the side of the pictures; the full protocol has 512")
    parser.add_argument("--jobs", type=int)
    asked = parser.parse_args()
    print(compare_readings(asked.out, asked.every, asked.crop, asked.jobs))


if __name__ == "__main__":
    main()

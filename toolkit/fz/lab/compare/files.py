"""What `fz compare --out` writes."""

import json
from collections.abc import Iterator

import msgspec

from fz.lab.compare.summary import Comparison
from fz.lab.compare.tables import BEST, grids, headline, markdown, remarks
from fz.lab.metrics import Counts
from fz.report.html import render
from fz.report.text import csv_lines
from fz.store.folder import OutputFolder

NAMES = ("summary.json", "summary.md", "files.csv", "files.json", "roc.png", "robustness.png")
FIELDS = ("path", "sha256", "forged", "method", "attack", "status", "score", "seconds", "reason", "note")


def write(comparison: Comparison, folder: OutputFolder) -> None:
    from fz.lab.compare import plots as compare_plots

    folder.write("summary.json", json.dumps(comparison.to_dict(), indent=1) + "\n")
    folder.write("summary.md", markdown(comparison))
    rows = ([*(getattr(one, name) for name in FIELDS), *(one.counts or [None] * 4)] for one in comparison.outcomes)
    folder.write("files.csv", csv_lines((*FIELDS, *Counts._fields), rows))
    folder.write("files.json", _outcomes_json(comparison))
    plots = {} if comparison.media == "pairs" else {"roc.png": compare_plots.roc(comparison)}
    if comparison.attacks:
        plots["robustness.png"] = compare_plots.robustness(comparison)
    for name in {"roc.png", "robustness.png"} - plots.keys():
        (folder.path / name).unlink(missing_ok=True)  # an earlier run's would pass for this one's
    for name, picture in plots.items():
        folder.write(name, picture)
    parts = {"headline": headline(comparison), "grids": grids(comparison), "remarks": remarks(comparison), "best": BEST}
    folder.write(folder.report_name("compare"), render("compare.html", comparison=comparison, plots=plots, **parts))


def _outcomes_json(comparison: Comparison) -> Iterator[str]:
    yield f'{{"schema": {comparison.schema}, "outcomes": ['
    for number, outcome in enumerate(comparison.outcomes):
        record = msgspec.to_builtins(outcome) | {"counts": outcome.counts and outcome.counts._asdict()}
        yield f"{',' * bool(number)}\n{json.dumps(record)}"
    yield "\n]}\n"

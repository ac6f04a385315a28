"""report.html of `fz detect`: every result in a ranked list, and pictures for as many as a browser takes lightly."""

import json
import platform
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fz.report import words
from fz.report.html import render
from fz.report.summary import Row, Summary
from fz.report.views import Entry, hex_colour
from fz.results import Result
from fz.runner.plan import Plan

MOST_DETAILED = 200
MOST_PICTURE_BYTES = 15_000_000
MOST_LISTED = 50


def report_page(summary: Summary, load: Callable[[str], list[Entry]], plan: Plan, command: str) -> Iterator[str]:
    """The page in pieces. `load` gives the entries of a file, by its path."""

    def entry(row: Row) -> Entry:
        return next(one for one in load(row.path) if one.result.method == row.method)

    rows = summary.ranked()
    pictured = [(rank, row) for rank, row in enumerate(rows, 1) if row.findings or row.picture]
    detailed, size = {}, 0
    for rank, row in pictured[:MOST_DETAILED]:
        if size < MOST_PICTURE_BYTES:
            detailed[rank] = entry(row)
            size += _picture_bytes(detailed[rank])
    examples = {row.method: row for row in reversed(rows) if row.status == "inconclusive"}
    examples |= {row.method: row for row in rows if row.status in ("found", "not-found")}  # these name their weights
    methods = {step.method.name: step.method for step in plan.steps}
    run = {
        "Command": command,
        "Folder": str(Path.cwd()),
        "Finished": f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC",
        "Seed": plan.runtime.seed,
        "Device": plan.runtime.device,
        "System": f"Python {platform.python_version()}, {platform.system()} {platform.machine()}",
    }
    return render(
        "detect.html",
        summary=summary,
        rows=rows,
        detailed=detailed,
        left_out=len(pictured) - len(detailed),
        records=[entry(examples[name]).result for name in methods if name in examples],
        kinds={methods[name].media for name in examples},
        methods=methods,
        run=run,
        words=words,
        most_listed=MOST_LISTED,
        colour=hex_colour,
        weights=_weights,
        as_json=lambda value: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
        link=lambda output: "/".join(Path(output).parts[-2:]),
    )


def _picture_bytes(entry: Entry) -> int:
    views = entry.views
    closeups = [picture for pictures in views.closeups.values() for picture in pictures]
    flickers = [picture for number in views.differences for picture in views.closeups[number][:2]]
    pictures = *views.overviews, *closeups, *views.differences.values(), *flickers
    return sum(len(picture.data) for picture in pictures) * 4 // 3  # as base64


def _weights(result: Result) -> dict[str, Any]:
    return {key: value for key, value in result.details.items() if "weights" in key}

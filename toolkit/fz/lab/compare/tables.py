"""The tables of a comparison, for the terminal and as Markdown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from fz.lab.compare.outcome import SPAN_SLACK
from fz.lab.compare.summary import STATUSES, Comparison, Row, decimals
from fz.report.text import counted, plain, prose

MOST_NOTES = 10
BEST = "* marks the best in a column. Where intervals overlap, the data may not tell two methods apart."
FILE_COLUMNS = {"precision": "Precision", "recall": "Recall (TPR)", "f1": "F1", "fpr": "FPR", "auc": "AUC"}
PIXEL_COLUMNS = {"pixel_tpr": "TPR", "pixel_fpr": "FPR", "pixel_fdr": "FDR", "pixel_f1": "F1"}
FRAME_COLUMNS = {"pfacc": "PFACC", "ffacc": "FFACC", "facc": "FACC", "vacc": "VACC"}
FRAME_COLUMNS |= {"frame_precision": "Precision", "frame_recall": "Recall", "frame_f1": "F1", "frame_auc": "Frame AUC"}
SPAN_COLUMNS = {"spans_found": "Spans found", "strays": "Strays a clip"}
SPAN_CAPTION = (
    f"A forged span is found if a region lies in it, give or take {SPAN_SLACK} frames. Other findings are strays."
)
PAIR_COLUMNS = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "false_pairs": "False pairs",
    "seconds": "Seconds",
}
PAIR_CAPTION = "A pair counts if a found finding joins its two files. Seconds are the matcher's own, for each file."
FILE_CAPTION = "Each cell: value, 95% interval, counts. Only found is an alarm; inconclusive and failed are not."
PIXEL_CAPTION = (
    "Means over the n forged images with masks. FPR is FP/(FP+TN). FDR is FP/(TP+FP), over the images with marked"
    ' pixels; some papers call it "FPR".'
)
FRAME_CAPTION = (
    "From frame decisions, whatever the status. PFACC, FFACC and FACC are the shares of pristine, forged and all"
    " frames that were judged rightly; VACC is that of clips."
)


@dataclass(frozen=True)
class Cell:
    """A value, and the smaller print that goes with it."""

    value: str
    details: tuple[str, ...] = ()
    best: bool = False


@dataclass(frozen=True)
class Grid:
    """A table in no particular format: under each heading, a cell for each row of the comparison."""

    title: str
    caption: str
    columns: dict[str, list[Cell]]


def headline(comparison: Comparison) -> str:
    row, noun = comparison.rows[0], {"image": "image", "video": "clip", "pairs": "pair"}[comparison.media]
    if comparison.media == "pairs":
        others = counted(sum(row.authentic.values()), "other")
        return (
            f"{plain(comparison.dataset)}: {counted(sum(row.forged.values()), noun)} that share content, and {others}"
        )
    authentic = counted(sum(row.authentic.values()), f"authentic {noun}")
    return f"{plain(comparison.dataset)}: {sum(row.forged.values()):,} forged and {authentic}"


def grids(comparison: Comparison) -> list[Grid]:
    def figures(columns: dict[str, str]) -> dict[str, list[Cell]]:
        return {title: [_figure(row, name) for row in comparison.rows] for name, title in columns.items()}

    statuses = {
        status.replace("-", " ").capitalize(): [
            Cell(f"{r.forged[status]} + {r.authentic[status]}") for r in comparison.rows
        ]
        for status in STATUSES
    }
    files = Grid(
        "Files", "Forged + authentic files, and the median time a file.", statuses | figures({"seconds": "Seconds"})
    )
    if comparison.media == "pairs":
        return [Grid("Pair level", PAIR_CAPTION, figures(PAIR_COLUMNS))]
    if comparison.media == "video":
        frames = Grid("Frame level", FRAME_CAPTION, figures(FRAME_COLUMNS))
        spans = Grid("Span level", SPAN_CAPTION, figures(SPAN_COLUMNS))
        return [Grid("Clip level", FILE_CAPTION, figures(FILE_COLUMNS)), frames, spans, files]
    pixels = Grid("Pixel level", PIXEL_CAPTION, figures(PIXEL_COLUMNS))
    return [Grid("Image level", FILE_CAPTION, figures(FILE_COLUMNS)), pixels, files]


def _figure(row: Row, name: str) -> Cell:
    estimate, best = row.metrics[name], name in row.best
    if estimate.value is None:
        return Cell("undefined")
    digits = decimals(name)
    details = ["–".join(f"{end:.{digits - 1}f}" for end in estimate.interval)] if estimate.interval else []
    if estimate.hits is not None:
        details.append(f"{estimate.hits}/{estimate.n}")
    elif name.startswith("pixel_"):
        details.append(f"n={estimate.n}")
    return Cell(f"{estimate.value:.{digits}f}", tuple(details), best)


def remarks(comparison: Comparison) -> list[str]:
    """The failures, each once for all the methods and attacks that it holds for, and then the notes."""
    failures: dict[tuple[str, str], dict[str, None]] = {}
    for outcome in comparison.outcomes:
        if outcome.status == "failed":
            failures.setdefault((outcome.path, outcome.reason or ""), {})[outcome.method] = None
    lines = [f"{path}: failed ({', '.join(methods)}): {reason}" for (path, reason), methods in failures.items()]
    return [plain(line) for line in (*lines, *comparison.notes)]


def terminal(comparison: Comparison, width: int) -> Iterator[RenderableType]:
    yield Text(headline(comparison), "bold")
    labels = [Cell(plain(row.method), (plain(row.attack),) * bool(row.attack)) for row in comparison.rows]
    for grid in grids(comparison):
        yield Text.assemble((f"\n{grid.title}\n", "bold"), (grid.caption, "dim"))
        for columns in _fitted(grid.columns, width - _width("Method", labels)):
            table = Table(
                "Method", *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
            )
            for number, cells in enumerate(zip(labels, *columns.values(), strict=True)):
                if number and not number % len(comparison.methods):  # the next attack
                    table.add_row()
                table.add_row(*map(_text, cells))
            yield from ("", table)
    if any(row.best for row in comparison.rows):
        yield Text(f"\n{BEST}", "dim")
    lines = remarks(comparison)
    yield from (Text(line, "yellow") for line in lines[:MOST_NOTES])
    if len(lines) > MOST_NOTES:
        yield Text(f"... and {len(lines) - MOST_NOTES:,} more; --out writes them all.", "yellow")


def _text(cell: Cell) -> Text:
    value = (f"{cell.value}*", "bold green") if cell.best else cell.value
    return Text.assemble(value, *((f"\n{line}", "dim") for line in cell.details))


def _width(heading: str, cells: list[Cell]) -> int:
    return 2 + max(len(heading), *(len(line) for cell in cells for line in _text(cell).plain.splitlines()))


def _fitted(columns: dict[str, list[Cell]], room: int) -> Iterator[dict[str, list[Cell]]]:
    """The columns in as few, even, groups as fit the terminal: rich would cut the numbers short."""
    items = list(columns.items())
    for parts in range(1, len(items) + 1):
        size = -(-len(items) // parts)
        groups = [items[start : start + size] for start in range(0, len(items), size)]
        if all(sum(_width(*column) for column in group) <= room for group in groups):
            break
    return map(dict, groups)


def markdown(comparison: Comparison) -> str:
    lines = [f"# {_escaped(headline(comparison))}"]
    labels = {"Method": [_escaped(row.method) for row in comparison.rows]}
    if comparison.attacks:
        labels["Attack"] = [_escaped(row.attack or "none") for row in comparison.rows]
    for grid in grids(comparison):
        columns = labels | {title: list(map(_markdown_cell, cells)) for title, cells in grid.columns.items()}
        rows = [columns, ["---"] * len(columns), *zip(*columns.values(), strict=True)]
        lines += ["", f"## {grid.title}", "", *(f"| {' | '.join(row)} |" for row in rows), "", grid.caption]
    if any(row.best for row in comparison.rows):
        lines += ["", BEST.replace("*", "Bold")]
    if notes := remarks(comparison):
        lines += ["", "## Notes", "", *(f"- {_escaped(note)}" for note in notes)]
    return "\n".join(lines) + "\n"


def _markdown_cell(cell: Cell) -> str:
    value = f"**{cell.value}**" if cell.best else cell.value
    return f"{value} ({'; '.join(cell.details)})" if cell.details else value


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#!]", r"\\\g<0>", prose(text))

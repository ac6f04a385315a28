"""Results as rich renderables. Everything that a user or a plugin wrote goes in as `Text`, never as markup."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import PIL.Image
from rich import box
from rich.color import Color
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.style import Style
from rich.table import Column, Table
from rich.text import Text

from fz.plugin.specs import Method
from fz.report import words
from fz.report.summary import Summary
from fz.report.text import plain, prose
from fz.report.views import MOST_SHOWN, Entry, hex_colour
from fz.results import Result

STYLES = {"found": "bold red", "inconclusive": "bold yellow", "failed": "bold magenta", "not-found": "bold"}
MOST_REGIONS = 6
MOST_RANKED = 20


def shows_pictures(console: Console) -> bool:
    colours = console.color_system in ("256", "truecolor") and not console.no_color
    return colours and console.is_terminal and console.encoding.startswith("utf")


def table(headers: Iterable[str]) -> Table:
    """A light table whose cells wrap and are never cut, however narrow the terminal."""
    columns = (Column(header, overflow="fold") for header in headers)
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)


def _status(status: str, width: int = 0) -> Text:
    return Text(words.STATUS_LABELS[status].ljust(width), STYLES.get(status, "dim"))


def print_brief(console: Console, entries: Sequence[Entry], methods: Mapping[str, Method]) -> None:
    """One line for each result, for a run of many files."""
    for result in (entry.result for entry in entries):
        scored = f" {result.score:.2f}" if result.status not in ("failed", "skipped") else ""
        note = "" if result.status == "not-found" else f" {words.verdict(result, methods)}"
        method = f"  ({plain(result.method)}{scored})" if result.method else ""
        console.print(
            Text.assemble(_status(result.status, 14), plain(result.path), (method, "dim"), note), soft_wrap=True
        )


def print_full(console: Console, entries: Sequence[Entry], methods: Mapping[str, Method]) -> None:
    """The verdict, the regions and a small picture for each result of one file."""
    extent = next(filter(None, (words.extent(entry.result) for entry in entries)), "")
    console.print(
        Text.assemble((plain(entries[0].result.path), "bold"), (f"  {extent}".rstrip(), "dim")), soft_wrap=True
    )
    for entry in entries:
        result = entry.result
        method = f" ({plain(result.method)})" if result.method else ""
        line = Text.assemble("  ", _status(result.status), f"{method}: {words.verdict(result, methods)}")
        console.print(line, soft_wrap=not console.is_terminal)
        if result.findings:
            console.print(Padding(_findings(result), (1, 0, 1, 2), expand=False))
        if entry.views.sketch and shows_pictures(console):
            console.print(*_picture(entry.views.sketch), sep="\n", end="\n\n", no_wrap=True, overflow="crop")
    console.print()


def _findings(result: Result) -> RenderableType:
    timed = result.media["kind"] == "video"
    described = any(finding.description for finding in result.findings)
    rows = table(["#", "Score", "Region", "Size and place", *["Frames"] * timed, *["Note"] * described])
    for number, finding in enumerate(result.findings[:MOST_SHOWN], 1):
        lead: list[str | Text] = [Text(str(number), f"bold {hex_colour(number)}"), f"{finding.score:.2f}"]
        note = Text(prose(finding.description))
        for region in finding.regions[:MOST_REGIONS]:
            where = words.ROLE_LABELS[region.role], words.place(region), *[words.span(region)] * timed
            rows.add_row(*lead, *where, *[note] * described)
            lead, note = ["", ""], Text()
        if len(finding.regions) > MOST_REGIONS:
            rows.add_row("", "", "", f"and {len(finding.regions) - MOST_REGIONS} more")
    if len(result.findings) > MOST_SHOWN:
        rows.caption = f"{len(result.findings) - MOST_SHOWN} more findings are in --json"
    return rows


def _picture(data: bytes) -> Iterator[Text]:
    pixels = np.asarray(PIL.Image.open(io.BytesIO(data))).tolist()
    for upper, lower in zip(pixels[::2], pixels[1::2] + pixels[-1:], strict=False):
        cells = zip(upper, lower, strict=True)
        yield Text.assemble(
            "  ", *(("▀", Style(color=Color.from_rgb(*a), bgcolor=Color.from_rgb(*b))) for a, b in cells)
        )


def print_ranking(console: Console, summary: Summary) -> None:
    """The results to look at first."""
    rows = [row for row in summary.ranked() if row.status in ("found", "inconclusive")]
    if not rows:
        return
    ranking = table(["Rank", "Result", "Score", "Method", "File"])
    for rank, row in enumerate(rows[:MOST_RANKED], 1):
        ranking.add_row(
            str(rank), _status(row.status), f"{row.score:.2f}", Text(plain(row.method)), Text(plain(row.path))
        )
    if len(rows) > MOST_RANKED:
        ranking.caption = f"and {len(rows) - MOST_RANKED:,} more; --out writes the whole list"
    console.print(Padding(ranking, (1, 0), expand=False))


def print_caveats(console: Console, summary: Summary, methods: Mapping[str, Method], *, looked_for: bool) -> None:
    """What the verdicts of a run do not mean, once. With `looked_for`, also what "nothing found" covers."""
    empty = sorted({row.method for row in summary.rows if row.status == "not-found"})
    notes = [f"{plain(name)}: {words.looked_for(methods[name])}" for name in empty if looked_for]
    for note in [*notes, *[words.NOT_A_CLEARANCE] * bool(empty), *[words.NOT_PROOF] * summary.has("found")]:
        console.print(Text(note, "dim"), soft_wrap=not console.is_terminal)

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
from fz.results import Fact, Result, verdict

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


def print_brief(
    console: Console, entries: Sequence[Entry], methods: Mapping[str, Method], *, named: bool = False
) -> None:
    """One line for a file of many, and beneath it one for each method that has something to say.

    Facts are shown only if their method was `named`, and then only the notable ones.
    """
    results = [entry.result for entry in entries]
    console.print(Text.assemble(_status(verdict(results).status, 14), plain(results[0].path)), soft_wrap=True)
    remarks = words.file_remarks(results)
    for result in results:
        if result.status != "not-found":
            console.print(Text.assemble(" " * 14, _method_line(result, methods, remarks)), soft_wrap=True)
    for remark in remarks:
        console.print(" " * 14 + prose(remark), style="dim", soft_wrap=True)
    if named:
        _print_facts(console, [fact for fact in words.facts(results) if fact.notable], 14)


def print_full(
    console: Console, entries: Sequence[Entry], methods: Mapping[str, Method], *, named: bool = False
) -> None:
    """A file's verdict, and beneath it each method's, with its regions and a small picture.

    Of its facts only the notable ones are shown, unless the method was `named`.
    """
    results, wrap = [entry.result for entry in entries], not console.is_terminal
    extent = next(filter(None, map(words.extent, results)), "")
    head = (
        _status(verdict(results).status),
        "  ",
        (plain(results[0].path), "bold"),
        (plain(f"  {extent}").rstrip(), "dim"),
    )
    console.print(Text.assemble(*head), soft_wrap=True)
    remarks = words.file_remarks(results)
    for remark in remarks:
        console.print(f"  {prose(remark)}", soft_wrap=wrap)
    for result, entry in zip(results, entries, strict=True):
        console.print(Text.assemble("  ", _method_line(result, methods, remarks)), soft_wrap=wrap)
        if coverage := words.coverage(result):
            console.print(f"    {prose(coverage)}", style="dim", soft_wrap=wrap)
        _print_facts(console, [fact for fact in result.facts if fact.notable or named], 4)
        if any(finding.regions for finding in result.findings):
            console.print(Padding(_findings(result), (1, 0, 1, 2), expand=False))
        if entry.views.sketch and shows_pictures(console):
            console.print(*_picture(entry.views.sketch), sep="\n", end="\n\n", no_wrap=True, overflow="crop")
    console.print()


def _print_facts(console: Console, facts: Sequence[Fact], indent: int) -> None:
    rows = Table.grid(Column(style="dim", overflow="fold", max_width=24), Column(overflow="fold"), padding=(0, 2))
    for fact in facts:
        if console.is_terminal:
            rows.add_row(Text(prose(fact.name)), Text(prose(fact.value)))
        else:  # whole lines, for grep
            console.print(f"{' ' * indent}{prose(fact.name)}: {prose(fact.value)}", soft_wrap=True)
    if rows.row_count:
        console.print(Padding(rows, (0, 0, 0, indent), expand=False))


def _method_line(result: Result, methods: Mapping[str, Method], remarks: Sequence[str]) -> Text:
    label = Text(words.STATUS_LABELS[result.status], STYLES.get(result.status, "dim").removeprefix("bold").strip())
    method = f" ({plain(result.method)})" if result.method else ""
    return Text.assemble(label, f"{method}: {words.answer(result, methods, remarks)}")


def _findings(result: Result) -> RenderableType:
    timed = result.media["kind"] == "video"
    described = any(finding.description for finding in result.findings)
    rows = table(["#", "Score", "Region", "Size and place", *["Frames"] * timed, *["Note"] * described])
    for number, finding in enumerate(result.findings[:MOST_SHOWN], 1):
        lead: list[str | Text] = [Text(str(number), f"bold {hex_colour(number)}"), f"{finding.score:.2f}"]
        note = Text(prose(finding.description))
        for region in finding.regions[:MOST_REGIONS]:
            where = Text(plain(words.place(region, result.media)))
            rows.add_row(
                *lead, words.ROLE_LABELS[region.role], where, *[words.span(region)] * timed, *[note] * described
            )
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
    """The files to look at first."""
    files = [file for file in summary.ranked() if file.verdict.status in ("found", "inconclusive")]
    if not files:
        return
    ranking = table(["Rank", "Verdict", "Score", "Methods", "File"])
    for rank, file in enumerate(files[:MOST_RANKED], 1):
        names = Text(plain(", ".join(file.verdict.methods))), Text(plain(file.path))
        ranking.add_row(str(rank), _status(file.verdict.status), f"{file.verdict.score:.2f}", *names)
    if len(files) > MOST_RANKED:
        ranking.caption = f"and {len(files) - MOST_RANKED:,} more; --out writes the whole list"
    console.print(Padding(ranking, (1, 0), expand=False))


def print_caveats(console: Console, summary: Summary, methods: Mapping[str, Method], *, looked_for: bool) -> None:
    """What the verdicts of a run do not mean, once. With `looked_for`, also what "nothing found" covers."""
    empty = sorted({row.method for row in summary.rows if row.status == "not-found"})
    notes = [f"{plain(name)}: {words.looked_for(methods[name])}" for name in empty if looked_for]
    for note in [*notes, *[words.NOT_A_CLEARANCE] * bool(empty), *[words.NOT_PROOF] * summary.has("found")]:
        console.print(Text(note, "dim"), soft_wrap=not console.is_terminal)

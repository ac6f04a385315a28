"""What a case folder shows of its journal: the JSON lines, the table and the report, each over every file."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fz.plugin.options import record_options
from fz.plugin.specs import Matcher, Method
from fz.report import words
from fz.report.html import render
from fz.report.summary import File, Summary, link
from fz.report.views import Entry, Views, hex_colour
from fz.results import Result, groups
from fz.store.case import FILES, JOURNAL, LINES, Case, Exhibit, Kept

TABLE, SUPERSEDED = "results.csv", "superseded.jsonl"
NAMES = (TABLE, LINES, SUPERSEDED, FILES, JOURNAL)
BETWEEN_FILES = "{} between files"
MOST_SECTIONS = 2000
MOST_PICTURE_BYTES = 15_000_000
MOST_LISTED = 50
MOST_IN_FULL = 20  # exhibits; in a larger case, only those with findings are printed with every fact


@dataclass
class Section:
    """What the report says of one file.

    Attributes
    ----------
    entries : its current results, without their pictures unless `pictured`
    """

    rank: int
    file: File
    entries: list[Entry]
    superseded: list[Kept]
    pictured: bool


@dataclass
class Contents:
    """What is gathered in one pass over the case, as the JSON lines are written."""

    summary: Summary = field(default_factory=Summary)
    superseded: list[Result] = field(default_factory=list)
    matches: list[Result] = field(default_factory=list)
    settings: dict[str, dict[str, Result]] = field(default_factory=dict)

    def lines(self, stored: Iterable[list[Kept]]) -> Iterator[str]:
        for kept in stored:
            current = [one.result for one in kept if not one.result.superseded]
            self.summary.add(current)
            self.matches += [result for result in current if result.compared_with and result.findings]
            self.superseded += [one.result for one in kept if one.result.superseded]
            for result in current:
                self._note_settings(_shown(result))
                yield f"{result.to_json()}\n"

    def _note_settings(self, result: Result) -> None:
        """One example of each way in which a method was run."""
        if result.method and result.status not in ("failed", "skipped"):
            key = json.dumps([result.options, result.versions, result.seed, result.device, weights(result)])
            self.settings.setdefault(result.method, {}).setdefault(key, result)


def write_case(case: Case, methods: Iterable[Method], last: Iterable[str] = ()) -> tuple[str, Summary]:
    """Write all three anew. Returns the report's name, and the summary of the whole case.

    `last` are the paths of the run that has just ended, whose JSON lines come last and in that order.
    """
    exhibits, contents = case.exhibits(last), Contents()
    given = Counter(exhibit.path for exhibit in exhibits)

    def results(exhibit: Exhibit) -> list[Kept]:  # runs from different folders may have given two files one path
        return case.results(exhibit, exhibit.path if given[exhibit.path] == 1 else exhibit.location)

    case.folder.write(LINES, contents.lines(map(results, exhibits)))
    case.folder.write(TABLE, contents.summary.csv())
    if contents.superseded:
        case.folder.write(SUPERSEDED, (f"{result.to_json()}\n" for result in contents.superseded))
    ranked = contents.summary.ranked()
    page = render(
        "detect.html",
        summary=contents.summary,
        ranked=ranked,
        sections=_sections(ranked[:MOST_SECTIONS], (results(exhibits[file.number]) for file in ranked)),
        groups=groups(contents.matches),
        ranks={file.path: rank for rank, file in enumerate(ranked[:MOST_SECTIONS], 1)},
        most_sections=MOST_SECTIONS,
        settings={name: list(examples.values()) for name, examples in contents.settings.items()},
        passed_over={path: why for path, why in sorted(case.passed_over.items()) if path not in given},
        cover=case.cover,
        runs=case.runs,
        is_large=len(ranked) > MOST_IN_FULL,
        methods={BETWEEN_FILES.format(one.name) if isinstance(one, Matcher) else one.name: one for one in methods},
        words=words,
        most_listed=MOST_LISTED,
        colour=hex_colour,
        weights=weights,
        as_measured=as_measured,
        as_json=lambda value: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
        link=link,
    )
    return case.folder.write(case.folder.report_name("detect"), page).name, contents.summary


def _sections(ranked: Sequence[File], stored: Iterable[list[Kept]]) -> Iterator[Section]:
    """One at a time, with pictures for as many as a browser takes lightly."""
    size = 0
    for rank, (file, stored_results) in enumerate(zip(ranked, stored, strict=False), 1):
        kept = [one._replace(result=_shown(one.result)) for one in stored_results]
        pictured = size < MOST_PICTURE_BYTES
        current = [one for one in kept if not one.result.superseded]
        entries = [Entry(one.result, Entry.from_dict(one.record).views if pictured else Views()) for one in current]
        size += sum(map(_picture_bytes, entries))
        yield Section(rank, file, entries, [one for one in kept if one.result.superseded], pictured)


def _shown(result: Result) -> Result:
    """A matcher may have a method's name, so the page gives it a longer one."""
    return result if result.compared_with is None else replace(result, method=BETWEEN_FILES.format(result.method))


def _picture_bytes(entry: Entry) -> int:
    views = entry.views
    closeups = [picture for own in (*views.closeups.values(), *views.illustrations.values()) for picture in own]
    closeups += [one for own in views.strips.values() for strip in own for pair in strip.frames for one in pair]
    flickers = [picture for number in views.differences for picture in views.closeups[number][:2]]
    pictures = *views.overviews, *closeups, *views.differences.values(), *flickers
    return sum(len(picture.data) for picture in pictures) * 4 // 3  # as base64


def as_measured(method: Method, records: Iterable[Result]) -> bool:
    """Whether it ran in the version and with the options that its error rates are about."""
    measured = method.version, record_options(method.options())
    return all((record.versions.get("method"), record.options) == measured for record in records)


def weights(result: Result) -> dict[str, Any]:
    return {key: value for key, value in result.details.items() if "weights" in key}

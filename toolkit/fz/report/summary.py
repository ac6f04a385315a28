"""The few facts about each file that a whole run keeps in memory, ranked."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple

from fz.report.text import counted, csv_lines, plain
from fz.report.words import STATUS_LABELS
from fz.results import Result, Verdict, verdict


class Row(NamedTuple):
    """One result, as a line of results.csv. `mask` and `picture` are named from the folder of that file."""

    path: str
    method: str
    status: str
    score: float
    findings: int
    reason: str
    sha256: str
    seconds: float
    mask: str
    picture: str


class File(NamedTuple):
    """One file's verdict, with a row for each of its results. `number` counts the files as they were added."""

    number: int
    path: str
    sha256: str
    verdict: Verdict
    rows: list[Row]


def link(output: str | None) -> str:
    """An output's path from the report beside its folder, which holds wherever the two are moved."""
    return "/".join(PurePath(output).parts[-2:]) if output else ""


@dataclass
class Summary:
    """The files so far, each under its one verdict."""

    left_out: str = ""
    resumed: int = 0
    files: list[File] = field(default_factory=list)

    def add(self, results: Sequence[Result], *, resumed: bool = False) -> None:
        """Count the results of one file."""
        self.resumed += resumed
        sha256 = next(filter(None, (one.sha256 for one in results)), "")
        self.files.append(File(len(self.files), results[0].path, sha256, verdict(results), [*map(_row, results)]))

    @property
    def rows(self) -> Iterator[Row]:
        return (row for file in self.files for row in file.rows)

    def has(self, status: str) -> bool:
        """Whether any result has it."""
        return any(row.status == status for row in self.rows)

    def ranked(self) -> list[File]:
        """By verdict, then by score. The order in which files finished plays no part."""
        return sorted(self.files, key=lambda file: (file.verdict.rank, file.path))

    def equal_files(self) -> str:
        """A sentence on the files that have the same bytes, if there are any."""
        paths: dict[str, list[str]] = {}
        for file in sorted(self.files, key=lambda file: file.path):
            paths.setdefault(file.sha256 or file.path, []).append(file.path)
        equal = [own for own in paths.values() if len(own) > 1]
        if not equal:
            return ""
        count, (first, second, *_) = sum(map(len, equal)), map(plain, equal[0])
        such = f"{count:,} files have the same bytes as another, such as {first} and {second}"
        return f"{such if count > 2 else f'{first} and {second} have the same bytes'}. `fz match` compares files."

    def csv(self) -> Iterator[str]:
        rows = ((rank, *row, file.verdict.status) for rank, file in enumerate(self.ranked(), 1) for row in file.rows)
        yield "\ufeff"  # without it, Excel misreads accents
        yield from csv_lines(("rank", *Row._fields, "verdict"), rows)

    def sentence(self) -> str:
        verdicts = Counter[str](file.verdict.status for file in self.files)
        counts = [f"{verdicts[name]:,} {label.lower()}" for name, label in STATUS_LABELS.items() if verdicts[name]]
        parts = [f"{counted(len(self.files), 'file')}: {', '.join(counts) or 'none analysed'}."]
        if self.resumed:
            parts.append(f"{self.resumed:,} taken from an earlier run.")
        return " ".join([*parts, self.left_out]).strip()


def _row(one: Result) -> Row:
    picture = next((output for label, output in one.outputs.items() if label.startswith(("overlay", "timeline"))), None)
    outcome = one.status, round(one.score, 4), len(one.findings), one.reason or ""
    return Row(one.path, one.method or "", *outcome, one.sha256 or "", one.seconds, link(one.mask), link(picture))

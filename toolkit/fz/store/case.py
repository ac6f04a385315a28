"""A case folder: every file that was analysed into it, with its current results and those that they superseded."""

import contextlib
import json
import os
import platform
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from fz.results import Result
from fz.store.folder import OutputFolder

VERSION = 2
FILES, JOURNAL, LINES = "fz-files", ".fz-journal", "results.jsonl"
PASSED_OVER, RUN, COVER = "/passed over/", "/run", "/cover"

Record = dict[str, Any]
"""A result as JSON holds it under "result", with outputs named from `FILES`, and whatever is kept with it."""


class Analysis(NamedTuple):
    """Where the journal has the records of one run on one file, and what they depend on."""

    offset: int
    setting: str
    sha256: str | None


@dataclass
class Exhibit:
    """One file of the case.

    Attributes
    ----------
    path, location : as it was last given, and absolute
    case : where the case folder was then
    analyses : oldest first
    """

    key: str
    path: str = ""
    location: str = ""
    case: str = ""
    analyses: list[Analysis] = field(default_factory=list)


class Kept(NamedTuple):
    """A stored result, with the rest of its record and the time of its run, where that is known."""

    result: Result
    record: Record
    time: str


class Case:
    """Reads and extends the journal of a folder. Its lines are never changed."""

    def __init__(self, folder: OutputFolder) -> None:
        self.folder, self.files = folder, folder.subfolder(FILES)
        self.runs: list[dict[str, Any]] = []
        self.passed_over: dict[str, str] = {}
        self._exhibits: dict[str, Exhibit] = {}
        self._by_location: dict[str, Exhibit] = {}
        self._by_content: dict[tuple[str, str | None], list[Exhibit]] = {}
        self._nameless: dict[str, list[Record]] = {}
        self._journal = folder.journal(JOURNAL, VERSION, self._visit)
        self._name_from_version_1()

    def _visit(self, key: str, value: Any, offset: int) -> None:
        if key == RUN:
            self.runs.append(value)
        elif key.startswith(PASSED_OVER):
            self.passed_over[key.removeprefix(PASSED_OVER)] = value
        elif key != COVER:
            self._visit_analysis(key, _current_form(value), offset)

    def _visit_analysis(self, key: str, value: dict[str, Any], offset: int) -> None:
        self._nameless.pop(key, None)
        if not value["location"]:
            self._nameless[key] = value["records"]
            return
        known = self._exhibits.get(key) or self._by_location.get(value["location"])
        exhibit = known or self._exhibits.setdefault(key, Exhibit(key))
        self._by_location.pop(exhibit.location, None)
        exhibit.path, exhibit.location, exhibit.case = value["path"], value["location"], value["case"]
        sha256 = value["records"][0]["result"]["sha256"]
        exhibit.analyses.append(Analysis(offset, value["setting"], sha256))
        self._by_location[exhibit.location] = exhibit
        self._by_content.setdefault((Path(exhibit.location).name, sha256), []).append(exhibit)

    def _name_from_version_1(self) -> None:
        """Version 1 kept no path for a file whose analysis crashed. The JSON lines of the last run have it."""
        failed = []
        with contextlib.suppress(OSError, ValueError), (self.folder.path / LINES).open("rb") as file:
            failed = [line for line in map(json.loads, file if self._nameless else ()) if line["status"] == "failed"]
        for key, records in list(self._nameless.items()):
            result = records[0]["result"]
            twin = next((line for line in failed if line | {"path": ""} == result), None)
            failed = [line for line in failed if line is not twin]
            path = twin["path"] if twin else f"(a file whose name was not kept, {key[:8]})"
            self._add(key, path, "", records, time="")

    def begin_run(self, command: str, **facts: Any) -> None:
        system = f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"
        self._journal.add(
            RUN, {"time": _now(), "command": command, "folder": str(Path.cwd()), "system": system, **facts}
        )

    @property
    def cover(self) -> dict[str, Any]:
        """What the user has said of the case as a whole."""
        return dict(self._journal.get(COVER) or {})

    def update_cover(self, **entries: Any) -> None:
        if (cover := self.cover | entries) != self.cover:
            self._journal.add(COVER, cover)

    def pass_over(self, reasons: Mapping[str, str]) -> None:
        """Note files that were not analysed, by path."""
        for path, reason in reasons.items():
            if self.passed_over.get(path) != reason:
                self._journal.add(PASSED_OVER + path, reason)

    def _find(self, path: str, sha256: str | None) -> Exhibit | None:
        """The exhibit at that place, or else the one of that name and content that has been moved there."""
        location = os.path.abspath(path)  # noqa: PTH100 - Path.resolve would follow links
        if location in self._by_location or not sha256:
            return self._by_location.get(location)
        for exhibit in self._by_content.get((Path(location).name, sha256), ()):
            copied_with_the_case = exhibit.case != str(self.folder.path) and exhibit.location.endswith(_tail(path))
            if copied_with_the_case or not os.path.lexists(exhibit.location):
                return exhibit
        return None

    def resume(self, path: str, sha256: str | None, setting: str) -> list[Record] | None:
        """The records of an earlier analysis that still holds, which becomes the file's current one again."""
        exhibit = self._find(path, sha256)
        for analysis in reversed(exhibit.analyses if exhibit else ()):
            if exhibit and (analysis.setting, analysis.sha256) == (setting, sha256):
                stored = self._journal.at(analysis.offset)
                if not all(map(self._is_whole, stored["records"])):
                    return None
                place = path, os.path.abspath(path), str(self.folder.path)  # noqa: PTH100
                if analysis is not exhibit.analyses[-1] or (exhibit.path, exhibit.location, exhibit.case) != place:
                    self._add(exhibit.key, path, setting, stored["records"], stored["time"])
                return list(stored["records"])
        return None

    def _is_whole(self, record: Record) -> bool:
        """A failure may have been the machine's, so it is tried again. A power cut can leave a renamed file empty."""
        result = record["result"]
        outputs = [self.files / name for name in (result["mask"], *result["outputs"].values()) if name]
        return result["status"] != "failed" and all(file.is_file() and file.stat().st_size for file in outputs)

    def add(self, path: str, setting: str, records: list[Record]) -> None:
        exhibit = self._find(path, records[0]["result"]["sha256"])
        self._add(exhibit.key if exhibit else f"exhibit {len(self._exhibits) + 1}", path, setting, records, _now())

    def _add(self, key: str, path: str, setting: str, records: list[Record], time: str) -> None:
        place = {"path": path, "location": os.path.abspath(path), "case": str(self.folder.path)}  # noqa: PTH100
        self._journal.add(key, {**place, "setting": setting, "time": time, "records": records})

    def exhibits(self, last: Iterable[str] = ()) -> list[Exhibit]:
        """By path, but for the files at the paths in `last`, which follow in that order."""
        order = {os.path.abspath(path): number for number, path in enumerate(last)}  # noqa: PTH100
        return sorted(self._exhibits.values(), key=lambda one: (order.get(one.location, -1), one.path, one.location))

    def placed(self, result: Result, path: str) -> Result:
        """With the path as it was given, and with outputs where the folder now is."""
        outputs = {label: str(self.files / name) for label, name in result.outputs.items()}
        return replace(result, path=path, mask=result.mask and str(self.files / result.mask), outputs=outputs)

    def results(self, exhibit: Exhibit, path: str) -> list[Kept]:
        """All that were ever stored for a file, oldest first, with `superseded` set."""
        runs = []
        for analysis in exhibit.analyses:
            stored = _current_form(self._journal.at(analysis.offset))
            results = (self.placed(Result.from_dict(record["result"]), path) for record in stored["records"])
            runs.append([Kept(*pair, stored["time"]) for pair in zip(results, stored["records"], strict=True)])
        return [kept for run in reversed(list(_with_superseded(runs))) for kept in run]


def _with_superseded(runs: Sequence[list[Kept]]) -> Iterator[list[Kept]]:
    """Newest run first. A result stands until its file changes, or its method judges the same frames again.

    A failure supersedes no answer, and what was merely repeated is left out.
    """
    content = next((run[0].result.sha256 for run in reversed(runs) if run[0].result.sha256), None)
    later: list[Result] = []
    for run in reversed(runs):
        yield [
            kept._replace(result=replace(kept.result, superseded=_is_superseded(kept.result, later, content)))
            for kept in run
            if not any(_substance(kept.result) == _substance(other) for other in later)
        ]
        later += [kept.result for kept in run]


def _is_superseded(result: Result, later: list[Result], content: str | None) -> bool:
    if result.status == "skipped":
        return any(other.method == result.method for other in later)
    if result.status == "failed":
        return any(result.method in (None, other.method) for other in later)
    return result.sha256 != content or any(_judges_again(other, result) for other in later)


def _judges_again(later: Result, earlier: Result) -> bool:
    if later.method != earlier.method or later.status == "failed":
        return False
    if later.compared_with is None or earlier.compared_with is None:
        same_frames = bool(later.facts) or later.media.get("frames") == earlier.media.get("frames")  # facts cover all
        return later.compared_with == earlier.compared_with and same_frames
    # A match stands until the file that it was with is compared again.
    partners = [{region.sha256 for one in own.findings for region in one.regions} for own in (earlier, later)]
    return later.details.get("files_sha256") == earlier.details.get("files_sha256") or partners[0] <= partners[1]


def _substance(result: Result) -> Result:
    return replace(result, seconds=0, mask=None, outputs={})


def _current_form(value: Any) -> dict[str, Any]:
    """Version 1 had only the list of records, whose results hold the absolute path."""
    if isinstance(value, dict):
        return value
    path = value[0]["result"]["path"]
    return {"path": path, "location": path, "case": "", "setting": "", "time": "", "records": value}


def _tail(path: str) -> str:
    """How the location of a file ends if it was reached by this path, from whatever folder."""
    return os.sep + os.path.normpath(path).lstrip(f".{os.sep}")


def _now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC"

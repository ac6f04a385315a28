"""`fz match` and `fz index` as functions."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from fz.batch.inputs import Inputs, find_inputs
from fz.batch.pairing import Checked, Shelves, check_pairs
from fz.batch.resume import Spread, resume
from fz.batch.worker import Crash
from fz.errors import UsageError
from fz.plugin.registry import registry
from fz.plugin.runtime import Device, Runtime
from fz.plugin.specs import Matcher
from fz.results import Finding, Region, Result
from fz.runner import failed_file, readable_sha256
from fz.runner.image import on_pages
from fz.runner.pairs import DescribedFile, describe_file
from fz.runner.plan import Plan, make_plan
from fz.store.journal import Journal
from fz.store.library import Library

DEFAULT_MATCHER = "reuse"
SAME_BYTES = "the same bytes"
MOST_NAMED = 3

StrPath = str | os.PathLike[str]
Advance = Callable[[], None]


def matcher_plan(
    method: str | Matcher | None, options: Mapping[str, Any] | None, seed: int = 0, device: Device = "cpu"
) -> Plan:
    matcher = method if isinstance(method, Matcher) else registry().get(Matcher, method or DEFAULT_MATCHER)
    return make_plan([matcher], options, Runtime(device, seed=seed))


def matcher_of(plan: Plan) -> Matcher:
    matcher = plan.steps[0].method
    assert isinstance(matcher, Matcher)
    return matcher


def listed(paths: StrPath | Iterable[StrPath], out: Path | None = None) -> Inputs:
    inputs = find_inputs(
        [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)], out
    )
    if not inputs.files and not inputs.unlisted:
        raise UsageError(f"There is no picture or document to compare. {inputs.left_out()}".strip())
    return inputs


def match(
    paths: StrPath | Iterable[StrPath],
    method: str | Matcher | None = None,
    *,
    index: StrPath | None = None,
    options: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    device: Device = "cpu",
    seed: int = 0,
    timeout: float | None = None,
    scheduler: str | None = None,
) -> list[Result]:
    """Find content that pictures and documents share with each other, or with those of a library.

    Parameters
    ----------
    paths : files, and folders to search
    method : a matcher, by name or as its spec
    index : the folder of a library that `fz.index` made

    Returns
    -------
    A result for each file, in their order. A region in another file has its `path` and `sha256`; see `groups`.
    """
    plan = matcher_plan(method, options, seed, device)
    with contextlib.nullcontext() if index is None else Library.to_read(Path(index), matcher_of(plan)) as library:
        return match_files(listed(paths), plan, library, Spread(jobs, timeout, scheduler, device == "cuda")).results


def index(
    library: StrPath,
    paths: StrPath | Iterable[StrPath],
    method: str | Matcher | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    device: Device = "cpu",
    timeout: float | None = None,
    scheduler: str | None = None,
) -> dict[str, str]:
    """Add files to a library, which is made if need be. Returns the reason for each that could not be added."""
    plan, inputs = matcher_plan(method, options, device=device), listed(paths, Path(library))
    with Library.to_change(Path(library), matcher_of(plan)) as opened:
        results = add_files(opened, inputs, plan, Spread(jobs, timeout, scheduler, device == "cuda"), previews=True)
    return {path: str(result.reason) for path, result in results.items() if result.status != "not-found"}


def add_files(
    library: Library, inputs: Inputs, plan: Plan, spread: Spread, *, previews: bool, advance: Advance = lambda: None
) -> dict[str, Result]:
    """Describe each content once, unless the library has it. A path's result is `not-found` if it is in there."""
    hashes = {path: readable_sha256(path) for path in inputs.files}
    firsts = {sha256 or path: path for path, sha256 in reversed(hashes.items())}

    def stored(path: str) -> Result | None:
        return Result(path=path, status="not-found") if library.holdings(hashes[path] or "none") else None

    def keep(path: str, answer: DescribedFile | Crash) -> Result:
        if isinstance(answer, Crash):
            return failed_file(plan, answer.reason)
        if answer.result.status == "not-found":
            library.add(os.path.abspath(path), str(hashes[path]), answer)  # noqa: PTH100 - resolve would follow links
        return answer.result

    work, described = partial(_describe, plan, Path.cwd(), previews), {}
    with contextlib.closing(
        resume(work, [*firsts.values()][::-1], spread, file=str, stored=stored, keep=keep)
    ) as answers:
        for path, result, _ in answers:
            described[path] = result
            advance()
    results = {folder: replace(failed_file(plan, reason), path=folder) for folder, reason in inputs.unlisted.items()}
    for path, sha256 in hashes.items():
        results[path] = replace(described[firsts[sha256 or path]], path=path, sha256=sha256)
        if results[path].status == "not-found":
            library.add(os.path.abspath(path), str(sha256))  # noqa: PTH100
    return results


def _describe(plan: Plan, home: Path, previews: bool, threads: int, path: str) -> DescribedFile:
    return describe_file(home / path, plan.with_threads(threads), previews=previews)


@dataclass(frozen=True)
class Other:
    """A file as findings name it."""

    path: str
    sha256: str
    media: dict[str, Any]


@dataclass
class Said:
    """What has been learnt of one file."""

    findings: dict[str, list[Finding]] = field(default_factory=lambda: defaultdict(list))
    remarks: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    failure: str | None = None
    score: float = 0.0
    seconds: float = 0.0


@dataclass(frozen=True)
class Matched:
    """The results of a run, and the `media` of each file that they name, by its hash."""

    results: list[Result]
    media: dict[str, dict[str, Any]]


def match_files(
    inputs: Inputs, plan: Plan, library: Library | None, spread: Spread, advance: Advance = lambda: None
) -> Matched:
    given = Library.in_memory()
    results = add_files(given, inputs, plan, spread, previews=False, advance=advance)
    readable = [Other(one.path, one.sha256, one.media) for one in results.values() if one.sha256 and one.media]
    files = {one.sha256: one for one in reversed(readable)}
    shelves = Shelves(given, {sha256: Path(one.path).absolute() for sha256, one in files.items()}, library)
    said: dict[str, Said] = defaultdict(Said)
    for first, second in _equal_files(readable, files, library):
        _link(said, first, second, "found", _same_bytes(first.media))
    for checked in check_pairs(shelves, plan, spread):
        if library and (sha256 := checked.files[1]) not in files:
            files[sha256] = Other(library.holdings(sha256)[0].path, sha256, library.media(sha256))
        _note(said, checked, files[checked.files[0]], files[checked.files[1]])
    others = max(len(readable) - 1, 0) + (len(library) if library else 0)
    digest = Journal.key(sorted(one.sha256 for one in readable), len(library) if library else 0)
    results = {path: replace(one, compared_with=others) for path, one in results.items()}
    finished = [_finished(one, said[path], digest) if one.media else one for path, one in results.items()]
    return Matched(finished, {sha256: one.media for sha256, one in files.items()})


def _equal_files(
    readable: Sequence[Other], firsts: Mapping[str, Other], library: Library | None
) -> Iterator[tuple[Other, Other]]:
    """Each file with the first that has its bytes, and that one with the library's, unless those are its own."""
    places = {os.path.realpath(one.path) for one in readable}
    for one in readable:
        if os.path.realpath(one.path) != os.path.realpath(firsts[one.sha256].path):
            yield firsts[one.sha256], one
        elif library and one is firsts[one.sha256]:
            elsewhere = [held for held in library.holdings(one.sha256) if os.path.realpath(held.path) not in places]
            yield from ((one, replace(one, path=held.path)) for held in elsewhere[:1])


def _same_bytes(media: Mapping[str, Any]) -> Finding:
    """On the first picture that could be read, or else on the first page."""
    sizes = [part["size"] for part in media["parts"]] if media["kind"] == "document" else media["sizes"]
    part = next((number for number, size in enumerate(sizes) if all(size)), None)
    width, height = media["sizes"][0] if part is None else sizes[part]
    region = Region((0, 0, width, height), page=0, part=part)
    finding = Finding(1.0, (region, region), SAME_BYTES, ((1, 0, 0), (0, 1, 0)), details={"relation": SAME_BYTES})
    return finding if part is None else on_pages(finding, media)


def _note(said: dict[str, Said], checked: Checked, first: Other, second: Other) -> None:
    detection = checked.outcome.detection
    said[first.path].seconds += checked.outcome.seconds
    for one, other in ((first, second), (second, first)):
        if detection is None:
            said[one.path].failure = f"It could not be compared with {other.path}. {checked.outcome.reason}"
        else:
            said[one.path].score = max(said[one.path].score, detection.score)
            if detection.reason:
                said[one.path].remarks[detection.reason].append(other.path)
    for finding in detection.findings if detection else ():
        sides = [region.part or 0 for region in finding.regions]
        one, other = ((first, second)[side] for side in sides)
        regions = tuple(
            replace(region, part=checked.parts[side]) for region, side in zip(finding.regions, sides, strict=True)
        )
        _link(
            said,
            one,
            other,
            detection.status if detection else "",
            on_pages(replace(finding, regions=regions), one.media, other.media),
        )


def _link(said: dict[str, Said], first: Other, second: Other, status: str, finding: Finding) -> None:
    """Give both files the finding, whose regions lie in them in this order. Each names the region in the other."""
    for own, (one, other) in enumerate(((first, second), (second, first))):
        regions = [replace(region, path=other.path, sha256=other.sha256) for region in finding.regions]
        regions[own] = finding.regions[own]
        said[one.path].findings[status].append(replace(finding, regions=tuple(regions)))


def _finished(result: Result, said: Said, digest: str) -> Result:
    found, doubtful, media = said.findings["found"], said.findings["inconclusive"], result.media
    remarks = []
    for remark, paths in said.remarks.items():
        named = list(dict.fromkeys(paths))
        more = f", and {len(named) - MOST_NAMED} more" if named[MOST_NAMED:] else ""
        remarks.append(f"{remark.rstrip('.')} ({', '.join(named[:MOST_NAMED])}{more}).")
    alone = ["There was no other file to compare it with."] * (not result.compared_with)
    findings = sorted(found or doubtful, key=lambda finding: -finding.score)
    unsure = doubtful or media["unread"] or alone
    return replace(
        result,
        status="found" if found else "failed" if said.failure else "inconclusive" if unsure else "not-found",
        reason=" ".join([*filter(None, [said.failure]), *alone, *remarks, *media["unread"], *media["notes"]]) or None,
        score=max([said.score, *(finding.score for finding in findings)]),
        findings=tuple(findings),
        seconds=round(result.seconds + said.seconds, 4),
        details={"files_sha256": digest},
    )

"""Draws the findings of `fz match`, each pair aligned, and stores them in a case."""

from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from fz.batch.job import Outputs, safe_name
from fz.batch.matching import Matched
from fz.batch.resume import Spread, resume
from fz.batch.worker import Crash
from fz.media.pixels import Pixels
from fz.plugin.readers import open_file
from fz.report.views import Entry
from fz.results import Result
from fz.runner.pairs import Packed
from fz.store.case import Case
from fz.store.files import OutputError
from fz.store.journal import Journal
from fz.store.library import Library


@dataclass(frozen=True)
class Drawing:
    """A result, and for each file that it names, by its hash: its `media`, and its path or else its previews."""

    result: Result
    media: dict[str, dict[str, Any]]
    sources: dict[str | None, Path | dict[int, Packed]]


def store_matches(matched: Matched, case: Case, library: Library | None, spread: Spread) -> list[Result]:
    """The results as they stand in the case, with their masks and overlays."""
    paths = {result.sha256: Path(result.path).absolute() for result in matched.results}

    def source(sha256: str) -> Path | dict[int, Packed]:
        stored = map(library.picture, library.pictures(sha256)) if library and sha256 not in paths else ()
        return {picture.part: picture for picture in stored} or paths[sha256]

    def drawing(result: Result) -> Drawing:
        others = {region.sha256 for one in result.findings for region in one.regions if region.sha256}
        sources: dict[str | None, Path | dict[int, Packed]] = {sha256: source(sha256) for sha256 in others}
        sources[None] = Path(result.path).absolute()
        return Drawing(result, {sha256: matched.media[sha256] for sha256 in others}, sources)

    def keep(task: Drawing, answer: Entry | Crash | OutputError) -> Entry:
        if isinstance(answer, OutputError):
            raise answer
        return Entry(task.result) if isinstance(answer, Crash) else answer  # the finding stands without its pictures

    tasks = [drawing(result) for result in matched.results if result.findings]
    answers = resume(partial(_draw, case.files), tasks, spread, file=lambda task: task.result.path, keep=keep)
    entries = {task.result.path: entry for task, entry, _ in answers}
    stored = [entries.get(result.path) or Entry(result) for result in matched.results]
    for entry in stored:
        case.add(entry.result.path, "match", [entry.to_dict()])
    return [case.placed(entry.result, entry.result.path) for entry in stored]


def _draw(folder: Path, threads: int, task: Drawing) -> Entry | OutputError:
    from fz.report.image_art import image_views

    @lru_cache(4)
    def read(sha256: str | None, part: int) -> Pixels:
        source = task.sources[sha256]
        if isinstance(source, Path):
            with open_file(source) as contents:
                return contents.pictures[part].image().pixels
        return np.asarray(PIL.Image.fromarray(source[part].image(Path()).pixels).resize(source[part].size))

    result = task.result
    key = Journal.key(str(task.sources[None]), result.to_dict() | {"seconds": 0})
    outputs = Outputs(folder, f"{safe_name(Path(result.path).stem)}-{key[:12]}", result)
    try:
        return outputs.entry(image_views(result, read, outputs.save, task.media))
    except OutputError as error:
        return error

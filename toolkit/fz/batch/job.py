"""All that a worker does for one file of `fz detect`: analyse it, draw what was found and store that."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

from fz.media.image import read_image
from fz.media.video import open_video
from fz.report.views import Entry, Save, Views
from fz.results import Result
from fz.runner import analyse_file
from fz.runner.plan import Plan
from fz.runner.step import limited_threads
from fz.store.files import OutputError, whole_file
from fz.store.journal import Journal


@dataclass(frozen=True)
class Job:
    """What is the same for every file of a run.

    Attributes
    ----------
    home : the folder that relative paths start from, which on a cluster is not the worker's own
    folder : where to store masks and pictures, if anywhere
    sketch : whether a terminal will show a picture
    """

    plan: Plan
    home: Path
    folder: Path | None = None
    annotate: bool = False
    sketch: bool = False

    def __call__(self, task: tuple[str, str]) -> list[Entry] | OutputError:
        """Analyse (path, key). Outputs are named from `folder`. The error is returned because it ends the whole run."""
        path, key = self.home / task[0], task[1]
        if self.folder and not self.folder.is_dir():
            return OutputError(f"The folder {self.folder} has gone, or a worker of the cluster cannot reach it.")
        results = analyse_file(str(path), self.plan)
        analysed = [result for result in results if result.status not in ("failed", "skipped")]
        if not analysed or not (self.folder or self.sketch):
            return [Entry(replace(result, labels={})) for result in results]
        # The hashes keep apart equal names in different folders, and runs with other content or options.
        stem = f"{_safe(path.stem)}-{Journal.key(key, results[0].sha256)[:12]}"
        try:
            with limited_threads(self.plan.runtime.threads):
                drawn = dict(zip((r.method for r in analysed), self._draw(path, stem, analysed), strict=True))
        except OutputError as error:
            return error
        return [drawn.get(result.method) or Entry(result) for result in results]

    def _draw(self, path: Path, stem: str, results: list[Result]) -> list[Entry]:
        outputs: list[dict[str, str]] = [{} for _ in results]

        def target(which: int, label: str, extension: str) -> Path:
            outputs[which][label] = f"{stem}.{_safe(results[which].method or '')}.{label}.{extension}"
            return Path(self.folder or "", outputs[which][label])

        def store(which: int, label: str, extension: str, content: bytes) -> None:
            with whole_file(target(which, label, extension)) as file:
                file.write_bytes(content)

        saves: list[Save | None] = [partial(store, which) if self.folder else None for which in range(len(results))]
        views: list[Views]
        if results[0].media["kind"] == "image":
            from fz.report.image_art import image_views

            read_page = lru_cache(1)(lambda page: read_image(path, page).pixels)
            views = [image_views(result, read_page, save) for result, save in zip(results, saves, strict=True)]
        else:
            from fz.report.annotate import write_annotated
            from fz.report.video_art import video_views

            video = open_video(path, start=self.plan.start, end=self.plan.end)
            views = video_views(results, video, saves)
            for which, result in enumerate(results if self.annotate else ()):
                with whole_file(target(which, "annotated-derived", "mp4")) as file:
                    write_annotated(video, result, file, threads=self.plan.runtime.threads)
        return [
            Entry(replace(result, labels={}, mask=own.pop("mask", None), outputs=own), shown)
            for result, own, shown in zip(results, outputs, views, strict=True)
        ]


def _safe(name: str) -> str:
    """A part of a file name that any file system, shell and URL takes as it is."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name).lstrip("-")[:48]

"""All that a worker does for one file of `fz detect`: analyse it, draw what was found and store that."""

import re
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

from fz.media.parts import Contents
from fz.media.video import Video, open_part
from fz.plugin.readers import open_file
from fz.report.views import Entry, Save, Views
from fz.results import Result
from fz.runner import analyse_file
from fz.runner.plan import Plan
from fz.runner.step import limited_threads
from fz.store.files import OutputError, whole_file
from fz.store.journal import Journal


class Outputs:
    """Names and stores the full-size files of one result."""

    def __init__(self, folder: Path, stem: str, result: Result) -> None:
        self._folder, self._stem, self._result = folder, f"{stem}.{safe_name(result.method or '')}", result
        self._names: dict[str, str] = {}

    def target(self, label: str, extension: str) -> Path:
        self._names[label] = f"{self._stem}.{label}.{extension}"
        return self._folder / self._names[label]

    def save(self, label: str, extension: str, content: bytes) -> None:
        with whole_file(self.target(label, extension)) as file:
            file.write_bytes(content)

    def entry(self, views: Views) -> Entry:
        others = {label: name for label, name in self._names.items() if label != "mask"}
        return Entry(replace(_without_arrays(self._result), mask=self._names.get("mask"), outputs=others), views)


@dataclass(frozen=True)
class Job:
    """What is the same for every file of a run.

    Attributes
    ----------
    home : the folder that relative paths start from, which on a cluster is not the worker's own
    setting : stands for the methods and options
    folder : where to store masks and pictures, if anywhere
    sketch : whether a terminal will show a picture
    """

    plan: Plan
    home: Path
    setting: str = ""
    folder: Path | None = None
    annotate: bool = False
    sketch: bool = False

    def __call__(self, threads: int, given: str) -> list[Entry] | OutputError:
        """Outputs are named from `folder`. The error is returned because it ends the whole run."""
        path = self.home / given
        if self.folder and not self.folder.is_dir():
            return OutputError(f"The folder {self.folder} has gone, or a worker of the cluster cannot reach it.")
        results = analyse_file(str(path), self.plan.with_threads(threads))
        analysed = [result for result in results if result.status not in ("failed", "skipped")]
        if not (analysed and self.folder) and not (self.sketch and any(result.findings for result in results)):
            return [Entry(_without_arrays(result)) for result in results]
        try:
            with limited_threads(threads), open_file(path) as contents:
                drawn = self._draw(path, contents, analysed, threads)
        except OutputError as error:
            return error
        return [drawn.get(result.method) or Entry(result) for result in results]

    def _draw(self, path: Path, contents: Contents, results: list[Result], threads: int) -> dict[str | None, Entry]:
        from fz.report.illustrations import illustrations
        from fz.report.image_art import image_views
        from fz.report.video_art import video_views

        # The hash keeps apart equal names in different folders, and runs with other content or options.
        stem = f"{safe_name(path.stem)}-{Journal.key(self.setting, str(path), results[0].sha256)[:12]}"
        outputs = {result.method: Outputs(self.folder or Path(), stem, result) for result in results}
        saves: dict[str | None, Save | None] = {
            name: own.save if self.folder else None for name, own in outputs.items()
        }
        picture = lru_cache(2)(lambda _, part: contents.pictures[part].image().pixels)
        video = cache(lambda part: open_part(path, contents.videos[part], self.plan.start, self.plan.end))
        of_file = [step.method.name for step in self.plan.steps_for("file")]
        of_videos = [result for result in results if result.media["kind"] == "video" and result.method not in of_file]
        views = video_views(of_videos, video, [saves[result.method] for result in of_videos])
        for result in results:
            if result.media["kind"] != "video":
                views[result.method] = image_views(result, picture, saves[result.method])
            elif result.method in of_file:
                views[result.method] = Views()
            elif self.annotate:
                _annotate(video(0), result, outputs[result.method], threads)
            if save := saves[result.method]:
                views[result.method].illustrations = illustrations(result, save)
        return {name: own.entry(views[name]) for name, own in outputs.items()}


def _without_arrays(result: Result) -> Result:
    return replace(result, labels={}, illustrations=())


def _annotate(video: Video, result: Result, outputs: Outputs, threads: int) -> None:
    from fz.report.annotate import write_annotated

    with whole_file(outputs.target("annotated-derived", "mp4")) as file:
        write_annotated(video, result, file, threads=threads)


def safe_name(name: str) -> str:
    """A part of a file name that any file system, shell and URL takes as it is."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name).lstrip("-")[:48]

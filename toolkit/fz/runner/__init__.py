"""Runs a plan on one file, and adds timing, provenance and error capture to what the detectors return."""

import hashlib
from dataclasses import replace
from pathlib import Path

from fz.errors import MediaError
from fz.media.image import Image
from fz.media.parts import Contents, PicturePart
from fz.plugin.readers import open_file
from fz.results import Result
from fz.runner.file import analyse_whole, keep_main_picture
from fz.runner.image import analyse_pictures
from fz.runner.merge import about
from fz.runner.plan import Plan
from fz.runner.step import blank_result, failure_reason, limited_threads
from fz.runner.video import analyse_videos


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def readable_sha256(path: str | Path) -> str | None:
    """None for a file that cannot be read; its analysis will say why."""
    try:
        return file_sha256(Path(path)) if Path(path).is_file() else None
    except OSError:
        return None


def analyse_file(path: str, plan: Plan) -> list[Result]:
    """One result for each method of the plan, or a single `failed` one if the file cannot be opened."""
    file, sha256 = Path(path), None
    try:
        sha256 = file_sha256(file) if file.is_file() else None
        with limited_threads(plan.runtime.threads), open_file(file) as contents:
            results = _analyse_contents(file, contents, plan)
    except (MediaError, OSError, MemoryError) as error:
        results = [failed_file(plan, failure_reason(error))]
    return [replace(result, path=path, sha256=sha256) for result in results]


def _analyse_contents(file: Path, contents: Contents, plan: Plan) -> list[Result]:
    if not plan.steps_for("file"):
        return _with_skipped(_analyse_parts(file, contents, plan), contents.kind, plan)
    keep_main_picture(contents)
    results = _analyse_parts(file, contents, plan)
    return _with_skipped([*results, *analyse_whole(file, contents, plan, results)], contents.kind, plan)


def _analyse_parts(file: Path, contents: Contents, plan: Plan) -> list[Result]:
    if contents.kind == "video":
        return analyse_videos(file, contents, plan) if plan.steps_for("video") else []
    of_videos = _videos_in_picture(file, contents, plan) if contents.videos else []
    of_pictures = analyse_pictures(contents, plan) if plan.steps_for("image") else []
    return [*of_pictures, *of_videos]


def _videos_in_picture(file: Path, contents: Contents, plan: Plan) -> list[Result]:
    """Their results. What becomes of them is also added to `contents`, for the picture's own results."""
    first = contents.videos[0]
    if not plan.steps_for("video") or (first.companion and not plan.named):
        contents.notes.append(about([first.name], "Not analysed; name a video method for that."))
        return []
    try:
        results = analyse_videos(file, replace(contents, notes=[], unread=[]), plan)
    except MediaError as error:
        contents.unread.append(about([first.name], f"Not analysed. {error}"))
        return []
    contents.notes.append(f"The file also holds {first.name}, which has results of its own.")
    return results


def analyse_image(image: Image, plan: Plan) -> list[Result]:
    """As `analyse_file`, for a picture in memory. The hash is that of its 8-bit RGB pixels."""
    with limited_threads(plan.runtime.threads):
        results = _analyse_parts(Path(), Contents("array", [PicturePart(lambda: image)]), plan)
    sha256 = hashlib.sha256(image.pixels.data).hexdigest()
    return [replace(result, path="<array>", sha256=sha256) for result in _with_skipped(results, "image", plan)]


def failed_file(plan: Plan, reason: str) -> Result:
    """The one result of a file that no method got to see."""
    if plan.named and len(plan.steps) == 1:
        return replace(blank_result(plan.steps[0], plan.runtime), reason=reason)
    return Result(path="", status="failed", reason=reason, seed=plan.runtime.seed)


def _with_skipped(results: list[Result], media: str, plan: Plan) -> list[Result]:
    if not plan.named:
        return results or [failed_file(plan, f"No default {media} method is installed. See `fz methods`.")]
    done = {result.method: result for result in results}
    return [
        done.get(step.method.name)
        or replace(
            blank_result(step, plan.runtime),
            status="skipped",
            reason=f"{step.method.name} analyses {step.method.media}s, not {media}s.",
        )
        for step in plan.steps
    ]

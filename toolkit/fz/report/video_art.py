"""The timeline, the table of scores and the marked frames for a video's results."""

import io
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fz.media.video import Video
from fz.report.drawing import Mark, draw_boxes, fitted, jpeg, sketch
from fz.report.text import csv_lines
from fz.report.views import MOST_SHOWN, Picture, Save, Views, hex_colour
from fz.report.words import ROLE_LABELS, clock
from fz.results import Finding, FrameScores, Result

FRAME_SIZE = (480, 480)


def marker(findings: Sequence[Finding], part: int = 0) -> Callable[[int], list[Mark]]:
    """A function from a frame's index in that part of the file to the regions on it, each where its track has it."""
    tracks = [{index: (x, y, w, h) for index, x, y, w, h in finding.track or ()} for finding in findings]

    def marks(index: int) -> list[Mark]:
        found = []
        for number, (finding, track) in enumerate(zip(findings, tracks, strict=True), 1):
            moved = track.get(index)
            for region in finding.regions:
                first, last = region.frames or (index, index)
                if (region.page or 0) != part or not first <= index <= last:
                    continue
                if moved and region.role != "source":
                    region, moved = replace(region, box=moved), None
                found.append((number, region))
        return found

    return marks


def key_frames(finding: Finding, first_read: int) -> dict[int, str]:
    """The frames that show a finding, with what each is: the middle of a source, and also the ends of the others."""
    chosen: dict[int, str] = {}
    for region in finding.regions:
        first, last = region.frames or (first_read, first_read)
        middle, role = (first + last) // 2, ROLE_LABELS[region.role].capitalize()
        for index in [middle] if region.role == "source" else [first, middle, last]:
            chosen.setdefault(index, role)
    return chosen


def video_views(
    results: Sequence[Result], open_part: Callable[[int], Video], saves: Sequence[Save | None]
) -> dict[str | None, Views]:
    """The views of each result by its method, from one further pass over each part of the file that has findings."""
    views = [Views() for _ in results]
    for result, save, own in zip(results, saves, views, strict=True):
        if save and (result.frame_scores or result.findings):
            plot = timeline(result)
            save("timeline", "png", plot)
            own.overviews.append(Picture("Score over time, with the span of each finding", plot))
        if save and result.frame_scores:
            save("scores", "csv", scores_csv(result.frame_scores).encode())
    for part in sorted({finding.regions[0].page or 0 for result in results for finding in result.findings}):
        _add_frames(results, part, open_part(part), saves, views)
    return {result.method: own for result, own in zip(results, views, strict=True)}


def _add_frames(
    results: Sequence[Result], part: int, video: Video, saves: Sequence[Save | None], views: Sequence[Views]
) -> None:
    """The pass ends at the last frame that is needed."""
    wanted: dict[int, list[tuple[int, int, int, str]]] = {}
    shown: dict[tuple[int, int, int], Picture] = {}
    for which, (result, save) in enumerate(zip(results, saves, strict=True)):
        first_read = (result.media["parts"][part] if part else result.media)["frames"][0]
        for number, finding in enumerate(result.findings if save else result.findings[:1], 1):
            frames = key_frames(finding, first_read) if (finding.regions[0].page or 0) == part else {}
            for place, (index, role) in enumerate(frames.items()):
                wanted.setdefault(index, []).append((which, number, place, role))
    markers = [marker(result.findings, part) for result in results]
    sketched = [_sketched_frame(result) for result in results]
    for frame in video if wanted else ():
        for which, number, place, role in wanted.pop(frame.index, ()):
            marks = markers[which](frame.index)
            if (number, frame.index) == (1, sketched[which]):
                views[which].sketch = sketch(frame.pixels, marks)
            if save := saves[which]:
                marked = draw_boxes(frame.pixels.copy(), marks)
                save(f"finding-{number}-frame-{frame.index}", "jpg", jpeg(marked, 92))
                if number <= MOST_SHOWN:
                    caption = f"{role}: frame {frame.index}, {clock(frame.time)}"
                    shown[which, number, place] = Picture(caption, jpeg(fitted(marked, *FRAME_SIZE)))
        if not wanted:
            break
    for (which, number, _), picture in sorted(shown.items()):  # region by region, not in the order of decoding
        views[which].closeups.setdefault(number, []).append(picture)


def _sketched_frame(result: Result) -> int | None:
    if not result.findings:
        return None
    region = next((r for r in result.findings[0].regions if r.role != "source"), result.findings[0].regions[0])
    return sum(region.frames) // 2 if region.frames else int(result.media["frames"][0])


def scores_csv(scores: FrameScores) -> str:
    rows = enumerate(zip(scores.times, scores.scores, scores.flagged, strict=False), scores.first)
    lines = ((index, round(time, 4), round(score, 4), int(flagged)) for index, (time, score, flagged) in rows)
    return "".join(csv_lines(("frame", "seconds", "score", "flagged"), lines))


def timeline(result: Result) -> bytes:
    """A PNG of the score over time. A finding's span is filled, or hatched where it is the source."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 2.2), dpi=120)
    axes = figure.add_axes((0.085, 0.21, 0.9, 0.68))
    for number, finding in enumerate(result.findings, 1):
        for region in (region for region in finding.regions if not region.page):
            start, end = region.times or result.media["times"]
            paint = {"fill": False, "hatch": "///"} if region.role == "source" else {"alpha": 0.35}
            axes.axvspan(start, end, color=hex_colour(number), linewidth=0.8, **paint)
            if number <= MOST_SHOWN:
                name = f"{number} source" if region.role == "source" else str(number)
                axes.text((start + end) / 2, 1.07, name, ha="center", va="bottom", fontsize=8)
    top = 1.0
    if scores := result.frame_scores:
        axes.plot(scores.times, scores.scores, color="#1f2933", linewidth=0.9)
        top = float(np.max(scores.scores, initial=1))
    start, end = result.media["times"]
    axes.set(xlim=(start, max(end, start + 0.01)), ylim=(-0.03, 1.05 * top), xlabel="Seconds", ylabel="Score")
    axes.spines[["top", "right"]].set_visible(False)
    data = io.BytesIO()
    figure.savefig(data, format="png", metadata={"Software": None})
    return data.getvalue()

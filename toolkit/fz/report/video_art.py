"""The timeline, the table of scores and the marked frames for a video's results."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from fz.media.video import Frame, Video
from fz.report.drawing import Mark, draw_boxes, fitted, jpeg, sketch
from fz.report.strips import Moment, crops, moments
from fz.report.text import csv_lines
from fz.report.timeline import timeline
from fz.report.views import MOST_SHOWN, Picture, Save, Strip, Views
from fz.report.words import ROLE_LABELS, clock, span
from fz.results import Finding, FrameScores, Region, Result

FRAME_SIZE = (480, 480)
MOST_STRIPS = 2  # regions of one finding

Draw = Callable[[Frame], None]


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


def _middle(region: Region, first_read: int) -> int:
    return sum(region.frames) // 2 if region.frames else first_read


def saved_frames(finding: Finding, first_read: int) -> set[int]:
    """The frames that show a finding: the middle of a source, and also the ends of the other regions."""
    ends = {index for region in finding.regions if region.role != "source" for index in region.frames or ()}
    return ends | {_middle(region, first_read) for region in finding.regions}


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
    wanted: dict[int, list[Draw]] = {}
    for result, save, own in zip(results, saves, views, strict=True):
        for index, draw in _drawings(result, part, save, own):
            wanted.setdefault(index, []).append(draw)
    for frame in video if wanted else ():
        for draw in wanted.pop(frame.index, ()):
            draw(frame)
        if not wanted:
            break


def _drawings(result: Result, part: int, save: Save | None, views: Views) -> Iterator[tuple[int, Draw]]:
    """Each frame that the result needs of this part, with what to do when it comes."""
    marks = marker(result.findings, part)

    def add_sketch(frame: Frame) -> None:
        views.sketch = sketch(frame.pixels, marks(frame.index))

    def save_marked(number: int, save: Save, frame: Frame) -> None:
        marked = draw_boxes(frame.pixels.copy(), marks(frame.index))
        save(f"finding-{number}-frame-{frame.index}", "jpg", jpeg(marked, 92))

    def show_marked(number: int, role: str, frame: Frame) -> None:
        marked = fitted(draw_boxes(frame.pixels.copy(), marks(frame.index)), *FRAME_SIZE)
        caption = f"{role}: the whole of frame {frame.index}, {clock(frame.time)}"
        views.closeups.setdefault(number, []).append(Picture(caption, jpeg(marked)))

    def add_crops(number: int, strip: Strip, moment: Moment, frame: Frame) -> None:
        strip.frames.append(crops(frame, moment, number))

    for number, finding in enumerate(result.findings, 1):
        if (finding.regions[0].page or 0) != part:
            continue
        first, last = (result.media["parts"][part] if part else result.media)["frames"]
        if number == 1:
            region = next((one for one in finding.regions if one.role != "source"), finding.regions[0])
            yield _middle(region, first), add_sketch
        if not save:
            return
        yield from ((index, partial(save_marked, number, save)) for index in saved_frames(finding, first))
        for region in finding.regions[:MOST_STRIPS] if number <= MOST_SHOWN else ():
            role = ROLE_LABELS[region.role].capitalize()
            yield _middle(region, first), partial(show_marked, number, role)
            strip = Strip(", frames ".join(filter(None, [role, span(region)])))
            views.strips.setdefault(number, []).append(strip)
            for moment in moments(finding, region, (first, last)):
                yield moment.index, partial(add_crops, number, strip, moment)


def scores_csv(scores: FrameScores) -> str:
    rows = enumerate(zip(scores.times, scores.scores, scores.flagged, strict=False), scores.first)
    lines = ((index, round(time, 4), round(score, 4), int(flagged)) for index, (time, score, flagged) in rows)
    return "".join(csv_lines(("frame", "seconds", "score", "flagged"), lines))

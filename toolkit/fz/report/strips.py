"""Enlarged crops of a region in a video, from the frame just before it to the frame just after."""

from dataclasses import dataclass

from fz.media.video import Frame
from fz.report.drawing import enlarged, jpeg
from fz.report.views import Picture, colour
from fz.report.words import clock
from fz.results import Box, Finding, Region

SIZE = (240, 240)
MARGIN = 0.3  # of the box's longer side
LEAST_MARGIN = 12  # pixels
OUTSIDE = (255, 255, 255)  # outlines the same place in a frame that is not part of the finding


@dataclass(frozen=True)
class Moment:
    """One frame of a strip, and where the region is in it or next to it in time."""

    name: str
    index: int
    box: Box
    within: bool


def moments(finding: Finding, region: Region, read: tuple[int, int]) -> list[Moment]:
    """`read` is the first and the last frame that were read."""
    first, last = region.frames or read
    mover = next((one for one in finding.regions if one.role != "source"), None)
    track = {index: (x, y, w, h) for index, x, y, w, h in finding.track or () if region is mover}
    names = {(first + last) // 2: "Middle", last: "Last", first: "First", first - 1: "Before", last + 1: "After"}
    return [
        Moment(name, index, track.get(min(max(index, first), last), region.box), first <= index <= last)
        for index, name in sorted(names.items())
        if read[0] <= index <= read[1]
    ]


def crops(frame: Frame, moment: Moment, number: int) -> tuple[Picture, Picture]:
    """Unmarked, so that no line suggests an edge, and marked."""
    x, y, width, height = moment.box
    margin = max(LEAST_MARGIN, round(MARGIN * max(width, height)))
    left, top = (
        max(0, min(start, side - 1) - margin) for start, side in zip((x, y), frame.pixels.shape[1::-1], strict=True)
    )
    pixels = frame.pixels[top : y + height + margin, left : x + width + margin]
    caption, ink = (
        f"{moment.name}: frame {frame.index}, {clock(frame.time)}",
        colour(number) if moment.within else OUTSIDE,
    )
    unmarked, marked = (jpeg(enlarged(pixels, SIZE, box, ink)) for box in (None, (x - left, y - top, width, height)))
    return Picture(caption, unmarked), Picture(f"{caption}, marked", marked)

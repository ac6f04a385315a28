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
    """One frame of a strip, and where the region is in it or next to it in time. All share one size of `window`."""

    name: str
    index: int
    box: Box
    window: tuple[int, int]
    within: bool


def moments(finding: Finding, region: Region, read: tuple[int, int]) -> list[Moment]:
    """`read` is the first and the last frame that were read."""
    first, last = region.frames or read
    mover = next((one for one in finding.regions if one.role != "source"), None)
    track = {index: (x, y, w, h) for index, x, y, w, h in finding.track or () if region is mover}
    names = {(first + last) // 2: "Middle", last: "Last", first: "First", first - 1: "Before", last + 1: "After"}
    indices = [index for index in sorted(names) if read[0] <= index <= read[1]]
    boxes = {index: track.get(min(max(index, first), last), region.box) for index in indices}
    width, height = (max(box[side] for box in boxes.values()) for side in (2, 3))
    margin = max(LEAST_MARGIN, round(MARGIN * max(width, height)))
    window = width + 2 * margin, height + 2 * margin
    return [Moment(names[index], index, box, window, first <= index <= last) for index, box in boxes.items()]


def crops(frame: Frame, moment: Moment, number: int) -> list[Picture]:
    """Unmarked, so that no line suggests an edge, and marked, unless the region is the whole frame."""
    (x, y, width, height), (across, down), (rows, columns) = moment.box, moment.window, frame.pixels.shape[:2]
    left = max(0, min(x + (width - across) // 2, columns - across))
    top = max(0, min(y + (height - down) // 2, rows - down))
    pixels, caption = (
        frame.pixels[top : top + down, left : left + across],
        f"{moment.name}: frame {frame.index}, {clock(frame.time)}",
    )
    ink = colour(number) if moment.within else OUTSIDE
    outlines = {caption: None} | (
        {f"{caption}, marked": (x - left, y - top, width, height)} if (width, height) != (columns, rows) else {}
    )
    return [Picture(words, jpeg(enlarged(pixels, SIZE, box, ink))) for words, box in outlines.items()]

"""Says how a preview relates to its picture. Only one that agrees everywhere but in a few places contradicts it."""

from dataclasses import dataclass

import cv2
import numpy as np

import fz
from fz_history.previews.align import Alignment, Map, Pixels, align, laid_over, resized, scale_of, stretch
from fz_history.previews.difference import Difference, Mask, difference

PICTURE_SIDE, PREVIEW_SIDE = 640, 200  # pixels; both are reduced to these at most
LEAST_SIDE = 40  # pixels of the preview that the picture must cover
EDGE = 3  # pixels along the rim, where resampling and bars leave differences
BAR_RANGE = 24  # grey levels within a row or column that is only padding
CROPPED_SHARE = 0.06  # of either picture, which the other does not show
TONED = 6  # grey levels of mean difference
MOST_NOISE = 6  # grey levels; with more, the rest agrees too poorly for one place to stand out
MOST_PLACES, MOST_SHARE = 3, 0.3
STAMP_BAND, STAMP_SHAPE = 0.15, 1.8  # share of a side within which cameras print; least length to breadth of a print


@dataclass(frozen=True)
class Comparison:
    """How a preview relates to its picture.

    Attributes
    ----------
    words : ends the sentence "The preview ..."
    notable : whether it shows something that the picture does not, or the reverse
    places : each place that contradicts the picture, as a box in `preview` and one in the full picture
    preview : turned to match the picture
    """

    words: str
    preview: Pixels
    notable: bool = False
    places: tuple[tuple[fz.Box, fz.Box], ...] = ()


def reduced(picture: Pixels) -> Pixels:
    """The picture at the size that `compare` takes. Whole factors come first, as OpenCV averages those fastest."""
    factor = max(picture.shape[:2]) // PICTURE_SIDE
    if 1 < factor <= min(picture.shape[:2]):
        picture = cv2.resize(picture, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return resized(picture, PICTURE_SIDE / max(picture.shape[:2]))


def compare(picture: Pixels, small: Pixels, preview: Pixels) -> Comparison:
    """`small` is `reduced(picture)`. All are RGB."""
    working = resized(preview, min(PREVIEW_SIDE, max(small.shape[:2])) / max(preview.shape[:2]))
    if min(*working.shape[:2], *small.shape[:2]) < LEAST_SIDE:
        return Comparison("is too small to compare", preview)
    if not _within_bars(working).any():
        return Comparison("is blank", preview)
    if not (alignment := align(small, working)):
        return Comparison("could not be matched with the picture", preview, notable=True)
    laid, covered = laid_over(small, alignment.matrix, alignment.preview)
    shown = _within_bars(alignment.preview)
    rim = np.ones((2 * EDGE + 1,) * 2, np.uint8)
    valid = cv2.erode((covered & shown & _within_bars(laid)).view(np.uint8), rim, borderValue=(0,)).view(bool)
    if valid.sum() < LEAST_SIDE**2:
        return Comparison("shares too little with the picture to compare", alignment.preview)
    left = difference(alignment.preview, laid, _detail(picture, small, alignment), valid)
    shows_more = (shown & ~covered).sum() > CROPPED_SHARE * shown.sum()
    changes = {
        "turned": alignment.turned,
        "padded": (~shown & ~covered).mean() > CROPPED_SHARE / 2,
        "cropped": covered.sum() * scale_of(alignment.matrix) ** 2 < (1 - CROPPED_SHARE) * small[..., 0].size,
        "toned differently": left.toning > TONED,
        "toned, blurred or shifted in places": left.explained,
        "shows more, as if the picture was cropped": shows_more,
    }
    remark = ", ".join(word for word, holds in changes.items() if holds)
    words, places = _judged(left, valid)
    to_picture = stretch(small, picture) @ alignment.matrix
    pairs = tuple((box, _mapped(box, to_picture, picture)) for box in places)
    notable = bool(shows_more or left.places or not _agrees(left, valid))
    return Comparison(words + f" ({remark})" * bool(remark), alignment.preview, notable, pairs)


def _detail(picture: Pixels, small: Pixels, alignment: Alignment) -> Pixels:
    """The standard deviation of the picture within each pixel of the preview, from a sample of single pixels."""
    sample = cv2.cvtColor(cv2.resize(picture, small.shape[1::-1], interpolation=cv2.INTER_NEAREST), cv2.COLOR_RGB2GRAY)
    grey = sample.astype(np.float32)
    mean, mean_square = (laid_over(one, alignment.matrix, alignment.preview)[0] for one in (grey, grey * grey))
    return np.asarray(np.sqrt(np.maximum(mean_square - mean * mean, 0)))


def _differing_share(left: Difference, valid: Mask) -> float:
    return max(left.share, sum(width * height for *_, width, height in left.places) / int(valid.sum()))


def _agrees(left: Difference, valid: Mask) -> bool:
    return left.noise <= MOST_NOISE and _differing_share(left, valid) <= MOST_SHARE and len(left.places) <= MOST_PLACES


def _judged(left: Difference, valid: Mask) -> tuple[str, list[fz.Box]]:
    if not _agrees(left, valid):
        return "resembles the picture but differs widely, as after strong toning or from another moment", []
    if not left.places:
        return "matches the picture", []
    places = [box for box in left.places if not _is_stamp(box, fz.bounding_box(valid))]
    if not places:
        return "matches the picture but for a strip at the edge, where cameras print a date or a name", []
    return f"differs from the picture in {'one place' if len(places) == 1 else f'{len(places)} places'}", places


def _is_stamp(box: fz.Box, frame: fz.Box) -> bool:
    """Whether it is a line along an edge. Cameras print those after they have made the preview."""
    for axis in (0, 1):
        start, breadth, length, side = box[axis] - frame[axis], box[axis + 2], box[3 - axis], frame[axis + 2]
        at_edge = start + breadth <= STAMP_BAND * side or start >= (1 - STAMP_BAND) * side
        if at_edge and length >= STAMP_SHAPE * breadth:
            return True
    return False


def _within_bars(pixels: Pixels) -> Mask:
    """False on the black or white rows and columns along the edges."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    inner = []
    for axis in (1, 0):
        content = (grey.max(axis) > BAR_RANGE) & (grey.min(axis) < 255 - BAR_RANGE / 2)
        inner.append(np.logical_or.accumulate(content) & np.logical_or.accumulate(content[::-1])[::-1])
    return np.outer(*inner).astype(bool)


def _mapped(box: fz.Box, matrix: Map, picture: Pixels) -> fz.Box:
    x, y, width, height = box
    corners = matrix[:2] @ np.array([(u, v, 1) for u in (x - 1, x + width) for v in (y - 1, y + height)]).T
    last = np.array(picture.shape[1::-1]) - 1
    (left, top), (right, bottom) = (
        np.clip(ends, 0, last).astype(int).tolist() for ends in (corners.min(1), corners.max(1))
    )
    return left, top, right - left + 1, bottom - top + 1

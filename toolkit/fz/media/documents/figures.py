"""From the pictures that a document places on its pages to the parts that are analysed.

All lengths are in page units, from a page's top left.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fz.errors import MediaError
from fz.media.image import check_size
from fz.media.parts import Contents, PicturePart
from fz.media.pixels import Pixels

UNITS_A_POINT = 2  # 144 to the inch: whole units then place a region to a fifth of a millimetre
MOST_PAGES, MOST_PLACED, MOST_PIXELS = 2000, 20_000, 2_000_000_000
LEAST_SIDE = 8  # pixels; what is thinner, once tiles are joined, is a rule or a fill
SEAM = 1.5  # pixels by which tiles may gape or overlap, as their places are rounded
SAME_DENSITY = 0.05  # relative difference in pixels a unit
LOGO_PAGES, LOGO_AREA = 3, 0.02  # on fewer pages, only a picture below this share of a page is taken for a logo
CAPTION_ABOVE = 4  # how many times nearer a caption above a picture must be than one below or beside it

CAPTION = re.compile(
    r"^[ \t]*((?:Supplement(?:ary|al) |Extended Data |Appendix )?)(?i:fig(?:ure|\.)?)\s*((?:S|EV)?\d{1,3})"
    r"(?=\s*(?:[.:|–—-](?!\d)|$)|\s+[A-Z(])",
    re.MULTILINE,
)

Rect = tuple[float, float, float, float]
"""Left, top, right and bottom."""


@dataclass(frozen=True)
class Placed:
    """What shows of one stored picture on a page.

    Attributes
    ----------
    size : (width, height) of what `read` gives, which is upright and fills `rect`
    identity : equal for equal stored data
    figure : the label of its caption, if the format ties one to it
    """

    page: int
    rect: Rect
    size: tuple[int, int]
    identity: object
    read: Callable[[], Pixels]
    figure: str = ""


@dataclass(frozen=True)
class Caption:
    page: int
    rect: Rect
    figure: str


def figure_label(caption: re.Match[str]) -> str:
    return f"{caption[1]}Figure {caption[2]}"


def check_pages(count: int) -> None:
    if not 0 < count <= MOST_PAGES:
        raise MediaError(f"The document has {count:,} pages; fz reads from 1 to its limit of {MOST_PAGES:,}.")


def check_placed(placed: Sequence[Placed]) -> None:
    if len(placed) > MOST_PLACED:
        raise MediaError(f"The document places more pictures than the limit of {MOST_PLACED:,}.")
    if sum(one.size[0] * one.size[1] for one in placed) > MOST_PIXELS:
        raise MediaError(f"The document's pictures come to more than the limit of {MOST_PIXELS // 10**6:,} MP.")


def add_figures(contents: Contents, placed: Sequence[Placed], captions: Sequence[Caption], word: str = "page") -> None:
    """Give `contents` its pictures: tiles joined, logos left out, and each named by its figure and page."""
    logos = _logos(placed, contents.page_sizes)
    pages: dict[int, list[Placed]] = defaultdict(list)
    for one in placed:
        if _stamp(one) not in logos:
            pages[one.page].append(one)
    wholes = [_joined(tiles) for own in pages.values() for tiles in _tile_groups(own)]
    shown = [one for one in wholes if min(one.size) >= LEAST_SIDE]
    check_placed(shown)
    parts = []
    for one in sorted(shown, key=lambda one: (one.page, one.rect[1], one.rect[0])):
        left, top, right, bottom = one.rect
        name = ", ".join(filter(None, [one.figure or _nearest_caption(one, captions), f"{word} {one.page + 1}"]))
        parts.append(PicturePart(one.read, name, page=one.page, box=(left, top, right - left, bottom - top)))
    contents.pictures = parts
    if logos:
        contents.notes.append(f"Pictures that recur in one place from {word} to {word} were left out: {len(logos)}.")
    if not parts:
        contents.notes.append("The document holds no picture to analyse. Text and vector drawings are not examined.")


def _stamp(one: Placed) -> tuple[object, ...]:
    """Facing pages mirror their margins, so only the height and the size count."""
    return one.identity, *(round(value / 8) for value in (one.rect[1], one.rect[3], one.rect[2] - one.rect[0]))


def _logos(placed: Sequence[Placed], page_sizes: Sequence[tuple[int, int]]) -> set[tuple[object, ...]]:
    """Those on at least half of the pages. A figure that a short paper shows twice is none."""
    pages, small = defaultdict(set), {}
    for one in placed:
        (left, top, right, bottom), (width, height) = one.rect, page_sizes[one.page]
        pages[_stamp(one)].add(one.page)
        small[_stamp(one)] = (right - left) * (bottom - top) < LOGO_AREA * width * height
    least = {True: max(2, len(page_sizes) / 2), False: max(LOGO_PAGES, len(page_sizes) / 2)}
    return {stamp for stamp, own in pages.items() if len(own) >= least[small[stamp]]}


def _tile_groups(placed: Sequence[Placed]) -> list[list[Placed]]:
    """Pictures of one density that meet along a side belong together."""
    starts, ends = np.array([one.rect for one in placed]).reshape(-1, 2, 2).transpose(1, 0, 2)
    density = np.array([one.size for one in placed]) / (ends - starts)
    group = np.arange(len(placed))
    for index in range(len(placed)):
        shared = (np.minimum(ends, ends[index]) - np.maximum(starts, starts[index])) * density[index]
        shorter = np.minimum(ends - starts, ends[index] - starts[index]) * density[index]
        along, flush = shared > 0.5 * shorter, np.abs(shared) <= SEAM
        # The density across a strip of a few pixels is lost in rounding, so it is compared along the side.
        alike = np.abs(density / density[index] - 1) < SAME_DENSITY
        meeting = (along & alike & flush[:, ::-1]).any(axis=1)
        group[np.isin(group, group[meeting])] = group[index]
    return [[placed[index] for index in np.flatnonzero(group == number).tolist()] for number in np.unique(group)]


def _joined(tiles: list[Placed]) -> Placed:
    if len(tiles) == 1:
        return tiles[0]
    rects, sizes = np.array([tile.rect for tile in tiles]), np.array([tile.size for tile in tiles])
    start, end = rects[:, :2].min(axis=0), rects[:, 2:].max(axis=0)
    density = sizes.sum(axis=0) / (rects[:, 2:] - rects[:, :2]).sum(axis=0)
    corners = np.rint((rects[:, :2] - start) * density).astype(int)
    width, height = (corners + sizes).max(axis=0).tolist()
    rect = float(start[0]), float(start[1]), float(end[0]), float(end[1])
    read = partial(_mosaic, tiles, corners.tolist(), width, height)
    return Placed(tiles[0].page, rect, (width, height), None, read, tiles[0].figure)


def _mosaic(tiles: list[Placed], corners: list[list[int]], width: int, height: int) -> Pixels:
    check_size(width, height)
    pixels = np.full((height, width, 3), 255, np.uint8)
    for tile, (x, y) in zip(tiles, corners, strict=True):
        pixels[y : y + tile.size[1], x : x + tile.size[0]] = tile.read()
    return pixels


def _nearest_caption(picture: Placed, captions: Sequence[Caption]) -> str:
    def distance(caption: Caption) -> float:
        (left, top, right, bottom), (x, y, _, _) = picture.rect, caption.rect
        # A caption starts at the left of its figure, which may be far to the left of this panel.
        across = max(x - right, 0) + 0.25 * max(left - x, 0)
        return across + max(y - bottom, 0) + CAPTION_ABOVE * max(top - y, 0)

    own = [caption for caption in captions if caption.page == picture.page]
    return min(own, key=distance).figure if own else ""

"""Twins with a box that stands still while a mover passes behind it, as a video editor's simplest tools leave it."""

import cv2
import numpy as np

from fz_datasets.video.camera import Camera
from fz_datasets.video.edits import LARGEST_SHARE, NEAREST_DONOR, Twins, blend, centre_of
from fz_datasets.video.footage import Footage, Picture, Plane
from fz_datasets.video.plugin import ForgeOptions, Kind
from fz_datasets.video.tracks import SHORTEST, follow_mover

_SIZES = (0.8, 2.5)  # of the box, as a multiple of the mover's sides
_LEAST_SIDE = 12  # pixels
_SOFT = 0.25  # share of the boxes with a feathered edge


def make_boxed(footage: Footage, kind: Kind, options: ForgeOptions, rng: np.random.Generator) -> Twins | None:
    """None if this draw found no mover, no fitting box, or no other time to take from."""
    total = len(footage.pictures)
    frames = min(options.frames, total)
    if (track := follow_mover(footage.moving, frames, rng)) is None:
        return None
    step = int(rng.integers(len(track.shapes)))
    passing, length = track.first + step, int(rng.integers(max(frames // 4, SHORTEST), frames * 7 // 8 + 1))
    first = int(np.clip(passing - length * rng.uniform(0.15, 0.85), 0, total - length))
    start = int(rng.integers(max(0, first + length - frames), min(first, total - frames) + 1))
    donors = [other for other in range(total - length + 1) if abs(other - first) >= max(length // 2, NEAREST_DONOR)]
    camera = Camera(footage, centre_of(track.shapes[step]), options, rng)
    box = _box_round(camera.mask(track.shapes[step]), rng)
    if not 0 < box.mean() <= LARGEST_SHARE or (kind == "cover" and not donors):
        return None
    authentic = [camera.picture(index) for index in range(start, start + frames)]
    forged, mask = list(authentic), np.zeros((frames, *box.shape), bool)
    donor, feather = rng.choice(donors or [0]), rng.uniform(*options.feather) * (rng.random() < _SOFT)
    for step, at in enumerate(range(first - start, first - start + length)):
        if kind == "smear":
            fill = _smeared(authentic[at], box)
        else:
            fill = authentic[first - start] if kind == "hold" else camera.picture(donor + step)
        forged[at], mask[at] = blend(authentic[at], fill, box, feather), box
    return Twins(authentic, forged, mask)


def _box_round(mover: Plane, rng: np.random.Generator) -> Plane:
    """(H, W) uint8, 1 in a box about the mover; all 0 if that is out of view. A rim stays free to smear from."""
    x, y, width, height = cv2.boundingRect(mover)
    size = np.array([width, height])
    centre, reach = (x, y) + size * rng.uniform(0.3, 0.7, 2), size * rng.uniform(*_SIZES, 2) / 2
    low, high = (np.clip(centre + way * reach, 2, np.array(mover.shape[::-1]) - 2).astype(int) for way in (-1, 1))
    box = np.zeros_like(mover)
    box[low[1] : high[1], low[0] : high[0]] = (high - low).min() >= _LEAST_SIDE
    return box


def _smeared(picture: Picture, box: Plane) -> Picture:
    luma, chroma = picture[0].copy(), picture[1].copy()
    for plane, inside in ((luma[..., None], box), (chroma, box[::2, ::2])):
        x, y, width, height = cv2.boundingRect(np.ascontiguousarray(inside))
        area = plane[y - 1 : y + height + 1, x - 1 : x + width + 1]
        area[1:-1, 1:-1] = from_rim(area) + 0.5
    return luma, chroma


def from_rim(area: Plane) -> Plane:
    """The inside of (H, W, channels) as FFmpeg's `delogo` makes it: the four rim pixels in line, by their nearness."""
    down, across = (1 / np.arange(1, side - 1, dtype=np.float32) for side in area.shape[:2])
    weights = across[None, :, None], across[None, ::-1, None], down[:, None, None], down[::-1, None, None]
    rims = area[1:-1, :1], area[1:-1, -1:], area[:1, 1:-1], area[-1:, 1:-1]
    smooth = (cv2.blur(rim.astype(np.float32), (3, 3)).reshape(rim.shape) for rim in rims)
    return np.asarray(sum(weight * rim for weight, rim in zip(weights, smooth, strict=True)) / sum(weights))

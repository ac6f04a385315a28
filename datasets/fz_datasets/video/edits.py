"""Makes one pair of twins: picks a track, and paints it out or pastes it in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from fz_datasets.video.camera import Camera
from fz_datasets.video.footage import Footage, Picture, Plane
from fz_datasets.video.plugin import ForgeOptions, Kind
from fz_datasets.video.tracks import Track, follow_mover, invent_track, outlined

NEAREST_DONOR = 6
LARGEST_SHARE = 0.4
PLATE_FRAMES = 9
INPAINTED_SIDE = 48


@dataclass(frozen=True)
class Twins:
    """The same frames with and without a forgery.

    Attributes
    ----------
    mask : (T, H, W), true where the fill outweighs the frame; (T, 1, 1) for an edit of whole frames
    gap : frames by which the forged clip's timestamps jump at its first marked frame
    """

    authentic: list[Picture]
    forged: list[Picture]
    mask: Plane
    gap: int = 0


def make_twins(footage: Footage, kind: Kind, options: ForgeOptions, rng: np.random.Generator) -> Twins | None:
    """None if this draw found no mover or no other time to take from, or if it would alter nothing or too much."""
    total = len(footage.pictures)
    frames = min(options.frames, total)
    on_mover = kind == "insert" or rng.random() >= options.empty
    track = (follow_mover if on_mover else invent_track)(footage.moving, frames, rng)
    if track is None:
        return None
    if rng.random() >= options.whole:
        track = track.shortened(frames * 3 // 4, rng)
    track = outlined(track, rng)
    quiet = _quietest_time(footage.moving, track, options.traffic, rng) if kind in ("shift", "insert") else track.first
    if quiet is None:
        return None
    # An insertion is a removal the other way round: the mover goes into the quiet frames.
    target, donor = (quiet, track.first) if kind == "insert" else (track.first, quiet)
    start = int(rng.integers(max(0, target + len(track.shapes) - frames), min(target, total - frames) + 1))
    middle = track.shapes[len(track.shapes) // 2]
    camera = Camera(footage, centre_of(middle), options, rng)
    if camera.mask(middle).mean() > LARGEST_SHARE:
        return None
    authentic = [camera.picture(index) for index in range(start, start + frames)]
    forged, mask = list(authentic), np.zeros((frames, *camera.size[::-1]), bool)
    backdrop = _backdrop(footage, camera, track, kind, rng) if kind in ("still", "plate") else None
    feather = rng.uniform(*options.feather)
    for step, shape in enumerate(track.shapes):
        at, drawn = target - start + step, camera.mask(shape)
        if drawn.any():
            fill = None if kind == "inpaint" else backdrop or camera.picture(donor + step)
            forged[at] = blend(authentic[at], fill, drawn, feather)
            mask[at] = drawn if not np.array_equal(forged[at][0], authentic[at][0]) else False
    return Twins(authentic, forged, mask) if mask.any() else None


def centre_of(shape: Plane) -> Plane:
    """Its x and y, as shares of the width and height."""
    return np.asarray(np.argwhere(shape).mean(axis=0)[::-1] / shape.shape[::-1])


def _quietest_time(moving: Plane, track: Track, most_traffic: float, rng: np.random.Generator) -> int | None:
    """The first of as many other frames in which least moves along the track; None if it is never about empty."""
    length = len(track.shapes)
    firsts = [first for first in range(len(moving) - length + 1) if abs(first - track.first) >= NEAREST_DONOR]

    def traffic(first: int) -> int:
        return int(np.count_nonzero(moving[first : first + length] & track.shapes))

    first = _least(firsts, traffic, rng)
    return first if first is not None and traffic(first) <= most_traffic * np.count_nonzero(track.shapes) else None


def _least(choices: list[int], cost: Callable[[int], Any], rng: np.random.Generator) -> int | None:
    return min(rng.permutation(choices)[:40].tolist(), key=cost, default=None)


def _backdrop(footage: Footage, camera: Camera, track: Track, kind: Kind, rng: np.random.Generator) -> Picture:
    """The emptiest single frame, or the median of several."""
    path, everything = track.shapes.max(axis=0), list(range(len(footage.pictures)))
    if kind == "still":
        return camera.picture(
            _least(everything, lambda index: np.count_nonzero(footage.moving[index] & path), rng) or 0
        )
    lumas, chromas = zip(*(camera.picture(index) for index in rng.choice(everything, PLATE_FRAMES)), strict=True)
    return np.median(lumas, axis=0).astype(np.uint8), np.median(chromas, axis=0).astype(np.uint8)


def blend(picture: Picture, fill: Picture | None, mask: Plane, feather: float) -> Picture:
    """`fill` under the softened mask; without one, what inpainting makes of the surroundings."""
    x, y, width, height = cv2.boundingRect(mask)
    margin = int(3 * feather) + 8
    left, top = max(0, x - margin) // 2, max(0, y - margin) // 2
    right, bottom = (x + width + margin) // 2, (y + height + margin) // 2
    hard = mask[2 * top : 2 * bottom, 2 * left : 2 * right]
    soft = cv2.GaussianBlur(hard.astype(np.float32), (0, 0), max(feather, 0.1))
    result = picture[0].copy(), picture[1].copy()
    for number, (plane, zoom) in enumerate(zip(result, (2, 1), strict=True)):
        area = np.s_[zoom * top : zoom * bottom, zoom * left : zoom * right]
        every = np.s_[:: 2 // zoom, :: 2 // zoom]
        new = fill[number][area] if fill else _inpainted(plane[area], hard[every])
        plane[area] = cv2.blendLinear(new, plane[area], soft[every], 1 - soft[every])
    return result


def _inpainted(plane: Plane, mask: Plane) -> Plane:
    """Navier-Stokes inpainting on a small copy: its fill is smooth anyway, and its cost grows with the area."""
    if plane.ndim == 3:
        return np.dstack([_inpainted(channel, mask) for channel in cv2.split(plane)])
    shrink = min(1.0, INPAINTED_SIDE / plane.size**0.5)
    size = max(2, round(plane.shape[1] * shrink)), max(2, round(plane.shape[0] * shrink))
    small, hole = (cv2.resize(array, size, interpolation=cv2.INTER_AREA) for array in (plane, mask * np.uint8(255)))
    return cv2.resize(cv2.inpaint(small, hole, 2, cv2.INPAINT_NS), plane.shape[::-1], interpolation=cv2.INTER_CUBIC)

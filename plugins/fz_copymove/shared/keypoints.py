"""Dense keypoints whose descriptors ignore rotation and mirroring.

There is no contrast threshold to speak of: a copy of sky copies its noise, and extrema of noise repeat as well as
corners do. Each level of the pyramid gives its own extrema, so a scaled copy matches across levels.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from fz_copymove.shared.arrays import Bytes, Floats, Ints, Mask, blur, sample

STEP = 2 ** (1 / 3)  # in size, from one level to the next
SIGMA = 1.1  # the blur of every level, in its own pixels
RINGS = ((1.6, 8, 2), (3.1, 12, 3), (4.7, 16, 5), (6.3, 20, 6))  # radius, samples, highest harmonic
MARGIN = 5  # pixels of a level along its rim that have no keypoints
MOST_LEVELS = 11
FAINTEST = 0.004  # grey levels; below this an extremum is rounding error
DIMENSIONS = 26  # of the 40 in a shape; the rest hold mostly noise
WHITENING = 0.2  # 0.5 would give all directions equal variance, and noise too much say
# What makes one unit of a descriptor: tone helps to tell thousands of like shapes apart, but counts so little that a
# brightened copy still matches.
CONTRAST_UNIT, BRIGHTNESS_UNIT, COLOUR_UNIT = 1 / 0.35, 120, 25  # natural logs, grey levels, chroma levels
LEAST_POINTS = 8


@dataclass(frozen=True)
class Pyramid:
    """Ever smaller copies of a picture. A pixel of `levels[k]` spans `scales[k]` pixels of the picture."""

    levels: list[Floats]
    scales: Floats

    def sample(self, level: Ints, points: NDArray[np.complex64]) -> Floats:
        """Values at (n, m) points x + iy of the picture, each row from its own level."""
        values = np.empty(points.shape, np.float32)
        for k in np.unique(level):
            rows = level == k
            own = (points[rows] + (0.5 + 0.5j)) * np.float32(1 / self.scales[k]) - (0.5 + 0.5j)
            values[rows] = sample(self.levels[k], own.real, own.imag)
        return values


@dataclass(frozen=True)
class Keypoints:
    """For each point: its place x + iy, pyramid level and its scale, unit direction, handedness and appearance.

    `shape` is (n, 40), of unit length. `tone` is (n, 4): contrast, brightness and colour, less the picture's means.
    """

    place: NDArray[np.complex64]
    level: Ints
    scale: Floats
    direction: NDArray[np.complex64]
    left_handed: Mask
    shape: Floats
    tone: Floats


def build_pyramid(grey: Floats, *, zoom: int = 0) -> Pyramid:
    """Levels a third of an octave apart, the first enlarged by `zoom` such steps."""
    if zoom:
        grey = np.asarray(cv2.resize(grey, None, fx=STEP**zoom, fy=STEP**zoom, interpolation=cv2.INTER_CUBIC))
    levels = [blur(grey, (SIGMA**2 - (0.4 * STEP**zoom) ** 2) ** 0.5)]
    while len(levels) < MOST_LEVELS and min(levels[-1].shape) > 8 * MARGIN:
        wider = blur(levels[-1], (SIGMA**2 * (STEP**2 - 1) - 1 / 6) ** 0.5)  # bilinear sampling adds the 1/6
        levels.append(np.asarray(cv2.resize(wider, None, fx=1 / STEP, fy=1 / STEP)))
    return Pyramid(levels, (STEP ** (np.arange(len(levels)) - zoom)).astype(np.float32))


def find_keypoints(pyramid: Pyramid, chroma: Floats, allowed: Bytes) -> Keypoints | None:
    """Measure the extrema of every level. `chroma` is (H, W, 2). None for a picture without detail."""
    places, levels, rings = [], [], []
    for k, (image, scale) in enumerate(zip(pyramid.levels, pyramid.scales, strict=True)):
        x, y = find_extrema(image)
        place = (x + 1j * y + (0.5 + 0.5j)) * scale - (0.5 + 0.5j)
        kept = allowed[place.imag.astype(int), place.real.astype(int)].view(bool)
        x, y = x[kept], y[kept]
        if len(x):
            rings.append(sample(image, x[:, None] + _OFFSETS.real, y[:, None] + _OFFSETS.imag))
            places.append(place[kept])
            levels.append(np.full(len(x), k, np.int8))
    if sum(map(len, places)) < LEAST_POINTS:
        return None
    place, values = np.concatenate(places), np.concatenate(rings)
    brightness = values @ np.full(len(_OFFSETS), 1 / len(_OFFSETS), np.float32)
    shape, direction, left_handed = _upright_harmonics(values - brightness[:, None])
    shape, contrast = _unit_rows(shape)
    colour = chroma[place.imag.astype(int), place.real.astype(int)]
    tone = np.column_stack([np.log(contrast) / CONTRAST_UNIT, brightness / BRIGHTNESS_UNIT, colour / COLOUR_UNIT])
    level = np.concatenate(levels)
    return Keypoints(place, level, pyramid.scales[level], direction, left_handed, shape, tone - tone.mean(0))


def whitening(shapes: Floats) -> Floats:
    """A (40, DIMENSIONS) basis that plays down what most of `shapes` share, such as an edge.

    Fit it to one picture to search that, or once to many for an index.
    """
    some = shapes[:: 1 + len(shapes) // 8000].astype(np.float64)
    variances, axes = np.linalg.eigh(some.T @ some / len(some))
    return np.asarray(axes[:, -DIMENSIONS:] / (variances[-DIMENSIONS:] + 1e-3) ** WHITENING, np.float32)


def describe(points: Keypoints, basis: Floats) -> Floats:
    """(n, DIMENSIONS + 4) descriptors, to be compared by distance. The last four columns are the tone."""
    return np.hstack([_unit_rows(points.shape @ basis)[0], points.tone])


def find_extrema(image: Floats, apart: int = 5) -> tuple[Floats, Floats]:
    """x and y, to a fraction of a pixel, of the blobs that are the strongest in a square of `apart` pixels."""
    response = cv2.absdiff(image, blur(image, SIGMA))
    peaks = (response >= cv2.dilate(response, np.ones((apart, apart), np.uint8))) & (response > FAINTEST)
    peaks[:MARGIN] = peaks[-MARGIN:] = peaks[:, :MARGIN] = peaks[:, -MARGIN:] = False
    at, flat, width = np.flatnonzero(peaks), response.ravel(), image.shape[1]
    at = at[(flat[at] > flat[at - 1]) & (flat[at] > flat[at - width])]  # a ruled line is one long tie

    def vertex(stride: int) -> Floats:
        before, after = flat[at - stride], flat[at + stride]
        return np.asarray(0.5 * (after - before) / (2 * flat[at] - before - after + 1e-9))

    return (at % width).astype(np.float32) + vertex(1), (at // width).astype(np.float32) + vertex(width)


def _ring_basis() -> tuple[NDArray[np.complex64], NDArray[np.complex64], Ints]:
    """Sample offsets, the matrix from samples to each ring's harmonics, and the order of each harmonic."""
    turns = np.concatenate([np.exp(2j * np.pi * np.arange(count) / count) for _, count, _ in RINGS])
    radii = np.concatenate([np.full(count, radius) for radius, count, _ in RINGS])
    terms = [(radius, count, order) for radius, count, highest in RINGS for order in range(highest + 1)]
    basis = np.column_stack([(radii == radius) * turns**order / count**0.5 for radius, count, order in terms])
    return (radii * turns).astype(np.complex64), basis.astype(np.complex64), np.array([term[2] for term in terms])


_OFFSETS, _BASIS, _ORDERS = _ring_basis()


def _upright_harmonics(values: Floats) -> tuple[Floats, NDArray[np.complex64], Mask]:
    """Turn each patch until its first harmonic is real, and mirror it until its second points up."""
    harmonics = (values @ _BASIS.view(np.float32)).view(np.complex64)
    direction = harmonics @ (_ORDERS == 1).astype(np.complex64) + np.float32(1e-9)
    direction /= np.abs(direction)
    powers = np.ones((_ORDERS.max() + 1, len(values)), np.complex64)
    for order in range(1, len(powers)):
        powers[order] = powers[order - 1] * direction.conj()
    harmonics *= powers.T[:, _ORDERS]
    left_handed = (harmonics @ (_ORDERS == 2).astype(np.complex64)).imag < 0
    harmonics.imag *= np.where(left_handed, np.float32(-1), np.float32(1))[:, None]
    return harmonics.view(np.float32), direction, left_handed


def _unit_rows(rows: Floats) -> tuple[Floats, Floats]:
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows)) + np.float32(1e-6)
    return rows / lengths[:, None], lengths

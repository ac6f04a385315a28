"""A retoucher's brushes: the clone stamp and the healing brush."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fz_datasets.image.outlines import Mask

Floats = NDArray[np.floating[Any]]
DAB_RADII = (0.12, 0.25)  # as shares of the region's side
HARDNESS = (0.0, 0.6)  # the share of a dab's radius that is fully opaque
RELAXATIONS = 40  # on each level of the membrane's pyramid; within a few per cent of the exact surface


def dabs(depth: Floats, rng: np.random.Generator) -> Floats:
    """The opacity left by going over a region with a soft round brush. `depth` is each pixel's distance inside it."""
    radius = max(2.0, min(rng.uniform(*DAB_RADII) * max(depth.shape), float(depth.max())))
    hardness, uncovered = rng.uniform(*HARDNESS), np.ones(depth.shape, np.float32)
    y, x = np.mgrid[: depth.shape[0], : depth.shape[1]].astype(np.float32)
    centres = np.argwhere(depth >= min(0.8 * radius, depth.max()))
    for row, column in rng.choice(centres, 4 + int(3 * len(centres) / radius**2)):
        inwards = np.clip((1 - np.hypot(x - column, y - row) / radius) / (1 - hardness), 0, 1)
        uncovered *= 1 - inwards**2 * (3 - 2 * inwards)
    return np.asarray((1 - uncovered) * (depth > 0))


def membrane(values: Floats, free: Mask) -> Floats:
    """(H, W, 3) `values`, with those in `free` replaced by the smoothest surface that meets the rest.

    Added to a patch, the membrane of its difference from the ground is Poisson blending (Pérez et al. 2003).
    """
    surface, fixed = values.astype(np.float32), (~free).astype(np.float32)[..., None]
    if min(free.shape) > 4:
        half = (free.shape[1] + 1) // 2, (free.shape[0] + 1) // 2
        sums = cv2.resize(np.dstack([surface * fixed, fixed]), half, interpolation=cv2.INTER_AREA)
        coarse = membrane(sums[..., :3] / np.maximum(sums[..., 3:], 1e-6), sums[..., 3] == 0)
        surface[free] = cv2.resize(coarse, free.shape[::-1])[free]
    neighbours = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], np.float32) / 5
    for _ in range(RELAXATIONS):
        np.copyto(surface, cv2.filter2D(surface, -1, neighbours), where=free[..., None])
    return surface

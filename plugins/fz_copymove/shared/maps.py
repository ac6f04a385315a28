"""Projective maps from one picture to another, or to itself, as 3×3 matrices on (x, y, 1)."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fz_copymove.shared.arrays import Floats, Mask, Window, median

MOST_POINTS = 1000  # of a region; more make a fit slower and no better
LARGEST_STEP, LAST_STEP = 1.5, 0.02  # pixels: a fit moves no further in one step, and stops once it moves less
NEARLY_WHOLE = 0.4  # pixels, in the mean, from a map of whole pixels, within which that is tried too
WHOLE_SLACK = 1.03  # the factor by which its error may be the larger, as it has no freedom to fit noise


def apply(matrix: Floats, points: Floats) -> Floats:
    """Where (n, 2) points go."""
    return np.asarray(cv2.perspectiveTransform(points[None], matrix))[0] if len(points) else points


def translation(x: float, y: float) -> Floats:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1.0]])


def affine_at(matrix: Floats, point: Floats) -> Floats:
    """The affine map that agrees with `matrix` around `point`."""
    target = apply(matrix, point[None])[0]
    linear = (matrix[:2, :2] - np.outer(target, matrix[2, :2])) / max(matrix[2] @ [*point, 1], 1e-3)
    return _affine(linear, target - linear @ point)


def _affine(linear: Floats, shift: Floats) -> Floats:
    matrix = np.eye(3)
    matrix[:2, :2], matrix[:2, 2] = linear, shift
    return matrix


def whole_shift(matrix: Floats) -> bool:
    """Whether the map carries pixels onto pixels, as a plain paste, a flip or a quarter turn does."""
    return all(value.is_integer() for value in map(float, matrix.flat))


def pull(image: NDArray[Any], matrix: Floats, window: Window, *, interpolation: int = cv2.INTER_CUBIC) -> NDArray[Any]:
    """For each pixel of `window`, the value of `image` where the map takes it; 0 outside."""
    rows, columns = window
    size = columns.stop - columns.start, rows.stop - rows.start
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if whole_shift(matrix) else interpolation)
    return np.asarray(cv2.warpPerspective(image, matrix @ translation(columns.start, rows.start), size, flags=flags))


def around(points: Floats, margin: float, shape: tuple[int, ...]) -> Window:
    """The window that holds (n, 2) points with a margin, cut to the picture."""
    rows, columns = (
        slice(int(min(max(along.min() - margin, 0), side - 1)), int(min(max(along.max() + margin + 1, 1), side)))
        for along, side in zip(points.T[::-1], shape, strict=False)
    )
    return rows, columns


def origin(window: Window) -> Floats:
    return np.array([window[1].start, window[0].start], float)


def mask_points(mask: Mask, window: Window, most: int = MOST_POINTS) -> Floats:
    """(n, 2) picture coordinates of up to `most` evenly spread pixels of a mask that lies in `window`."""
    at = np.flatnonzero(mask)
    if len(at) > most:
        at = at[np.arange(most) * (len(at) - 1) // (most - 1)]
    return np.asarray(np.column_stack(np.divmod(at, mask.shape[1])[::-1]) + origin(window))


def rewindow(mask: Mask, old: Window, new: Window) -> Mask:
    """A mask that lies in one window, as seen through another."""
    moved = pull(mask.view(np.uint8), translation(*-origin(old)), new)
    return moved.view(bool)


def refine(
    image: Floats, twin_image: Floats, matrix: Floats, points: Floats, *, steps: int = 3
) -> tuple[Floats, float]:
    """Fit the map into `twin_image`, and a gain, to the pixels of `image` at `points` by robust Gauss-Newton steps.

    Returns the matrix, rounded to whole pixels if that fits as well, and the gain from the twin to the points.
    """
    centre, reach = points.mean(0), max(float(points.std(0).max()), 4.0)
    to_unit = np.diag([1 / reach, 1 / reach, 1]) @ translation(*-centre)
    x, y = ((points - centre) / reach).T

    cross = points + _CROSS[:, None]
    own, right, left, below, above = _detail(image, cross[:, None] + _HALF_STEPS[:, None])
    dx, dy = right - left, below - above
    radial = dx * x + dy * y
    design = np.stack([dx * x, dx * y, dx, dy * x, dy * y, dy, -radial * x, -radial * y, own])
    # Perspective is held back on small regions, where it would only fit noise.
    damping = np.diag([0.002, 0.002, 0.001, 0.002, 0.002, 0.001, *[0.002 + (10 / reach) ** 4] * 2, 0])
    expected = 0.05 * (dx * dx + dy * dy) + 0.02

    def twin_under(candidate: Floats) -> Floats:
        return _detail(twin_image, apply(candidate, cross.reshape(-1, 2)).reshape(cross.shape))

    gain = 1.0
    for _ in range(steps):
        twin = twin_under(matrix)
        error = (twin - gain * own) ** 2
        typical = 3 * median(error) + expected
        weighted = design * (typical / (typical + error) ** 2)
        normal = weighted @ design.T
        step = np.linalg.solve(normal + damping * (normal[2, 2] + normal[5, 5]) + 1e-9 * np.eye(9), weighted @ twin)
        gain = float(np.clip(step[8], 0.3, 3))
        move = np.clip(step[:8] / gain, -LARGEST_STEP, LARGEST_STEP)
        matrix = matrix @ np.linalg.solve((np.eye(3) + np.append(move, 0).reshape(3, 3) / reach) @ to_unit, to_unit)
        matrix /= matrix[2] @ [*centre, 1]
        if np.abs(move).max() < LAST_STEP:
            break

    linear = np.rint(affine_at(matrix, centre)[:2, :2])
    whole = _affine(linear, np.rint(apply(matrix, centre[None])[0] - linear @ centre))
    if np.abs(apply(whole, points) - apply(matrix, points)).mean() < NEARLY_WHOLE:
        fitted, rounded = (np.abs(twin_under(one) - gain * own).mean() for one in (matrix, whole))
        if rounded < WHOLE_SLACK * fitted and abs(np.linalg.det(linear)) == 1:
            matrix = whole
    return matrix, 1 / gain


def _detail(image: Floats, crosses: Floats) -> Floats:
    """Values at the middle of (5, ..., n, 2) crosses less the mean at their arms, so that shading drops out."""
    places = crosses.astype(np.float32).reshape(-1, *crosses.shape[-2:])
    # Bilinear sampling would bias the gain.
    values = np.reshape(cv2.remap(image, places, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE), crosses.shape[:-1])
    return np.asarray(values[0] - np.float32(0.25) * (values[1] + values[2] + values[3] + values[4]))


_CROSS = np.array([[0, 0], [3, 0], [-3, 0], [0, 3], [0, -3]], float)
_HALF_STEPS = _CROSS / 6

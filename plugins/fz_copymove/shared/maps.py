"""Projective maps from one picture to another, or to itself, as 3×3 matrices on (x, y, 1)."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fz_copymove.shared.arrays import Floats, Mask, Window, sample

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
    return np.vstack([np.column_stack([linear, target - linear @ point]), [0, 0, 1]])


def whole_shift(matrix: Floats) -> bool:
    """Whether the map carries pixels onto pixels, as a plain paste, a flip or a quarter turn does."""
    return bool(np.array_equal(matrix, np.rint(matrix)))


def pull(image: NDArray[Any], matrix: Floats, window: Window, *, interpolation: int = cv2.INTER_CUBIC) -> NDArray[Any]:
    """For each pixel of `window`, the value of `image` where the map takes it; 0 outside."""
    rows, columns = window
    size = columns.stop - columns.start, rows.stop - rows.start
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if whole_shift(matrix) else interpolation)
    return np.asarray(cv2.warpPerspective(image, matrix @ translation(columns.start, rows.start), size, flags=flags))


def around(points: Floats, margin: float, shape: tuple[int, ...]) -> Window:
    """The window that holds (n, 2) points with a margin, cut to the picture."""
    left, top = np.clip(points.min(0) - margin, 0, [shape[1] - 1, shape[0] - 1]).astype(int)
    right, bottom = np.clip(points.max(0) + margin + 1, 1, [shape[1], shape[0]]).astype(int)
    return slice(int(top), int(bottom)), slice(int(left), int(right))


def origin(window: Window) -> Floats:
    return np.array([window[1].start, window[0].start], float)


def mask_points(mask: Mask, window: Window, most: int = MOST_POINTS) -> Floats:
    """(n, 2) picture coordinates of up to `most` evenly spread pixels of a mask that lies in `window`."""
    at = np.flatnonzero(mask)
    at = at[np.linspace(0, len(at) - 1, min(most, len(at))).astype(int)]
    return np.asarray(np.column_stack([at % mask.shape[1], at // mask.shape[1]]) + origin(window))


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
    own = _detail(image, cross)
    dx, dy = (_detail(image, cross + half) - _detail(image, cross - half) for half in np.eye(2) / 2)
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
        typical = 3 * np.median(error) + expected
        weighted = design * (typical / (typical + error) ** 2)
        normal = weighted @ design.T
        step = np.linalg.solve(normal + damping * (normal[2, 2] + normal[5, 5]) + 1e-9 * np.eye(9), weighted @ twin)
        gain = float(np.clip(step[8], 0.3, 3))
        move = np.clip(step[:8] / gain, -LARGEST_STEP, LARGEST_STEP)
        matrix = (
            matrix
            @ np.linalg.inv(to_unit)
            @ np.linalg.inv(np.eye(3) + np.append(move, 0).reshape(3, 3) / reach)
            @ to_unit
        )
        matrix /= matrix[2] @ [*centre, 1]
        if np.abs(move).max() < LAST_STEP:
            break

    linear = np.rint(affine_at(matrix, centre)[:2, :2])
    whole = np.vstack([np.column_stack([linear, np.rint(apply(matrix, centre[None])[0] - linear @ centre)]), [0, 0, 1]])
    if np.abs(apply(whole, points) - apply(matrix, points)).mean() < NEARLY_WHOLE:
        fitted, rounded = (np.abs(twin_under(one) - gain * own).mean() for one in (matrix, whole))
        if rounded < WHOLE_SLACK * fitted and abs(np.linalg.det(linear)) == 1:
            matrix = whole
    return matrix, 1 / gain


def _detail(image: Floats, crosses: Floats) -> Floats:
    """Values at the middle of (5, n, 2) crosses less the mean at their arms, so that shading drops out."""
    values = sample(image, crosses[..., 0], crosses[..., 1], cv2.INTER_CUBIC)  # bilinear would bias the gain
    return np.asarray(values[0] - values[1:].mean(0))


_CROSS = np.array([[0, 0], [3, 0], [-3, 0], [0, 3], [0, -3]], float)

"""Lays a picture over its preview, which may be turned, mirrored, padded, stretched or cropped."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]
Map = NDArray[np.float64]
"""3×3, from (x, y, 1) at the centres of the preview's pixels to the picture's."""

GUESS_SIDE = 32  # pixels; layouts are ranked at this size
SURE_CORRELATION = 0.97  # below it, the usual layouts may have missed a crop, so keypoints are tried too
LEAST_CORRELATION = 0.6  # below it, the two do not show the same thing
LEAST_MATCHES = 8
AMBIGUITY = 0.8  # Lowe's ratio of the nearest match to the next
SCALES = (0.1, 50)  # picture pixels to one of the preview; a map beyond these has collapsed


@dataclass(frozen=True)
class Alignment:
    """`preview` has been turned to match the picture."""

    preview: Pixels
    matrix: Map
    turned: bool
    correlation: float = 0.0


def resized(pixels: Pixels, scale: float) -> Pixels:
    """Reduced by averaging, and never enlarged."""
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA) if scale < 1 else pixels


def stretch(source: Pixels, target: Pixels) -> Map:
    """The map that takes the whole of one picture onto the whole of another."""
    return _centred(source, target, target.shape[1] / source.shape[1], target.shape[0] / source.shape[0])


def scale_of(matrix: Map) -> float:
    return float(np.sqrt(abs(np.linalg.det(matrix))))


def laid_over(picture: Pixels, matrix: Map, preview: Pixels) -> tuple[Pixels, NDArray[np.bool_]]:
    """The picture as the preview would show it, and where it covers the preview."""
    near = resized(picture, 1 / scale_of(matrix))
    affine, size = (stretch(picture, near) @ matrix)[:2], preview.shape[1::-1]
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    covered = cv2.warpAffine(np.full(near.shape[:2], 255, np.uint8), affine, size, flags=flags) > 127
    return cv2.warpAffine(near, affine, size, flags=flags, borderMode=cv2.BORDER_REPLICATE), covered


def align(picture: Pixels, preview: Pixels) -> Alignment | None:
    """None if no layout makes the two RGB pictures alike."""
    grey = _grey(picture)
    best = _refined(grey, _best_layout(grey, preview))
    for mirrored in (False, True):
        if best.correlation < SURE_CORRELATION and (guess := _by_keypoints(grey, preview, mirrored)):
            best = max(best, _refined(grey, guess), key=lambda one: one.correlation)
    return best if best.correlation >= LEAST_CORRELATION else None


def _grey(pixels: Pixels) -> Pixels:
    return cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_RGB2GRAY)


def _turned(pixels: Pixels, quarters: int, mirrored: bool) -> Pixels:
    return np.ascontiguousarray(np.rot90(pixels[:, ::-1] if mirrored else pixels, quarters))


def _centred(source: Pixels, target: Pixels, across: float, down: float) -> Map:
    (x, y), (u, v) = ((np.array(one.shape[1::-1]) - 1) / 2 for one in (source, target))
    return np.array([[across, 0, u - across * x], [0, down, v - down * y], [0, 0, 1]])


def _layouts(preview: Pixels, picture: Pixels) -> Iterator[Map]:
    """A preview of another shape is stretched, has bars, or is cropped."""
    yield (whole := stretch(preview, picture))
    for scale in whole.diagonal()[:2].tolist():
        yield _centred(preview, picture, scale, scale)


def _best_layout(grey: Pixels, preview: Pixels) -> Alignment:
    small_picture, small = (resized(one, GUESS_SIDE / max(one.shape)) for one in (grey, _grey(preview)))
    guesses = []
    for quarters, mirrored in np.ndindex(4, 2):
        turned = _turned(small, quarters, bool(mirrored))
        for number, matrix in enumerate(_layouts(turned, small_picture)):
            laid, covered = laid_over(small_picture, matrix, turned)
            guesses.append((-correlation(laid[covered], turned[covered]), quarters, bool(mirrored), number))
        if -min(guesses)[0] > SURE_CORRELATION:
            break
    _, quarters, is_mirrored, number = min(guesses)
    turned = _turned(preview, quarters, is_mirrored)
    return Alignment(turned, [*_layouts(turned, grey)][number], bool(quarters or is_mirrored))


def correlation(first: Pixels, second: Pixels) -> float:
    if not first.size:
        return 0.0
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6))


def _by_keypoints(grey: Pixels, preview: Pixels, mirrored: bool) -> Alignment | None:
    turned, sift = _turned(preview, 0, mirrored), cv2.SIFT.create(400, contrastThreshold=0.02)
    near = resized(grey, 1.5 * max(preview.shape) / max(grey.shape))
    (own, own_looks), (others, other_looks) = (sift.detectAndCompute(one, None) for one in (_grey(turned), near))
    if min(len(own), len(others)) < LEAST_MATCHES:
        return None
    pairs = cv2.BFMatcher().knnMatch(own_looks, other_looks, 2)
    matches = [best for best, rival in pairs if best.distance < AMBIGUITY * rival.distance]
    if len(matches) < LEAST_MATCHES:
        return None
    sources = np.array([own[match.queryIdx].pt for match in matches])
    affine, fitting = cv2.estimateAffine2D(sources, np.array([others[match.trainIdx].pt for match in matches]))
    if affine is None or fitting.sum() < LEAST_MATCHES:
        return None
    matrix = stretch(near, grey) @ np.vstack([affine, (0, 0, 1)])
    return Alignment(turned, matrix, mirrored or abs(affine[0, 1]) > 0.02 * affine[0, 0])


def _refined(grey: Pixels, guess: Alignment) -> Alignment:
    """By enhanced correlation (Evangelidis and Psarakis, 2008), which is blind to brightness and contrast."""
    if not SCALES[0] < scale_of(guess.matrix) < SCALES[1]:
        return guess
    target, near = _grey(guess.preview), resized(grey, 1 / scale_of(guess.matrix))
    to_near, matrices = stretch(grey, near), [guess.matrix]
    inner = np.pad(np.ones_like(near[2:-2, 2:-2]), 2)  # beyond it, a preview's bars bleed in
    start, until = (
        (to_near @ guess.matrix)[:2].astype(np.float32),
        (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 25, 1e-4),
    )
    try:
        affine = cv2.findTransformECC(target, near, start, cv2.MOTION_AFFINE, until, inner, 3)[1]
        matrices.append(np.linalg.inv(to_near) @ np.vstack([affine, (0, 0, 1)]))
    except cv2.error:  # it diverged, as it does on a blank
        pass
    scored = []
    for matrix in matrices:
        if SCALES[0] < scale_of(matrix) < SCALES[1]:
            laid, covered = laid_over(grey, matrix, target)
            laid, smooth = (cv2.GaussianBlur(one, (0, 0), 1) for one in (laid, target))  # against aliasing
            scored.append(Alignment(guess.preview, matrix, guess.turned, correlation(laid[covered], smooth[covered])))
    return max(scored, key=lambda one: one.correlation)

"""A picture prepared for the search: its planes at the working size, and how unlike itself each place is."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

import fz
from fz_copymove.shared.arrays import Bytes, Floats, Mask, Window, blur, dilate, filled_in, local_mean, local_variance

LEAST_SIDE, LONGEST_SIDE = 16, 16_000  # pixels at the working size
FULL_SIZE, LARGEST = 4_200_000, 6_600_000  # pixels: the most that are searched unreduced, and the most after reducing
ROUNDING = 0.015  # the variance that rounding to whole grey levels leaves in a band
FRINGE = 2  # pixels around what is drawn that its soft edge and its compression reach
SHADING = 7  # pixels a side; a healing brush adds a surface that equals its own mean over any square
LEVELLING = 0.35  # what taking the shading out lowers a misfit by, between strangers
LEAST_SEEN = 0.3  # the share of a window that must be visible for a misfit to be measured there

Detail = Literal["fine", "coarse", "levelled"]  # the last is the fine, with the residual's slow shading taken out


@dataclass(frozen=True)
class Band:
    """The picture at one blur. `slip` is the least local variance of it minus itself moved by a few pixels.

    A map fits a place only if it leaves much less than `slip`. That is never so on flat areas and straight edges,
    which fit anywhere.
    """

    image: Floats
    slip: Floats
    sigma: float
    window: int

    def misfit(self, residual: Floats, where: Window, seen: Mask | None = None) -> Floats:
        """Log of the residual's local variance over `slip`: about 0 by chance, far below for a copy.

        Only the pixels in `seen` count. A place with too few of them is taken to fit as its surroundings do.
        """
        if seen is None:
            return np.log((local_variance(residual, self.window) + ROUNDING) / (self.slip[where] + ROUNDING))
        share = local_mean(seen.astype(np.float32), self.window) + np.float32(1e-6)
        mean, square = (local_mean(power * seen, self.window) / share for power in (residual, residual**2))
        misfit = np.log((np.maximum(square - mean**2, 0) + ROUNDING) / (self.slip[where] + ROUNDING))
        measured = share > LEAST_SEEN
        return filled_in(misfit, measured) if measured.any() else np.zeros_like(misfit)

    def levelled_misfit(self, residual: Floats, where: Window, seen: Mask | None = None) -> Floats:
        """`misfit`, blind to the shading that a healing brush adds."""
        residual = residual if seen is None else filled_in(residual, seen)
        return self.misfit(residual - local_mean(residual, SHADING), where, seen) + np.float32(LEVELLING)


def make_band(grey: Floats, *, sigma: float, shift: int, window: int) -> Band:
    image, diagonal = blur(grey, sigma), round(0.7 * shift)
    height, width = image.shape
    padded = cv2.copyMakeBorder(image, shift, shift, shift, shift, cv2.BORDER_REFLECT_101)

    def moved(dx: int, dy: int) -> Floats:
        return np.asarray(padded[shift + dy : shift + dy + height, shift + dx : shift + dx + width])

    slip = np.full_like(image, np.inf)
    for dx, dy in ((shift, 0), (0, shift), (diagonal, diagonal), (-diagonal, diagonal)):
        step = moved(dx - dx // 2, dy - dy // 2) - moved(-(dx // 2), -(dy // 2))
        np.minimum(slip, local_variance(step, window) * np.float32(shift**2 / (dx * dx + dy * dy)), out=slip)
    return Band(image, slip, sigma, window)


def make_fine_band(grey: Floats) -> Band:
    return make_band(grey, sigma=0.75, shift=2, window=7)


@dataclass(frozen=True, eq=False)
class Scene:
    """`grey` is centred on 0, so that its squares keep their precision. `chroma` is (H, W, 2).

    `allowed` is 0 in the boxes that the user leaves out, and 1 elsewhere. `drawn` marks overlays, if there are any:
    the planes are smooth there, and a region may pass under them but draws no support from them.
    """

    grey: Floats
    chroma: Floats
    allowed: Bytes
    drawn: Mask | None = None

    @cached_property
    def searched(self) -> Bytes:
        """1 where a keypoint may lie."""
        return self.allowed if self.drawn is None else self.allowed & ~dilate(self.drawn, FRINGE)

    def band(self, detail: Detail) -> Band:
        return self.coarse if detail == "coarse" else self.fine

    @cached_property
    def ground(self) -> float:
        """The median grey, which on a page is that of the paper."""
        return float(np.median(self.grey[::5, ::5]))

    @cached_property
    def fine(self) -> Band:
        return make_fine_band(self.grey)

    @cached_property
    def coarse(self) -> Band:
        """For matches whose fine detail is lost to noise or compression."""
        return make_band(self.grey, sigma=1.6, shift=4, window=13)


def reduction_for(height: int, width: int) -> int:
    """The whole factor by which a picture is reduced. Few cameras resolve detail at the last factor of two."""
    if height * width <= FULL_SIZE and max(height, width) <= LONGEST_SIDE:
        return 1
    return max(2, math.ceil((height * width / LARGEST) ** 0.5), math.ceil(max(height, width) / LONGEST_SIDE))


def _reduced(pixels: Bytes, reduction: int) -> Floats:
    """Blurred first and never rounded, so that a copy reduces alike whether it was moved by an odd or even distance."""
    height, width = pixels.shape[0] // reduction, pixels.shape[1] // reduction
    # A box as wide as the reduction, on a blur, anchored so that each result lies at the middle of its block.
    kernel = np.convolve(
        np.ones(reduction) / reduction, cv2.getGaussianKernel(2 * reduction + 1, 0.42 * reduction)[:, 0]
    )
    planes = np.empty((height, width, 3), np.float32)
    for top in range(0, height, 128):  # in bands, to spare memory
        start = max(top - 1, 0) * reduction
        band = cv2.sepFilter2D(
            pixels[start : (top + 129) * reduction], cv2.CV_32F, kernel, kernel, anchor=(reduction,) * 2
        )
        rows = planes[top : top + 128]
        rows[:] = band[top * reduction - start :: reduction, ::reduction][: len(rows), :width]
    return planes


def make_scene(pixels: Bytes, ignore: Iterable[fz.Box] = (), drawn: Mask | None = None) -> Scene:
    """From (H, W, 3) RGB and an (H, W) mask of overlays, both reduced by `reduction_for` their size."""
    reduction = reduction_for(*pixels.shape[:2])
    height, width = pixels.shape[0] // reduction, pixels.shape[1] // reduction
    planes = pixels.astype(np.float32) if reduction == 1 else _reduced(pixels, reduction)
    grey = cv2.transform(planes, np.array([[0.299, 0.587, 0.114, -128]]))
    chroma = cv2.transform(planes, np.array([[0.5, -0.419, -0.081], [-0.169, -0.331, 0.5]]))
    allowed = np.ones((height, width), np.uint8)
    for x, y, w, h in ignore:
        allowed[y // reduction : -(-(y + h) // reduction), x // reduction : -(-(x + w) // reduction)] = 0
    if drawn is None or not drawn.any():
        return Scene(np.asarray(grey), np.asarray(chroma), allowed)
    hidden = dilate(np.ascontiguousarray(drawn[::reduction, ::reduction][:height, :width]), FRINGE)
    return Scene(filled_in(np.asarray(grey), ~hidden), filled_in(np.asarray(chroma), ~hidden), allowed, hidden)

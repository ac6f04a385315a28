"""Brings any depth and channel layout to 8-bit RGB, so that lossless forms of a picture give equal pixels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fz.errors import MediaError

Pixels = NDArray[np.uint8]
FEWEST_LEVELS = 64
SAMPLED_VALUES = 1e6  # enough to find a range


def to_rgb(array: NDArray[Any]) -> Pixels:
    """(H, W) or (H, W, 1 to 4) numbers of any type, alpha last, to (H, W, 3) uint8."""
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or not 1 <= array.shape[2] <= 4 or not array.size or array.dtype.kind not in "buif":
        raise MediaError(f"A picture is numbers of shape (height, width[, 1 to 4]), not {array.dtype} {array.shape}.")
    if array.shape[2] in (2, 4):
        colour = _without_alpha(to_8_bits(array[..., :-1]), array[..., -1:])
    else:
        colour = to_8_bits(array)
    return np.repeat(colour, 3, axis=2) if colour.shape[2] == 1 else np.ascontiguousarray(colour)


def _without_alpha(colour: Pixels, alpha: NDArray[Any]) -> Pixels:
    if alpha.min() == alpha.max():
        return colour
    if (colour == colour[0, 0]).all():  # a stencil: the picture is in the alpha channel
        return ~to_8_bits(alpha)
    # What lies under fully clear pixels is never displayed, and encoders smear it at will.
    return np.where(alpha == 0, np.uint8(255), colour)


def to_8_bits(array: NDArray[Any]) -> Pixels:
    """Scale by the nominal range of the data, or stretch it where that range would flatten the content."""
    if array.dtype == np.uint8:
        return array
    if array.dtype == bool:
        return array.astype(np.uint8) * np.uint8(255)
    if array.dtype.kind == "f":
        array = np.nan_to_num(array, posinf=0, neginf=0)
    step = max(1, int((array.size / SAMPLED_VALUES) ** 0.5))
    sample, nominal = array[::step, ::step], _nominal(array)
    content = _content(sample)
    low, high = np.percentile(sample[content], [0.1, 99.9])  # a few hot pixels must not set the range
    if nominal is not None:
        typical = content & (sample >= low) & (sample <= high)
        kept, held = (len(np.unique(values[typical])) for values in (nominal[::step, ::step], sample))
        if high <= low or kept >= min(FEWEST_LEVELS, held):
            return nominal
    if high <= low:
        low, high = float(array.min()), float(array.max())
    share = (np.clip(array, low, high, dtype=float) - low) / (high - low or 1)
    stretched: Pixels = np.rint(share * 255).astype(np.uint8)
    return stretched


def _content(sample: NDArray[Any]) -> NDArray[np.bool_]:
    """All but what was written in: a no-data value, a white bar or lettering, with their smoothed edges.

    Such values are the lowest or the highest, or fill flat areas, which a sensor's noise never leaves.
    """
    import cv2

    written = (sample == sample.min()) | (sample == sample.max())
    written[1:, 1:] |= (sample[1:, 1:] == sample[:-1, 1:]) & (sample[1:, 1:] == sample[1:, :-1])
    near = cv2.dilate(written.all(axis=2).astype(np.uint8), np.ones((3, 3), np.uint8))
    content: NDArray[np.bool_] = ~written & (near == 0)[..., None]
    return content if content.sum() >= FEWEST_LEVELS else np.ones_like(content)  # a drawing is all written


def _nominal(array: NDArray[Any]) -> Pixels | None:
    top = array.max()
    if array.min() < 0 or top > (255 if array.dtype.kind == "f" else 65535):
        return None
    if array.dtype.kind == "f":
        scaled = np.rint(array * np.float32(255 if top <= 1 else 1))
    else:  # cameras store 10, 12 or 14 bits in 16 without saying so
        scaled = array >> next(bits - 8 for bits in (8, 10, 12, 14, 16) if int(top) < 1 << bits)
    pixels: Pixels = scaled.astype(np.uint8)
    return pixels

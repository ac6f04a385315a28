"""The array types and the few filters that every stage uses."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import fz

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Window = tuple[slice, slice]
"""Rows and columns of a picture."""

REMAP_ROWS = 32_000  # OpenCV addresses a map's rows with 16 bits


def blur(image: NDArray[Any], sigma: float) -> Floats:
    side = 2 * int(2.5 * sigma + 0.5) + 1
    return np.asarray(cv2.GaussianBlur(image, (side, side), sigma))


def local_mean(image: NDArray[Any], side: int) -> Floats:
    return np.asarray(cv2.boxFilter(image, cv2.CV_32F, (side, side)))


def local_variance(image: Floats, side: int) -> Floats:
    squares, mean = local_mean(image * image, side), local_mean(image, side)
    squares -= np.square(mean, out=mean)
    return np.maximum(squares, 0, out=squares)


def sample(image: Floats, x: Floats, y: Floats, interpolation: int = cv2.INTER_LINEAR) -> Floats:
    """Values of `image` at coordinates of shape (n, m)."""
    x, y = x.astype(np.float32, copy=False), y.astype(np.float32, copy=False)
    if len(x) <= REMAP_ROWS:
        return np.asarray(cv2.remap(image, x, y, interpolation, None, cv2.BORDER_REPLICATE))
    chunks = [slice(row, row + REMAP_ROWS) for row in range(0, len(x), REMAP_ROWS)]
    return np.concatenate([sample(image, x[c], y[c], interpolation) for c in chunks])


def quantile(values: NDArray[Any], share: float) -> Any:
    """numpy's, along the first axis, without the checks that take most of its time on a few hundred values."""
    return quantiles(values, [share])[0]


def quantiles(values: NDArray[Any], shares: Iterable[float]) -> Floats:
    ordered, last = np.sort(values, 0), len(values) - 1
    places = (divmod(share * last, 1) for share in shares)
    return np.array([(1 - rest) * ordered[int(at)] + rest * ordered[min(int(at) + 1, last)] for at, rest in places])


def median(values: NDArray[Any]) -> Any:
    return quantile(values, 0.5)


def resized(array: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    """To (width, height), and always a copy. A mask keeps every mark."""
    if array.dtype == bool:
        return resized(array.view(np.uint8) * np.uint8(255), size) > 0
    while array.shape[1] >= 4 * size[0] and array.shape[0] >= 4 * size[1]:  # halving is by far the quickest
        array = cv2.resize(array, (array.shape[1] // 2, array.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    smaller = size[0] <= array.shape[1] and size[1] <= array.shape[0]
    return np.asarray(cv2.resize(array, size, interpolation=cv2.INTER_AREA if smaller else cv2.INTER_LINEAR))


def dilate(mask: Mask, radius: int) -> Mask:
    """Grow a mask by a disc, or shrink it if `radius` is negative."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * abs(radius) + 1,) * 2)
    return np.asarray((cv2.dilate if radius > 0 else cv2.erode)(mask.view(np.uint8), disc)).view(bool)


def fill_holes(mask: Mask) -> Mask:
    outlines = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return np.asarray(cv2.drawContours(np.zeros(mask.shape, np.uint8), outlines, -1, 1, cv2.FILLED)).view(bool)


def parts_touching(mask: Mask, anchor: Mask) -> Mask:
    """The connected parts of `mask` that overlap `anchor`."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    kept = np.zeros(count, bool)
    kept[np.asarray(labels, np.int32)[anchor]] = True
    kept[0] = False
    return kept.take(np.asarray(labels, np.int32))


def window_of(box: fz.Box) -> Window:
    x, y, width, height = box
    return slice(y, y + height), slice(x, x + width)


def windows_meet(one: Window, other: Window) -> bool:
    return all(a.start < b.stop and b.start < a.stop for a, b in zip(one, other, strict=True))


def inner_share(box: fz.Box, other: fz.Box) -> float:
    """The share of `box` that lies within `other`."""
    width, height = (min(box[i] + box[i + 2], other[i] + other[i + 2]) - max(box[i], other[i]) for i in (0, 1))
    return max(width, 0) * max(height, 0) / (box[2] * box[3])


def filled_in(image: Floats, known: Mask) -> Floats:
    """A copy of (H, W[, channels]) in which what is not `known` is a smooth blend of what is, nearby."""
    if known.all() or not known.any():
        return image
    weight = known.astype(np.float32)
    weighted = image * (weight if image.ndim == 2 else weight[..., None])
    return np.where(known if image.ndim == 2 else known[..., None], image, _spread(weighted, weight))


def _spread(weighted: Floats, weight: Floats) -> Floats:
    """Push-pull interpolation (Gortler et al. 1996): where a level knows little, the next coarser one fills in."""
    share = weight if weighted.ndim == 2 else weight[..., None]
    if weight.min() > 0.02 or max(weight.shape) <= 2:
        return weighted / (share + np.float32(1e-12))
    coarse = cv2.resize(_spread(np.asarray(cv2.pyrDown(weighted)), np.asarray(cv2.pyrDown(weight))), weight.shape[::-1])
    return np.asarray((weighted + np.float32(0.05) * coarse) / (share + np.float32(0.05)))

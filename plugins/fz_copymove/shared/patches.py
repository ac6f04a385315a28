"""Compares small patches with their twins, frequency band by frequency band."""

from dataclasses import dataclass

import cv2
import numpy as np

from fz_copymove.shared.arrays import Floats
from fz_copymove.shared.maps import whole_shift

SIDE = 8  # pixels, as in JPEG
BANDS = ("edges", "coarse", "medium", "fine")
FLOOR = 0.02  # the energy that rounding to whole grey levels leaves in a band

_V, _U = np.divmod(np.arange(SIDE * SIDE), SIDE)
_GRID = (_U - SIDE // 2 + 1j * (_V - SIDE // 2)).astype(np.complex64)
_COSINES = cv2.dct(np.eye(SIDE, dtype=np.float32), flags=cv2.DCT_ROWS)
_DCT = np.kron(_COSINES, _COSINES)
_MIXED = (_U > 0) & (_V > 0)
# Upright edges, which any façade repeats, fall in the first band alone. The last holds little but noise.
_BANDS = np.column_stack(
    [
        ~_MIXED & (_U + _V > 0),
        *(_MIXED & (low <= _U + _V) & (high > _U + _V) for low, high in ((2, 5), (5, 8), (8, 15))),
    ]
).astype(np.float32)
_BANDS /= _BANDS.sum(0)


def cut_patches(image: Floats, centres: Floats, matrix: Floats) -> Floats:
    """(n, 64[, channels]) values on the pixel grid around each centre, which is a whole pixel, after the map."""
    places = cv2.perspectiveTransform(
        (centres.astype(np.float32, order="C").view(np.complex64) + _GRID)[..., None].view(np.float32), matrix
    )
    interpolation = cv2.INTER_NEAREST if whole_shift(matrix) else cv2.INTER_CUBIC
    return np.asarray(cv2.remap(image, places, None, interpolation, None, cv2.BORDER_REPLICATE))


@dataclass(frozen=True)
class Comparison:
    """(n, 4) for n patches in 4 bands: log energy of each side, log energy of their difference, and agreement.

    Agreement is Fisher's transform of the correlation: 0 for strangers, about 3 for exact copies.
    """

    energy: Floats
    twin_energy: Floats
    residual: Floats
    agreement: Floats


def compare(own: Floats, twin: Floats) -> Comparison:
    a, b = own @ _DCT, twin @ _DCT
    aa, bb, ab = ((one * other) @ _BANDS for one, other in ((a, a), (b, b), (a, b)))
    agreement = np.arctanh(0.997 * ab / np.sqrt((aa + FLOOR / 4) * (bb + FLOOR / 4)))
    return Comparison(np.log(aa + FLOOR), np.log(bb + FLOOR), np.log(np.abs(aa + bb - 2 * ab) + FLOOR), agreement)


def local_fit(own: Floats, twin: Floats) -> tuple[Floats, Floats, Floats]:
    """Let each patch shift, brighten and blur by itself: (n,) shift in pixels, (n,) gain, (n,) log residual left.

    Two real objects differ by parallax and lighting, which this removes. A copy has none to remove.
    """
    mean = ((own + twin) / 2).reshape(-1, SIDE, SIDE)
    inner, left, right, up, down = (
        mean[:, 1 + dy : SIDE - 1 + dy, 1 + dx : SIDE - 1 + dx] for dx, dy in ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))
    )
    difference = (own - twin).reshape(-1, SIDE, SIDE)[:, 1:-1, 1:-1]
    terms = np.stack([(right - left) / 2, (down - up) / 2, inner, left + right + up + down - 4 * inner, difference], 1)
    terms = terms.reshape(len(own), 5, -1).astype(np.float64)
    terms -= terms.mean(2, keepdims=True)
    products = terms @ terms.transpose(0, 2, 1) / terms.shape[2]
    ridge = (0.05 + 0.01 * (products[:, 0, 0] + products[:, 1, 1]))[:, None, None] * np.eye(4)
    fit = np.linalg.solve(products[:, :4, :4] + ridge, products[:, :4, 4:])[..., 0]
    left_over = products[:, 4, 4] - (fit * products[:, :4, 4]).sum(1)
    return np.hypot(fit[:, 0], fit[:, 1]), fit[:, 2], np.log(left_over + FLOOR)

"""What both networks share: the size of a frame as they see it, its cells, and how a frame's logits are summed up."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

Grey = NDArray[np.uint8]
Logits = NDArray[np.float32]

CELL = 8
"""Pixels along the side of a cell, for which a network gives a logit."""
PEAK_CELLS = 4
MOST_PIXELS = 864 * 486


def working_size(width: int, height: int, most_pixels: int | None = None) -> tuple[int, int]:
    """Frames over about 480p are reduced: a network must see a mover whole, with its shadow and reflection."""
    factor = max(math.sqrt(width * height / (most_pixels or MOST_PIXELS)), 1)
    return max(round(width / factor), 1), max(round(height / factor), 1)


def at_working_size(grey: Grey) -> Grey:
    return resized(grey, working_size(grey.shape[1], grey.shape[0]))


def resized(grey: Grey, size: tuple[int, int]) -> Grey:
    return grey if size == grey.shape[::-1] else np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA))


def halved(grey: Grey) -> Grey:
    return np.asarray(cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)


def in_whole_cells(grey: NDArray[Any]) -> Grey:
    height, width = grey.shape
    return np.asarray(cv2.copyMakeBorder(grey, 0, -height % CELL, 0, -width % CELL, cv2.BORDER_REPLICATE), np.uint8)


def detail(grey: Tensor) -> Tensor:
    """Nine times each pixel less the sum of its 3×3, in integers: bfloat16 would round the noise away."""
    padded = functional.pad(grey.short(), (1, 1, 1, 1), mode="replicate")
    rows = padded[:, :, :-2] + padded[:, :, 1:-1] + padded[:, :, 2:]
    return 9 * padded[:, :, 1:-1, 1:-1] - rows[..., :-2] - rows[..., 1:-1] - rows[..., 2:]


def squash(levels: Tensor) -> Tensor:
    """Differences of grey levels on a logarithmic scale, on which noise counts beside an edge."""
    return levels.abs().log1p_().copysign_(levels)


def peaks(logits: Tensor) -> Tensor:
    """The mean of the highest few of (..., rows, columns) cells."""
    return logits.flatten(-2).topk(PEAK_CELLS).values.mean(-1)

"""Runs the network along a clip of any length, in overlapping windows."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from fz_video.removal.network import CELL, Localiser

Grey = NDArray[np.uint8]

WINDOW = 80
MARGIN = 8
"""Frames at either end of a window that lack context, and are judged by its neighbour."""
_LONGEST = 104  # the last window stretches, so that a few frames left over do not cost a whole one
_PLAIN_CHANGE = 16  # grey levels; more than noise or a key frame makes at half size
_MOST_PIXELS = 864 * 486


def working_size(width: int, height: int) -> tuple[int, int]:
    """Frames over about 480p are reduced: the network must see a mover whole, with its shadow and reflection."""
    factor = max(math.sqrt(width * height / _MOST_PIXELS), 1)
    return max(round(width / factor), 1), max(round(height / factor), 1)


def at_working_size(grey: Grey) -> Grey:
    size = working_size(*grey.shape[::-1])
    return grey if size == grey.shape[::-1] else np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA))


def scan(frames: Iterable[Grey], model: Localiser, device: str) -> Iterator[NDArray[np.float32]]:
    """For each frame in turn, (2, rows, columns): the logit and the stir of each 8×8 cell of its working size."""
    held: list[tuple[Grey, Grey]] = []
    done = 0  # how many of the held frames are there as context alone
    for frame in frames:
        held.append(_prepared(frame))
        if len(held) > _LONGEST:
            yield from _judged(held[:WINDOW], model, device)[done:-MARGIN]
            held, done = held[WINDOW - 2 * MARGIN :], MARGIN
    if held:
        yield from _judged(held, model, device)[done:]


def _prepared(grey: Grey) -> tuple[Grey, Grey]:
    """The frame at its working size and at half of that, each padded to whole cells."""
    full = _padded(at_working_size(grey))
    return full, _padded(cv2.resize(full, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


def _padded(grey: NDArray[Any]) -> Grey:
    height, width = grey.shape
    return np.asarray(cv2.copyMakeBorder(grey, 0, -height % CELL, 0, -width % CELL, cv2.BORDER_REPLICATE), np.uint8)


def _judged(frames: list[tuple[Grey, Grey]], model: Localiser, device: str) -> NDArray[np.float32]:
    logits = _logits(frames, model, device)
    rows, columns = logits.shape[1:]
    return np.stack([logits, _stir([half for _, half in frames])[:, :rows, :columns]], 1)


def _stir(halves: list[Grey]) -> NDArray[np.float32]:
    """The share of each cell's pixels that plainly change from one frame before to one after: a mover is in view."""
    shares, side = [], CELL // 2
    for before, after in zip([halves[0], *halves[:-1]], [*halves[1:], halves[-1]], strict=True):
        changed = cv2.threshold(cv2.absdiff(before, after), _PLAIN_CHANGE, 255, cv2.THRESH_BINARY)[1]
        shares.append(cv2.resize(changed, None, fx=1 / side, fy=1 / side, interpolation=cv2.INTER_AREA))
    return np.stack(shares) / np.float32(255)


def _logits(frames: list[tuple[Grey, Grey]], model: Localiser, device: str) -> NDArray[np.float32]:
    """The mean over both sizes. A removal shows at each; what fools the network at one seldom does at the other."""
    with torch.inference_mode():
        full, half = (model(torch.from_numpy(np.stack(size))[None].to(device)) for size in zip(*frames, strict=True))
        half = functional.interpolate(half, scale_factor=2, mode="bilinear")[..., : full.shape[2], : full.shape[3]]
        logits: NDArray[np.float32] = ((full + half) / 2)[0].cpu().numpy()
    return logits

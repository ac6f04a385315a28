"""Runs the network for moving cameras on some frames of one window."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch

from fz_video.removal.cells import CELL, Grey, Logits, working_size
from fz_video.removal.moving.align import MOST_PIXELS, aligned
from fz_video.removal.moving.network import FillFinder

STRIDE = 4
"""Frames that share the logits of their middle one."""
# Strides between the frames that are tried first, and the logit from which those on either side are judged too.
# With a still camera the other network finds the short and the faint fills, so one frame a window will do.
_SEARCHES = {"moving": (3, 1.0), "still": (26, 3.5)}
_LASTING = 0.0  # the logit down to which a mark is followed from there
_CLEAR = -6.0  # the logit of what is not judged
_LEAST_SIDE = 32


def judge(frames: Sequence[Grey], wanted: range, moves: bool, model: FillFinder, device: str) -> Logits:
    """(wanted frames, rows, columns) logits. A few strides are judged, and from a mark on, all that it lasts."""
    height, width = frames[0].shape
    strides = [wanted[first : first + STRIDE] for first in range(0, len(wanted), STRIDE)]
    logits = np.full((len(strides), height // CELL, width // CELL), _CLEAR, np.float32)
    spacing, worth_a_look = _SEARCHES["moving" if moves else "still"]
    first = range(min(spacing, len(strides)) // 2, len(strides), spacing)
    waiting, done = set(first), set[int]()
    while waiting:
        done.add(number := waiting.pop())
        own = _logits(frames, strides[number][len(strides[number]) // 2], model, device)
        logits[number] = cv2.resize(own, logits.shape[:0:-1])
        if logits[number].max() > (worth_a_look if number in first else _LASTING):
            waiting |= {max(number - 1, 0), min(number + 1, len(strides) - 1)} - done
    return logits.repeat(STRIDE, 0)[: len(wanted)]


@torch.no_grad()
def _logits(frames: Sequence[Grey], at: int, model: FillFinder, device: str) -> Logits:
    width, height = working_size(frames[0].shape[1], frames[0].shape[0], MOST_PIXELS)
    size = max(round(width / CELL) * CELL, _LEAST_SIDE), max(round(height / CELL) * CELL, _LEAST_SIDE)
    logits: Logits = model(torch.from_numpy(aligned(frames, at, size))[None].to(device))[0].cpu().numpy()
    return logits

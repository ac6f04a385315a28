"""Runs the network for fixed cameras on one window of frames, at two sizes."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional

from fz_video.removal.cells import CELL, Grey, Logits
from fz_video.removal.fixed.network import Localiser

_PLAIN_CHANGE = 16  # grey levels; more than noise or a key frame makes at half size
_WORTH_A_LOOK = -0.3  # logit at half size, as a mean over `_LASTING` frames
_LASTING = 6
_CONTEXT = 3  # cells of the half size round such a place: about what the network sees of the full size
_MOST_CROPPED = 0.8  # share of the frame, beyond which crops save nothing


def judge(fulls: Sequence[Grey], halves: Sequence[Grey], model: Localiser, device: str) -> Logits:
    """(frames, rows, columns) logits: the mean over both sizes.

    A forgery shows at each size, and what fools the network at one seldom does at the other. So the full size, which
    costs four times as much, is run only about the places that the half size does not clear.
    """
    rows, columns = (side // CELL for side in fulls[0].shape)
    half = _logits(halves, model, device)
    logits = functional.interpolate(half[None], scale_factor=2, mode="bilinear")[0, :, :rows, :columns]
    for down, across in _doubtful(half.numpy()):
        cells, pixels = (
            np.s_[down.start * n : down.stop * n, across.start * n : across.stop * n] for n in (2, 2 * CELL)
        )
        logits[..., *cells].lerp_(_logits([full[pixels] for full in fulls], model, device), 0.5)
    return logits.numpy()


def stir(halves: Sequence[Grey]) -> Logits:
    """The share of each cell's pixels that plainly change from one frame before to one after: a mover is in view."""
    shares, side = [], CELL // 2
    for before, after in zip([halves[0], *halves[:-1]], [*halves[1:], halves[-1]], strict=True):
        changed = cv2.threshold(cv2.absdiff(before, after), _PLAIN_CHANGE, 255, cv2.THRESH_BINARY)[1]
        shares.append(cv2.resize(changed, None, fx=1 / side, fy=1 / side, interpolation=cv2.INTER_AREA))
    return np.stack(shares) / np.float32(255)


@torch.no_grad()
def _logits(frames: Sequence[Grey], model: Localiser, device: str) -> torch.Tensor:
    logits: torch.Tensor = model(torch.from_numpy(np.stack(frames))[None].to(device))
    return logits[0].cpu()


def _doubtful(logits: Logits) -> list[tuple[slice, slice]]:
    """Boxes that do not overlap, round the cells whose (frames, rows, columns) logits are ever high for a while."""
    high = ndimage.uniform_filter1d(logits, _LASTING, axis=0).max(0) > _WORTH_A_LOOK
    covered = ndimage.maximum_filter(high, 2 * _CONTEXT + 1)
    while not all(covered[box].all() for box in ndimage.find_objects(ndimage.label(covered)[0])):
        for box in ndimage.find_objects(ndimage.label(covered)[0]):
            covered[box] = True
    boxes: list[tuple[slice, slice]] = ndimage.find_objects(
        ndimage.label(covered | (covered.mean() > _MOST_CROPPED))[0]
    )
    return boxes

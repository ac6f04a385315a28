"""Runs both networks along a clip of any length, in overlapping windows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fz_video.removal.boxes.box import Box
from fz_video.removal.boxes.watch import BoxWatch
from fz_video.removal.camera import CameraWatch
from fz_video.removal.cells import CELL, Grey, Logits, at_working_size, halved, in_whole_cells
from fz_video.removal.fixed import judge as fixed
from fz_video.removal.moving import judge as moving
from fz_video.removal.overlays import OverlayWatch
from fz_video.removal.pastes import Paste, PasteWatch
from fz_video.removal.tracks import Follower, Marks
from fz_video.removal.weights import Networks

WINDOW = 80
MARGIN = 8
"""Frames at either end of a window that lack context, and are judged by its neighbour."""
_LONGEST = 104  # the last window stretches, so that a few frames left over do not cost a whole one
_UNJUDGED = -6.0  # logit


@dataclass(frozen=True)
class Scan:
    """What was marked in a clip's distinct frames, in cells of its working size.

    Attributes
    ----------
    removed : by the network for fixed cameras, whose marks mean nothing where the camera is `moving`
    filled : by the network for moving cameras
    boxes, pastes, overlays : in pixels of half the working size
    """

    removed: Marks
    filled: Marks
    boxes: list[Box]
    pastes: list[Paste]
    moving: NDArray[np.bool_]
    overlays: OverlayWatch


def scan(frames: Iterable[Grey], networks: Networks, device: str) -> Scan:
    camera, overlays, boxes, pastes = CameraWatch(), OverlayWatch(), BoxWatch(), PasteWatch()
    followers = (Follower(), Follower())

    def prepared() -> Iterator[tuple[Grey, Grey]]:
        for frame in frames:
            full = in_whole_cells(at_working_size(frame))
            camera.add(full)
            overlays.add(half := in_whole_cells(halved(full)))
            pastes.add(half)
            yield full, half

    for first, window, wanted in windows(prepared()):
        shifting = camera.shifting(range(first + wanted.start, first + wanted.stop))
        if not shifting.all():
            boxes.add([half for _, half in window], first)
        for *logits, stir in zip(*_judged(window, wanted, shifting, networks, device), strict=True):
            for follower, own in zip(followers, logits, strict=True):
                follower.add(own, stir)
    removed, filled = (follower.marks() for follower in followers)
    return Scan(removed, filled, boxes.boxes, pastes.found, camera.moving(), overlays)


def windows(frames: Iterable[tuple[Grey, Grey]]) -> Iterator[tuple[int, list[tuple[Grey, Grey]], range]]:
    """The number of each window's first frame, its frames, and which of them it answers for."""
    held, first = [], 0
    for frame in frames:
        held.append(frame)
        if len(held) > _LONGEST:
            yield first, held[:WINDOW], range(MARGIN if first else 0, WINDOW - MARGIN)
            held, first = held[WINDOW - 2 * MARGIN :], first + WINDOW - 2 * MARGIN
    if held:
        yield first, held, range(MARGIN if first else 0, len(held))


def _judged(
    window: list[tuple[Grey, Grey]], wanted: range, shifting: NDArray[np.bool_], networks: Networks, device: str
) -> tuple[Logits, Logits, Logits]:
    """Logits for removed and filled, and the stir; each is (wanted frames, rows, columns)."""
    fulls, halves = zip(*window, strict=True)
    rows, columns = (side // CELL for side in fulls[0].shape)
    filled = moving.judge(fulls, wanted, bool(shifting.any()), networks.moving, device)
    if shifting.all():
        return np.full_like(filled, _UNJUDGED), filled, np.zeros_like(filled)
    removed = fixed.judge(fulls, halves, networks.fixed, device)[wanted]
    return removed, filled, fixed.stir(halves)[wanted, :rows, :columns]

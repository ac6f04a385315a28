"""Runs both networks along a clip of any length, in overlapping windows."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

import fz
from fz_video.removal.boxes.box import Box
from fz_video.removal.boxes.watch import BoxWatch
from fz_video.removal.camera import CameraWatch
from fz_video.removal.cells import CELL, Grey, Logits, at_working_size, halved, in_whole_cells
from fz_video.removal.decide import LEAST_FRAMES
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
_MOST_AT_ONCE = 4  # windows, of up to 300 MB each; one decoder feeds no more
_UNJUDGED, _PLAINLY_MARKED = -6.0, 4.5  # logits

Judged = tuple[Logits, Logits, Logits]
"""Logits for removed and filled, and the stir; each is (wanted frames, rows, columns)."""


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


def scan(frames: Iterable[Grey], count: int, networks: Networks, runtime: fz.Runtime) -> Scan:
    """Of `count` frames. Several windows are judged at a time, which uses the cores better than sharing each does."""
    camera, overlays, boxes, pastes = CameraWatch(), OverlayWatch(), BoxWatch(), PasteWatch()
    removed, filled, device = Follower(), Follower(), runtime.torch_device()
    networks, at_once = networks.on(device), min(runtime.threads, _MOST_AT_ONCE, max(count // WINDOW, 1))

    def prepared() -> Iterator[tuple[Grey, Grey]]:
        for frame in frames:
            full = in_whole_cells(at_working_size(frame))
            camera.add(full)
            overlays.add(half := in_whole_cells(halved(full)))
            pastes.add(half)
            yield full, half

    def judged(window: list[tuple[Grey, Grey]], wanted: range, shifting: NDArray[np.bool_]) -> Judged:
        with runtime.torch_precision(device):
            return _judged(window, wanted, shifting, networks, device)

    def follow(answer: Future[Judged]) -> None:
        for painted_out, filled_in, stir in zip(*answer.result(), strict=True):
            removed.add(painted_out, stir)
            filled.add(filled_in, stir)

    waiting = deque[Future[Judged]]()
    with ThreadPoolExecutor(at_once, initializer=torch.set_num_threads, initargs=(runtime.threads // at_once,)) as pool:
        for first, window, wanted in windows(prepared()):
            shifting = camera.shifting(range(first + wanted.start, first + wanted.stop))
            if not shifting.all():
                boxes.add([half for _, half in window], first)
            waiting.append(pool.submit(judged, window, wanted, shifting))
            if len(waiting) == at_once:
                follow(waiting.popleft())
        for answer in waiting:
            follow(answer)
    return Scan(removed.marks(), filled.marks(), boxes.boxes, pastes.found, camera.moving(), overlays)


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
) -> Judged:
    fulls, halves = zip(*window, strict=True)
    rows, columns = (side // CELL for side in fulls[0].shape)
    if shifting.all():
        filled = moving.judge(fulls, wanted, True, networks.moving, device)
        return np.full_like(filled, _UNJUDGED), filled, np.zeros_like(filled)
    removed = fixed.judge(fulls, halves, networks.fixed, device)[wanted]
    if not shifting.any() and np.count_nonzero(removed.max((1, 2)) > _PLAINLY_MARKED) >= LEAST_FRAMES:
        filled = np.full_like(removed, _UNJUDGED)  # a second opinion would only cost time
    else:
        filled = moving.judge(fulls, wanted, bool(shifting.any()), networks.moving, device)
    return removed, filled, fixed.stir(halves)[wanted, :rows, :columns]

"""Finds the frames and blocks over which a clip's signs agree at one lag."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

import fz
from fz_video.motion import Plane
from fz_video.replay.block_votes import ALIKE
from fz_video.replay.index import SIDE
from fz_video.replay.match import Indices, Words, agreement
from fz_video.stretch import best_stretch

Mask = NDArray[np.bool_]

SMOOTHING = 9
"""Frames over which a block's agreement is averaged; a repeat must last as long."""
_OUT_OF_STEP = 2  # frames
_FAINT = 0.07  # agreement that is as unlikely over `_FAINT_BLOCKS` as `ALIKE` is in one, with room for their likeness
_FAINT_BLOCKS = 5  # along each side
_LEAST_WORDS = 20
_LEAST_BLOCKS = 3
_LEAST_PIECE = 0.1  # share of the largest piece
_SEAM_AGREEMENT = 0.6  # share of that in the three frames beside, under which a change lies across a seam

# In standard deviations of chance agreement, which is 1 / SIDE for one word.
_CORE_SIGMAS = 3.5  # of a block over its frames in the core
_AREA_SIGMAS = 5  # of a block over all the frames
_FRAME_SIGMAS = 1.5  # of a frame
_FRAME_SHARE = 0.25  # of the repeat's usual frame, if that is more


@dataclass(frozen=True)
class Extent:
    """Where a repeat lies.

    Attributes
    ----------
    times : (frames,) the later frames whose changes repeat
    alike : (frames, rows, columns) the agreement of each word with its twin
    core : the same shape: the words in which this lag stands out from those beside it
    """

    times: Indices
    alike: Plane
    core: Mask

    @property
    def area(self) -> Mask:
        """(rows, columns) the blocks of the core, and those that agree faintly all through."""
        sigmas = self.alike.mean(0) * SIDE * math.sqrt(len(self.times))
        return np.asarray(self.core.any(0) | (sigmas > _AREA_SIGMAS))

    def box(self, size: tuple[int, int]) -> fz.Box:
        column, row, columns, rows = fz.bounding_box(self.core.sum(0))
        across, down = size[0] / self.core.shape[2], size[1] / self.core.shape[1]
        return int(column * across), int(row * down), int(columns * across), int(rows * down)


def find_extent(signs: Words, lag: int, times: Indices) -> Extent | None:
    """The repeat among the frames `times`; None if it is too small to tell."""
    slips = 0, -_OUT_OF_STEP, _OUT_OF_STEP
    alike, *out_of_step = (agreement(signs[times], signs[(times - lag + slip).clip(0)]) for slip in slips)
    core = _larger_pieces(smoothed(alike) - np.maximum(*map(smoothed, out_of_step)).clip(0))
    stretch = _agreeing_frames(alike, core) if core.any() else slice(0)
    times, alike, core = times[stretch], alike[stretch], core[stretch]
    core &= (alike * core).sum(0) * SIDE > _CORE_SIGMAS * np.sqrt(core.sum(0))  # smoothing spread it over idle blocks
    too_small = core.sum() < _LEAST_WORDS or core.any(0).sum() < _LEAST_BLOCKS
    return None if too_small else Extent(times, alike, core)


def smoothed(values: Plane) -> Plane:
    return np.asarray(ndimage.uniform_filter1d(values, SMOOTHING, axis=0, mode="constant"))


def _larger_pieces(contrast: Plane) -> Mask:
    """The larger connected pieces of (frames, rows, columns) in which the lag stands out."""
    faint = ndimage.uniform_filter(contrast.clip(max=ALIKE), (1, _FAINT_BLOCKS, _FAINT_BLOCKS)) > _FAINT
    pieces, _ = ndimage.label((contrast > ALIKE) | faint, np.ones((3, 3, 3)))
    sizes = np.bincount(pieces.ravel())
    sizes[0] = 0
    return np.take(sizes >= max(_LEAST_WORDS, _LEAST_PIECE * sizes.max()), np.asarray(pieces, np.intp))


def _agreeing_frames(alike: Plane, core: Mask) -> slice:
    """Judged by the core's blocks together, which shows weaker agreement than each alone."""
    nearby, ever = ndimage.maximum_filter1d(core, SMOOTHING, axis=0), np.broadcast_to(core.any(0), core.shape)
    sigmas = np.maximum(_frame_sigmas(alike, nearby), _frame_sigmas(alike, ever))
    usual = np.median(sigmas[core.any((1, 2))])
    stretch = best_stretch(sigmas.clip(max=usual) - max(_FRAME_SIGMAS, _FRAME_SHARE * usual))
    inner = sigmas[stretch]
    if len(inner) < SMOOTHING:
        return slice(0)
    return slice(stretch.start + _starts_at_a_seam(inner), stretch.stop - _starts_at_a_seam(inner[::-1]))


def _frame_sigmas(alike: Plane, chosen: Mask) -> Plane:
    return np.asarray((alike * chosen).sum((1, 2)) * SIDE / np.sqrt(chosen.sum((1, 2)).clip(1)))


def _starts_at_a_seam(sigmas: Plane) -> bool:
    """The change across a seam shares one of its two frames with its twin, so it agrees half way."""
    return bool(sigmas[0] < _SEAM_AGREEMENT * sigmas[1:4].mean())

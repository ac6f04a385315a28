"""Cuts the twins that `fz forge` made into crops of one size, kept on disk so that any number of them fits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.typing import NDArray

import fz
from fz_video.removal.network import CELL

FRAMES = 64
_MOST_CROPS = 8

Clip = NDArray[np.uint8]
Pair = tuple[fz.Sample, fz.Sample]


@dataclass(frozen=True)
class Examples:
    """Crops of twins.

    Attributes
    ----------
    twins : (crops, 2, frames, side, side), forged and authentic
    masks : (crops, frames, side / 8, side / 8), how many of each cell's 64 pixels are forged
    pairs : (crops,) the number of the pair that each was cut from
    """

    twins: Clip
    masks: Clip
    pairs: NDArray[np.intp]


def cut_examples(pairs: list[Pair], side: int, store: IO[bytes], seed: int, report: Callable[[str], None]) -> Examples:
    masks, owners = [], []
    for number, pair in enumerate(pairs):
        for twins, mask in _crops(pair, side, np.random.default_rng([seed, number])):
            store.write(twins.tobytes())
            cells = mask.reshape(FRAMES, side // CELL, CELL, side).sum(2, np.uint8)
            masks.append(cells.reshape(FRAMES, side // CELL, side // CELL, CELL).sum(3, np.uint8))
            owners.append(number)
        if (number + 1) % 500 == 0:
            report(f"read {number + 1} of {len(pairs)} pairs")
    store.flush()
    twins = np.memmap(store, np.uint8, "r", shape=(len(masks), 2, FRAMES, side, side))
    return Examples(twins, np.array(masks), np.array(owners))


def _crops(pair: Pair, side: int, rng: np.random.Generator) -> Iterator[tuple[Clip, Clip]]:
    clips = [np.stack([frame.grey for frame in fz.open_video(sample.path)]) for sample in pair]
    clips.append(fz.read_frame_masks(pair[0]).view(np.uint8))
    if len({clip.shape for clip in clips}) > 1 or not clips[2].any():
        raise fz.UsageError(f"{pair[0].path.name}, its mask and its twin do not match. Make them with `fz forge`.")
    size = np.array([FRAMES, side, side])
    if (missing := (size - clips[0].shape).clip(0)).any():
        clips = [np.pad(clip, [(0, amount) for amount in missing], "reflect") for clip in clips]
    shape, forged = np.array(clips[0].shape), np.flatnonzero(clips[2])
    for number in range(min(shape.prod() // size.prod(), _MOST_CROPS)):
        # Most crops hold the forgery; the others show what else goes on in the scene.
        aim = np.unravel_index(rng.choice(forged), tuple(shape)) if number % 4 < 3 else rng.integers(shape)
        corner = (aim - rng.integers(size // 4, 3 * size // 4)).clip(0, shape - size)
        window = tuple(map(slice, corner, corner + size))
        yield np.stack([clip[window] for clip in clips[:2]]), clips[2][window]

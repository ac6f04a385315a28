"""Cuts training clips into crops of one size, kept on disk so that any number of them fits."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

import fz
from fz_video.removal.cells import CELL, at_working_size, halved
from fz_video.removal.data import Pair
from fz_video.survey import cadence_of

FRAMES = 64
_MOST_CROPS = 8  # of one pair of twins
_FOOTAGE_STRETCHES = 4  # of one authentic clip, each of `FRAMES` distinct frames
_FOOTAGE_PAIRS = 16  # of crops from one authentic clip; with `fz forge`'s usual count, a quarter of all examples
_NOISE = 6  # grey levels of change that do not attract a crop

Clip = NDArray[np.uint8]


@dataclass(frozen=True)
class Examples:
    """Pairs of crops, of distinct frames only, as the detector sees them.

    Attributes
    ----------
    twins : (examples, 2, frames, side, side): a forged crop and its authentic twin, or two authentic crops
    masks : (examples, frames, side / 8, side / 8), how many of each cell's 64 pixels are forged in the first
    pairs : (examples,) the number of the pair of twins that each was cut from; -1 for authentic footage
    """

    twins: Clip
    masks: Clip
    pairs: NDArray[np.intp]


def cut_examples(
    pairs: list[Pair], footage: list[Path], side: int, store: IO[bytes], seed: int, report: Callable[[str], None]
) -> Examples:
    masks, owners = [], []
    sources: list[Pair | Path] = [*pairs, *footage]
    for number, source in enumerate(sources):
        rng = np.random.default_rng([seed, number])
        for twins, mask in _innocent(source, side, rng) if isinstance(source, Path) else _crops(source, side, rng):
            store.write(twins.tobytes())
            cells = mask.reshape(FRAMES, side // CELL, CELL, side).sum(2, np.uint8)
            masks.append(cells.reshape(FRAMES, side // CELL, side // CELL, CELL).sum(3, np.uint8))
            owners.append(-1 if isinstance(source, Path) else number)
        if (number + 1) % 500 == 0:
            report(f"read {number + 1} of {len(sources)} pairs and clips")
    store.flush()
    twins = np.memmap(store, np.uint8, "r", shape=(len(masks), 2, FRAMES, side, side))
    return Examples(twins, np.array(masks), np.array(owners))


def _crops(pair: Pair, side: int, rng: np.random.Generator) -> Iterator[tuple[Clip, Clip]]:
    forged, authentic = (list(fz.open_video(sample.path)) for sample in pair)
    clips = [np.stack([frame.grey for frame in frames]) for frames in (forged, authentic)]
    clips.append(fz.read_frame_masks(pair[0]).view(np.uint8))
    if len({clip.shape for clip in clips}) > 1 or not clips[2].any():
        raise fz.UsageError(f"{pair[0].path.name}, its mask and its twin do not match. Make them with `fz forge`.")
    distinct, size = cadence_of(authentic).distinct, np.array([FRAMES, side, side])
    clips = [_at_least(clip[distinct] if clips[2][distinct].any() else clip, size) for clip in clips]
    shape, marked = np.array(clips[0].shape), np.flatnonzero(clips[2])
    for number in range(min(shape.prod() // size.prod(), _MOST_CROPS)):
        # Most crops hold the forgery; the others show what else goes on in the scene.
        aim = np.unravel_index(rng.choice(marked), tuple(shape)) if number % 4 < 3 else rng.integers(shape)
        window = _window(np.array(aim), size, shape, rng)
        yield np.stack([clip[window] for clip in clips[:2]]), clips[2][window]


def _innocent(path: Path, side: int, rng: np.random.Generator) -> Iterator[tuple[Clip, Clip]]:
    """Crops of what moves in authentic footage, which keeps a real encoder's traces, at both sizes of the scan."""
    video, size = fz.open_video(path), np.array([FRAMES, side, side])
    distinct = cadence_of(video).distinct
    stretches = np.array_split(distinct, -(-len(distinct) // FRAMES))
    chosen = sorted(rng.permutation(len(stretches))[:_FOOTAGE_STRETCHES])
    wanted = {int(index) for number in chosen for index in stretches[number]}
    greys = (at_working_size(frame.grey) for index, frame in enumerate(video) if index in wanted)
    for number in chosen:
        full = np.stack(list(itertools.islice(greys, len(stretches[number]))))
        half = np.stack([halved(grey) for grey in full])
        count = _FOOTAGE_PAIRS // len(chosen)
        for crops in zip(*(_of_movers(_at_least(clip, size), size, count, rng) for clip in (full, half)), strict=True):
            yield np.stack(crops), np.zeros(size, np.uint8)


def _of_movers(clip: Clip, size: NDArray[np.int_], count: int, rng: np.random.Generator) -> list[Clip]:
    change = np.abs(np.diff(clip[:, ::CELL, ::CELL].astype(np.int16), axis=0))
    appeal = np.sqrt((change > _NOISE).mean(0)) + 0.01
    aims = np.unravel_index(rng.choice(appeal.size, count, p=appeal.ravel() / appeal.sum()), appeal.shape)
    shape = np.array(clip.shape)
    return [
        clip[_window(np.array([0, row, column]) * CELL, size, shape, rng)] for row, column in zip(*aims, strict=True)
    ]


def _at_least(clip: Clip, size: NDArray[np.int_]) -> Clip:
    return np.pad(clip, [(0, missing) for missing in (size - clip.shape).clip(0)], "reflect")


def _window(
    aim: NDArray[np.int_], size: NDArray[np.int_], shape: NDArray[np.int_], rng: np.random.Generator
) -> tuple[slice, ...]:
    corner = (aim - rng.integers(size // 4, 3 * size // 4)).clip(0, shape - size)
    return tuple(map(slice, corner, corner + size))

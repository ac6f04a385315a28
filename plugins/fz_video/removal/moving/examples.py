"""Cuts aligned crops out of clips for training, and keeps them on disk so that any number of them fits."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

import fz
from fz_video.removal.cells import CELL, Grey, Logits, resized, working_size
from fz_video.removal.data import Pair, TrainingSet
from fz_video.removal.moving.align import MOST_PIXELS, PLANES, aligned

SIDE = 160
_TWIN_FRAMES = 3  # taken from a pair of twins
_FOOTAGE_FRAMES = 12  # taken from an authentic clip
_LONE_FRAMES = 70  # taken from a forgery that has no twin, as those by real tools, of which there are few
_CROPS = 4  # of each of those frames
_MOST_FRAMES = 300  # read from a clip
_LEAST_ZOOM = 0.7

Suspicion = Callable[[Grey], Logits]
"""Aligned planes to the logits of their cells."""


@dataclass(frozen=True)
class Examples:
    """Crops, and which of them came from where.

    Attributes
    ----------
    crops : (examples, PLANES + 1, SIDE, SIDE); the last plane is the mask, 0 or 255
    twins : (pairs, a few, 2) numbers of a forged crop and its authentic twin
    authentic, lone : numbers of the crops from authentic footage, and from forgeries without a twin
    """

    crops: Grey
    twins: NDArray[np.intp]
    authentic: NDArray[np.intp]
    lone: NDArray[np.intp]


def cut_examples(data: TrainingSet, suspicion: Suspicion, store: IO[bytes], seed: int) -> Examples:
    """Crops of whole frames are drawn mostly from where `suspicion` is wrong."""
    rng, written = np.random.default_rng(seed), itertools.count()

    def stored(crops: Iterable[Iterator[Grey]]) -> NDArray[np.intp]:
        return np.array([next(written) for crop in itertools.chain(*crops) if store.write(crop.tobytes())], np.intp)

    twins = stored(_twin_crops(pair, rng) for pair in data.pairs).reshape(len(data.pairs), -1, 2)
    authentic = stored(_clip_crops(fz.Sample(path, False), _FOOTAGE_FRAMES, suspicion, rng) for path in data.footage)
    forged = stored(_clip_crops(sample, _LONE_FRAMES, suspicion, rng) for sample in data.lone)
    store.flush()
    crops = np.memmap(store, np.uint8, "r", shape=(next(written), PLANES + 1, SIDE, SIDE))
    return Examples(crops, twins, authentic, forged)


def _twin_crops(pair: Pair, rng: np.random.Generator) -> Iterator[Grey]:
    clips, masks = [_greys(sample.path) for sample in pair], _masks(pair[0], None)
    if {(len(clip), *clip[0].shape) for clip in clips} != {masks.shape} or not masks.any():
        raise fz.UsageError(f"{pair[0].path.name}, its mask and its twin do not match. Make them with `fz forge`.")
    for at in rng.choice(np.flatnonzero(masks.any((1, 2))), _TWIN_FRAMES):
        size = _zoomed_size(masks[at], rng)
        forged, authentic = (
            _planes(clip, mask, at, size) for clip, mask in zip(clips, (masks[at], 0 * masks[at]), strict=True)
        )
        window = _window(forged[-1, ::CELL, ::CELL] + 0.01, size, rng)
        yield from (forged[window], authentic[window])


def _clip_crops(sample: fz.Sample, frames: int, suspicion: Suspicion, rng: np.random.Generator) -> Iterator[Grey]:
    clip = _greys(sample.path)
    masks = _masks(sample, len(clip)) if sample.forged else np.broadcast_to(np.uint8(0), (len(clip), *clip[0].shape))
    for at in rng.integers(len(clip), size=frames):
        size = _zoomed_size(clip[at], rng)
        planes = _planes(clip, masks[at], at, size)
        truth = planes[-1, CELL // 2 :: CELL, CELL // 2 :: CELL] > 0
        chance = 1 / (1 + np.exp(-suspicion(planes[:-1]).clip(-5, 5)))
        for number in range(_CROPS):
            on_the_fill = number % 2 and truth.any()
            yield planes[_window((truth * (1.1 - chance) if on_the_fill else ~truth * chance) + 1e-9, size, rng)]


def _greys(path: Path) -> list[Grey]:
    return [frame.grey for frame in itertools.islice(fz.open_video(path), _MOST_FRAMES)]


def _masks(sample: fz.Sample, frames: int | None) -> Grey:
    masks = fz.read_frame_masks(sample)[:_MOST_FRAMES]
    if frames not in (None, len(masks)):
        raise fz.UsageError(f"{sample.path.name} and its mask differ in length.")
    return masks * np.uint8(255)


def _zoomed_size(grey: Grey, rng: np.random.Generator) -> tuple[int, int]:
    """Often the size that the detector would take; otherwise smaller, as if the clip had been larger."""
    zoom = rng.uniform(_LEAST_ZOOM, 1) if rng.integers(2) else 1
    size = np.array(working_size(grey.shape[1], grey.shape[0], MOST_PIXELS)) * zoom
    width, height = (np.ceil(size * max(SIDE / size.min(), 1) / CELL) * CELL).astype(int).tolist()
    return width, height


def _planes(clip: list[Grey], mask: Grey, at: int, size: tuple[int, int]) -> Grey:
    return np.concatenate([aligned(clip, at, size), resized(mask, size)[None]])


def _window(appeal: NDArray[Any], size: tuple[int, int], rng: np.random.Generator) -> tuple[slice, ...]:
    """A crop that holds a cell drawn by its `appeal`."""
    chances = appeal.ravel().astype(float)
    cell = np.unravel_index(rng.choice(appeal.size, p=chances / chances.sum()), appeal.shape)
    corner = (np.array(cell) * CELL - rng.integers(SIDE // 4, 3 * SIDE // 4, 2)).clip(0, np.array(size[::-1]) - SIDE)
    return slice(None), *map(slice, corner, corner + SIDE)

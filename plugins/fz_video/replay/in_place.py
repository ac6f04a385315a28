"""Finds footage pasted at its own place, whole frames included: blocks that repeat their changes at one lag."""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

import fz
from fz_video.replay.index import LEAST_LAG, SIDE, Index
from fz_video.replay.match import (
    Indices,
    Match,
    Words,
    agreement,
    caution,
    most_candidates,
    neighbours,
    runs,
)
from fz_video.stretch import best_stretch

Mask = NDArray[np.bool_]

_ALIKE = 0.2  # four standard deviations of chance, over `_SMOOTHING` frames of one block
_FAINT = 0.07  # the same over 5×5 blocks, with room for their being alike
_LEAD = 0.15  # three standard deviations, by which agreement in step must exceed that out of step
_CACHED_WORDS = 20_000  # sorted at a time, which keeps them in the processor's cache
_SMOOTHING = 9
_GAP = 48
_NEARBY = 150  # lags around 0 and around the candidate's at which rivals are sought
_LEAST_WORDS = 20
_LEAST_BLOCKS = 3
_LEAST_EVIDENCE = 2.3
_MOTION = 32  # an energy of two grey levels, which is more than an encoder adds by itself
_RHYTHM = "The noise of the whole clip repeats, with no motion in it. An earlier encoder's rhythm can do that too."
_MACHINE = "Part of the picture repeats from the clip's start to its end, with no seam. A screen or a machine does too."


def find_in_place(index: Index) -> list[Match]:
    """Every candidate, weak ones included."""
    count, matches = len(index.keys), list[Match]()
    lags, frames, blocks = _votes(index)
    groups = runs(lags, frames, gap=_GAP, least=3)[: most_candidates(count)]
    for votes in sorted(groups, key=lambda votes: int(lags[votes[0]])):
        lag, first, last = int(lags[votes[0]]), frames[votes].min(), frames[votes].max()
        # Examining costs time for each frame, and a rhythm or a loop has candidates at every multiple of its length.
        loops = (m for m in matches if m.looped and m.strength >= 1 and lag % m.lag == 0)
        if any(loop.first - _SMOOTHING <= first and last <= loop.last + _SMOOTHING for loop in loops):
            continue
        own, rival, _ = _profile(index.signs, lag, frames[votes], blocks[votes])
        times = np.arange(max(first - _GAP, lag + 1), min(last + _GAP, count))
        times = times[index.may_repeat(times - lag, times, lag=1)]
        if own > 1.25 * rival and (match := _examine(index, lag, times)):
            matches.append(match)
    return matches


def _votes(index: Index) -> Indices:
    """Lags, later frames and blocks of pairs of alike words whose surrounding frames agree too, but only in step."""
    count, votes = len(index.keys), []
    columns = index.signs.reshape(count, -1).T
    most = 100 + count // 4  # votes of one block: a clip that is one long loop would fill the memory
    for blocks in np.array_split(np.arange(len(columns)), min(columns.size // _CACHED_WORDS + 1, len(columns))):
        words = np.ascontiguousarray(columns[blocks])
        earlier, later = map(np.hstack, zip(*neighbours(words, 4), strict=True))
        usable = index.may_repeat(earlier, later) & (earlier >= 6) & (later < count - 4)
        row, earlier, later = np.nonzero(usable)[0], earlier[usable], later[usable]
        kept = _agree_in_step(words.ravel(), row * count + earlier, row * count + later)
        thinning = np.bincount(row[kept], minlength=1)[row[kept]] // most + 1
        kept = kept[np.arange(len(kept)) % thinning == 0]
        votes.append([later[kept] - earlier[kept], later[kept], blocks[row[kept]]])
    return np.concatenate(votes, 1)


def _agree_in_step(words: Words, earlier: Indices, later: Indices) -> Indices:
    """Which pairs of words have neighbours in time that agree, and do not when they are put two frames out of step."""
    around = np.array([-4, -3, -2, -1, 1, 2, 3, 4])[:, None]
    in_step = agreement(words[earlier + around], words[later + around]).mean(0)
    alike = np.flatnonzero(in_step > _ALIKE)
    out_of_step = agreement(words[earlier[alike] + around - 2], words[later[alike] + around]).mean(0)
    return np.asarray(alike[in_step[alike] - abs(out_of_step) > _LEAD])


def _examine(index: Index, lag: int, times: Indices) -> Match | None:
    signs, count = index.signs, len(index.keys)
    alike, *near = (agreement(signs[times], signs[(times - lag + step).clip(0)]) for step in (0, -2, 2))
    core = _core(_smooth(alike) - np.maximum(*map(_smooth, near)).clip(0))
    stretch = _stretch(alike, core) if core.any() else slice(0)
    times, alike, core = times[stretch], alike[stretch], core[stretch]
    core &= (alike * core).sum(0) * SIDE > 3.5 * np.sqrt(core.sum(0))  # smoothing spreads it over idle blocks
    if core.sum() < _LEAST_WORDS or core.any(0).sum() < _LEAST_BLOCKS:
        return None
    when, blocks = np.nonzero(core.reshape(len(core), -1))
    own, rival, echo = _profile(signs, lag, times[when], blocks)
    # Slow motion resembles itself a few frames on, so there a copy shows only by leaving half its rival's mismatch.
    lead = max(own - 2 * rival, (1 - rival) - 2 * (1 - own), 0)
    strength = lead * math.sqrt(min(core.sum(), 1600)) / _LEAST_EVIDENCE / caution(count)
    first, last = int(times[0]) - 1, int(times[-1])  # the first change that repeats leads from one frame earlier
    looped = echo > own / 2 and last - first >= lag
    area = core.any(0) | (alike.mean(0) * SIDE * math.sqrt(len(times)) > 5)
    whole = bool(area.mean() > 0.4)
    motion = index.energy[times] > _MOTION
    moving = _smooth(np.asarray((core & motion).any((1, 2)), np.float32)).max() > 0.5
    unbounded = first - lag <= _SMOOTHING and last >= count - 1 - _SMOOTHING
    if unbounded and looped and area.mean() < 0.1:
        return None  # a clock, a fan or a screen
    if not moving and _keeps_key_rhythm(index.keys, lag, times, (alike * core).sum((1, 2)) / area.sum()):
        return None
    box = (0, 0, *index.size) if whole else _box(core, index.size)
    # In a loop every round ends in a seam, so only the start of the first repeat tells the twins apart.
    copy = _copy(index, [first] if looped else [first, last + 1], lag, area)
    doubt = _RHYTHM if unbounded and looped and not moving else None
    if unbounded and moving and not copy and (core & motion).sum() < 0.7 * motion.sum():
        doubt = _MACHINE
    return Match(first, last, lag, box, box, own, rival, strength, copy, looped, doubt, np.r_[core[:1], core])


def _smooth(values: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(ndimage.uniform_filter1d(values, _SMOOTHING, axis=0, mode="constant"))


def _core(contrast: NDArray[np.float32]) -> Mask:
    """The larger connected pieces of (frames, rows, columns) in which the lag stands out."""
    faint = ndimage.uniform_filter(contrast.clip(max=_ALIKE), (1, 5, 5)) > _FAINT
    pieces, _ = ndimage.label((contrast > _ALIKE) | faint, np.ones((3, 3, 3)))
    sizes = np.bincount(pieces.ravel())
    sizes[0] = 0
    return np.take(sizes >= max(_LEAST_WORDS, sizes.max() / 10), np.asarray(pieces, np.intp))


def _stretch(alike: NDArray[np.float32], core: Mask) -> slice:
    """The frames that agree, judged by the core's blocks together, which shows weaker agreement than each alone."""
    areas = ndimage.maximum_filter1d(core, _SMOOTHING, axis=0), np.broadcast_to(core.any(0), core.shape)
    sigmas = np.max([(alike * area).sum((1, 2)) * SIDE / np.sqrt(area.sum((1, 2)).clip(1)) for area in areas], 0)
    usual = np.median(sigmas[core.any((1, 2))])
    stretch = best_stretch(sigmas.clip(max=usual) - max(1.5, usual / 4))
    inner = sigmas[stretch]
    if len(inner) < _SMOOTHING:
        return slice(0)
    # The change across a seam shares one of its two frames with its twin, so it agrees half way.
    seams = inner[0] < 0.6 * inner[1:4].mean(), inner[-1] < 0.6 * inner[-4:-1].mean()
    return slice(stretch.start + int(seams[0]), stretch.stop - int(seams[1]))


def _profile(signs: Words, lag: int, frames: Indices, blocks: Indices) -> tuple[float, float, float]:
    """The agreement of some words at `lag`, their best at any unrelated lag, and their best at a multiple of `lag`."""
    words, sample = signs.reshape(len(signs), -1), slice(None, None, len(frames) // 300 + 1)
    frames, blocks = frames[sample], blocks[sample]
    lags = np.unique(np.r_[-_NEARBY : _NEARBY + 1, lag - _NEARBY : lag + _NEARBY + 1, -lag, 2 * lag])
    other = frames - lags[:, None]
    inside = (other > 0) & (other < len(signs))
    alike = agreement(words[other * inside, blocks], words[frames, blocks]) * inside
    profile = alike.sum(1) / np.maximum(inside.sum(1), len(frames) / 2)
    elsewhere = (abs(lags) >= LEAST_LAG) & (abs(lags - lag) > 1)
    multiple = (lags + 1) % lag <= 2
    # Opposite signs count too: flicker matches itself inverted half a period on.
    rival = abs(profile[elsewhere & ~multiple]).max(initial=0)
    return float(profile[lags == lag][0]), float(rival), float(profile[elsewhere & multiple].max(initial=0))


def _keeps_key_rhythm(keys: Mask, lag: int, times: Indices, alike: NDArray[np.floating]) -> bool:
    """An encoder treats a still scene alike after each key frame: this file's, or in bursts an earlier file's."""
    starts = np.flatnonzero(keys[: times[-1] + 1])
    starts = starts[max(np.searchsorted(starts, times[0], "right") - 1, 0) :]
    aligned = len(starts) > 0 and starts[0] >= lag and keys[starts - lag].all() and not keys[times].all()
    return bool(aligned or np.median(alike) < alike.mean() / 3)


def _box(core: Mask, size: tuple[int, int]) -> fz.Box:
    column, row, columns, rows = fz.bounding_box(core.sum(0))
    across, down = size[0] / core.shape[2], size[1] / core.shape[1]
    return int(column * across), int(row * down), int(columns * across), int(rows * down)


def _copy(index: Index, edges: list[int], lag: int, area: Mask) -> Literal["earlier", "later"] | None:
    """The twin that jumps at each of `edges`, where the other runs on smoothly."""
    frames = np.array([frame for frame in edges if lag < frame < len(index.keys)], int)

    def jumps(one: Indices, other: Indices) -> Indices:
        own, twin = (index.energy[when][:, area].astype(int) for when in (one, other))
        least = _MOTION * (1 + index.keys[one, None])  # a key frame changes everything a little
        return np.asarray(np.count_nonzero((own > 3 * twin) & (own > least), axis=1))

    later, earlier = jumps(frames, frames - lag), jumps(frames - lag, frames)
    if len(frames) and (later >= 2 + 4 * earlier).all():
        return "later"
    return "earlier" if len(frames) and (earlier >= 2 + 4 * later).all() else None

"""Tells what a switch was: a smear that came or went, a frozen box that thawed, or a box that was replaced.

Each needs several things at once, and its evidence is that of the weakest. The limits were set between the boxes and
the authentic clips that the model card names.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from fz_video.removal.boxes.box import (
    LEAST_FRAMES,
    USUAL_SIDE,
    Area,
    Box,
    Plane,
    grown,
    inside_and_around,
    overlap,
    seamlessness,
    shorter_side,
    size,
    weakest,
)
from fz_video.removal.boxes.calm import lasting
from fz_video.removal.boxes.switches import Switch, find_switches
from fz_video.removal.cells import Grey
from fz_video.stretch import best_stretch

_STRENGTH = 9.0  # grey levels; key frames and blocks that an encoder renews stay under it
_ALONE, _SPILL, _SHARPNESS = 0.7, 0.4, 0.42
_LASTING_SPILL = 0.7  # how much the ring round a smear may differ while it lasts, as a share of its inside
_SMEAR = 0.55  # the relief and grain that a smear keeps, as a share of the ground's
_GROUND_FRAMES, _GROUND_CHANGE = 4, 0.5  # the ground stays for so long, changing by this share of the switch
_THAW_RATIO, _THAW_STIR = 12.0, 1.2  # the ring changed so many times more than the frozen box, and by so many levels
_WORTH_A_LOOK = -3.0  # evidence
_GLARE = 1.0  # evidence that a replaced box needs besides, as headlights in slow footage switch a patch of road too
_ALIKE = 0.4  # correlation of the ground's detail in a replaced box with that at other times


def switched_boxes(frames: Grey, changes: Grey) -> Iterator[Box]:
    """Among (frames, height, width) grey levels, and how each differs from the one before."""
    switches = [switch for switch in find_switches(changes) if _plainness(switch) > _WORTH_A_LOOK]
    for switch in switches:
        yield from filter(None, (_smear(frames, switch), _thaw(frames, changes, switch)))
    pairs = (pair for pair in itertools.permutations(switches, 2) if pair[1].frame - pair[0].frame >= LEAST_FRAMES)
    yield from filter(None, (_replacement(frames, on, off) for on, off in pairs))


def _plainness(switch: Switch) -> float:
    return weakest(shorter_side(switch.area) / USUAL_SIDE, switch.strength / _STRENGTH, (switch.alone / _ALONE) ** 2)


def _smear(frames: Grey, switch: Switch) -> Box | None:
    """The frames on one side of the switch in which the box holds only what its rim gives."""
    crops = frames[:, *grown(switch.area, 1, frames.shape[1:])]
    smeared, ground = sorted((switch.frame - 1, switch.frame), key=lambda frame: _relief(crops[[frame]])[0])
    later = ground + _GROUND_FRAMES * (ground - smeared)
    if not 0 <= later < len(frames):
        return None
    relief = _relief(crops) + 0.1
    gains = np.log(1.2 * np.sqrt(relief[smeared] * relief[ground]) / relief)
    gains[smeared], gains[ground] = len(gains), -4 * len(gains)
    stretch = best_stretch(gains)
    during = np.isin(range(len(frames)), range(stretch.start, stretch.stop))
    if during.sum() < LEAST_FRAMES or during.all():
        return None
    # A mover that arrives on plain ground switches the relief too, but it moves on, and the ground has no grain.
    blurry, sharp = (_grain(np.median(crops[some][:: max(some.sum() // 9, 1)], 0)) + 0.05 for some in (during, ~during))
    kept = np.sqrt(np.median(relief[during]) / np.median(relief[~during]) * blurry / sharp)
    restless = np.median(np.abs(crops[later].astype(np.int16) - crops[ground])) / switch.strength
    evidence = min(
        _plainness(switch), weakest(_SMEAR / kept, _GROUND_CHANGE / (restless + 0.01), _SPILL / (switch.spill + 0.01))
    )
    evidence = min(evidence, weakest(seamlessness(frames[ground], switch.area), _confined(frames, during, switch.area)))
    return Box("smeared", switch.area, range(stretch.start, stretch.stop), evidence)


def _confined(frames: Grey, during: Plane, area: Area) -> float:
    """Above 1 if the usual picture `during` some frames is another only within the box. A shadow reaches further."""
    smeared, ground = (
        np.median(frames[np.flatnonzero(some)[:: max(some.sum() // 5, 1)]], 0) for some in (during, ~during)
    )
    (inside,), (around,) = inside_and_around(np.abs(smeared - ground)[None], area)
    return float(_LASTING_SPILL * inside / (around + 0.1))


def smear_lasting(frames: Grey, area: Area, during: range) -> slice:
    """For as long as the box has about as little grain as it has `during` some frames in which it is smeared."""
    grains = np.array([_grain(crop.astype(np.float32)) + 0.05 for crop in frames[:, *area]])
    gains = np.log(np.median(grains[during]) / _SMEAR / grains)
    gains[during] = len(gains)
    return best_stretch(gains)


def _grain(picture: Plane) -> float:
    """The mean grey levels of the detail, well within the picture, that is neither upright nor level streaks."""
    return float(np.abs(np.diff(np.diff(picture[3:-3, 3:-3], axis=0), axis=1)).mean())


def _relief(crops: Grey) -> Plane:
    """For each of (frames, height, width), the mean grey levels by which it differs from a blend of its four sides."""
    levels = crops.astype(np.float32)
    down, across = (1 / np.arange(1, side - 1, dtype=np.float32) for side in levels.shape[1:])
    weights = across, across[::-1], down[:, None], down[::-1, None]
    rims = levels[:, 1:-1, :1], levels[:, 1:-1, -1:], levels[:, :1, 1:-1], levels[:, -1:, 1:-1]
    blend = sum(weight * rim for weight, rim in zip(weights, rims, strict=True)) / sum(weights)
    return np.asarray(np.abs(levels[:, 1:-1, 1:-1] - blend).mean((1, 2)))


def _thaw(frames: Grey, changes: Grey, switch: Switch) -> Box | None:
    """A box that stood quite still amid movement until the switch."""
    before = range(switch.frame - LEAST_FRAMES, switch.frame)
    if before.start < 1:
        return None
    inside, around = (levels.mean() for levels in inside_and_around(changes[before], switch.area))
    stillness = weakest(around / (inside + 0.02) / _THAW_RATIO, around / _THAW_STIR, switch.sharpness / _SHARPNESS)
    lasts = lasting(switch.area, before, changes)
    seamless = weakest(seamlessness(frames[lasts.start], switch.area))
    return Box("frozen", switch.area, lasts, min(_plainness(switch), stillness, seamless))


def _replacement(frames: Grey, on: Switch, off: Switch) -> Box | None:
    """Two switches of a box with the same ground before, between and after, unlike a screen or a caption."""
    if overlap(on.area, off.area) < 0.7 or not 0.4 < size(on.area) / size(off.area) < 2.5:
        return None
    area = max(on.area, off.area, key=size)
    between = np.median(frames[on.frame : off.frame : 2, *area], 0)
    others = np.median(np.concatenate([frames[: on.frame : 2, *area], frames[off.frame :: 2, *area]]), 0)
    first, second = np.diff(between).ravel(), np.diff(others).ravel()
    alike = first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-3)
    edges = [ratio for one in (on, off) for ratio in (one.sharpness / _SHARPNESS, _SPILL / (one.spill + 0.01))]
    evidence = min(_plainness(on), _plainness(off), weakest(alike / _ALIKE, *edges))
    return Box("replaced", area, range(on.frame, off.frame), evidence - _GLARE)

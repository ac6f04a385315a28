"""Makes one pair of twins by editing time: whole frames are cut out, frozen, inserted, retimed or repeated."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fz_datasets.video.camera import Camera
from fz_datasets.video.edits import Twins
from fz_datasets.video.footage import Footage, Picture, Plane
from fz_datasets.video.plugin import ForgeOptions, Kind

Order = NDArray[np.intp]

CUTS = ("cut", "gap")
_MARGIN = 8  # untouched frames at either end of a clip, and between a repeat and its source
_LEAST_MOVEMENT = 0.001  # share of the map of movement that changes in a frame: a distant walker
_FACTORS = (2, 3, 4)  # by which a stretch is made faster or slower


@dataclass(frozen=True)
class Edit:
    """The frames that are `shown` from the place of the edit on, and the frame with which the clip then `resumes`."""

    shown: Order
    resumes: int


def _cut(at: int, length: int, rng: np.random.Generator) -> Edit:
    return Edit(np.array([at + length]), at + length + 1)


def _freeze(at: int, length: int, rng: np.random.Generator) -> Edit:
    """The still either covers what happened meanwhile, or only holds it up."""
    return Edit(np.full(length, at - 1), at + length * int(rng.integers(2)))


def _splice(at: int, length: int, rng: np.random.Generator) -> Edit:
    """From the end of the footage, which `make_retimed` then leaves out of the clip."""
    return Edit(np.arange(-length, 0), at)


def _fast(at: int, length: int, rng: np.random.Generator) -> Edit:
    shown = at - 1 + rng.choice(_FACTORS) * np.arange(1, length + 1)
    return Edit(shown, shown[-1] + 1)


def _slow(at: int, length: int, rng: np.random.Generator) -> Edit:
    shown = at + np.arange(length) // rng.choice(_FACTORS)
    return Edit(shown, shown[-1] + 1)


def _loop(at: int, length: int, rng: np.random.Generator) -> Edit:
    return Edit(at - length - rng.integers(_MARGIN, 3 * _MARGIN) + np.arange(length), at + length)


def _reverse(at: int, length: int, rng: np.random.Generator) -> Edit:
    return Edit(_loop(at, length, rng).shown[::-1], at + length)


EDITS: dict[Kind, Callable[[int, int, np.random.Generator], Edit]] = {
    "cut": _cut,
    "gap": _cut,
    "freeze": _freeze,
    "splice": _splice,
    "fast": _fast,
    "slow": _slow,
    "loop": _loop,
    "reverse": _reverse,
    "mirror": _loop,
}


def make_retimed(
    footage: Footage, kind: Kind, options: ForgeOptions, rng: np.random.Generator, elsewhere: Footage | None = None
) -> Twins | None:
    """None if this draw does not fit into the footage, or if nothing moves at the edit.

    Half of the splices come from `elsewhere`, if that is given.
    """
    total, length = len(footage.pictures), max(round(rng.uniform(*options.seconds) * footage.rate), 2)
    usable = total - length - 2 * _MARGIN if kind == "splice" else total
    if usable <= 2 * _MARGIN:
        return None
    at = int(rng.integers(_MARGIN, usable - _MARGIN))
    edit = EDITS[kind](at, length, rng)
    order = np.r_[:at, edit.shown, edit.resumes : usable] % total
    stop, frames = at + len(edit.shown), min(options.frames, len(order), total)
    source = min(at, edit.shown.min()) if kind != "splice" else at  # a repeat's source stays in the clip
    earliest, latest = max(stop + _MARGIN - frames, 0), min(source - _MARGIN, len(order) - frames, total - frames)
    if earliest > latest or edit.shown.max() >= total or not _moving(footage.moving)[order[[at - 1, at, stop]]].all():
        return None
    start = int(rng.integers(earliest, latest + 1))
    camera = Camera(footage, np.full(2, 0.5), options, rng)
    filmed = {index: camera.picture(index) for index in {*order[start : start + frames], *range(start, start + frames)}}
    forged = [filmed[index] for index in order[start : start + frames]]
    edited = np.s_[at - start : stop - start]
    if kind == "mirror":
        forged[edited] = [(luma[:, ::-1].copy(), chroma[:, ::-1].copy()) for luma, chroma in forged[edited]]
    if kind == "splice" and elsewhere and len(elsewhere.pictures) >= length and rng.random() < 0.5:
        forged[edited] = [_resized(picture, camera.size) for picture in elsewhere.pictures[:length]]
    mask = np.zeros((frames, 1, 1), bool)
    mask[edited] = True
    return Twins([filmed[index] for index in range(start, start + frames)], forged, mask, length * (kind == "gap"))


def _moving(moving: Plane) -> NDArray[np.bool_]:
    """(frames,) whether something moves about each frame; the highest of three, as the source may be padded."""
    changed = np.count_nonzero(moving[1:] != moving[:-1], axis=(1, 2)) / moving[0].size
    return np.asarray(ndimage.maximum_filter1d(np.r_[0, changed], 3) >= _LEAST_MOVEMENT)


def _resized(picture: Picture, size: tuple[int, int]) -> Picture:
    luma, chroma = (
        cv2.resize(plane, (size[0] // step, size[1] // step), interpolation=cv2.INTER_AREA)
        for step, plane in enumerate(picture, 1)
    )
    return luma, chroma

"""Compares glimpses: the frames of a survey in about 40×30 pixels."""

import cv2
import numpy as np

from fz_video.motion import Grey, Plane

_MOST_GAIN = 4.0  # of contrast, that is put down to the exposure
_NOISE = 0.3  # grey levels between two glimpses of a still scene
_LEAST_DETAIL = 2.0  # grey levels; a blank, black or dazzled picture has less
_MOST_DETAIL = 10.0  # grey levels; so that a few stark movers do not outweigh the scene
_LIGHT_LEVELS = 3.0  # by which the mean brightness must change, for light to be the cause
_LIGHT_SHARE = 0.75  # of all change that must then go one way; movers darken about as much as they lighten


def distance(one: Grey, other: Grey) -> float:
    """RMS difference in grey levels, once brightness and contrast are matched. Never less than the noise."""
    a, b = (glimpse - glimpse.mean(dtype=np.float32) for glimpse in (one, other))
    gain = np.sqrt(np.clip((b.std() + 1) / (a.std() + 1), 1 / _MOST_GAIN, _MOST_GAIN))
    return float(np.sqrt(np.square(a * gain - b / gain).mean())) + _NOISE


def likeness(one: Grey, other: Grey) -> float | None:
    """The correlation of the detail of two glimpses, which light hardly alters; None if one shows next to nothing."""
    a, b = _detail(one), _detail(other)
    if min(a.std(), b.std()) < _LEAST_DETAIL:
        return None
    return float((a * b).mean() / (a.std() * b.std()))


def overlap(one: Grey, other: Grey) -> float:
    """The best correlation of the middle of one glimpse with any part of the other."""
    down, across = (side // 5 for side in one.shape)
    middle = _detail(one)[down : one.shape[0] - down, across : one.shape[1] - across]
    return float(cv2.matchTemplate(_detail(other), middle, cv2.TM_CCOEFF_NORMED).max())


def _detail(glimpse: Grey) -> Plane:
    detail = glimpse - cv2.blur(glimpse.astype(np.float32), (7, 7))
    return np.asarray(detail.clip(-_MOST_DETAIL, _MOST_DETAIL), np.float32)


def light_changes(before: Grey, after: Grey) -> bool:
    """Whether the picture mainly gets brighter or darker, as under a flash, a lamp or a new exposure."""
    change = after.astype(np.float32) - before
    shift = abs(float(change.mean()))
    return shift > _LIGHT_LEVELS and shift > _LIGHT_SHARE * float(np.abs(change).mean())

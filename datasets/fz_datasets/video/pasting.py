"""Twins with a mover that was cut out of another clip."""

from dataclasses import replace

import cv2
import numpy as np

from fz_datasets.video.camera import Camera
from fz_datasets.video.edits import LARGEST_SHARE, Twins, blend, centre_of
from fz_datasets.video.footage import Footage, Picture, Plane
from fz_datasets.video.plugin import ForgeOptions, Kind
from fz_datasets.video.tracks import follow_mover, invent_track

_LEAST_PIXELS = 200
_MARGINS = (0, 0, 1, 2, 4)  # pixels of its own background that the cut leaves round the mover
_MOST_FEATHER = 2.5  # pixels; a softer edge would show the mover as a ghost


def make_pasted(
    footage: Footage, kind: Kind, options: ForgeOptions, rng: np.random.Generator, elsewhere: Footage | None
) -> Twins | None:
    """None without another clip, or if this draw found no fitting mover in it."""
    frames = min(options.frames, len(footage.pictures))
    if elsewhere is None or (track := follow_mover(elsewhere.moving, frames, rng)) is None:
        return None
    if rng.random() >= options.whole:
        track = track.shortened(frames * 3 // 4, rng)
    # The view is on a real mover, so that a mover as such does not tell the twins apart.
    own = follow_mover(footage.moving, frames, rng) or invent_track(footage.moving, frames, rng)
    camera = Camera(footage, centre_of(own.shapes[len(own.shapes) // 2]), options, rng)
    middle = track.shapes[len(track.shapes) // 2]
    same_size = replace(options, width=max(camera.size[0], 32), height=max(camera.size[1], 32), nuisances=0)
    donor = Camera(elsewhere, centre_of(middle), same_size, rng)
    if donor.size != camera.size or not _LEAST_PIXELS <= donor.mask(middle).sum() <= LARGEST_SHARE * np.prod(
        donor.size
    ):
        return None
    start = min(own.first, len(footage.pictures) - frames)
    authentic = [camera.picture(index) for index in range(start, start + frames)]
    forged, mask = list(authentic), np.zeros((frames, *camera.size[::-1]), bool)
    first, feather = (
        int(rng.integers(frames - len(track.shapes) + 1)),
        min(rng.uniform(*options.feather), _MOST_FEATHER),
    )
    margin = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * int(rng.choice(_MARGINS)) + 1,) * 2)
    relit = rng.uniform(0, 1) * float(authentic[0][0].mean() - donor.picture(track.first)[0].mean())
    for at, (index, shape) in enumerate(zip(track.frames, track.shapes, strict=True), first):
        if (cut := _cut(donor, shape, margin)).any():
            forged[at], mask[at] = blend(authentic[at], _brighter(donor.picture(index), relit), cut, feather), cut
    return Twins(authentic, forged, mask) if mask.any() else None


def _cut(donor: Camera, shape: Plane, margin: Plane) -> Plane:
    """The shape without the steps of the small map that it was found on."""
    rounded = donor.mask(cv2.GaussianBlur(shape.astype(np.float32), (0, 0), 0.7)) > 0.5
    return cv2.dilate(rounded.view(np.uint8), margin)


def _brighter(picture: Picture, levels: float) -> Picture:
    return cv2.addWeighted(picture[0], 1, picture[0], 0, levels), picture[1]

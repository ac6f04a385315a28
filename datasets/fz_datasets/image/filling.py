"""Content-aware fill: rebuilds a hole from patches of the picture around it.

Follows Wexler, Shechtman and Irani (2007), with the search of PatchMatch (Barnes et al. 2009).
"""

from itertools import product

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fz_datasets.image.attacks import Pixels, to_pixels
from fz_datasets.image.brushes import Floats, membrane
from fz_datasets.image.outlines import Mask

Places = NDArray[np.int64]
ROUNDS = 3  # of searching and voting, on each level
JUMPS = (4, 1)  # pixels to the neighbours whose matches a patch tries; all try at once, so one step would be slow
COARSEST_HOLE = 3  # patches across the hole on the first level
CHOICES = 8  # of the tiles that fit best, from which one is drawn


def fill_by_voting(pixels: Pixels, hole: Mask, side: int, rng: np.random.Generator) -> Pixels | None:
    """Each pixel is the mean of what the patches over it propose. None if no patch lies clear of the hole."""
    levels = [(pixels.astype(np.float32), hole)]
    while levels[-1][1].sum() > (COARSEST_HOLE * side) ** 2 and min(levels[-1][1].shape) > 6 * side:
        image, mask = levels[-1]
        levels.append((np.asarray(cv2.pyrDown(image)), cv2.pyrDown(mask.astype(np.float32)) > 0.02))
    field = None
    for image, mask in reversed(levels):
        touched = _patches_touching(mask, side)
        if touched.all():
            return None
        own, free = np.argwhere(touched), np.argwhere(~touched)
        matches = rng.choice(free, len(own))
        if field is None:
            image[:] = membrane(image, mask)
        else:
            inherited = own + 2 * field[tuple(np.minimum(own // 2, np.array(field.shape[:2]) - 1).T)]
            matches = np.where(_is_free(inherited, touched)[:, None], inherited, matches)
            _vote(image, mask, own, matches, side)
        for _ in range(ROUNDS):
            matches = _improve(image, touched, own, matches, side, rng)
            _vote(image, mask, own, matches, side)
        field = _field(touched, own, matches)
    return to_pixels(levels[0][0])


def _patches_touching(hole: Mask, side: int) -> Mask:
    """For the top left corner of each patch that fits in the picture, whether it holds some of the hole."""
    reach = cv2.dilate(hole.view(np.uint8), np.ones((side, side), np.uint8), anchor=(0, 0))
    return np.asarray(reach[: len(hole) - side + 1, : hole.shape[1] - side + 1] > 0)


def _is_free(places: Places, touched: Mask) -> Mask:
    inside = np.clip(places, 0, np.array(touched.shape) - 1)
    return np.asarray((inside == places).all(1) & ~touched[tuple(inside.T)])


def _field(touched: Mask, own: Places, matches: Places) -> Places:
    field = np.zeros((*touched.shape, 2), np.int64)
    field[tuple(own.T)] = matches - own
    return field


def _improve(image: Floats, touched: Mask, own: Places, matches: Places, side: int, rng: np.random.Generator) -> Places:
    """One round of PatchMatch: try places ever nearer the match so far, then the neighbours' offsets."""
    patches = sliding_window_view(image.reshape(len(image), -1), (side, 3 * side))[:, ::3]
    wanted, best, least = patches[tuple(own.T)], matches.copy(), np.full(len(own), np.inf)

    def attempt(places: Places, new: Mask) -> None:
        rows = np.flatnonzero(new & _is_free(places, touched))
        difference = patches[tuple(places[rows].T)] - wanted[rows]
        distance = np.einsum("nij,nij->n", difference, difference)
        better = distance < least[rows]
        best[rows[better]], least[rows[better]] = places[rows[better]], distance[better]

    attempt(matches, np.ones(len(own), bool))
    for radius in (max(touched.shape), 16, 4, 1):
        attempt(best + rng.integers(-radius, radius + 1, own.shape), np.ones(len(own), bool))
    for jump, step in product(JUMPS, ((0, 1), (1, 0), (0, -1), (-1, 0))):
        neighbours = np.clip(own + jump * np.array(step), 0, np.array(touched.shape) - 1)
        places = own + _field(touched, own, best)[tuple(neighbours.T)]
        attempt(places, (places != best).any(1))
    return best


def _vote(image: Floats, hole: Mask, own: Places, matches: Places, side: int) -> None:
    within = (np.arange(side)[:, None] * hole.shape[1] + np.arange(side)).ravel()
    targets, sources = (((places @ (hole.shape[1], 1))[:, None] + within).ravel() for places in (own, matches))
    counts = np.bincount(targets, minlength=hole.size)[hole.ravel()]
    for channel in np.moveaxis(image, 2, 0):
        channel[hole] = np.bincount(targets, channel.ravel()[sources], hole.size)[hole.ravel()] / counts


def fill_by_tiles(pixels: Pixels, hole: Mask, side: int, rng: np.random.Generator) -> Pixels | None:
    """Whole tiles that fade into each other, each chosen to continue its neighbours (Efros and Freeman 2001)."""
    if min(hole.shape) < side or (touched := _patches_touching(hole, side)).all():
        return None
    overlap = int(rng.integers(2, side // 2 + 1))
    ramp = np.sin(np.pi / 2 * np.minimum((np.minimum(np.arange(side), np.arange(side)[::-1]) + 0.5) / overlap, 1)) ** 2
    image, weights, fade = pixels.astype(np.float32), np.zeros(hole.shape, np.float32), np.outer(ramp, ramp)
    corners = np.argwhere(hole).min(0) - overlap, np.argwhere(hole).max(0) + 1
    for corner in product(*(range(start, stop, side - overlap) for start, stop in zip(*corners, strict=True))):
        y, x = np.clip(corner, 0, np.array(hole.shape) - side)
        tile = np.s_[y : y + side, x : x + side]
        if hole[tile].any():
            known = (~hole[tile] | (weights[tile] > 0)).view(np.uint8)
            errors = cv2.matchTemplate(pixels[..., 1], to_pixels(image[tile][..., 1]), cv2.TM_SQDIFF, mask=known)
            count = min(CHOICES, int((~touched).sum()))
            best = np.argpartition(np.where(touched, np.inf, errors), count - 1, axis=None)[:count]
            row, column = np.unravel_index(rng.choice(best), touched.shape)
            weights[tile] += fade
            share = (hole[tile] * fade / weights[tile])[..., None]
            image[tile] += share * (pixels[row : row + side, column : column + side] - image[tile])
    return to_pixels(image)

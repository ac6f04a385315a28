"""Searches one picture against itself: for copies at any angle, and then for small ones that were only moved."""

from dataclasses import dataclass

import numpy as np

from fz_copymove.clone.shifts import Shifts
from fz_copymove.shared.arrays import Floats
from fz_copymove.shared.growth import MARGIN, Candidate, grow, is_known
from fz_copymove.shared.maps import around, rewindow, translation
from fz_copymove.shared.scene import Scene
from fz_copymove.shared.search import TRIES, Search, prepare, search

LEAST_TRIES, PIXELS_A_TRY = 3, 10_000  # a figure has dozens of small panels, which cannot each have all the tries
SHIFTS_TRIED = 3  # by each of their two measures
LEAST_ODDS = -1.5  # that a shift needs, by either measure
SETTLED = 2500  # pixels; the map of a smaller region may have been led astray by shading, so a shift is tried too
REGROWN = 0.9  # the share of that region which the shift must cover, to take its place
SEED_RADIUS = 4  # pixels
SPECK, SPECK_EXACTNESS, SPECK_RESEMBLANCE = 200, -1.0, 0.0  # pixels; a smaller match needs a shift with such log odds


@dataclass(frozen=True)
class OwnSearch(Search):
    """A search of one picture, with the pairs of small patches that recur in it.

    `specks` counts the matches that were too small to be worth judging.
    """

    shifts: Shifts
    specks: int


def search_scene(scene: Scene, shifts: Shifts) -> OwnSearch | None:
    """None if nothing in the picture resembles anything else."""
    prepared, tries = prepare(scene), min(TRIES, LEAST_TRIES + scene.grey.size // PIXELS_A_TRY)
    general = search(prepared, prepared, tries=tries) if prepared else None
    if general is None:
        return None
    candidates = list(general.candidates)
    settled = [one for one in candidates if one.area > SETTLED]
    seeds = _worth_trying(shifts, settled, SHIFTS_TRIED)
    for first, second in zip(seeds.first, seeds.second, strict=True):
        new = _grow_shift(scene, first, second)
        same = [one for one in candidates if _is_same(one, new)]
        if all(new.area > REGROWN * one.area for one in same):
            candidates = [*(one for one in candidates if one not in same), new]
    telling = shifts.take((shifts.exactness > SPECK_EXACTNESS) | (shifts.resemblance > SPECK_RESEMBLANCE))
    kept = [one for one in candidates if not _is_speck(one, telling)]
    return OwnSearch(kept, general.matches, general.stray_seeds, shifts, len(candidates) - len(kept))


def _is_speck(candidate: Candidate, telling: Shifts) -> bool:
    """Four in ten matches are specks, and fewer than one in a hundred of the copies that can be proved."""
    return candidate.area < SPECK and not candidate.explains(telling.first, telling.second, either_way=True).any()


def _is_same(one: Candidate, other: Candidate) -> bool:
    return is_known(one, [other], either_way=True) or is_known(other, [one], either_way=True)


def _worth_trying(shifts: Shifts, candidates: list[Candidate], count: int) -> Shifts:
    """The most telling of the shifts that none of `candidates` explains."""
    wanted = np.maximum(shifts.exactness, shifts.resemblance) > LEAST_ODDS
    for candidate in candidates:
        wanted &= ~candidate.explains(shifts.first, shifts.second, either_way=True)
    return shifts.take(wanted).most_telling(count)


def _grow_shift(scene: Scene, first: Floats, second: Floats) -> Candidate:
    """The region that moves as the pixel `first` does; the patch around that, if it is too small to grow."""
    matrix = translation(*second - first)
    if grown := grow(scene, scene, matrix, first, SEED_RADIUS, exact=True)[0]:
        return grown
    patch, window = (around(first[None], reach, scene.grey.shape) for reach in (SEED_RADIUS, MARGIN))
    return Candidate(matrix, 1, window, rewindow(np.ones(scene.grey[patch].shape, bool), patch, window))

"""From two scenes, or one and itself, to candidate regions: keypoints, matches, seeds, growth."""

from dataclasses import dataclass

import numpy as np

from fz_copymove.shared.arrays import local_mean
from fz_copymove.shared.growth import Candidate, grow_candidates
from fz_copymove.shared.keypoints import Keypoints, Pyramid, build_pyramid, describe, find_keypoints, whitening
from fz_copymove.shared.matching import Matches, match_between, match_within, promising
from fz_copymove.shared.scene import Scene
from fz_copymove.shared.seeds import align_patches

SEEDS = (0, 130_000, 2_000_000, 6_600_000), (100, 550, 800, 2600)  # pixels, and the matches aligned for so many
SMALL = 400_000  # pixels; a picture below this is searched enlarged, as its copies tend to be tiny
STRAY_FIT = -2.0  # the misfit of a seed that would have been worth growing
TRIES = 24


@dataclass(frozen=True)
class Search:
    """The candidates, the matches behind them, and how many well-fitting seeds no candidate explains."""

    candidates: list[Candidate]
    matches: Matches
    stray_seeds: int


@dataclass(frozen=True)
class Prepared:
    """A scene with its keypoints, to be searched against any number of others."""

    scene: Scene
    pyramid: Pyramid
    points: Keypoints


def prepare(scene: Scene) -> Prepared | None:
    """None for a picture without detail."""
    pyramid = build_pyramid(scene.grey, zoom=int(scene.grey.size < SMALL))
    points = find_keypoints(pyramid, local_mean(scene.chroma, 7), scene.searched)
    return Prepared(scene, pyramid, points) if points else None


def search(first: Prepared, second: Prepared, *, tries: int = TRIES) -> Search | None:
    """Regions of `first` that recur in `second`, which may be the same. None if nothing resembles anything."""
    basis = whitening(first.points.shape)
    descriptors = describe(first.points, basis)
    if first is second:
        matches = match_within(first.points, descriptors)
    else:
        matches = match_between(first.points, second.points, descriptors, describe(second.points, basis))
    return search_from(first, second, matches, tries=tries)


def search_from(first: Prepared, second: Prepared, matches: Matches, *, tries: int = TRIES) -> Search | None:
    """Aligns the most promising of `matches`, and grows up to `tries` of them."""
    if not len(matches.first):
        return None
    chosen, votes = promising(matches, int(np.interp(first.scene.grey.size, *SEEDS)))
    seeds = align_patches(first.pyramid, second.pyramid, chosen, votes)
    candidates, unexplained = grow_candidates(first.scene, second.scene, seeds, tries)
    return Search(candidates, matches, int((unexplained & (seeds.misfit < STRAY_FIT)).sum()))

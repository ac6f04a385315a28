"""Turns a labelled picture into rows to train on: its candidates' statistics, and clues at some of its pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from fz_copymove.clone.evidence import Evidence, gather_evidence, is_drawn
from fz_copymove.clone.outline import gather_clues
from fz_copymove.clone.search import search_scene
from fz_copymove.shared.arrays import Bytes, Floats, Mask, dilate
from fz_copymove.shared.growth import Candidate
from fz_copymove.shared.maps import pull
from fz_copymove.shared.scene import LEAST_SIDE, Scene, make_scene

COPY, LOOK_ALIKE, UNCLEAR = 1, 0, -1
PIXELS = 200  # sampled around each true copy


@dataclass(frozen=True)
class Example:
    """One version of one picture. `clues` has a row for each value of `inside`."""

    forged: bool
    degraded: bool
    evidence: list[Evidence]
    labels: list[int]
    clues: list[list[float]]
    inside: list[bool]

    @property
    def has_look_alike(self) -> bool:
        """Such pictures are scarce, and they are the ones that the judge learns most from."""
        return not self.forged and any(
            one["typical_agreement_1"] > 1 and one["area"] > np.log(700) and not is_drawn(one) for one in self.evidence
        )


def make_example(pixels: Bytes, truth: Mask, rng: np.random.Generator, *, degraded: bool) -> Example:
    """`truth` marks sources and copies, and is empty for an authentic picture."""
    scene = make_scene(pixels)
    search = search_scene(scene) if min(scene.grey.shape) >= LEAST_SIDE else None
    example = Example(bool(truth.any()), degraded, gather_evidence(scene, search) if search else [], [], [], [])
    truth = _resized(truth, scene.grey.shape)
    generous = dilate(truth, 2)
    for candidate, evidence in zip(search.candidates if search else [], example.evidence, strict=True):
        overlap = _on_both_sides(generous, candidate)[candidate.mask].mean()
        share = candidate.mask.sum() / max(int(truth.sum()), 1)
        # A scrap inside a large copy may follow the right map or a look-alike's.
        label = COPY if overlap > 0.6 and share > 0.02 else LOOK_ALIKE if overlap < 0.2 else UNCLEAR
        # A rule decides on text and graphics. Shown to the judge, they would teach it to distrust exact copies.
        example.labels.append(UNCLEAR if is_drawn(evidence) else label)
        if overlap > 0.6 and share > 0.08 and len(example.inside) < 2 * PIXELS:
            clues, inside = _sample_pixels(scene, candidate, truth, rng)
            example.clues.extend(clues.astype(float).round(3).tolist())
            example.inside.extend(inside.tolist())
    return example


def _resized(mask: Mask, shape: tuple[int, ...]) -> Mask:
    return np.asarray(cv2.resize(mask.view(np.uint8), shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)).view(bool)


def _on_both_sides(truth: Mask, candidate: Candidate) -> Mask:
    twin = pull(truth.view(np.uint8), candidate.matrix, candidate.window, interpolation=cv2.INTER_NEAREST)
    return truth[candidate.window] & (twin > 0)


def _sample_pixels(scene: Scene, candidate: Candidate, truth: Mask, rng: np.random.Generator) -> tuple[Floats, Mask]:
    clues = gather_clues(scene, candidate)
    grid = clues.planes.shape[1:]
    inside = _on_both_sides(truth, Candidate(candidate.matrix, 1, clues.window, clues.rough))
    chosen = rng.choice(np.flatnonzero(_resized(clues.usable, grid)), PIXELS)
    return clues.planes.reshape(len(clues.planes), -1)[:, chosen].T, _resized(inside, grid).ravel()[chosen]

"""Turns a labelled picture into rows to train on: statistics of its candidates and crowds, and clues at some pixels."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from fz_copymove.clone.evidence import AGREEMENT
from fz_copymove.clone.examine import Examination, examine
from fz_copymove.clone.likeness import Evidence
from fz_copymove.clone.outline import gather_clues
from fz_copymove.clone.parts import DOCUMENT, Part
from fz_copymove.shared.arrays import Floats, Mask, dilate, window_of
from fz_copymove.shared.growth import Candidate
from fz_copymove.shared.maps import pull
from fz_copymove.shared.scene import Scene

FORGED, INNOCENT, UNCLEAR = 1, 0, -1
PIXELS = 200  # sampled around each true copy, for at most two in a picture
MOSTLY, HARDLY = 0.6, 0.2  # shares of a candidate that the truth holds at both ends
SCRAP, PART = 0.02, 0.08  # shares of the truth: a smaller match may be a look-alike's; a larger one teaches outlines
LOOK_ALIKE_AGREEMENT, LOOK_ALIKE_AREA = 1.0, 700  # from which a match in an authentic picture is a hard one; pixels


@dataclass(frozen=True)
class Rows:
    """Statistics, each with its label."""

    evidence: list[Evidence] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Example:
    """One version of one picture. `clues` has a row for each value of `inside`."""

    forged: bool
    filled: bool
    degraded: bool
    copies: Rows = field(default_factory=Rows)
    crowds: Rows = field(default_factory=Rows)
    clues: list[list[float]] = field(default_factory=list)
    inside: list[bool] = field(default_factory=list)

    @property
    def has_look_alike(self) -> bool:
        """Such pictures are scarce, and they are the ones that the judge learns most from."""
        close = (one for one in self.copies.evidence if one[AGREEMENT] > LOOK_ALIKE_AGREEMENT)
        return not self.forged and any(one["area"] > np.log(LOOK_ALIKE_AREA) for one in close)


def make_example(parts: list[Part], truth: Mask, rng: np.random.Generator, *, degraded: bool) -> Example:
    """`truth` marks sources and copies, or a filled area alone. It is empty for an authentic picture."""
    examined = []
    for part in (one for one in parts if one.kind != DOCUMENT):
        seen = examine(part)
        examined.append((seen, _resized(truth[window_of(part.box)], seen.scene.grey.shape)))
    in_one_piece = cv2.connectedComponents(truth.view(np.uint8))[0] == 2
    filled = in_one_piece and not any(_holds_both_ends(seen, own) for seen, own in examined)
    example = Example(bool(truth.any()), filled, degraded)
    for seen, own in examined:
        _add_rows(example, seen, own, rng)
    return example


def _holds_both_ends(seen: Examination, truth: Mask) -> bool:
    """Whether one marked area is a source and its copy that touch."""
    return any(_on_both_sides(truth, one)[one.mask].sum() > HARDLY * truth.sum() for one in seen.candidates)


def _add_rows(example: Example, seen: Examination, truth: Mask, rng: np.random.Generator) -> None:
    generous = dilate(truth, 2)
    for candidate, evidence in zip(seen.candidates, seen.evidence, strict=True):
        example.copies.evidence.append(evidence)
        if example.filled:
            example.copies.labels.append(_piece_label(candidate, generous))
            continue
        overlap = _on_both_sides(generous, candidate)[candidate.mask].mean()
        share = candidate.area / max(int(truth.sum()), 1)
        is_copy = overlap > MOSTLY and share > SCRAP
        example.copies.labels.append(FORGED if is_copy else INNOCENT if overlap < HARDLY else UNCLEAR)
        if is_copy and share > PART and len(example.inside) < 2 * PIXELS:
            clues, inside = _sample_pixels(seen.scene, candidate, truth, rng)
            example.clues.extend(clues.astype(float).round(3).tolist())
            example.inside.extend(inside.tolist())
    for crowd in seen.crowds:
        x, y = np.clip(crowd.spot.astype(int), 0, np.array(truth.shape[::-1]) - 1)
        example.crowds.evidence.append(crowd.evidence)
        # Elsewhere in a filled picture, the crowd may be of the pieces' sources.
        example.crowds.labels.append(INNOCENT if not example.filled else FORGED if generous[y, x] else UNCLEAR)


def _piece_label(candidate: Candidate, filled: Mask) -> int:
    """Pieces are blended, so as examples of copies they would teach the judge to accuse look-alikes."""
    twin = pull(filled.view(np.uint8), candidate.matrix, candidate.window, interpolation=cv2.INTER_NEAREST)
    return UNCLEAR if (filled[candidate.window] | (twin > 0))[candidate.mask].any() else INNOCENT


def _resized(mask: Mask, shape: tuple[int, ...]) -> Mask:
    return np.asarray(cv2.resize(mask.view(np.uint8), shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)).view(bool)


def _on_both_sides(truth: Mask, candidate: Candidate) -> Mask:
    twin = pull(truth.view(np.uint8), candidate.matrix, candidate.window, interpolation=cv2.INTER_NEAREST)
    return truth[candidate.window] & (twin > 0)


def _sample_pixels(scene: Scene, candidate: Candidate, truth: Mask, rng: np.random.Generator) -> tuple[Floats, Mask]:
    clues = gather_clues(scene, candidate)
    grid = clues.planes.shape[1:]
    inside = _on_both_sides(truth, Candidate(candidate.matrix, 1, clues.window, clues.rough))
    chosen = rng.choice(np.flatnonzero(_resized(clues.usable | clues.rough, grid)), PIXELS)
    return clues.planes.reshape(len(clues.planes), -1)[:, chosen].T, _resized(inside, grid).ravel()[chosen]

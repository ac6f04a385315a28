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

FORGED, INNOCENT, UNCLEAR, DRAWN = 1, 0, -1, 2
DRAWN_REACH = 5  # pixels around an overlay that match along with it
PIXELS = 200  # sampled around each true copy, for at most two in a picture
SLACK = 2  # pixels by which a mask may fall short
MOSTLY, HALF, HARDLY = 0.6, 0.5, 0.2  # shares of a candidate that the truth holds at both ends
SCRAP, PART = 0.02, 0.08  # shares of the truth: a smaller match may be a look-alike's; a larger one teaches outlines
LOOK_ALIKE_AGREEMENT, LOOK_ALIKE_AREA = 1.0, 700  # from which a match in an authentic picture is a hard one; pixels


@dataclass(frozen=True)
class Truth:
    """Masks of a picture. `forged` marks sources and copies, or a filled area alone; `drawn` marks overlays."""

    forged: Mask
    drawn: Mask

    def as_searched(self, part: Part, scene: Scene) -> "Truth":
        return Truth(*(_sampled(mask[window_of(part.box)], scene.grey.shape) for mask in (self.forged, self.drawn)))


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


def make_example(parts: list[Part], truth: Truth, rng: np.random.Generator, *, degraded: bool) -> Example:
    examined = []
    for part in (one for one in parts if one.kind != DOCUMENT):
        seen = examine(part)
        examined.append((seen, truth.as_searched(part, seen.scene)))
    in_one_piece = cv2.connectedComponents(truth.forged.view(np.uint8))[0] == 2
    filled = in_one_piece and not any(_holds_both_ends(seen, own.forged) for seen, own in examined)
    example = Example(bool(truth.forged.any()), filled, degraded)
    for seen, own in examined:
        _add_copies(example, seen, own, rng)
        _add_crowds(example, seen, own.forged)
    return example


def _holds_both_ends(seen: Examination, truth: Mask) -> bool:
    """Whether one marked area is a source and its copy that touch."""
    return any(_on_both_sides(truth, one)[one.mask].sum() > HARDLY * truth.sum() for one in seen.candidates)


def _add_copies(example: Example, seen: Examination, truth: Truth, rng: np.random.Generator) -> None:
    forged, drawn = dilate(truth.forged, SLACK), dilate(truth.drawn, DRAWN_REACH)
    for candidate, evidence in zip(seen.candidates, seen.evidence, strict=True):
        share = candidate.area / max(int(np.count_nonzero(truth.forged)), 1)
        label = _piece_label(candidate, forged) if example.filled else _copy_label(candidate, forged, share)
        if label == INNOCENT and _on_both_sides(drawn, candidate)[candidate.mask].mean() > HALF:
            label = DRAWN
        example.copies.evidence.append(evidence)
        example.copies.labels.append(label)
        if label == FORGED and share > PART and len(example.inside) < 2 * PIXELS:
            clues, inside = _sample_pixels(seen.scene, candidate, truth.forged, rng)
            example.clues.extend(clues.astype(float).round(3).tolist())
            example.inside.extend(inside.tolist())


def _copy_label(candidate: Candidate, forged: Mask, share: float) -> int:
    overlap = _on_both_sides(forged, candidate)[candidate.mask].mean()
    return FORGED if overlap > MOSTLY and share > SCRAP else INNOCENT if overlap < HARDLY else UNCLEAR


def _add_crowds(example: Example, seen: Examination, truth: Mask) -> None:
    generous = dilate(truth, SLACK)
    for crowd in seen.crowds:
        x, y = np.clip(crowd.spot.astype(int), 0, np.array(truth.shape[::-1]) - 1)
        example.crowds.evidence.append(crowd.evidence)
        # Elsewhere in a filled picture, the crowd may be of the pieces' sources.
        example.crowds.labels.append(INNOCENT if not example.filled else FORGED if generous[y, x] else UNCLEAR)


def _piece_label(candidate: Candidate, filled: Mask) -> int:
    """Pieces are blended, so as examples of copies they would teach the judge to accuse look-alikes."""
    twin = pull(filled.view(np.uint8), candidate.matrix, candidate.window, interpolation=cv2.INTER_NEAREST)
    return UNCLEAR if (filled[candidate.window] | (twin > 0))[candidate.mask].any() else INNOCENT


def _sampled(mask: Mask, shape: tuple[int, ...]) -> Mask:
    return np.asarray(cv2.resize(mask.view(np.uint8), shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)).view(bool)


def _on_both_sides(truth: Mask, candidate: Candidate) -> Mask:
    twin = pull(truth.view(np.uint8), candidate.matrix, candidate.window, interpolation=cv2.INTER_NEAREST)
    return truth[candidate.window] & (twin > 0)


def _sample_pixels(scene: Scene, candidate: Candidate, truth: Mask, rng: np.random.Generator) -> tuple[Floats, Mask]:
    clues = gather_clues(scene, candidate)
    grid = clues.planes.shape[1:]
    inside = _on_both_sides(truth, Candidate(candidate.matrix, 1, clues.window, clues.rough))
    chosen = rng.choice(np.flatnonzero(_sampled(clues.usable | clues.rough, grid)), PIXELS)
    return clues.planes.reshape(len(clues.planes), -1)[:, chosen].T, _sampled(inside, grid).ravel()[chosen]

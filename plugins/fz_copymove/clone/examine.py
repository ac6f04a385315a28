"""Searches one panel and gathers all that is to be judged in it, in the same way for detection and training."""

from dataclasses import dataclass

import cv2
import numpy as np

from fz_copymove.clone.evidence import gather_evidence
from fz_copymove.clone.fills import Crowd, find_crowds
from fz_copymove.clone.innocent import innocent_kind
from fz_copymove.clone.likeness import Evidence
from fz_copymove.clone.parts import Part
from fz_copymove.clone.search import search_scene
from fz_copymove.clone.shifts import SPARSE, Shifts, find_shifts
from fz_copymove.shared.growth import Candidate
from fz_copymove.shared.scene import Scene, make_scene


@dataclass(frozen=True)
class Examination:
    """`evidence` has an entry for each of `candidates`. `innocent` holds further matches, each with what it is."""

    scene: Scene
    candidates: list[Candidate]
    evidence: list[Evidence]
    crowds: list[Crowd]
    innocent: list[tuple[Candidate, str]]


def examine(part: Part) -> Examination:
    scene = make_scene(part.pixels, part.ignore, part.drawn())
    shifts = find_shifts(scene.grey, scene.searched) if part.reduction == 1 else _full_size_shifts(part, scene)
    result = Examination(scene, [], [], [], [])
    if search := search_scene(scene, shifts):
        for candidate, evidence in zip(search.candidates, gather_evidence(part, scene, search), strict=True):
            if kind := innocent_kind(part, scene, candidate, evidence):
                result.innocent.append((candidate, kind))
            else:
                result.candidates.append(candidate)
                result.evidence.append(evidence)
        result.crowds.extend(find_crowds(scene, shifts.outside(part.insets + part.documents, part.reduction)))
    return result


def _full_size_shifts(part: Part, scene: Scene) -> Shifts:
    """Reducing averages away the noise by which a small copy is known, so look for that before it."""
    allowed = cv2.resize(scene.searched, part.box[2:], interpolation=cv2.INTER_NEAREST)
    grey = cv2.cvtColor(part.pixels, cv2.COLOR_RGB2GRAY)
    return find_shifts(grey, np.asarray(allowed, np.uint8), SPARSE).reduced(part.reduction)

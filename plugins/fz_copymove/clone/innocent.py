"""Repeats that are exact and yet no forgery. No statistic tells them from a paste, but their shape does."""

import cv2
import numpy as np

import fz
from fz_copymove.clone.artwork import HALO
from fz_copymove.clone.likeness import Evidence
from fz_copymove.clone.parts import DOCUMENT, INSET, OVERLAY, Part
from fz_copymove.shared.arrays import Floats, inner_share
from fz_copymove.shared.growth import Candidate
from fz_copymove.shared.scene import Scene

PATTERN, BLOCKS = "tiled pattern", "compression"
BLOCKY, FAINT = 0.3, 6  # the flat share and the spread in grey levels at which JPEG leaves blocks that are all alike
# All were set on rendered overlays and insets in the training scenes.
MOST_HIDDEN = 0.8  # the share of a match that is masked at one end or the other
HALO_SHARE, ALL_HALO = 0.55, 0.9  # of a match, that is overlay or halo at both ends
GROUND = 150  # pixels that match beyond the halo, from which the judges decide
LEAST_ZOOM, CLEAR_ZOOM = 1.15, 1.3  # of a match into an inset that the layout shows, and into one that it does not
RAYS, RAY_STEPS = 48, 160  # along which a frame is looked for, from RAY_START to RAY_REACH times the match's own radius
RAY_START, RAY_REACH = 0.6, 3
IN_INSET, ON_SHEET = 0.7, 0.9  # the share of an end that lies in one
UPRIGHT = 0.05  # how far the terms of a map may be off a plain enlargement: 3° of turn, or 10% of stretch
FRAME_ODDS, FRAMED = 1.0, 0.65  # the layout's log odds that hint at a frame, and the share of rays that must meet one
CORNER = 0.045  # of the panel's sides; an inset lies so near two of them


def innocent_kind(part: Part, scene: Scene, candidate: Candidate, evidence: Evidence) -> str | None:
    """What a match is, if it is one of the things that repeat by nature."""
    if evidence["tiled"] and evidence["whole_shift"]:
        return PATTERN
    if _is_compression(evidence):
        return BLOCKS
    if _is_overlay(evidence):
        return OVERLAY
    if _is_inset(part, scene, candidate):
        return INSET
    return DOCUMENT if _is_on_paper(part, candidate) else None


def box_of(points: Floats) -> fz.Box:
    x, y, width, height = cv2.boundingRect(np.rint(points).astype(np.int32))
    return x, y, width, height


def _is_compression(evidence: Evidence) -> bool:
    return bool(evidence["on_jpeg_grid"] and evidence["flat"] > BLOCKY and evidence["contrast"] < FAINT)


def _is_on_paper(part: Part, candidate: Candidate) -> bool:
    """Letters on a sheet in a photograph are left to the search for pasted characters."""
    ends = (box_of(points * part.reduction) for points in (candidate.points, candidate.twin_points))
    return all(any(inner_share(end, sheet) > ON_SHEET for sheet in part.documents) for end in ends)


def _is_overlay(evidence: Evidence) -> bool:
    """Whether the same thing is drawn at both ends, and hardly any ground matches along with it."""
    is_drawn = evidence["drawn_hidden"] > MOST_HIDDEN or evidence["drawn_halo"] > HALO_SHARE
    return is_drawn and (evidence["drawn_area_beyond_halo"] < np.log(GROUND) or evidence["drawn_halo"] > ALL_HALO)


def _is_inset(part: Part, scene: Scene, candidate: Candidate) -> bool:
    """Whether one end is an enlargement of the other, in a frame or in a corner."""
    linear = candidate.affine[:2, :2]
    scale = abs(np.linalg.det(linear)) ** 0.5
    zoom, enlarged = (scale, candidate.twin_points) if scale > 1 else (1 / scale, candidate.points)
    if zoom > LEAST_ZOOM and any(
        inner_share(box_of(enlarged * part.reduction), inset) > IN_INSET for inset in part.insets
    ):
        return True
    upright = np.abs(linear / scale - np.eye(2)).max() < UPRIGHT
    return bool(zoom > CLEAR_ZOOM and upright and (_is_framed(part, scene, enlarged) or _is_in_corner(scene, enlarged)))


def _is_framed(part: Part, scene: Scene, points: Floats) -> bool:
    """The match may cover only some of an inset, so look outwards from it."""
    turns = np.exp(2j * np.pi * np.arange(RAYS) / RAYS)[:, None].view(float)
    middle = points.mean(0)
    radii = ((points - middle) @ turns.T).max(0)
    distances = np.linspace(RAY_START * radii, RAY_REACH * radii.max(), RAY_STEPS).T
    places = middle + distances[..., None] * turns[:, None]
    inside = ((places >= 0) & (places < scene.grey.shape[::-1])).all(2)
    return bool(((part.drawn_odds(places) > FRAME_ODDS) & inside).any(1).mean() > FRAMED)


def _is_in_corner(scene: Scene, points: Floats) -> bool:
    size = np.array(scene.grey.shape[::-1])
    return bool((np.minimum(points.min(0), size - points.max(0)) < CORNER * size + HALO).all())

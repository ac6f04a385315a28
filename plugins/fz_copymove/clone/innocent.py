"""Repeats that are exact and yet no forgery. No statistic tells them from a paste, but their shape does."""

import cv2
import numpy as np

import fz
from fz_copymove.clone.likeness import Evidence
from fz_copymove.clone.parts import DOCUMENT, INSET, OVERLAY, Part
from fz_copymove.shared.arrays import Floats, dilate, inner_share
from fz_copymove.shared.growth import Candidate, visible
from fz_copymove.shared.maps import pull
from fz_copymove.shared.scene import Scene

PATTERN, BLOCKS = "tiled pattern", "compression"
BLOCKY, FAINT = 0.3, 6  # the flat share and the spread in grey levels at which JPEG leaves blocks that are all alike
# All were set on rendered overlays and insets in the training scenes.
LEAST_VISIBLE = 0.2  # the share of a match over which nothing is drawn
HALO = 7  # pixels around an overlay that match along with it: its shadow, its rim, and the windows of the misfit
HALO_SHARE = 0.55  # of a match, that is overlay or halo at both ends
VIVID, DRAWN_HINT, DRAWN_LEAD = 3.5, -0.7, 1.7  # the log of chroma levels; the layout's log odds, and over the usual
SPECK, LOOSE = 400, -1.5  # pixels; an exactness that nearly all true copies of that size exceed
LEAST_ZOOM, CLEAR_ZOOM = 1.15, 1.4  # of a match into an inset that the layout shows, and into one that it does not
RAYS, RAY_STEPS = 48, 160  # along which a frame is looked for, out to RAY_REACH times the match's own radius
RAY_REACH = 3
FRAME_ODDS, FRAMED = 1.0, 0.65  # the layout's log odds that hint at a frame, and the share of rays that must meet one
CORNER = 0.045  # of the panel's sides; an inset lies so near two of them


def innocent_kind(part: Part, scene: Scene, candidate: Candidate, evidence: Evidence) -> str | None:
    """What a match is, if it is one of the things that repeat by nature."""
    if evidence["tiled"] and evidence["whole_shift"]:
        return PATTERN
    if evidence["on_jpeg_grid"] and evidence["flat"] > BLOCKY and evidence["contrast"] < FAINT:
        return BLOCKS
    if _is_overlay(scene, candidate):
        return OVERLAY
    if _is_inset(part, scene, candidate):
        return INSET
    ends = (box_of(points * part.reduction) for points in (candidate.points, candidate.twin_points))
    # Letters on a sheet in a photograph are left to the search for pasted characters.
    return DOCUMENT if all(any(inner_share(end, sheet) > 0.9 for sheet in part.documents) for end in ends) else None


def may_be_sticker(evidence: Evidence) -> bool:
    """Whether a match is vivid and looks somewhat drawn, and much more so than its picture."""
    is_vivid = evidence["saturation"] > VIVID and evidence["drawn_in_places"] > DRAWN_HINT
    return is_vivid and evidence["drawn_beyond_usual"] > DRAWN_LEAD


def is_loose_speck(evidence: Evidence) -> bool:
    """Whether a match is a plain shift too small to prove anything unless it is exact, and is not: two bolts, say."""
    return bool(evidence["whole_shift"] and evidence["area"] < np.log(SPECK) and evidence["shift_exactness"] < LOOSE)


def box_of(points: Floats) -> fz.Box:
    x, y, width, height = cv2.boundingRect(np.rint(points).astype(np.int32))
    return x, y, width, height


def _is_overlay(scene: Scene, candidate: Candidate) -> bool:
    """Whether the same thing is drawn at both ends, and little else matches."""
    seen = visible(scene, scene, candidate.matrix, candidate.window)
    if seen is None or scene.drawn is None:
        return False
    twin = pull(scene.drawn.view(np.uint8), candidate.matrix, candidate.window, interpolation=cv2.INTER_NEAREST)
    at_both = dilate(scene.drawn[candidate.window].copy(), HALO) & dilate(twin.view(bool), HALO)
    return bool(seen[candidate.mask].mean() < LEAST_VISIBLE or at_both[candidate.mask].mean() > HALO_SHARE)


def _is_inset(part: Part, scene: Scene, candidate: Candidate) -> bool:
    """Whether one end is an enlargement of the other, in a frame or in a corner."""
    linear = candidate.affine[:2, :2]
    scale = abs(np.linalg.det(linear)) ** 0.5
    zoom, enlarged = (scale, candidate.twin_points) if scale > 1 else (1 / scale, candidate.points)
    if zoom > LEAST_ZOOM and any(inner_share(box_of(enlarged * part.reduction), inset) > 0.7 for inset in part.insets):
        return True
    upright = np.abs(linear / scale - np.eye(2)).max() < 0.05
    return bool(zoom > CLEAR_ZOOM and upright and (_is_framed(part, scene, enlarged) or _is_in_corner(scene, enlarged)))


def _is_framed(part: Part, scene: Scene, points: Floats) -> bool:
    """The match may cover only some of an inset, so look outwards from it."""
    turns = np.exp(2j * np.pi * np.arange(RAYS) / RAYS)[:, None].view(float)
    middle = points.mean(0)
    radii = ((points - middle) @ turns.T).max(0)
    distances = np.linspace(0.6 * radii, RAY_REACH * radii.max(), RAY_STEPS).T
    places = middle + distances[..., None] * turns[:, None]
    inside = ((places >= 0) & (places < scene.grey.shape[::-1])).all(2)
    return bool(((part.drawn_odds(places) > FRAME_ODDS) & inside).any(1).mean() > FRAMED)


def _is_in_corner(scene: Scene, points: Floats) -> bool:
    size = np.array(scene.grey.shape[::-1])
    return bool((np.minimum(points.min(0), size - points.max(0)) < CORNER * size + HALO).all())

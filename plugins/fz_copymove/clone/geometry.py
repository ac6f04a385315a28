"""Statistics of a candidate's region and of its map."""

import cv2
import numpy as np

from fz_copymove.clone.likeness import Evidence, core_likeness, lattice_likeness, outer_likeness
from fz_copymove.shared.arrays import Floats, Mask, dilate, fill_holes, median
from fz_copymove.shared.growth import Candidate, visible
from fz_copymove.shared.maps import apply, mask_points, whole_shift
from fz_copymove.shared.patches import SIDE
from fz_copymove.shared.scene import Scene

PATCHES, LEAST_PATCHES = 150, 40  # compared in a region's core, and half as many on its rim and around it
PIXELS_A_PATCH = 8  # of a region; patches that overlap further add nothing
CORE_DEPTH, RIM_DEPTH, RING = 4, 3, (5, 11)  # pixels inside a region's outline, and from and to outside it
DEEPEST = 1000.0  # pixels; a region that fills its window has no outline to be measured from
EDGE_RANGE = 2, 40  # pixels from the picture's edge, between which the distance matters
MOST_SOLIDITY = 1.2  # the hull is of a sample of the points, and so may be the smaller
# Floors under logarithms, each about as small as a fit can resolve.
LINEAR_FLOOR = 0.003  # radians, or the log of a factor
GAIN_FLOOR, HEADING_FLOOR = 0.01, 0.01  # the log of a factor; a sine
PERSPECTIVE_FLOOR = 0.02  # pixels
DISTANCE_FLOOR = 0.1  # radii of the region


def region_evidence(scene: Scene, candidate: Candidate) -> Evidence:
    """The region's shape, and the likeness of its two ends at the core, on the rim and in a ring around it."""
    filled = fill_holes(candidate.mask)
    depth, outside = (cv2.distanceTransform(part.view(np.uint8), cv2.DIST_L2, 3) for part in (filled, ~filled))
    seen = visible(scene, scene, candidate.matrix, candidate.window)
    clear = None if seen is None else dilate(seen, -SIDE // 2)

    def centres(part: Mask, most: int) -> Floats:
        """Of patches in `part`, and clear of overlays as far as any are."""
        part = part if part.any() else candidate.mask
        return mask_points(part & clear if clear is not None and (part & clear).any() else part, candidate.window, most)

    deepest, count = min(float(depth.max()), DEEPEST), min(PATCHES, LEAST_PATCHES + candidate.area // PIXELS_A_PATCH)
    core = centres(depth >= min(CORE_DEPTH, deepest / 2), count)
    rim = centres(filled & (depth < RIM_DEPTH), count // 2)
    ring = centres((outside > RING[0]) & (outside < RING[1]), count // 2)
    hull = cv2.contourArea(cv2.convexHull(candidate.points.astype(np.int32)))
    shape = {
        "area": np.log(candidate.area),
        "depth": np.log(deepest),
        "holes": candidate.area / np.count_nonzero(filled),
        "solidity": min(candidate.area / (hull + 1), MOST_SOLIDITY),
        "inset": np.log(np.clip(_distance_to_edge(scene, candidate, core), *EDGE_RANGE)),
        "clear": 1.0 if clear is None else clear[candidate.mask].mean(),
    }
    outer = outer_likeness("rim", scene, candidate, rim) | outer_likeness("ring", scene, candidate, ring)
    return shape | core_likeness(scene, candidate, core) | outer | lattice_likeness(scene, candidate, core[::3])


def _distance_to_edge(scene: Scene, candidate: Candidate, core: Floats) -> float:
    """Frames and vignettes repeat along the picture's edge."""
    ends = np.vstack([core, apply(candidate.matrix, core)])
    return float(median(np.minimum(ends, scene.grey.shape[::-1] - ends).min(1)))


def map_evidence(candidate: Candidate) -> Evidence:
    """How far the map is from a plain shift, and from those by which a scene or its compression repeats itself."""
    linear, points, twins = candidate.affine[:2, :2], candidate.points, candidate.twin_points
    most, least = np.linalg.svd(linear, compute_uv=False)
    mirrored, moves = np.linalg.det(linear) < 0, twins - points
    angle = np.arctan2(linear[1, 0], linear[0, 0])
    off_level = np.abs((angle + np.pi / 2) % np.pi - np.pi / 2)
    move = moves.mean(0)
    length, radius = np.linalg.norm(move), np.linalg.norm(points.std(0)) + 1
    off_axis = np.abs(move).min() / (length + 1e-9)
    off_blocks = np.abs((moves + SIDE / 2) % SIDE - SIDE / 2).max()
    off_affine = np.abs(twins - apply(candidate.affine, points)).mean()
    glide = np.abs(apply(candidate.affine, twins) - points).mean()  # a scene's own symmetry is a mirror without one
    return {
        "mirrored": float(mirrored),
        "symmetry": float(mirrored) * np.exp(-glide / SIDE),
        "turn": np.log(off_level + LINEAR_FLOOR),
        "scale": np.log(np.abs(np.log(most * least)) / 2 + LINEAR_FLOOR),
        "shear": np.log(np.log(most / least) + LINEAR_FLOOR),
        "perspective": np.log(off_affine + PERSPECTIVE_FLOOR),
        "gain": np.log(np.abs(np.log(candidate.gain)) + GAIN_FLOOR),
        "whole_shift": float(whole_shift(candidate.matrix)),
        "on_jpeg_grid": float(off_blocks < 0.5),
        "in_line": np.log(off_axis + HEADING_FLOOR),
        "distance": np.log(length / radius + DISTANCE_FLOOR),
    }

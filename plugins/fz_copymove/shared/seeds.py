"""Aligns the patches around many matches at once, to rank them by how exactly they fit."""

from dataclasses import dataclass

import numpy as np

from fz_copymove.shared.arrays import Floats, Mask
from fz_copymove.shared.keypoints import Pyramid
from fz_copymove.shared.matching import Matches, spread_order

SIDE, SPACING = 11, 1.1  # samples across a patch, and level pixels between them
STEPS = 4
# For the shift, the four terms of the linear map, the gain and the offset.
_DAMPING = np.array([0.02, 0.02, 1, 1, 1, 1, 1e-3, 1e-3], np.float32)
_LARGEST_MOVE = np.array([1.5, 1.5, 0.2, 0.2, 0.2, 0.2], np.float32)
# A seed's rank is its misfit and these, as weighed on the public sets: ambiguity, log support, and log gain beyond
# the usual.
AMBIGUITY_COST, SUPPORT_CREDIT, GAIN_COST, USUAL_GAIN = 0.8, 1.2, 2, 0.3
WORST_SEED = -0.7  # misfit
MOST_SCALING, MOST_STRETCH = 2.7, 1.8  # factors


@dataclass(frozen=True)
class Seeds:
    """Local affine maps, best first: (n, 2) centres, (n,) radii, (n, 3, 3) matrices and (n,) log misfits."""

    centre: Floats
    radius: Floats
    matrix: Floats
    misfit: Floats

    @property
    def targets(self) -> Floats:
        """Where the maps take their centres."""
        return np.asarray(np.einsum("nij,nj->ni", self.matrix[:, :2, :2], self.centre) + self.matrix[:, :2, 2])


def align_patches(pyramid: Pyramid, twin_pyramid: Pyramid, matches: Matches, votes: Floats) -> Seeds:
    """Inverse-compositional Gauss-Newton on each patch, with a free gain and offset."""
    ticks = (np.arange(SIDE, dtype=np.float32) - SIDE // 2) * SPACING
    grid = (ticks[None] + 1j * ticks[:, None]).ravel()
    scale = pyramid.scales[matches.level][:, None]

    def first_patch(shift: complex) -> Floats:
        return pyramid.sample(matches.level, matches.first[:, None] + scale * (grid + shift))

    patch = first_patch(0)
    patch -= patch.mean(1, keepdims=True)
    contrast = patch.std(1, keepdims=True) + 1e-3
    dx, dy = ((first_patch(half) - first_patch(-half)) / contrast for half in (0.5, 0.5j))
    x, y = grid.real, grid.imag
    design = np.stack([dx, dy, dx * x, dx * y, dy * x, dy * y, patch / contrast, np.ones_like(dx)], 1)
    normal = design @ design.transpose(0, 2, 1) + np.diag(_DAMPING)
    solver = np.linalg.inv(normal) @ design

    # The second patch is sampled at centre + across × x + down × y.
    centre, across = matches.second.copy(), matches.turn * scale[:, 0]
    down = across * np.where(matches.mirrored, np.complex64(-1j), np.complex64(1j))
    for _ in range(STEPS):
        twin = twin_pyramid.sample(matches.second_level, centre[:, None] + across[:, None] * x + down[:, None] * y)
        twin = (twin - twin.mean(1, keepdims=True)) / contrast
        step = solver @ twin[..., None]
        gain = np.maximum(step[:, 6, 0], 0.2)
        move = np.clip(step[:, :6, 0] / gain[:, None], -_LARGEST_MOVE, _LARGEST_MOVE).T
        centre = centre - across * move[0] - down * move[1]
        across, down = across * (1 - move[2]) - down * move[4], down * (1 - move[5]) - across * move[3]
    residual = (twin - (step.transpose(0, 2, 1) @ design)[:, 0]).var(1) / gain**2

    # An edge fits any other edge. Set the residual against a slip of two pixels in the patch's easiest direction.
    xx, xy, yy = dx.var(1), (dx * dy).mean(1) - dx.mean(1) * dy.mean(1), dy.var(1)
    slip = 2 * (xx + yy - np.hypot(xx - yy, 2 * xy))
    floor = 0.001 / contrast[:, 0] ** 2 + 0.002 * slip + 1e-6
    misfit = np.log((residual + floor) / (slip + floor))

    linear = np.stack([across, down], 1) / scale
    columns = np.column_stack([linear, centre - linear[:, 0] * matches.first.real - linear[:, 1] * matches.first.imag])
    matrix = np.stack([columns.real, columns.imag, np.broadcast_to([0.0, 0, 1], columns.shape)], 1)
    odd_gain = np.maximum(np.abs(np.log(gain)) - USUAL_GAIN, 0)
    rank = misfit + AMBIGUITY_COST * matches.ambiguity - SUPPORT_CREDIT * np.log1p(votes) + GAIN_COST * odd_gain
    order = spread_order(rank, matches, pyramid.levels[0].size ** 0.5 / 6)
    order = order[plausible(matrix[order, :2, :2]) & (misfit[order] < WORST_SEED)]
    centres = np.column_stack([matches.first.real, matches.first.imag])
    return Seeds(centres[order], SIDE * SPACING / 2 * scale[order, 0], matrix[order], misfit[order])


def plausible(linear: Floats) -> Mask:
    """Whether (..., 2, 2) maps stay within what a forger would do: moderate scaling and little shear."""
    most, least = np.moveaxis(np.linalg.svd(linear, compute_uv=False), -1, 0)
    return np.asarray((most < MOST_SCALING) & (least > 1 / MOST_SCALING) & (most < MOST_STRETCH * least))

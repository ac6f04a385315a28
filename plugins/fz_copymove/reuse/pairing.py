"""Two pieces brought to one resolution, so that neither shows detail that the other cannot have."""

from dataclasses import dataclass

import cv2
import numpy as np

import fz
from fz_copymove.reuse.pieces import Piece, resizing
from fz_copymove.reuse.votes import Guess
from fz_copymove.shared.arrays import Floats, Mask, Window, blur, resized
from fz_copymove.shared.maps import affine_at, apply, pull, refine

# Set between the lettering and charts that the layout took for panels, and the sharpest real blots and micrographs.
TWO_TONES, SHARP_EDGE, FULL_CONTRAST = 0.6, 0.4, 110  # a share of pixels; of the range, in one pixel; grey levels


@dataclass(frozen=True, eq=False)
class Fit:
    """What two pieces share.

    Attributes
    ----------
    matrix : the 3×3 map from the first piece to the second
    corners : (4, 2) of the shared part in the first; None if that is all that the map brings together
    odds : the log odds that one was made from the other's pixels
    alike : whether nothing at all tells the two apart there, neither their content nor more than a mild toning
    """

    matrix: Floats
    corners: Floats | None
    odds: float
    inverted: bool
    alike: bool


@dataclass(frozen=True, eq=False)
class Side:
    """A piece at the common resolution: its grey, what of it may be compared, and the map from the piece to it."""

    grey: Floats
    seen: Mask
    from_piece: Floats

    @property
    def whole(self) -> Window:
        return slice(0, self.grey.shape[0]), slice(0, self.grey.shape[1])


@dataclass(frozen=True, eq=False)
class Pair:
    """`second` is inverted if need be. `matrix`, `points` and `nearby` are the guess's, between the two sides."""

    first: Side
    second: Side
    matrix: Floats
    points: Floats
    nearby: Floats
    inverted: bool

    def overlap(self, matrix: Floats) -> Mask:
        """The pixels of the first that may be compared at both ends."""
        there = pull(self.second.seen.view(np.uint8), matrix, self.first.whole, interpolation=cv2.INTER_NEAREST)
        return np.asarray(self.first.seen & there.view(bool))

    def twin(self, matrix: Floats) -> Floats:
        """The second, as it lies on the first."""
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC
        size = self.first.grey.shape[::-1]
        return np.asarray(cv2.warpAffine(self.second.grey, matrix[:2], size, None, flags, cv2.BORDER_REPLICATE))

    def fit(self, matrix: Floats, region: Mask, odds: float, *, whole: bool, alike: bool) -> "Fit":
        to_piece = np.linalg.inv(self.first.from_piece)
        x, y, width, height = fz.bounding_box(region)
        corners = np.array([[x, y], [x + width, y], [x + width, y + height], [x, y + height]]) - 0.5
        between = np.linalg.inv(self.second.from_piece) @ matrix @ self.first.from_piece
        return Fit(between, None if whole else apply(to_piece, corners), odds, self.inverted, alike)


def make_pair(first: Piece, second: Piece, guess: Guess, largest: tuple[float, float]) -> Pair:
    """`largest` bounds the first's width and height."""
    scales = np.minimum(np.minimum(np.hypot(*guess.matrix[:2, :2]), np.divide(largest, first.size)), 1)
    one = _side(first, scales, inverted=False)
    back = one.from_piece[:2, :2] @ np.linalg.inv(guess.matrix[:2, :2])
    other = _side(second, np.minimum(np.hypot(*back), 1), inverted=guess.inverted)
    matrix = other.from_piece @ guess.matrix @ np.linalg.inv(one.from_piece)
    return Pair(
        one, other, matrix, apply(one.from_piece, guess.points), apply(one.from_piece, guess.nearby), guess.inverted
    )


def _side(piece: Piece, scales: Floats, *, inverted: bool) -> Side:
    # Resampling blurs, so a small difference of scale is left alone.
    width, height = np.maximum(np.rint(np.where(scales > 0.85, 1, scales) * piece.size), 1).astype(int).tolist()
    grey, seen = resized(piece.grey, (width, height)), ~resized(piece.hidden, (width, height))
    return Side(-grey if inverted else grey, seen, resizing(piece.size, (width, height)))


def refined(images: tuple[Floats, Floats], matrix: Floats, points: Floats, steps: int) -> Floats:
    """The affine map that fits the pixels at `points`. One figure does not show another in perspective."""
    return affine_at(refine(*images, matrix, points, steps=steps)[0], points.mean(axis=0))


def toned(twin: Floats, own: Floats, region: Mask) -> Floats:
    """`twin` through the cubic curve that brings it nearest to `own` in the region."""
    step = 1 + int(np.count_nonzero(region)) // 4000
    x, y = (blur(image, 1)[region][::step].astype(float) for image in (twin, own))
    middle, spread = x.mean(), x.std() + 1e-3
    powers = np.vander((x - middle) / spread, 4)
    curve = np.linalg.solve(powers.T @ powers + 1e-3 * np.eye(4), powers.T @ y).astype(np.float32)
    levels = (twin - np.float32(middle)) / np.float32(spread)
    within = np.clip(levels, powers[:, 2].min(), powers[:, 2].max()).astype(np.float32)
    # Beyond the levels that the region holds, a cubic runs wild, so the curve goes on straight.
    return np.asarray(np.polyval(curve, within) + (levels - within) * np.float32(y.std()), np.float32)


def correlation(one: Floats, other: Floats) -> float:
    """Of values that have no mean to speak of."""
    return float(np.vdot(one, other) / np.sqrt(np.vdot(one, one) * np.vdot(other, other) + 1e-6))


def drawn_edges(grey: Floats, region: Mask, axes: tuple[int, ...] = (0, 1)) -> Mask | None:
    """The edges of a region that is two flat tones with sharp steps along `axes`, as letters and lines are."""
    values = grey[region]
    low, high = np.percentile(values[:: 1 + len(values) // 5000], [1, 99])
    if high - low < FULL_CONTRAST or (np.abs(values - (low + high) / 2) > 0.3 * (high - low)).mean() < TWO_TONES:
        return None
    steps = np.max([np.abs(np.diff(grey, axis=axis, append=grey.take([-1], axis))) for axis in axes], axis=0)
    edges: Mask = region & (steps > 0.1 * (high - low))
    return edges if edges.any() and np.percentile(steps[edges], 75) > SHARP_EDGE * (high - low) else None

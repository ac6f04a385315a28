"""Statistics that tell what was drawn over a picture, and repeats by nature, from a copied piece of its scene.

A sticker or watermark that the layout did not mask still looks a little drawn. It has few colours, which are foreign
to the picture, and no ground matches along with it.
"""

import cv2
import numpy as np

from fz_copymove.clone.likeness import Evidence
from fz_copymove.clone.parts import Part
from fz_copymove.shared.arrays import Floats, Ints, dilate, quantile, quantiles
from fz_copymove.shared.growth import Candidate, visible
from fz_copymove.shared.maps import apply, mask_points, pull
from fz_copymove.shared.scene import Scene

ARTWORK = "drawn"
SAMPLES = 3000  # places that stand for the whole picture
USUAL = 0.8  # the quantile of the picture that a match is set against
IN_PLACES, THROUGHOUT = 0.85, 0.25  # quantiles over a match
COLOUR_STEPS = 32, 14, 14  # levels of grey and of the two chromas, that make one colour
COLOURS = 20  # steps that span any of the three
HALO = 7  # pixels around an overlay that match along with it: its shadow, its rim, and the windows of the misfit
AROUND = 3, 8  # pixels outside a match, from and to which its ground is looked at
FEW = 200  # points, where a mean needs no more


class Backdrop:
    """The picture as a whole, against which a match may stand out."""

    def __init__(self, part: Part, scene: Scene) -> None:
        self.part, self.scene = part, scene
        anywhere = np.random.default_rng(0).random((SAMPLES, 2)) * scene.grey.shape[::-1]
        colours = self.colours(anywhere)
        self.drawn_odds = quantile(part.drawn_odds(anywhere), USUAL)
        self.saturation = quantile(_saturation(colours), USUAL)
        self.colour_shares = (np.bincount(_palette(colours), minlength=COLOURS**3) + 1) / SAMPLES
        self.drawn_share = 0.0 if scene.drawn is None else np.count_nonzero(scene.drawn) / scene.drawn.size

    def colours(self, points: Floats) -> Floats:
        """(n, 3) grey and chroma."""
        x, y = (
            np.clip(axis, 0, side - 1).astype(int)
            for axis, side in zip(points.T, self.scene.grey.shape[::-1], strict=True)
        )
        return np.column_stack([self.scene.grey[y, x], self.scene.chroma[y, x]])


def artwork_evidence(backdrop: Backdrop, candidate: Candidate) -> Evidence:
    """All names start with ARTWORK, and the judge of copies reads none of them."""
    ring = dilate(candidate.mask, AROUND[1]) & ~dilate(candidate.mask, AROUND[0])
    ground = mask_points(ring if ring.any() else candidate.mask, candidate.window, FEW)
    grounds = np.array([ground, apply(candidate.matrix, ground)])
    return (
        _layout_odds(backdrop, candidate, grounds)
        | _colouring(backdrop, candidate, grounds)
        | _masking(backdrop.scene, candidate)
        | {"drawn_in_picture": backdrop.drawn_share}
    )


def _layout_odds(backdrop: Backdrop, candidate: Candidate, grounds: Floats) -> Evidence:
    ends = backdrop.part.drawn_odds(np.array([candidate.points, candidate.twin_points]))
    beyond_ground = ends.mean(1) - backdrop.part.drawn_odds(grounds).mean(1)
    throughout, in_places = quantiles(ends.mean(0), [THROUGHOUT, IN_PLACES])
    return {
        "drawn": ends.mean(),
        "drawn_at_one_end": ends.mean(1).max(),
        "drawn_at_both_ends": ends.mean(1).min(),
        "drawn_in_places": in_places,
        "drawn_throughout": throughout,
        "drawn_beyond_usual": ends.mean() - backdrop.drawn_odds,
        "drawn_beyond_ground": beyond_ground.mean(),
        "drawn_beyond_ground_at_both_ends": beyond_ground.min(),
    }


def _colouring(backdrop: Backdrop, candidate: Candidate, grounds: Floats) -> Evidence:
    """A copy's source is at home in its ground, wherever the copy was put. A sticker is at home at neither end."""
    own, around = backdrop.colours(candidate.points), [backdrop.colours(ground) for ground in grounds]
    palette = _palette(own)
    in_ground = [np.isin(palette, _palette(ground), kind="table").mean() for ground in around]
    gaps = np.array([own.mean(0) - ground.mean(0) for ground in around])
    shares = np.unique(palette, return_counts=True)[1] / len(palette)
    rarity = -np.log(backdrop.colour_shares[palette] * backdrop.scene.grey.size / candidate.area)
    saturation = quantile(_saturation(own), IN_PLACES)
    return {
        "drawn_colour_entropy": -(shares * np.log(shares)).sum(),
        "drawn_colour_rarity": rarity.mean(),
        "drawn_colour_rarity_in_places": quantile(rarity, IN_PLACES),
        "drawn_colours_in_ground": sum(in_ground) / 2,
        "drawn_colours_at_home": max(in_ground),
        "drawn_tint_from_ground": _saturation(gaps.mean(0, keepdims=True))[0],
        "drawn_tint_from_home": _saturation(gaps).min(),
        "drawn_lighter_than_ground": gaps[:, 0].mean(),
        "drawn_saturation": saturation,
        "drawn_saturation_beyond_usual": saturation - backdrop.saturation,
    }


def _saturation(colours: Floats) -> Floats:
    return np.asarray(np.log1p(np.hypot(colours[:, 1], colours[:, 2])))


def _palette(colours: Floats) -> Ints:
    """A number for each colour, coarsely."""
    return np.asarray(np.rint(colours / COLOUR_STEPS + COLOURS // 2).astype(int) @ (COLOURS**2, COLOURS, 1))


def _masking(scene: Scene, candidate: Candidate) -> Evidence:
    """How much of a match the layout has masked: at either end, and with its halo at both."""
    seen = visible(scene, scene, candidate.matrix, candidate.window)
    hidden = halo = 0.0
    if seen is not None and scene.drawn is not None:
        twin = pull(scene.drawn.view(np.uint8), candidate.matrix, candidate.window, interpolation=cv2.INTER_NEAREST)
        at_both = dilate(scene.drawn[candidate.window].copy(), HALO) & dilate(twin.view(bool), HALO)
        hidden, halo = 1 - seen[candidate.mask].mean(), at_both[candidate.mask].mean()
    return {"drawn_hidden": hidden, "drawn_halo": halo, "drawn_area_beyond_halo": np.log1p((1 - halo) * candidate.area)}

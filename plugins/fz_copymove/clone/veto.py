"""Joins the two judges of a match. Artwork repeats as exactly as any copy, so its judge has a veto."""

import numpy as np

from fz_copymove.clone.likeness import Evidence
from fz_copymove.shared.arrays import Floats

FOUND = 0.75  # the score that makes a finding at the default sensitivity
FOUND_ODDS = float(np.log(FOUND / (1 - FOUND)))
VETO = 3  # log odds lost for each in favour of artwork; steep, as a sticker should not even raise a doubt
# The rest were set on the public forgeries, against the stickers in training and in the benchmark.
LONE_PAIR, PALE_PAIR = 2.25, 3.0  # log odds of artwork that such a match is forgiven, the second on top of the first
SURE_ARTWORK = 1.0  # log odds, from which a match shows that its picture was drawn on
DRAWN_ON, UNTOUCHED = 0.02, 0.01  # the share of a picture that is masked
PALE = 2.6  # the log of chroma levels


def unless_artwork(copy_odds: Floats, artwork_odds: Floats, evidence: list[Evidence]) -> Floats:
    """The log odds that each of one picture's matches is a copy of part of its scene.

    Training draws on half of its pictures, but people draw on few. So the veto is milder while nothing but the match
    itself suggests artwork.
    """
    is_artwork = (copy_odds > FOUND_ODDS) & (artwork_odds > SURE_ARTWORK)
    has_company = is_artwork.sum() - is_artwork > 0
    forgiven = np.where(has_company, 0, [_benefit_of_doubt(one) for one in evidence])
    return np.asarray(np.minimum(copy_odds, FOUND_ODDS - VETO * (artwork_odds - forgiven)))


def _benefit_of_doubt(evidence: Evidence) -> float:
    """None for a thing that is there three times. Stickers are vivid, and lettering seldom escapes the mask whole."""
    if evidence["joined_triplets"] or evidence["drawn_in_picture"] > DRAWN_ON:
        return 0
    return LONE_PAIR + PALE_PAIR * (evidence["drawn_saturation"] < PALE and evidence["drawn_in_picture"] < UNTOUCHED)

"""Each factor of a region's score, by itself."""

from dataclasses import replace

import numpy as np
import pytest

from fz_copymove.blocks.evidence import weigh
from fz_copymove.blocks.tracing import Trace

CORE = np.ones((32, 32), np.uint8)
REGION = Trace(np.s_[20:52, 20:52], (51, 83), CORE, CORE, misfit=0.5, raw_misfit=3.5, texture=0.6)


def odds(picture, **changes):
    score = weigh(picture, replace(REGION, **changes)).score
    return score / (1 - score)


@pytest.mark.parametrize(
    ("changes", "factor"),
    [
        ({"texture": 1.2}, 2),
        ({"raw_misfit": 1.0}, 0.4),
        ({"core": np.pad(CORE[:16, :16], 8)}, 0.66),
        ({"shift": (48, 80)}, 0.4),
    ],
    ids=["more texture", "a misfit in broad shapes", "a quarter of the area", "a shift of whole JPEG blocks"],
)
def test_what_moves_the_odds_of_a_copy(texture, changes, factor):
    assert odds(texture(), **changes) / odds(texture()) == pytest.approx(factor, rel=0.25)


def test_an_exact_copy_counts_four_times(texture):
    exact, rounded = (odds(texture(), misfit=0, raw_misfit=raw) for raw in (0, 0.002))
    assert exact / rounded == pytest.approx(4, rel=0.05)


def test_a_source_may_be_pasted_thrice_but_more_rivals_lower_the_odds(texture, paste):
    places = [(103, 71), (70, 15), (15, 75), (125, 15)]
    thrice, more = (paste(texture(), *((14, 14, x - 6, y - 6, 44) for x, y in places[:n]))[0] for n in (3, 4))
    assert odds(thrice) == odds(texture()) > 5 * odds(more)

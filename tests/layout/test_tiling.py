import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fz_copymove.layout.marks import find_marks
from fz_copymove.layout.panels import Panel
from fz_copymove.layout.tiling import find_tiles

Y, X = np.mgrid[:200, :260]


def odds_of(drawn):
    return (np.where(drawn, 1.5, -3) + np.random.default_rng(0).normal(0, 0.7, drawn.shape)).astype(np.float32)


@settings(max_examples=8)
@given(st.integers(26, 45), st.integers(40, 62), st.booleans())
def test_missed_tiles_are_masked_and_a_bright_thing_among_them_is_not(down, across, staggered):
    tiles = (Y % down < 6) & ((X + staggered * (Y // down % 2) * (across // 2)) % across < 25)
    missed, thing = (abs(Y - 130) < 22) & (abs(X - 170) < 30), (abs(Y - 75) < 14) & (abs(X - 100) < 14)
    marks = find_marks(odds_of((tiles & ~missed) | thing), [Panel((0, 0, 260, 200), "photo")])
    assert marks[tiles & missed].mean() > 0.9 and marks[thing & ~tiles].mean() < 0.1


def test_the_even_letters_of_a_caption_are_no_watermark():
    assert find_tiles(odds_of((Y < 66) & (Y % 22 < 12) & (X % 20 < 8))) is None

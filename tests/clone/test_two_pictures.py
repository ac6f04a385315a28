import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fz_copymove.shared.arrays import filled_in
from fz_copymove.shared.maps import apply
from fz_copymove.shared.scene import make_scene
from fz_copymove.shared.search import prepare, search


def largest_match(first, second):
    found = search(prepare(first), prepare(second))
    return max(found.candidates, key=lambda candidate: candidate.area)


@settings(max_examples=6)
@given(st.integers(-180, 180), st.floats(0.7, 1.4), st.booleans())
def test_an_overlap_of_two_pictures_is_found_with_its_map(photograph, angle, scale, mirrored):
    first = photograph[150:350, 150:400]
    linear = cv2.getRotationMatrix2D((0, 0), angle, scale)[:, :2] @ np.diag([-1 if mirrored else 1, 1])
    matrix = np.column_stack([linear, (70, 60) - linear @ (125, 100)])
    match = largest_match(make_scene(first), make_scene(cv2.warpAffine(first, matrix, (140, 120))))
    assert apply(match.matrix, np.array([[125.0, 100]]))[0] == pytest.approx((70, 60), abs=0.5)
    assert match.area > 0.6 * 140 * 120 / scale**2


def test_two_equal_pictures_match_in_place_and_under_what_is_drawn_on_one(photograph):
    first = photograph[150:350, 150:400]
    drawn = np.zeros(first.shape[:2], bool)
    drawn[:, 100:120] = True
    match = largest_match(make_scene(first), make_scene(np.where(drawn[..., None], 255, first), drawn=drawn))
    assert match.matrix == pytest.approx(np.eye(3)) and match.area > 0.95 * drawn.size


@given(st.integers(0, 2**32), st.integers(1, 60), st.integers(1, 60), st.floats(0.01, 1))
def test_filling_in_keeps_what_is_known_and_stays_within_its_range(seed, height, width, share):
    rng = np.random.default_rng(seed)
    image, known = rng.uniform(5, 9, (height, width)).astype(np.float32), rng.random((height, width)) < share
    known[0, 0] = True
    filled = filled_in(np.where(known, image, 1000), known)
    assert np.array_equal(filled[known], image[known]) and filled.min() > 4.99 and filled.max() < 9.01

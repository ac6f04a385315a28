import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from tests.clone.helpers import clone, f1, jpeg

import fz
from fz_copymove.clone.shifts import SPARSE, find_shifts


@pytest.mark.parametrize(
    ("kind", "side"), [("stamped", 64), ("healed", 64), ("square", 18), ("filled+square", 88), ("tiled", 88)]
)
def test_it_finds_what_the_forgers_tools_leave(photograph, tmp_path, kind, side):
    Image.fromarray(photograph[100:, 100:500]).save(tmp_path / "own.png")
    options = {"count": 3, "kinds": kind, "min_size": side, "max_size": side, "min_variance": 400}
    options |= {"post": "jpeg", "min_quality": 92, "max_quality": 92}
    forged = [one for one in fz.forge(tmp_path / "own.png", tmp_path / "set", options=options).samples if one.forged]
    results = [(clone(one.path), fz.read_truth(one)) for one in forged]
    assert sum(r.status == "found" and len(r.findings) == 1 and f1(r, truth) > 0.5 for r, truth in results) >= 2


def test_a_fill_is_one_altered_area(photograph):
    filled, rng = photograph.copy(), np.random.default_rng(0)
    for y, x in np.ndindex(5, 6):
        top, left = rng.integers((180, 120), (330, 420))
        filled[40 + 16 * y : 56 + 16 * y, 300 + 16 * x : 316 + 16 * x] = photograph[top : top + 16, left : left + 16]
    result = clone(jpeg(filled, 92))
    assert [[region.role for region in finding.regions] for finding in result.findings] == [["altered"]]
    assert f1(result, (filled != photograph).any(2)) > 0.8


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.integers(20, 150), st.integers(-40, 120))
def test_the_most_exact_shift_in_noise_is_the_planted_one(seed, across, down):
    grey = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 30, (220, 240)).astype(np.float32), (0, 0), 1)
    grey[60 + down : 80 + down, 30 + across : 50 + across] = grey[60:80, 30:50].copy()
    best = find_shifts(grey, np.ones(grey.shape, np.uint8)).most_telling(1)
    assert np.abs(best.second - best.first)[0].tolist() == [across, abs(down)] and best.exactness[0] > 0


def test_the_sparse_search_joins_points_across_its_bands():
    grey = np.random.default_rng(0).integers(100, 130, (1300, 400), np.uint8)
    grey[1001:1065, 203:267] = grey[480:544, 40:104]
    best = find_shifts(grey, np.ones(grey.shape, np.uint8), SPARSE).most_telling(1)
    assert (best.second - best.first)[0].tolist() == [163, 521]

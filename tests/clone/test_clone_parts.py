from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

import fz
from fz_copymove.clone import gathering
from fz_copymove.clone.fitting import export_forest
from fz_copymove.clone.model import SHIPPED, TREE_DEPTH
from fz_copymove.clone.plugin import TrainOptions
from fz_copymove.layout import network
from fz_copymove.shared.arrays import quantiles
from fz_copymove.shared.maps import apply, refine, translation
from fz_copymove.shared.neighbours import near_neighbours
from fz_copymove.shared.scene import LARGEST, LONGEST_SIDE, make_scene, reduction_for
from fz_copymove.shared.wording import transform_facts


@given(st.integers(-179, 179), st.floats(0.5, 2), st.booleans())
def test_a_map_is_read_back_as_it_was_made(angle, scale, mirrored):
    linear = cv2.getRotationMatrix2D((0, 0), angle, scale)[:, :2] @ np.diag([-1 if mirrored else 1, 1])
    expected = {"angle": angle, "scale": scale, "stretch": 1, "mirrored": mirrored}
    assert transform_facts(linear) == pytest.approx(expected, abs=0.001)


@given(st.integers(-180, 180), st.floats(-1, 1), st.floats(-1, 1))
def test_refining_pulls_a_map_to_within_a_tenth_of_a_pixel(photograph, paste, angle, dx, dy):
    forged, _, matrix = paste(photograph, (270, 290), (430, 110), 70, angle=angle, gain=0.8)
    true, points = np.vstack([matrix, [0, 0, 1]]), np.mgrid[245:295:2, 265:315:2].reshape(2, -1).T.astype(float)
    image = make_scene(forged).fine.image
    fitted, gain = refine(image, image, true @ translation(dx, dy), points, steps=8)
    assert np.abs(apply(fitted, points) - apply(true, points)).mean() < 0.1
    assert gain == pytest.approx(1.25, rel=0.08)  # sampling between pixels costs the twin some contrast


@given(st.integers(1, 60_000), st.integers(1, 60_000))
def test_the_working_size_is_bounded(height, width):
    reduction = reduction_for(height, width)
    assert height * width / reduction**2 <= LARGEST and max(height, width) / reduction <= LONGEST_SIDE


@given(st.integers(0, 2**32), st.integers(1, 40), st.floats(0, 1))
def test_quantiles_are_numpys(seed, count, share):
    values = np.random.default_rng(seed).normal(size=(count, 3))
    assert quantiles(values, [share, 0.5]) == pytest.approx(np.quantile(values, [share, 0.5], axis=0))


@given(st.integers(0, 2**32), st.integers(10, 1500))
def test_near_neighbours_pair_each_descriptor_with_its_twin(seed, count):
    rng = np.random.default_rng(seed)
    descriptors = np.tile(rng.normal(0, 0.18, (count, 30)), (2, 1)) + rng.normal(0, 0.01, (2 * count, 30))
    one, other, ambiguity = near_neighbours(descriptors.astype(np.float32))
    clear = ambiguity < -2
    assert np.all(np.abs(one - other)[clear] == count) and len(set(one[clear])) > 0.95 * 2 * count


def test_the_exported_forest_equals_scikit_learns():
    rows = np.random.default_rng(0).normal(size=(500, 5)).astype(np.float32)
    with threadpool_limits(1):
        booster = HistGradientBoostingClassifier(max_iter=20, max_depth=TREE_DEPTH).fit(
            rows, rows[:, 0] * rows[:, 1] > 0.3
        )
    assert export_forest(booster)(rows) == pytest.approx(booster.decision_function(rows))


def test_training_gives_weights_that_detect_uses_and_resumes_to_the_same(photograph, paste, tmp_path):
    (tmp_path / "own").mkdir()
    for number, (top, left) in enumerate((top, left) for top in (0, 210) for left in (0, 180, 360)):
        Image.fromarray(photograph[top : top + 200, left : left + 200]).save(tmp_path / f"own/{number}.png")
    fz.forge(tmp_path / "own", tmp_path / "set", options={"count": 4, "kinds": "square,rotated", "min_size": 48})
    options, lines, hashes = {"folds": 2, "hard_variants": 1}, [], []
    for _ in range(2):
        fz.train("clone", tmp_path / "set", tmp_path / "weights", options=options, report=lines.append, replace=True)
        hashes.append(fz.load_weights(tmp_path / "weights", "clone").sha256)
    assert hashes[0] == hashes[1] and any("held-out" in line for line in lines)

    own = {"weights": str(tmp_path / "weights")}
    pictures = photograph, paste(photograph, (270, 290), (430, 110), 80)[0]
    authentic, forged = (fz.detect(picture, "clone", options=own)[0] for picture in pictures)
    assert forged.details["weights_sha256"] == hashes[0] and forged.score > 0.5 > authentic.score


def test_stored_examples_serve_only_the_code_and_the_layout_that_made_them(photograph, tmp_path, monkeypatch):
    Image.fromarray(photograph[:100, :100]).save(tmp_path / "own.png")

    def stored():
        gathering.gather_examples(fz.Sample(tmp_path / "own.png", False), tmp_path, TrainOptions(0, 0), 0)
        return len(list((tmp_path / "examples").iterdir()))

    assert [stored(), stored()] == [1, 1]
    layout = fz.load_weights(network.SHIPPED, "layout")
    fz.save_weights(tmp_path, "layout", layout.arrays | {"head.bias": layout.arrays["head.bias"] + 0.1}, layout.card)
    assert stored() == 2
    (tmp_path / "code/shared").mkdir(parents=True)
    monkeypatch.setattr(gathering, "PACKAGE", tmp_path / "code")
    monkeypatch.setattr(gathering, "code_digest", gathering.code_digest.__wrapped__)
    for count, code in enumerate(("LIMIT = 1", "LIMIT = 2"), 3):
        (tmp_path / "code/shared/growth.py").write_text(code)
        assert stored() == count


def test_weights_from_the_first_release_still_give_results(photograph, paste, tmp_path):
    names = Path(__file__).with_name("released_names.txt").read_text().split()
    shipped = fz.load_weights(SHIPPED, "clone").arrays
    outline = {name: shipped[name] for name in ("hidden", "hidden_bias", "output", "output_bias")}
    tree = {
        "roots": [0],
        "feature": [names.index("typical_agreement_1"), 0, 0],
        "threshold": [3.1, 0, 0],
        "children": [[1, 2], [1, 1], [2, 2]],
        "value": [0, -5.0, 5.0],
    }
    fz.save_weights(tmp_path, "clone", outline | tree, {"names": names})
    pictures = photograph, paste(photograph, (270, 290), (430, 110), 80)[0]
    results = [fz.detect(picture, "clone", options={"weights": str(tmp_path)})[0] for picture in pictures]
    assert [result.status for result in results] == ["not-found", "found"]
    assert results[1].score == pytest.approx(1 / (1 + np.exp(-5)), abs=1e-4)


def test_a_wrong_weights_file_is_named(photograph, tmp_path):
    (tmp_path / "notes.txt").write_text("not weights")
    (result,) = fz.detect(photograph, "clone", options={"weights": str(tmp_path / "notes.txt")})
    assert result.status == "failed" and "notes.txt" in result.reason

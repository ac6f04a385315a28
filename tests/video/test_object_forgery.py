import itertools
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import fz
from fz_video.labels import frame_auc
from fz_video.object_forgery import recipes, sampling, spam, training_set, verdict
from fz_video.object_forgery.cnn import Ensemble
from fz_video.object_forgery.network import Network, high_pass
from fz_video.object_forgery.patches import max_pool, patch_boxes
from fz_video.training import Progress

METHODS = ["object-cnn", "spam-ensemble"]


def test_layer_shapes_are_the_papers():
    network, shapes = Network(), []
    for convolution in network.convolutions:
        convolution.register_forward_hook(lambda _, __, maps: shapes.append(tuple(maps.shape[1:])))
    residuals = high_pass(torch.from_numpy(max_pool(np.zeros((720, 720), np.uint8)))[None])
    assert residuals.shape == (1, 1, 240, 240) and network(residuals).shape == (1, 2)
    assert shapes == [(8, 240, 240), (16, 120, 120), (32, 60, 60), (64, 30, 30), (128, 15, 15)]
    assert [convolution.kernel_size[0] for convolution in network.convolutions] == [5, 3, 3, 1, 1]


def test_the_high_pass_filter_is_square_5x5():
    impulse = torch.zeros(1, 5, 5)
    impulse[0, 2, 2] = 12
    response = high_pass(impulse)[0, 0].round()
    assert response[:3, :3].tolist() == [[-1, 2, -2], [2, -6, 8], [-2, 8, -12]]
    assert torch.equal(response, response.flip(0)) and torch.equal(response, response.flip(1))


@given(st.integers(16, 4000), st.integers(16, 2500))
def test_patches_cover_any_frame_and_stay_inside(width, height):
    covered = np.zeros((height, width), bool)
    for x, y, w, h in patch_boxes(width, height):
        assert min(x, y) >= 0 and x + w <= width and y + h <= height
        covered[y : y + h, x : x + w] = True
    assert covered.all()


def test_quick_scores_equal_the_plain_networks_mean_on_the_papers_patches():
    torch.manual_seed(0)
    greys = np.random.default_rng(0).integers(0, 9, (2, 720, 1280), np.uint8) * (np.arange(1280) // 300).astype("u1")
    difference = torch.from_numpy(greys).float().diff(dim=0).abs()
    patches = torch.stack([difference[..., x : x + 720] for x in (0, 280, 560)])
    residuals = high_pass(torch.nn.functional.max_pool2d(patches, 3)[:, 0])
    models = [Network(), Network()]
    for model in models:
        torch.optim.swa_utils.update_bn([residuals], model)
    expected = torch.stack([model.eval()(residuals).softmax(1)[:, 1] for model in models]).mean(0).detach().numpy()
    assert np.ptp(expected) > 0.01
    assert Ensemble(models).score_frames(iter(greys)) == pytest.approx(np.stack([expected] * 2), abs=1e-5)


@pytest.mark.parametrize(("forged", "after"), [(0, 0), (3, 0), (4, 4), (6, 6), (7, 10)])
def test_the_window_rule(forged, after):
    flagged = np.r_[np.arange(10) < forged, True, False, False, False]
    assert verdict.window_rule(flagged).tolist() == [*(np.arange(10) < after), False, False, False, False]


def test_spam_features_equal_a_plain_count():
    residual = np.random.default_rng(0).integers(0, 7, (9, 11), np.uint8) + 249 * np.eye(9, 11, dtype=np.uint8)
    expected = np.zeros((2, 7, 7, 7))
    for down, right in set(itertools.product((-1, 0, 1), repeat=2)) - {(0, 0)}:
        starts = [(y, x) for y, x in np.ndindex(9, 11) if 0 <= y + 3 * down < 9 and 0 <= x + 3 * right < 11]
        runs = [[int(residual[y + n * down, x + n * right]) for n in range(4)] for y, x in starts]
        for steps, count in Counter(tuple(np.clip(-np.diff(run), -3, 3) + 3) for run in runs).items():
            expected[(abs(down * right), *steps)] += count / len(runs) / 4
    assert spam.spam_features(residual) == pytest.approx(expected.ravel(), abs=1e-6)


@given(st.integers(1, 14))
def test_motion_residuals_take_the_minimum_of_nine_frames(frames):
    clip = np.random.default_rng(frames).integers(0, 256, (frames, 5, 6), np.uint8)
    expected = [frame - clip[max(0, index - 4) : index + 5].min(axis=0) for index, frame in enumerate(clip)]
    assert np.array_equal(list(spam.motion_residuals(clip)), expected)


def test_the_papers_recipe_learns_to_tell_still_patches_from_noisy_ones():
    labels, rng = np.arange(8) % 2, np.random.default_rng(0)
    patches = (rng.integers(0, 12, (8, 240, 240)) // (1 + 5 * labels[:, None, None])).astype(np.uint8)
    torch.manual_seed(0)
    network = Network()
    setup = recipes.paper_setup(network, SimpleNamespace(asymmetric=lambda *_: (patches, labels)))
    for _ in range(15):
        setup.optimiser.zero_grad()
        setup.loss(rng, None).backward()
        setup.optimiser.step()
    forged = network(high_pass(torch.from_numpy(patches))).softmax(1)[:, 1]
    assert forged[1::2].min() > 0.6 > 0.4 > forged[::2].max()


def test_frame_auc_pools_the_clips_and_needs_frames_of_both_kinds():
    forged, pristine = (np.ones(2, bool), np.array([0.9, 0.4])), (np.zeros(2, bool), np.array([0.4, 0.1]))
    assert (frame_auc([forged, pristine]), frame_auc([forged])) == (0.875, None)


@given(st.integers(2, 30), st.integers(2, 6), st.sampled_from([0.25, 1]))
def test_no_scene_is_on_both_sides_of_a_fold(scenes, folds, share):
    samples = tuple(fz.Sample(None, bool(number % 2)) for number in range(4 * scenes))
    groups = np.arange(4 * scenes) // 4
    held = training_set.split(training_set.TrainingSet(samples, groups, True, {}, None), folds, 0, held_share=share)
    assert len(held) == min(folds, scenes) and np.sum(held, axis=0).max() == 1
    assert all(fold.any() and not set(groups[fold]) & set(groups[~fold]) for fold in held)
    assert share < 1 or np.any(held, axis=0).all()


def test_asymmetric_patches_hold_the_forged_centre():
    columns = np.broadcast_to((np.arange(426) // 2).astype(np.uint8), (4, 240, 426))
    marks = np.zeros((4, 60, 107), bool)
    marks[2:, 10:20, 74:77] = True
    sampler = sampling.Sampler([sampling.Clip(columns, marks.any(axis=(1, 2)), marks, True)])
    patches, labels = sampler.asymmetric(400, np.random.default_rng(0))
    assert patches.shape == (400, 240, 240) and labels.sum() == 200
    assert set(patches[labels == 0, 0, 0]) == {0, 46, 93}
    assert len(set(patches[labels == 1, 0, 0])) > 30 and (patches[labels == 1, 0] == 151).any(axis=1).all()
    assert sampling.starts_around(100, 426).tolist() == [x // 3 for x in range(0, 301, 10)]


def test_the_papers_solver():
    setup = recipes.paper_setup(Network(), None)
    assert setup.optimiser.defaults.items() >= {"momentum": 0.9, "weight_decay": 0.0005}.items()
    assert [setup.rate(Progress(1, step=step)) for step in (0, 10_000)] == pytest.approx([0.001, 0.001 / 2**0.75])


@pytest.fixture(scope="module")
def trained(tmp_path_factory, twins):
    out = tmp_path_factory.mktemp("weights")
    fz.train("object-cnn", twins, out, options={"steps": 250, "folds": 4}, threads=1)
    fz.train("spam-ensemble", twins, out, threads=1)
    return out


@pytest.fixture(scope="module")
def later(tmp_path_factory, encode, street):
    """Twins from footage that was not trained on."""
    folder = tmp_path_factory.mktemp("later")
    source = encode(folder / "a.mp4", street(80, seed=1), options={"crf": "12", "preset": "ultrafast"})
    options = {"count": 1, "frames": 60, "kinds": "still", "crf": "12,12", "feather": "0,0", "empty": 0, "whole": 1}
    return fz.forge(source, folder / "twins", options=options, threads=1).samples


@pytest.mark.parametrize("method", METHODS)
def test_weights_trained_on_a_camera_find_a_removal_in_its_later_footage(trained, later, method):
    forged, authentic = (fz.detect(sample.path, method, options={"weights": trained}, threads=1)[0] for sample in later)
    assert (forged.status, authentic.status) == ("found", "not-found") and forged.score > authentic.score
    assert np.mean(forged.frame_scores.flagged == training_set.truth(later[0], 60)) > 0.8
    card = fz.load_weights(trained, method).card
    assert card["auc"] >= 0.85 and card["data"]["clips"] == 60 and str(trained.parent) not in str(card)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"auc": 0.84}, "0.84"), ({"auc": None}, "too little"), ({"data": {"sizes": [[1280, 720]]}}, "128×96")],
)
def test_unproven_weights_give_findings_but_no_verdict(trained, later, tmp_path, change, cause):
    weights = fz.load_weights(trained, "object-cnn")
    fz.save_weights(tmp_path, "object-cnn", weights.arrays, weights.card | change)
    (result,) = fz.detect(later[0].path, "object-cnn", options={"weights": tmp_path}, threads=1, start=0.2)
    assert result.status == "inconclusive" and cause in result.reason and "fz train" in result.reason
    assert result.findings and result.frame_scores.first == 5 and len(result.frame_scores.scores) == 55


def test_the_shipped_weights_score_frames_but_decide_nothing(later, tmp_path, encode, street):
    for result in fz.detect(later[0].path, METHODS, threads=1):
        assert result.status == "inconclusive" and "shipped" in result.reason and np.ptp(result.frame_scores.scores)
    for frames, cause in ((street(1), "one frame"), (street(3)[:, :8], "under 16")):
        assert all(cause in one.reason for one in fz.detect(encode(tmp_path / "a.mp4", frames), METHODS, threads=1))


def test_authentic_footage_alone_is_enough_to_train(footage, tmp_path):
    fz.train("object-cnn", footage, tmp_path, options={"pairs": 3, "steps": 3, "init": "shipped"}, threads=1)
    card = fz.load_weights(tmp_path, "object-cnn").card
    assert card["data"]["clips"] == 6 and card["auc"] is None
    assert card["recipe"]["init"] == verdict.chosen_weights("", "object-cnn").sha256


def test_training_resumes_after_a_kill_with_equal_weights(twins, tmp_path):
    def kill(line):
        if line.startswith("fold-2: 50%"):
            raise KeyboardInterrupt

    options = {"recipe": "paper", "steps": 8, "folds": 2}
    fz.train("object-cnn", twins, tmp_path / "a", options=options, threads=1)
    with pytest.raises(KeyboardInterrupt):
        fz.train("object-cnn", twins, tmp_path / "b", options=options, threads=1, report=kill)
    fz.train("object-cnn", twins, tmp_path / "b", options=options, threads=1, report=(lines := []).append)
    assert "fold-2: resumed at step 2" in lines
    assert len({fz.load_weights(tmp_path / name, "object-cnn").sha256 for name in "ab"}) == 1


def test_a_wrong_manifest_is_not_taken_for_authentic_footage(footage, tmp_path):
    (tmp_path / "a.mp4").write_bytes((footage / "yard.mp4").read_bytes())
    (tmp_path / "clips.csv").write_text("file,first,last\na.mp4,9,2\n")
    with pytest.raises(fz.UsageError, match="not in order"):
        fz.train("spam-ensemble", tmp_path, tmp_path / "out")

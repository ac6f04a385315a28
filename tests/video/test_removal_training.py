import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.video.yard import pan, yard

import fz
from fz_video.removal.fixed.augment import augment
from fz_video.removal.fixed.network import Localiser
from fz_video.removal.fixed.trainer import twin_loss
from fz_video.removal.moving.align import aligned
from fz_video.removal.moving.trainer import fill_loss
from fz_video.removal.plugin import TrainOptions
from fz_video.removal.train import train
from fz_video.removal.weights import SHIPPED, load_networks


def greys(sample):
    return np.stack([frame.grey for frame in fz.open_video(sample.path)])


def test_each_loss_lifts_the_forged_cells_and_lowers_all_others():
    masks = torch.zeros(1, 3, 12, 12)
    masks[..., 2:5, 2:5] = 1
    twins, crops = torch.zeros(1, 2, 3, 12, 12, requires_grad=True), torch.zeros(3, 12, 12, requires_grad=True)
    twin_loss(twins, masks).backward()
    fill_loss(crops, 255 * masks[0].repeat_interleave(8, 1).repeat_interleave(8, 2)).backward()
    assert torch.equal(twins.grad[:, 0] < 0, masks > 0) and (twins.grad[:, 1] > 0).all()
    assert torch.equal(crops.grad < 0, masks[0] > 0) and (crops.grad != 0).all()


def test_the_network_for_fixed_cameras_learns_where_the_forgery_is(tmp_path, twins):
    options = {"init": "none", "steps": 150, "side": 32, "batch": 2, "rate": 2e-3}
    fz.train("removal", twins, tmp_path, options=options, threads=1)
    forged, authentic = fz.load_dataset(twins).twins()[0]  # which training holds out
    inside = fz.read_frame_masks(forged)[:, 4::8, 4::8]
    with torch.no_grad():
        model = load_networks(fz.load_weights(tmp_path, "removal")).fixed
        logits = model(torch.from_numpy(np.stack([greys(forged), greys(authentic)]))).numpy()
    assert logits[0][inside].mean() > logits[1][inside].mean() + 0.5


def test_the_network_for_moving_cameras_learns_where_the_fill_is_and_the_other_is_kept(tmp_path, encode):
    options = {"count": 6, "kinds": "erase", "frames": 12, "width": 160, "height": 144, "noise": "3,3", "split": 1}
    source = encode(tmp_path / "pan.mkv", pan(60), "ffv1")
    forged, _ = fz.forge(source, tmp_path / "twins", options=options | {"crf": "12,12"}, threads=1).twins()[0]
    options = {"camera": "moving", "init": "none", "steps": 120, "batch": 1, "rate": 3e-3}
    fz.train("removal", tmp_path / "twins", tmp_path / "own", options=options, threads=1)
    own, shipped = (fz.load_weights(path, "removal") for path in (tmp_path / "own", SHIPPED))
    with torch.no_grad():
        logits = load_networks(own).on("cpu").moving(torch.from_numpy(aligned(greys(forged), 6, (160, 144)))[None])[0]
    inside = fz.read_frame_masks(forged)[6, 4::8, 4::8]
    assert logits[inside].mean() > logits[~inside].mean() + 1
    assert np.array_equal(own.arrays["own.weight"], shipped.arrays["own.weight"])
    assert (own.card["limit"], own.card["moving"]["steps"]) == (shipped.card["limit"], 120)


def test_weights_with_one_network_keep_it_and_get_the_shipped_one_for_moving_cameras(tmp_path):
    shipped = fz.load_weights(SHIPPED, "removal")
    old = {name: array + 1 for name, array in shipped.arrays.items() if not name.startswith("moving.")}
    fz.save_weights(tmp_path, "removal", old, {})
    networks = load_networks(fz.load_weights(tmp_path, "removal"))
    assert np.array_equal(networks.fixed.own.weight.detach(), old["own.weight"])
    assert np.array_equal(networks.moving.up.weight.detach(), shipped.arrays["moving.up.weight"])
    assert networks.card["moving"] == shipped.card["moving"]


@settings(max_examples=60)
@given(st.integers(0, 2**32))
def test_augmented_twins_differ_only_about_their_mask(seed):
    twins, mask = np.full((2, 16, 32, 32), 90, np.uint8), np.zeros((16, 4, 4), np.uint8)
    twins[0, 3:8, 3:5, 19:21], mask[3:8, 0, 2] = 140, 64
    twins, mask = augment(twins, mask, 16, np.random.default_rng(seed))
    differs = (twins[0] != twins[1]).reshape(16, 4, 8, 4, 8)[:, :, 3:5, :, 3:5].any((2, 4))
    assert not (differs & (mask == 0)).any()


def test_training_resumes_and_gives_weights_that_detect_accepts(tmp_path, twins, analyse):
    options, lines = {"init": "none", "steps": 4, "side": 32, "batch": 1}, []
    fz.train("removal", twins, tmp_path / "own", options=options, threads=1)
    first = fz.load_weights(tmp_path / "own", "removal")
    torch.manual_seed(0)
    assert not np.allclose(first.arrays["patches.weight"], Localiser().patches.weight.detach())
    fz.train("removal", twins, tmp_path / "own", options=options, threads=1, replace=True, report=lines.append)
    assert "resumed at step 4" in lines and fz.load_weights(tmp_path / "own", "removal").sha256 == first.sha256
    assert analyse(yard(20), options={"weights": tmp_path / "own"}).details["weights_sha256"] == first.sha256


def test_training_forges_its_own_twins_from_authentic_footage(tmp_path, footage):
    fz.train(
        "removal", footage, tmp_path, options={"pairs": 3, "steps": 1, "keep": 1, "side": 48, "batch": 1}, threads=1
    )
    card = fz.load_weights(tmp_path, "removal").card
    assert (card["data"]["pairs"], card["data"]["authentic_clips"]) == (3, 1) and card["data"]["scenes"][0].startswith(
        "yard.mp4"
    )
    assert card["limit"] == fz.load_weights(SHIPPED, "removal").card["limit"]
    assert card["init"]["sha256"] == fz.load_weights(SHIPPED, "removal").sha256
    assert np.allclose(
        *(fz.load_weights(path, "removal").arrays["own.weight"] for path in (tmp_path, SHIPPED)), atol=1e-7
    )


def test_training_never_goes_on_with_the_twins_or_the_checkpoint_of_other_footage(tmp_path, encode, street):
    clip, options = tmp_path / "footage" / "yard.mp4", TrainOptions(pairs=2, steps=1, side=32, batch=1)
    clip.parent.mkdir()
    (tmp_path / "out").mkdir()
    train(encode(clip, street(80)), tmp_path / "out", options, fz.Runtime(), lambda line: None)
    with pytest.raises(fz.UsageError, match="other options or data"):
        train(encode(clip, street(80, seed=1)), tmp_path / "out", options, fz.Runtime(), lambda line: None)
    assert len(list((tmp_path / "out").glob("twins-*"))) == 2

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import fz
from fz.testing import check_method
from fz_video.removal import decide, detect, scan
from fz_video.removal.augment import augment
from fz_video.removal.camera import CameraWatch
from fz_video.removal.decide import weigh
from fz_video.removal.network import SHIPPED, Localiser, channels
from fz_video.removal.plugin import TrainOptions
from fz_video.removal.tracks import follow
from fz_video.removal.train import train


def ground(height, width, seed=0):
    field = cv2.GaussianBlur(np.random.default_rng(seed).standard_normal((height, width), np.float32), (0, 0), 2.5)
    return 110 + 25 * field / field.std()


def yard(frames=70, gone=range(0)):
    """A dark figure crosses a noisy yard; in the frames `gone`, a still of the yard is pasted over it."""
    empty, figure = ground(144, 192), ground(48, 24, 1) - 70
    clip = empty + np.random.default_rng(0).normal(0, 3, (frames, 144, 192))
    still = clip[0].copy()
    for time in range(1, frames):
        x = 10 + 2 * time
        clip[time, 50:98, x : x + 24] += figure - empty[50:98, x : x + 24]
        if time in gone:
            clip[time, 44:104, x - 6 : x + 30] = still[44:104, x - 6 : x + 30]
    return clip.clip(0, 255).astype(np.uint8)


def pan(frames, speed=2):
    wide = ground(144, 192 + speed * frames).astype(np.uint8)
    return np.stack([wide[:, speed * time : speed * time + 192] for time in range(frames)])


@pytest.fixture
def analyse(tmp_path, encode):
    def run(clip, **settings):
        path = encode(tmp_path / "clip.mp4", clip, options={"crf": "18", "preset": "veryfast"})
        return fz.detect(path, "removal", threads=1, **settings)[0]

    return run


def test_keeps_the_plugin_contract():
    check_method("removal")


def test_tracks_a_removal_in_frames_counted_from_the_start_of_the_file(analyse):
    result = analyse(yard(gone=range(25, 50)), start=0.2)
    (finding,) = result.findings
    (region,) = finding.regions
    assert (result.status, region.role) == ("found", "altered")
    assert np.allclose(region.frames, (25, 49), atol=1) and np.allclose(region.times, (1, 1.96), atol=0.05)
    assert np.allclose(region.box, (54, 44, 84, 60), atol=24)  # a cell at each of the two sizes
    assert finding.track[-1][1] - finding.track[0][1] > 30
    assert np.flatnonzero(result.frame_scores.flagged)[0] + result.frame_scores.first == region.frames[0]


@pytest.mark.parametrize("kept_bytes", [0, 10**8])
def test_a_removal_in_padded_footage_has_the_frames_of_the_file(analyse, monkeypatch, kept_bytes):
    monkeypatch.setattr(detect, "_KEPT_BYTES", kept_bytes)
    result = analyse(yard(gone=range(25, 50)).repeat(4, 0), start=0.32)
    (finding,) = result.findings
    assert np.allclose(finding.regions[0].frames, (100, 199), atol=4)
    assert [step[0] for step in finding.track] == (np.flatnonzero(result.frame_scores.flagged) + 8).tolist()


@pytest.mark.parametrize(
    "times",
    [np.arange(0, 70, 4).repeat(5), np.r_[:25, 50:70], np.r_[:25, [24] * 25, 50:70]],
    ids=["large steps, padded", "a cut", "a freeze"],
)
def test_passes_over_a_recorders_habits_and_breaks_in_time(analyse, times):
    assert analyse(yard()[times]).status == "not-found"


def test_an_ignored_box_is_left_out(analyse):
    assert analyse(yard(gone=range(25, 50)), options={"ignore": [(40, 30, 110, 90)]}).status == "not-found"


@pytest.mark.parametrize(
    ("evidence", "status", "shown"), [(0.5, "found", 1), (-0.5, "inconclusive", 1), (-2, "not-found", 0)]
)
def test_a_near_miss_is_shown_but_not_called_found(analyse, monkeypatch, evidence, status, shown):
    monkeypatch.setattr(decide, "_evidence", lambda *_: fz.load_weights(SHIPPED, "removal").card["limit"] + evidence)
    result = analyse(yard(gone=range(25, 50)))
    assert (result.status, len(result.findings), any(result.frame_scores.flagged)) == (status, shown, evidence > 0)


def test_weights_that_name_no_limit_keep_the_one_that_they_were_made_for(analyse, monkeypatch, tmp_path):
    fz.save_weights(tmp_path, "removal", fz.load_weights(SHIPPED, "removal").arrays, {})
    monkeypatch.setattr(decide, "_evidence", lambda *_: 3.7)
    results = [analyse(yard(gone=range(25, 50)), options={"weights": own}) for own in ("", str(tmp_path))]
    assert [result.status for result in results] == ["found", "inconclusive"]


def test_passes_over_the_authentic_twin(analyse):
    result = analyse(yard())
    assert result.status == "not-found" and result.score < 0.5


def test_boxes_are_in_the_picture_as_displayed_when_it_is_reduced(analyse, monkeypatch):
    monkeypatch.setattr(scan, "_MOST_PIXELS", 191 * 143)
    result = analyse(yard(gone=range(25, 50)).repeat(2, 1).repeat(2, 2)[:, :286, :382])
    assert result.details["analysed_size"] == [191, 143]
    assert np.allclose(result.findings[0].regions[0].box, (108, 88, 168, 120), atol=32)


@pytest.mark.parametrize(
    ("clip", "words"), [(pan(40), "camera moves throughout"), (yard(8).repeat(4, 0), "at least 10 distinct frames")]
)
def test_says_why_it_cannot_judge(analyse, clip, words):
    result = analyse(clip)
    assert result.status == "inconclusive" and words in result.reason and not result.findings


def test_a_pan_counts_as_camera_movement_and_a_cut_does_not():
    moved = pan(40)
    camera = CameraWatch()
    for frame in [*[moved[0]] * 60, *moved, *[moved[-1]] * 60, *[moved[0, ::-1]] * 60]:
        camera.add(frame)
    moving = camera.moving()
    assert moving[62:98].all() and not moving[:50].any() and not moving[120:].any()


def test_the_channels_are_what_their_plain_definitions_give():
    grey = torch.from_numpy(np.random.default_rng(0).integers(90, 130, (2, 9, 8, 12), np.uint8))
    patches = torch.cat(list(channels(grey, torch.float32)), 1)
    x = grey.float()
    step = x.diff(dim=1, prepend=x[:, :1])
    detail = x - torch.nn.functional.avg_pool2d(torch.nn.functional.pad(x, [1] * 4, "replicate"), 3, 1)
    step, offset, detail = (v.sign() * v.abs().log1p() for v in (step, x - x.median(1, True).values, detail))
    activity = (x.diff(dim=1).abs().clamp(max=8).sum(1, True) / 9 + 0.05).log().expand_as(x)
    planes = torch.stack([step, offset, activity, detail, ((x - 128) / 100) ** 3], 2)
    assert torch.allclose(torch.pixel_shuffle(patches.movedim(-1, 2), 4), planes, atol=1e-4)


def test_low_precision_changes_the_logits_little():
    model, grey = Localiser(), torch.from_numpy(yard(40, range(10, 30)))[None]
    fz.load_weights(SHIPPED, "removal").load_into(model)
    with torch.inference_mode():
        exact = model(grey)
        with torch.autocast("cpu", torch.bfloat16):
            assert exact.max() > 3 and (model(grey) - exact).abs().max() < 0.3


@given(st.integers(1, 255))
def test_windows_give_every_frame_once_and_in_order(frames):
    clip = np.arange(frames, dtype=np.uint8)[:, None, None].repeat(5, 1).repeat(11, 2)
    logits = np.array(list(scan.scan(clip, lambda grey: grey[..., ::8, ::8].float(), "cpu")))
    assert logits.shape == (frames, 2, 1, 2) and logits[:, 0, 0, 0].tolist() == list(range(frames))


def sure(logits, moving=False, broken=False, stir=0):
    marks = follow(np.stack([logits, np.full_like(logits, stir)], 1).astype(np.float32))
    removals = weigh(marks, *(np.broadcast_to(frames, len(logits)) for frames in (moving, broken)), limit=3.2)
    return sorted((removal.frames[0], removal.frames[-1]) for removal in removals if removal.evidence >= 0)


@given(first=st.integers(0, 60), length=st.integers(12, 40), column=st.integers(0, 14))
def test_a_marked_block_is_one_finding_with_its_frames(first, length, column):
    logits = np.full((100, 12, 20), -4.0)
    logits[first : first + length, 3:9, column : column + 6] = 7
    assert sure(logits) == [(first, first + length - 1)]


def test_two_removals_at_one_place_stay_apart():
    logits = np.full((200, 12, 20), -4.0)
    logits[20:50, 3:9, 3:9] = logits[120:150, 3:9, 3:9] = 7
    assert sure(logits) == [(20, 49), (120, 149)]


def test_a_lamp_a_flash_and_a_moving_camera_are_no_findings():
    lamp, flash, block = np.full((3, 100, 12, 20), -4.0)
    lamp[:, 3:6, 3:6], flash[40:44], block[30:60, 3:9, 3:9] = 6, 9, 7
    assert sure(lamp) == sure(flash) == sure(block, np.arange(100) > 25) == []


def test_marks_on_a_visible_mover_or_on_a_break_in_time_are_no_findings():
    logits, frames = np.full((100, 12, 20), -4.0), np.arange(100)
    logits[30:60, 3:9, 3:9] = 7
    assert sure(logits, stir=0.4) == sure(logits, broken=(frames > 31) & (frames < 58)) == []
    assert sure(logits, broken=abs(frames - 30) < 3) == [(30, 59)]


def test_a_short_mark_that_starts_at_a_cut_needs_more_evidence():
    logits = np.full((100, 12, 20), -1.0)
    logits[30:47, 3:9, 3:9] = 4
    assert sure(logits) == [(30, 46)] and sure(logits, broken=abs(np.arange(100) - 30) < 3) == []


def test_a_long_clip_needs_more_evidence():
    logits = np.full((3000, 8, 8), -1.0)
    logits[20:50, 1:7, 1:7] = 2.8
    assert sure(logits[:100]) == [(20, 49)] and sure(logits) == []


@settings(max_examples=60)
@given(st.integers(0, 2**32))
def test_augmented_twins_differ_only_about_their_mask(seed):
    twins, mask = np.full((2, 16, 32, 32), 90, np.uint8), np.zeros((16, 4, 4), np.uint8)
    twins[0, 3:8, 3:5, 19:21], mask[3:8, 0, 2] = 140, 64
    twins, mask = augment(twins, mask, 16, np.random.default_rng(seed))
    differs = (twins[0] != twins[1]).reshape(16, 4, 8, 4, 8)[:, :, 3:5, :, 3:5].any((2, 4))
    assert not (differs & (mask == 0)).any()


def test_training_learns_resumes_and_gives_weights_that_detect_accepts(tmp_path, twins, analyse):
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


def test_missing_weights_fail_with_advice(analyse, tmp_path):
    result = analyse(yard(20), options={"weights": tmp_path})
    assert result.status == "failed" and "fz train removal" in result.reason


def test_the_shipped_weights_are_under_5_megabytes():
    assert SHIPPED.stat().st_size < 5e6

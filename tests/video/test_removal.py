import numpy as np
import pytest
import skimage.data
import torch
from hypothesis import given
from hypothesis import strategies as st
from tests.video.yard import ground, pan, yard

import fz
from fz.testing import check_method
from fz_video.removal import cells, decide, detect, scan
from fz_video.removal.camera import CameraWatch
from fz_video.removal.decide import weigh
from fz_video.removal.fixed import judge
from fz_video.removal.fixed.network import activity, channels
from fz_video.removal.moving.align import aligned
from fz_video.removal.tracks import Follower
from fz_video.removal.weights import SHIPPED, load_networks


@pytest.fixture(scope="module")
def networks():
    return load_networks(fz.load_weights(SHIPPED, "removal")).on("cpu")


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
    limit = fz.load_weights(SHIPPED, "removal").card["limit"]
    monkeypatch.setattr(decide, "_evidence", lambda kind, *_: limit + evidence if kind == "removed" else -9)
    result = analyse(yard(gone=range(25, 50)))
    assert (result.status, len(result.findings), any(result.frame_scores.flagged)) == (status, shown, evidence > 0)


def test_weights_that_name_no_limit_keep_the_one_that_they_were_made_for(analyse, monkeypatch, tmp_path):
    fz.save_weights(tmp_path, "removal", fz.load_weights(SHIPPED, "removal").arrays, {})
    monkeypatch.setattr(decide, "_evidence", lambda kind, *_: 3.7 if kind == "removed" else -9)
    results = [analyse(yard(gone=range(25, 50)), options={"weights": own}) for own in ("", str(tmp_path))]
    assert [result.status for result in results] == ["found", "inconclusive"]


def test_passes_over_the_authentic_twin(analyse):
    result = analyse(yard())
    assert result.status == "not-found" and result.score < 0.5


def test_boxes_are_in_the_picture_as_displayed_when_it_is_reduced(analyse, monkeypatch):
    monkeypatch.setattr(cells, "MOST_PIXELS", 191 * 143)
    result = analyse(yard(gone=range(25, 50)).repeat(2, 1).repeat(2, 2)[:, :286, :382])
    assert result.details["analysed_size"] == [191, 143]
    assert np.allclose(result.findings[0].regions[0].box, (108, 88, 168, 120), atol=32)


def test_says_why_it_cannot_judge(analyse):
    result = analyse(yard(8).repeat(4, 0))
    assert result.status == "inconclusive" and "at least 10 distinct frames" in result.reason and not result.findings


def test_with_a_moving_camera_it_finds_a_flow_fill_and_passes_over_its_twin(tmp_path, encode):
    photograph = skimage.data.stereo_motorcycle()[0][..., 1]
    source = encode(
        tmp_path / "pan.mkv", [photograph[100 + t : 340 + t, 5 * t : 5 * t + 320] for t in range(50)], "ffv1"
    )
    options = {"count": 3, "kinds": "flow,erase", "frames": 40, "whole": 1, "split": 1, "noise": "1,1", "crf": "18,18"}
    for pair in fz.forge(source, tmp_path / "twins", options=options, threads=1).twins():
        forged, authentic = (fz.detect(sample.path, "removal", threads=1)[0] for sample in pair)
        assert (forged.status, authentic.status) == ("found", "not-found")
        frame, x, y, width, height = forged.findings[0].track[len(forged.findings[0].track) // 2]
        assert fz.read_frame_masks(pair[0])[frame, y : y + height, x : x + width].mean() > 0.3
        assert forged.findings[0].details["kind"] == "filled"


def test_neighbours_line_up_with_the_frame_and_only_a_mover_strains_the_flow():
    clip = pan(11, speed=1)
    planes = aligned(clip, 5, (192, 144)).astype(int)[:, 16:-16, 16:-16]
    assert np.abs(planes[1:5] - planes[0]).mean() < 1 < np.abs(clip[0].astype(int) - clip[5]).mean()
    clip[:, 50:100, 70:120] = ground(50, 50, 1) - 40
    assert aligned(clip, 5, (192, 144))[-1, 50:100, 64:76].mean() > 5 * planes[-1].mean()


def test_a_pan_counts_as_camera_movement_and_a_cut_does_not():
    moved = pan(40)
    camera = CameraWatch()
    for frame in [*[moved[0]] * 60, *moved, *[moved[-1]] * 60, *[moved[0, ::-1]] * 60]:
        camera.add(frame)
    moving = camera.moving()
    assert moving[62:98].all() and not moving[:50].any() and not moving[120:].any()


def test_the_channels_are_what_their_plain_definitions_give():
    grey = torch.from_numpy(np.random.default_rng(0).integers(90, 130, (2, 9, 8, 12), np.uint8))
    patches = torch.cat([*torch.cat(list(channels(grey, torch.float32)), 2), activity(grey).expand(2, 9, 2, 3, 16)], -1)
    x = grey.float()
    step = x.diff(dim=1, prepend=x[:, :1])
    detail = x - torch.nn.functional.avg_pool2d(torch.nn.functional.pad(x, [1] * 4, "replicate"), 3, 1)
    step, offset, detail = (v.sign() * v.abs().log1p() for v in (step, x - x.median(1, True).values, detail))
    usual = (x.diff(dim=1).abs().clamp(max=8).sum(1, True) / 9 + 0.05).log().expand_as(x)
    planes = torch.stack([step, offset, detail, ((x - 128) / 100) ** 3, usual], 2)
    assert torch.allclose(torch.pixel_shuffle(patches.movedim(-1, 2), 4), planes, atol=1e-4)


@pytest.mark.parametrize("name", ["fixed", "moving"])
def test_low_precision_changes_the_logits_a_little(networks, name):
    clip, model = yard(40, range(10, 30)), getattr(networks, name)
    inputs = torch.from_numpy(clip if name == "fixed" else aligned(clip, 20, (192, 144)))[None]
    with torch.inference_mode():
        exact = model(inputs)
        with torch.autocast("cpu", torch.bfloat16):
            assert exact.max() - exact.min() > 3 and 1e-3 < (model(inputs) - exact).abs().max() < 0.5


def test_the_full_size_is_run_only_about_a_doubtful_place_and_marks_the_same(networks, monkeypatch):
    clip = np.concatenate([yard(50, range(15, 40)), np.broadcast_to(ground(144, 384), (50, 144, 384))], 2).astype(
        np.uint8
    )
    halves, widths = [cells.halved(frame) for frame in clip], []
    hook = networks.fixed.register_forward_pre_hook(lambda _, inputs: widths.append(inputs[0].shape[-1]))
    quick = judge.judge(clip, halves, networks.fixed, "cpu") > 1
    hook.remove()
    monkeypatch.setattr(judge, "_WORTH_A_LOOK", -100)
    whole = judge.judge(clip, halves, networks.fixed, "cpu") > 1
    assert max(widths) <= 288 and (quick & whole).sum() > 0.8 * (quick | whole).sum() > 100


@given(st.integers(1, 400))
def test_windows_answer_for_every_frame_once_and_in_order(frames):
    windows = list(scan.windows(range(frames)))
    assert [window[at] for _, window, wanted in windows for at in wanted] == list(range(frames))
    assert all(window[0] == first for first, window, _ in windows)


def sure(logits, moving=False, broken=False, stir=0):
    follower = Follower()
    for frame in logits.astype(np.float32):
        follower.add(frame, np.full_like(frame, stir))
    moving, broken = (np.broadcast_to(frames, len(logits)) for frames in (moving, broken))
    removals = weigh("removed", follower.marks(), ~moving, broken, 3.2)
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


def test_missing_weights_fail_with_advice(analyse, tmp_path):
    result = analyse(yard(20), options={"weights": tmp_path})
    assert result.status == "failed" and "fz train removal" in result.reason


def test_the_shipped_weights_are_under_5_megabytes():
    assert SHIPPED.stat().st_size < 5e6


def test_holds_its_accuracy_on_real_scenes(data):
    samples = fz.load_dataset(data / "video" / "removals").samples
    chosen = [sample for sample in samples if sample.path.stem.startswith(("tfl_jamcam_1", "atrium"))]
    found = [(sample.forged, fz.detect(sample.path, "removal", threads=1)[0].status == "found") for sample in chosen]
    assert (False, True) not in found and found.count((True, False)) <= 1 < found.count((True, True))

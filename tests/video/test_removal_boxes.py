import cv2
import numpy as np
import pytest
from tests.video.yard import ground

from fz_datasets.video.boxes import from_rim
from fz_video.removal.boxes.watch import BoxWatch
from fz_video.removal.cells import halved
from fz_video.removal.scan import windows

AREA = np.s_[40:104, 70:130]


def traffic(frames, seed=0):
    """Figures that cross a noisy yard in three lanes, and in one from top to bottom."""
    rng = np.random.default_rng(seed)
    clip = ground(204, 284) / 2 + ground(816, 1136, 5)[::4, ::4] / 3 + 20 + rng.normal(0, 1.5, (frames, 204, 284))
    outline = cv2.ellipse(np.zeros((30, 30), np.uint8), ((15, 15), (26, 30), 0), 1, cv2.FILLED) > 0
    for number, (pace, start) in enumerate(rng.uniform([3, 0], [6, 250], (8, 2))):
        figure, lane = ground(30, 30, number + 1) + (-70, 80)[number % 2], number % 4
        for time in range(frames):
            way = int(start + pace * time)
            y, x = (way % 174, 116) if lane == 3 else (52 + 34 * lane, way % 254)
            np.copyto(clip[time, y : y + 30, x : x + 30], figure, where=outline)
    return clip[:, 30:-30, 30:-30].clip(0, 255).astype(np.uint8)


def edited(clip, kind, frames):
    edit = clip.copy()
    for time in frames:
        rim = clip[time, 39:105, 69:131, None]
        fills = {"frozen": clip[frames[0]][AREA], "replaced": cv2.add(clip[-1 - time][AREA], 12)}
        edit[time][AREA] = from_rim(rim)[..., 0] if kind == "smeared" else fills[kind]
    return edit


def sure_boxes(clip):
    watch = BoxWatch()
    for first, window, _ in windows(map(halved, clip)):
        watch.add(window, first)
    return [box for box in watch.boxes if box.evidence >= 0]


@pytest.mark.parametrize("kind", ["frozen", "smeared", "replaced"])
def test_a_standing_box_is_one_finding_with_its_name_edges_and_frames(analyse, kind):
    result = analyse(edited(traffic(90), kind, range(20, 60)))
    (finding,) = result.findings
    assert (result.status, finding.details["kind"]) == ("found", kind)
    assert np.allclose(finding.regions[0].frames, (20, 59), atol=1)
    assert np.allclose(finding.regions[0].box, (70, 40, 60, 64), atol=8)


@pytest.mark.parametrize("kind", ["frozen", "smeared"])
@pytest.mark.parametrize(("first", "length"), np.random.default_rng(0).integers([10, 30], [120, 170], (3, 2)).tolist())
def test_a_box_is_followed_through_any_number_of_windows(kind, first, length):
    (box,) = sure_boxes(edited(traffic(300), kind, range(first, first + length)))
    assert box.kind == kind and np.allclose((box.frames.start, box.frames.stop), (first, first + length), atol=2)


@pytest.mark.parametrize("seed", range(8))
def test_traffic_and_a_sign_that_hides_it_are_no_boxes(seed):
    clip = traffic(80, seed)
    assert not sure_boxes(clip)
    clip[:, *AREA] = ground(64, 60, seed).clip(0, 150) + 90
    assert not sure_boxes(clip)


def test_a_box_is_no_smear_if_its_surroundings_change_as_much_as_under_a_shadow():
    clip = edited(traffic(90), "smeared", range(20, 90))
    assert sure_boxes(clip)
    around = np.ones(clip.shape[1:], bool)
    around[AREA] = False
    for time in range(25, 90):
        clip[time, around] = clip[time, around] * max(1 - (time - 24) / 30, 0.5)
    assert not sure_boxes(clip)


def test_a_caption_that_comes_and_goes_is_no_box():
    clip = traffic(90)
    clip[20:60, *AREA] = cv2.putText(np.full((64, 60), 20, np.uint8), "NEWS", (2, 36), 0, 0.6, 255, 2)
    assert not sure_boxes(clip)


@pytest.mark.parametrize("kind", ["black", "frozen"])
def test_a_box_that_stays_throughout_is_named_a_privacy_mask(analyse, kind):
    clip = traffic(70)
    clip[:, *AREA] = 0 if kind == "black" else np.median(clip, 0)[AREA]
    result = analyse(clip)
    (area,) = result.areas
    assert (result.status, area.kind, area.examined) == ("not-found", "privacy mask", False)
    assert np.allclose(area.box, (70, 40, 60, 64), atol=8) and "privacy mask" in result.reason


def test_a_clock_is_named_and_not_accused(analyse):
    clip = traffic(110)
    clip[:, :22] = 30
    for time, frame in enumerate(clip):
        cv2.putText(frame, f"21:07:{12 + time // 25}", (20, 17), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 255, 2)
    result = analyse(clip)
    assert (result.status, [area.kind for area in result.areas]) == ("not-found", ["clock"])
    assert result.areas[0].box[1] < 10 and 60 < result.areas[0].box[2] < 130

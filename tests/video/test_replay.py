import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import fz
from fz.testing import check_method
from fz_video.replay.detect import search
from fz_video.replay.in_place import find_in_place
from fz_video.replay.index import Indexer, Turn
from fz_video.replay.match import Match, agreement, caution, runs
from fz_video.replay.pictures import confirmed
from fz_video.replay.seams import find_between_seams
from fz_video.replay.turns import TURNS, with_turned
from fz_video.stretch import best_stretch
from fz_video.survey import Surveyor

HEIGHT, WIDTH = 144, 192
QUICK = {"crf": "20", "preset": "veryfast"}


def texture(rng, shape, blur):
    field = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), blur)
    return field / field.std()


def film(frames, *, noise=3.0, mover=True, seed=0):
    """A textured ground under sensor noise, and a wandering blot that never looks the same twice."""
    rng = np.random.default_rng(seed)
    clip = 110 + 25 * texture(rng, (HEIGHT, WIDTH), 2) + noise * rng.standard_normal((frames, HEIGHT, WIDTH), "f4")
    for time, frame in enumerate(clip if mover else []):
        x, y = int(30 + 14 * np.sin(time / 9.3)), int(32 + 10 * np.sin(time / 5.9))
        frame[y : y + 36, x : x + 36] = 130 + 40 * texture(rng, (36, 36), 2)
    return clip.clip(0, 255).astype(np.uint8)


def index_of(clip):
    indexer = Indexer(*clip.shape[:0:-1], 25)
    for frame in clip:
        indexer.add(frame)
    return indexer.finish()


def matches(clip):
    glimpses = np.array([cv2.resize(frame, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA) for frame in clip])
    return [match for match in search(index_of(clip), glimpses) if match.strength >= 1]


@pytest.fixture
def analyse(tmp_path, encode):
    def run(clip, x264=None, **settings):
        path = encode(tmp_path / "clip.mp4", clip, options=QUICK | (x264 or {}))
        return fz.detect(path, "replay", threads=1, **settings)[0]

    return run


def spans(result):
    return [region.frames for finding in result.findings for region in finding.regions]


def test_keeps_the_plugin_contract():
    check_method("replay")


def test_reports_both_spans_of_repeated_frames_counted_from_the_start_of_the_file(analyse):
    clip = film(130)
    clip[85:115] = clip[20:50]
    result = analyse(clip, start=0.4)
    assert result.status == "found"
    assert np.allclose(spans(result), [(20, 49), (85, 114)], atol=1)
    assert result.frame_scores.first == 10
    assert result.frame_scores.flagged[100 - 10] and not result.frame_scores.flagged[70 - 10]


def test_ignoring_a_box_or_asking_for_more_evidence_drops_a_finding(analyse):
    clip = film(130)
    clip[85:115, :96, :96] = clip[20:50, :96, :96]
    assert analyse(clip).status == "found"
    assert analyse(clip, options={"ignore": [(0, 0, 100, 100)]}).status == "not-found"
    clip = film(130)
    clip[85:101, :64, :64] = clip[20:36, :64, :64]
    assert [analyse(clip, options={"sensitivity": value}).status for value in (0.5, 0)] == ["found", "not-found"]


def test_tells_the_copy_by_its_seams_when_it_comes_first(analyse):
    clip = film(120, mover=False)
    smoke = ndimage.gaussian_filter(np.random.default_rng(1).normal(0, 250, (120, 60, 80)), (1.7, 1, 1))
    clip[:, 40:100, 60:140] = (128 + smoke).clip(0, 255)
    clip[15:45, 40:100, 60:140] = clip[80:110, 40:100, 60:140]
    source, copy = analyse(clip, {"crf": "14", "bf": "0"}).findings[0].regions
    assert (source.role, copy.role) == ("source", "copy")
    assert np.allclose([*source.frames, *copy.frames], [80, 109, 15, 44], atol=1)
    assert np.allclose(copy.box, (60, 40, 80, 60), atol=22)  # two blocks


def test_finds_a_loop_of_an_empty_scene_as_one_finding(analyse):
    clip = film(170, noise=5, mover=False)
    clip[43:135] = np.tile(clip[20:43], (4, 1, 1))
    (finding,) = analyse(clip, {"crf": "16", "bf": "0"}).findings
    assert finding.description == "whole frames repeat every 23 frames"
    assert np.allclose(finding.regions[1].frames, (43, 134), atol=1)


def test_finds_a_mover_pasted_at_another_place(analyse):
    clip = film(120)
    clip[70:105, 57:127, 101:181] = clip[10:45, 16:86, 8:88]
    (finding,) = analyse(clip).findings
    earlier, later = finding.regions
    assert np.allclose([*earlier.frames, *later.frames], [10, 44, 70, 104], atol=2)
    assert np.allclose(np.subtract(later.box, earlier.box)[:2], (93, 41), atol=3)


@pytest.mark.parametrize(("backwards", "mirrored"), [(True, False), (False, True), (True, True)])
def test_finds_frames_that_repeat_backwards_or_mirrored(analyse, backwards, mirrored):
    clip = film(120)
    clip[75:105] = clip[20:50][:: -1 if backwards else 1, :, :: -1 if mirrored else 1]
    (finding,) = (result := analyse(clip)).findings
    assert spans(result) == [(20, 49), (75, 104)]
    assert (finding.details["backwards"], finding.details["mirrored"]) == (backwards, mirrored)
    assert ("backwards" in finding.description, "mirrored" in finding.description) == (backwards, mirrored)


def test_a_clip_that_runs_there_and_back_is_one_finding(analyse):
    assert spans(analyse(film(50)[np.r_[:50, 49:-1:-1]])) == [(0, 49), (50, 99)]


def test_finds_a_mover_pasted_mirrored_at_another_place(analyse):
    clip = film(120)
    clip[70:105, 57:127, 81:161] = clip[10:45, 16:86, 8:88][..., ::-1]
    (finding,) = analyse(clip).findings
    assert finding.description.endswith("mirrored, at another place")
    assert finding.regions[0].box[0] < 40 < 80 < finding.regions[1].box[0]


@pytest.mark.parametrize("repeats", [1.2, 2.5, 6])
def test_finds_a_repeat_that_was_padded_afterwards_in_the_frames_of_the_file(analyse, repeats):
    clip = film(70)
    clip[43:63] = clip[10:30]
    result = analyse(clip[(np.arange(70 * repeats) / repeats).astype(int)])
    assert np.allclose(spans(result), np.ceil(np.multiply([(10, 30), (43, 63)], repeats)) - (0, 1), atol=1)


def test_the_pictures_confirm_a_weak_match_with_seams_and_refute_a_look_alike(square):
    clip = square(range(0, 180, 3))[:, ::4, ::4]
    match = Match(
        40, 55, 30, (0, 0, 160, 120), (0, 0, 160, 120), 0.5, 0.4, 0.5, "later", core=np.ones((16, 3, 4), bool)
    )
    assert confirmed(match, clip).strength == 0
    clip[40:56] = clip[10:26]
    assert confirmed(match, clip).strength > 1 > confirmed(replace(match, copy=None), clip).strength


def seamed(clip):
    surveyor = Surveyor()
    for frame in clip:
        surveyor.add(frame)
    return [match for match in find_between_seams(surveyor.survey, (160, 120)) if match.strength >= 1]


@pytest.mark.parametrize("turn", [Turn(), *TURNS])
@pytest.mark.parametrize(("source", "at", "copy"), [(5, 45, "later"), (50, 10, "earlier")])
def test_a_stretch_between_two_seams_is_looked_up_by_its_pictures(square, turn, source, at, copy):
    clip = square(np.arange(80) / 2)
    clip[at : at + 16] = clip[source : source + 16][:: -1 if turn.backwards else 1, :, :: -1 if turn.mirrored else 1]
    (match,) = seamed(clip)
    assert (match.first, match.last, match.copy, match.turn) == (max(source, at), max(source, at) + 15, copy, turn)
    assert match.source_of(np.array([match.first, match.last])).min() == min(source, at)
    assert match.agreement > match.rival


def test_seams_alone_are_no_repeat(square):
    assert not seamed(square(np.r_[:30, 200:215, 45:75])), "frames from outside the clip"
    assert not seamed(square(np.tile(range(20), 4))), "a screen that starts again and again"
    cycle = np.concatenate([square(range(20 * turn, 20 * turn + 20), turn % 2, walkers=0) for turn in range(5)])
    assert not seamed(cycle), "two cameras in turn, with nothing in view"


def test_a_stretch_between_seams_must_move_and_move_like_its_source(square):
    clip = square(np.r_[:45, 5:21, 61:80] / 2)
    assert seamed(clip)
    clip[45:61] = square(np.r_[5:21] / 2 + 4 * np.sin(np.r_[:16]) * np.hanning(16))
    assert not seamed(clip), "the same way at another pace"
    hum = square(range(80), walkers=0, noise=4)
    hum[45:61] = hum[5:21]
    hum[30:45, :40] = hum[61:, :40] = 0
    assert not seamed(hum), "noise alone"


def test_noise_that_repeats_from_one_key_frame_to_the_next_is_the_encoders():
    clip = film(100, mover=False, noise=1)
    clip[60:90] = clip[20:50]
    index = index_of(clip)
    strengths = [
        max((match.strength for match in find_in_place(replace(index, keys=np.arange(100) % gop == 0))), default=0)
        for gop in (20, 23)
    ]
    assert strengths[0] == 0 and strengths[1] > 1


def test_a_long_clip_needs_more_evidence():
    assert caution(100) == caution(500) == 1 and caution(50_000) == pytest.approx(1.5)


def test_finds_a_repeat_of_movement_too_slow_for_the_signs(analyse, square):
    clip = square(np.arange(90) / 6, noise=0)
    clip[55:75] = clip[15:35]
    result = analyse(clip, {"crf": "24"})
    assert spans(result) == [(15, 34), (55, 74)]
    assert np.flatnonzero(result.frame_scores.flagged).tolist() == list(range(55, 75))


def test_a_span_ends_at_its_seams_though_little_moves_there(analyse, square):
    clip = square(np.r_[[0] * 15, :20, [20] * 15, 60:100], noise=0)
    clip[55:85] = clip[10:40]
    assert spans(analyse(clip)) == [(10, 39), (55, 84)]


@settings(max_examples=10)
@given(turn=st.sampled_from(TURNS), seed=st.integers(0, 99))
def test_a_turned_index_is_that_of_the_turned_clip(turn, seed):
    clip = film(5, noise=20, seed=seed)
    derived = with_turned(index_of(clip), turn)
    direct = index_of(clip[:: -1 if turn.backwards else 1, :, :: -1 if turn.mirrored else 1])
    assert agreement(derived.signs[1:5], direct.signs[1:]).mean() > 0.98
    own, other = (
        np.sort(marks[marks["frame"] < 5], order=["frame", "x", "y"]) for marks in (derived.landmarks, direct.landmarks)
    )
    assert own[["frame", "x", "y"]].tolist() == other[["frame", "x", "y"]].tolist()
    assert agreement(own["code"], other["code"]).mean() > 0.98


def with_clock(clip):
    for time, frame in enumerate(clip):
        frame[100:140, 100:190] = 0
        cv2.putText(frame, f"{time:03}", (104, 130), cv2.FONT_HERSHEY_SIMPLEX, 1, 255, 2)
    return clip


def panned(frames):
    ground = 110 + 30 * texture(np.random.default_rng(0), (HEIGHT, WIDTH + 2 * frames), 2)
    return np.stack([ground[:, 2 * time : 2 * time + WIDTH] for time in range(frames)]).clip(0, 255).astype(np.uint8)


INNOCENT = {
    "a still": lambda: film(150, noise=0, mover=False),
    "a quiet scene": lambda: film(150, noise=1, mover=False),
    "a busy scene": lambda: film(150),
    "doubled frames": lambda: film(75).repeat(2, 0),
    "25 frames a second made 30": lambda: film(125)[np.arange(150) * 5 // 6],
    "a freeze": lambda: film(150)[np.arange(150).clip(max=50)],
    "a frame counter": lambda: with_clock(film(250, noise=1, mover=False)),
    "flicker": lambda: film(150, mover=False) * (1 + 0.2 * np.sin(np.arange(150) * np.pi / 6))[:, None, None],
    "a pan": lambda: panned(150),
}


@pytest.mark.parametrize("gop", ["12", "50"])
@pytest.mark.parametrize("scene", INNOCENT)
def test_passes_over_innocent_repetition(analyse, scene, gop):
    assert analyse(INNOCENT[scene]().clip(0, 255).astype(np.uint8), {"g": gop, "crf": "26"}).status == "not-found"


@pytest.mark.parametrize("noise", [0, 1])
def test_passes_over_the_rhythm_of_an_earlier_encoder(analyse, encode, tmp_path, noise):
    options = {"g": "12", "bf": "2", "qmin": "6", "qmax": "6"}
    first = encode(tmp_path / "first.avi", film(150, noise=noise, mover=False), "mpeg4", options=options)
    assert analyse(np.stack([frame.grey for frame in fz.open_video(first)]), {"crf": "14"}).status != "found"


def test_a_screen_that_loops_all_through_is_shown_but_not_called_found(analyse):
    clip = film(130)
    clip[:, 60:120, 110:180] = film(40, seed=1)[np.arange(130) % 40, 20:80, 15:85]
    result = analyse(clip)
    assert (result.status, len(result.findings)) == ("inconclusive", 1) and "screen" in result.reason


def test_a_camera_that_sweeps_there_and_back_is_not_called_found(analyse):
    result = analyse(panned(60)[np.r_[:60, 59:-1:-1]])
    assert result.status == "inconclusive" and "motorised" in result.reason


def test_a_clip_too_short_to_repeat_is_inconclusive(analyse):
    result = analyse(film(10))
    assert result.status == "inconclusive" and "at least 20 frames" in result.reason


def test_finds_a_source_minutes_earlier():
    clip = np.random.default_rng(0).integers(100, 110, (6000, 32, 48), np.uint8)
    clip[5900:5940] = clip[60:100] + np.random.default_rng(1).integers(0, 6, (40, 32, 48), np.uint8)
    (match,) = matches(clip)
    assert (match.first, match.last, match.lag) == (5900, 5939, 5840)


@pytest.mark.parametrize(("size", "rate"), [((1280, 720), 30), ((720, 1280), 60), ((352, 288), 25)])
def test_the_index_grows_by_under_5_megabytes_a_minute(size, rate):
    indexer, rng = Indexer(*size, rate), np.random.default_rng(0)
    for _ in range(11):
        indexer.add(rng.integers(0, 256, size[::-1], np.uint8))
    index = indexer.finish()
    assert len(index.landmarks) >= 130
    assert (index.signs.nbytes + index.energy.nbytes + index.landmarks.nbytes) / 11 * rate * 60 < 5e6


@settings(max_examples=6)
@given(source=st.integers(2, 20), lag=st.integers(35, 60), mirrored=st.booleans())
def test_the_finding_follows_the_paste(source, lag, mirrored):
    clip = film(120, mover=False)
    clip[source + lag : source + lag + 25, 20:90, 10:80] = clip[source : source + 25, 20:90, 10:80]
    (match,) = matches(clip[..., ::-1] if mirrored else clip)
    assert match.lag == lag and abs(match.first - source - lag) <= 1
    assert np.allclose(match.box, (WIDTH - 80 if mirrored else 10, 20, 70, 70), atol=20)


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=12))
def test_the_best_stretch_has_the_greatest_sum(gains):
    best = max(sum(gains[i:j]) for j in range(len(gains) + 1) for i in range(j + 1))
    assert sum(gains[best_stretch(np.array(gains, float))]) == best


def test_votes_part_at_another_key_or_a_gap():
    groups = runs(np.array([7, 7, 9, 7, 7, 7]), np.array([0, 90, 1, 2, 91, 92]), gap=5, least=2)
    assert [group.tolist() for group in groups] == [[1, 4, 5], [0, 3]]


def test_real_forgeries_are_found_and_their_originals_are_not(data):
    folder = data / "video" / "replays"
    for name, truth in json.loads((folder / "truth.json").read_text()).items():
        status = fz.detect(folder / name, "replay", threads=1)[0].status
        assert status == ("found" if truth["frames"] else "not-found"), name

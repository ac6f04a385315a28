import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fz
from fz.testing import check_method
from fz_video.survey import Survey, Surveyor
from fz_video.timeline import account, judge
from fz_video.timeline.account import find_events, summarised
from fz_video.timeline.events import Event
from fz_video.timeline.speed import find_speed_changes

X264 = {"crf": "24", "preset": "veryfast", "g": "25"}


@pytest.fixture
def analyse(tmp_path, encode):
    def run(clip, ticks=None, x264=None, **settings):
        path = encode(tmp_path / "clip.mkv", clip, ticks=ticks, options=X264 | (x264 or {}))
        return fz.detect(path, "timeline", threads=1, **settings)[0]

    return run


def told(result):
    return [(finding.details["kind"], *finding.regions[0].frames) for finding in result.findings]


def events(clip, clock_steps=None):
    surveyor = Surveyor()
    for number, frame in enumerate(clip):
        surveyor.add(frame, number / 25, clock_step=clock_steps and clock_steps[number])
    return [event for event in find_events(surveyor.survey, 25) if event.evidence >= 0]


def test_keeps_the_plugin_contract():
    check_method("timeline")


@pytest.mark.parametrize("pan", [0, 0.4])
@pytest.mark.parametrize("at", [40, 50])
def test_finds_a_cut_with_a_fixed_or_a_moving_camera_also_on_a_key_frame(analyse, square, pan, at):
    result = analyse(square(np.r_[:at, at + 20 : 100], pan=pan), start=0.4)
    assert (result.status, told(result)) == ("found", [("cut", at - 1, at)])
    assert np.flatnonzero(result.frame_scores.flagged).tolist() == [at - 11, at - 10]
    assert "the timestamps do not show it" in result.findings[0].description
    assert "recorder" in result.findings[0].details["innocent_causes"]


def test_measures_a_short_cut(analyse, square):
    (finding,) = analyse(square(np.r_[:40, 48:90])).findings
    assert finding.details["seconds"] == pytest.approx(8 / 25, rel=0.5)


def test_finds_a_cut_in_padded_footage_and_reports_the_true_rate(analyse, square):
    result = analyse(square(np.r_[:45:3, 81:130:3]).repeat(4, 0))
    assert told(result) == [("cut", 59, 60)]
    assert result.frame_scores.repeats[:4] == (1, 2, 3, 5)
    assert result.details["true_rate"] == pytest.approx(25 / 4, rel=0.05)


@pytest.mark.parametrize(("resumes", "words"), [(65, "the picture jumps too"), (40, "no jump shows")])
def test_a_hole_in_the_timestamps_is_one_finding(analyse, square, resumes, words):
    result = analyse(square(np.r_[:40, resumes : resumes + 30]), ticks=40 * np.r_[:40, 65:95])
    assert told(result) == [("gap", 39, 40)] and result.findings[0].details["seconds"] == pytest.approx(1)
    assert words in result.findings[0].description


def test_a_clock_that_is_set_back_is_a_reset_and_frames_out_of_order_are_not(square):
    steps = [0.04] * 40
    steps[10], steps[11], steps[30] = 0.12, -0.04, -600
    (event,) = events(square(range(40)), steps)
    assert (event.kind, event.first, event.last, round(event.seconds)) == ("reset", 29, 30, 600)


@pytest.mark.parametrize("resumes", [30, 50])
def test_a_freeze_is_one_finding_whether_or_not_it_covers_footage(analyse, square, resumes):
    result = analyse(square(np.r_[:30, [29] * 20, resumes : resumes + 30]))
    assert told(result) == [("freeze", 30, 49)] and "0.80 s" in result.findings[0].description


def test_finds_frames_inserted_from_another_scene(analyse, square):
    clip = np.concatenate([square(range(30)), square(range(15), seed=1), square(range(30, 60))])
    assert told(analyse(clip)) == [("insertion", 30, 44)]


def test_frames_from_another_time_are_two_cuts_that_name_each_other(analyse, square):
    result = analyse(square(np.r_[:30, 200:215, 30:60]))
    assert told(result) == [("cut", 29, 30), ("cut", 44, 45)]
    assert [finding.details["rejoins"] for finding in result.findings] == [15, -15]
    assert "15 frames later the clip goes on" in result.findings[0].description


@pytest.mark.parametrize(
    ("times", "factor"), [(np.r_[:30, 32:92:3, 90:120], 3), (np.r_[:30, np.arange(30, 40).repeat(2), 40:70], 0.5)]
)
def test_finds_a_stretch_at_another_speed(analyse, square, times, factor):
    result = analyse(square(times, pan=0.3))
    ((kind, *frames),) = told(result)
    assert kind == "speed" and np.allclose(frames, (30, 49), atol=2)
    assert result.findings[0].details["factor"] == pytest.approx(factor, rel=0.3)


def test_longer_strides_that_the_timestamps_show_are_no_change_of_speed(analyse, square):
    times = np.r_[:30, 32:92:3, 90:120]
    assert told(analyse(square(times, pan=0.3), ticks=40 * times)) == []


def still_survey(frames, peak):
    flat, times = np.zeros((frames, 4, 4), np.uint8), np.arange(frames) / 25
    cells = np.zeros((frames, 2, 2, 4), np.uint8)
    return Survey(0, times, times * 0 + 0.04, times < 0, np.full(frames, peak), np.ones(frames), flat, cells)


def planted_odds(frames=120, start=3.0, rivals=()):
    """The network's answer to steps 40 to 59 at twice the speed."""
    cut, faster, slower, fast, slow = np.full((5, frames), -9.0)
    faster[40], fast[40:60], slower[60], faster[list(rivals)] = start, 6, 3, -1
    return judge.Odds(cut, faster, slower, fast, slow, np.ones(frames))


def test_a_change_of_speed_needs_two_edges_that_stand_out_and_more_in_a_long_clip():
    def evidence(odds):
        events = find_speed_changes(still_survey(len(odds.cut), 10.0), odds, 25)
        return next(event.evidence for event in events if (event.first, event.last, event.factor) == (40, 59, 2))

    plain = evidence(planted_odds())
    assert plain > 2 and evidence(planted_odds(start=-2)) < 0
    assert evidence(planted_odds(rivals=(70, 80, 90, 100))) < plain - 2
    assert evidence(planted_odds(frames=4000)) < plain - 1


def test_every_event_needs_more_evidence_in_a_clip_of_an_hour(monkeypatch):
    monkeypatch.setattr(account, "judge", lambda survey: planted_odds(len(survey.times)))
    (short,), (long,) = (find_events(still_survey(frames, 0.0), 25) for frames in (1000, 90_000))
    assert short.evidence - long.evidence == pytest.approx(2, abs=0.2)


def test_a_stall_of_a_quarter_of_a_second_is_no_freeze(square):
    assert events(square(np.r_[:30, [29] * 6, 30:50])) == []


def test_the_odds_of_a_long_clip_do_not_depend_on_its_batches(square, monkeypatch):
    surveyor = Surveyor()
    for frame in square(np.r_[:20, 40:60]):
        surveyor.add(frame)
    whole = judge.judge(surveyor.survey)
    monkeypatch.setattr(judge, "BATCH", 7)
    np.testing.assert_allclose(judge.judge(surveyor.survey).cut, whole.cut, atol=1e-3)
    assert len(whole.cut) == 40 and whole.cut.argmax() == 20


def test_a_mover_that_vanishes_for_a_while_is_no_freeze(square):
    clip = square(np.r_[:30, 30:60], walkers=1, noise=0)
    clip = np.concatenate([clip[:30], square(range(20), walkers=0, noise=0), clip[30:]])
    assert "freeze" not in [event.kind for event in events(clip)]


def lit(clip, frames, gain=1.0, glow=0):
    clip = clip.astype(float)
    clip[frames] = clip[frames] * gain + glow
    return clip.clip(0, 255).astype(np.uint8)


def captioned(clip, text):
    for time, frame in enumerate(clip):
        cv2.putText(frame, text(time), (4, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.45, 255)
    return clip


INNOCENT = {
    "walkers": lambda square: square(range(80)),
    "a pan": lambda square: square(range(80), pan=2),
    "an empty square": lambda square: square(range(80), walkers=0),
    "padding by 2.5": lambda square: square(range(0, 96, 3))[np.arange(80) * 2 // 5],
    "30 frames a second made 25": lambda square: square(np.arange(80) * 6 // 5),
    "a dropped frame": lambda square: square(np.r_[:40, 41:81]),
    "a recorder that lowers its rate": lambda square: square(np.r_[:30, np.arange(30, 54, 3).repeat(3), 54:80]),
    "a flash": lambda square: lit(square(range(80)), np.s_[40:42], glow=110),
    "a new exposure": lambda square: lit(square(range(80)), np.s_[40:], gain=1.6),
    "lights out": lambda square: lit(square(range(80)), np.s_[40:], gain=0.15),
    "a clock": lambda square: captioned(square(range(80), walkers=0), lambda time: f"12:00:{time // 25 + 8:02}"),
    "a caption": lambda square: captioned(square(range(80)), lambda time: "Main Street" * (time >= 40)),
}


@pytest.mark.parametrize("scene", INNOCENT)
def test_passes_over_innocent_events_and_coarse_key_frames(analyse, square, scene):
    result = analyse(INNOCENT[scene](square), x264={"crf": "32", "g": "12"})
    assert (result.status, told(result)) == ("not-found", [])


def test_a_recorder_that_keeps_dropping_frames_gets_one_statement(analyse, square):
    times = np.arange(170) + 15 * (np.arange(170) // 17)
    result = analyse(square(times))
    ((kind, *_),) = told(result)
    assert (result.status, kind) == ("inconclusive", "unsteady") and not any(result.frame_scores.flagged)
    assert "drops frames" in result.reason


def test_an_edited_film_gets_one_statement(analyse, square):
    result = analyse(np.concatenate([square(range(15), seed) for seed in range(6)]))
    assert (result.status, told(result)) == ("inconclusive", [("edited", 14, 75)])


def test_a_long_gap_stands_out_from_a_habit_of_short_ones():
    gaps = [Event("gap", 20 * number, 20 * number + 1, 6, 30 if number == 5 else 0.4) for number in range(10)]
    statement, long = summarised(gaps, 40)
    assert (statement.kind, statement.count, long) == ("unsteady", 9, gaps[5])
    assert summarised(gaps, 3600) == gaps


def test_ignoring_the_movers_or_asking_for_more_evidence_drops_a_cut(analyse, square):
    clip = square(np.r_[:40, 43:83])
    assert analyse(clip, options={"sensitivity": 1}).status == "found"
    assert analyse(clip, options={"sensitivity": 0}).status != "found"
    assert analyse(square(np.r_[:40, 70:100]), options={"ignore": [(0, 0, 160, 120)]}).status == "not-found"


def test_a_clip_of_too_few_frames_is_inconclusive(analyse, square):
    result = analyse(square(range(6)))
    assert result.status == "inconclusive" and "distinct frames" in result.reason


@settings(max_examples=10)
@given(at=st.integers(6, 24), length=st.integers(13, 80), seed=st.integers(0, 99), backwards=st.booleans())
def test_a_cut_of_half_a_second_is_found_where_it_is_in_either_direction(square, at, length, seed, backwards):
    clip = square(np.r_[:at, at + length : 30 + length], seed)
    (event,) = events(clip[::-1] if backwards else clip)
    assert (event.kind, event.last) == ("cut", 30 - at if backwards else at)


def test_finds_cuts_made_by_others_and_nothing_else(data):
    folder = data / "video" / "cuts"
    truth = json.loads((folder / "truth.json").read_text())["shahar2.mp4"]["events"]
    result = fz.detect(folder / "shahar2.mp4", "timeline", threads=1)[0]
    assert np.allclose([frames for _, *frames in told(result)], truth, atol=2)

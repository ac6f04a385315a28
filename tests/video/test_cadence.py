import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fz
from fz_video import survey
from fz_video.cadence import find_cadence
from fz_video.stretch import true_runs
from fz_video.survey import cadence_of

COARSE = {"crf": "27", "preset": "veryfast", "g": "23"}


@pytest.fixture
def cadence(tmp_path, encode):
    return lambda clip, x264=COARSE: cadence_of(fz.open_video(encode(tmp_path / "clip.mp4", clip, options=x264)))


def of_peaks(peaks):
    return find_cadence(np.array(peaks, float), np.ones(len(peaks)))


@pytest.mark.parametrize("repeats", [1, 1.2, 2, 2.5, 8])
def test_finds_the_frames_that_padding_repeated_and_an_encoder_made_inexact(cadence, square, repeats):
    shown = (np.arange(30 * repeats) / repeats).astype(int)
    found = cadence(square(range(0, 60, 2))[shown])
    assert found.period == pytest.approx(repeats, rel=0.05) and not found.blended
    assert len(set(found.distinct) ^ set(np.flatnonzero(np.diff(shown, prepend=-1)))) <= 2


def test_finds_frames_that_fade_from_one_picture_to_the_next(cadence, square):
    stored = square(range(0, 120, 4)).astype(float)
    faded = [(1 - share) * one + share * other for one, other in itertools.pairwise(stored) for share in (0, 0.5)]
    found = cadence(np.array(faded, np.uint8), {"crf": "20"})
    assert found.blended and found.period == pytest.approx(2, rel=0.1)


def test_finds_the_film_frames_of_a_telecine(cadence, square):
    film = square(range(0, 96, 2)).repeat(2, 1).repeat(2, 2)
    fields = np.repeat(np.arange(len(film)), np.tile([2, 3], len(film) // 2))
    clip = film[fields[0::2]]
    clip[:, 1::2] = film[fields[1::2], 1::2]
    assert cadence(clip, {"crf": "20", "preset": "veryfast"}).period == pytest.approx(1.25, rel=0.03)


def test_a_still_scene_has_no_cadence_whatever_its_key_frames(cadence, square):
    assert len(cadence(square(range(60), walkers=0), COARSE | {"g": "6"}).distinct) == 60


def test_a_freeze_and_a_pause_are_not_padding():
    assert len(of_peaks([20] * 20 + [0.1] * 12 + [20] * 20).distinct) == 52
    assert len(of_peaks([20] * 9 + [12, 6, 3, 1, 1, 1, 3, 6, 12] + [20] * 9).distinct) == 27


def test_the_rhythm_is_kept_up_where_nothing_moves():
    found = of_peaks([20, 0.1, 0.1, 0.1] * 8 + [0.5, 0.1, 0.1, 0.1] * 10 + [20, 0.1, 0.1, 0.1] * 8)
    assert found.distinct.tolist() == list(range(0, 104, 4))


@given(st.lists(st.integers(3, 6), min_size=8, max_size=30), st.floats(3, 60))
def test_uneven_padding_is_found_at_any_level_of_movement(runs, level):
    peaks = np.concatenate([[level, *[level / 10] * (run - 1)] for run in runs] + [[level]])
    assert of_peaks(peaks).lengths.tolist() == [*runs, 1]


@given(st.lists(st.tuples(st.floats(0, 80), st.floats(0, 1)), min_size=1, max_size=60))
def test_every_frame_shows_exactly_one_distinct_frame(frames):
    found = find_cadence(*map(np.array, zip(*frames, strict=True)))
    shown = [frame for number in range(len(found.distinct)) for frame in found.showing(number)]
    assert shown == list(range(len(frames))) and found.lengths.min() >= 1
    assert found.spread(found.distinct)[found.distinct].tolist() == found.distinct.tolist()


@given(st.lists(st.booleans(), max_size=20))
def test_true_runs_cover_the_true_entries_and_do_not_touch(marked):
    runs = true_runs(np.array(marked, bool))
    assert [at for first, stop in runs for at in range(first, stop)] == np.flatnonzero(marked).tolist()
    assert len({edge for run in runs for edge in run}) == 2 * len(runs)


def test_the_methods_of_one_run_measure_each_frame_once(tmp_path, encode, square, monkeypatch):
    measured, thumbnail = [], survey.thumbnail
    monkeypatch.setattr(survey, "thumbnail", lambda grey: measured.append(1) or thumbnail(grey))
    results = fz.detect(encode(tmp_path / "clip.mp4", square(range(30))), threads=1)
    assert [result.method for result in results][:3] == ["removal", "replay", "timeline"] and len(measured) == 30

import numpy as np
import pytest
from tests.video.yard import ground, yard

from fz_video.removal.cells import halved
from fz_video.removal.pastes import PasteWatch


def visited(frames, place, seed=2):
    """The yard, crossed above its figure by a bright one that is there in `frames`, at the x that `place` gives."""
    clip, visitor = np.pad(yard(), ((0, 0), (0, 0), (40, 40))), ground(36, 28, seed) + 70
    for time in frames:
        x = 40 + int(np.clip(place(time), -40, 200))
        clip[time, 6:42, x : x + 28] = visitor.clip(0, 255)
    return clip[..., 40:-40]


def sure_pastes(clip):
    watch = PasteWatch()
    for frame in clip:
        watch.add(halved(frame))
    return [(min(paste.track), max(paste.track)) for paste in watch.found if paste.evidence >= 0]


def test_a_mover_that_pops_up_and_vanishes_is_tracked_and_named(analyse):
    result = analyse(visited(range(15, 50), lambda time: 160 - 2 * time))
    (finding,) = result.findings
    assert (result.status, finding.details["kind"], finding.regions[0].frames) == ("found", "pasted", (15, 49))
    assert np.allclose(finding.track[17], (32, 96, 6, 28, 36), atol=6)


@pytest.mark.parametrize(
    ("first", "length", "pace"), np.random.default_rng(0).integers([4, 14, 1], [25, 40, 3], (6, 3))
)
def test_a_paste_has_its_exact_frames(first, length, pace):
    clip = visited(range(first, first + length), lambda time: 20 + pace * time, seed=first)
    assert sure_pastes(clip) == [(first, first + length - 1)]


def test_a_passer_by_a_caption_a_moving_light_and_one_cut_are_no_pastes():
    lit = yard()
    for time in range(15, 50):
        lit[time, 6:42, 2 * time : 2 * time + 28] += 50
    passing = visited(range(70), lambda time: 4 * time - 45)
    caption, cut = visited(range(15, 50), lambda _: 90), passing[np.r_[:5, 25:70]]
    assert [sure_pastes(clip) for clip in (passing, caption, lit, cut)] == [[]] * 4


@pytest.mark.parametrize("pace", range(2, 9))
def test_a_mover_that_a_cut_brings_in_and_that_leaves_at_the_edge_is_no_paste(pace):
    assert not sure_pastes(visited(range(10, 70), lambda time: 80 + pace * (time - 10)))

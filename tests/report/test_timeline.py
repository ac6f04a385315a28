import io

import numpy as np
import PIL.Image
import pytest

import fz
from fz.report.timeline import LEFT, WIDTH, timeline

TIMES = (*(index / 10 for index in range(50)), *(8 + index / 10 for index in range(21)))


def drawn(**marks):
    scores = fz.FrameScores(100, TIMES, (0.0,) * len(TIMES), (False,) * len(TIMES), **{"repeats": ()} | marks)
    result = fz.Result(path="", status="not-found", media={"times": [0, 10]}, frame_scores=scores)
    return np.asarray(PIL.Image.open(io.BytesIO(timeline(result))).convert("L")).astype(int)


@pytest.mark.parametrize(
    ("marks", "seconds"),
    [
        ({"keys": (110, 130)}, (1, 3)),
        ({"repeats": (120, 160)}, (2, 9)),
        ({"gaps": (150,)}, (4.9, 8)),
        ({"threshold": 0.5}, (0, 10)),
    ],
)
def test_each_mark_lies_at_its_time(marks, seconds):
    changed = (np.abs(drawn(**marks) - drawn()) > 30).any(axis=0)
    ends = np.flatnonzero(changed)[[0, -1]] / len(changed)
    assert 10 * (ends - LEFT) / WIDTH == pytest.approx(seconds, abs=0.08)

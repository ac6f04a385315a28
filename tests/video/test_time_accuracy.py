"""Holds `timeline` and `replay` to their accuracy, on edits of real scenes that `timeline` was not trained on."""

import pytest

import fz


@pytest.mark.parametrize(
    ("method", "kinds", "count", "least", "slack"),
    [("timeline", "cut,freeze,splice,fast,slow", 10, 8, 3), ("replay", "loop,reverse,mirror", 6, 5, 2)],
)
def test_finds_most_edits_where_they_are_and_accuses_no_twin(data, tmp_path, method, kinds, count, least, slack):
    sources = [data / "video" / name for name in ("untouched/tfl_jamcam_1.mp4", "untouched/gait_lobby_portrait_a.mp4")]
    options = {"count": count, "kinds": kinds, "frames": 70, "seconds": "0.5,0.7", "width": 320, "height": 180}
    samples, found = fz.forge(sources, tmp_path, options=options | {"split": 1}, threads=1).samples, []
    for sample in samples:
        (result,) = fz.detect(sample.path, method, threads=1)
        if not sample.forged:
            assert result.status != "found", sample.path.name
            continue
        ((first, last),) = sample.spans
        spans = [region.frames for finding in result.findings for region in finding.regions]
        found.append(result.status == "found" and any(first - slack <= a and b <= last + slack for a, b in spans))
    assert len(found) == count and sum(found) >= least, found

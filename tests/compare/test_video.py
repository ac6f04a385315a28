import av
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import fz
from fz.plugin.registry import registry


def clip(path, bright):
    """Twenty frames, of which those in `bright` are white."""
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", rate=10, width=32, height=32)
        for index in range(20):
            frame = av.VideoFrame.from_ndarray(np.full((32, 32), 255 * (index in bright), np.uint8), "gray")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def test_frames_are_judged_by_their_decisions_whatever_the_status(tmp_path):
    def by_frames(video, options, runtime):
        times, flagged = zip(*((frame.time, bool(frame.grey.mean() > 128)) for frame in video), strict=True)
        scores = fz.FrameScores(0, times, tuple(map(float, flagged)), flagged)
        return fz.Detection("inconclusive", reason="Unsure.", frame_scores=scores)

    def by_findings(video, options, runtime):
        bright = [frame.index for frame in video if frame.grey.mean() > 128]
        if not bright:
            return fz.Detection("not-found")
        source, copy = fz.Region((0, 0, 8, 8), "source", frames=(18, 19)), (bright[0], bright[-1])
        return fz.Detection("found", 1, (fz.Finding(1, (source, fz.Region((0, 0, 8, 8), "copy", frames=copy))),))

    samples = (
        fz.Sample(clip(tmp_path / "hit.mkv", range(7, 12)), True, spans=((5, 9),)),
        fz.Sample(clip(tmp_path / "quiet.mkv", ()), False),
        fz.Sample(clip(tmp_path / "alarm.mkv", range(4)), False),
        fz.Sample(tmp_path / "gone.mkv", True, spans=((0, 4),)),
    )
    methods = [fz.Method(run.__name__, run, media="video") for run in (by_frames, by_findings)]
    dataset = fz.Dataset("clips", "video", samples)
    frames, findings = fz.compare(methods, dataset, out=tmp_path / "out", jobs=1).rows
    auc = roc_auc_score([1] * 10 + [0] * 55, [1] * 3 + [0] * 7 + [1] * 6 + [0] * 49)
    expected = {"pfacc": 49 / 55, "ffacc": 3 / 10, "facc": 52 / 65, "vacc": 2 / 4, "frame_auc": auc}
    expected |= {"frame_precision": 3 / 9, "frame_recall": 3 / 10, "frame_f1": 6 / 19}
    for row in (frames, findings):
        assert {name: row.metrics[name].value for name in expected} == pytest.approx(expected)
        assert row.failed == 1
    assert (frames.metrics["recall"].value, findings.metrics["recall"].value) == (0, 0.5)
    assert [(row.metrics["spans_found"].value, row.metrics["strays"].value) for row in (frames, findings)] == [
        (0, 0),
        (0.5, 0.25),
    ]
    assert "PFACC" in (tmp_path / "out/summary.md").read_text()
    with pytest.raises(fz.UsageError, match="Attacks apply to pictures"):
        fz.compare(methods, dataset, attacks="jpeg=70")


def test_the_defaults_are_scored_together_by_their_verdict(tmp_path, monkeypatch):
    def watching(first, last):
        def run(video, options, runtime):
            bright = [frame.index for frame in video if first <= frame.index <= last and frame.grey.mean() > 128]
            regions = (fz.Region((0, 0, 8, 8), "altered", frames=(bright[0], bright[-1])),) if bright else ()
            return fz.Detection("found", 1, (fz.Finding(1, regions),)) if bright else fz.Detection("not-found")

        return fz.Method(f"from-{first}", run, media="video", default=True)

    methods = watching(0, 9), watching(10, 19)
    monkeypatch.setattr(registry(), "entries", {(fz.Method, one.name): (one, "test") for one in methods})
    spans = (2, 4), (8, 12), (15, 17)
    samples = [fz.Sample(clip(tmp_path / f"{a}.mkv", range(a, b + 1)), True, spans=((a, b),)) for a, b in spans]
    comparison = fz.compare(["from-0", "defaults"], fz.Dataset("clips", "video", tuple(samples)), jobs=1)
    figures = {row.method: (row.forged["found"], row.metrics["frame_recall"].hits) for row in comparison.rows}
    assert figures == {"from-0": (2, 5), "defaults": (3, 11)}

"""Methods that judge a file as a whole."""

import av
import numpy as np
import PIL.Image
import pytest

import fz
from fz.media import jpeg

PIXELS = np.random.default_rng(0).integers(0, 256, (40, 56, 3), np.uint8)
ON_PICTURES = fz.Method("pictures", lambda *_: fz.Detection("not-found"))


def on_file(run):
    return fz.Method("whole", lambda file, *_: run(file), media="file")


def reporting(look):
    return on_file(lambda file: fz.Detection("not-found", details={"seen": look(file)}))


@pytest.fixture
def photo(tmp_path):
    PIL.Image.fromarray(PIXELS).save(tmp_path / "a.jpg")
    return tmp_path / "a.jpg"


@pytest.fixture
def clip(tmp_path):
    """12 frames at 10 a second, a key frame every 4, and half a second missing before frame 6."""
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        container.metadata["title"] = "Gate"
        stream = container.add_stream("libx264", 10, {"x264-params": "keyint=4:scenecut=0"}, width=56, height=40)
        for index in range(12):
            frame = av.VideoFrame.from_ndarray(PIXELS, format="rgb24")
            frame.pts = index + 5 * (index >= 6)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return tmp_path / "a.mkv"


def test_it_shares_the_one_decode_and_the_record_of_the_media(photo, monkeypatch):
    decoded, decode = [], jpeg._decode
    monkeypatch.setattr(jpeg, "_decode", lambda *arguments: decoded.append(1) or decode(*arguments))
    method = reporting(lambda file: [file.kind, file.format, file.data[:2].hex(), file.image().width])
    first, whole = fz.detect(photo, [ON_PICTURES, method])
    assert (whole.details["seen"], whole.media, decoded) == (["image", "JPEG", "ffd8", 56], first.media, [1])
    assert fz.detect(photo, method)[0].media == first.media


def test_it_reads_the_header_and_the_packets_of_a_video(clip):
    def look(file):
        container, packets = file.container(), sorted(file.packets(), key=lambda packet: packet.time)
        stream = container.streams[container.main]
        return [container.tags["title"], stream.codec, stream.properties["width"], [p.time for p in packets if p.key]]

    [result] = fz.detect(clip, reporting(look))
    assert (result.details["seen"], result.media["kind"]) == (["Gate", "h264", 56, [0, 0.4, 1.3]], "video")


@pytest.mark.parametrize("target", [lambda file: file.data, lambda file: next(file.packets()).data])
def test_it_cannot_write(clip, target):
    before = clip.read_bytes()
    [result] = fz.detect(clip, on_file(lambda file: target(file).__setitem__(0, 1)))
    assert result.status == "failed" and "TypeError" in result.reason and clip.read_bytes() == before


def test_it_skips_arrays():
    assert [result.status for result in fz.detect(PIXELS, [ON_PICTURES, reporting(len)])] == ["not-found", "skipped"]


def test_only_its_findings_may_be_without_a_region(photo):
    shown = (fz.Illustration("The preview", PIXELS, finding=1),)
    answer = fz.Detection("found", 1, (fz.Finding(1, (), "odd"),), facts=(fz.Fact("A", "b"),), illustrations=shown)
    whole, other = fz.detect(photo, [on_file(lambda _: answer), fz.Method("pictures", lambda *_: answer)])
    assert (whole.status, whole.facts, whole.illustrations, other.status) == ("found", answer.facts, shown, "failed")
    assert fz.Result.from_json(whole.to_json()) == whole and not whole.marked().any()


def test_key_frames_and_gaps_go_with_the_scores(clip):
    def score(video, *_):
        times = tuple(frame.time for frame in video)
        return fz.Detection("not-found", frame_scores=fz.FrameScores(0, times, (0,) * 12, (False,) * 12, 0.5, (3,)))

    scores = fz.detect(clip, fz.Method("scores", score, media="video"))[0].frame_scores
    assert (scores.threshold, scores.repeats, scores.keys, scores.gaps) == (0.5, (3,), (0, 4, 8), (6,))

"""Files that hold more video than a player shows."""

import io
import struct
from fractions import Fraction

import av
import numpy as np
import PIL.Image
import pytest

import fz


def brightest(video, options, runtime):
    levels = {frame.index: float(frame.grey.mean()) for frame in video}
    lit = [index for index, level in levels.items() if level > 220]
    if not lit:
        return fz.Detection("not-found", details={"frames": len(levels)})
    return fz.Detection("found", 1, (fz.Finding(1, (fz.Region((0, 0, 8, 8), "altered", frames=(lit[0], lit[-1])),)),))


LIT = fz.Method("lit", brightest, media="video")


def check(path, **keywords):
    return fz.detect(path, LIT, threads=1, **keywords)[0]


def film(frames, lit=(), shape=(48, 64)):
    return [np.full(shape, 240 if index in lit else 40 + index, np.uint8) for index in range(frames)]


def where(result):
    return [(region.page, region.frames) for finding in result.findings for region in finding.regions]


def remux(target, sources, shift=0):
    """The packets of each source's video as a stream of its own, `shift` seconds later."""
    with av.open(str(target), "w") as output:
        inputs = [av.open(str(source)) for source in sources]
        streams = [output.add_stream_from_template(one.streams.video[0]) for one in inputs]
        for container, stream in zip(inputs, streams, strict=True):
            for packet in (packet for packet in container.demux(video=0) if packet.size):
                ticks = round(shift / packet.time_base)
                packet.pts, packet.dts, packet.stream = packet.pts + ticks, packet.dts + ticks, stream
                output.mux(packet)
            container.close()
    return target


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_every_stream_is_analysed_but_a_still_is_only_named(tmp_path, encode, suffix):
    films = {"still": film(1, shape=(96, 128)), "small": film(20, [5, 6], (32, 32)), "main": film(30)}
    path = remux(tmp_path / f"a.{suffix}", [encode(tmp_path / f"{name}.mp4", own) for name, own in films.items()])
    result = check(path)
    assert result.media["frames"] == [0, 29] and result.media["sizes"] == [[64, 48], [32, 32]]
    assert where(result) == [(1, (5, 6))] and result.media["parts"][1]["name"] == "stream 2"
    assert "Still pictures" in result.reason and len(list(fz.open_video(path, part=1))) == 20


@pytest.mark.parametrize("group", ["10", "250"])
def test_frames_that_an_edit_list_hides_are_named_and_examined(tmp_path, encode, group):
    whole = encode(tmp_path / "whole.mp4", film(60, range(12, 18)), options={"g": group})
    result = check(path := remux(tmp_path / "trimmed.mp4", [whole], shift=-43 / 25))
    assert (result.media["frames"], result.media["frames_hidden"]) == ([0, 16], 43)
    assert where(result) == [(1, (12, 17))] and "hides 43 frames" in result.reason
    assert [frame.index for frame in fz.open_video(path, part=1)] == list(range(43))
    assert check(whole).media["frames_hidden"] == 0


def test_a_few_hidden_frames_are_named(tmp_path, encode):
    result = check(remux(tmp_path / "trimmed.mp4", [encode(tmp_path / "a.mp4", film(40))], shift=-3 / 25))
    assert result.status == "not-found" and "stored frames 0 to 2" in result.reason


@pytest.mark.parametrize(
    ("first", "second"), [("mp4", "mp4"), ("mkv", "mkv"), ("avi", "avi"), ("mp4", "ts"), ("mp4", "mkv"), ("mkv", "mp4")]
)
def test_an_appended_video_is_analysed(tmp_path, encode, first, second):
    files = encode(tmp_path / f"a.{first}", film(30)), encode(tmp_path / f"b.{second}", film(20, [7]))
    (path := tmp_path / f"both.{first}").write_bytes(b"".join(file.read_bytes() for file in files))
    result = check(path)
    assert result.media["frames"] == [0, 29] and where(result) == [(1, (7, 7))]
    assert result.media["parts"][1]["name"] == f"the video appended at byte {files[0].stat().st_size:,}"


def test_an_appended_video_that_cannot_be_read_is_named(tmp_path, encode):
    data = encode(tmp_path / "a.mp4", film(30)).read_bytes()
    (tmp_path / "both.mp4").write_bytes(data + data[:200])
    result = check(tmp_path / "both.mp4")
    assert result.status == "inconclusive" and "appended at byte" in result.reason


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "GIF"])
def test_a_video_appended_to_a_picture_gets_results_of_its_own(tmp_path, encode, file_format):
    PIL.Image.fromarray(film(1)[0]).save(picture := io.BytesIO(), file_format)
    (path := tmp_path / "a").write_bytes(picture.getvalue() + encode(tmp_path / "b.mp4", film(20, [7])).read_bytes())
    quiet = fz.Method("quiet", lambda *_: fz.Detection("not-found"))
    of_picture, of_video = fz.detect(path, [quiet, LIT])
    assert (of_picture.media["kind"], of_video.status, fz.verdict([of_picture, of_video]).status) == (
        "image",
        "found",
        "found",
    )
    assert "appended at byte" in fz.detect(path, quiet)[0].reason


def test_a_motion_photo_is_a_photograph_unless_its_clip_is_asked_for(tmp_path, encode, street):
    PIL.Image.fromarray(street(1)[0]).save(picture := io.BytesIO(), "JPEG", xmp=b'<x GCamera:MotionPhoto="1"/>')
    (path := tmp_path / "a.jpg").write_bytes(
        picture.getvalue() + encode(tmp_path / "b.mp4", film(20, [7])).read_bytes()
    )
    results = fz.detect(path, threads=1)
    assert {result.media["kind"] for result in results} == {"image"} and "The motion clip" in results[0].reason
    assert check(path).status == "found"


@pytest.mark.parametrize("between", [b"", b"\r\n--frame\r\nContent-Type: image/jpeg\r\n\r\n"])
def test_raw_motion_jpeg_is_a_video_under_any_name(tmp_path, encode, between):
    data = encode(tmp_path / "a.mjpeg", film(24), "mjpeg").read_bytes()
    (path := tmp_path / "export.jpg").write_bytes(
        data.replace(b"\xff\xd9\xff\xd8", b"\xff\xd9" + between + b"\xff\xd8")
    )
    assert check(path).details == {"frames": 24}


@pytest.mark.parametrize(("codec", "suffix", "shape"), [("dvvideo", "dv", (576, 720)), ("libsvtav1", "obu", (64, 64))])
def test_further_formats_are_told_by_their_content(tmp_path, encode, codec, suffix, shape):
    path = encode(tmp_path / f"a.{suffix}", film(6, shape=shape), codec).rename(tmp_path / "export")
    assert fz.may_be_media(path) and check(path).details == {"frames": 6}


def test_theora_is_video_and_vorbis_is_not(tmp_path):
    page = b"OggS\0\x02" + bytes(20) + b"\x01\x2a"
    (tmp_path / "film.ogg").write_bytes(page + b"\x80theora" + bytes(40))
    (tmp_path / "song.ogg").write_bytes(page + b"\x01vorbis" + bytes(40))
    assert fz.media_kind(tmp_path / "film.ogg") == "video" and not fz.may_be_media(tmp_path / "song.ogg")


@pytest.mark.parametrize("start", [30, 600, 50_000])
def test_time_runs_on_where_the_clock_is_reset(tmp_path, encode, start):
    clip = encode(tmp_path / "a.mp4", film(25))
    pieces = [remux(tmp_path / f"{shift}.ts", [clip], shift).read_bytes() for shift in (start, 1)]
    (path := tmp_path / "both.ts").write_bytes(b"".join(pieces))
    result = check(path)
    assert result.media["times"] == [0, pytest.approx(49 / 25)] and "reset at frame 25" in result.reason
    assert result.status == "not-found"


def test_a_clock_that_runs_over_is_no_reset(tmp_path, encode):
    result = check(remux(tmp_path / "a.ts", [encode(tmp_path / "a.mp4", film(100))], 2**33 / 90_000 - 2))
    assert result.media["times"] == [0, pytest.approx(99 / 25)] and result.reason is None


def test_a_rotation_in_the_first_frame_holds_for_a_later_stretch(tmp_path, encode):
    stream = encode(tmp_path / "a.h264", film(30), options={"g": "10", "bf": "0"}).read_bytes()
    rotation = b"\0\0\0\1\x06\x2f\x03" + struct.pack(">I", 0x4000 << 13 | 0b0101 << 9)[:3] + b"\x80"
    (path := tmp_path / "turned.h264").write_bytes(stream.replace(b"\0\0\1\x65", rotation[1:] + b"\0\0\1\x65", 1))
    assert [next(iter(fz.open_video(path, start=start))).grey.shape for start in (0, 0.5)] == [(64, 48)] * 2


def test_frames_tell_how_they_were_coded(tmp_path, encode, street):
    path = encode(tmp_path / "a.mp4", street(12), ticks=np.arange(12) * 40)
    frames = list(fz.open_video(path))
    with av.open(path) as container:
        sizes = {packet.pts * packet.time_base: packet.size for packet in container.demux() if packet.size}
    assert [frame.coded_bytes for frame in frames] == [sizes[Fraction(index, 25)] for index in range(12)]
    assert frames[0].coding == "I" and [frame.clock_step for frame in frames] == [None, *[0.04] * 11]

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fz_history.video.timing import key_pattern, step_pattern

TAGS = {"creation_time": "2022-05-06T07:08:09Z", "location": "+48.8577+002.2950/", "comment": "At Harbour Lane"}


def test_the_header_and_the_packets(files):
    result, facts = files.read(files.clip(tags=TAGS))
    assert result.status == "not-found" and "brand isom" in facts["Container"]
    assert "Lavf" in facts["Encoder"] and "x264 - core" in facts["Encoder"] and "crf=27.0" in facts["Encoder settings"]
    assert facts["Created"].startswith("2022-05-06T07:08:09")
    assert facts["Stream 1"].startswith("Video, h264 High, 64×48, yuv420p, 10 frames/s")
    assert facts["Edit list of stream 1"] == "2.400 s from 0.200 s"
    assert (facts["Coded frames"], facts["Key frames"]) == ("24", "3, one every 8 frames")
    assert facts["Timestamps"].startswith("Even, 100.00 ms apart; frames are stored out of order")
    assert "Trailing data" not in facts


def test_a_place_is_printed_only_when_asked(files):
    result, facts = files.read(path := files.clip(tags=TAGS))
    assert "Place" in facts and "48.857" not in result.to_json() and "Harbour" not in result.to_json()
    assert "+48.857" in files.read(path, personal=True)[1]["Place"]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_gap_among_reordered_frames_is_one_gap_and_no_accusation(files, name):
    result, facts = files.read(files.clip(name, [*range(10), *range(60, 74)]))
    assert result.status == "not-found" and "1 gap of up to 5.100 s, before frame 10;" in facts["Timestamps"]
    assert "set back" not in facts["Timestamps"]


def test_two_recordings_in_a_row_reset_the_clock(files):
    facts = files.read(2 * files.clip("a.ts").read_bytes(), "b.ts")[1]
    assert "set back before frame 24" in facts["Timestamps"]


def test_an_edit_list_that_hides_frames(files):
    data = bytearray(files.clip().read_bytes())
    struct.pack_into(">LL", data, data.index(b"elst") + 12, 1000, 7 * 1024)
    facts = files.read(bytes(data), "b.mp4")[1]
    assert facts["Edit list of stream 1"] == "1.000 s from 0.700 s" and "an edit list hides" in facts["Coded frames"]


def test_a_cut_file_has_no_trailing_data_but_a_longer_one_has(files):
    data = files.clip(options={"movflags": "faststart"}).read_bytes()
    assert "Trailing data" not in files.read(data[:-40], "b.mp4")[1]
    assert files.read(data + b"\1\2 a note of my own", "b.mp4")[1]["Trailing data"].startswith("19 bytes")


def test_a_raw_stream_is_given_no_times(files):
    facts = files.read(files.clip("a.h264"))[1]
    assert facts["Timestamps"] == "None stored" and "frames/s" not in facts["Stream 1"]


@given(interval=st.integers(2, 50), count=st.integers(6, 20), early=st.integers(0, 1))
def test_a_key_frame_out_of_step_is_named(interval, count, early):
    frames = interval * np.arange(count) - early * (np.arange(count) >= 3)
    expected = f"{count}, one every {interval} frames" + f", but for frame {3 * interval - 1}" * early
    assert key_pattern(np.isin(np.arange(interval * count), frames)) == expected


@given(rate=st.floats(1, 120), count=st.integers(2, 200))
def test_rounding_to_milliseconds_leaves_times_even(rate, count):
    words, regular = step_pattern((np.arange(count) / rate).round(3))
    assert regular and words.startswith("Even")

"""The pattern of key frames and of timestamps, from the packets alone."""

import math
from array import array
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

import fz
from fz_history.facts import Sheet, counted

UNTIMED = ("h264", "hevc", "m4v", "mpegvideo", "mjpeg", "jpeg_pipe", "obu", "av1")  # FFmpeg makes their times up
ROUNDING_SECONDS = 0.0011  # Matroska and FLV store milliseconds
JITTER = 0.1  # of the usual step, within which a step is even
LEAST_GAP = 1.75  # usual steps
MOST_NAMED = 5


def describe_timing(packets: Iterable[fz.Packet], container: str, sheet: Sheet) -> None:
    stamps, decode_stamps, flags, hidden = array("d"), array("d"), array("b"), 0
    for packet in packets:
        hidden += packet.hidden
        if not packet.hidden:
            stamp = packet.decode_time if container == "avi" else packet.time  # AVI stores no display times
            stamps.append(math.nan if stamp is None else stamp)
            decode_stamps.append(math.nan if packet.decode_time is None else packet.decode_time)
            flags.append(packet.key)
    sheet.add("Coded frames", f"{len(stamps):,}" + f", and {hidden:,} or more that an edit list hides" * bool(hidden))
    times, keys = np.array(stamps), np.array(flags, bool)
    if container in UNTIMED or np.isnan(times).any():
        sheet.add("Key frames", key_pattern(keys))
        return sheet.add("Timestamps", "None stored" if container in UNTIMED else "Not stored for every frame")
    clock_runs = np.cumsum(np.diff(decode_stamps, prepend=math.nan) < 0)  # those go back only if the clock is reset
    order = np.lexsort((times, clock_runs))
    sheet.add("Key frames", key_pattern(keys[order]))
    words, regular = step_pattern(times[order])
    sheet.add("Timestamps", words, notable=not regular)
    if (order != np.arange(len(order))).any():
        sheet.add("Timestamps", "frames are stored out of order, as B-frames are")


def key_pattern(keys: NDArray[np.bool_]) -> str:
    frames = np.flatnonzero(keys)
    if len(frames) == len(keys) > 1:
        return "Every frame"
    if len(frames) < 3:
        return f"{len(frames)}, at {_named(frames)}" if len(frames) else "None among the frames that are shown"
    intervals = np.diff(frames)
    usual = int(np.bincount(intervals).argmax())
    odd = frames[1:][intervals != usual]
    if 2 * len(odd) >= len(intervals):
        return f"{len(frames):,}, from {intervals.min():,} to {intervals.max():,} frames apart: {_named(frames)}"
    return f"{len(frames):,}, one every {usual:,} frames" + f", but for {_named(odd)}" * bool(len(odd))


def step_pattern(times: NDArray[np.float64]) -> tuple[str, bool]:
    """In words, and whether they run without a gap or a reset."""
    steps = np.diff(times)
    if not (steps > 0).any():
        return "They do not advance" * bool(len(steps)), True
    usual = float(np.median(steps[steps > 0]))
    gaps, resets = np.flatnonzero(steps > LEAST_GAP * usual), np.flatnonzero(steps < 0)
    rest = np.delete(steps, [*gaps, *resets])
    if np.abs(rest - usual).max() <= max(JITTER * usual, ROUNDING_SECONDS):
        words = [f"Even, {1000 * rest.mean():.2f} ms apart"]
    else:
        words = [f"Uneven, from {1000 * rest.min():.1f} to {1000 * rest.max():.1f} ms apart"]
    if len(gaps):
        words.append(f"{counted(len(gaps), 'gap')} of up to {steps.max():.3f} s, before {_named(gaps + 1)}")
    if len(resets):
        words.append(f"the clock is set back before {_named(resets + 1)}")
    return "; ".join(words), len(words) == 1


def _named(frames: NDArray[np.intp]) -> str:
    more = f" and {len(frames) - MOST_NAMED:,} more" * (len(frames) > MOST_NAMED)
    return f"frame{'s' * (len(frames) > 1)} {', '.join(map(str, frames[:MOST_NAMED].tolist()))}{more}"

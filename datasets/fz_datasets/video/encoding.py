"""Puts pictures through H.264, into a file or back into pictures."""

import io
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import IO

import av
import cv2
import numpy as np

from fz_datasets.video.footage import Picture
from fz_datasets.video.plugin import ForgeOptions

Settings = Mapping[str, str]

_LEVELS = np.arange(256)
_LIMITED_LUMA = np.rint(16 + _LEVELS * 219 / 255).astype(np.uint8)
_LIMITED_CHROMA = np.rint(128 + (_LEVELS - 128) * 224 / 255).astype(np.uint8)
_FULL_LUMA = np.rint((_LEVELS - 16) * 255 / 219).clip(0, 255).astype(np.uint8)
_FULL_CHROMA = np.rint(128 + (_LEVELS - 128) * 255 / 224).clip(0, 255).astype(np.uint8)


def draw_settings(options: ForgeOptions, rng: np.random.Generator) -> Settings:
    """x264's options for one pair of twins."""
    bits = str(round(options.bitrate * 1e6))
    quality = (
        {"b": bits, "maxrate": bits, "bufsize": bits}
        if options.bitrate
        else {"crf": f"{rng.uniform(*options.crf):.1f}"}
    )
    choices: dict[str, Sequence[int | str]] = {"preset": options.presets, "g": options.gops, "bf": options.b_frames}
    # No scene cuts: a key frame where the forgery starts would give it away.
    return quality | {"sc_threshold": "0"} | {name: str(rng.choice(values)) for name, values in choices.items()}


def write_clip(
    file: IO[bytes], pictures: Sequence[Picture], rate: float, x264: Settings, ticks: Sequence[int] | None = None
) -> None:
    """Encode as H.264 in MP4, with the same bytes on every run. `ticks` are timestamps, counted in frames."""
    # Even on one thread, x264's processor-specific rate control gives small frames other bytes now and then.
    repeatable = {"threads": "1", "x264-params": "cpu-independent=1"}
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", Fraction(rate).limit_denominator(1001), {**x264, **repeatable})
        stream.height, stream.width = pictures[0][0].shape
        for tick, frame in zip(ticks or range(len(pictures)), _frames(pictures), strict=True):
            frame.pts = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def recoded(pictures: Sequence[Picture], rate: float, x264: Settings) -> list[Picture]:
    """The pictures as a decoder shows them after one encoding."""
    file = io.BytesIO()
    write_clip(file, pictures, rate, x264)
    file.seek(0)
    with av.open(file, "r") as container:
        return [_picture(frame) for frame in container.decode(video=0)]


def _frames(pictures: Sequence[Picture]) -> Iterator[av.VideoFrame]:
    for luma, chroma in pictures:
        red, blue = cv2.split(cv2.LUT(chroma, _LIMITED_CHROMA))
        planes = np.concatenate([cv2.LUT(luma, _LIMITED_LUMA), blue, red], axis=None, dtype=np.uint8)
        yield av.VideoFrame.from_ndarray(planes.reshape(-1, luma.shape[1]), format="yuv420p")


def _picture(frame: av.VideoFrame) -> Picture:
    planes = frame.to_ndarray()
    blue, red = planes[frame.height :].reshape(2, frame.height // 2, frame.width // 2)
    return cv2.LUT(planes[: frame.height], _FULL_LUMA), cv2.LUT(np.dstack([red, blue]), _FULL_CHROMA)

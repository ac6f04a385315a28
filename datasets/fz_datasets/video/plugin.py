"""Declares the video layouts, the video forger and the built-in clips."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import fz

ObjectKind = Literal["shift", "still", "plate", "inpaint", "insert", "hold", "smear", "cover", "paste"]
TimeKind = Literal["cut", "gap", "freeze", "splice", "fast", "slow", "loop", "reverse", "mirror"]
Kind = Literal[ObjectKind, "flow", "erase", TimeKind]
Preset = Literal["ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow"]


@dataclass(frozen=True)
class ForgeOptions:
    """What to forge. Of a range (low, high) or a list, each pair of twins draws one value."""

    count: int = fz.option(20, "pairs of a forged clip and its authentic twin, over all sources", minimum=1)
    kinds: tuple[Kind, ...] = fz.option(
        ("shift", "still", "plate", "inpaint", "insert"),
        "removals filled from another time (shift), one frame (still), a median (plate) or by inpainting; "
        "a standing box that is frozen (hold), smeared (smear) or from another time (cover); "
        "a mover from another time (insert) or another source (paste); "
        "with any camera, a figure filled along the flow, moving (flow) or still (erase); "
        "and the edits of time: cut, gap, freeze, splice, fast, slow, loop, reverse, mirror",
    )
    seconds: tuple[float, float] = fz.option((0.5, 2.0), "length of an edit of time")
    frames: int = fz.option(100, "frames in a clip; fewer if the source is shorter", minimum=12, maximum=1000)
    width: int = fz.option(0, "width of the clips; 0 keeps the source's", minimum=0, maximum=7680)
    height: int = fz.option(0, "height of the clips; 0 keeps the source's", minimum=0, maximum=7680)
    scale: tuple[float, float] = fz.option(
        (0.0, 0.0), "zoom before cropping to width and height; never less than fills them, so 0 shows all that fits"
    )
    part: tuple[float, float] = fz.option((0.0, 1.0), "the share of each source to use, such as 0,0.6")
    split: int = fz.option(
        0, "cut that into so many stretches, each a scene; 0 aims at 10 scenes in all, for validation", minimum=0
    )
    gain: tuple[float, float] = fz.option((1.0, 1.0), "factor on the brightness")
    noise: tuple[float, float] = fz.option((0.0, 0.0), "σ of added sensor noise, in grey levels")
    nuisances: float = fz.option(
        0.0,
        "chance of each of flicker, glare, exposure change, ripple and a clock, on both twins",
        minimum=0,
        maximum=1,
    )
    reflections: float = fz.option(
        0.0, "chance of a faint mirror image of the movers, on both twins", minimum=0, maximum=1
    )
    smudges: float = fz.option(0.0, "chance of drops or dirt on the lens, on both twins", minimum=0, maximum=1)
    traffic: float = fz.option(
        0.12, "share of a fill from another time that may hold other movers", minimum=0, maximum=1
    )
    whole: float = fz.option(0.4, "share of forgeries that cover the mover's whole passage", minimum=0, maximum=1)
    empty: float = fz.option(0.1, "share of removals made on empty background", minimum=0, maximum=1)
    feather: tuple[float, float] = fz.option((0.0, 6.0), "σ of the soft edge, in pixels")
    strides: tuple[int, ...] = fz.option((1,), "take one in so many frames of the source, as a slow recorder does")
    repeats: tuple[float, ...] = fz.option((1.0,), "show each frame so many times, as a recorder's export does")
    recoded: float = fz.option(
        0.0, "share of pairs encoded once more, before frames are repeated", minimum=0, maximum=1
    )
    crf: tuple[float, float] = fz.option((17.0, 28.0), "x264's quality; higher is worse, and over 30 is a low bit rate")
    bitrate: float = fz.option(0.0, "Mbit/s, in place of crf", minimum=0, maximum=1000)
    gops: tuple[int, ...] = fz.option((12, 25, 50, 250), "frames from one key frame to the next")
    b_frames: tuple[int, ...] = fz.option((0, 3), "most B-frames in a row")
    presets: tuple[Preset, ...] = fz.option(("veryfast",), "x264's presets")

    def __post_init__(self) -> None:
        highest = {"seconds": 60, "scale": 16, "part": 1, "gain": 8, "noise": 50, "feather": 50, "crf": 51}
        for name, most in highest.items():
            low, high = getattr(self, name)
            if not 0 <= low <= high <= most:
                raise ValueError(f"Option '{name}' must be LOW,HIGH in that order, between 0 and {most}.")
        for name in ("kinds", "strides", "repeats", "gops", "b_frames", "presets"):
            if not getattr(self, name):
                raise ValueError(f"Option '{name}' needs at least one value.")
        if not all(1 <= value <= 30 for value in (*self.strides, *self.repeats)):
            raise ValueError("Options 'strides' and 'repeats' must be from 1 to 30.")
        if min(self.gops) < 1 or not 0 <= min(self.b_frames) <= max(self.b_frames) <= 16:
            raise ValueError("Option 'gops' must be at least 1, and 'b_frames' from 0 to 16.")
        if (self.width or self.height) and (min(self.width, self.height) < 32 or self.width % 2 or self.height % 2):
            raise ValueError("Give both 'width' and 'height', as even numbers of at least 32.")


@fz.hookimpl
def fz_datasets() -> Iterable[fz.Layout | fz.BuiltinDataset | fz.Forger]:
    return [
        fz.Layout("clips", "fz_datasets.video.manifest:read_clips", "videos listed in a clips.csv"),
        fz.Layout("truth", "fz_datasets.video.manifest:read_truth", "videos listed in a truth.json"),
        fz.BuiltinDataset(
            "synthetic-video",
            "fz_datasets.video.synthetic:write_dataset",
            "small drawn street scenes with removals and insertions, and their authentic twins",
            media="video",
        ),
        fz.Forger(
            "video",
            "fz_datasets.video.forger:forge",
            "removes and inserts movers in fixed-camera footage; fills along the flow and edits time in any",
            media="video",
            options=ForgeOptions,
        ),
    ]

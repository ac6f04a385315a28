"""Turns fixed-camera footage into a labelled data set of forged clips and their authentic twins."""

import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import fz
from fz_datasets.video.edits import Twins, make_twins
from fz_datasets.video.footage import Footage, load_footage, write_clip
from fz_datasets.video.manifest import write_clips
from fz_datasets.video.plugin import ForgeOptions

HELD_BYTES = 800_000_000
FEWEST_FRAMES = 20
SCENES = 10
DRAWS = 12

Row = dict[str, Any]


@dataclass(frozen=True)
class Scene:
    """A stretch of a source, as the times of its frames."""

    name: str
    video: fz.Video
    times: list[float]


def forge(
    sources: list[Path], out: Path, options: ForgeOptions, runtime: fz.Runtime, report: Callable[[str], None]
) -> None:
    """Write `options.count` pairs, shared evenly among the scenes, with their masks and a clips.csv."""
    scenes = list(_scenes(sources, options, report))
    rows: list[Row] = []
    owed = list(range(options.count))
    with ThreadPoolExecutor(runtime.threads) as pool:
        for position, scene in enumerate(scenes):
            share = owed[: -(-len(owed) // (len(scenes) - position))]  # later scenes make up for a still one
            for footage, numbers in _stretches(scene, share, options):
                pairs = pool.map(partial(forge_pair, footage, scene.name, out, options, runtime.seed), numbers)
                for number, pair in zip(numbers, pairs, strict=True):
                    rows += pair
                    if pair:
                        owed.remove(number)
            if share:
                report(f"{scene.name}: {options.count - len(owed)} of {options.count} pairs")
    if not rows:
        raise fz.UsageError(
            f"Nothing could be forged: that needs a fixed camera, a mover, and {FEWEST_FRAMES} frames in a stretch."
        )
    if owed:
        report(f"Only {options.count - len(owed)} of {options.count} pairs were made: too little moves in the footage.")
    write_clips(out, rows)


def forge_pair(footage: Footage, scene: str, out: Path, options: ForgeOptions, seed: int, number: int) -> list[Row]:
    """Write one pair and return its rows of the manifest; none if the footage offers nothing to forge."""
    rng = np.random.default_rng([seed, number])
    # A crowded scene has no empty time to take from, so the other kinds stand by.
    for turn in range(len(options.kinds) * DRAWS):
        kind = options.kinds[(number + turn // DRAWS) % len(options.kinds)]
        if twins := make_twins(footage, kind, options, rng):
            break
    else:
        return []
    forged, authentic, mask = (f"{number:05}_{end}" for end in ("forged.mp4", "authentic.mp4", "mask.npz"))
    x264 = _encoder_settings(options, rng)
    write_clip(out / forged, twins.forged, footage.rate, x264)
    write_clip(out / authentic, twins.authentic, footage.rate, x264)
    fz.write_frame_masks(out / mask, twins.mask)
    rows = [{"file": forged, "kind": kind, "mask": mask, **span} for span in _spans(twins)]
    return [{**row, "scene": scene} for row in (*rows, {"file": authentic, "kind": "authentic"})]


def _scenes(sources: list[Path], options: ForgeOptions, report: Callable[[str], None]) -> Iterator[Scene]:
    for position, source in enumerate(sources):
        try:
            video = fz.open_video(source)
        except fz.MediaError as error:
            report(f"{source.name} is passed over: {error}")
            continue
        times = [frame.time for frame in video]
        unique = sum(other.name == source.name for other in sources) == 1
        name = source.name if unique else f"{position}-{source.name}"
        room = int(len(times) * (options.part[1] - options.part[0]) / (1.5 * options.frames))
        split = options.split or max(1, min(-(-min(SCENES, options.count) // len(sources)), room))
        edges = (np.linspace(*options.part, split + 1) * len(times)).astype(int)
        if np.diff(edges).min() < FEWEST_FRAMES:
            report(f"{source.name} is passed over: a stretch of it has fewer than {FEWEST_FRAMES} frames.")
            continue
        for number, (first, stop) in enumerate(itertools.pairwise(edges), 1):
            yield Scene(f"{name}#{number}" if split > 1 else name, video, times[first:stop])


def _stretches(scene: Scene, numbers: list[int], options: ForgeOptions) -> Iterator[tuple[Footage, list[int]]]:
    """Pieces that fit in memory, spread over the scene, each with the pairs to make of it."""
    video, total = scene.video, len(scene.times)
    length = min(total, max(int(HELD_BYTES / (1.5 * video.width * video.height)), options.frames * 3 // 2))
    pieces = min(len(numbers), -(-total // length))
    for piece, first in enumerate(np.linspace(0, total - length, pieces).astype(int)):
        own = numbers[piece * len(numbers) // pieces : (piece + 1) * len(numbers) // pieces]
        yield load_footage(fz.open_video(video.path, start=scene.times[first]), length), own


def _encoder_settings(options: ForgeOptions, rng: np.random.Generator) -> dict[str, str]:
    bits = str(round(options.bitrate * 1e6))
    quality = (
        {"b": bits, "maxrate": bits, "bufsize": bits}
        if options.bitrate
        else {"crf": f"{rng.uniform(*options.crf):.1f}"}
    )
    choices: dict[str, Any] = {"preset": options.presets, "g": options.gops, "bf": options.b_frames}
    # No scene cuts: a key frame where the forgery starts would give it away.
    return quality | {"sc_threshold": "0"} | {name: str(rng.choice(values)) for name, values in choices.items()}


def _spans(twins: Twins) -> Iterator[Row]:
    edges = np.flatnonzero(np.diff(twins.mask.any(axis=(1, 2)), prepend=False, append=False))
    for first, stop in edges.reshape(-1, 2).tolist():
        box = fz.bounding_box(np.asarray(twins.mask[first:stop].any(axis=0)))
        yield {"first": first, "last": stop - 1, **dict(zip(("x", "y", "width", "height"), box, strict=True))}

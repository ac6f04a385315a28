"""Turns authentic footage into a labelled data set of forged clips and their authentic twins."""

import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import fz
from fz_datasets.video.boxes import make_boxed
from fz_datasets.video.edits import Twins, make_twins
from fz_datasets.video.encoding import draw_settings, recoded, write_clip
from fz_datasets.video.figures import make_filled
from fz_datasets.video.footage import Footage, load_footage
from fz_datasets.video.manifest import write_clips
from fz_datasets.video.pasting import make_pasted
from fz_datasets.video.plugin import ForgeOptions, Kind
from fz_datasets.video.retiming import CUTS, EDITS, make_retimed

HELD_BYTES = 800_000_000
FEWEST_FRAMES = 20
SCENES = 10
DRAWS = 12
TIME_DRAWS = 60  # an edit of time is cheap to draw, and often does not fit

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
            elsewhere = _elsewhere(scenes, position, options) if share else None
            for footage, numbers in _stretches(scene, share, options):
                one = partial(forge_pair, footage, scene.name, out, options, runtime.seed, elsewhere=elsewhere)
                pairs = pool.map(one, numbers)
                for number, pair in zip(numbers, pairs, strict=True):
                    rows += pair
                    if pair:
                        owed.remove(number)
            if share:
                report(f"{scene.name}: {options.count - len(owed)} of {options.count} pairs")
    if not rows:
        raise fz.UsageError(
            f"Nothing could be forged: that needs a mover and {FEWEST_FRAMES} frames in a stretch; a removal also "
            "needs a fixed camera, and an edit of time needs room for its `seconds` among the `frames`."
        )
    if owed:
        report(f"Only {options.count - len(owed)} of {options.count} pairs were made: too little moves in the footage.")
    write_clips(out, rows)


def forge_pair(
    footage: Footage,
    scene: str,
    out: Path,
    options: ForgeOptions,
    seed: int,
    number: int,
    elsewhere: Footage | None = None,
) -> list[Row]:
    """Write one pair and return its rows of the manifest; none if the footage offers nothing to forge."""
    rng = np.random.default_rng([seed, number])
    # A crowded scene has no empty time to take from, so the other kinds stand by.
    for turn in range(len(options.kinds)):
        kind = options.kinds[(number + turn) % len(options.kinds)]
        if twins := _draw(footage, kind, options, rng, elsewhere):
            break
    else:
        return []
    forged, authentic, mask = (f"{number:05}_{end}" for end in ("forged.mp4", "authentic.mp4", "mask.npz"))
    twins, x264 = _exported(twins, footage.rate, options, rng), draw_settings(options, rng)
    ticks = np.arange(len(twins.mask)) + twins.gap * np.maximum.accumulate(twins.mask[:, 0, 0])
    with (out / forged).open("xb") as one, (out / authentic).open("xb") as other:
        write_clip(one, twins.forged, footage.rate, x264, ticks.tolist())
        write_clip(other, twins.authentic, footage.rate, x264)
    if kind in EDITS:
        first, last = np.flatnonzero(twins.mask)[[0, -1]].tolist()
        rows: list[Row] = [{"first": first - 1, "last": first} if kind in CUTS else {"first": first, "last": last}]
    else:
        fz.write_frame_masks(out / mask, twins.mask)
        rows = [{"mask": mask, **span} for span in _spans(twins)]
    rows = [{"file": forged, "kind": kind, **row} for row in rows]
    return [{**row, "scene": scene} for row in (*rows, {"file": authentic, "kind": "authentic"})]


def _draw(
    footage: Footage, kind: Kind, options: ForgeOptions, rng: np.random.Generator, elsewhere: Footage | None
) -> Twins | None:
    makers: dict[str, Callable[..., Twins | None]] = {
        **dict.fromkeys(EDITS, partial(make_retimed, elsewhere=elsewhere)),
        **dict.fromkeys(("hold", "smear", "cover"), make_boxed),
        **dict.fromkeys(("flow", "erase"), make_filled),
        "paste": partial(make_pasted, elsewhere=elsewhere),
    }
    make = makers.get(kind, make_twins)
    for _ in range(TIME_DRAWS if kind in EDITS else DRAWS):
        if twins := make(footage.thinned(_stride(len(footage.pictures), options, rng)), kind, options, rng):
            return twins
    return None


def _elsewhere(scenes: list[Scene], position: int, options: ForgeOptions) -> Footage | None:
    """The start of the next scene from another source, for splices and pasted movers."""
    others = (scene for scene in scenes[position:] + scenes[:position] if scene.video != scenes[position].video)
    if not {"splice", "paste"} & {*options.kinds} or (other := next(others, None)) is None:
        return None
    return _footage(other, 0, min(2 * options.frames, len(other.times)))


def _footage(scene: Scene, first: int, frames: int) -> Footage:
    return load_footage(fz.open_video(scene.video.path, start=scene.times[first]), frames)


def _stride(frames: int, options: ForgeOptions, rng: np.random.Generator) -> int:
    """One of the strides, or less where it would leave under half a clip."""
    return max(min(int(rng.choice(options.strides)), 2 * frames // options.frames), 1)


def _exported(twins: Twins, rate: float, options: ForgeOptions, rng: np.random.Generator) -> Twins:
    """What a recorder's export makes of both twins: it decodes what was stored, and pads that with repeats."""
    clips = twins.authentic, twins.forged
    if options.recoded and rng.random() < options.recoded:
        x264 = draw_settings(options, rng)
        clips = recoded(twins.authentic, rate, x264), recoded(twins.forged, rate, x264)
    repeats = rng.choice(options.repeats)
    shown = (np.arange(int(np.ceil(len(twins.mask) * repeats))) / repeats).astype(int).clip(max=len(twins.mask) - 1)
    authentic, forged = ([clip[index] for index in shown] for clip in clips)
    return Twins(authentic, forged, twins.mask[shown], round(twins.gap * repeats))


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
        yield _footage(scene, first, length), own


def _spans(twins: Twins) -> Iterator[Row]:
    edges = np.flatnonzero(np.diff(twins.mask.any(axis=(1, 2)), prepend=False, append=False))
    for first, stop in edges.reshape(-1, 2).tolist():
        box = fz.bounding_box(np.asarray(twins.mask[first:stop].any(axis=0)))
        yield {"first": first, "last": stop - 1, **dict(zip(("x", "y", "width", "height"), box, strict=True))}

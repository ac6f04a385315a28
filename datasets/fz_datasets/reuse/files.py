"""A folder of pictures in which some pairs share content, and the truth.json that lists those."""

import itertools
import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import msgspec
import numpy as np

import fz
from fz_datasets.image.attacks import Pixels
from fz_datasets.reuse import edits
from fz_datasets.reuse.figures import lay_out
from fz_datasets.reuse.plugin import FileOptions

TRUTH, FORMAT = "truth.json", 1
LONGEST = 800  # pixels of a source
SCALES, CROPS, PIECES = (0.6, 1.3), (0.45, 0.8), (0.35, 0.55)  # factors; and shares of a side


@dataclass(frozen=True)
class Pair:
    files: tuple[str, str]
    kind: str = ""


@dataclass(frozen=True)
class Truth:
    """`groups` names the sources of each file. Two files with one in common, unless they are a pair, are not judged."""

    pairs: list[Pair]
    groups: dict[str, list[str]] = field(default_factory=dict)
    format: int = FORMAT


def read_pairs(folder: Path) -> fz.Dataset | None:
    path = folder / TRUTH
    try:
        record = json.loads(path.read_text("utf-8-sig"))
    except (FileNotFoundError, ValueError):  # another layout has a file of this name, and says what is wrong with it
        return None
    if not isinstance(record, dict) or not isinstance(record.get("pairs"), list):
        return None
    try:
        truth = msgspec.convert(record, Truth)
    except msgspec.ValidationError as error:
        raise fz.UsageError(f"{path}: {error}.") from None
    if truth.format > FORMAT:
        raise fz.UsageError(f"'{path}' has format {truth.format}, which needs a newer fz.")
    names = {file.name for file in folder.glob("[!.]*") if file.is_file() and fz.may_be_media(file)}
    paired, by_group = {name for pair in truth.pairs for name in pair.files}, defaultdict(list)
    if missing := sorted(name for name in paired | set(truth.groups) if not (folder / name).is_file()):
        raise fz.UsageError(f"{path}: there is no file '{missing[0]}'.")
    for name, groups in truth.groups.items():
        for group in groups:
            by_group[group].append(folder / name)
    return fz.Dataset(
        folder.resolve().name,
        "image",
        tuple(fz.Sample(folder / name, name in paired) for name in sorted(names | paired | set(truth.groups))),
        pairs=tuple((folder / pair.files[0], folder / pair.files[1]) for pair in truth.pairs),
        unjudged=tuple(pair for files in by_group.values() for pair in itertools.combinations(files, 2)),
    )


def forge(
    sources: list[Path], out: Path, options: FileOptions, runtime: fz.Runtime, report: Callable[[str], None]
) -> None:
    """Each source is used once. Those that no pair needs are written as they are."""
    rng, pictures = np.random.default_rng(runtime.seed), edits.read_sources(sources, report, LONGEST)
    unused, truth = [str(name) for name in rng.permutation(sorted(pictures))], Truth([])

    def write(pixels: Pixels, *groups: str) -> str:
        truth.groups[name := f"{len(truth.groups):05}.jpg"] = list(groups)
        edits.write_jpeg(out / name, pixels, int(rng.integers(min(options.jpeg), max(options.jpeg) + 1)))
        return name

    for kind in itertools.islice(itertools.cycle(options.kinds), options.count):
        needed = 2 if kind in ("paste", "page") else 1
        if len(unused) >= needed:
            names = [unused.pop() for _ in range(needed)]
            first, second = _pair(kind, pictures[names[0]], pictures[names[-1]], rng)
            truth.pairs.append(Pair((write(first, names[0]), write(second, *names)), kind))
    if not truth.pairs:
        raise fz.UsageError("No pair could be made: that needs a kind, and one or two pictures for each.")
    for name in unused:
        write(pictures[name], name)
    report(f"Made {len(truth.pairs)} of {options.count} pairs, among {len(truth.groups)} files.")
    (out / TRUTH).write_text(json.dumps(msgspec.to_builtins(truth), indent=1) + "\n")


def _pair(kind: str, source: Pixels, other: Pixels, rng: np.random.Generator) -> tuple[Pixels, Pixels]:
    first, second = edits.overlapping(source, rng)[:2] if kind == "overlap" else (source, source)
    if kind in ("crop", "paste"):
        height, width = (np.array(source.shape[:2]) * rng.uniform(*CROPS if kind == "crop" else PIECES, 2)).astype(int)
        top, left = rng.integers([len(source) - height + 1, source.shape[1] - width + 1])
        second = source[top : top + height, left : left + width]
    second = edits.scaled(edits.disguised(second, rng), rng.uniform(*SCALES))
    if kind == "page":
        return first, lay_out([other, second], rng)
    return first, _pasted(second, other, rng) if kind == "paste" else second


def _pasted(piece: Pixels, host: Pixels, rng: np.random.Generator) -> Pixels:
    """The ellipse within the piece, on a host that is at least half as large again."""
    height, width = piece.shape[:2]
    host = edits.scaled(host, max(1, 1.5 * height / len(host), 1.5 * width / host.shape[1])).copy()
    top, left = rng.integers([len(host) - height + 1, host.shape[1] - width + 1])
    inside = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, height)) > 0
    host[top : top + height, left : left + width][inside] = piece[inside]
    return host

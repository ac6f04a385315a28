"""Finds the clips to train on, and forges twins where there are none."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fz
from fz_video.labels import is_labelled

Pair = tuple[fz.Sample, fz.Sample]
_MOST_HELD_OUT = 60  # pairs


@dataclass(frozen=True)
class TrainingSet:
    """Forged clips with their twins; authentic clips that are no twin; and `lone` forged ones that have a mask."""

    pairs: list[Pair]
    footage: list[Path]
    lone: list[fz.Sample]

    def held_out(self) -> range:
        """The numbers of the pairs that only measure the training."""
        return range(0, len(self.pairs), max(len(self.pairs) // _MOST_HELD_OUT, min(len(self.pairs), 10)))

    def facts(self) -> dict[str, Any]:
        forged = [*(one for one, _ in self.pairs), *self.lone]
        files = [*(path for one in forged for path in (one.path, *one.masks)), *(twin.path for _, twin in self.pairs)]
        return {
            "pairs": len(self.pairs),
            "scenes": sorted({one.scene for one in forged}),
            "authentic_clips": len(self.footage),
            "sha256": _digest([*files, *self.footage]),
        }


def training_set(
    dataset: Path, out: Path, forging: Mapping[str, Any], runtime: fz.Runtime, report: Callable[[str], None]
) -> TrainingSet:
    """Without twins in `dataset`, they are forged from its authentic clips into `out`."""
    if is_labelled(dataset):
        labelled = fz.load_dataset(dataset)
        pairs = labelled.twins() if labelled.media == "video" else []
        paired = {sample for pair in pairs for sample in pair}
        others = [sample for sample in labelled.samples if sample not in paired]
        files, lone = (
            [one.path for one in others if not one.forged],
            [one for one in others if one.forged and one.masks],
        )
    else:
        pairs, files, lone = [], [dataset] if dataset.is_file() else _files(dataset, out), []
    footage = list(filter(_is_clip, files))
    if footage and not pairs:
        # Named after all that decides them, so that a resumed run finds its own twins and no other run's.
        key = json.dumps([_digest(footage), forging, runtime.seed])
        folder = out / f"twins-{hashlib.sha256(key.encode()).hexdigest()[:12]}"
        if not (folder / "clips.csv").exists():
            fz.forge(footage, folder, options=forging, seed=runtime.seed, threads=runtime.threads, report=report)
        pairs = fz.load_dataset(folder).twins()
    if len(pairs) < 2:
        raise fz.UsageError(f"Training needs at least two pairs of twins, and {dataset} gives {len(pairs)}.")
    return TrainingSet(pairs, footage, lone)


def _files(folder: Path, out: Path) -> list[Path]:
    """All below `folder` but what is hidden, this run's output, and labelled sets, whose clips may be forged."""
    found = []
    for path in sorted(folder.iterdir()):
        if path.is_file() and not path.name.startswith("."):
            found.append(path)
        elif path.is_dir() and not (path.name.startswith(".") or path.is_symlink() or path.samefile(out)):
            found += [] if (path / "clips.csv").exists() or (path / "truth.json").exists() else _files(path, out)
    return found


def _is_clip(path: Path) -> bool:
    try:
        fz.open_video(path)
    except fz.MediaError:
        return False
    return True


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()

"""The two lists that label a folder of clips: clips.csv, which `fz forge` writes, and truth.json."""

import csv
import functools
import io
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

import fz

VERSION = 1
MANIFEST = "clips.csv"
COLUMNS = ("file", "first", "last", "x", "y", "width", "height", "scene", "kind", "mask", "version")


def write_clips(folder: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    with (folder / MANIFEST).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        writer.writerows({**row, "version": VERSION} for row in rows)


def read_clips(folder: Path) -> fz.Dataset | None:
    """One row for each forged span, or one without frames for an authentic clip."""
    path = next((file for file in sorted(folder.iterdir()) if file.name.lower() == MANIFEST), None)
    if path is None:
        return None
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise fz.UsageError(f'{path} is not UTF-8. Save it as "CSV UTF-8".') from None
    reader = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=text.lstrip().partition("\n")[0].count))
    samples: dict[Path, fz.Sample] = {}
    try:
        lines = (cells for cells in ([cell.strip() for cell in line] for line in reader) if any(cells))
        header = [name.lower() for name in next(lines, [])]
        if missing := [name for name in COLUMNS[:3] if name not in header]:
            raise ValueError(f"the header lacks the column '{missing[0]}'")
        for cells in lines:
            sample = _row_sample(folder, dict.fromkeys(COLUMNS, "") | dict(zip(header, cells, strict=False)))
            samples[sample.path] = _merged(samples[sample.path], sample) if sample.path in samples else sample
    except (ValueError, csv.Error) as error:
        raise fz.UsageError(f"{path}, line {reader.line_num}: {error}.") from None
    return _dataset(path, samples.values())


@dataclass(frozen=True)
class _Truth:
    frames: tuple[int, int] | msgspec.UnsetType | None = msgspec.UNSET
    box: fz.Box | None = None
    events: tuple[tuple[int, int], ...] | None = None


def read_truth(folder: Path) -> fz.Dataset | None:
    """`{"clip.mp4": {"frames": [first, last] or null, "box": [x, y, width, height]}}`; the box may be left out.

    In place of `frames`, `"events": [[first, last], ...]` gives any number of spans.
    """
    path = folder / "truth.json"
    if not path.is_file():
        return None
    try:
        entries = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, _Truth])
        return _dataset(path, [_truth_sample(folder, name, truth) for name, truth in entries.items()])
    except fz.UsageError:
        raise
    except (ValueError, msgspec.DecodeError) as error:
        raise fz.UsageError(f"{path}: {error}.") from None


def _truth_sample(folder: Path, name: str, truth: _Truth) -> fz.Sample:
    if truth.frames is not msgspec.UNSET:
        return _sample(folder, name, truth.frames, truth.box)
    if truth.events is None:
        raise ValueError(f"'{name}' needs 'frames' or 'events'")
    return functools.reduce(_merged, (_sample(folder, name, span, None) for span in truth.events or [None]))


def _row_sample(folder: Path, row: dict[str, str]) -> fz.Sample:
    def numbers(*names: str) -> Any:
        if not any(row[name] for name in names):
            return None
        # pandas writes 39.0 in a column that has empty cells.
        if wrong := [name for name in names if not re.fullmatch(r"\d+(\.0{1,2})?", row[name])]:
            raise ValueError(f"'{wrong[0]}' must be a whole number, not '{row[wrong[0]]}'")
        return tuple(int(float(row[name])) for name in names)

    if (numbers("version") or (VERSION,))[0] > VERSION:
        raise ValueError(f"the format is {row['version']}, and this fz reads up to {VERSION}")
    sample = _sample(folder, row["file"], numbers("first", "last"), numbers("x", "y", "width", "height"))
    masks = (_existing(folder, row["mask"]),) if row["mask"] else ()
    return replace(sample, masks=masks, scene=row["scene"] or sample.scene, kind=row["kind"])


def _sample(folder: Path, name: str, span: tuple[int, int] | None, box: fz.Box | None) -> fz.Sample:
    if span and not 0 <= span[0] <= span[1]:
        raise ValueError(f"the frames {span[0]} to {span[1]} of '{name}' are not in order")
    if box and (not span or min(box[2:]) < 1):
        raise ValueError(f"the box of '{name}' needs frames, a width and a height")
    spans, boxes = (span,) if span else (), (box,) if box else ()
    return fz.Sample(_existing(folder, name), bool(span), spans=spans, boxes=boxes, scene=name)


def _existing(folder: Path, name: str) -> Path:
    if not (folder / name).is_file():
        raise ValueError(f"there is no file '{name}'")
    return folder / name


def _merged(one: fz.Sample, other: fz.Sample) -> fz.Sample:
    if not (one.forged and other.forged):
        raise ValueError(f"'{one.path.name}' is listed twice, at least once as authentic")
    boxes = one.boxes + other.boxes if one.boxes and other.boxes else ()
    return replace(one, spans=one.spans + other.spans, boxes=boxes, masks=one.masks or other.masks)


def _dataset(path: Path, samples: Iterable[fz.Sample]) -> fz.Dataset:
    if not (listed := tuple(samples)):
        raise fz.UsageError(f"{path} lists no clip.")
    return fz.Dataset(path.resolve().parent.name, "video", listed)

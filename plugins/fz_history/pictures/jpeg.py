"""How a JPEG was compressed."""

import io
from collections.abc import Sequence
from functools import cache

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from fz_history.facts import Sheet, joined
from fz_history.pictures.blocks import Segment

TABLES = 0xDB
PROCESSES = {
    0xC0: "Baseline",
    0xC1: "Extended sequential",
    0xC2: "Progressive",
    0xC3: "Lossless",
    0xC9: "Arithmetic sequential",
    0xCA: "Arithmetic progressive",
}
SUBSAMPLINGS = {(1, 1): "4:4:4", (2, 1): "4:2:2", (2, 2): "4:2:0", (1, 2): "4:4:0", (4, 1): "4:1:1"}
ZIGZAG = sorted(range(64), key=lambda n: (n // 8 + n % 8, n // 8 if (n // 8 + n % 8) % 2 else n % 8))


def describe_jpeg(segments: Sequence[Segment], sheet: Sheet) -> None:
    for code, _, body in segments:
        if code in PROCESSES:
            sheet.add("JPEG coding", joined([PROCESSES[code], f"{body[0]} bits", _subsampling(body)]))
    if tables := _tables(b"".join(one.body for one in segments if one.code == TABLES)):
        sheet.add("JPEG quality", _quality(tables), notable=True)
    for number, table in enumerate(tables):
        sheet.add(f"JPEG table {number}", " / ".join(" ".join(map(str, row)) for row in table.reshape(8, 8).tolist()))


def _subsampling(header: bytes) -> str:
    if header[5] != 3:
        return {1: "grey", 4: "four channels"}.get(header[5], "")
    (across, down), (chroma_across, chroma_down) = divmod(header[7], 16), divmod(header[10], 16)
    return SUBSAMPLINGS.get((across // chroma_across, down // chroma_down), "")


def _tables(data: bytes) -> list[NDArray[np.int_]]:
    """Row by row, in the order of their numbers."""
    tables, position = {}, 0
    while position + 64 < len(data):
        wide, number = divmod(data[position], 16)
        stored = np.frombuffer(data, ">u2" if wide else "u1", 64, position + 1)
        tables[number], position = stored[np.argsort(ZIGZAG)].astype(int), position + 1 + stored.nbytes
    return [tables[number] for number in sorted(tables)]


@cache
def _standard_tables() -> NDArray[np.int_]:
    """(quality from 1 to 100, luma or chroma, 64), scaled as libjpeg does from its tables at 50."""
    PIL.Image.new("RGB", (8, 8)).save(sample := io.BytesIO(), "JPEG", quality=50)
    base = np.array([*getattr(PIL.Image.open(sample), "quantization", {}).values()])
    percents = np.array([5000 // quality if quality < 50 else 200 - 2 * quality for quality in range(1, 101)])
    return np.asarray(np.maximum((base * percents[:, None, None] + 50) // 100, 1))


def _quality(tables: list[NDArray[np.int_]]) -> str:
    own = np.array(tables[:2])
    standard = _standard_tables()[:, : len(own)]
    if own.max() <= 255:
        standard = np.minimum(standard, 255)
    misfits = np.abs(standard - own).sum(axis=(1, 2))
    if not misfits.min():
        return f"{misfits.argmin() + 1}, with the standard tables of libjpeg"
    nearest = np.abs(np.log(standard[:, 0]).mean(axis=1) - np.log(np.maximum(own[0], 1)).mean()).argmin()
    return f"About {nearest + 1}, with tables of the camera's or program's own"

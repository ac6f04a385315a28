"""The boxes of ISO base media files: MP4, QuickTime and JPEG XL."""

import mmap
from collections.abc import Iterator
from typing import NamedTuple


class Box(NamedTuple):
    """`start` and `stop` are those of its content."""

    kind: bytes
    start: int
    stop: int


def children(data: mmap.mmap, parent: Box | None = None) -> Iterator[Box]:
    """Up to the first that does not fit."""
    position, stop = parent[1:] if parent else (0, len(data))
    while position + 8 <= stop:
        size, header = int.from_bytes(data[position : position + 4]), 8
        if size == 1:
            size, header = int.from_bytes(data[position + 8 : position + 16]), 16
        size = size or stop - position
        if not header <= size <= stop - position:
            return
        yield Box(data[position + 4 : position + 8], position + header, position + size)
        position += size


def find(data: mmap.mmap, path: str, parent: Box | None = None) -> Iterator[Box]:
    """Every box at a path such as "moov/trak"."""
    kind, _, rest = path.partition("/")
    for box in children(data, parent):
        if box.kind == kind.encode():
            yield from find(data, rest, box) if rest else [box]


def content(data: mmap.mmap, path: str, parent: Box | None = None) -> bytes:
    """That of the first box at a path; empty if there is none."""
    return next((data[box.start : box.stop] for box in find(data, path, parent)), b"")

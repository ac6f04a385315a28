"""How many processes the cores and the memory allow."""

import contextlib
import heapq
import itertools
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import PIL.Image

from fz.media.image import MOST_PIXELS
from fz.media.settings import own_warning_filters
from fz.plugin.readers import media_kind
from fz.runner.cores import usable_cores

# The detectors are held to 2 GB for a 12 MP picture, and for a video.
BYTES_A_PROCESS = 300e6
BYTES_A_PIXEL = 140
BYTES_A_FILE = {"video": 2e9, "document": 1e9}
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "AVIF", "JPEG2000", "PPM")  # whose headers are asked
FILES_WEIGHED = 200
MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def split_cores(cores: int | None, files: Sequence[str | Path], most: int | None = None) -> tuple[int, int]:
    """(processes, threads for each) that use `cores`, or all, such that the largest files fit in memory together."""
    cores = cores or usable_cores()
    processes = max(1, min(cores, len(files), most or cores))
    if processes > 1:
        largest = heapq.nlargest(max(FILES_WEIGHED, processes), map(Path, files), key=_size)
        needs = sorted(map(_memory_needed, largest), reverse=True)[:processes]
        room = 0.8 * memory_size()
        processes = max(1, sum(total <= room for total in itertools.accumulate(needs)))
    return processes, max(1, min(cores, usable_cores()) // processes)


def memory_size() -> float:
    """Bytes of this machine or container; infinite where the system does not say."""
    sizes = [float("inf") if sys.platform == "win32" else os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for limit in MEMORY_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            sizes.append(int(Path(limit).read_text()))
    return min(sizes)


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _memory_needed(path: Path) -> float:
    try:
        if (kind := media_kind(path)) != "image":
            return BYTES_A_FILE[kind]
        with own_warning_filters(), PIL.Image.open(path, formats=FORMATS) as picture:
            pixels = picture.width * picture.height
    except PIL.Image.DecompressionBombError:
        pixels = MOST_PIXELS
    except Exception:  # a header that Pillow cannot parse: guess a pixel for each byte
        pixels = _size(path)
    return BYTES_A_PROCESS + BYTES_A_PIXEL * pixels

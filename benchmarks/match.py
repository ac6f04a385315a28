"""How `fz match` grows: with the files of one run, and with the pictures in a library.

    python benchmarks/match.py FOLDER WORK

FOLDER holds a few hundred pictures; WORK needs 2 GB. Linux only. Each figure is a ratio within this run.
Nobody has 20,000 pictures to hand, so the library is filled with FOLDER's own, each time with its vectors disguised.
"""

import argparse
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from fz.batch.matching import matcher_of, matcher_plan
from fz.runner.pairs import DescribedFile, describe_file
from fz.store.library import Library

SIZES, QUERIES, FILLERS = (2_000, 20_000), 5, 100


def cost(*arguments: object) -> tuple[float, int]:
    """CPU seconds of an `fz match` with all its processes, and the peak MB of the largest."""
    command = [sys.executable, "-m", "fz", "match", *map(str, arguments), "--json", "--jobs", "1"]
    _, status, used = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return used.ru_utime + used.ru_stime, used.ru_maxrss // 1024


def disguised(described: DescribedFile, rng: np.random.Generator) -> DescribedFile:
    """With vectors that are spread as real ones are, but are those of no picture."""
    signs = np.array([-1, 1], np.int8)
    pictures = [replace(one, codes=one.codes * rng.choice(signs, one.codes.shape)) for one in described.pictures]
    return replace(described, pictures=tuple(pictures))


def fill(folder: Path, size: int, fillers: list[Path], originals: list[Path]) -> None:
    plan, rng = matcher_plan(None, None), np.random.default_rng(0)
    described = [describe_file(path, plan, previews=True) for path in (*originals, *fillers)]
    with Library.to_change(folder, matcher_of(plan)) as library:
        for number in range(len(library), size):
            one = described[number] if number < len(originals) else disguised(rng.choice(described), rng)
            library.add(f"/{number}.jpg", f"{number:064x}", one)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--fill", type=int, help=argparse.SUPPRESS)
    asked = parser.parse_args()
    files = sorted(asked.folder.glob("*.jpg"))
    queries = files[:QUERIES]
    if asked.fill:
        return fill(asked.work / str(asked.fill), asked.fill, files[-FILLERS:], queries)
    few, all_of_them = cost(*files[::10])[0], cost(*files)[0]
    print(f"{len(files)} files take {all_of_them / few:.1f} times as long as {len(files[::10])}")
    for size in SIZES:
        # In a process of its own, as a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, *sys.argv, "--fill", str(size)], check=True)
        seconds, peaks = zip(*(cost(query, "--index", asked.work / str(size)) for query in queries), strict=True)
        stored = sum(file.stat().st_size for file in (asked.work / str(size)).rglob("*")) / size / 1000
        print(f"{size:,} pictures: {np.median(seconds):.2f} s a query, {max(peaks)} MB, {stored:.0f} kB a picture")
    return None


if __name__ == "__main__":
    main()

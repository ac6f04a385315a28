"""Measures `timeline` and `replay` on edits of time that `fz forge` makes of real clips.

python benchmarks/time_edits.py JOB WORK [tuned]

  edits       `timeline` on cuts, freezes, splices and changes of speed, and on cuts made by others
  whole       `timeline` on whole authentic clips
  repeats     `replay` on loops, reversed and mirrored repeats
  removal     how many of the edits `removal` accuses

It takes the held-out scenes of video_scenes.py, or with `tuned` the others, on which `timeline` was trained. The
forgeries stay in the folder WORK. Needs FZ_DATA and FZ_MORE.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from video_scenes import CLIPS, HELD_OUT, MORE, clips

import fz

SEED = 7
EDITS, REPEATS = "cut,freeze,splice,fast,slow", "loop,reverse,mirror"
SLACK, EXACT = 3, 2  # frames by which a finding may overshoot an edit, and by which a repeat's ends may be off

Counts = Iterator[tuple[str, bool]]


def scenes(tuned: bool, *folders: Path) -> list[Path]:
    return [path for path in clips(*folders) if (path.stem in HELD_OUT) != tuned]


def found(path: Path, method: str) -> list[fz.Region]:
    (result,) = fz.detect(path, method, device="cpu", threads=1)
    regions = [region for finding in result.findings for region in finding.regions]
    print(path.name, result.status, result.score, *(region.frames for region in regions), sep="\t")
    return regions if result.status == "found" else []


def forged(work: Path, tuned: bool, kinds: str, each: int) -> list[tuple[str, fz.Sample]]:
    """`each` pairs of twins from every scene, each clip with its kind."""
    sources = scenes(tuned, MORE / "fixed", MORE / "moving")
    out = work / f"{'tuned' if tuned else 'held'}-{kinds.partition(',')[0]}-{SEED}"
    options = {"count": each * len(sources), "kinds": kinds, "frames": 110, "seconds": "0.5,1.5", "split": 1}
    options |= {"width": 480, "height": 270, "crf": "20,30", "repeats": "1,1,1,1.2,2.5", "recoded": 0.2}
    if not (out / "clips.csv").exists():
        fz.forge(sources, out, options=options, seed=SEED, threads=1)
    return [(sample.kind, sample) for sample in fz.load_dataset(out).samples]


def within(region: fz.Region, span: tuple[int, int]) -> bool:
    return span[0] - SLACK <= region.frames[0] and region.frames[1] <= span[1] + SLACK


def edits(work: Path, tuned: bool) -> Counts:
    for kind, sample in forged(work, tuned, EDITS, 5):
        regions = found(sample.path, "timeline")
        if not sample.forged:
            yield "authentic twins accused", bool(regions)
            continue
        hits = [within(region, sample.spans[0]) for region in regions]
        yield from ((f"{kind}, found", any(hits)), ("all edits, found", any(hits)))
        yield "edited clips with a stray finding", not all(hits)
    for sample in fz.load_dataset(CLIPS / "cuts").samples:
        if sample.path in scenes(tuned, CLIPS / "cuts"):
            regions = found(sample.path, "timeline")
            yield from (("cuts by others, found", any(within(one, span) for one in regions)) for span in sample.spans)
            yield from (("findings there, stray", not any(within(one, at) for at in sample.spans)) for one in regions)


def whole(work: Path, tuned: bool) -> Counts:
    for folder in (CLIPS / "cctv", MORE / "fixed", MORE / "moving"):
        yield from ((f"{folder.name}, accused", bool(found(path, "timeline"))) for path in scenes(tuned, folder))


def repeats(work: Path, tuned: bool) -> Counts:
    for kind, sample in forged(work, tuned, REPEATS, 3):
        regions = found(sample.path, "replay")
        if not sample.forged:
            yield "authentic twins accused", bool(regions)
            continue
        ((first, last),) = sample.spans
        hits = [region for region in regions if within(region, (first, last))]
        yield from ((f"{kind}, found", bool(hits)), ("all repeats, found", bool(hits)))
        for region in hits[:1]:
            yield "of those, exact", max(abs(region.frames[0] - first), abs(region.frames[1] - last)) <= EXACT
            yield "of those, the copy is named", region.role == "copy"
            yield "of those, the copy is called the source", region.role == "source"


def removal(work: Path, tuned: bool) -> Counts:
    for _, sample in forged(work, tuned, EDITS, 5):
        if sample.forged:
            yield "edits called a removal", bool(found(sample.path, "removal"))


if __name__ == "__main__":
    job, counts = {one.__name__: one for one in (edits, whole, repeats, removal)}[sys.argv[1]], defaultdict(list)
    for name, value in job(Path(sys.argv[2]), sys.argv[3:] == ["tuned"]):
        counts[name].append(value)
    print(*(f"{name}: {sum(values)} of {len(values)}" for name, values in sorted(counts.items())), sep="\n")

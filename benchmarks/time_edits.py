"""Measures `timeline` and `replay` on edits of time that `fz forge` makes of real clips.

python benchmarks/time_edits.py JOB WORK [tuned]

  edits       cuts, freezes, splices and changes of speed, and cuts made by others
  repeats     loops, reversed and mirrored repeats

It takes the held-out scenes of video_scenes.py, or with `tuned` the others. The forgeries stay in the folder WORK.
Needs FZ_DATA and FZ_MORE.
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from video import detect, findings, forged, scenes, tally
from video_scenes import CLIPS, MORE

import fz

SLACK = 3  # frames by which a finding may overshoot an edit


def edited_set(work: Path, tuned: bool, kinds: str, each: int) -> Path:
    sources = scenes(tuned, MORE / "fixed", MORE / "moving")
    options = {"count": each * len(sources), "kinds": kinds, "frames": 110, "seconds": "0.5,1.5", "crf": "20,30"}
    name = f"{'tuned' if tuned else 'held'}-{kinds.partition(',')[0]}"
    return forged(sources, work / name, **options, width=480, height=270, repeats="1,1,1,1.2,2.5", recoded=0.2)


def score_spans(folder: Path, slack: int, exact: bool, *methods: str) -> None:
    with (folder / "clips.csv").open(encoding="utf-8") as file:
        kinds = {row["file"]: row["kind"] for row in csv.DictReader(file)}
    counts = defaultdict(list)
    for sample in fz.load_dataset(folder).samples:
        found = findings(detect(sample.path, *methods))
        if not sample.forged:
            counts["authentic, accused"].append(bool(found))
            continue
        ((first, last),) = sample.spans
        spans = [region.frames for method, one in found if method != "removal" for region in one.regions]
        hit = any(first - slack <= a and b <= last + slack for a, b in spans)
        counts[f"{kinds[sample.path.name]}, found"].append(hit)
        counts["all edits, found"].append(hit)
        counts["called a removal"].append(any(method == "removal" for method, _ in found))
        if exact and spans:
            counts["exact, of those found"].append(any(max(abs(a - first), abs(b - last)) <= slack for a, b in spans))
    tally(counts)


def edits(work: Path, tuned: bool) -> None:
    score_spans(edited_set(work, tuned, "cut,freeze,splice,fast,slow", 5), SLACK, False)
    counts, chosen = defaultdict(list), scenes(tuned, CLIPS / "cuts")
    for sample in (sample for sample in fz.load_dataset(CLIPS / "cuts").samples if sample.path in chosen):
        spans = [finding.regions[-1].frames for _, finding in findings(detect(sample.path))]
        hits = np.array([[first - SLACK <= a and b <= last + SLACK for a, b in spans] for first, last in sample.spans])
        counts["cuts by others, found"] += hits.any(1).tolist()
        counts["findings in those clips that are stray"] += (~hits.any(0)).tolist()
    tally(counts)


def repeats(work: Path, tuned: bool) -> None:
    score_spans(edited_set(work, tuned, "loop,reverse,mirror", 3), 2, True, "replay")


if __name__ == "__main__":
    job = {one.__name__: one for one in (edits, repeats)}[sys.argv[1]]
    job(Path(sys.argv[2]), sys.argv[3:] == ["tuned"])

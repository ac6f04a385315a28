"""Measures the three default video methods together, on real clips and on forgeries that it makes of them.

python benchmarks/video.py JOB WORK [tuned]

  authentic   false findings on recorders' clips and on longer ones, fixed and moving
  removals    frame F1 of removals, as they are and padded to 2 to 8 times their frames

It takes the held-out scenes of video_scenes.py, or with `tuned` those that were tuned on but never trained on. The
forgeries stay in the folder WORK. Needs FZ_DATA and FZ_MORE, and for `removals` the ffmpeg command.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from removal import accuracy
from video_scenes import CLIPS, HELD_OUT, MORE, TRAINED_ON, clips

import fz

PADDINGS = (2, 2.5, 3, 4, 5, 6, 8)


def scenes(tuned: bool, *folders: Path) -> list[Path]:
    return [
        path for path in clips(*folders) if (path.stem not in HELD_OUT | TRAINED_ON if tuned else path.stem in HELD_OUT)
    ]


def detect(path: Path, *methods: str) -> list[fz.Result]:
    results = fz.detect(path, methods or None, device="cpu", threads=1)
    print(
        path.name, *(f"{r.method} {r.status} {[f.regions[-1].frames for f in r.findings]}" for r in results), sep="\t"
    )
    return results


def findings(results: list[fz.Result]) -> list[tuple[str | None, fz.Finding]]:
    return [(result.method, finding) for result in results if result.status == "found" for finding in result.findings]


def tally(counts: dict[str, list[bool]]) -> None:
    print(*(f"{name}: {sum(values)} of {len(values)}" for name, values in sorted(counts.items())), sep="\n")


def authentic(work: Path, tuned: bool) -> None:
    for folder in (CLIPS / "cctv", MORE / "fixed", MORE / "moving"):
        outcomes = [detect(path) for path in scenes(tuned, folder)]
        hours = sum(results[0].media["times"][1] for results in outcomes) / 3600
        false = [len(findings(results)) for results in outcomes]
        open_ = [
            not count and any(r.status != "not-found" for r in own) for count, own in zip(false, outcomes, strict=True)
        ]
        tally({f"{folder.name}, found": list(map(bool, false)), f"{folder.name}, inconclusive": open_})
        print(f"{sum(false)} false findings in {hours * 60:.1f} minutes: {sum(false) / hours:.0f} an hour")


def forged(sources: list[Path], out: Path, **options: object) -> Path:
    if not (out / "clips.csv").exists():
        fz.forge(sources, out, options={"split": 1, **options}, threads=1)
    return out


def padded(source: Path, out: Path) -> Path:
    """A labelled set with its frames repeated by FFmpeg and encoded again, as by a recorder's export."""
    if (out / "truth.json").exists():
        return out
    out.mkdir(parents=True, exist_ok=True)
    truth = {}
    for number, sample in enumerate(fz.load_dataset(source).samples):
        times = PADDINGS[number % len(PADDINGS)]
        filters = f"setpts=N*{times}/25/TB,fps=25:round=up"
        encoder = ["-preset", "veryfast", "-crf", "23", "-threads", "1", "-y", out / sample.path.name]
        subprocess.run(["ffmpeg", "-v", "error", "-r", "25", "-i", sample.path, "-vf", filters, *encoder], check=True)
        truth[sample.path.name] = {"kind": "authentic", "frames": None}
        if sample.forged:
            first, stop = (
                np.ceil(np.multiply([sample.spans[0][0], sample.spans[-1][1] + 1], times)).astype(int).tolist()
            )
            truth[sample.path.name] = {"kind": "removal", "frames": [first, stop - 1], "box": sample.boxes[0]}
    (out / "truth.json").write_text(json.dumps(truth))
    return out


def removal_sets(work: Path, tuned: bool) -> list[Path]:
    if tuned:
        return [CLIPS / "removals", padded(CLIPS / "removals", work / "removals-padded")]
    # Scenes with something that passes: the others are faces, or too short for a fill from another time.
    passing = ("office_fall", "carpark_overhead", "meng", "lrs_shop", "xiph_bowing")
    sources = [path for path in clips(MORE / "fixed") if path.stem in passing]
    options = {"count": 15, "kinds": "shift,still,plate", "empty": 0, "whole": 0.3, "crf": "18,24"}
    made = forged(sources, work / "held-removals", **options)
    return [made, padded(made, work / "held-removals-padded")]


def removals(work: Path, tuned: bool) -> None:
    accuracy(*map(str, removal_sets(work, tuned)))


if __name__ == "__main__":
    job = {one.__name__: one for one in (authentic, removals)}[sys.argv[1]]
    job(Path(sys.argv[2]), sys.argv[3:] == ["tuned"])

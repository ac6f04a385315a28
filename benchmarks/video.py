"""Measures the three default video methods together, on real clips and on forgeries that it makes of them.

python benchmarks/video.py JOB WORK [tuned]

  authentic   false findings on recorders' clips and on longer ones, fixed and moving
  removals    frame F1 of removals, as they are and padded to 2 to 8 times their frames
  boxes       boxes that FFmpeg freezes, smears or replaces while something passes, and movers pasted by `fz forge`
  fills       flow fills by `fz forge` in footage from moving cameras, and the results of real inpainters

It takes the held-out scenes of video_scenes.py, or with `tuned` those that were tuned on but never trained on. The
forgeries stay in the folder WORK. Needs FZ_DATA and FZ_MORE, and for `removals` and `boxes` the ffmpeg command.
"""

import itertools
import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
from removal import accuracy
from video_scenes import CLIPS, HELD_OUT, MORE, TRAINED_ON, clips

import fz

PADDINGS = (2, 2.5, 3, 4, 5, 6, 8)
# The held-out scenes with something that passes: the others are faces, or too short for a fill from another time.
PASSING = ("office_fall", "carpark_overhead", "meng", "lrs_shop", "xiph_bowing")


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
    for folder in (CLIPS / "cctv", MORE / "fixed", MORE / "moving", MORE / "gathered"):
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
    sources = [path for path in clips(MORE / "fixed") if path.stem in PASSING]
    options = {"count": 15, "kinds": "shift,still,plate", "empty": 0, "whole": 0.3, "crf": "18,24"}
    made = forged(sources, work / "held-removals", **options)
    return [made, padded(made, work / "held-removals-padded")]


def removals(work: Path, tuned: bool) -> None:
    accuracy(*map(str, removal_sets(work, tuned)))


def passing_box(path: Path, frames: slice, rng: np.random.Generator) -> fz.Box:
    """A box of a sixth to a third of the shorter side, on a place that changes much within `frames`."""
    greys = [frame.grey for frame in itertools.islice(fz.open_video(path), frames.start, frames.stop)]
    change = sum((cv2.absdiff(before, after) > 20).astype(np.float32) for before, after in itertools.pairwise(greys))
    size = (rng.uniform(1 / 6, 1 / 3, 2) * min(change.shape) // 2 * 2).astype(int)
    place = np.array(cv2.minMaxLoc(cv2.blur(change, size.tolist()))[3]) + size * rng.uniform(-0.8, -0.2, 2)
    corner = np.clip(place, 2, np.array(change.shape[::-1]) - size - 2) // 2 * 2
    return (*corner.astype(int).tolist(), *size.tolist())


def boxed(sources: list[Path], rounds: int, out: Path) -> Path:
    """The first 100 frames of each source as they are, and `rounds` times with each kind of box."""
    if (out / "truth.json").exists():
        return out
    out.mkdir(parents=True, exist_ok=True)
    rng, truth = np.random.default_rng(0), {}
    for source in sources:
        for number, kind in enumerate(("authentic", *("frozen", "smeared", "replaced") * rounds)):
            first = int(rng.integers(10, 40))
            last = first + int(rng.integers(25, 55))
            x, y, width, height = box = passing_box(source, slice(first + 5, last - 5), rng)
            during, cut = f"enable='between(n,{first},{last})'", f"split[a][b];[b]crop={width}:{height}:{x}:{y}"
            put = f"[c];[a][c]overlay={x}:{y}:{during}"
            filters = {
                "authentic": "null",
                "frozen": f"{cut},trim=start_frame={first}:end_frame={first + 1},setpts=0{put}",
                "smeared": f"delogo={x}:{y}:{width}:{height}:{during}",
                "replaced": f"{cut},reverse,setpts=N/25/TB{put}",
            }[kind]
            name = f"{source.stem}_{number}_{kind}.mp4"
            encoder = ["-preset", "veryfast", "-crf", str(rng.integers(18, 25)), "-threads", "1", "-an", "-y"]
            graph = ["-filter_complex", f"trim=end_frame=100,setpts=N/25/TB,{filters}", "-r", "25"]
            subprocess.run(["ffmpeg", "-v", "error", "-i", source, *graph, *encoder, out / name], check=True)
            truth[name] = {"kind": kind, "frames": None} | ({"frames": [first, last], "box": box} if number else {})
    (out / "truth.json").write_text(json.dumps(truth))
    return out


def box_sets(work: Path, tuned: bool) -> list[Path]:
    side = "tuned" if tuned else "held"
    if tuned:
        authentic = [sample.path for sample in fz.load_dataset(CLIPS / "removals").samples if not sample.forged]
        sources = list({path.stem[:-2]: path for path in authentic}.values())
    else:
        sources = [path for path in clips(MORE / "fixed") if path.stem in PASSING]
    pasting = {"count": 2 * len(sources), "kinds": "paste", "crf": "18,24", "width": 640, "height": 360}
    return [boxed(sources, 2, work / f"{side}-boxes"), forged(sources, work / f"{side}-pasted", **pasting)]


def boxes(work: Path, tuned: bool) -> None:
    boxed_set, pasted = box_sets(work, tuned)
    replaced = {path.name for path in boxed_set.glob("*_replaced.mp4")}
    accuracy(str(boxed_set), only={path.name for path in boxed_set.iterdir()} - replaced)
    accuracy(str(boxed_set), only=replaced)
    accuracy(str(pasted))


def fill_set(work: Path, tuned: bool) -> Path:
    sources = scenes(tuned, MORE / "moving", MORE / "gathered")
    options = {"count": len(sources), "kinds": "flow,flow,flow,erase", "frames": 60, "whole": 0.5, "crf": "18,24"}
    return forged(sources, work / f"{'tuned' if tuned else 'held'}-fills", **options, width=640, height=360)


def fills(work: Path, tuned: bool) -> None:
    accuracy(str(fill_set(work, tuned)))
    real = fz.load_dataset(MORE / "inpainted").samples
    chosen = {sample.path.name for sample in real if (sample.path.stem in HELD_OUT) != tuned}
    accuracy(str(MORE / "inpainted"), only=chosen)


if __name__ == "__main__":
    job = {one.__name__: one for one in (authentic, removals, boxes, fills)}[sys.argv[1]]
    job(Path(sys.argv[2]), sys.argv[3:] == ["tuned"])

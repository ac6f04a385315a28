"""Measures the default video methods together. Needs FZ_DATA.

python benchmarks/removal.py accuracy [DIR...]   frames, places and false alarms on labelled clips
python benchmarks/removal.py speed               at 720p, against the same network in plain torch
python benchmarks/removal.py memory [MINUTES]    peak memory and CPU time of a whole process at 720p
python benchmarks/removal.py far                 a loop whose source lies minutes earlier
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import av
import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

import fz

CLIPS = Path(os.environ["FZ_DATA"], "video")
RATE = 25


def accuracy(*folders: str, only: set[str] | None = None) -> None:
    groups: dict[str, list[tuple[fz.Sample, list[fz.Result]]]] = {}
    for name in folders or ("removals", "replays", "untouched"):
        for sample in fz.load_dataset(name if folders else CLIPS / name).samples:
            if only is not None and sample.path.name not in only:
                continue
            outcome = sample, fz.detect(sample.path, device="cpu", threads=1)
            print(sample.path.name, *(f"{r.method} {r.status} {r.score:.2f}" for r in outcome[1]), sep="\t")
            groups.setdefault(name, []).append(outcome)
    for name, outcomes in sorted(groups.items()):
        right = total = 0
        located, alarms, undecided = [], [], []
        for sample, results in outcomes:
            truth = frames_of(sample.spans)
            regions = accused(results, truth)
            guess = frames_of(region.frames for region in regions)
            right, total = right + len(truth & guess), total + len(truth) + len(guess)
            undecided.append(not regions and any(result.status != "not-found" for result in results))
            if sample.forged:
                timely = [region for region in regions if frames_of([region.frames]) & truth]
                located.append(any(not sample.boxes or overlap(r.box, sample.boxes[0]) >= 0.2 for r in timely))
            else:
                alarms.append(bool(regions))
        counts = {"located": located, "false alarms": alarms, "undecided": undecided}
        shown = (f"{key} {sum(values)} of {len(values)}" for key, values in counts.items())
        print(f"{name}: frame F1 {2 * right / max(total, 1):.3f}", *shown, sep=", ")


def frames_of(spans: Iterable[tuple[int, int] | None]) -> set[int]:
    return {frame for span in spans if span for frame in range(span[0], span[1] + 1)}


def accused(results: list[fz.Result], truth: set[int]) -> list[fz.Region]:
    """Of each finding, the altered region or the copy; of twins in unknown order, the one nearer the truth."""
    return [
        max((r for r in finding.regions if r.role != "source"), key=lambda r: len(frames_of([r.frames]) & truth))
        for result in results
        if result.status == "found"
        for finding in result.findings
    ]


def overlap(a: fz.Box, b: fz.Box) -> float:
    width, height = (max(0, min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i])) for i in (0, 1))
    return width * height / (a[2] * a[3] + b[2] * b[3] - width * height)


class Plain(nn.Module):
    """The same layers as one would first write them: 3D convolutions and batch norm in float32. For timing only."""

    def __init__(self) -> None:
        super().__init__()

        def unit(inputs: int, outputs: int, frames: int, side: int, stride: int = 1, hop: int = 1) -> nn.Module:
            shape = (frames, side, side), (hop, stride, stride), (frames // 2, *[int(side == 3)] * 2)
            return nn.Sequential(nn.Conv3d(inputs, outputs, *shape, bias=False), nn.BatchNorm3d(outputs), nn.ReLU())

        self.stem = nn.Sequential(unit(4, 32, 1, 4, 4), unit(32, 32, 1, 3, 2))
        self.fine = nn.Sequential(unit(96, 48, 1, 1), unit(48, 48, 3, 1))
        self.middle = nn.Sequential(unit(48, 48, 3, 1, hop=2), unit(48, 48, 1, 3), unit(48, 64, 1, 3, 2))
        self.coarse = nn.ModuleList(nn.Sequential(unit(64, 64, 3, 1), unit(64, 64, 1, 3)) for _ in range(3))
        self.head = nn.Sequential(unit(112, 32, 1, 1), unit(32, 32, 3, 1), unit(32, 1, 1, 3))

    def forward(self, grey: torch.Tensor) -> torch.Tensor:
        step = grey.diff(dim=1, prepend=grey[:, :1])
        detail = grey - functional.avg_pool2d(grey, 3, 1, 1, count_include_pad=False)
        signed = [x.sign() * x.abs().log1p() for x in (step, grey - grey[:, ::5].median(1, True).values, detail)]
        activity = (step.abs().clamp(max=8).mean(1, True) + 0.05).log().expand_as(grey)
        x = self.stem(torch.stack([*signed, activity], 1).contiguous(memory_format=torch.channels_last_3d))
        fine = self.fine(torch.cat([x, x - x.mean(2, True), x - x.mean((3, 4), True)], 1))
        x = self.middle(fine)
        for block in self.coarse:
            x = x + block(x)
        logits: torch.Tensor = self.head(torch.cat([fine, functional.interpolate(x, fine.shape[2:])], 1))
        return logits


def speed() -> None:
    clip = CLIPS / "train" / "motorway_from_bridge.mp4"
    grey = np.stack([frame.grey for frame in itertools.islice(fz.open_video(clip), 64)])
    torch.set_num_threads(1)
    with torch.inference_mode():
        model, started = Plain().eval(), time.process_time()
        model(torch.from_numpy(grey).float()[None])
        plain = len(grey) / (time.process_time() - started)
    print(f"plain torch, without decoding: {plain:.1f} frames a CPU second")
    for methods in (["removal", "replay", "timeline"], ["replay"], ["timeline"]):
        started = time.process_time()
        results = fz.detect(clip, methods, device="cpu", threads=1)
        rate = results[0].media["frames_decoded"] / (time.process_time() - started)
        print(f"{' and '.join(methods)}, with decoding: {rate:.1f} frames a CPU second, {rate / plain:.1f} times that")


def write(path: Path, frames: Iterable[np.ndarray], size: tuple[int, int]) -> Path:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "veryfast", "crf": "23", "threads": "1"})
        stream.width, stream.height = size
        for grey in frames:
            resized = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(resized, format="gray")))
        container.mux(stream.encode())
    return path


def memory(*minutes: str) -> None:
    """The clip is ten seconds over and over, which is the most that `replay` can have to match."""
    with tempfile.TemporaryDirectory() as folder:
        source = itertools.islice(fz.open_video(CLIPS / "train" / "motorway_from_bridge.mp4"), 10 * RATE)
        piece = write(Path(folder, "piece.h264"), (frame.grey for frame in source), (1280, 720)).read_bytes()
        for length in map(int, minutes or (1, 10)):
            clip = Path(folder, "long.h264")
            clip.write_bytes(piece * 6 * length)
            command = [sys.executable, "-m", "fz", "detect", str(clip), "--jobs", "1", "--device", "cpu"]
            _, status, used = os.wait4(subprocess.Popen(command).pid, 0)
            seconds = used.ru_utime + used.ru_stime
            print(f"{length} min: {used.ru_maxrss / 1024:.0f} MB at most, {seconds:.0f} CPU seconds, status {status}")


def far() -> None:
    """All training scenes in a row, with two seconds of the first minute shown again at the end."""
    kept = []

    def frames() -> Iterable[np.ndarray]:
        scenes = itertools.chain.from_iterable(map(fz.open_video, sorted((CLIPS / "train").iterdir())))
        for number, frame in enumerate(scenes):
            if 1000 <= number < 1050:
                kept.append(frame.grey)
            yield frame.grey
        yield from kept

    with tempfile.TemporaryDirectory() as folder:
        clip = write(Path(folder, "far.mp4"), frames(), (320, 240))
        started = time.process_time()
        (result,) = fz.detect(clip, "replay", threads=1)
    print(f"{result.media['frames_decoded']} frames in {time.process_time() - started:.0f} CPU seconds")
    for finding in result.findings:
        print(finding.score, finding.description, *(region.frames for region in finding.regions))


if __name__ == "__main__":
    {job.__name__: job for job in (accuracy, speed, memory, far)}[sys.argv[1]](*sys.argv[2:])

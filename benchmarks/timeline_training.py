"""Rebuilds the shipped weights of `timeline`. Needs FZ_DATA and FZ_MORE; see video_scenes.py.

python benchmarks/timeline_training.py WORK [FOOTAGE...]

It trains on the authentic scenes that are not held out, and on every second clip in the folders FOOTAGE; the others
are left for setting the limits. WORK gets the examples, so that the same command resumes, and timeline.safetensors.
"""

import pickle
import sys
import zlib
from pathlib import Path

import numpy as np
import torch
from timeline_examples import Example, examples_of
from timeline_fitting import fit, prepared
from video_scenes import CLIPS, HELD_OUT, MORE, VTEST, clips

import fz

NETWORKS, BATCHES = 2, 4500
LEAST_STEPS = 20  # in an example


def sources(footage: list[Path]) -> list[Path]:
    scenes = [*clips(CLIPS / "train", CLIPS / "cctv", MORE / "fixed", MORE / "moving"), VTEST]
    scenes.append(CLIPS / "untouched" / "cockatoo_handheld.mp4")
    return [path for path in scenes if path.stem not in HELD_OUT] + clips(*footage)[::2]


def examples(source: Path, work: Path) -> list[Example]:
    kept = work / f"{source.stem}.pickle"
    if not kept.exists():
        rng = np.random.default_rng(zlib.crc32(source.name.encode()) + 1)
        kept.write_bytes(pickle.dumps(list(examples_of(source, rng))))
    return [one for one in pickle.loads(kept.read_bytes()) if len(one.survey.cadence.distinct) >= LEAST_STEPS]


def main(work: Path, *footage: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    paths = sources(list(footage))
    training_set = [prepared(example) for path in paths for example in examples(path, work)]
    steps = sum(len(whole) for _, whole, _ in training_set)
    print(f"{len(training_set)} examples of {len(paths)} clips, with {steps} steps")
    networks = [fit(training_set, BATCHES, seed) for seed in range(NETWORKS)]
    arrays = {f"{number}.{name}": array for number, own in enumerate(networks) for name, array in own.items()}
    card = {"networks": NETWORKS, "batches": BATCHES, "clips": len(paths), "steps": steps}
    print(fz.save_weights(work, "timeline", arrays, card))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

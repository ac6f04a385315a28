"""`fz train clone`: gathers examples, tests and calibrates across scenes, and fits the model on all of them."""

import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import fz
from fz_copymove.clone.examples import FORGED, INNOCENT, Example
from fz_copymove.clone.fitting import fit_perceptron
from fz_copymove.clone.gathering import gather_examples
from fz_copymove.clone.judges import Table, train_artwork_judge, train_judge
from fz_copymove.clone.model import Model, load_model
from fz_copymove.clone.plugin import TrainOptions
from fz_copymove.clone.veto import FOUND_ODDS, unless_artwork
from fz_copymove.layout.network import SHIPPED, load_network
from fz_copymove.shared.arrays import Floats, Ints

LEAST_FILLS = 30  # crowds of each label; with fewer, the shipped judge of fills is kept
COPY_SHARE, FILL_SHARE = 0.85, 0.15  # of forgeries: the prior that each judge's score assumes


def train(dataset: Path, out: Path, options: TrainOptions, runtime: fz.Runtime, report: Callable[[str], None]) -> None:
    data = fz.load_dataset(dataset)
    if data.media != "image":
        raise fz.UsageError(f"`clone` trains on pictures, and '{dataset}' holds videos.")
    samples = [sample for sample in data.samples if sample.masks or not sample.forged]
    if len(samples) < len(data.samples):
        report(f"Passing over {len(data.samples) - len(samples)} forged pictures without a mask.")
    if len({sample.scene for sample in samples}) < options.folds or len({sample.forged for sample in samples}) < 2:
        raise fz.UsageError(
            f"`clone` needs authentic pictures and forged ones with masks, of at least {options.folds} scenes. "
            "`fz forge` makes such a set from authentic pictures."
        )
    if options.layout_steps:
        from fz_copymove.layout.training.run import Recipe, train_layout  # which alone needs torch

        init = {"": str(SHIPPED), "none": ""}.get(options.init, options.init)
        photographs = [sample.path for sample in samples if not sample.forged]
        train_layout(photographs, out, Recipe(options.layout_steps, options.figures, init), runtime, report)

    # Pictures are searched side by side. Threads within the libraries would only wait for each other.
    with threadpool_limits(limits=1):
        examples, folds = _gather(samples, out, options, runtime, report)
        model, held_out = _fit(examples, folds, runtime.seed, report)
    counts = _count_alarms(examples, held_out)
    for name, (found, total) in counts.items():
        report(f"On held-out scenes, found in {found} of {total}: {name}.")
    card = {"data": data.name, "pictures": len(samples), "seed": runtime.seed, "found_on_held_out_scenes": counts}
    path = model.save(out, card | {"recipe": asdict(options), "layout_sha256": load_network(str(out)).sha256})
    report(f"Wrote {path}. Use it with --set weights={out}")


def _gather(
    samples: list[fz.Sample], out: Path, options: TrainOptions, runtime: fz.Runtime, report: Callable[[str], None]
) -> tuple[list[Example], Ints]:
    """All examples, and the fold of each."""
    scenes = sorted({sample.scene for sample in samples}, key=lambda scene: (zlib.crc32(scene.encode()), scene))
    examples, folds = [], []
    with ThreadPoolExecutor(runtime.threads) as pool:
        gathered = pool.map(lambda sample: gather_examples(sample, out, options, runtime.seed), samples)
        for done, (sample, own) in enumerate(zip(samples, gathered, strict=True), 1):
            examples += own
            folds += [scenes.index(sample.scene) % options.folds] * len(own)
            if done % 50 == 0 or done == len(samples):
                report(f"Searched {done} of {len(samples)} pictures.")
    return examples, np.array(folds)


def _fit(examples: list[Example], folds: Ints, seed: int, report: Callable[[str], None]) -> tuple[Model, Floats]:
    """The model, and each picture's held-out log odds."""
    forged, filled = np.array([(example.forged, example.filled) for example in examples]).T
    matches, crowds = (
        Table.of([one.copies for one in examples], folds),
        Table.of([one.crowds for one in examples], folds),
    )
    copies = train_judge(matches, forged & ~filled, ~forged, COPY_SHARE, seed)
    if not (artwork := train_artwork_judge(matches, copies.held_out, seed)):
        report("Too few stickers and watermarks to learn from; keeping the shipped judge of those.")
        artwork = matches.judged_by(load_model("").artwork)
    if min((crowds.labels == label).sum() for label in (FORGED, INNOCENT)) >= LEAST_FILLS:
        fills = train_judge(crowds, filled, ~forged, FILL_SHARE, seed)
    else:
        report("Too few content-aware fills to learn from; keeping the shipped judge of those.")
        fills = crowds.judged_by(load_model("").fills)
    clues = np.array([row for example in examples for row in example.clues], np.float32)
    outline = fit_perceptron(clues, np.array([value for one in examples for value in one.inside]), seed)
    by_picture = (matches.by_picture(judge.held_out) for judge in (copies, artwork))
    odds = np.concatenate([*map(unless_artwork, *by_picture, [one.copies.evidence for one in examples])])
    highest = matches.highest(odds), crowds.highest(fills.held_out)
    return Model(copies.judge, artwork.judge, fills.judge, outline), np.maximum(*highest)


def _count_alarms(examples: list[Example], odds: Floats) -> dict[str, list[int]]:
    """For each sort of picture, how many were found, and of how many."""
    counts: dict[str, list[int]] = {}
    for example, found in zip(examples, odds >= FOUND_ODDS, strict=True):
        truth = "filled" if example.filled else "forged" if example.forged else "authentic"
        count = counts.setdefault(f"{truth}, {'degraded or drawn' if example.degraded else 'as given'}", [0, 0])
        count[:] = count[0] + int(found), count[1] + 1
    return dict(sorted(counts.items()))

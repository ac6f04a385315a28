"""`fz train clone`: gathers examples, tests and calibrates across scenes, and fits the model on all of them."""

import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import fz
from fz_copymove.clone.detect import FOUND
from fz_copymove.clone.examples import FORGED, INNOCENT, UNCLEAR, Example, Rows
from fz_copymove.clone.fitting import calibration, fit_forest, fit_perceptron
from fz_copymove.clone.gathering import gather_examples
from fz_copymove.clone.model import Judge, Model, evidence_table, load_model
from fz_copymove.clone.plugin import TrainOptions
from fz_copymove.layout.network import SHIPPED, load_network
from fz_copymove.shared.arrays import Floats, Ints, Mask

NO_MATCH = -10.0  # the raw log odds of a picture with nothing to judge
LEAST_FILLS = 30  # crowds of each label; with fewer, the shipped judge of fills is kept
COPY_SHARE, FILL_SHARE = 0.85, 0.15  # of forgeries: the prior that each judge's score assumes


@dataclass(frozen=True)
class Trained:
    """A judge, and each picture's log odds from one that has seen nothing of its scene."""

    judge: Judge
    held_out: Floats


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
    copies = _train_judge([one.copies for one in examples], folds, forged & ~filled, ~forged, COPY_SHARE, seed)
    labels = [label for example in examples for label in example.crowds.labels]
    if min(labels.count(FORGED), labels.count(INNOCENT)) >= LEAST_FILLS:
        fills = _train_judge([one.crowds for one in examples], folds, filled, ~forged, FILL_SHARE, seed)
    else:
        report("Too few content-aware fills to learn from; keeping the shipped judge of those.")
        shipped = load_model("").fills
        fills = Trained(shipped, np.array([shipped(one.crowds.evidence).max(initial=NO_MATCH) for one in examples]))
    clues = np.array([row for example in examples for row in example.clues], np.float32)
    outline = fit_perceptron(clues, np.array([value for one in examples for value in one.inside]), seed)
    return Model(copies.judge, fills.judge, outline), np.maximum(copies.held_out, fills.held_out)


def _train_judge(pictures: list[Rows], folds: Ints, guilty: Mask, authentic: Mask, share: float, seed: int) -> Trained:
    """Calibrated to tell the `guilty` pictures from the `authentic`, were they `share` of as many forgeries."""
    names = sorted({name for rows in pictures for one in rows.evidence for name in one})
    table = evidence_table([one for rows in pictures for one in rows.evidence], names)
    labels = np.array([label for rows in pictures for label in rows.labels])
    owners = np.repeat(np.arange(len(pictures)), [len(rows.labels) for rows in pictures])
    highest = np.full(len(pictures), NO_MATCH)
    for fold in np.unique(folds):
        tested = folds[owners] == fold
        learnt = ~tested & (labels != UNCLEAR)
        if not guilty[owners][labels == FORGED].any() or not {FORGED, INNOCENT} <= set(labels[learnt].tolist()):
            raise fz.UsageError("These pictures give too few copies or too few look-alikes to learn from. Add more.")
        np.maximum.at(highest, owners[tested], fit_forest(table[learnt], labels[learnt], seed)(table[tested]))
    # A forgery that the search did not reach says nothing of how far the judge can be trusted.
    counted = authentic | (guilty & np.array([FORGED in rows.labels for rows in pictures]))
    slope, offset = calibration(highest[counted], guilty[counted])
    offset += np.log(share)
    forest = fit_forest(table[labels != UNCLEAR], labels[labels != UNCLEAR], seed)
    forest = replace(forest, value=slope * forest.value + offset / len(forest.roots))
    return Trained(Judge(names, forest), slope * highest + offset)


def _count_alarms(examples: list[Example], odds: Floats) -> dict[str, list[int]]:
    """For each sort of picture, how many were found, and of how many."""
    counts: dict[str, list[int]] = {}
    for example, found in zip(examples, odds >= np.log(FOUND / (1 - FOUND)), strict=True):
        truth = "filled" if example.filled else "forged" if example.forged else "authentic"
        count = counts.setdefault(f"{truth}, {'degraded or drawn' if example.degraded else 'as given'}", [0, 0])
        count[:] = count[0] + int(found), count[1] + 1
    return dict(sorted(counts.items()))

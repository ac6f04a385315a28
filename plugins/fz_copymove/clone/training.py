"""`fz train clone`: gathers examples, tests and calibrates across scenes, and fits the model on all of them."""

import hashlib
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

import fz
from fz_copymove.clone.detect import FOUND
from fz_copymove.clone.evidence import is_drawn
from fz_copymove.clone.examples import COPY, LOOK_ALIKE, UNCLEAR, Example, make_example
from fz_copymove.clone.fitting import calibration, fit_forest, fit_perceptron
from fz_copymove.clone.model import Forest, Model, evidence_table
from fz_copymove.clone.plugin import VERSION, TrainOptions
from fz_copymove.clone.variants import degrade, render_over
from fz_copymove.shared.arrays import Floats

NO_MATCH = -10.0  # the raw log odds of a picture without a candidate
RENDERED_SHARE = 0.35  # of authentic pictures, which lend themselves to a page, a chart or captions too


# Pictures are searched side by side. Threads within the libraries would only wait for each other.
@threadpool_limits.wrap(limits=1)  # type: ignore[untyped-decorator]
def train(dataset: Path, out: Path, options: TrainOptions, runtime: fz.Runtime, report: Callable[[str], None]) -> None:
    data = fz.load_dataset(dataset)
    if data.media != "image":
        raise fz.UsageError(f"`clone` trains on pictures, and '{dataset}' holds videos.")
    samples = [sample for sample in data.samples if sample.masks or not sample.forged]
    if len(samples) < len(data.samples):
        report(f"Passing over {len(data.samples) - len(samples)} forged pictures without a mask.")
    scenes = sorted({sample.scene for sample in samples}, key=lambda scene: (zlib.crc32(scene.encode()), scene))
    if len(scenes) < options.folds or len({sample.forged for sample in samples}) < 2:
        raise fz.UsageError(
            f"`clone` needs authentic pictures and forged ones with masks, of at least {options.folds} scenes. "
            "`fz forge` makes such a set from authentic pictures."
        )

    examples, folds = [], []
    with ThreadPoolExecutor(runtime.threads) as pool:
        gathered = pool.map(lambda sample: _cached_examples(sample, out / "examples", options, runtime.seed), samples)
        for done, (sample, own) in enumerate(zip(samples, gathered, strict=True), 1):
            examples += own
            folds += [scenes.index(sample.scene) % options.folds] * len(own)
            if done % 50 == 0 or done == len(samples):
                report(f"Searched {done} of {len(samples)} pictures.")

    names = sorted({name for example in examples for one in example.evidence for name in one})
    held_out = _held_out_odds(examples, folds, names, runtime.seed)
    forged, degraded = np.array([(example.forged, example.degraded) for example in examples]).T
    slope, offset = calibration(held_out, forged)
    alarms = 1 / (1 + np.exp(-slope * held_out - offset)) >= FOUND
    counts = {
        f"{truth}, {state}": [int(alarms[rows].sum()), int(rows.sum())]
        for truth, of_truth in (("forged", forged), ("authentic", ~forged))
        for state, rows in (("as given", of_truth & ~degraded), ("degraded or drawn", of_truth & degraded))
    }
    for name, (found, total) in counts.items():
        report(f"On held-out scenes, found in {found} of {total}: {name}.")

    forest = _judge(examples, names, runtime.seed)
    forest = replace(forest, value=slope * forest.value + offset / len(forest.roots))
    clues = np.array([row for example in examples for row in example.clues], np.float32)
    outline = fit_perceptron(clues, np.array([value for one in examples for value in one.inside]), runtime.seed)
    card = {"data": data.name, "pictures": len(samples), "recipe": asdict(options), "seed": runtime.seed}
    path = Model(names, forest, outline).save(out, card | {"found_on_held_out_scenes": counts})
    report(f"Wrote {path}. Use it with --set weights={out}")


def _cached_examples(sample: fz.Sample, folder: Path, options: TrainOptions, seed: int) -> list[Example]:
    """Searching takes nearly all of the time, so a run that was stopped keeps what it has found."""
    try:
        pixels = fz.read_image(sample.path).pixels
    except fz.MediaError as error:
        raise fz.UsageError(f"'{sample.path}' cannot be trained on. {error}") from error
    truth = (
        fz.read_truth(sample, (pixels.shape[0], pixels.shape[1])) if sample.forged else np.zeros(pixels.shape[:2], bool)
    )
    recipe = f"{VERSION} {options.variants} {options.hard_variants} {seed}"
    key = hashlib.sha256(pixels.tobytes() + truth.tobytes() + recipe.encode()).hexdigest()
    file = folder / f"{key[:32]}.json"
    if file.exists():
        return msgspec.json.decode(file.read_bytes(), type=list[Example])

    rng = np.random.default_rng(int(key, 16))
    examples = [make_example(pixels, truth, rng, degraded=False)]
    for _ in range(options.hard_variants if examples[0].has_look_alike else options.variants):
        examples.append(make_example(*degrade(pixels, truth, rng), rng, degraded=True))
    if not sample.forged and rng.random() < RENDERED_SHARE:
        page = render_over(pixels, rng)
        blank = np.zeros(page.shape[:2], bool)
        examples.append(make_example(page, blank, rng, degraded=True))
        examples.append(make_example(*degrade(page, blank, rng), rng, degraded=True))
    folder.mkdir(exist_ok=True)
    with fz.whole_file(file) as draft:
        draft.write_bytes(msgspec.json.encode(examples))
    return examples


def _judge(examples: list[Example], names: list[str], seed: int) -> Forest:
    labels = np.array([label for example in examples for label in example.labels])
    if not {COPY, LOOK_ALIKE} <= set(labels.tolist()):
        raise fz.UsageError("These pictures give too few copies or too few look-alikes to learn from. Add more.")
    rows = evidence_table([one for example in examples for one in example.evidence], names)
    return fit_forest(rows[labels != UNCLEAR], labels[labels != UNCLEAR], seed)


def _held_out_odds(examples: list[Example], folds: list[int], names: list[str], seed: int) -> Floats:
    """Each picture's highest log odds, from a judge that has seen nothing of its scene."""
    judges = {
        fold: _judge([example for example, own in zip(examples, folds, strict=True) if own != fold], names, seed)
        for fold in set(folds)
    }
    tables = (evidence_table([one for one in example.evidence if not is_drawn(one)], names) for example in examples)
    return np.array([judges[fold](rows).max(initial=NO_MATCH) for fold, rows in zip(folds, tables, strict=True)])

"""What training either method needs: labelled clips, folds that share no footage, and an honest record."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

import fz
from fz_video.labels import Scored, frame_auc, is_labelled
from fz_video.object_forgery.patches import Plane
from fz_video.object_forgery.plugin import TrainOptions
from fz_video.object_forgery.verdict import LEAST_AUC, Scorer

Report = Callable[[str], None]

# Forgeries on empty background bring quiet times into the twins. Without them, "nothing moves" would pass for forged.
EXAMPLES = {"frames": 48, "empty": 0.3}
FEWEST_VALIDATED = 10
FALSE_ALARM_SHARE = 0.02


@dataclass(frozen=True)
class TrainingSet:
    """Labelled clips. `groups` numbers the scene of each; it is `independent` if no two groups share footage."""

    samples: tuple[fz.Sample, ...]
    groups: Plane
    independent: bool
    record: dict[str, Any]
    test: fz.Dataset | None


def open_training_set(data: Path, out: Path, options: TrainOptions, runtime: fz.Runtime, report: Report) -> TrainingSet:
    """The data set in `data`, or one forged from the authentic footage there."""
    test = _videos(Path(options.test)) if options.test else None
    dataset = _videos(data) if is_labelled(data) else None
    if dataset is None or not any(sample.forged for sample in dataset.samples):
        footage = [sample.path for sample in dataset.samples] if dataset else [data]
        report(f"No clip is labelled as forged: taking all as authentic, and forging {options.pairs} pairs.")
        settings = {"count": options.pairs, **EXAMPLES}
        dataset = fz.forge(
            footage, out / "examples", options=settings, seed=runtime.seed, threads=runtime.threads, report=report
        )
    samples = dataset.samples
    scenes = sorted({sample.scene for sample in samples})
    groups = np.array([scenes.index(sample.scene) for sample in samples])
    if len(scenes) == 1:
        report("All clips show the same footage, so the weights cannot be validated and will give no verdict.")
        groups = np.cumsum([sample.forged for sample in samples])
    if len({group for group, sample in zip(groups, samples, strict=True) if sample.forged}) < 2:
        raise fz.UsageError("Training needs at least two forged clips, in different scenes.")
    digest, sizes = hashlib.sha256(), set()
    for sample in samples:
        video = _opened(sample)
        sizes.add((video.width, video.height))
        with sample.path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest() + repr((sample.spans, sample.boxes)).encode())
    record = {"name": dataset.name, "sha256": digest.hexdigest(), "clips": len(samples), "scenes": scenes}
    return TrainingSet(samples, groups, len(scenes) > 1, record | {"sizes": sorted(sizes)}, test)


def _videos(folder: Path) -> fz.Dataset:
    dataset = fz.load_dataset(folder)
    if dataset.media != "video":
        raise fz.UsageError(f"The data set '{folder}' holds pictures, not videos.")
    return dataset


def _opened(sample: fz.Sample) -> fz.Video:
    try:
        return fz.open_video(sample.path)
    except fz.MediaError as error:
        raise fz.UsageError(f"{sample.path}: {error}") from error


def greys(sample: fz.Sample) -> Iterator[Plane]:
    return (frame.grey for frame in _opened(sample))


def truth(sample: fz.Sample, frames: int) -> Plane:
    """Whether each frame is forged."""
    forged = np.zeros(frames, bool)
    for first, last in sample.spans:
        if last >= frames:
            raise fz.UsageError(f"{sample.path} is labelled up to frame {last}, but its last frame is {frames - 1}.")
        forged[first : last + 1] = True
    return forged


def split(labelled: TrainingSet, folds: int, seed: int, *, held_share: float = 1.0) -> list[Plane]:
    """For each fold, whether each clip is held out of it. Scenes beyond `held_share` are in every fold's training."""
    forged = np.isin(labelled.groups, labelled.groups[[sample.forged for sample in labelled.samples]])
    rng = np.random.default_rng(seed)
    with_forgeries, without = (rng.permutation(np.unique(labelled.groups[side])) for side in (forged, ~forged))
    folds = min(folds, len(with_forgeries))
    held_share = max(held_share, folds / len(with_forgeries)) if len(with_forgeries) >= 2 * folds else 1
    held = np.concatenate([groups[: round(held_share * len(groups))] for groups in (with_forgeries, without)])
    return [np.isin(labelled.groups, held[fold::folds]) for fold in range(folds)]


def finish(
    method: str,
    out: Path,
    arrays: dict[str, Plane],
    scorer: Scorer,
    labelled: TrainingSet,
    validation: Sequence[Scored],
    recipe: dict[str, Any],
    report: Report,
) -> None:
    """Save the weights with their recipe, their data, and the AUC and threshold that validation gave."""
    figures = {"validation": frame_auc(validation)}
    if labelled.test:
        scores = [scorer(greys(sample)).max(axis=1) for sample in labelled.test.samples]
        tested = [(truth(sample, len(own)), own) for sample, own in zip(labelled.test.samples, scores, strict=True)]
        figures[f"test on {labelled.test.name}"] = frame_auc(tested)
    validated = sum(bool(forged.any()) for forged, _ in validation)
    measured = labelled.independent and validated >= FEWEST_VALIDATED
    auc = min((value for value in figures.values() if value is not None), default=None) if measured else None
    decides = auc is not None and auc >= LEAST_AUC
    threshold = 0.5
    if decides:  # weights that may accuse must do so rarely; the others only give leads, by the paper's rule
        pristine = np.concatenate([scores[~forged] for forged, scores in validation])
        threshold = round(float(np.clip(np.quantile(pristine, 1 - FALSE_ALARM_SHARE), 0.5, 0.99)), 5)
    card = {
        "auc": auc,
        "aucs": figures,
        "threshold": threshold,
        "recipe": recipe,
        "data": labelled.record,
    }
    path = fz.save_weights(out, method, arrays, card)
    report("Frame AUC: " + ", ".join(f"{value} in {name}" for name, value in figures.items()) + ".")
    if auc is None:
        report(f"A verdict needs validation on {FEWEST_VALIDATED} forged clips of footage that was not trained on.")
    if not decides:
        report(f"Without a validated AUC of {LEAST_AUC}, every result of these weights will be inconclusive.")
    report(f"Wrote {path}.")


def recipe_record(options: TrainOptions, runtime: fz.Runtime) -> dict[str, Any]:
    """The options that shape the weights. Paths are left out: they would tell of the trainer's machine."""
    return {name: value for name, value in asdict(options).items() if name not in ("test", "init")} | {
        "seed": runtime.seed
    }

"""Trains `spam-ensemble`: bagged Fisher discriminants, each on a random subset of the features."""

import itertools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import fz
from fz_video.labels import frame_auc
from fz_video.object_forgery import training_set
from fz_video.object_forgery.patches import Plane
from fz_video.object_forgery.plugin import SpamTrainOptions
from fz_video.object_forgery.spam import FEATURES, NAME, motion_residuals, score_frames, spam_features, votes

RIDGE = 1e-3
EVERY = 3
"""Neighbouring frames share eight of the nine frames of their residuals, so training takes every third."""
Described = tuple[Plane, Plane]
"""Whether each frame of a clip is forged, and its features."""


def train(data: Path, out: Path, options: SpamTrainOptions, runtime: fz.Runtime, report: training_set.Report) -> None:
    labelled = training_set.open_training_set(data, out, options, runtime, report)
    clips = []
    with ThreadPoolExecutor(runtime.threads) as pool:
        for clip in pool.map(_describe, labelled.samples):
            clips.append(clip)
            if len(clips) % 100 == 0 or len(clips) == len(labelled.samples):
                report(f"Features of {len(clips)} of {len(labelled.samples)} clips")
    fit = partial(fit_ensemble, learners=options.learners, subspace=options.subspace, seed=runtime.seed)
    validation = []
    for fold, held in enumerate(training_set.split(labelled, options.folds, runtime.seed), 1):
        arrays = fit(list(itertools.compress(clips, ~held)))
        scored = [(forged, votes(features, arrays)) for forged, features in itertools.compress(clips, held)]
        report(f"fold {fold}: validation AUC {frame_auc(scored)}")
        validation += scored
    arrays, recipe = fit(clips), training_set.recipe_record(options, runtime)
    training_set.finish(NAME, out, arrays, partial(score_frames, arrays), labelled, validation, recipe, report)


def _describe(sample: fz.Sample) -> Described:
    residuals = enumerate(motion_residuals(training_set.greys(sample)))
    rows = [spam_features(residual) if index % EVERY == 0 else None for index, residual in residuals]
    return training_set.truth(sample, len(rows))[::EVERY], np.array(rows[::EVERY], np.float32)


def fit_ensemble(clips: Sequence[Described], *, learners: int, subspace: int, seed: int) -> dict[str, Plane]:
    """`directions` (learners, 686), zero outside each learner's subset, and `thresholds` (learners,)."""
    forged, features = (np.concatenate(side) for side in zip(*clips, strict=True))
    if forged.all():
        raise fz.UsageError("Training needs pristine frames in more than one scene.")
    spread = features.std(axis=0) + 1e-9
    classes = [features[side] / spread for side in (~forged, forged)]
    rng = np.random.default_rng(seed)
    directions, thresholds = np.zeros((learners, FEATURES), np.float32), np.zeros(learners, np.float32)
    for learner in range(learners):
        subset = rng.choice(FEATURES, subspace, replace=False)
        bags = [rows[:, subset][rng.integers(len(rows), size=len(rows))].astype(float) for rows in classes]
        pristine_mean, forged_mean = (bag.mean(axis=0) for bag in bags)
        scatter = sum(np.cov(bag, rowvar=False, bias=True) for bag in bags) + RIDGE * np.eye(subspace)
        direction = np.linalg.solve(scatter, forged_mean - pristine_mean)
        directions[learner, subset] = direction / spread[subset]
        thresholds[learner] = direction @ (forged_mean + pristine_mean) / 2
    return {"directions": directions, "thresholds": thresholds}

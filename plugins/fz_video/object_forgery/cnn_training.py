"""Trains `object-cnn`: one network for each fold, each validated on scenes that it has never seen."""

import copy
import itertools
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

import fz
from fz_video.labels import Scored, frame_auc
from fz_video.object_forgery import recipes, training_set
from fz_video.object_forgery.cnn import NAME, Ensemble, load_models
from fz_video.object_forgery.network import Network
from fz_video.object_forgery.plugin import CnnTrainOptions
from fz_video.object_forgery.sampling import Clip, Sampler, load_clips
from fz_video.object_forgery.verdict import chosen_weights
from fz_video.training import fit, state_arrays

HELD_SHARE = 0.25
"""Of the scenes, those that the fast recipe's folds divide among them. Its common start sees only the others."""
COMMON_SHARE = 0.75
PREVIEW_FRAMES = 300


def train(data: Path, out: Path, options: CnnTrainOptions, runtime: fz.Runtime, report: training_set.Report) -> None:
    device, fast = runtime.torch_device(), options.recipe == "fast"
    init = chosen_weights(options.init, NAME) if options.init else None
    starts = load_models(init, device) if init else []
    labelled = training_set.open_training_set(data, out, options, runtime, report)
    recipe = training_set.recipe_record(options, runtime) | {"init": init and init.sha256}
    folds = training_set.split(labelled, options.folds, runtime.seed, held_share=HELD_SHARE if fast else 1)
    clips, checkpoints = load_clips(labelled.samples, out, report), out / "checkpoints"
    checkpoints.mkdir(exist_ok=True)
    steps = options.steps or (recipes.FAST_STEPS if fast else recipes.PAPER_STEPS * len(folds))

    def run(stage: str, setup: recipes.Setup, network: Network, held: Sequence[Clip], share: float) -> None:
        progress = fit(
            setup.model,
            setup.optimiser,
            setup.loss,
            rate=setup.rate,
            steps=max(1, round(steps * share)),
            budget=options.minutes and 60 * options.minutes * share,
            checkpoint=checkpoints / f"{NAME}-{stage}.safetensors",
            recipe=recipe | {"data": labelled.record["sha256"], "minutes": None},
            seed=runtime.seed + len(done),
            report=lambda line: report(f"{stage}: {line}"),
            validate=partial(_preview, network, held),
        )
        done[stage] = progress.step

    def fresh(sampler: Sampler, number: int) -> tuple[Network, torch.nn.Conv2d]:
        with torch.random.fork_rng([]):
            torch.manual_seed(runtime.seed + number)
            network, mapper = Network().to(device), recipes.new_mapper().to(device)
        if starts:
            return copy.deepcopy(starts[number % len(starts)]), mapper
        if fast:
            recipes.initialise(network, sampler, np.random.default_rng([runtime.seed, number]))
        return network, mapper

    done: dict[str, int] = {}
    ever_held, common = np.any(folds, axis=0), None
    if not ever_held.all():
        sampler = Sampler(list(itertools.compress(clips, ~ever_held)))
        common = fresh(sampler, 0)
        setup = recipes.fast_setup(*common, sampler, tuning=bool(starts))
        run("common", setup, common[0], list(itertools.compress(clips, ever_held)), COMMON_SHARE)
    networks, validation = [], []
    for number, fold in enumerate(folds):
        sampler, held = Sampler(list(itertools.compress(clips, ~fold))), list(itertools.compress(clips, fold))
        network, mapper = copy.deepcopy(common) if common else fresh(sampler, number)
        if fast:
            setup = recipes.fast_setup(network, mapper, sampler, tuning=bool(common or starts))
        else:
            setup = recipes.paper_setup(network, sampler)
        run(f"fold-{number + 1}", setup, network, held, (1 - COMMON_SHARE * bool(common)) / len(folds))
        networks.append(network)
        validation += _scored(network, held, 1)
    arrays = {name: array for n, one in enumerate(networks) for name, array in state_arrays(one, f"{n}.").items()}
    scorer = Ensemble(networks).score_frames
    training_set.finish(NAME, out, arrays, scorer, labelled, validation, recipe | {"steps": done}, report)
    for stage in done:
        (checkpoints / f"{NAME}-{stage}.safetensors").unlink()
    if not any(checkpoints.iterdir()):
        checkpoints.rmdir()


def _scored(network: Network, clips: Sequence[Clip], every: int) -> list[Scored]:
    """The any-patch score of every `every`-th frame."""
    score, scored, skip = Ensemble([network]).score_patches, [], 0
    for clip in clips:
        frames = range(skip, len(clip.forged), every)
        scores = [score(np.stack([clip.patch(frame, *corner) for corner in clip.corners])).max() for frame in frames]
        scored.append((clip.forged[skip::every], np.array(scores)))
        skip = (skip - len(clip.forged)) % every
    return scored


def _preview(network: Network, clips: Sequence[Clip]) -> str:
    every = -(-sum(len(clip.forged) for clip in clips) // PREVIEW_FRAMES)
    return f"validation AUC about {frame_auc(_scored(network, clips, every))}"

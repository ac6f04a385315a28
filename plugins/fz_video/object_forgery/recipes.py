"""Two ways to train the network: as published, and one that learns far more in each second of a CPU."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fz_video.object_forgery.network import CELL, WIDTHS, Network, features, high_pass
from fz_video.object_forgery.sampling import MARK, POOLED_SIDE, Sampler
from fz_video.training import Progress, one_cycle

PAPER_STEPS, PAPER_BATCH = 120_000, 64
FAST_STEPS = 20_000
SMALL_SIDE, SMALL_BATCH, WHOLE_BATCH = 128, 16, 8
CLASSIFIER_BOOST = 10
MAP_WEIGHT = 4.0
PEAK_RATE, TUNING_RATE = 6e-3, 8e-4
SMALL_SHARE = 0.85


@dataclass(frozen=True)
class Setup:
    """What `fit` needs. `model` holds the network and whatever else is trained with it."""

    model: nn.Module
    optimiser: torch.optim.Optimizer
    loss: Callable[[np.random.Generator, Progress], Tensor]
    rate: Callable[[Progress], float]


def paper_setup(network: Network, sampler: Sampler) -> Setup:
    """Stochastic gradient descent with Caffe's `inv` schedule, on batches of 64 whole patches."""
    device = network.classifier.weight.device

    def loss(rng: np.random.Generator, progress: Progress) -> Tensor:
        patches, labels = (torch.from_numpy(array).to(device) for array in sampler.asymmetric(PAPER_BATCH, rng))
        return functional.cross_entropy(network(high_pass(patches)), labels)

    optimiser = torch.optim.SGD(network.parameters(), momentum=0.9, weight_decay=0.0005)
    return Setup(network, optimiser, loss, lambda progress: 0.001 * (1 + 0.0001 * progress.step) ** -0.75)


def fast_setup(network: Network, mapper: nn.Conv2d, sampler: Sampler, *, tuning: bool) -> Setup:
    """Adam with fixed normalisation statistics: first on small crops, unless `tuning`, then on whole patches.

    `mapper` is a head that only training uses. It must say which cells of the last feature map are forged, which
    tells the network far more than one label for a whole patch does.
    """
    device = network.classifier.weight.device

    def loss(rng: np.random.Generator, progress: Progress) -> Tensor:
        shape = (SMALL_BATCH, SMALL_SIDE) if not tuning and progress.share < SMALL_SHARE else (WHOLE_BATCH, POOLED_SIDE)
        crops, labels, marks = (torch.from_numpy(array).to(device) for array in sampler.crops(*shape, rng))
        maps = features(high_pass(crops), network.folded())
        cells = functional.avg_pool2d(marks[:, None].float(), 5, CELL // MARK, 2, count_include_pad=False)
        where = functional.binary_cross_entropy_with_logits(mapper(maps), cells.relu(), (cells >= 0).float())
        return functional.cross_entropy(network.classify(maps), labels) + MAP_WEIGHT * where

    model = nn.ModuleList([network, mapper])
    body = [
        *network.convolutions.parameters(),
        *network.norms.parameters(),
        *mapper.parameters(),
        network.classifier.bias,
    ]
    # The last layer sees a few forged cells averaged with 225, so its weights must grow large.
    groups: list[dict[str, Any]] = [
        {"params": body},
        {"params": [network.classifier.weight], "boost": CLASSIFIER_BOOST, "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    optimiser.register_step_pre_hook(lambda *_: _clip_gradients(model))
    return Setup(model, optimiser, loss, one_cycle(TUNING_RATE if tuning else PEAK_RATE))


def _clip_gradients(model: nn.Module) -> None:
    nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)


def new_mapper() -> nn.Conv2d:
    return nn.Conv2d(WIDTHS[-1], 1, 1)


@torch.no_grad()
def initialise(network: Network, sampler: Sampler, rng: np.random.Generator) -> None:
    """Give a new network its normalisation statistics, and start its second layer as measures of quietness.

    A forgery shows in noise of a few grey levels, and movers are a hundred times stronger. So each channel starts as
    max(0, 1 - energy / level), with levels from far below the usual energy to far above: bounded, whatever moves.
    """
    crops = torch.from_numpy(sampler.crops(4 * SMALL_BATCH, SMALL_SIDE, rng)[0])
    maps = high_pass(crops.to(network.classifier.weight.device))
    for depth, (convolution, norm) in enumerate(network.eval().blocks()):
        if depth == 1:
            convolution.weight.abs_()
        maps = convolution(functional.avg_pool2d(maps, 5, 2, 2) if depth else maps)
        values = maps.transpose(0, 1).flatten(1)
        centre, spread = values.mean(1), values.std(1)
        if depth == 0:
            spread = values.abs().mean(1)
        if depth == 1:
            centre = spread = values.mean(1) * torch.logspace(-1.3, 1, len(values), device=values.device)
            norm.weight.neg_()
        norm.get_buffer("running_mean").copy_(centre)
        norm.get_buffer("running_var").copy_(spread**2)
        maps = norm(maps).relu()

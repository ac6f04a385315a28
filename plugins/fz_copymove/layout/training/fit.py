"""Fits the layout network with torch."""

from collections import deque
from collections.abc import Callable, Iterator

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

import fz
from fz_copymove.layout.architecture import (
    CELL,
    DRAWN,
    EDGE,
    INPUTS,
    KINDS,
    LAYERS,
    PHOTO,
    PLANES,
    SUBCELLS,
    input_planes,
)
from fz_copymove.layout.training.canvas import KIND, MARK, NUMBER, UNKNOWN, Canvas
from fz_copymove.layout.training.dice import Dice
from fz_copymove.layout.training.pages import render_page
from fz_copymove.layout.training.stock import Stock
from fz_copymove.shared.arrays import Bytes, Floats

CROP, BATCH = 288, 8  # pixels a side, and crops a step
POOL = 240  # pages that crops are cut from; each step renders one anew, which takes a fifth of its time
LEARNING_RATE = 3e-3
WARM_UP, COOL_DOWN = 0.02, 0.8  # shares of the steps in which the rate rises and falls
# A cell's weights in the loss, against 1 for its kind. Text on a plain ground is easy, and an overlay on a photograph
# is rare and hard: at even weights the network overlooks watermarks and stickers.
DRAWN_WEIGHT, PHOTO_WEIGHT, OVERLAY_WEIGHT, EDGE_WEIGHT = 1.0, 5.0, 12.0, 5.0
REPORT_EVERY = 500  # steps


class Network(nn.Module):
    """`LAYERS`. Kernels are kept as matrices, which is the form that Muon optimises."""

    def __init__(self) -> None:
        super().__init__()
        inputs = [INPUTS, *(layer.channels for layer in LAYERS)]
        shapes = [(layer.channels, layer.kernel**2 * count) for layer, count in zip(LAYERS, inputs, strict=False)]
        self.kernels = nn.ParameterList(torch.randn(shape) / shape[1] ** 0.5 for shape in shapes)
        self.norms = nn.ModuleList(nn.BatchNorm2d(layer.channels) for layer in LAYERS)
        self.head = nn.Conv2d(inputs[-1], PLANES * SUBCELLS**2, 1)

    def forward(self, values: Tensor) -> Tensor:
        outputs: list[Tensor] = []
        for layer, matrix, norm in zip(LAYERS, self.kernels, self.norms, strict=True):
            kernel = matrix.view(layer.channels, layer.kernel, layer.kernel, -1).permute(0, 3, 1, 2)
            values = norm(functional.conv2d(values, kernel, None, layer.stride, layer.padding, layer.dilation)).relu_()
            if layer.joins is not None:
                values = functional.interpolate(values, scale_factor=2) + outputs[layer.joins]
            outputs.append(values)
        return functional.pixel_shuffle(self.head(values).contiguous(), SUBCELLS)


def fit(network: Network, stock: Stock, steps: int, runtime: fz.Runtime, report: Callable[[int, float], None]) -> None:
    """Train `network` in place. `report` is told the step and the mean loss from time to time, and at the end."""
    device = runtime.torch_device()
    network.to(device).train()
    others = [*network.norms.parameters(), *network.head.parameters()]
    optimisers = [
        torch.optim.Muon(network.kernels.parameters(), LEARNING_RATE, 0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, LEARNING_RATE, weight_decay=0),
    ]
    halved = device == "cuda" or torch.cpu._is_avx512_bf16_supported()
    losses = []
    for step, (planes, targets) in zip(range(1, steps + 1), _batches(stock, Dice(runtime.seed), steps), strict=False):
        with torch.autocast(device, torch.bfloat16, enabled=halved):
            odds = network(torch.from_numpy(planes).to(device).contiguous(memory_format=torch.channels_last))
        loss = _loss(odds.float(), torch.from_numpy(targets).to(device))
        loss.backward()
        for optimiser in optimisers:
            share = min(1, step / steps / WARM_UP, (1 - (step - 1) / steps) / COOL_DOWN)
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * share
            optimiser.step()
            optimiser.zero_grad()
        losses.append(loss.item())
        if step % REPORT_EVERY == 0 or step == steps:
            report(step, float(np.mean(losses[-REPORT_EVERY:])))


def _loss(odds: Tensor, targets: Tensor) -> Tensor:
    kinds = functional.cross_entropy(
        odds[:, : len(KINDS)], targets[:, 0].long(), ignore_index=UNKNOWN, reduction="none"
    )
    drawn, edge = targets[:, 1], targets[:, 2]
    on_photograph = torch.where(drawn == 1, OVERLAY_WEIGHT, PHOTO_WEIGHT)
    drawn_weights = torch.where(targets[:, 0] == PHOTO, on_photograph, DRAWN_WEIGHT)
    edge_weights = torch.where(edge == 1, 2 * EDGE_WEIGHT, EDGE_WEIGHT)
    return (
        kinds.mean()
        + _binary_loss(odds[:, DRAWN], drawn, drawn_weights)
        + _binary_loss(odds[:, EDGE], edge, edge_weights)
    )


def _binary_loss(odds: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    known = (targets != UNKNOWN).float()
    return functional.binary_cross_entropy_with_logits(odds, targets * known, weights * known)


def _batches(stock: Stock, dice: Dice, steps: int) -> Iterator[tuple[Floats, Bytes]]:
    pool = deque((render_page(stock, dice) for _ in range(min(POOL // 4, steps))), POOL)
    while True:
        pool.append(render_page(stock, dice))
        crops = [_crop(dice.choice(pool), dice) for _ in range(BATCH)]
        yield np.stack([input_planes(one.pixels) for one in crops]), np.stack([_targets(one.labels) for one in crops])


def _crop(page: Canvas, dice: Dice) -> Canvas:
    """Often at the page's rim, which crops at even odds would seldom show. A small page is padded as in detection."""
    x, y = (min(max(dice.between(-40, side - CROP + 40), 0), max(side - CROP, 0)) for side in page.box[2:])
    pixels, labels = (plane[y : y + CROP, x : x + CROP] for plane in (page.pixels, page.labels))
    padding = (0, CROP - len(pixels)), (0, CROP - pixels.shape[1]), (0, 0)
    return Canvas(np.pad(pixels, padding, "edge"), np.pad(labels, padding, constant_values=UNKNOWN))


def _targets(labels: Bytes) -> Bytes:
    """(3, h, w) for the network's cells: the kind, whether drawn, and whether two panels or a panel and none meet."""
    cells = labels[::CELL, ::CELL]
    numbers, square = cells[..., NUMBER].copy(), np.ones((3, 3), np.uint8)
    highest, lowest = cv2.dilate(numbers, square), cv2.erode(numbers, square)
    edges = np.where(highest == UNKNOWN, UNKNOWN, highest != lowest).astype(np.uint8)
    return np.stack([cells[..., KIND], cells[..., MARK], edges])

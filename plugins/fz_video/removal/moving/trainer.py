"""What the network for moving cameras is trained on, and its loss."""

from typing import IO

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import fz
from fz_video.labels import frame_auc
from fz_video.removal.cells import CELL, PEAK_CELLS, Grey, peaks
from fz_video.removal.data import TrainingSet
from fz_video.removal.moving.examples import SIDE, cut_examples
from fz_video.removal.moving.network import FillFinder
from fz_video.removal.plugin import TrainOptions

FORGING = {
    "kinds": ("flow", "flow", "flow", "erase"),
    "frames": 20,
    "width": 192,
    "height": 192,
    "scale": (0.35, 1.0),
    "gain": (0.8, 1.15),
    "noise": (0, 1.5),
    "nuisances": 0.03,
    "smudges": 0.08,
    "whole": 0.9,
    "feather": (0, 2),
    "strides": (1, 1, 1, 2, 3),
    "recoded": 0.1,
    "crf": (14, 27),
    "gops": (12, 250, 250),
    "presets": ("veryfast", "medium"),
}
_SHOWN = 144  # pixels along the side of a crop in a step
_AUTHENTIC_SHARE, _LONE_SHARE = 0.6, 0.4  # crops of these for each pair of twins
_MARGIN = 2  # cells round a fill that may be marked without counting as an alarm
_ALARM_WEIGHT, _MISS_WEIGHT = 0.08, 0.03  # beside 1 for the cells


class MovingTrainer:
    """Holds the examples, which it writes to `store`."""

    def __init__(
        self, model: FillFinder, data: TrainingSet, options: TrainOptions, runtime: fz.Runtime, store: IO[bytes]
    ) -> None:
        self._model, self._batch, self._runtime, self._device = model, options.batch, runtime, runtime.torch_device()
        model.eval()
        with torch.no_grad():
            self._examples = cut_examples(
                data, lambda one: self._logits(one[None])[0].cpu().numpy(), store, runtime.seed
            )
        self._held_out = np.isin(range(len(data.pairs)), data.held_out())

    def loss(self, rng: np.random.Generator) -> Tensor:
        """Twins are varied alike, so that only the fill tells them apart."""
        examples = self._examples
        groups = list(rng.choice(examples.twins[~self._held_out].reshape(-1, 2), self._batch))
        for numbers, share in ((examples.authentic, _AUTHENTIC_SHARE), (examples.lone, _LONE_SHARE)):
            groups += list(rng.choice(numbers, (int(np.ceil(share * self._batch)), 1))) if len(numbers) else []
        crops = np.concatenate([_varied(examples.crops[group], rng) for group in groups])
        return fill_loss(self._logits(crops[:, :-1]), torch.from_numpy(crops[:, -1]).to(self._device))

    @torch.no_grad()
    def frame_auc(self) -> float | None:
        """Of the held-out forged crops against their authentic twins."""
        pairs = (self._examples.crops[pair.ravel(), :-1] for pair in self._examples.twins[self._held_out])
        scores = (peaks(self._logits(crops)).cpu().numpy() for crops in pairs)
        return frame_auc([(np.arange(len(own)) % 2 == 0, own) for own in scores])

    def _logits(self, planes: Grey) -> Tensor:
        with self._runtime.torch_precision(self._device):
            logits: Tensor = self._model(torch.from_numpy(planes).to(self._device))
        return logits


def _varied(crops: Grey, rng: np.random.Generator) -> Grey:
    top, left = rng.integers(SIDE - _SHOWN + 1, size=2)
    crops = crops[..., top : top + _SHOWN, left : left + _SHOWN]
    for axis, chance in ((-1, 0.5), (-2, 0.2)):
        crops = np.flip(crops, axis) if rng.random() < chance else crops
    crops = (crops.swapaxes(-1, -2) if rng.random() < 0.2 else crops).copy()
    if rng.random() < 0.5:  # time runs backwards
        crops[:, 1:-2] = crops[:, -3:0:-1].copy()
    if rng.random() < 0.5:
        curve = (np.arange(256) / 255) ** np.exp(rng.normal(0, 0.25)) * rng.uniform(170, 290) + rng.uniform(-15, 30)
        greys = crops[:, :-2]
        greys[:] = cv2.LUT(greys.ravel(), curve.clip(0, 255).astype(np.uint8)).reshape(greys.shape)
    return crops


def fill_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy on every cell, and again on the highest inside and outside the fill, which decide a finding.

    `logits` is (crops, rows, columns); `masks` is (crops, height, width) uint8, 255 on the fill.
    """
    truth = functional.avg_pool2d(masks.float(), CELL) / 255
    near, inside = functional.max_pool2d(truth, 2 * _MARGIN + 1, 1, _MARGIN) > 0, truth > 0.5
    alarms = functional.softplus(peaks(logits.masked_fill(near, -20)))
    misses = functional.softplus(-peaks(logits.masked_fill(~inside, -20))) * (inside.sum((1, 2)) >= PEAK_CELLS)
    cells = functional.binary_cross_entropy_with_logits(logits, truth)
    return cells + _ALARM_WEIGHT * alarms.mean() + _MISS_WEIGHT * misses.mean()

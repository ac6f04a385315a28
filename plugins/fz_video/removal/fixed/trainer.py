"""What the network for fixed cameras is trained on, and its loss."""

from collections.abc import Callable
from typing import IO

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import fz
from fz_video.labels import frame_auc
from fz_video.removal.cells import CELL, PEAK_CELLS, peaks
from fz_video.removal.data import TrainingSet
from fz_video.removal.fixed.augment import augment
from fz_video.removal.fixed.examples import FRAMES, cut_examples
from fz_video.removal.fixed.network import Localiser
from fz_video.removal.plugin import TrainOptions

FORGING = {
    "kinds": ("shift", "still", "plate", "shift", "still", "shift", "inpaint"),
    "frames": FRAMES,
    "scale": (0.4, 1.2),
    "gain": (0.5, 1.3),
    "noise": (0, 2.5),
    "nuisances": 0.2,
    "reflections": 0.3,
    "traffic": 0.6,
    "whole": 0.35,
    "empty": 0.04,
    "feather": (0, 4),
    "strides": (1, 1, 1, 1, 2, 3, 5),
    "repeats": (1, 1, 1, 1, 1, 1.25, 2, 2.5, 3, 5),
    "recoded": 0.3,
    "crf": (16, 28),
    "presets": ("veryfast", "veryfast", "medium"),
}
_HOPELESS = -1.0  # a forgery whose highest logits stay under this is left out, unless it is the best of its batch
_LENGTHS = (20, 40, 64, 64)  # frames in a step's crops: a recorder's clip may hold only a few distinct ones


class FixedTrainer:
    """Holds the examples, which it writes to `store`."""

    def __init__(
        self,
        model: Localiser,
        data: TrainingSet,
        options: TrainOptions,
        runtime: fz.Runtime,
        store: IO[bytes],
        report: Callable[[str], None],
    ) -> None:
        self._model, self._batch, self._runtime, self._device = model, options.batch, runtime, runtime.torch_device()
        self._examples = cut_examples(data.pairs, data.footage, options.side, store, runtime.seed, report)
        self._held_out = np.isin(self._examples.pairs, data.held_out())

    def loss(self, rng: np.random.Generator) -> Tensor:
        frames, chosen = int(rng.choice(_LENGTHS)), rng.choice(np.flatnonzero(~self._held_out), self._batch)
        drawn = [augment(self._examples.twins[i], self._examples.masks[i], frames, rng) for i in chosen]
        twins, masks = (torch.from_numpy(np.stack(part)).to(self._device) for part in zip(*drawn, strict=True))
        return twin_loss(self._logits(twins.flatten(0, 1)).unflatten(0, (-1, 2)), masks / CELL**2)

    @torch.no_grad()
    def frame_auc(self) -> float | None:
        """Of the held-out forged frames against the frames of their authentic twins."""
        scored = []
        for i in np.flatnonzero(self._held_out):
            logits = self._logits(torch.tensor(self._examples.twins[i], device=self._device))
            forged, authentic = peaks(logits).cpu().numpy()
            forged = forged[self._examples.masks[i].any((1, 2))]
            scored += [(np.ones(len(forged), bool), forged), (np.zeros(len(authentic), bool), authentic)]
        return frame_auc(scored)

    def _logits(self, clips: Tensor) -> Tensor:
        with self._runtime.torch_precision(self._device):
            logits: Tensor = self._model(clips)
        return logits


def twin_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy on every cell, and again on the highest cells of each frame, which are what raises an alarm.

    `logits` is (pairs, 2, frames, rows, columns), forged twin first; `masks` is (pairs, frames, rows, columns), 0 to 1.
    """
    forged, authentic = logits.unbind(1)
    near, inside = functional.max_pool2d(masks, 5, 1, 2) > 0, masks > 0.5
    best = peaks(forged.masked_fill(~inside, -20))
    # An encoder can wipe out every trace of a fill. To insist on those teaches the network to accuse whatever is faint.
    telling = (best.amax(1) >= best.amax().clamp(max=_HOPELESS))[:, None]
    counted = torch.stack([telling[..., None, None] | ~near, torch.ones_like(near)], 1)
    truth = torch.stack([masks, torch.zeros_like(masks)], 1)
    cells = functional.binary_cross_entropy_with_logits(logits, truth, counted.float())
    alarms = functional.softplus(peaks(torch.cat([forged.masked_fill(near, -20), authentic])))
    misses = functional.softplus(-best) * (inside.sum((2, 3)) >= PEAK_CELLS) * telling
    return 4 * cells + 0.5 * alarms.mean() + 0.25 * misses.mean()

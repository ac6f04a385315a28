"""`fz train removal`."""

import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import fz
from fz_video.labels import frame_auc, is_labelled
from fz_video.removal.augment import augment
from fz_video.removal.examples import FRAMES, Examples, Pair, cut_examples
from fz_video.removal.network import CELL, SHIPPED, Localiser
from fz_video.removal.plugin import NAME, TrainOptions
from fz_video.removal.tracks import PEAK_CELLS
from fz_video.training import Progress, fit, one_cycle, state_arrays

FORGING = {
    "kinds": ("shift", "still", "plate", "shift", "still", "plate", "inpaint"),
    "frames": FRAMES,
    "scale": (0.3, 1.2),
    "gain": (0.4, 1.3),
    "noise": (0, 2.5),
    "nuisances": 0.2,
    "whole": 0.35,
    "empty": 0.08,
    "feather": (0, 4),
    "crf": (16, 28),
    "presets": ("veryfast", "veryfast", "medium"),
}
_FREE = ("init", "keep", "minutes")  # options that may change when a run resumes; of `init`, its content counts
_MOST_HELD_OUT = 60


def train(dataset: Path, out: Path, options: TrainOptions, runtime: fz.Runtime, report: Callable[[str], None]) -> None:
    device = runtime.torch_device()
    torch.manual_seed(runtime.seed)
    model, start = Localiser(), None
    if options.init != "none":
        start = fz.load_weights(SHIPPED if options.init == "shipped" else options.init, NAME)
        start.load_into(model)
    origin = [parameter.detach().clone() for parameter in model.to(device).parameters()]
    optimiser = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98))

    def clip_gradients(*_: object) -> None:
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)

    optimiser.register_step_pre_hook(clip_gradients)
    pairs = _pairs(dataset, out, options, runtime, report)
    recipe = {
        "options": {name: value for name, value in asdict(options).items() if name not in _FREE},
        "data": {"pairs": len(pairs), "scenes": sorted({forged.scene for forged, _ in pairs})},
        "init": start and {"sha256": start.sha256, "card": start.card},
        "seed": runtime.seed,
    }
    with tempfile.TemporaryFile(dir=out) as store:
        examples = cut_examples(pairs, options.side, store, runtime.seed, report)
        held_out = examples.pairs % max(len(pairs) // _MOST_HELD_OUT, min(len(pairs), 10)) == 0
        usable = np.flatnonzero(~held_out)

        def loss(rng: np.random.Generator, _: Progress) -> Tensor:
            drawn = [augment(examples.twins[i], examples.masks[i], rng) for i in rng.choice(usable, options.batch)]
            twins, masks = (torch.from_numpy(np.stack(part)).to(device) for part in zip(*drawn, strict=True))
            with runtime.torch_precision(device):
                logits = model(twins.flatten(0, 1))
            return twin_loss(logits.unflatten(0, (-1, 2)), masks / CELL**2)

        def validate() -> float | None:
            return _frame_auc(model, examples, np.flatnonzero(held_out).tolist(), runtime)

        progress = fit(
            model,
            optimiser,
            loss,
            rate=one_cycle(options.rate, 0.05),
            steps=options.steps,
            budget=options.minutes * 60 or None,
            checkpoint=out / f"{NAME}.checkpoint",
            recipe=recipe,
            seed=runtime.seed,
            report=report,
            validate=lambda: f"frame AUC {validate()} on held-out pairs of the same scenes",
        )
        # A short run on few scenes forgets; part of the way back it holds up better.
        for parameter, before in zip(model.parameters(), origin, strict=True):
            parameter.data.lerp_(before, options.keep)
        card = recipe | {"steps": progress.step, "keep": options.keep, "frame_auc_on_seen_scenes": validate()}
    report(f"wrote {fz.save_weights(out, NAME, state_arrays(model), card)}")


def twin_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy on every cell, and again on the highest cells of each frame, which are what raises an alarm.

    `logits` is (pairs, 2, frames, rows, columns), forged twin first; `masks` is (pairs, frames, rows, columns), 0 to 1.
    """
    forged, authentic = logits.unbind(1)
    cells = functional.binary_cross_entropy_with_logits(logits, torch.stack([masks, torch.zeros_like(masks)], 1))
    near, inside = functional.max_pool2d(masks, 5, 1, 2) > 0, masks > 0.5
    alarms = functional.softplus(_peaks(torch.cat([forged.masked_fill(near, -20), authentic])))
    misses = functional.softplus(-_peaks(forged.masked_fill(~inside, -20))) * (inside.sum((2, 3)) >= PEAK_CELLS)
    return 4 * cells + 0.5 * alarms.mean() + 0.2 * misses.mean()


def _peaks(logits: Tensor) -> Tensor:
    return logits.flatten(-2).topk(PEAK_CELLS).values.mean(-1)


def _pairs(
    dataset: Path, out: Path, options: TrainOptions, runtime: fz.Runtime, report: Callable[[str], None]
) -> list[Pair]:
    """The data set's twins; if it has none, twins forged from its authentic clips, which a resumed run finds again."""
    if is_labelled(dataset):
        labelled = fz.load_dataset(dataset)
        pairs = labelled.twins() if labelled.media == "video" else []
        sources = [sample.path for sample in labelled.samples if not sample.forged]
    else:
        pairs, sources = [], [dataset]
    if not pairs:
        folder, size = out / "twins", {"width": options.side, "height": options.side, "count": options.pairs}
        if not (folder / "clips.csv").exists():
            fz.forge(sources, folder, options=FORGING | size, seed=runtime.seed, threads=runtime.threads, report=report)
        pairs = fz.load_dataset(folder).twins()
    if len(pairs) < 2:
        raise fz.UsageError(f"Training needs at least two pairs of twins, and {dataset} gives {len(pairs)}.")
    return pairs


@torch.no_grad()
def _frame_auc(model: Localiser, examples: Examples, chosen: list[int], runtime: fz.Runtime) -> float | None:
    """Of the forged frames against the frames of the authentic twins."""
    scored, device = [], runtime.torch_device()
    for i in chosen:
        with runtime.torch_precision(device):
            forged, authentic = _peaks(model(torch.tensor(examples.twins[i], device=device))).cpu().numpy()
        forged = forged[examples.masks[i].any((1, 2))]
        scored += [(np.ones(len(forged), bool), forged), (np.zeros(len(authentic), bool), authentic)]
    return frame_auc(scored)

"""`fz train removal`: trains one of the two networks, and keeps the other as it was."""

import tempfile
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

import torch

import fz
from fz_video.removal.data import training_set
from fz_video.removal.decide import FIRST_LIMIT
from fz_video.removal.fixed import trainer as fixed
from fz_video.removal.fixed.network import Localiser
from fz_video.removal.moving import trainer as moving
from fz_video.removal.moving.network import FillFinder
from fz_video.removal.plugin import NAME, TrainOptions
from fz_video.removal.weights import MOVING, SHIPPED, load_networks, save_networks
from fz_video.training import fit, one_cycle

_FREE = ("init", "keep", "minutes")  # options that may change when a run resumes; of `init`, its content counts


def train(dataset: Path, out: Path, options: TrainOptions, runtime: fz.Runtime, report: Callable[[str], None]) -> None:
    device, is_fixed, afresh = runtime.torch_device(), options.camera == "fixed", options.init == "none"
    start = fz.load_weights(SHIPPED if options.init in ("shipped", "none") else options.init, NAME)
    networks = load_networks(start)
    torch.manual_seed(runtime.seed)
    if afresh:
        networks = replace(networks, fixed=Localiser()) if is_fixed else replace(networks, moving=FillFinder())
    model = (networks.fixed if is_fixed else networks.moving).to(device)
    origin = [parameter.detach().clone() for parameter in model.parameters()]
    forging = fixed.FORGING | {"width": options.side, "height": options.side} if is_fixed else moving.FORGING
    data = training_set(dataset, out, forging | {"count": options.pairs}, runtime, report)
    before = {} if afresh else networks.card[MOVING] if not is_fixed else networks.card
    recipe = {
        "options": {name: value for name, value in asdict(options).items() if name not in _FREE},
        "data": data.facts(),
        "init": None if afresh else {"sha256": start.sha256, "card": {k: v for k, v in before.items() if k != MOVING}},
        "seed": runtime.seed,
    }
    with tempfile.TemporaryFile(dir=out) as store:
        trainer = (
            fixed.FixedTrainer(networks.fixed, data, options, runtime, store, report)
            if is_fixed
            else moving.MovingTrainer(networks.moving, data, options, runtime, store)
        )
        progress = fit(
            model,
            _optimiser(model),
            lambda rng, _: trainer.loss(rng),
            rate=one_cycle(options.rate, 0.05),
            steps=options.steps,
            budget=options.minutes * 60 or None,
            checkpoint=out / (f"{NAME}.checkpoint" if is_fixed else f"{NAME}-{MOVING}.checkpoint"),
            recipe=recipe,
            seed=runtime.seed,
            report=report,
            validate=lambda: f"frame AUC {trainer.frame_auc()} on held-out pairs of the same scenes",
        )
        # A short run on few scenes forgets; part of the way back it holds up better.
        for parameter, first in zip(model.parameters(), origin, strict=True):
            parameter.data.lerp_(first, options.keep)
        card = recipe | {"steps": progress.step, "keep": options.keep, "frame_auc_on_seen_scenes": trainer.frame_auc()}
    card["limit"] = before.get("limit", FIRST_LIMIT)
    card = card | {MOVING: networks.card[MOVING]} if is_fixed else networks.card | {MOVING: card}
    report(f"wrote {save_networks(replace(networks, card=card), out)}")


def _optimiser(model: torch.nn.Module) -> torch.optim.Optimizer:
    def clip_gradients(*_: object) -> None:
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)

    optimiser = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98), fused=True)
    optimiser.register_step_pre_hook(clip_gradients)
    return optimiser

"""The training loop of every network here: progress, validation, checkpoints, resuming and a time budget."""

import hashlib
import json
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

import fz

CHECKPOINT = "a training checkpoint"
CHECKPOINT_SECONDS = 30
VALIDATIONS = 4


@dataclass
class Progress:
    """How far a run has come. It ends after `steps` steps or `budget` seconds, whichever comes first."""

    steps: int
    budget: float | None = None
    step: int = 0
    seconds: float = 0.0

    @property
    def share(self) -> float:
        """0 to 1. A schedule that follows it completes even when the budget cuts the run short."""
        return min(1.0, max(self.step / self.steps, self.seconds / self.budget if self.budget else 0))


def one_cycle(peak: float, warm_up: float = 0.1) -> Callable[[Progress], float]:
    """A learning rate that rises linearly to `peak`, then falls to nothing along a cosine."""

    def rate(progress: Progress) -> float:
        if progress.share < warm_up:
            return peak * (0.04 + 0.96 * progress.share / warm_up)
        return peak * (1 + math.cos(math.pi * (progress.share - warm_up) / (1 - warm_up))) / 2

    return rate


def fit(
    model: torch.nn.Module,
    optimiser: torch.optim.Optimizer,
    loss: Callable[[np.random.Generator, Progress], torch.Tensor],
    *,
    rate: Callable[[Progress], float],
    steps: int,
    budget: float | None = None,
    checkpoint: Path,
    recipe: Mapping[str, Any],
    seed: int,
    report: Callable[[str], None],
    validate: Callable[[], str] | None = None,
) -> Progress:
    """Train `model` in place, going on from `checkpoint` if that exists, and leave it in evaluation mode.

    Parameters
    ----------
    loss : draws a batch with the generator and returns its loss. Each step has a generator of its own, so a resumed
        run ends with the weights of an unbroken one.
    rate : the learning rate, such as `one_cycle(3e-3)`; a parameter group's `boost` multiplies it
    budget : seconds over all resumed runs together
    checkpoint : a file, kept at the end: calling again then restores the finished model and trains no more
    recipe : the options and data that define the run; a checkpoint of another recipe is refused, not overwritten
    validate : measures the model and returns the figures as text; called a few times on the way, and at the end
    """
    progress = Progress(steps, budget)
    key = hashlib.sha256(json.dumps([recipe, steps, seed], sort_keys=True, default=str).encode()).hexdigest()
    if checkpoint.exists():
        _restore(checkpoint, key, model, optimiser, progress)
        report(f"resumed at step {progress.step}")
    losses: list[float] = []
    saved, clock = progress.seconds, time.monotonic()
    while progress.share < 1:
        stage = int(progress.share * VALIDATIONS)
        for group in optimiser.param_groups:
            group["lr"] = rate(progress) * group.get("boost", 1)
        model.train()
        optimiser.zero_grad()
        value = loss(np.random.default_rng([seed, progress.step]), progress)
        losses.append(value.item())
        if not math.isfinite(losses[-1]):
            raise fz.FzError(f"Training diverged at step {progress.step}.")
        value.backward()
        optimiser.step()
        previous, clock = clock, time.monotonic()
        progress.step, progress.seconds = progress.step + 1, progress.seconds + clock - previous
        milestone = int(progress.share * VALIDATIONS) > stage
        if milestone or progress.seconds - saved >= CHECKPOINT_SECONDS:
            _store(checkpoint, key, model, optimiser, progress)
            model.eval()
            with torch.no_grad():
                figures = f", {validate()}" if validate and milestone else ""
            report(f"{progress.share:.0%}, step {progress.step}, loss {np.mean(losses):.3f}{figures}")
            saved, losses = progress.seconds, []
    model.eval()
    return progress


def _store(path: Path, key: str, model: torch.nn.Module, optimiser: torch.optim.Optimizer, progress: Progress) -> None:
    arrays = state_arrays(model, "model.")
    for number, state in optimiser.state_dict()["state"].items():
        arrays |= {f"optimiser.{number}.{name}": tensor.cpu().numpy() for name, tensor in state.items()}
    fz.save_weights(path, CHECKPOINT, arrays, {"key": key, **asdict(progress)})


def _restore(
    path: Path, key: str, model: torch.nn.Module, optimiser: torch.optim.Optimizer, progress: Progress
) -> None:
    stored = fz.load_weights(path, CHECKPOINT)
    if stored.card["key"] != key:
        raise fz.UsageError(
            f"{path} is from a run with other options or data. Delete it, or train into another folder."
        )
    stored.load_into(model, "model.")
    state: dict[int, dict[str, torch.Tensor]] = {}
    for label, array in stored.under("optimiser.").items():
        number, name = label.split(".")
        state.setdefault(int(number), {})[name] = torch.from_numpy(array)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    progress.step, progress.seconds = stored.card["step"], stored.card["seconds"]


def state_arrays(model: torch.nn.Module, prefix: str = "") -> dict[str, NDArray[Any]]:
    """A module's state as `fz.save_weights` takes it, with `prefix` before each name."""
    return {prefix + name: tensor.detach().cpu().numpy() for name, tensor in model.state_dict().items()}

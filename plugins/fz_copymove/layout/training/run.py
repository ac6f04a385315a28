"""Trains the layout network and writes its weights."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

import fz
from fz_copymove.layout.training.dice import Dice
from fz_copymove.layout.training.fit import Network, fit
from fz_copymove.layout.training.stock import gather_stock

MOST_SPRITES = 220  # lines of each size, and charts; a short run makes do with fewer
STEPS_A_SPRITE = 20


@dataclass(frozen=True)
class Recipe:
    """`figures` lists panels for `gather_stock`, `init` names weights to go on from; either may be empty."""

    steps: int
    figures: str = ""
    init: str = ""
    without_fonts: str = ""


def train_layout(
    photographs: list[Path], out: Path, recipe: Recipe, runtime: fz.Runtime, report: Callable[[str], None]
) -> None:
    """The weights in `out` are brought up to date with each report, so a stopped run can be the next one's `init`."""
    torch.manual_seed(runtime.seed)
    network, earlier_steps = Network(), 0
    if recipe.init:
        earlier = fz.load_weights(recipe.init, "layout")
        earlier.load_into(network)
        earlier_steps = earlier.card["steps"]
    sprites = min(MOST_SPRITES, 2 + recipe.steps // STEPS_A_SPRITE)
    figures = Path(recipe.figures) if recipe.figures else None
    stock = gather_stock(photographs, figures, Dice(runtime.seed), sprites, recipe.without_fonts)
    card = {"photographs": len(photographs), "figures": len(stock.figures), "seed": runtime.seed}

    def save(step: int, loss: float) -> None:
        state = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
        arrays = {name: array.astype(np.float16) if "kernels" in name else array for name, array in state.items()}
        facts = {"steps": earlier_steps + step, "loss": round(loss, 4), "without_fonts": recipe.without_fonts}
        fz.save_weights(out, "layout", arrays, card | facts)
        report(f"Layout: step {step} of {recipe.steps}, loss {loss:.3f}.")

    fit(network, stock, recipe.steps, runtime, save)

"""The weights file of `removal`, which holds both networks, and may come from a release that had only the first."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import fz
from fz_video.removal.fixed.network import Localiser
from fz_video.removal.moving.network import FillFinder
from fz_video.removal.plugin import NAME
from fz_video.training import state_arrays

SHIPPED = Path(__file__).with_name("removal.safetensors")
MOVING = "moving"
"""The key of the second network's card within the first's, and the prefix of its arrays."""


@dataclass(frozen=True)
class Networks:
    fixed: Localiser
    moving: FillFinder
    card: dict[str, Any]

    def on(self, device: str) -> "Networks":
        return replace(self, fixed=self.fixed.to(device).eval(), moving=self.moving.to(device).eval())


def load_networks(weights: fz.Weights) -> Networks:
    """A file from fz 0.1.0 gets the shipped network for moving cameras."""
    arrays = {name: array for name, array in weights.arrays.items() if not name.startswith(f"{MOVING}.")}
    fixed, moving = Localiser(), FillFinder()
    replace(weights, arrays=arrays).load_into(fixed)
    other = weights if MOVING in weights.card else fz.load_weights(SHIPPED, NAME)
    other.load_into(moving, f"{MOVING}.")
    return Networks(fixed, moving, weights.card | {MOVING: other.card[MOVING]})


def save_networks(networks: Networks, out: Path) -> Path:
    return fz.save_weights(
        out, NAME, state_arrays(networks.fixed) | state_arrays(networks.moving, f"{MOVING}."), networks.card
    )

"""Turns `jpeg=70,80,90` into the conditions under which each picture is analysed."""

import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fz.errors import UsageError
from fz.media.pixels import Pixels
from fz.plugin.registry import registry
from fz.plugin.specs import Attack, load_code


@dataclass(frozen=True)
class Condition:
    """One attack at one level."""

    attack: Attack
    level: float

    def __str__(self) -> str:
        return f"{self.attack.name}={self.level:.12g}"

    def apply(self, pixels: Pixels, seed: int) -> Pixels:
        """Random by the picture's content, so every method gets the same pixels, whatever the order of work."""
        rng = np.random.default_rng([seed, zlib.crc32(pixels.data)])
        attacked = np.asarray(load_code(self.attack.run)(pixels.copy(), self.level, rng))
        if attacked.shape != pixels.shape or attacked.dtype != np.uint8:
            raise UsageError(
                f"The attack '{self.attack.name}' must return uint8 pixels of the shape that it was given."
            )
        return attacked


def parse_attacks(specs: Iterable[str]) -> list[Condition]:
    """Each level is tried on a small picture, so that a wrong one is refused before the work begins."""
    conditions = []
    for spec in specs:
        name, _, levels = spec.partition("=")
        attack = registry().get(Attack, name.strip())
        try:
            numbers = [float(level) for level in levels.split(",")]
        except ValueError:
            numbers = [math.nan]
        if not all(map(math.isfinite, numbers)):
            raise UsageError(f"Write an attack as {attack.name}=LEVEL,LEVEL,... ({attack.unit}), not as '{spec}'.")
        conditions += [Condition(attack, number) for number in numbers]
    for condition in conditions:
        condition.apply(np.full((64, 64, 3), 128, np.uint8), 0)
    return list(dict.fromkeys(conditions))

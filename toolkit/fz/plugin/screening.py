"""What `--sensitivity` and `--ignore` mean, to every method that has them."""

import math
from dataclasses import dataclass

from fz.plugin.options import option
from fz.results import Box

SENSITIVITY_RANGE = 5.0  # log odds between the sensitivities 0 and 1: from a score of 0.92 to 0.08 around 0.5


@dataclass(frozen=True)
class ScreeningOptions:
    """Derive a method's options from this to give it `--sensitivity` and `--ignore`."""

    sensitivity: float = option(0.5, "Higher finds more, with more false alarms", minimum=0, maximum=1)
    ignore: tuple[Box, ...] = option((), "Boxes to leave out, such as a logo or a clock: [[X,Y,W,H],...]")

    def __post_init__(self) -> None:
        if any(min(x, y) < 0 or min(width, height) < 1 for x, y, width, height in self.ignore):
            raise ValueError("A box to ignore needs X and Y of at least 0, and W and H of at least 1.")

    def least_odds(self, usual: float = 0.5) -> float:
        """The log odds that a finding needs, for a method that asks for the score `usual` by default."""
        return math.log(usual / (1 - usual)) - SENSITIVITY_RANGE * (self.sensitivity - 0.5)

    def least_score(self, usual: float = 0.5) -> float:
        """`least_odds` as a score from 0 to 1."""
        return 1 / (1 + math.exp(-self.least_odds(usual)))

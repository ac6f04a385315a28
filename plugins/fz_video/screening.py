"""How `--ignore` acts on the frames of the default video methods."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import fz


@dataclass(frozen=True)
class ScreeningOptions(fz.ScreeningOptions):
    def visible(self, grey: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The frame with the ignored boxes painted grey."""
        grey = grey.copy() if self.ignore else grey
        for x, y, width, height in self.ignore:
            grey[y : y + height, x : x + width] = 128
        return grey

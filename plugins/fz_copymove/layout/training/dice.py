"""Random choices, in the few forms that rendering needs. The ranges given to them imitate what people publish."""

import colorsys
import math
import random

import cv2
import numpy as np

from fz_copymove.shared.arrays import Floats

Colour = tuple[int, int, int]
WHITE, BLACK = (255, 255, 255), (0, 0, 0)


class Dice(random.Random):
    """A seeded source of sizes, colours and noise."""

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def between(self, low: float, high: float) -> int:
        """A whole number from `low` to `high`; `low` if there is none."""
        return self.randint(int(low), max(int(low), int(high)))

    def size(self, low: float, high: float) -> int:
        """A whole number whose logarithm is evenly spread, as sizes are."""
        return max(1, round(math.exp(self.uniform(math.log(low), math.log(max(low, high))))))

    def colour(self, saturation: tuple[float, float] = (0.3, 1), value: tuple[float, float] = (0.4, 1)) -> Colour:
        red, green, blue = colorsys.hsv_to_rgb(self.random(), self.uniform(*saturation), self.uniform(*value))
        return round(255 * red), round(255 * green), round(255 * blue)

    def ground(self) -> Colour:
        """The colour of a page or a screen."""
        pale, dark = self.colour((0, 0.15), (0.85, 1)), self.colour((0, 0.5), (0.05, 0.3))
        return self.choices([WHITE, BLACK, pale, dark, self.colour()], [4, 1, 3, 3, 1])[0]

    def ink(self, ground: Colour) -> Colour:
        """A colour that can be read on `ground`."""
        if sum(ground) > 3 * 128:
            return self.choices([BLACK, self.colour((0, 0.2), (0.1, 0.6)), self.colour(value=(0.3, 0.9))], [3, 2, 1])[0]
        return self.choices([WHITE, self.colour((0, 0.2), (0.6, 1)), self.colour(value=(0.8, 1))], [3, 2, 1])[0]

    def noise(self, height: int, width: int, grain: float = 1) -> Floats:
        """(height, width) noise of about unit spread, in blobs of `grain` pixels."""
        shape = int(height / grain) + 2, int(width / grain) + 2
        values = np.random.default_rng(self.getrandbits(32)).standard_normal(shape, np.float32)
        if grain == 1:
            return values[:height, :width]
        return np.asarray(cv2.resize(values, (width, height), interpolation=cv2.INTER_CUBIC))

"""Tells the photographs of memes and screenshots, which repeat them openly, from the panels of figures."""

from collections.abc import Sequence

import cv2
import numpy as np

import fz
from fz_copymove.shared.arrays import Bytes, blur, local_mean, resized

SIDE = 64  # pixels of the thumbnail that is judged
# A logistic regression on 570 everyday photographs and 613 scientific panels. On scenes that it had not seen, it put
# 88% of the former above 0, and 19% of the latter. That is rough, so the picture around a panel moves the bar.
WEIGHTS = {
    "first hue": 0.18,
    "second hue": 0.56,
    "warm against cold": 4.24,
    "purity": -4.06,
    "dark share": -0.21,
    "contrast": 1.41,
    "straight edges": 3.33,
    "unevenness": -1.48,
    "large shapes": 0.94,
}
OFFSET = 11.33
BAR_ON_PAPER, BAR_ELSEWHERE = 2.5, 0.2  # log odds
WHITE, PAPER_SHARE, LEAST_GROUND = 246, 0.68, 0.02  # a grey level; its share of the ground; the ground's of a picture


def is_everyday(pixels: Bytes, *, on_paper: bool) -> bool:
    odds = OFFSET + sum(WEIGHTS[name] * value for name, value in traits(pixels).items())
    return odds > (BAR_ON_PAPER if on_paper else BAR_ELSEWHERE)


def is_on_paper(pixels: Bytes, panels: Sequence[fz.Box]) -> bool:
    """Whether the panels lie on plain white, as in a journal, rather than among a program's bars and boxes."""
    step = 1 + max(pixels.shape) // 200
    ground = np.ones(pixels[::step, ::step].shape[:2], bool)
    for x, y, width, height in panels:
        ground[y // step : (y + height) // step + 1, x // step : (x + width) // step + 1] = False
    white = pixels[::step, ::step].min(axis=2) >= WHITE
    return bool(ground.mean() > LEAST_GROUND and white[ground].mean() > PAPER_SHARE)


def traits(pixels: Bytes) -> dict[str, float]:
    """A micrograph is grey or of a few pure dyes, often on black, and alike all over and in every direction."""
    colours = resized(pixels, (SIDE, SIDE)).astype(np.float32)
    luma, red, blue = cv2.split(cv2.cvtColor(colours / 255, cv2.COLOR_RGB2YCrCb))
    red, blue = (red - 0.5).ravel(), (blue - 0.5).ravel()
    hues = np.linalg.eigvalsh(np.cov([red, blue]))
    across, down = (cv2.Sobel(blur(luma, 0.7), cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    energy = across**2 + down**2 + 1e-5
    direction = (across + 1j * down) ** 2
    straight = np.hypot(local_mean(direction.real, 9), local_mean(direction.imag, 9)) / local_mean(energy, 9)
    brightest = colours.max(axis=2) + 10
    found = {
        "first hue": np.log(hues[1] + 1e-5),
        "second hue": np.log(hues[0] + 1e-6),
        "warm against cold": np.mean(red * -blue) / (np.mean(red**2 + blue**2) + 1e-4),
        "purity": np.mean((brightest - 10 - colours.min(axis=2)) / brightest),
        "dark share": np.mean(luma < 0.12),
        "contrast": np.log(luma.std() + 0.01),
        "straight edges": np.mean(straight),
        "unevenness": np.log(local_mean(energy, 9) + 1e-3).std(),
        "large shapes": np.log((blur(luma, 6).std() + 1e-3) / (np.sqrt(energy.mean()) + 1e-3)),
    }
    return {name: float(value) for name, value in found.items()}

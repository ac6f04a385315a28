"""What is done to a picture before it is shown again."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

import fz
from fz_datasets.image.attacks import Pixels, encode_jpeg, to_pixels

STRIP = 2.5  # width over height, from which a panel is taken for a blot
LEAST_SIDE = 12  # pixels
SHARED = (0.15, 0.6)  # of a picture that overlaps another
SHARED_LANES = (0.4, 0.8)
INVERTED, RECOLOURED = 0.1, 0.15  # how often


def read_sources(paths: Sequence[Path], report: Callable[[str], None], longest: int) -> dict[str, Pixels]:
    """The usable pictures, reduced to `longest` pixels, by names that tell them apart."""
    sources = {}
    for number, path in enumerate(paths):
        try:
            pixels = fz.read_image(path).pixels
        except fz.MediaError as error:
            report(f"Passed over {path}: {error}")
            continue
        pixels = scaled(pixels, min(1, longest / max(pixels.shape)))
        if min(pixels.shape[:2]) < LEAST_SIDE:
            report(f"Passed over {path}: it is under {LEAST_SIDE} pixels a side.")
        else:
            sources[f"{number} {path.stem}"] = pixels
    return sources


def is_strip(pixels: Pixels) -> bool:
    return bool(pixels.shape[1] > STRIP * len(pixels))


def scaled(pixels: Pixels, across: float, down: float | None = None) -> Pixels:
    return resized(pixels, round(pixels.shape[1] * across), round(len(pixels) * (down or across)))


def resized(pixels: Pixels, width: int, height: int) -> Pixels:
    method = cv2.INTER_AREA if width < pixels.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, (max(width, 1), max(height, 1)), interpolation=method), np.uint8)


def turned(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Flipped either way, and unless it is a strip, turned by right angles."""
    upright = np.rot90(pixels, 0 if is_strip(pixels) else int(rng.integers(4)))
    return np.ascontiguousarray(upright[:: rng.choice([-1, 1]), :: rng.choice([-1, 1])])


def disguised(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """`turned` first, then toned, and now and then inverted or recoloured."""
    toned = 255 * (turned(pixels, rng) / 255) ** rng.uniform(0.75, 1.35) * rng.uniform(0.85, 1.1)
    toned = toned[..., rng.permutation(3)] if rng.random() < RECOLOURED else toned
    return np.ascontiguousarray(to_pixels(255 - toned if rng.random() < INVERTED else toned))


def overlapping(pixels: Pixels, rng: np.random.Generator) -> tuple[Pixels, Pixels, float, float]:
    """Two equal crops from opposite corners, and the shares of their width and height that they have in common."""
    share = rng.uniform(*SHARED_LANES if is_strip(pixels) else SHARED)
    across = share ** (1 if is_strip(pixels) else rng.uniform(0.2, 0.8))
    width, height = round(pixels.shape[1] / (2 - across)), round(len(pixels) / (2 - share / across))
    return pixels[:height, :width], pixels[-height:, -width:], across, share / across


def write_jpeg(path: Path, pixels: Pixels, quality: float) -> None:
    path.write_bytes(encode_jpeg(np.ascontiguousarray(pixels), quality))

"""Films the footage anew for one pair of twins: a view, a gain, sensor noise, and things that fool detectors.

All of it happens before the forgery, as it would in a camera, and so is the same in both twins.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np

from fz_datasets.video.footage import Footage, Picture, Plane
from fz_datasets.video.plugin import ForgeOptions

Effect = Callable[[Plane, int], Plane]
"""Changes the (H, W) float32 luma of the frame with the given index."""
Size = tuple[int, int]
NOISE_MARGIN = 256


class Camera:
    """A view of `size` on the footage, which holds the point `aim`, given as shares of the width and height."""

    def __init__(self, footage: Footage, aim: Plane, options: ForgeOptions, rng: np.random.Generator) -> None:
        self._footage, source = footage, np.array(footage.size)
        zoom = rng.uniform(*options.scale)
        size = np.array([options.width, options.height]) if options.width else source * (zoom or 1)
        size = np.maximum(size // 2 * 2, 16).astype(int)
        self.size: Size = int(size[0]), int(size[1])
        extent = np.clip(np.rint(size / max(zoom, (size / source).max()) / 2) * 2, 2, source).astype(int)
        corner = (np.clip(aim * source - extent * rng.uniform(0.2, 0.8, 2), 0, source - extent) // 2 * 2).astype(int)
        self._corner, self._extent = corner, extent
        self._gain, sigma = rng.uniform(*options.gain), rng.uniform(*options.noise)
        self._effects = [make(self.size, rng) for make in NUISANCES if rng.random() < options.nuisances]
        if options.reflections and rng.random() < options.reflections:
            self._effects.append(_reflection(footage, self.size, rng))
        if options.smudges and rng.random() < options.smudges:
            self._effects.append(_smudges(self.size, rng))
        if sigma:
            self._effects.append(_sensor_noise(self.size, sigma, rng))

    def picture(self, index: int) -> Picture:
        luma, chroma = (self._view(plane, step) for step, plane in enumerate(self._footage.pictures[index], 1))
        if self._effects or self._gain != 1:
            lit = luma * np.float32(self._gain)
            for effect in self._effects:
                lit = effect(lit, index)
            luma = cv2.convertScaleAbs(np.maximum(lit, 0, out=lit))
        return luma, chroma

    def mask(self, shape: Plane) -> Plane:
        """A shape on the footage's map of movement as (H, W) uint8 in this view, 0 or 1."""
        to_map = np.array(shape.shape[::-1]) / self._footage.size
        step = self._extent / self.size * to_map
        matrix = np.column_stack([np.diag(step), self._corner * to_map + step / 2 - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(shape, matrix, self.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)

    def _view(self, plane: Plane, step: int) -> Plane:
        (x, y), (width, height) = self._corner // step, self._extent // step
        method = cv2.INTER_AREA if self._extent[0] > self.size[0] else cv2.INTER_CUBIC
        size = self.size[0] // step, self.size[1] // step
        return cv2.resize(plane[y : y + height, x : x + width], size, interpolation=method)


def _sensor_noise(size: Size, sigma: float, rng: np.random.Generator) -> Effect:
    """Each frame sums two random windows on one field of noise: ten times quicker than drawing its own."""
    width, height = size
    field = rng.standard_normal((2, height + NOISE_MARGIN, width + NOISE_MARGIN), np.float32) * (sigma / 2**0.5)
    seed = int(rng.integers(2**32))

    def effect(luma: Plane, index: int) -> Plane:
        corners = np.random.default_rng([seed, index]).integers(NOISE_MARGIN, size=(2, 2))
        for noise, (x, y) in zip(field, corners, strict=True):
            luma += noise[y : y + height, x : x + width]
        return luma

    return effect


def _reflection(footage: Footage, size: Size, rng: np.random.Generator) -> Effect:
    """A glossy floor or a pane of glass, which shows the movers of the whole scene, wherever they themselves are."""
    pane, axis = np.clip(3 * _random_spot(size, 0.3, 0.9, rng) - 1, 0, 1) * rng.uniform(0.04, 0.3), int(rng.integers(2))
    blur = rng.uniform(0.5, 3)

    def mirrored(index: int) -> Plane:
        return cv2.GaussianBlur(cv2.flip(cv2.resize(footage.pictures[index][0], size), axis), (0, 0), blur)

    still = np.median([mirrored(index) for index in rng.integers(len(footage.pictures), size=5)], axis=0)
    return lambda luma, index: (luma + pane * (mirrored(index) - still)).astype(np.float32)


def _smudges(size: Size, rng: np.random.Generator) -> Effect:
    """Drops and dirt on a lens or a windscreen, through which the scene shows blurred and veiled."""
    cover = np.max([2 * _random_spot(size, 0.04, 0.25, rng) for _ in range(rng.integers(1, 4))], axis=0).clip(0, 1)
    blur, veil, shade = rng.uniform(1.5, 5), rng.uniform(0, 0.4), rng.uniform(0, 255)
    return lambda luma, index: luma + cover * (cv2.GaussianBlur(luma, (0, 0), blur) * (1 - veil) + veil * shade - luma)


def _spot(size: Size, centre: Plane, radii: Plane) -> Plane:
    x, y = (np.exp(-(((np.arange(n) - c) / r) ** 2)) for n, c, r in zip(size, centre, radii, strict=True))
    return np.outer(y.astype(np.float32), x.astype(np.float32))


def _random_spot(size: Size, smallest: float, largest: float, rng: np.random.Generator) -> Plane:
    return _spot(size, rng.random(2) * size, rng.uniform(smallest, largest, 2) * min(size))


def _flicker(size: Size, rng: np.random.Generator) -> Effect:
    """A lamp that beats against the frame rate or blinks, and may burn out its middle."""
    lamp, depth = _random_spot(size, 0.04, 0.35, rng), rng.uniform(6, 70)
    base, speed, blinks = rng.choice([0, 60, 300]), rng.uniform(0.1, math.pi), rng.random() < 0.4

    def effect(luma: Plane, index: int) -> Plane:
        wave = math.sin(speed * index)
        return luma + lamp * np.float32(base + depth * (wave > 0 if blinks else wave))

    return effect


def _glare(size: Size, rng: np.random.Generator) -> Effect:
    """Headlights that swell, drift and fade."""
    home, drift = rng.random(2) * size, rng.normal(0, 0.3, 2) * size
    radii, power = rng.uniform(0.06, 0.35, 2) * min(size), rng.uniform(60, 500)
    speed, phase = rng.uniform(0.03, 0.12), rng.uniform(0, 2 * math.pi)

    def effect(luma: Plane, index: int) -> Plane:
        angle = speed * index + phase
        glow = _spot(size, home + drift * math.cos(angle), radii)
        return luma + glow * np.float32(power * max(0, math.sin(angle)) ** 2)

    return effect


def _exposure(size: Size, rng: np.random.Generator) -> Effect:
    """Automatic exposure that hunts, in steps or smoothly."""
    depth, speed, phase = rng.uniform(0.02, 0.2), rng.uniform(0.04, 0.15), rng.uniform(0, 2 * math.pi)
    sharpness = rng.choice([1, 4, 100])
    return lambda luma, index: luma * (1 + depth * math.tanh(sharpness * math.sin(speed * index + phase)))


def _ripple(size: Size, rng: np.random.Generator) -> Effect:
    """Water or foliage: a patch that wobbles and glitters."""
    patch = np.clip(4 * _random_spot(size, 0.15, 0.6, rng) - 1, 0, 1)
    cells = np.maximum(2, np.array(size[::-1]) / rng.uniform([3, 6], [12, 24])).astype(int)
    fields = [cv2.resize(field, size, interpolation=cv2.INTER_CUBIC) for field in rng.normal(size=(4, *cells))]
    waves = (np.array(fields) * patch).astype(np.float32)
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size))
    reach, glitter, speed = rng.uniform(0.3, 2), rng.uniform(0, 8), rng.uniform(0.15, 0.9)

    def effect(luma: Plane, index: int) -> Plane:
        across = waves[0] * math.sin(speed * index) + waves[1] * math.cos(speed * index)
        down = waves[2] * math.sin(0.73 * speed * index) + waves[3] * math.cos(0.73 * speed * index)
        moved = cv2.remap(luma, x + reach * across, y + reach * down, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        return np.asarray(moved + glitter * down)

    return effect


def _clock(size: Size, rng: np.random.Generator) -> Effect:
    """A recorder's time stamp, often on a bar of its own."""
    height = rng.uniform(0.35, 0.9) * max(1, size[1] / 480)
    x, y = int(rng.uniform(0, 0.5) * size[0]), int(rng.uniform(0.08, 1) * size[1])
    offset, period, on_bar = int(rng.integers(80_000)), int(rng.choice([1, 10, 25])), rng.random() < 0.5

    def effect(luma: Plane, index: int) -> Plane:
        now = offset + index // period
        ink = np.zeros(luma.shape, np.uint8)
        text = f"CAM 2  {now // 3600 % 24:02}:{now // 60 % 60:02}:{now % 60:02}"
        cv2.putText(ink, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, height, 255)
        if on_bar:
            luma[max(0, y - int(28 * height)) : y + 5, x : x + int(290 * height)] = 0
        return np.asarray(np.maximum(luma, ink))

    return effect


NUISANCES = (_ripple, _flicker, _glare, _exposure, _clock)

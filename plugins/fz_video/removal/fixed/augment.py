"""Innocent events, added to both twins of a crop as it is drawn, so that the network learns to pass over them."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fz_video.removal.cells import CELL
from fz_video.removal.fixed.examples import Clip


def augment(twins: Clip, mask: Clip, frames: int, rng: np.random.Generator) -> tuple[Clip, Clip]:
    """Vary (2, any frames, side, side) twins and their (any frames, rows, columns) mask, and give `frames` of each."""
    order = _timing(len(mask), frames, rng)
    twins, mask = twins[:, order], mask[order]
    for axis, chance in ((-1, 0.5), (-2, 0.2)):
        if rng.random() < chance:
            twins, mask = np.flip(twins, axis), np.flip(mask, axis)
    if rng.random() < 0.2:
        twins, mask = twins.swapaxes(-1, -2), mask.swapaxes(-1, -2)
    twins, mask = np.ascontiguousarray(twins), mask.copy()
    if rng.random() < 0.03:  # a cut to another view
        cut = rng.integers(len(mask))
        twins[:, cut:], mask[cut:] = twins[:, cut:, ::-1, ::-1], mask[cut:, ::-1, ::-1]
    if rng.random() < 0.15:
        _occlude(twins, mask, rng)
    chances = {_tone: 0.25, _lights: 0.2, _glints: 0.12, _shake: 0.1, _caption: 0.08}
    for effect, chance in chances.items():
        if rng.random() < chance:
            twins = effect(twins, rng)
    return twins, mask


def _timing(stored: int, frames: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Which frame to show when: as filmed, backwards, in large or uneven steps, with repeats, a freeze or a cut."""
    steps, draw = np.ones(frames), rng.random()
    if draw < 0.12:
        steps *= rng.choice([2, 2, 3, 4])
    elif draw < 0.18:  # a recorder that drops frames
        steps = rng.choice([0.0, 1, 1, 1, 2, 3, 5], frames)
    elif draw < 0.26:  # repeats that the cadence missed
        steps /= rng.choice([1.2, 1.2, 1.5, 2, 2.5, 4])
    at = rng.integers(1, frames)
    if rng.random() < 0.07:
        frozen = steps[at : at + rng.integers(2, frames // 2 + 3)]
        lost, frozen[:] = frozen.sum(), 0
        frozen[-1] = lost * rng.integers(2)  # the picture either catches up or goes on from where it stood
    elif rng.random() < 0.05:
        steps[at] = rng.integers(6, stored // 2 + 7)
    order = np.cumsum(steps).astype(np.intp)
    order += rng.integers(max(stored - order[-1], 1))
    order = stored - 1 - abs(order % (2 * stored - 2) - (stored - 1))  # beyond the end, time runs back
    return order[::-1] if rng.random() < 0.2 else order


def _occlude(twins: Clip, mask: Clip, rng: np.random.Generator) -> None:
    """Leaves or pillars in the foreground, behind which movers vanish by right; made of the scene turned round."""
    side, cells = twins.shape[-1], mask.shape[-1]
    field = rng.random(rng.integers(2, 14, 2), np.float32)
    field = np.asarray(cv2.resize(field, (side, side), interpolation=cv2.INTER_CUBIC), np.float32)
    front = field > np.quantile(field, rng.uniform(0.6, 0.9))
    np.copyto(twins, np.rot90(twins[1], axes=(1, 2)).copy(), where=front)
    mask[:] = mask * (1 - front.reshape(cells, CELL, cells, CELL).mean((1, 3)))


def _tone(twins: Clip, rng: np.random.Generator) -> Clip:
    """Another tone curve, mostly towards night: dark middle tones under burnt-out highlights."""
    curve = (np.arange(256) / rng.uniform(170, 270)) ** rng.uniform(0.7, 2.6) * 255 + rng.uniform(0, 25)
    return np.asarray(cv2.LUT(twins.ravel(), curve.clip(0, 255).astype(np.uint8)), np.uint8).reshape(twins.shape)


def _pulse(frames: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """A lamp's output over time, from 0 to 1: swelling, switched, or trembling."""
    time = np.arange(frames)
    swell = np.exp(-(((time - rng.uniform(0, frames)) / rng.uniform(5, 40)) ** 2))
    wave = np.sin(rng.uniform(0.1, np.pi) * time + rng.uniform(0, 6))
    shapes = swell, swell, swell * (0.8 + 0.2 * wave), swell > 0.5, wave > 0, 0.5 + wave / 2, rng.random(frames)
    return np.asarray(shapes[rng.integers(len(shapes))], np.float32)


def _lights(twins: Clip, rng: np.random.Generator) -> Clip:
    """Pools of light or shadow that travel over the scene, and lamps with their haloes."""
    _, frames, side, _ = twins.shape
    lit, places = twins.astype(np.float32), np.arange(side, dtype=np.float32)
    for _ in range(rng.integers(1, 4)):
        path = np.linspace(0, rng.normal(0, side / 2, 2) * rng.integers(2), frames) + rng.uniform(0, side, 2)
        radii = np.exp(rng.uniform(1.2, 4)) * rng.uniform(0.5, 2, 2)
        y, x = (1 / (1 + ((places - path[:, [i]]) / radii[i]) ** 2) ** 2 for i in (0, 1))
        pool = (y * _pulse(frames, rng)[:, None]).astype(np.float32)[:, :, None] * x.astype(np.float32)[:, None]
        if rng.random() < 0.5:
            lit *= 1 + pool * rng.uniform(-0.6, 2)
        else:
            lit += pool * float(np.exp(rng.uniform(3, 6.5)))
    return _rounded(lit)


def _glints(twins: Clip, rng: np.random.Generator) -> Clip:
    """Shiny edges, which catch a light that is out of view."""
    still = twins[1, 0].astype(np.float32)
    ridges = still - cv2.blur(still, (15, 15))
    shine = cv2.GaussianBlur((ridges > np.quantile(ridges, rng.uniform(0.95, 0.998))).astype(np.float32), (0, 0), 1.5)
    return _rounded(twins + _pulse(twins.shape[1], rng)[:, None, None] * shine * rng.uniform(20, 250))


def _shake(twins: Clip, rng: np.random.Generator) -> Clip:
    """A mast in the wind."""
    _, frames, side, _ = twins.shape
    sway = np.sin(np.arange(frames)[:, None] * rng.uniform(0.05, 1.5, 2)) * _pulse(frames, rng)[:, None]
    for time, shift in enumerate(sway * rng.uniform(0.1, 2)):
        for twin in twins:
            move = np.column_stack([np.eye(2), shift])
            twin[time] = cv2.warpAffine(twin[time], move, (side, side), None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
    return twins


def _caption(twins: Clip, rng: np.random.Generator) -> Clip:
    """Lettering that comes and goes, with or without a panel behind it."""
    _, frames, side, _ = twins.shape
    shown = slice(*sorted(rng.integers(frames + 1, size=2)))
    x, y, size, level = int(rng.integers(side // 2)), int(rng.integers(side)), rng.uniform(0.4, 1.2), rng.integers(2)
    ink = np.zeros((side, side), np.uint8)
    cv2.putText(ink, "".join(map(chr, rng.integers(48, 91, 9))), (x, y), cv2.FONT_HERSHEY_SIMPLEX, size, 255, 2)
    if rng.random() < 0.5:
        twins[:, shown, max(y - int(30 * size), 0) : y + 6, x:] = 240 - 225 * level
    twins[:, shown, ink > 127] = 255 * level
    return twins


def _rounded(values: NDArray[np.floating]) -> Clip:
    return (values + 0.5).clip(0, 255).astype(np.uint8)

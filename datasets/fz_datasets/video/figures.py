"""Twins from any camera, in which the outline of a made-up figure is filled along the flow."""

import cv2
import numpy as np

from fz_datasets.video.camera import Camera
from fz_datasets.video.edits import Twins, blend
from fz_datasets.video.footage import Footage, Picture, Plane
from fz_datasets.video.plugin import ForgeOptions, Kind
from fz_datasets.video.propagation import dense_flows, draw_inpainter, inpaint
from fz_datasets.video.tracks import Track

_RADII = (0.1, 0.3)  # of the body, as shares of the frame's shorter side
_SPEEDS = (0.004, 0.045)  # of a figure that moves, in shorter sides a frame
_MOST_FEATHER = 2.0  # pixels; these tools paste their fill with a hard edge


def make_filled(footage: Footage, kind: Kind, options: ForgeOptions, rng: np.random.Generator) -> Twins | None:
    """`flow` for a figure that moves, `erase` for one that stays with the ground throughout. None if it leaves."""
    frames = min(options.frames, len(footage.pictures))
    start = int(rng.integers(len(footage.pictures) - frames + 1))
    camera = Camera(footage, _textured_place(footage.pictures[start][0], rng), options, rng)
    authentic = [camera.picture(index) for index in range(start, start + frames)]
    flows = dense_flows([luma for luma, _ in authentic])
    path = _path_of_ground(flows, camera.size, rng) if kind == "erase" else _own_path(frames, camera.size, rng)
    track = Track(0, _figure(path, camera.size, kind == "flow", rng))
    if not track.shapes.any(axis=(1, 2)).all():
        return None
    stacked = [np.dstack([luma, cv2.resize(chroma, camera.size)]) for luma, chroma in authentic]
    fills = inpaint(stacked, track.shapes, flows, draw_inpainter(rng), int(rng.integers(2**32)))
    if kind == "flow" and rng.random() >= options.whole:
        track = track.shortened(frames * 3 // 4, rng)
    forged, mask = list(authentic), np.zeros((frames, *camera.size[::-1]), bool)
    feather = min(rng.uniform(*options.feather), _MOST_FEATHER) * rng.integers(2)
    for at, shape in zip(track.frames, track.shapes, strict=True):
        forged[at], mask[at] = blend(authentic[at], _picture(fills[at]), shape, feather), shape
    return Twins(authentic, forged, mask)


def _textured_place(luma: Plane, rng: np.random.Generator) -> Plane:
    """Its x and y as shares of the sides; seldom in a clear sky, where a fill changes nothing."""
    edges = np.abs(cv2.Laplacian(cv2.resize(luma, (64, 64), interpolation=cv2.INTER_AREA), cv2.CV_64F))
    appeal = np.sqrt(cv2.blur(edges, (9, 9))).ravel() + 0.1
    row, column = divmod(rng.choice(appeal.size, p=appeal / appeal.sum()), 64)
    return np.array([column / 64, row / 64])


def _own_path(frames: int, size: tuple[int, int], rng: np.random.Generator) -> Plane:
    """(frames, 2) places that swing about the middle of the view, as those of someone whom the camera follows."""
    speed, sway = min(size) * rng.uniform(*_SPEEDS) * np.array([1, 0.4]), np.array(size) * rng.uniform(0.15, 0.35, 2)
    turns = (np.arange(frames) - frames / 2)[:, None] * speed / sway + rng.normal(0, 0.6, 2) + np.pi * rng.integers(2)
    return np.asarray(np.array(size) / 2 + sway * np.sin(turns))


def _path_of_ground(flows: list[Plane], size: tuple[int, int], rng: np.random.Generator) -> Plane:
    places = [np.array(size) * rng.uniform(0.3, 0.7, 2)]
    for flow in flows[1:]:
        x, y = np.clip(places[-1] / 2, 0, np.array(flow.shape[1::-1]) - 1).astype(int)
        places.append(places[-1] - flow[max(y - 8, 0) : y + 9, max(x - 8, 0) : x + 9].mean((0, 1)))
    return np.array(places)


def _figure(path: Plane, size: tuple[int, int], walks: bool, rng: np.random.Generator) -> Plane:
    """(frames, H, W) uint8: a body with a few limbs, which swing if it walks."""
    radius, tilt = min(size) * rng.uniform(*_RADII), rng.uniform(0, 180)
    axes = (2 * radius * np.array([1, rng.uniform(0.35, 0.9)])).tolist()
    limbs = rng.uniform([0, 0.9, 0.25, 0.1], [2 * np.pi, 1.7, 0.6, 0.5], (rng.integers(6), 4))
    shapes = np.zeros((len(path), *size[::-1]), np.uint8)
    for time, (shape, centre) in enumerate(zip(shapes, path, strict=True)):
        cv2.ellipse(shape, (centre.tolist(), axes, tilt), 1, cv2.FILLED)
        for rest, length, thickness, pace in limbs:
            angle = rest + walks * 0.5 * np.sin(pace * time)
            tip = centre + radius * length * np.array([np.cos(angle), np.sin(angle)])
            cv2.line(shape, centre.astype(int).tolist(), tip.astype(int).tolist(), 1, max(int(radius * thickness), 1))
    return shapes


def _picture(stacked: Plane) -> Picture:
    return stacked[..., 0].copy(), cv2.resize(stacked[..., 1:], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

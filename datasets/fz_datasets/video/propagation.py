"""Fills a hole in a clip as flow-guided inpainters do: real pixels are carried along the flow, and the rest invented.

It imitates the steps of ProPainter (Zhou, Li, Chan and Loy 2023) and its kin with plain image processing.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from fz_datasets.video.footage import Plane

_UNSEEN = 1000.0  # the age, in frames, of a pixel that no frame has shown
_FLOW_MARGIN = np.ones((5, 5), np.uint8)  # at half size; the flow next to an object is dragged along by it


@dataclass(frozen=True)
class Inpainter:
    """The habits of one tool.

    Attributes
    ----------
    reach : frames over which it carries a pixel
    interpolation : how it resamples a pixel at each step, as an OpenCV flag
    flow_noise : pixels by which its completed flow errs in each frame
    reduction : the factor by which it works smaller than the frame
    veil : the share of what it invents that it mixes even into carried pixels
    memory : the share of an invention that it takes over from the frame before
    texture : the share of detail from elsewhere that it lays over an invention
    weave : grey levels of the regular pattern that its decoder leaves
    drift : grey levels by which its fill is too bright or too dark
    """

    reach: int
    interpolation: int
    flow_noise: float
    reduction: float
    veil: float
    memory: float
    texture: float
    weave: float
    drift: float


def draw_inpainter(rng: np.random.Generator) -> Inpainter:
    def sometimes(chance: float, low: float, high: float) -> float:
        return rng.uniform(low, high) if rng.random() < chance else 0

    return Inpainter(
        reach=int(rng.choice([2, 5, 10, 100, 100, 100])),
        interpolation=int(rng.choice([cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_LINEAR, cv2.INTER_CUBIC])),
        flow_noise=sometimes(0.6, 0, 0.6),
        reduction=1 + sometimes(0.6, 0.1, 2),
        veil=sometimes(0.4, 0, 0.6),
        memory=sometimes(0.8, 0.4, 1),
        texture=sometimes(0.6, 0.1, 0.7),
        weave=sometimes(0.5, 0.3, 3),
        drift=sometimes(0.6, -4, 4),
    )


def dense_flows(lumas: list[Plane]) -> list[Plane]:
    """For each frame, (H / 2, W / 2, 2): the way in whole pixels to where its pixels were in the frame before."""
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    dis.setFinestScale(0)
    size = max(lumas[0].shape[1] // 2, 16), max(lumas[0].shape[0] // 2, 16)
    halves = [cv2.resize(luma, size, interpolation=cv2.INTER_AREA) for luma in lumas]
    pairs = zip(halves, [halves[0], *halves[:-1]], strict=True)
    return [2 * dis.calc(now, before, None) for now, before in pairs]  # type: ignore[call-overload]


def inpaint(frames: list[Plane], holes: Plane, flows: list[Plane], tool: Inpainter, seed: int) -> list[Plane]:
    """What the tool would put into the (T, H, W) `holes` of (H, W, 3) uint8 frames, whose luma comes first."""
    rng = np.random.default_rng(seed)
    pairs = zip(flows, holes, [holes[0], *holes[:-1]], strict=True)
    back = [_completed(flow, hole | earlier, tool.flow_noise, rng) for flow, hole, earlier in pairs]
    # Within a hole the flow is smooth, so the way to the next frame is the way back from it, reversed.
    ahead = [-flow for flow in (*back[1:], back[-1])]
    from_past = _carried(frames, holes, back, tool)
    from_future = _carried(frames[::-1], holes[::-1], ahead[::-1], tool)[::-1]
    height, width = holes.shape[1:]
    weave, lent = _weave(height, width, rng) * np.float32(tool.weave), rng.integers((height, width)).tolist()
    detail = np.roll(frames[0] - cv2.GaussianBlur(frames[0].astype(np.float32), (0, 0), 3), lent, (0, 1))
    detail *= np.roll(1 - holes[0], lent, (0, 1))[..., None] * np.float32(tool.texture)
    fills, invented = [], None
    for hole, flow, (past, past_age), (future, future_age) in zip(holes, back, from_past, from_future, strict=True):
        nearness = (future_age + 0.5) ** 2 / ((future_age + 0.5) ** 2 + (past_age + 0.5) ** 2)
        carried = cv2.blendLinear(past, future, nearness, 1 - nearness)
        seen = (np.minimum(past_age, future_age) <= tool.reach).astype(np.float32)
        detail = _pulled(detail, flow, cv2.INTER_NEAREST)
        trust = cv2.blur(seen, (7, 7)) * seen * np.float32(1 - tool.veil)
        fresh = spread(carried, seen * (1 - hole) if tool.veil else seen)
        invented = fresh if invented is None else fresh + tool.memory * (_pulled(invented, flow) - fresh)
        fill: Plane = cv2.blendLinear(carried, invented + detail, trust, 1 - trust)
        fill[..., 0] += weave * (1.3 - trust) + tool.drift * rng.uniform(0.7, 1.3)
        fills.append(_reduced(cv2.convertScaleAbs(np.maximum(fill, 0)), tool.reduction))
    return fills


def spread(values: Plane, known: Plane) -> Plane:
    """(H, W, channels) float32 with what is not `known`, (H, W) from 0 to 1, filled smoothly from what is."""
    height, width = known.shape
    if min(height, width) <= 2:
        return np.broadcast_to(np.tensordot(known, values, 2) / max(known.sum(), 1e-6), values.shape).astype(np.float32)
    weight = cv2.pyrDown(known)
    means = cv2.pyrDown(values * known[..., None]) / np.maximum(weight, 1e-6)[..., None]
    coarse = cv2.pyrUp(spread(means, np.minimum(10 * weight, 1)), dstsize=(width, height))
    return cv2.blendLinear(values, coarse, known, 1 - known)


def _completed(flow: Plane, hole: Plane, noise: float, rng: np.random.Generator) -> Plane:
    """The flow at the hole's size, and guessed within it from the flow around."""
    size = flow.shape[1], flow.shape[0]
    known = (1 - cv2.dilate(cv2.resize(hole, size, interpolation=cv2.INTER_NEAREST), _FLOW_MARGIN)).astype(np.float32)
    guessed = spread(flow, known)
    error = cv2.resize(rng.normal(0, noise, (6, 6, 2)).astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
    return cv2.resize(guessed + error, hole.shape[::-1])


def _carried(frames: list[Plane], holes: Plane, flows: list[Plane], tool: Inpainter) -> list[tuple[Plane, Plane]]:
    """Each frame with its hole filled from the one before it, and how many frames ago each pixel was seen."""
    filled: list[tuple[Plane, Plane]] = [
        (np.full(frames[0].shape, 128, np.float32), np.full(holes[0].shape, _UNSEEN, np.float32))
    ]
    for frame, hole, flow in zip(frames, holes, flows, strict=True):
        pixels, age = filled[-1]
        pixels = cv2.copyTo(frame.astype(np.float32), 1 - hole, _pulled(pixels, flow, tool.interpolation))
        filled.append((pixels, (_pulled(age, flow, cv2.INTER_NEAREST) + 1) * hole))
    return filled[1:]


def _pulled(plane: Plane, flow: Plane, interpolation: int = cv2.INTER_LINEAR) -> Plane:
    return cv2.remap(plane, flow, None, interpolation | cv2.WARP_RELATIVE_MAP, None, cv2.BORDER_REPLICATE)


def _weave(height: int, width: int, rng: np.random.Generator) -> Plane:
    """A tile of a few pixels, repeated: what a network that decodes patch by patch leaves."""
    side = int(rng.choice([4, 6, 8, 12, 12]))
    tile = rng.standard_normal((side, side), np.float32)
    tile = np.sum([np.roll(tile, shift, (0, 1)) for shift in np.ndindex(2, int(rng.integers(1, 4)))], 0)
    return np.tile((tile - tile.mean()) / tile.std(), (height // side + 1, width // side + 1))[:height, :width]


def _reduced(picture: Plane, factor: float) -> Plane:
    small = cv2.resize(picture, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, picture.shape[1::-1])

"""A page being rendered, which keeps its labels in step with its pixels."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

import fz
from fz_copymove.layout.architecture import GROUND
from fz_copymove.layout.training.dice import Colour
from fz_copymove.shared.arrays import Bytes

UNKNOWN = 255  # a label that the loss passes over
KIND, MARK, NUMBER = range(3)  # the planes of `Canvas.labels`
VISIBLE = 50  # of 255; a sprite's fainter fringe is not labelled


@dataclass(frozen=True)
class Content:
    """What a camera or scanner made. `marks` is 0 where it is known that nothing is drawn on it, else `UNKNOWN`."""

    pixels: Bytes
    kind: int
    marks: Bytes | int = 0


@dataclass
class Canvas:
    """`labels` is (H, W, 3): the kind of each pixel, whether it is drawn, and the number of its panel, or 0."""

    pixels: Bytes
    labels: Bytes
    panels: int = 0

    @classmethod
    def blank(cls, width: int, height: int, colour: Colour) -> Self:
        return cls(filled(width, height, colour), np.zeros((height, width, 3), np.uint8))

    @property
    def box(self) -> fz.Box:
        return 0, 0, self.pixels.shape[1], self.pixels.shape[0]

    def place(self, content: Content, x: int, y: int, outline: Bytes | None = None) -> None:
        """Add a panel, cut to the opacities in `outline`."""
        self.panels = self.panels % (UNKNOWN - 1) + 1
        labels = filled(content.pixels.shape[1], content.pixels.shape[0], (content.kind, 0, self.panels))
        labels[..., MARK] = content.marks
        self._lay(content.pixels, outline, x, y, labels)

    def back(self, pixels: Bytes, x: int, y: int, outline: Bytes | None = None) -> None:
        """Add a bar, button, chart or fill: no panel, whatever was there before."""
        self._lay(pixels, outline, x, y, filled(pixels.shape[1], pixels.shape[0], (GROUND, UNKNOWN, 0)))

    def draw(self, paint: Bytes | Colour, shape: Bytes, x: int, y: int, opacity: float = 1) -> None:
        """Draw over whatever is there. `shape` holds opacities, and `paint` one colour or a picture of its size."""
        pixels = filled(shape.shape[1], shape.shape[0], paint) if isinstance(paint, tuple) else paint
        if overlap := self._overlap(shape, x, y):
            here, there = overlap
            _blend(self.pixels[here], pixels[there], shape[there], opacity)
            # Grown by a pixel, so that a hairline is still there in the network's cells.
            self.labels[here][..., MARK][cv2.dilate(shape[there], np.ones((3, 3), np.uint8)) > VISIBLE] = 1

    def _lay(self, pixels: Bytes, outline: Bytes | None, x: int, y: int, labels: Bytes) -> None:
        if overlap := self._overlap(pixels, x, y):
            here, there = overlap
            if outline is None:
                self.pixels[here], self.labels[here] = pixels[there], labels[there]
            else:
                _blend(self.pixels[here], pixels[there], outline[there], 1)
                self.labels[here] = cv2.copyTo(labels[there], outline[there] >> 7, self.labels[here].copy())

    def _overlap(self, sprite: Bytes, x: int, y: int) -> tuple[tuple[slice, slice], tuple[slice, slice]] | None:
        left, top = max(x, 0), max(y, 0)
        right, bottom = min(x + sprite.shape[1], self.box[2]), min(y + sprite.shape[0], self.box[3])
        if right <= left or bottom <= top:
            return None
        return np.s_[top:bottom, left:right], np.s_[top - y : bottom - y, left - x : right - x]


def _blend(under: Bytes, over: Bytes, shape: Bytes, opacity: float) -> None:
    weight = shape * np.float32(opacity / 255)
    under[:] = cv2.blendLinear(over, under, weight, 1 - weight)


def filled(width: int, height: int, colour: Colour) -> Bytes:
    return np.asarray(cv2.repeat(np.array([[colour]], np.uint8), max(height, 1), max(width, 1)), np.uint8)


def resized(pixels: Bytes, width: float, height: float) -> Bytes:
    interpolation = cv2.INTER_AREA if width < 0.7 * pixels.shape[1] else cv2.INTER_CUBIC
    size = max(1, round(width)), max(1, round(height))
    return np.asarray(cv2.resize(pixels, size, interpolation=interpolation), np.uint8)


def rounded(width: int, height: int, radius: int = 0) -> Bytes:
    """The opacities of a rectangle with round corners."""
    width, height = max(width, 1), max(height, 1)
    shape, radius = np.full((height, width), 255, np.uint8), min(radius, width // 2, height // 2)
    if radius:
        inwards = np.arange(radius, 0, -1) - 0.5
        corner = 255 * np.clip(radius + 0.5 - np.hypot(inwards, inwards[:, None]), 0, 1)
        for view in (shape, shape[::-1], shape[:, ::-1], shape[::-1, ::-1]):
            view[:radius, :radius] = corner
    return shape


def ring(width: int, height: int, thickness: int, radius: int = 0) -> Bytes:
    """The opacities of a frame whose outer size is given."""
    shape = rounded(width, height, radius)
    if min(width, height) > 2 * thickness:
        hole = rounded(width - 2 * thickness, height - 2 * thickness, max(0, radius - thickness))
        inner = np.s_[thickness:-thickness, thickness:-thickness]
        shape[inner] = np.minimum(shape[inner], ~hole)
    return shape


def turned(sprite: Bytes, degrees: float) -> Bytes:
    """A sprite turned anticlockwise, on a ground of 0 that is large enough for it."""
    size = np.array(sprite.shape[1::-1])
    linear = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2]
    extent = np.ceil(np.abs(linear) @ size).astype(int)
    matrix = np.column_stack([linear, (extent - linear @ size) / 2])
    return np.asarray(cv2.warpAffine(sprite, matrix, extent.tolist()), np.uint8)


def to_bytes(values: np.typing.ArrayLike) -> Bytes:
    return np.asarray(np.clip(np.add(values, 0.5), 0, 255), np.uint8)


def through_jpeg(pixels: Bytes, quality: int) -> Bytes:
    encoded = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB), np.uint8)

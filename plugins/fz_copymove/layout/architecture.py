"""The layout network as a table, which both training (torch) and detection (OpenCV) build from."""

from dataclasses import dataclass

import cv2
import numpy as np

from fz_copymove.shared.arrays import Bytes, Floats

GROUND, PHOTO, BLOT, PAPER = KINDS = range(4)  # output planes, of which one holds at each place
DRAWN, EDGE = 4, 5  # further planes: something was drawn here; a panel ends here
PLANES = 6
INPUTS = 4
CELL = 2  # input pixels along the side of an output cell
SUBCELLS = 2  # output cells along the side of one of the last layer's
COARSEST = 32  # input pixels along the side of a cell of the deepest layer; sides must be multiples of it
FAINT = 6  # grey levels; enough to hold a camera's noise and a pale watermark, and little of an edge
NORM_EPSILON = 1e-5  # torch's default for batch normalisation


@dataclass(frozen=True)
class Layer:
    """A convolution, batch normalisation and ReLU. With `joins`, the result is doubled and added to that layer's."""

    channels: int
    kernel: int = 3
    stride: int = 1
    dilation: int = 1
    joins: int | None = None

    @property
    def padding(self) -> int:
        return self.dilation * ((self.kernel - 1) // 2)


# A U-Net of about 3,000 multiplications a pixel, which sees some 200 pixels each way. A 1×1 convolution follows it.
LAYERS = (
    Layer(16, kernel=4, stride=2),
    Layer(32, stride=2),
    Layer(32),
    Layer(48, stride=2),
    Layer(48),
    Layer(64, stride=2),
    Layer(64),
    Layer(64, stride=2),
    Layer(64, dilation=2),
    Layer(64, dilation=2),
    Layer(64, joins=6),
    Layer(48, joins=4),
    Layer(32, joins=2),
    Layer(32),
)


def input_planes(pixels: Bytes) -> Floats:
    """(H, W, 3) RGB to (INPUTS, H, W): the colours, and the faint detail by which a flat fill differs from a sky."""
    planes = np.empty((INPUTS, *pixels.shape[:2]), np.float32)
    planes[:3] = cv2.split(pixels)
    grey = cv2.addWeighted(planes[0], 0.35, planes[1], 0.65, 0)
    planes[3] = np.clip(grey - cv2.blur(grey, (5, 5)), -FAINT, FAINT) * np.float32(2 / FAINT)
    planes[:3] -= 128
    planes[:3] /= 64
    return planes

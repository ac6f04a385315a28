"""Marks regions on pixels, and encodes pictures with settings that favour speed."""

from collections.abc import Iterable, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fz.media.pixels import Pixels
from fz.report.views import colour
from fz.report.words import ROLE_LABELS
from fz.results import Area, Box, Region

Mark = tuple[int, Region]
"""A region with the number of its finding."""

SKETCH_SIZE = (56, 44)  # a terminal cell shows two pixels, one above the other
EXAMINED = (0, 190, 90)
FONT = cv2.FONT_HERSHEY_SIMPLEX


def png(pixels: NDArray[Any]) -> bytes:
    return _encoded(".png", pixels, [])  # OpenCV's defaults are its fastest


def jpeg(pixels: NDArray[Any], quality: int = 80) -> bytes:
    return _encoded(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])


def _encoded(extension: str, pixels: NDArray[Any], settings: list[int]) -> bytes:
    ordered = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    done, data = cv2.imencode(extension, ordered, settings)
    if not done:
        raise ValueError(f"a picture of shape {pixels.shape} cannot be stored as {extension}")
    return data.tobytes()


def fitted(pixels: Pixels, width: int, height: int, *, enlarge: bool = False) -> Pixels:
    """Scaled to fit, keeping its shape. Enlarging invents no detail: pixels become squares."""
    scale = min(width / pixels.shape[1], height / pixels.shape[0])
    if scale >= 1 and not enlarge:
        return pixels
    size = max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale))
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_NEAREST_EXACT
    return np.asarray(cv2.resize(pixels, size, interpolation=method), np.uint8)


def enlarged(pixels: Pixels, size: tuple[int, int], box: Box | None, ink: tuple[int, int, int]) -> Pixels:
    """A copy that fills `size`, with any box outlined after scaling, so that the line is thin and hides little."""
    canvas = fitted(np.ascontiguousarray(pixels), *size, enlarge=True).copy()
    if box:
        x, y, width, height = np.rint(np.multiply(box, canvas.shape[1] / pixels.shape[1])).astype(int).tolist()
        cv2.rectangle(canvas, (x, y), (x + width - 1, y + height - 1), ink, 2)
    return canvas


def tinted(pixels: Pixels, labels: Pixels, numbers: list[int], strength: float = 0.4) -> Pixels:
    """A copy in which the pixels labelled k have the colour of finding `numbers[k - 1]`."""
    palette = np.array([(0, 0, 0), *map(colour, numbers)], np.float32) * strength
    out = pixels.copy()
    for top in range(0, len(out), 256):  # in bands, to spare memory on a huge picture
        band, own = out[top : top + 256], labels[top : top + 256]
        where = np.nonzero(own)
        band[where] = band[where] * np.float32(1 - strength) + palette[own[where]]
    return out


def draw_boxes(canvas: Pixels, marks: Iterable[Mark]) -> Pixels:
    """Outline and name each region, in place, with lines that stay visible when the picture is scaled to a page."""
    unit = max(1.0, max(canvas.shape[:2]) / 700)
    for number, region in marks:
        x, y, width, height = region.box
        cv2.rectangle(canvas, (x, y), (x + width - 1, y + height - 1), colour(number), round(1.5 * unit))
        draw_tag(canvas, f"{number} {ROLE_LABELS[region.role]}", (x, y), colour(number), unit)
    return canvas


def draw_areas(canvas: Pixels, areas: Sequence[Area]) -> Pixels:
    """Dim, in place, what was not examined, and outline what was."""
    examined = np.full(canvas.shape[:2], not any(area.examined for area in areas))
    for area in sorted(areas, key=lambda area: -area.box[2] * area.box[3]):  # the smaller lies on the larger
        x, y, width, height = area.box
        examined[y : y + height, x : x + width] = area.examined
    canvas[~examined] = canvas[~examined] // 3 + 70
    for x, y, width, height in (area.box for area in areas if area.examined):
        cv2.rectangle(canvas, (x, y), (x + width - 1, y + height - 1), EXAMINED, 2)
    return canvas


def draw_tag(canvas: Pixels, text: str, corner: tuple[int, int], fill: tuple[int, int, int], unit: float) -> None:
    """Black text on a patch whose lower left is `corner`, moved as needed to lie inside the picture."""
    scale, weight, margin = 0.45 * unit, max(1, round(unit)), round(3 * unit)
    (width, height), _ = cv2.getTextSize(text, FONT, scale, weight)
    x = max(0, min(corner[0], canvas.shape[1] - width - 2 * margin))
    y = max(corner[1], height + 2 * margin)
    cv2.rectangle(canvas, (x, y - height - 2 * margin), (x + width + 2 * margin, y), fill, cv2.FILLED)
    cv2.putText(canvas, text, (x + margin, y - margin), FONT, scale, (0, 0, 0), weight, cv2.LINE_AA)


def sketch(pixels: Pixels, marks: Iterable[Mark]) -> bytes:
    """The picture for a terminal, in dim greys: the boxes stand out, and 256 colours are enough."""
    step = max(1, min(pixels.shape[:2]) // 256)
    grey = fitted(np.ascontiguousarray(pixels[::step, ::step]), *SKETCH_SIZE).mean(axis=2, keepdims=True)
    small = np.repeat(0.8 * grey, 3, axis=2).astype(np.uint8)
    across, down = small.shape[1] / pixels.shape[1], small.shape[0] / pixels.shape[0]
    for number, region in marks:
        x, y, width, height = region.box
        corners = (int(x * across), int(y * down)), (int((x + width - 1) * across), int((y + height - 1) * down))
        cv2.rectangle(small, *corners, colour(number))
    return png(small)

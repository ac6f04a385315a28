"""What panels hold: cuts from real pictures, and simulated fluorescence and blots."""

import cv2
import numpy as np

from fz_copymove.layout.architecture import BLOT, PHOTO
from fz_copymove.layout.training.canvas import Content, resized, through_jpeg, to_bytes, turned
from fz_copymove.layout.training.dice import WHITE, Dice
from fz_copymove.layout.training.stock import Stock
from fz_copymove.shared.arrays import Bytes, Floats, blur


def photograph(stock: Stock, dice: Dice, width: int, height: int) -> Content:
    """A photograph in some other tone. It may hold a sign or a pasted piece, neither of which is an overlay."""
    pixels = _cut(Content(dice.choice(stock.photographs), PHOTO), dice, width, height, dice.uniform(0.45, 1)).pixels
    if min(width, height) > 100 and dice.chance(0.15):
        _add_sign(pixels, stock, dice)
    if min(width, height) > 100 and dice.chance(0.3):
        _add_copy(pixels, dice)
    if dice.chance(0.6):
        levels = (np.arange(256) / 255) ** dice.uniform(0.6, 1.6) * dice.uniform(200, 340) + dice.uniform(-30, 20)
        pixels = np.asarray(cv2.LUT(pixels, to_bytes(levels)), np.uint8)
    if dice.chance(0.3):
        mixing = np.full((3, 3), 1 / 3) if dice.chance(0.4) else np.eye(3)[dice.sample(range(3), 3)]
        pixels = np.asarray(cv2.transform(pixels, mixing), np.uint8)
    if dice.chance(0.25):  # a phone's sharpening and vivid colours
        soft = blur(pixels, 1.2) if dice.chance(0.6) else cv2.transform(pixels, np.full((3, 3), 1 / 3))
        more = dice.uniform(0.3, 1.2)
        pixels = np.asarray(cv2.addWeighted(pixels, 1 + more, soft, -more, 0), np.uint8)
    if dice.chance(0.08):
        pixels = to_bytes(pixels + dice.uniform(2, 12) * dice.noise(height, width)[..., None])
    return Content(pixels, PHOTO)


def _add_sign(pixels: Bytes, stock: Stock, dice: Dice) -> None:
    """Lettering that shares the scene's slant, light and softness."""
    height, width = pixels.shape[:2]
    line = stock.lettering.line(dice, dice.size(9, 30), width / 3)
    line = turned(line, dice.uniform(-25, 25))[: height // 2, : width // 2]
    x, y = dice.between(0, width - line.shape[1]), dice.between(0, height - len(line))
    under = pixels[y : y + len(line), x : x + line.shape[1]]
    ink = blur(line.astype(np.float32) / 255, dice.uniform(0.7, 1.3)) * (
        0.8 + 0.2 * dice.noise(len(line), line.shape[1], 6)
    )
    under[:] = to_bytes(under * (1 - ink[..., None] * np.divide(dice.colour((0, 0.6), (0.5, 0.9)), 255)))


def _add_copy(pixels: Bytes, dice: Dice) -> None:
    """A forger's rectangle, which must not be taken for a panel of its own."""
    height, width = pixels.shape[:2]
    w, h = dice.size(20, width / 3), dice.size(20, height / 3)
    (x, y), (to_x, to_y) = ((dice.between(0, width - w), dice.between(0, height - h)) for _ in range(2))
    pixels[to_y : to_y + h, to_x : to_x + w] = pixels[y : y + h, x : x + w].copy()


def _cut(source: Content, dice: Dice, width: int, height: int, share: float) -> Content:
    """A part of `source` in the given size, spanning `share` of the most that fits."""
    scale = share * min(source.pixels.shape[1] / width, len(source.pixels) / height)
    scale = max(scale, min(scale / share, 0.8))  # rather a wider view than a blurred one
    w, h = max(1, int(width * scale)), max(1, int(height * scale))
    x, y = dice.between(0, source.pixels.shape[1] - w), dice.between(0, len(source.pixels) - h)
    step = dice.choice([1, -1])

    def part(plane: Bytes) -> Bytes:
        return resized(plane[y : y + h, x : x + w], width, height)[:, ::step].copy()

    marks = source.marks if isinstance(source.marks, int) else (part(source.marks) > 0) * np.uint8(255)
    return Content(part(source.pixels), source.kind, marks)


def micrograph(stock: Stock, dice: Dice, width: int, height: int, series: int) -> Content:
    """Those of one `series` are of one sort and colour, as the panels of a grid are."""
    style = Dice(series)
    sort = style.choices(["published", "cells", "stain", "photograph"], [6 * bool(stock.panels[PHOTO]), 3, 2, 1])[0]
    source, tint, dark = style.random(), style.choice([WHITE, dice.colour((0.8, 1), (1, 1))]), style.chance(0.65)
    if sort == "published":
        panels = stock.panels[PHOTO]  # neighbours in the list are mostly from one figure
        chosen = panels[(int(source * len(panels)) + dice.between(0, 2)) % len(panels)]
        return _cut(chosen, dice, width, height, dice.uniform(0.6, 1))
    if sort == "photograph":
        return photograph(stock, dice, width, height)
    if sort == "cells":
        light = _cells(dice, width, height)
    else:
        grey = photograph(stock, dice, width, height).pixels[..., 1].astype(np.float32)
        light = np.maximum(grey - np.quantile(grey[::4, ::4], 0.9 * source), 0) * np.float32(1 + source)
    light += dice.uniform(0, 25) * source + dice.uniform(0, 4) * dice.noise(height, width)
    coloured = light[..., None] * (np.array(tint, np.float32) / 255)
    return Content(to_bytes(coloured if dark else 255 - 60 * source - 0.8 * coloured), PHOTO)


def _cells(dice: Dice, width: int, height: int) -> Floats:
    """Nuclei or specks that glow on black."""
    light, radius = np.zeros((height, width), np.float32), dice.size(1.5, min(width, height) / 5)
    for _ in range(dice.size(2, min(150, width * height / (12 * radius**2)))):
        centre, axes = (dice.between(0, width), dice.between(0, height)), [dice.size(radius, 2 * radius) for _ in "xy"]
        cv2.ellipse(light, centre, axes, dice.uniform(0, 180), 0, 360, dice.uniform(50, 260), cv2.FILLED)
    texture = 1 + dice.uniform(0.1, 0.4) * dice.noise(height, width, dice.uniform(1.5, 6))
    return blur(light, dice.uniform(0.8, 1.2 + radius / 8)) * texture


def blot(stock: Stock, dice: Dice, width: int, height: int, lanes: int) -> Content:
    if stock.panels[BLOT] and dice.chance(0.5):
        shapes = dice.choices(stock.panels[BLOT], k=5)
        source = min(shapes, key=lambda one: abs(np.log(one.pixels.shape[1] / len(one.pixels) * height / width))).pixels
        trim = min(2, (min(source.shape[:2]) - 1) // 2)  # its own frame
        inner = source[trim : len(source) - trim, trim : source.shape[1] - trim]
        pixels = resized(inner, width, height)[:: dice.choice([1, -1]), :: dice.choice([1, -1])]
        return Content(to_bytes(pixels * np.float32(dice.uniform(0.85, 1.15))), BLOT)
    ground = dice.choices([dice.uniform(150, 245), dice.uniform(240, 262), dice.uniform(90, 150)], [5, 3, 1])[0]
    grey = ground * np.exp(-_bands(dice, width, height, lanes))
    grey += dice.uniform(0, 6) * dice.noise(height, width, 40) + dice.uniform(0, 4) * dice.noise(height, width, 1.5)
    grey = 255 - grey if dice.chance(0.15) else grey
    tint = dice.colour((0, 0.25), (1, 1)) if dice.chance(0.12) else WHITE
    pixels = to_bytes(grey[..., None] * np.divide(tint, 255))
    return Content(through_jpeg(pixels, dice.between(50, 95)) if dice.chance(0.3) else pixels, BLOT)


def _bands(dice: Dice, width: int, height: int, lanes: int) -> Floats:
    """The optical density of rows of bands, which sag, swell at their ends and smear along their lanes."""
    pitch = width / (lanes + dice.uniform(0, 0.5))
    position = (np.arange(width, dtype=np.float32) - (width - pitch * lanes) / 2) / pitch
    lane, across = np.clip(position.astype(int), 0, lanes - 1), 2 * (position % 1) - 1
    profile = np.exp(-(np.abs(across / dice.uniform(0.6, 0.95)) ** dice.uniform(3, 8))) * (abs(position - lane) < 1)
    rows, density = np.arange(height, dtype=np.float32)[:, None], np.zeros((height, width), np.float32)
    count = dice.between(1, 1 + height / 18)
    for _ in range(count):
        evenness, peak = dice.choice([0.2, 1, 3]), dice.uniform(0.5, 5)
        strength = np.array([peak * dice.random() ** evenness for _ in range(lanes)], np.float32)[lane]
        middle = height * (dice.uniform(0.4, 0.6) if count == 1 else dice.uniform(0.15, 0.85))
        path = middle + dice.uniform(0, 1.2) * dice.noise(1, width, pitch)[0] + dice.uniform(-2, 2) * across**2
        thickness = dice.uniform(1, max(1.5, min(height / 6, pitch / 5))) * (1 + dice.uniform(-0.4, 0.4) * across**2)
        density += strength * profile * np.exp(-(((rows - path) / thickness) ** 2))
    smear = dice.uniform(0, 0.5) ** 2 * profile * np.abs(1 + dice.noise(height, width, 14))
    return np.asarray((density + smear) * (1 + 0.12 * dice.noise(height, width, 4)))

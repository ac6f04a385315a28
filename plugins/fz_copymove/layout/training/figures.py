"""Scientific figures: grids of micrographs, stacks of blots, charts and diagrams."""

import cv2
import numpy as np

import fz
from fz_copymove.layout.training.canvas import Canvas, Content, filled, resized, ring, rounded, turned
from fz_copymove.layout.training.contents import blot, micrograph
from fz_copymove.layout.training.dice import BLACK, WHITE, Colour, Dice
from fz_copymove.layout.training.overlays import annotations, inset, label
from fz_copymove.layout.training.stock import Stock

LEAST_PART = 170  # pixels; a lettered part of a figure is not divided below this


def figure(stock: Stock, dice: Dice, width: int, height: int) -> Canvas:
    ground = dice.choices([WHITE, BLACK, dice.colour((0, 0.1), (0.9, 1))], [18, 1, 1])[0]
    page, size = Canvas.blank(width, height, ground), dice.size(9, 28)
    for x, y, w, h in _divide(dice, page.box):
        margin = dice.choice([0, size, 2 * size])
        page.draw(dice.ink(ground), stock.lettering.line(dice, margin + 8, margin), x, y, float(margin > 0))
        part = dice.choices([_grid, _blots, _chart, _diagram], [7, 8, 3, 1])[0]
        part(page, stock, dice, (x + margin, y + margin, w - margin - 4, h - margin - 4), ground, size)
    return page


def _divide(dice: Dice, box: fz.Box) -> list[fz.Box]:
    x, y, width, height = box
    if max(width, height) < 2 * LEAST_PART or dice.chance(0.25):
        return [box]
    cut = dice.between(LEAST_PART, max(width, height) - LEAST_PART)
    if width > height:
        return _divide(dice, (x, y, cut, height)) + _divide(dice, (x + cut, y, width - cut, height))
    return _divide(dice, (x, y, width, cut)) + _divide(dice, (x, y + cut, width, height - cut))


def _framed(page: Canvas, content: Content, x: int, y: int, stroke: int, colour: Colour) -> None:
    height, width = content.pixels.shape[:2]
    if stroke:
        page.back(filled(width + 2 * stroke, height + 2 * stroke, colour), x - stroke, y - stroke)
    page.place(content, x, y)


def _grid(page: Canvas, stock: Stock, dice: Dice, box: fz.Box, ground: Colour, size: int) -> None:
    x, y, width, height = box
    side = dice.size(45, min(width, height))
    columns, rows = max(1, round(width / side / dice.uniform(1, 1.4))), max(1, height // side)
    gap, stroke = dice.choice([0, 1, 1, 2, 2, 3, 4, 6, 9, 14]), dice.choice([0, 0, 0, 1, 2])
    w, h = width // columns - gap, height // rows - gap
    series, frame = dice.getrandbits(32), dice.choice([BLACK, BLACK, WHITE, dice.colour()])
    overlays = [overlay for overlay, odds in ((inset, 0.12), (label, 0.6), (annotations, 0.5)) if dice.chance(odds)]
    for top in range(y, y + rows * (h + gap), h + gap):
        series += dice.chance(0.4)
        for left in range(x, x + columns * (w + gap), w + gap):
            inner = left + stroke, top + stroke, w - 2 * stroke, h - 2 * stroke
            _framed(page, micrograph(stock, dice, *inner[2:], series), *inner[:2], stroke, frame)
            for overlay in overlays:
                overlay(page, stock, dice, inner)


def _blots(page: Canvas, stock: Stock, dice: Dice, box: fz.Box, ground: Colour, size: int) -> None:
    x, y, width, height = box
    ink, names = BLACK if sum(ground) > 3 * 128 else WHITE, dice.between(2 * size, min(6 * size, width / 3))
    columns, gap = dice.choice([1, 1, 2, 3]) if width > 300 else 1, dice.choice([1, 2, 3, 4, 6, 8, 12, 20])
    w, stroke = (width - names) // columns - gap - 4, dice.choice([0, 0, 1, 1, 2, 3])
    lanes, usual = dice.between(2, min(16, w / 12)), dice.size(11, 70)
    first, names_at = (x + names, x) if dice.chance(0.5) else (x, x + width - names + 4)
    lefts, top = range(first, first + columns * (w + gap + 2 * stroke), w + gap + 2 * stroke), y
    for _ in range(dice.between(0, 3)):  # the headings of the lanes
        angle, length = dice.choice([(0, min(w / lanes, 2 * size)), (0, size), (45, 3 * size), (90, 3 * size)])
        for left in (start + lane * w // lanes for start in lefts for lane in range(lanes)):
            page.draw(ink, turned(stock.lettering.line(dice, size, length), angle), left + 2, top)
        top += int(length if angle else size) + 4
    while (h := dice.choices([usual, dice.size(11, 70), dice.size(60, 240)], [6, 3, 1])[0]) < y + height - top:
        for left in lefts:
            _framed(page, blot(stock, dice, w, h, lanes), left, top + stroke, stroke, ink)
        page.draw(ink, stock.lettering.line(dice, min(size, h), names - 8), names_at, top + max(0, h - size) // 2)
        if dice.chance(0.1):
            label(page, stock, dice, (first, top, w, h))
        top += h + gap + 2 * stroke


def _chart(page: Canvas, stock: Stock, dice: Dice, box: fz.Box, ground: Colour, size: int) -> None:
    chart = resized(dice.choice(stock.charts), *box[2:])
    page.back(chart if sum(ground) > 3 * 128 else ~chart, *box[:2])


def _diagram(page: Canvas, stock: Stock, dice: Dice, box: fz.Box, ground: Colour, size: int) -> None:
    """Shaded boxes and ovals with names, joined by lines."""
    x, y, width, height = box
    lines, ink = np.zeros((height, width), np.uint8), dice.ink(ground)
    places = np.array([[dice.between(0, 0.7 * width), dice.between(0, 0.8 * height)] for _ in range(dice.size(3, 14))])
    cv2.polylines(lines, [places.astype(np.int32) + 8], False, 255, dice.between(1, 3), cv2.LINE_AA)
    page.draw(ink, lines, x, y)
    for left, top in (places + np.array([x, y])).tolist():
        w, h, colour = dice.size(20, 0.3 * width), dice.size(12, 0.2 * height), dice.colour((0, 1), (0.1, 1))
        shading, radius = (
            np.array([[colour], [dice.choice([colour, WHITE])], [colour]], np.uint8),
            dice.choice([0, 6, h]),
        )
        page.back(resized(shading, w, h), left, top, rounded(w, h, radius))
        page.draw(ink, ring(w, h, 1, radius), left, top)
        page.draw(dice.ink(colour), stock.lettering.line(dice, size, w - 6), left + 3, top + max(0, h - size) // 2)

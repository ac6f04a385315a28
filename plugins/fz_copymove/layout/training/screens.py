"""Screenshots of feeds, chats, articles and programs."""

import cv2
import numpy as np

import fz
from fz_copymove.layout.training.canvas import Canvas, filled, resized, ring, rounded, to_bytes
from fz_copymove.layout.training.contents import photograph
from fz_copymove.layout.training.dice import Colour, Dice
from fz_copymove.layout.training.overlays import decorate, sticker
from fz_copymove.layout.training.stock import Stock


def screenshot(stock: Stock, dice: Dice, width: int, height: int) -> Canvas:
    ground, size = dice.ground(), dice.size(9, 30)
    page = Canvas.blank(width, height, ground)
    if dice.chance(0.3):
        dice.choice([_wallpaper, _gradient])(page, stock, dice, page.box, ground, size)
    cuts = sorted(dice.between(0.2 * width, 0.8 * width) for _ in range(dice.choice([0, 0, 1, 1, 2])))
    for left, right in zip([0, *cuts], [*cuts, width], strict=True):
        margin, top = dice.choice([0, size, 2 * size]), -dice.between(0, size)
        while top < height and right - left > 2 * margin + 3 * size:
            top += _block(page, stock, dice, (left + margin, top, right - left - 2 * margin, height), ground, size)
            top += dice.choices([0, size // 2, size, 2 * size, height // 2], [3, 3, 3, 3, 1])[0]
    return page


def _block(page: Canvas, stock: Stock, dice: Dice, room: fz.Box, ground: Colour, size: int) -> int:
    """Add one thing at the top of `room`, perhaps on a card or in a bubble. Returns its height."""
    x, y, width, _ = room
    fill = dice.choices([paragraph, _picture, _toolbar, _byline, _gradient, _chart, _table], [8, 6, 4, 4, 1, 1, 1])[0]
    if dice.chance(0.4):
        narrower = dice.between(max(3 * size, width / 2), width)
        x, width = x + dice.choice([0, width - narrower]), narrower
    tall = fill in (_picture, _chart, _table)
    height = int(min(width, 600) * dice.uniform(0.45, 1.1)) if tall else size * dice.between(2, 6)
    if dice.chance(0.45):
        ground, padding = dice.choice([dice.ground(), dice.ground(), dice.colour()]), dice.between(2, size)
        radius = dice.choice([0, size // 2, size])
        page.back(filled(width, height, ground), x, y, rounded(width, height, radius))
        if dice.chance(0.3):
            page.draw(dice.ink(ground), ring(width, height, dice.between(1, 2), radius), x, y, dice.uniform(0.2, 1))
        if min(width, height) > 2 * padding + size:
            fill(page, stock, dice, (x + padding, y + padding, width - 2 * padding, height - 2 * padding), ground, size)
    else:
        fill(page, stock, dice, (x, y, width, height), ground, size)
    return height


def paragraph(page: Canvas, stock: Stock, dice: Dice, box: fz.Box, ground: Colour, size: int) -> None:
    x, y, width, height = box
    size, ink = dice.choice([size, size, size, min(2 * size, height)]), dice.ink(ground)
    bitmap = dice.chance(0.08)
    for top in range(y, y + height - size + 1, int(size * dice.uniform(1.15, 1.7))):
        left, right = x, x + width * dice.choice([1, 1, dice.random()])
        while left < right - 2 * size:
            line = stock.lettering.line(dice, size, right - left)
            page.draw(ink, (line > 100) * np.uint8(255) if bitmap else line, left, top)
            left += line.shape[1] + size // 3


def _picture(page: Canvas, stock: Stock, dice: Dice, box: fz.Box, ground: Colour, size: int) -> None:
    x, y, width, height = box
    count, gap = dice.choice([1, 1, 1, 2, 3]) if width > 120 else 1, dice.between(0, 8)
    each, radius = (width - gap * (count - 1)) // count, dice.choice([0, 0, size // 2, size])
    for left in range(x, x + count * (each + gap), each + gap):
        page.place(photograph(stock, dice, each, height), left, y, rounded(each, height, radius))
        if min(each, height) > 120 and dice.chance(0.25):
            decorate(page, stock, dice, (left, y, each, height))


def _toolbar(page: Canvas, stock: Stock, dice: Dice, box: fz.Box, ground: Colour, size: int) -> None:
    x, y, width, height = box
    side, colourful, ink = min(height, dice.between(size, 2 * size)), dice.chance(0.3), dice.ink(ground)
    pitch = int(side * dice.uniform(1.2, 4))
    for top in range(y, y + height - side + 1, pitch):
        for left in range(x, x + width - side, pitch):
            paint, shape = sticker(stock, dice, max(side, 12)) if colourful else (ink, stock.lettering.icon(dice, side))
            page.draw(paint, shape, left, top)


def _byline(page: Canvas, stock: Stock, dice: Dice, box: fz.Box, ground: Colour, size: int) -> None:
    x, y, width, height = box
    side = min(height, 3 * size)
    outline = rounded(side, side, dice.choice([side, side, side // 6]))
    if dice.chance(0.4):
        page.place(photograph(stock, dice, side, side), x, y, outline)
    else:
        page.draw(dice.colour((0, 0.8)), outline, x, y)
    paragraph(page, stock, dice, (x + side + size, y, width - side - size, height), ground, size)


def _table(page: Canvas, stock: Stock, dice: Dice, box: fz.Box, ground: Colour, size: int) -> None:
    x, y, width, height = box
    across, down, ink = dice.between(3, 10) * size, int(size * dice.uniform(1.4, 2.5)), dice.ink(ground)
    for top in range(y, y + height - down, down):
        colour = dice.colour((0, 0.7), (0.6, 1)) if dice.chance(0.3) else ground
        page.back(filled(width, down, colour), x, top)
        for left in range(x, x + width - across, across):
            page.draw(ink, ring(across + 1, down + 1, 1), left, top, 0.4)
            page.draw(dice.ink(colour), stock.lettering.line(dice, size, across * dice.random()), left + 3, top + 3)


def _chart(page: Canvas, stock: Stock, dice: Dice, box: fz.Box, ground: Colour, size: int) -> None:
    chart = resized(dice.choice(stock.charts), *box[2:])
    page.back(chart if sum(ground) > 3 * 128 else np.maximum(~chart, filled(*box[2:], ground)), *box[:2])


def _gradient(page: Canvas, stock: Stock, dice: Dice, box: fz.Box, ground: Colour, size: int) -> None:
    ends = to_bytes(np.array([[ground, np.add(ground, dice.colour()) / 2]]))
    ends = ends if dice.chance(0.5) else ends.transpose(1, 0, 2)
    page.back(np.asarray(cv2.resize(ends, box[2:]), np.uint8), *box[:2])


def _wallpaper(page: Canvas, stock: Stock, dice: Dice, box: fz.Box, ground: Colour, size: int) -> None:
    """A chat's tiled doodles."""
    side, pitch = dice.between(60, 260), dice.between(22, 60)
    tile, ink, opacity = Canvas.blank(side, side, ground), dice.ink(ground), dice.uniform(0.05, 0.3)
    for top in range(0, side - pitch // 2, pitch):
        for left in range(0, side - pitch // 2, pitch):
            doodle = stock.lettering.icon(dice, dice.between(pitch / 2, pitch))
            tile.draw(ink, doodle, left + dice.between(0, 8), top + dice.between(0, 8), opacity)
    page.back(np.tile(tile.pixels, (box[3] // side + 1, box[2] // side + 1, 1)), *box[:2])

"""What people draw over a picture: captions, watermarks, stickers, banners, insets and annotations."""

import cv2
import numpy as np

import fz
from fz_copymove.layout.architecture import PHOTO
from fz_copymove.layout.training.canvas import (
    KIND,
    MARK,
    NUMBER,
    UNKNOWN,
    Canvas,
    Content,
    filled,
    resized,
    ring,
    rounded,
    to_bytes,
    turned,
)
from fz_copymove.layout.training.contents import photograph
from fz_copymove.layout.training.dice import BLACK, WHITE, Colour, Dice
from fz_copymove.layout.training.stock import Stock
from fz_copymove.shared.arrays import Bytes


def _bright(dice: Dice) -> Colour:
    return dice.choices([WHITE, BLACK, (255, 235, 0), (235, 20, 20), dice.colour()], [6, 2, 1, 1, 2])[0]


def _spot(dice: Dice, box: fz.Box, sprite: Bytes) -> tuple[int, int]:
    x, y, width, height = box
    return x + dice.between(0, width - sprite.shape[1]), y + dice.between(0, height - len(sprite))


def _corner(dice: Dice, box: fz.Box, sprite: Bytes, margin: int) -> tuple[int, int]:
    x, y, width, height = box
    right, bottom = x + width - sprite.shape[1] - margin, y + height - len(sprite) - margin
    return dice.choice([x + margin, right]), dice.choice([y + margin, bottom])


def _thickened(shape: Bytes, radius: int) -> Bytes:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
    return np.asarray(cv2.dilate(np.pad(shape, radius), disc), np.uint8)


def caption(page: Canvas, stock: Stock, dice: Dice, box: fz.Box) -> None:
    """A meme's or a subtitle's lines: plain, outlined, shadowed or on a bar."""
    x, y, width, height = box
    size, colour = dice.size(max(9, width / 40), max(12, width / 7)), _bright(dice)
    style, stroke = dice.choices(["plain", "outline", "shadow", "bar"], [2, 5, 1, 1])[0], dice.size(1, size / 10)
    behind, weight = WHITE if sum(colour) < 300 else BLACK, dice.between(0, size / 22)
    for top in dice.sample([y + size // 4, y + height - int(2.6 * size), dice.between(y, y + height)], 2):
        for row in range(dice.between(1, 2)):
            line = _thickened(stock.lettering.line(dice, size, width * dice.uniform(0.4, 0.95)), weight)
            left, line_top = x + (width - line.shape[1]) // 2, top + int(1.15 * size * row)
            if style == "outline":
                page.draw(behind, _thickened(line, stroke), left - stroke, line_top - stroke)
            elif style == "shadow":
                page.draw(behind, line, left + stroke, line_top + stroke, 0.7)
            elif style == "bar":
                page.draw(
                    behind, rounded(line.shape[1] + 8, len(line) + 8), left - 4, line_top - 4, dice.uniform(0.5, 1)
                )
            page.draw(colour, line, left, line_top)


def watermark(page: Canvas, stock: Stock, dice: Dice, box: fz.Box) -> None:
    """A translucent name or logo, mostly tiled."""
    x, y, width, height = box
    size = dice.size(13, max(14, width / 12))
    tile = stock.lettering.line(dice, size, size * dice.uniform(3, 10))
    tile = turned(
        stock.lettering.icon(dice, 2 * size) if dice.chance(0.15) else tile, dice.choice([0, 30, 45, -30, 20])
    )
    across, down = (int(side * dice.uniform(0.8, 1.6) + dice.uniform(0.6, 3) * size) for side in tile.shape[::-1])
    sheet, stagger = Canvas.blank(width, height, BLACK), dice.choice([0, across // 2])
    places = [
        (left + row % 2 * stagger, top)
        for row, top in enumerate(range(-dice.between(0, down), height, down))
        for left in range(-across, width, across)
    ]
    for left, top in places if dice.chance(0.85) else [_spot(dice, sheet.box, tile)]:
        sheet.draw(WHITE, tile, left, top)
    shape = sheet.pixels[..., 0].copy()
    if dice.chance(0.15):
        for offset in range(-height, width + height, 2 * across):
            for slant in (height, -height):
                cv2.line(shape, (offset, 0), (offset + slant, height), 255, 1, cv2.LINE_AA)
    colour = dice.choices([WHITE, BLACK, (160, 160, 160), dice.colour()], [8, 1, 1, 1])[0]
    page.draw(colour, shape, x, y, dice.uniform(0.22, 0.7))


def sticker(stock: Stock, dice: Dice, size: int) -> tuple[Bytes, Bytes]:
    """The colours and opacities of an emoji, a badge, or a cut-out with a rim."""
    if stock.lettering.emoji and dice.chance(0.75):
        emoji = dice.choice(stock.lettering.emoji)
        sprite = resized(emoji, size, size * len(emoji) / emoji.shape[1])
        # Other makers' emoji are in other colours.
        colours = sprite[..., dice.sample(range(3), 3) if dice.chance(0.3) else [0, 1, 2]].copy()
        return to_bytes(colours * np.float32(dice.choice([1, dice.uniform(0.6, 1.1)]))), sprite[..., 3].copy()
    angles = np.linspace(0, 2 * np.pi, dice.choice([6, 10, 16, 24, 60]), endpoint=False)
    radii = np.where(np.arange(len(angles)) % 2, dice.choice([1, 1, 0.8, 0.45]) if len(angles) < 60 else 1, 1)
    corners = (size - 1) / 2 * (1 + radii[:, None] * np.column_stack([np.sin(angles), -np.cos(angles)]))
    shape = cv2.fillPoly(np.zeros((size, size), np.uint8), [corners.astype(np.int32)], 255, cv2.LINE_AA)
    shape = stock.lettering.icon(dice, size) if dice.chance(0.3) else np.asarray(shape, np.uint8)
    rim, colour = dice.between(0, size / 12), dice.colour((0.5, 1), (0.7, 1))
    outer = _thickened(shape, rim)
    face = Canvas.blank(outer.shape[1], len(outer), dice.choice([WHITE, WHITE, BLACK]) if rim else colour)
    if rim > 2 and dice.chance(0.25):
        face.draw(photograph(stock, dice, shape.shape[1], len(shape)).pixels, shape, rim, rim)
        return face.pixels, outer
    face.draw(colour, shape, rim, rim)
    for _ in range(dice.between(0, 3)):
        mark = (
            stock.lettering.icon(dice, size // 3) if dice.chance(0.6) else stock.lettering.line(dice, size // 4, size)
        )
        face.draw(dice.ink(colour), mark, *_spot(dice, (size // 6, size // 6, 2 * size // 3, 2 * size // 3), mark))
    return face.pixels, outer


def stickers(page: Canvas, stock: Stock, dice: Dice, box: fz.Box) -> None:
    for _ in range(dice.between(3, 10)):
        paint, shape = sticker(stock, dice, dice.size(28, max(30, min(*box[2:], 700) / 3.5)))
        angle = dice.uniform(-30, 30) if dice.chance(0.3) else 0
        paint, shape = turned(paint, angle), turned(shape, angle)
        for _ in range(dice.between(1, 2)):
            page.draw(paint, shape, *_spot(dice, box, shape))


def banner(page: Canvas, stock: Stock, dice: Dice, box: fz.Box) -> None:
    """A news channel's headline, ticker and logo."""
    x, y, width, height = box
    bottom, margin = y + height - dice.choice([0, height // 20]), dice.choice([0, 0, width // 20])
    for _ in range(dice.between(1, 3)):
        tall, colour = dice.size(max(12, height / 24), max(14, height / 7)), dice.choice([dice.ground(), dice.colour()])
        long = dice.choice([width - 2 * margin, dice.between(width / 5, width - margin)])
        bottom -= tall
        page.draw(colour, rounded(long, tall), x + margin, bottom, dice.choice([1, 1, 0.8]))
        # A bar along the rim can as well be taken for the page.
        page.labels[max(bottom, 0) : y + height, max(x, 0) : x + width, [KIND, NUMBER]] = UNKNOWN
        line = stock.lettering.line(dice, int(0.65 * tall), long - 16)
        page.draw(dice.ink(colour), line, x + margin + 8, bottom + (tall - len(line)) // 2)
    label(page, stock, dice, box)


def label(page: Canvas, stock: Stock, dice: Dice, box: fz.Box) -> None:
    """A panel's letter, a time stamp or a logo, in a corner and perhaps on a plate."""
    size, colour = dice.size(9, max(11, min(box[2:]) / 6)), _bright(dice)
    line = stock.lettering.line(dice, size, min(size * dice.size(1, 8), box[2] - 8))
    x, y = _corner(dice, box, line, dice.between(3, 8))
    if dice.chance(0.25):
        page.draw(colour, rounded(line.shape[1] + 6, len(line) + 6), x - 3, y - 3)
        colour = dice.ink(colour)
    page.draw(colour, line, x, y)


def annotations(page: Canvas, stock: Stock, dice: Dice, box: fz.Box) -> None:
    """A scale bar, and arrows, rings or symbols that point things out."""
    colour, side = _bright(dice), min(box[2:])
    if dice.chance(0.6):
        bar = rounded(dice.size(side / 10 + 4, side / 3 + 4), dice.size(2, 2 + side / 50))
        page.draw(colour, bar, *_corner(dice, box, bar, dice.between(4, 14)))
    size, stroke = dice.size(9, max(10, side / 4)), dice.size(1, 1 + side / 120)
    arrow = np.zeros((size, size), np.uint8)
    head = np.array([[1, 0.5], [0.55, 0.3], [0.55, 0.7]]) * size
    cv2.fillPoly(arrow, [head.astype(np.int32)], 255, cv2.LINE_AA)
    cv2.line(arrow, (dice.choice([0, size // 2]), size // 2), (size * 2 // 3, size // 2), 255, stroke, cv2.LINE_AA)
    outline = ring(2 * size, dice.between(size, 2 * size), stroke, dice.choice([0, size]))
    shape = dice.choice([arrow, arrow, outline, stock.lettering.icon(dice, size)])
    for _ in range(dice.between(0, 4)):
        sprite = turned(shape, dice.uniform(0, 360)) if shape is arrow else shape
        page.draw(colour, sprite, *_spot(dice, box, sprite))


def inset(page: Canvas, stock: Stock, dice: Dice, box: fz.Box) -> None:
    """An enlarged detail in a frame: a panel within a panel."""
    x, y, width, height = box
    host = np.s_[max(y, 0) : y + height, max(x, 0) : x + width]
    w = int(min(width, height) * dice.uniform(0.2, 0.45))
    circle, zoom = dice.chance(0.35), dice.uniform(1.4, 3.5)
    h = w if circle else int(w * dice.uniform(0.7, 1.1))
    if min(w, h) < 20 or min(page.pixels[host].shape[:2]) < max(w, h):
        return
    stroke, colour, radius = dice.size(1, 2 + w / 40), _bright(dice), w * circle
    source = ring(int(w / zoom), int(h / zoom), max(1, stroke // 2), radius)
    left, top = _spot(dice, (0, 0, page.pixels[host].shape[1], len(page.pixels[host])), source)
    detail = np.s_[top : top + len(source), left : left + source.shape[1]]
    marks = (resized(page.labels[host][detail][..., MARK], w, h) > 0) * np.uint8(UNKNOWN)
    content = Content(resized(page.pixels[host][detail], w, h), PHOTO, marks)
    if dice.chance(0.5):
        page.draw(colour, source, host[1].start + left, host[0].start + top)
    frame = ring(w + 2 * stroke, h + 2 * stroke, stroke, radius)
    margin = dice.choice([-stroke, dice.between(2, w / 6)])
    left, top = _corner(dice, box, frame, margin) if dice.chance(0.5) else _spot(dice, box, frame)
    page.place(content, left + stroke, top + stroke, rounded(w, h, radius))
    page.draw(filled(frame.shape[1], len(frame), colour), frame, left, top)


def decorate(page: Canvas, stock: Stock, dice: Dice, box: fz.Box) -> None:
    """Some of the things that are drawn over a picture that is shared."""
    overlays = [inset, caption, watermark, stickers, banner, label, annotations]
    for overlay in sorted(dice.choices(overlays, [6, 2, 5, 8, 1, 0.5, 1], k=dice.between(1, 3)), key=overlays.index):
        overlay(page, stock, dice, box)

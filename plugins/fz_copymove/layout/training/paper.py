"""Scans and photographs of documents: letters, receipts and cards."""

import cv2
import numpy as np

from fz_copymove.layout.architecture import PAPER
from fz_copymove.layout.training.canvas import KIND, MARK, NUMBER, UNKNOWN, Canvas, Content, rounded, to_bytes
from fz_copymove.layout.training.contents import photograph
from fz_copymove.layout.training.dice import Colour, Dice
from fz_copymove.layout.training.screens import paragraph
from fz_copymove.layout.training.stock import Stock
from fz_copymove.shared.arrays import Bytes, blur


def document(stock: Stock, dice: Dice, width: int, height: int) -> Canvas:
    sheet = _printed(stock, dice, width, height)
    page = Canvas.blank(width, height, dice.ground())
    on_table = dice.chance(0.3)
    if on_table:
        page.place(photograph(stock, dice, width, height), 0, 0)
        page.labels[..., NUMBER] = 1  # the sheet's own: it is part of the photograph
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    slant, inwards = (0.05, dice.uniform(0.05, 0.4)) if on_table else (0.008, -0.04)
    moved = corners + inwards * (corners.mean(0) - corners) + slant * min(width, height) * dice.noise(4, 2)
    view = cv2.getPerspectiveTransform(corners, moved.astype(np.float32))
    for source, target, flags in ((sheet.pixels, page.pixels, 1), (sheet.labels, page.labels, cv2.INTER_NEAREST)):
        cv2.warpPerspective(source, view, (width, height), target, flags, cv2.BORDER_TRANSPARENT)
    page.pixels = _scanned(page.pixels, dice, clipped=not on_table and dice.chance(0.35))
    page.labels[..., MARK][page.labels[..., KIND] == PAPER] = UNKNOWN
    return page


def _printed(stock: Stock, dice: Dice, width: int, height: int) -> Canvas:
    card = dice.chance(0.45)
    ground = dice.colour((0, 0.3), (0.75, 1)) if card else dice.colour((0, 0.08), (0.85, 1))
    sheet, size = Canvas.blank(width, height, ground), dice.size(16, 60) if card else dice.size(10, 36)
    sheet.place(Content(_guilloche(dice, width, height, ground) if card else sheet.pixels, PAPER), 0, 0)
    left, top = dice.between(10, width / 8), dice.between(10, height / 8)
    if card and dice.chance(0.7):
        w = dice.between(width / 6, width / 3)
        sheet.place(photograph(stock, dice, w, int(1.3 * w)), left, dice.between(top, height / 3))
        left += w + size
    while top < height - 2 * size:
        tall, indent = size * dice.between(1, 2 if card else 7), dice.choice([0, 0, dice.between(0, width / 3)])
        long = dice.choice([1, dice.uniform(0.3, 1)]) * (width - left - indent - size)
        paragraph(sheet, stock, dice, (left + indent, top, int(long), tall), ground, size)
        if dice.chance(0.2):
            sheet.draw(dice.ink(ground), rounded(width - 2 * left, dice.between(1, 3)), left, top + tall)
        top += tall + dice.between(size / 3, 3 * size)
    return sheet


def _guilloche(dice: Dice, width: int, height: int, ground: Colour) -> Bytes:
    """The wavy lines of security print."""
    x, y = np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)[:, None]
    x, y = (x, y) if dice.chance(0.5) else (y, x)
    waves = np.sin(
        (x + dice.uniform(-1, 1) * y) / dice.uniform(0.8, 7) + dice.uniform(0, 6) * np.sin(y / dice.size(8, 60))
    )
    depth = np.array(dice.colour(), np.float32) * dice.uniform(0, 0.1)
    return to_bytes(np.array(ground, np.float32) - (1 + waves[..., None]) * depth)


def _scanned(pixels: Bytes, dice: Dice, *, clipped: bool) -> Bytes:
    """Worn ink, uneven light, a soft lens and noise; some scanners then clip the paper to white."""
    height, width = pixels.shape[:2]
    values = blur(pixels.astype(np.float32), dice.uniform(0.5, 1.2))
    wear = np.clip(dice.uniform(0.6, 1.1) - dice.uniform(0, 0.4) * np.abs(dice.noise(height, width, 2)), 0.1, 1)
    paper = np.median(values[::8, ::8], (0, 1))
    values = paper + (values - paper) * (wear[..., None] if clipped else 0.6 + 0.4 * wear[..., None])
    light = dice.uniform(252, 272) / paper.mean() if clipped else dice.uniform(0.75, 1)
    creases = np.abs(dice.noise(height, width, dice.size(40, 400))) ** 0.5 - 0.8
    grain = dice.uniform(1, 6) * dice.noise(height, width, dice.choice([1, 1, 1.5, 2.5]))
    values *= (light + dice.uniform(0, 0.08) * creases[..., None]).astype(np.float32)
    return to_bytes((values.mean(2, keepdims=True).repeat(3, 2) if clipped else values) + grain[..., None])

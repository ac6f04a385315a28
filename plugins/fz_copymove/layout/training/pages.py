"""Renders one labelled page of any sort, as it would look after being shared."""

import cv2
import numpy as np

from fz_copymove.layout.training.canvas import Canvas, resized, through_jpeg, to_bytes
from fz_copymove.layout.training.contents import micrograph, photograph
from fz_copymove.layout.training.dice import Dice
from fz_copymove.layout.training.figures import figure
from fz_copymove.layout.training.overlays import annotations, caption, decorate, label
from fz_copymove.layout.training.paper import document
from fz_copymove.layout.training.screens import screenshot
from fz_copymove.layout.training.stock import Stock
from fz_copymove.shared.arrays import blur

SIDES = (340, 760)  # pixels, least and most, before the page is rescaled


def render_page(stock: Stock, dice: Dice) -> Canvas:
    shares = {_bare: 10, _shared: 48, _collage: 3, _side_filled: 3, screenshot: 10, figure: 12, document: 6}
    shares[_published] = 8 if stock.figures else 0
    render = dice.choices(list(shares), list(shares.values()))[0]
    page = render(stock, dice, dice.between(*SIDES), dice.between(*SIDES))
    if dice.chance(0.55):
        zoom = dice.uniform(0.65, 1.2 if render in (_bare, _shared) else 1.9)
        width, height = (np.array(page.box[2:]) * zoom).astype(int).tolist()
        labels = cv2.resize(page.labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        page = Canvas(resized(page.pixels, width, height), np.asarray(labels, np.uint8))
    return Canvas(through_jpeg(page.pixels, dice.between(45, 98)), page.labels) if dice.chance(0.75) else page


def _bare(stock: Stock, dice: Dice, width: int, height: int) -> Canvas:
    page = Canvas.blank(width, height, dice.ground())
    page.place(photograph(stock, dice, width, height), 0, 0)
    return page


def _shared(stock: Stock, dice: Dice, width: int, height: int) -> Canvas:
    page = _bare(stock, dice, width, height)
    if dice.chance(0.07):
        page.place(micrograph(stock, dice, width, height, dice.getrandbits(32)), 0, 0)
        label(page, stock, dice, page.box)
        annotations(page, stock, dice, page.box)
    else:
        decorate(page, stock, dice, page.box)
    return page


def _collage(stock: Stock, dice: Dice, width: int, height: int) -> Canvas:
    page, gap = Canvas.blank(width, height, dice.ground()), dice.choice([0, 0, 2, 4, 10])
    across, down = -(-width // dice.between(1, 2)), -(-height // dice.between(2, 3))
    for top in range(0, height, down):
        for left in range(0, width, across):
            page.place(photograph(stock, dice, across - gap, down - gap), left, top)
            if dice.chance(0.3):
                caption(page, stock, dice, (left, top, across, down))
    return page


def _side_filled(stock: Stock, dice: Dice, width: int, height: int) -> Canvas:
    """A picture on a blurred enlargement of itself, or between plain bars."""
    page, share = Canvas.blank(width, height, dice.ground()), dice.uniform(0.35, 0.8)
    w, h = dice.choice([(int(width * share), height)] * 2 + [(width, int(height * share))])
    content = photograph(stock, dice, w, h)
    if dice.chance(0.8):
        zoom = max(width / w, height / h)
        small = blur(resized(content.pixels, w * zoom / 4, h * zoom / 4), dice.uniform(1.2, 7))
        fill = resized(to_bytes(small * dice.uniform(0.5, 1)), w * zoom + 1, h * zoom + 1)
        page.back(fill, (width - fill.shape[1]) // 2, (height - len(fill)) // 2)
    box = (width - w) // 2, (height - h) // 2, w, h
    page.place(content, *box[:2])
    if dice.chance(0.3):
        decorate(page, stock, dice, box)
    return page


def _published(stock: Stock, dice: Dice, width: int, height: int) -> Canvas:
    page = dice.choice(stock.figures)
    x, y = dice.between(0, page.box[2] - width), dice.between(0, page.box[3] - height)
    part, step = np.s_[y : y + height, x : x + width], dice.choice([1, -1])
    return Canvas(page.pixels[part][:, ::step].copy(), page.labels[part][:, ::step].copy())

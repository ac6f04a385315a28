"""More training pictures from few: degraded versions, and rendered text and graphics that repeat innocently."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from PIL import Image

import fz
from fz_copymove.layout.training.canvas import Canvas, through_jpeg
from fz_copymove.layout.training.dice import Dice
from fz_copymove.layout.training.overlays import annotations, banner, caption, sticker, watermark
from fz_copymove.layout.training.paper import document
from fz_copymove.layout.training.stock import Stock, gather_stock
from fz_copymove.shared.arrays import Bytes, Mask, blur

SPRITES = 12  # lines of text of each size
LEAST_OVERLAID = 120  # pixels a side; a smaller picture would vanish under a caption
PAGE = 560, 420  # pixels
# New to the layout network, so that the judge learns how sure that is of a sticker that it has never seen.
EMOJI = (*range(0x1F9A0, 0x1FA00), *range(0x1FA70, 0x1FAE8))
UNSEEN_FONTS = "lato|oxygen|carlito|caladea|spartan|cabin|quicksand"  # are left for testing


def degrade(pixels: Bytes, truth: Mask, rng: np.random.Generator) -> tuple[Bytes, Mask]:
    """The picture after some of what sharing does to one, with its truth to match."""
    resize, soften, noisy, compress = rng.random(4) < (0.45, 0.2, 0.2, 0.6)
    if rng.random() < 0.3:
        pixels, truth = np.ascontiguousarray(pixels.swapaxes(0, 1)), np.ascontiguousarray(truth.T)
    if rng.random() < 0.08:
        pixels = np.repeat(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None], 3, 2)
    if resize:
        least = min(1.0, max(0.45, 200 / min(truth.shape)))
        factor = rng.uniform(least, max(least, 1.6 if truth.size < 250_000 else 0.9))
        size = round(truth.shape[1] * factor), round(truth.shape[0] * factor)
        pixels = np.asarray(Image.fromarray(pixels).resize(size, int(rng.choice([1, 2, 3, 4]))))
        truth = np.asarray(Image.fromarray(truth).resize(size))
    if soften:
        pixels = blur(pixels, rng.uniform(0.5, 1.5)).astype(np.uint8)
    if noisy:
        noise = rng.standard_normal((*truth.shape, rng.choice([1, 3])), np.float32) * rng.uniform(1, 8)
        pixels = np.clip(np.rint(pixels + noise), 0, 255).astype(np.uint8)
    if compress or not (resize or soften or noisy):
        pixels = through_jpeg(pixels, int(rng.integers(45, 98)))
    return pixels, truth


@cache
def _stock() -> Stock:
    return gather_stock([], None, Dice(0), SPRITES, UNSEEN_FONTS, EMOJI)


def _stock_with(photograph: Bytes) -> Stock:
    return replace(_stock(), photographs=[photograph])


def overlay(photograph: Bytes, rng: np.random.Generator) -> Bytes:
    """The photograph with lettering or stickers over it."""
    page, dice = Canvas(photograph.copy(), np.zeros_like(photograph)), Dice(int(rng.integers(2**32)))
    if min(page.box[2:]) >= LEAST_OVERLAID:
        (draw,) = dice.choices([_one_sticker, watermark, caption, banner, annotations], [10, 7, 2, 1, 1])
        draw(page, _stock_with(photograph), dice, page.box)
    return page.pixels


def _one_sticker(page: Canvas, stock: Stock, dice: Dice, box: fz.Box) -> None:
    side = dice.size(min(box[2:]) / 10, min(box[2:]) / 4)
    paint, shape = sticker(stock, dice, side)
    for _ in range(dice.between(2, 4)):
        page.draw(paint, shape, dice.between(0, box[2] - side), dice.between(0, box[3] - side))


def printed_page(photograph: Bytes, rng: np.random.Generator) -> Bytes:
    """A scanned letter or card, none of whose repeats is a forgery."""
    dice = Dice(int(rng.integers(2**32)))
    return through_jpeg(document(_stock_with(photograph), dice, *PAGE).pixels, dice.between(70, 98))

"""More training pictures from few: degraded versions, and rendered text and graphics that repeat innocently."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from PIL import Image

import fz
from fz_copymove.clone.examples import Truth
from fz_copymove.layout import find_layout
from fz_copymove.layout.training.canvas import MARK, Canvas, rounded, through_jpeg, turned
from fz_copymove.layout.training.dice import Dice
from fz_copymove.layout.training.overlays import annotations, banner, caption, sticker, watermark
from fz_copymove.layout.training.paper import document
from fz_copymove.layout.training.stock import Stock, gather_stock
from fz_copymove.shared.arrays import Bytes, blur, dilate, fill_holes, local_mean, quantile, resized

SPRITES = 12  # lines of text of each size
LEAST_OVERLAID = 120  # pixels a side; a smaller picture would vanish under a caption
PAGE, SMALL_PAGE = (560, 420), (352, 256)  # pixels
BOLD_SIDES = 22, 80  # pixels
LOSSLESS = 0.25  # the share of small pages
# New to the layout network, so that the judge learns how sure that is of a sticker that it has never seen.
EMOJI = (*range(0x1F9A0, 0x1FA00), *range(0x1FA70, 0x1FAE8))
UNSEEN_FONTS = "lato|oxygen|carlito|caladea|spartan|cabin|quicksand"  # are left for testing


def degrade(pixels: Bytes, truth: Truth, rng: np.random.Generator) -> tuple[Bytes, Truth]:
    """The picture after some of what sharing does to one, with its truth to match."""
    resize, soften, noisy, compress = rng.random(4) < (0.45, 0.2, 0.2, 0.6)
    masks = [truth.forged, truth.drawn]
    if rng.random() < 0.3:
        pixels, masks = np.ascontiguousarray(pixels.swapaxes(0, 1)), [np.ascontiguousarray(one.T) for one in masks]
    if rng.random() < 0.08:
        pixels = np.repeat(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None], 3, 2)
    if resize:
        height, width = pixels.shape[:2]
        least = min(1.0, max(0.45, 200 / min(height, width)))
        factor = rng.uniform(least, max(least, 1.6 if height * width < 250_000 else 0.9))
        size = round(width * factor), round(height * factor)
        pixels = np.asarray(Image.fromarray(pixels).resize(size, int(rng.choice([1, 2, 3, 4]))))
        masks = [np.asarray(Image.fromarray(one).resize(size)) for one in masks]
    if soften:
        pixels = blur(pixels, rng.uniform(0.5, 1.5)).astype(np.uint8)
    if noisy:
        noise = rng.standard_normal((*pixels.shape[:2], rng.choice([1, 3])), np.float32) * rng.uniform(1, 8)
        pixels = np.clip(np.rint(pixels + noise), 0, 255).astype(np.uint8)
    if compress or not (resize or soften or noisy):
        pixels = through_jpeg(pixels, int(rng.integers(45, 98)))
    return pixels, Truth(*masks)


@cache
def _stock() -> Stock:
    return gather_stock([], None, Dice(0), SPRITES, UNSEEN_FONTS, EMOJI)


def _stock_with(photograph: Bytes) -> Stock:
    return replace(_stock(), photographs=[photograph])


def overlay(photograph: Bytes, truth: Truth, rng: np.random.Generator) -> tuple[Bytes, Truth]:
    """The photograph with lettering or stickers over it."""
    page, dice = Canvas(photograph.copy(), np.zeros_like(photograph)), Dice(int(rng.integers(2**32)))
    if min(page.box[2:]) >= LEAST_OVERLAID:
        (draw,) = dice.choices([_one_sticker, watermark, caption, banner, annotations], [6, 7, 4, 1, 1])
        draw(page, _stock_with(photograph), dice, page.box)
    return page.pixels, Truth(truth.forged, page.labels[..., MARK] > 0)


def stickered(photograph: Bytes, rng: np.random.Generator) -> tuple[Bytes, Truth]:
    """Part of an authentic photograph with stickers, of which the judge must see hundreds, and so on small pictures."""
    dice = Dice(int(rng.integers(2**32)))
    page = _small_page(photograph, dice)
    if min(page.box[2:]) >= LEAST_OVERLAID:
        _one_sticker(page, _stock_with(photograph), dice, page.box, (6, 3))
    return _saved(page.pixels, dice), Truth(np.zeros(page.labels.shape[:2], bool), page.labels[..., MARK] > 0)


def with_bold_copy(photograph: Bytes, weights: str, rng: np.random.Generator) -> tuple[Bytes, Truth]:
    """The counterpart of `stickered`: a copy of whatever in the scene looks most drawn, such as a sign or a toy."""
    dice = Dice(int(rng.integers(2**32)))
    page = _small_page(photograph, dice)
    if min(page.box[2:]) >= LEAST_OVERLAID:
        side = dice.size(BOLD_SIDES[0], min(BOLD_SIDES[1], min(page.box[2:]) / 3))
        x, y, shape = _boldest(page.pixels, weights, side, dice)
        thing, angle = page.pixels[y : y + side, x : x + side].copy(), dice.choice([0, 0, dice.uniform(-40, 40)])
        page.draw(thing, shape, x, y)
        thing, shape = turned(thing, angle), turned(shape, angle)
        spots = [
            (dice.between(0, page.box[2] - len(shape)), dice.between(0, page.box[3] - len(shape))) for _ in range(9)
        ]
        clear = [(u, v) for u, v in spots if max(abs(u - x), abs(v - y)) > len(shape)]
        for spot in clear[: dice.choice([1, 1, 1, 2])]:
            page.draw(thing, shape, *spot)
    return _saved(page.pixels, dice), Truth(page.labels[..., MARK] > 0, np.zeros(page.labels.shape[:2], bool))


def _boldest(pixels: Bytes, weights: str, side: int, dice: Dice) -> tuple[int, int, Bytes]:
    """The corner of the square that looks most drawn, and the opacities of an outline within it, close or loose."""
    layout = find_layout(fz.Image.from_array(pixels), weights)
    odds = resized(layout.drawn_odds.astype(np.float32), layout.size)
    means = local_mean(odds, side // 2)[side // 2 : -side // 2, side // 2 : -side // 2]
    y, x = divmod(int(means.argmax()), means.shape[1])
    own, disc = blur(odds[y : y + side, x : x + side], side / 20), rounded(side, side, dice.between(side / 4, side))
    close = fill_holes(dilate(own > quantile(own.ravel(), 0.55), dice.between(1, 3)))
    return x, y, disc * close if dice.chance(0.6) else disc


def _small_page(photograph: Bytes, dice: Dice) -> Canvas:
    reduction = dice.size(1, max(1, min(photograph.shape[:2]) // SMALL_PAGE[1]))
    smaller = resized(photograph, (photograph.shape[1] // reduction, len(photograph) // reduction))
    x, y = (dice.between(0, side - kept) for side, kept in zip(smaller.shape[1::-1], SMALL_PAGE, strict=True))
    crop = smaller[y : y + SMALL_PAGE[1], x : x + SMALL_PAGE[0]].copy()
    return Canvas(crop, np.zeros_like(crop))


def _saved(pixels: Bytes, dice: Dice) -> Bytes:
    return pixels if dice.chance(LOSSLESS) else through_jpeg(pixels, dice.between(70, 98))


def _one_sticker(page: Canvas, stock: Stock, dice: Dice, box: fz.Box, fits: tuple[int, int] = (10, 4)) -> None:
    """Several times over. Between so many of it as `fits` says would span the picture."""
    side = dice.size(min(box[2:]) / fits[0], min(box[2:]) / fits[1])
    paint, shape = sticker(stock, dice, side)
    for _ in range(dice.choice([2, 3, 3, 4])):
        page.draw(paint, shape, dice.between(0, box[2] - side), dice.between(0, box[3] - side))


def printed_page(photograph: Bytes, rng: np.random.Generator) -> Bytes:
    """A scanned letter or card, none of whose repeats is a forgery."""
    dice = Dice(int(rng.integers(2**32)))
    return through_jpeg(document(_stock_with(photograph), dice, *PAGE).pixels, dice.between(70, 98))

"""The real material that pages are made of: photographs, and the panels of published figures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import msgspec
import numpy as np

import fz
from fz_copymove.layout.architecture import BLOT, GROUND, PHOTO
from fz_copymove.layout.training.canvas import UNKNOWN, Canvas, Content, filled, resized
from fz_copymove.layout.training.charts import render_chart
from fz_copymove.layout.training.dice import Dice
from fz_copymove.layout.training.lettering import EMOJI, Lettering, render_lettering
from fz_copymove.shared.arrays import Bytes, dilate

LONGEST_SIDE = 1400  # pixels; no page is larger
PALE, DARK = 215, 45  # grey levels beyond which a pixel of a published panel may be a label's
MARGIN = 4  # pixels around a published panel that are taken to belong to no other


class _Panel(msgspec.Struct):
    box: fz.Box
    kind: str


class _Figure(msgspec.Struct):
    panels: list[_Panel]
    complete: bool = False


@dataclass(frozen=True)
class Stock:
    """`panels` were cut from `figures`, which are labelled only as far as their boxes go. Both may be empty."""

    photographs: list[Bytes]
    figures: list[Canvas]
    panels: dict[int, list[Content]]
    lettering: Lettering
    charts: list[Bytes]


def gather_stock(
    photographs: Iterable[Path],
    figures: Path | None,
    dice: Dice,
    count: int,
    without_fonts: str,
    emoji: Sequence[int] = EMOJI,
) -> Stock:
    """`figures` is a JSON file that lists the panels of pictures beside it. `count` sets how much is pre-rendered."""
    pages: list[Canvas] = []
    panels: dict[int, list[Content]] = {PHOTO: [], BLOT: []}
    for path, figure in _read_figures(figures).items() if figures else ():
        page, contents = _label_figure(fz.read_image(path).pixels, figure)
        pages.append(page)
        for content in contents:
            panels[content.kind].append(content)
    pictures = [_limited(fz.read_image(path).pixels) for path in photographs]
    charts = [render_chart(dice) for _ in range(count)]
    return Stock(pictures, pages, panels, render_lettering(dice, count, without_fonts, emoji), charts)


def _read_figures(file: Path) -> dict[Path, _Figure]:
    try:
        listed = msgspec.json.decode(file.read_bytes(), type=dict[str, _Figure])
    except (OSError, msgspec.DecodeError) as error:
        raise fz.UsageError(f"'{file}' is not a list of figures and their panels: {error}") from error
    return {file.parent / name: figure for name, figure in listed.items()}


def _limited(pixels: Bytes) -> Bytes:
    scale = LONGEST_SIDE / max(pixels.shape)
    return resized(pixels, pixels.shape[1] * scale, len(pixels) * scale) if scale < 1 else pixels


def _label_figure(pixels: Bytes, figure: _Figure) -> tuple[Canvas, list[Content]]:
    rest = (GROUND, UNKNOWN, 0) if figure.complete else (UNKNOWN, UNKNOWN, UNKNOWN)
    page, contents = Canvas(pixels.copy(), filled(pixels.shape[1], len(pixels), rest)), []
    for x, y, width, height in (panel.box for panel in figure.panels):
        around = np.s_[max(0, y - MARGIN) : y + height + MARGIN, max(0, x - MARGIN) : x + width + MARGIN]
        page.labels[around][pixels[around].min(2) > PALE] = GROUND, UNKNOWN, 0
    for panel in figure.panels:
        x, y, width, height = panel.box
        cut = pixels[y : y + height, x : x + width]
        kind = BLOT if panel.kind == "blot" else PHOTO
        contents.append(
            Content(cut, kind, _possible_marks(cut) if kind == PHOTO else np.zeros(cut.shape[:2], np.uint8))
        )
        page.place(contents[-1], x, y)
    return page, contents


def _possible_marks(panel: Bytes) -> Bytes:
    """Nobody has marked the labels and scale bars in a published panel, but nearly all are white or black."""
    grey = cv2.cvtColor(panel, cv2.COLOR_RGB2GRAY)
    typical = np.median(grey)
    possible = ((grey > PALE - 30) & (typical < PALE)) | ((grey < DARK) & (typical > 2 * DARK))
    return dilate(possible, 3) * np.uint8(UNKNOWN)

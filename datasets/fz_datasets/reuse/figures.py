"""Lays out a user's panels as figures, each once as it is and once with a panel reused under another label."""

import string
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

import fz
from fz_datasets.image.attacks import Pixels
from fz_datasets.reuse import edits
from fz_datasets.reuse.plugin import FigureOptions

LONGEST = 700  # pixels of a source; a panel is half that at most
PANEL_WIDTHS, GUTTERS, LABEL_HEIGHT = (150, 320), (2, 24), 22  # pixels
FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX)


def forge(
    sources: list[Path], out: Path, options: FigureOptions, runtime: fz.Runtime, report: Callable[[str], None]
) -> None:
    pictures = list(edits.read_sources(sources, report, LONGEST).values())
    alike = [
        own for strips in (False, True) if len(own := [one for one in pictures if edits.is_strip(one) == strips]) > 1
    ]
    if not alike or not options.kinds:
        raise fz.UsageError("A figure needs a kind, and at least two panels that are both strips or both not.")
    for name in ("forged", "masks", "authentic"):
        (out / name).mkdir()
    for number in range(options.count):
        rng, kind = (
            np.random.default_rng([runtime.seed, number]),
            options.kinds[number // len(alike) % len(options.kinds)],
        )
        own = alike[number % len(alike)]
        panels = [own[index] for index in rng.permutation(len(own))[: options.panels]]
        authentic, forged, masks = _with_reuse(panels, kind, rng)
        name, seed, quality = (
            f"{number:05}-{kind}",
            int(rng.integers(2**32)),
            int(rng.integers(min(options.jpeg), max(options.jpeg) + 1)),
        )
        for folder, shown in (("authentic", authentic), ("forged", forged)):
            edits.write_jpeg(out / folder / f"{name}.jpg", lay_out(shown, np.random.default_rng(seed)), quality)
        mask = lay_out(masks, np.random.default_rng(seed), plain=True)[..., 0]
        (out / "masks" / f"{name}.png").write_bytes(cv2.imencode(".png", mask)[1].tobytes())
    report(f"Laid out {options.count} figures from {len(pictures)} panels.")


def _with_reuse(
    panels: Sequence[Pixels], kind: str, rng: np.random.Generator
) -> tuple[list[Pixels], list[Pixels], list[Pixels]]:
    """The panels as they are, those of the forgery, and a mask for each of the latter."""
    source, target = rng.choice(len(panels), 2, replace=False)
    first, second, across, down = (
        edits.overlapping(panels[source], rng) if kind == "overlap" else (panels[source], panels[source], 1, 1)
    )
    authentic = [first if index == source else panel for index, panel in enumerate(panels)]
    masks = [np.zeros_like(panel) for panel in authentic]
    height, width = round(down * len(first)), round(across * first.shape[1])
    masks[source][-height:, -width:] = 255
    twin_mask = np.zeros_like(second)
    twin_mask[:height, :width] = 255
    seed, forged = int(rng.integers(2**32)), [*authentic]
    forged[target] = edits.disguised(second, np.random.default_rng(seed))
    masks[target] = edits.turned(twin_mask, np.random.default_rng(seed))
    return authentic, forged, masks


def lay_out(panels: Sequence[Pixels], rng: np.random.Generator, *, plain: bool = False) -> Pixels:
    """A grid on white with a label over each panel; if `plain`, on black without labels, as a mask needs."""
    strips, width, gutter = edits.is_strip(panels[0]), int(rng.integers(*PANEL_WIDTHS)), int(rng.integers(*GUTTERS))
    columns, font = (
        min(int(rng.integers(1, 3) if strips else rng.integers(2, 5)), len(panels)),
        FONTS[rng.integers(len(FONTS))],
    )
    shown = [edits.scaled(panel, width / (panel.shape[1] if strips else max(panel.shape))) for panel in panels]
    across, down = width + gutter, max(map(len, shown)) + LABEL_HEIGHT + gutter
    figure = np.full((-(-len(shown) // columns) * down + 20, columns * across + 40, 3), 0 if plain else 255, np.uint8)
    for number, panel in enumerate(shown):
        x, y = 20 + number % columns * across, 10 + LABEL_HEIGHT + number // columns * down
        figure[y : y + len(panel), x : x + panel.shape[1]] = panel
        if not plain:
            label = f"{string.ascii_uppercase[number % 26]}  Group {number + 1}"
            cv2.putText(figure, label, (x, y - 6), font, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
    return figure

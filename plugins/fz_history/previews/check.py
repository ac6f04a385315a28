"""Compares each preview with the picture, and turns what differs into findings and pictures for the report."""

from collections.abc import Sequence

import numpy as np

import fz
from fz_history.facts import Sheet
from fz_history.previews.align import Pixels
from fz_history.previews.compare import Comparison, compare, reduced
from fz_history.previews.find import Preview

SCORE = 0.8
MOST_PREVIEWS = 6


def check_previews(
    image: fz.Image, previews: Sequence[Preview], sheet: Sheet
) -> tuple[list[fz.Finding], list[fz.Illustration]]:
    """Previews mostly repeat each other, so only the one with the most to show is illustrated."""
    small, compared = reduced(image.pixels), dict[bytes, Comparison]()
    named: list[tuple[str, Comparison]] = []
    for preview in previews[:MOST_PREVIEWS]:
        with sheet.reading(f"The {preview.name}"):
            pixels, (width, height) = preview.decoded()
            if image.damage or not preview.is_whole():
                comparison = Comparison("is not compared, as it or the picture is damaged", pixels)
            else:
                comparison = compared.get(preview.data) or compare(image.pixels, small, pixels)
            compared[preview.data] = comparison
            sheet.add(preview.name, f"{width}×{height}; it {comparison.words}", notable=comparison.notable)
            named += [(preview.name, comparison)] * comparison.notable
    if not named:
        return [], []
    name, comparison = max(named, key=lambda pair: bool(pair[1].places))
    if not comparison.places:
        return [], [fz.Illustration(f"The {name}", comparison.preview), fz.Illustration("The picture", small)]
    findings, illustrations = [], []
    for number, (in_preview, in_picture) in enumerate(comparison.places, 1):
        words = f"the {name} {comparison.words}"
        findings.append(fz.Finding(SCORE, (fz.Region(in_picture, "altered"),), words, details={"kind": "preview"}))
        illustrations += [
            fz.Illustration(f"The {name}, stored in the file", comparison.preview, number, in_preview),
            fz.Illustration("The picture as it is now", small, number, _scaled(in_picture, image.pixels, small)),
        ]
    return findings, illustrations


def _scaled(box: fz.Box, picture: Pixels, small: Pixels) -> fz.Box:
    x, y, width, height = np.rint(np.multiply(box, small.shape[1] / picture.shape[1])).astype(int).tolist()
    return x, y, width, height

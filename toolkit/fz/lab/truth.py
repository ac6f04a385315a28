"""Reads the ground truth of a picture."""

from pathlib import Path

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from fz.errors import MediaError
from fz.plugin.readers import read_image
from fz.plugin.specs import Sample

MOST_LABELS = 15


def read_truth(sample: Sample, shape: tuple[int, int] | None = None) -> NDArray[np.bool_]:
    """The union of the masks of a sample that has some, as (height, width) booleans.

    Raises `MediaError`, naming the mask, if one cannot be read or lacks `shape`, or if they mark nothing or all.
    """
    masks = []
    for path in sample.masks:
        try:
            masks.append(_read_mask(path))
        except MediaError as error:
            raise MediaError(f"The mask '{path.name}' cannot be used. {error}") from error
        shape = shape or masks[0].shape
        if masks[-1].shape != shape:
            height, width = masks[-1].shape
            raise MediaError(f"The mask '{path.name}' is {width}×{height}, not {shape[1]}×{shape[0]}.")
    truth: NDArray[np.bool_] = np.logical_or.reduce(masks)
    if truth.all() or not truth.any():
        raise MediaError(f"The mask '{sample.masks[0].name}' marks {'every' if truth.any() else 'no'} pixel.")
    return truth


def _read_mask(path: Path) -> NDArray[np.bool_]:
    red, green, blue = read_image(path).pixels.transpose(2, 0, 1)
    levels = np.maximum(np.maximum(red, green), blue)
    if path.suffix.lower() in (".png", ".webp", ".gif"):
        with PIL.Image.open(path) as picture:
            alpha = np.asarray(picture.convert("RGBA").getchannel("A")) if picture.has_transparency_data else None
        if alpha is not None and alpha.min() < alpha.max():  # painted on a clear layer, in any colour
            levels = alpha
    top = int(levels.max())
    # Small numbers are labels. Otherwise the edge lies halfway up, which also rids a JPEG of its ringing.
    return np.asarray(levels > (0 if top <= MOST_LABELS else top // 2))

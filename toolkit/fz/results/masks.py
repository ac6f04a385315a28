"""From marked pixels to regions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fz.results.records import Box, Detection, Finding, Region

MOST_REGIONS = 100


def bounding_box(mask: NDArray[Any]) -> Box:
    """The tightest (x, y, width, height) around the set pixels of a mask that has some."""
    columns, rows = np.flatnonzero(mask.any(0)), np.flatnonzero(mask.any(1))
    return int(columns[0]), int(rows[0]), int(columns[-1] - columns[0] + 1), int(rows[-1] - rows[0] + 1)


def detection_from_mask(mask: NDArray[Any]) -> Detection:
    """One finding whose regions are the mask's largest connected parts.

    A float mask is a map of scores from 0 to 1, marked above 0.5; any other is marked where it is not 0.
    """
    import cv2

    graded = mask.dtype.kind == "f"
    marked = (mask > (0.5 if graded else 0)).view(np.uint8)
    score = float(mask.max() if graded else marked.max())
    if not marked.any():
        return Detection("not-found", score)
    parts = cv2.connectedComponentsWithStats(marked)[2][1:]
    largest = parts[np.argsort(-parts[:, cv2.CC_STAT_AREA], kind="stable")[:MOST_REGIONS], :4].tolist()
    regions = tuple(Region(tuple(box), "either" if len(largest) > 1 else "altered") for box in largest)
    return Detection("found", score, (Finding(score, regions),), labels=marked)

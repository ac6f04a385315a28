"""What all video training asks of its labels: whether there are any, and how well scores follow them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

Scored = tuple[NDArray[Any], NDArray[Any]]
"""Whether each frame of a clip is forged, and its score."""


def is_labelled(data: Path) -> bool:
    """A list of labels with a mistake in it must raise its error, or forged clips would be taken as authentic."""
    return data.is_dir() and any(file.suffix.lower() in (".csv", ".json") for file in data.iterdir())


def frame_auc(scored: Sequence[Scored]) -> float | None:
    """The chance that a forged frame outscores a pristine one; None unless there are both."""
    forged, scores = (np.concatenate(side) for side in zip(*scored, strict=True))
    if forged.all() or not forged.any():
        return None
    return round(float(roc_auc_score(forged, scores)), 4)

"""A small network that reads the measures of a clip's steps, and says at which of them time jumps or changes its pace.

It is written once for numpy, which runs it, and for torch, which trains it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

Array = Any
Parameters = Mapping[str, Array]

DILATIONS = (1, 1, 2, 4, 8, 16, 1)
"""Steps between the taps of each convolution along time. Their sum is how far the network sees either way."""
_LEAST_ATTENTION = 1.0  # in cells: a few faint ones prove nothing


def pooled(parameters: Parameters, cells: Array, whole: Array, xp: Any = np) -> Array:
    """(..., steps, channels): the cells of each step, judged one by one and then together with the whole picture."""
    hidden = _relu(_linear(parameters, "cell", cells))
    votes = _linear(parameters, "vote", hidden)
    attention = _relu(_linear(parameters, "attention", hidden))
    mean = (attention.mT @ votes) / (attention.sum(-2)[..., None] + _LEAST_ATTENTION)
    summary = xp.concat([mean.reshape(*whole.shape[:-1], -1), hidden.mean(-2), whole], -1)
    return _linear(parameters, "step", _relu(_linear(parameters, "summary", summary)))


def along_time(parameters: Parameters, steps: Array, xp: Any = np) -> Array:
    """(..., steps, outputs) from the result of `pooled`, by residual convolutions."""
    for number, dilation in enumerate(DILATIONS):
        nothing = xp.zeros_like(steps[..., :dilation, :])
        earlier = xp.concat([nothing, steps[..., :-dilation, :]], -2)
        later = xp.concat([steps[..., dilation:, :], nothing], -2)
        hidden = _relu(_linear(parameters, f"taps{number}", xp.concat([earlier, steps, later], -1)))
        steps = steps + _linear(parameters, f"mix{number}", hidden)
    return _linear(parameters, "out", steps)


def _linear(parameters: Parameters, name: str, values: Array) -> Array:
    products = values @ parameters[f"{name}.weight"]
    products += parameters[f"{name}.bias"]
    return products


def _relu(values: Array) -> Array:
    return values.relu() if hasattr(values, "relu") else np.maximum(values, 0)

"""Writes trained weights in the format that `fz.load_weights` reads."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save

from fz.plugin.weights import FORMAT, weights_file
from fz.store.files import whole_file


def save_weights(
    location: str | Path, method: str, arrays: Mapping[str, NDArray[Any]], card: Mapping[str, Any]
) -> Path:
    """Write in one step, so that a kill leaves the old file or the new one. `card` is anything JSON can hold."""
    path = weights_file(location, method)
    record = json.dumps({"format": FORMAT, "method": method, "card": card}, allow_nan=False)
    with whole_file(path) as draft:
        draft.write_bytes(save({name: np.array(array, order="C") for name, array in arrays.items()}, {"fz": record}))
    return path

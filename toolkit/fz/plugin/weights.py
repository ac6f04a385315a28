"""Trained weights on disk: one safetensors file that says which method it is for and how it was made."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from fz.errors import UsageError

FORMAT = 1
Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Weights:
    """Named arrays, and the `card` that records their recipe, data and validation figures."""

    path: Path
    sha256: str
    arrays: Arrays
    card: dict[str, Any]

    def under(self, prefix: str) -> Arrays:
        """The arrays whose names start with `prefix`, without it."""
        return {name.removeprefix(prefix): array for name, array in self.arrays.items() if name.startswith(prefix)}

    def load_into(self, model: Any, prefix: str = "") -> None:
        """Give a torch module the arrays under `prefix`, or raise `UsageError` if they are for another network."""
        import torch

        try:
            model.load_state_dict({name: torch.from_numpy(array) for name, array in self.under(prefix).items()})
        except RuntimeError:
            raise UsageError(f"The weights in {self.path} do not fit this method's network.") from None


def weights_file(location: str | Path, method: str) -> Path:
    """`location` itself, or the method's file in it if it is a folder, as `fz train --out` leaves it."""
    path = Path(location).expanduser()
    return path / f"{method}.safetensors" if path.is_dir() else path


def load_weights(location: str | Path, method: str) -> Weights:
    """Read a file or a folder that `fz train` wrote. Raises `UsageError` for anything else, and says what it is."""
    path = weights_file(location, method)
    advice = f"`fz train {method}` makes them."
    if not path.is_file():
        raise UsageError(f"There are no weights at {path}. {advice}")
    try:
        with safe_open(path, "numpy") as file:
            record = json.loads((file.metadata() or {})["fz"])
            version, owner, card = int(record["format"]), record["method"], dict(record["card"])
            if version > FORMAT:
                raise UsageError(f"{path} has format {version}; this fz reads up to {FORMAT}. Upgrade fz.")
            if owner != method:
                raise UsageError(f"{path} holds weights for {owner}, not for {method}.")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 - not a dict
    except UsageError:
        raise
    except (SafetensorError, OSError, KeyError, TypeError, ValueError):
        raise UsageError(f"{path} is damaged, or does not hold fz weights. {advice}") from None
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise UsageError(f"The weights in {path} hold values that are not numbers.")
    return Weights(path, hashlib.sha256(path.read_bytes()).hexdigest(), arrays, card)

"""The two small learned parts of `clone`, evaluated in plain numpy. `training` fits them."""

from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

import fz
from fz_copymove.clone.evidence import Evidence
from fz_copymove.shared.arrays import Floats, Ints

SHIPPED = Path(__file__).with_name("clone.safetensors")
TREE_DEPTH = 4


@dataclass(frozen=True)
class Forest:
    """Boosted trees as one table of nodes, in which a leaf is its own child. It judges candidates."""

    roots: Ints
    feature: Ints
    threshold: Floats
    children: Ints
    value: Floats

    def __call__(self, rows: Floats) -> Floats:
        """(n, features) to (n,) log odds."""
        nodes = np.tile(self.roots, (len(rows), 1))
        for _ in range(TREE_DEPTH):
            right = np.take_along_axis(rows, self.feature[nodes], 1) > self.threshold[nodes]
            nodes = self.children[nodes, right.astype(np.int64)]
        return np.asarray(self.value[nodes].sum(1))


@dataclass(frozen=True)
class Perceptron:
    """One hidden layer. It decides which pixels belong to a copy."""

    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats

    def __call__(self, rows: Floats) -> Floats:
        """(n, features) to (n,) log odds."""
        return np.asarray(np.maximum(rows @ self.hidden + self.hidden_bias, 0) @ self.output + self.output_bias)


@dataclass(frozen=True)
class Model:
    """`names` are the statistics that `forest` reads, in order."""

    names: list[str]
    forest: Forest
    outline: Perceptron
    sha256: str = ""

    def log_odds(self, evidence: list[Evidence]) -> Floats:
        return self.forest(evidence_table(evidence, self.names))

    def save(self, folder: Path, card: dict[str, Any]) -> Path:
        return fz.save_weights(folder, "clone", vars(self.forest) | vars(self.outline), card | {"names": self.names})


def evidence_table(evidence: list[Evidence], names: list[str]) -> Floats:
    return np.array([[one[name] for name in names] for one in evidence], np.float32).reshape(-1, len(names))


def load_model(location: str) -> Model:
    """The weights that `fz train clone` left at `location`, or the shipped ones if it is empty."""
    weights = fz.load_weights(location, "clone") if location else _shipped()
    forest, outline = ([weights.arrays[field.name] for field in fields(part)] for part in (Forest, Perceptron))
    return Model(weights.card["names"], Forest(*forest), Perceptron(*outline), weights.sha256)


@lru_cache(1)
def _shipped() -> fz.Weights:
    return fz.load_weights(SHIPPED, "clone")

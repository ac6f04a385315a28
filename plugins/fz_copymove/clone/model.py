"""The small learned parts of `clone`, evaluated in plain numpy. `training` fits them."""

from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

import fz
from fz_copymove.clone.likeness import Evidence
from fz_copymove.clone.renaming import current_name
from fz_copymove.shared.arrays import Floats, Ints

SHIPPED = Path(__file__).with_name("clone.safetensors")
TREE_DEPTH = 4
FILLS = "fills."  # starts the names of that forest's arrays


@dataclass(frozen=True)
class Forest:
    """Boosted trees as one table of nodes, in which a leaf is its own child."""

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
class Judge:
    """A forest, with the `names` of the statistics that it reads, in order."""

    names: list[str]
    forest: Forest

    def __call__(self, evidence: list[Evidence]) -> Floats:
        """The log odds of each."""
        return self.forest(evidence_table(evidence, self.names))


@dataclass(frozen=True)
class Model:
    """`copies` judges candidates, `fills` judges crowds, and `outline` the pixels around a copy."""

    copies: Judge
    fills: Judge
    outline: Perceptron
    sha256: str = ""

    def save(self, folder: Path, card: dict[str, Any]) -> Path:
        fills = {FILLS + name: array for name, array in vars(self.fills.forest).items()}
        names = {"names": self.copies.names, "fill_names": self.fills.names}
        return fz.save_weights(folder, "clone", vars(self.copies.forest) | fills | vars(self.outline), card | names)


def evidence_table(evidence: list[Evidence], names: list[str]) -> Floats:
    return np.array([[one[name] for name in names] for one in evidence], np.float32).reshape(-1, len(names))


def load_model(location: str) -> Model:
    """The weights that `fz train clone` left at `location`, or the shipped ones if it is empty."""
    weights = fz.load_weights(location, "clone") if location else _shipped()
    for_fills = weights if "fill_names" in weights.card else _shipped()  # those of fz 0.1 have no judge of fills
    return Model(
        Judge([current_name(name) for name in weights.card["names"]], Forest(*_fields(Forest, weights.arrays))),
        Judge(for_fills.card["fill_names"], Forest(*_fields(Forest, for_fills.under(FILLS)))),
        Perceptron(*_fields(Perceptron, weights.arrays)),
        weights.sha256,
    )


def _fields(part: type[Forest | Perceptron], arrays: dict[str, Any]) -> list[Any]:
    return [arrays[field.name] for field in fields(part)]


@lru_cache(1)
def _shipped() -> fz.Weights:
    return fz.load_weights(SHIPPED, "clone")

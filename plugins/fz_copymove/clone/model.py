"""The small learned parts of `clone`, evaluated in plain numpy. `training` fits them."""

from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

import fz
from fz_copymove.clone.likeness import Evidence
from fz_copymove.clone.renaming import current_name
from fz_copymove.clone.veto import unless_artwork
from fz_copymove.shared.arrays import Floats, Ints

SHIPPED = Path(__file__).with_name("clone.safetensors")
TREE_DEPTH = 4
# For each judge: how the names of its arrays start, and the key in the card that lists its statistics.
STORED = ("", "names"), ("artwork.", "artwork_names"), ("fills.", "fill_names")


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
    """Three judges, and the network that outlines a copy.

    `copies` tells a copy from a look-alike, `artwork` tells what was drawn from a copy, and `fills` judges crowds.
    """

    copies: Judge
    artwork: Judge
    fills: Judge
    outline: Perceptron
    sha256: str = ""

    def match_odds(self, evidence: list[Evidence]) -> Floats:
        """The log odds that each of one picture's matches is a copy of part of the scene."""
        return unless_artwork(self.copies(evidence), self.artwork(evidence), evidence)

    def save(self, folder: Path, card: dict[str, Any]) -> Path:
        arrays, names = vars(self.outline).copy(), {}
        for judge, (prefix, key) in zip((self.copies, self.artwork, self.fills), STORED, strict=True):
            arrays |= {prefix + name: array for name, array in vars(judge.forest).items()}
            names[key] = judge.names
        return fz.save_weights(folder, "clone", arrays, card | names)


def evidence_table(evidence: list[Evidence], names: list[str]) -> Floats:
    return np.array([[one[name] for name in names] for one in evidence], np.float32).reshape(len(evidence), len(names))


def load_model(location: str) -> Model:
    """The weights that `fz train clone` left at `location`, or the shipped ones if it is empty."""
    weights = fz.load_weights(location, "clone") if location else _shipped()
    copies, artwork, fills = (_judge(weights, prefix, key) for prefix, key in STORED)
    copies = Judge([current_name(name) for name in copies.names], copies.forest)
    return Model(copies, artwork, fills, Perceptron(*_fields(Perceptron, weights.arrays)), weights.sha256)


def _judge(weights: fz.Weights, prefix: str, key: str) -> Judge:
    own = weights if key in weights.card else _shipped()  # those of fz 0.1 have only the judge of copies
    return Judge(own.card[key], Forest(*_fields(Forest, own.under(prefix))))


def _fields(part: type[Forest | Perceptron], arrays: dict[str, Any]) -> list[Any]:
    return [arrays[field.name] for field in fields(part)]


@lru_cache(1)
def _shipped() -> fz.Weights:
    return fz.load_weights(SHIPPED, "clone")

"""Landmarks: places of a piece that can be known again, each with a vector to look it up by."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from fz_copymove.shared.arrays import Floats, Ints, Mask

DIMENSIONS = 32


@dataclass(frozen=True)
class Landmarks:
    """n landmarks. Twins have near vectors however they are turned, mirrored or inverted.

    Attributes
    ----------
    vectors : (n, DIMENSIONS), of unit length
    frames : (n, 2, 3) maps from the landmark's own upright unit frame to its piece
    dark : whether it was inverted to be described
    is_run : whether it is a run of a blot's lanes, rather than a spot
    piece : the number of its piece
    """

    vectors: Floats
    frames: Floats
    dark: Mask
    is_run: Mask
    piece: Ints

    @classmethod
    def of(cls, terms: Floats, frames: Floats, dark: Mask, *, is_run: bool, piece: int) -> Self:
        vectors = (terms / (np.linalg.norm(terms, axis=1, keepdims=True) + 1e-6)).astype(np.float32)
        return cls(vectors, frames.astype(np.float32), dark, np.full(len(dark), is_run), np.full(len(dark), piece))

    def take(self, rows: Mask) -> Self:
        return type(self)(*(getattr(self, one.name)[rows] for one in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[Self | None]) -> Self:
        none = cls.of(np.zeros((0, DIMENSIONS)), np.zeros((0, 2, 3)), np.zeros(0, bool), is_run=False, piece=0)
        return cls(
            *(np.concatenate([getattr(part or none, one.name) for part in (none, *parts)]) for one in fields(cls))
        )

"""Finds mirrored and reversed repeats with the search for plain ones.

The index of the clip as it would be if turned that way is put before the clip's own. A turned repeat is then a plain
repeat from the first half into the second.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fz_video.replay.index import MIRRORED_TAPS, Index, Turn
from fz_video.replay.match import Match, Words

TURNS = (Turn(mirrored=True), Turn(backwards=True), Turn(mirrored=True, backwards=True))

_REVERSED_BITS = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)[:, ::-1], axis=1)[:, 0]


def with_turned(index: Index, turn: Turn) -> Index:
    """The index of the turned clip, followed by that of the clip."""
    turned = _mirrored(index) if turn.mirrored else index
    turned = _backwards(turned) if turn.backwards else turned
    later = index.landmarks.copy()
    later["frame"] += len(index.keys)
    return replace(
        index,
        signs=np.concatenate([turned.signs, index.signs]),
        energy=np.concatenate([turned.energy, index.energy]),
        landmarks=np.concatenate([turned.landmarks, later]),
        keys=np.concatenate([turned.keys, index.keys]),
        turn=turn,
    )


def in_the_clip(match: Match, joined: Index) -> Match:
    """A match between the halves of `with_turned`, in the frames and places of the clip itself."""
    frames, (x, y, width, height) = len(joined.keys) // 2, match.earlier_box
    return replace(
        match,
        first=match.first - frames,
        last=match.last - frames,
        lag=match.lag - 1 if joined.turn.backwards else match.lag - frames,
        earlier_box=(max(joined.size[0] - x - width, 0) if joined.turn.mirrored else x, y, width, height),
        turn=joined.turn,
    )


def _mirrored(index: Index) -> Index:
    """Each byte of a word is one row of its block."""
    signs = _REVERSED_BITS[np.ascontiguousarray(index.signs[..., ::-1]).view(np.uint8)].view(np.uint64)
    landmarks = index.landmarks.copy()
    landmarks["x"] = index.size[0] // index.scale - 1 - landmarks["x"]
    landmarks["code"] = _permuted(landmarks["code"], MIRRORED_TAPS)
    return replace(index, signs=signs, energy=index.energy[..., ::-1], landmarks=landmarks)


def _backwards(index: Index) -> Index:
    """Each change leads the other way, so its signs flip, and it belongs to the frame at its other end."""
    order = -np.arange(len(index.keys))
    landmarks = index.landmarks[::-1].copy()
    landmarks["frame"], landmarks["code"] = len(index.keys) - landmarks["frame"], ~landmarks["code"]
    signs, energy, keys = ~index.signs[order], index.energy[order], index.keys[order]
    return replace(index, signs=signs, energy=energy, landmarks=landmarks, keys=keys)


def _permuted(codes: Words, order: NDArray[np.intp]) -> Words:
    bits = np.unpackbits(np.ascontiguousarray(codes).view(np.uint8), axis=1)
    return np.ascontiguousarray(np.packbits(bits[:, order], axis=1)).view(np.uint64)

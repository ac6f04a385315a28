"""Proposes lags for pastes at the same place: each block votes for the lags at which its own changes repeat."""

import numpy as np

from fz_video.replay.index import Index
from fz_video.replay.match import Indices, Words, agreement, neighbours

ALIKE = 0.2
"""Agreement that is four standard deviations of chance, over nine frames of one block."""
_LEAD = 0.15  # three standard deviations, by which agreement in step must exceed that out of step
_AROUND = np.array([-4, -3, -2, -1, 1, 2, 3, 4])[:, None]  # frames from a pair of words, which must agree too
_OUT_OF_STEP = 2  # frames
_BIT_ORDERS = 4  # under which the words are sorted
_CACHED_WORDS = 20_000  # sorted at a time, which keeps them in the processor's cache
_FREE_VOTES, _FRAMES_PER_VOTE = 100, 4  # of one block: a clip that is one long loop would fill the memory


def block_votes(index: Index) -> Indices:
    """(3, votes): the lag, later frame and block of each pair of alike words whose neighbours in time agree too."""
    count, votes = len(index.keys), []
    by_block = index.signs.reshape(count, -1).T
    batches = min(by_block.size // _CACHED_WORDS + 1, len(by_block))
    for blocks in np.array_split(np.arange(len(by_block)), batches):
        words = np.ascontiguousarray(by_block[blocks])
        earlier, later = map(np.hstack, zip(*neighbours(words, _BIT_ORDERS), strict=True))
        has_room = (earlier + _AROUND.min() >= _OUT_OF_STEP) & (later + _AROUND.max() < count)
        usable = index.may_repeat(earlier, later) & has_room
        row, earlier, later = np.nonzero(usable)[0], earlier[usable], later[usable]
        kept = _agree_in_step(words.ravel(), row * count + earlier, row * count + later)
        kept = kept[_thinned(row[kept], most=_FREE_VOTES + count // _FRAMES_PER_VOTE)]
        votes.append([later[kept] - earlier[kept], later[kept], blocks[row[kept]]])
    return np.concatenate(votes, 1)


def _agree_in_step(words: Words, earlier: Indices, later: Indices) -> Indices:
    """Which pairs of words have neighbours in time that agree, and do not when they are put out of step."""
    in_step = agreement(words[earlier + _AROUND], words[later + _AROUND]).mean(0)
    alike = np.flatnonzero(in_step > ALIKE)
    out_of_step = agreement(words[earlier[alike] + _AROUND - _OUT_OF_STEP], words[later[alike] + _AROUND]).mean(0)
    return np.asarray(alike[in_step[alike] - abs(out_of_step) > _LEAD])


def _thinned(blocks: Indices, most: int) -> Indices:
    """Which votes to keep, evenly, so that no block has many more than `most`."""
    stride = np.bincount(blocks, minlength=1)[blocks] // most + 1
    return np.flatnonzero(np.arange(len(blocks)) % stride == 0)

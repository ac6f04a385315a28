"""Pasted characters in a scan or photograph of a document. Letters repeat by nature, but their noise and ground do not.

A paste is far more exact than the sheet's other repeats, and the grain of the paper comes along with it.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from fz_copymove.clone.glyphs import SOFTENING, Pair, Sheet, pair_glyphs, read_sheet
from fz_copymove.clone.parts import Part
from fz_copymove.shared.arrays import Floats, Mask, blur, dilate
from fz_copymove.shared.growth import Candidate
from fz_copymove.shared.maps import rewindow, translation
from fz_copymove.shared.patches import SIDE

# All were set on rendered cards and letters with simulated scanning, and on four real receipts.
LEAST_PEERS = 8  # pairs of like size and darkness; a digital stamp on a scan repeats exactly, but has no such peers
PEER_SIZE, PEER_CONTRAST = 1.35, 1.25  # factors
GOOD_PEER = 0.2  # the quantile of the peers' differences that a pair is set against
PASTES, BEST_SLACK = 3, 0.1  # better peers that may be pastes too; how far, in logs, the next lies below good peers
RAGGED = -3.3  # that log difference, in real print; on a ground without grain, anything neater may be digital
FRINGE, EDGE_REACH = 0.2, 1  # the share of the ink's contrast, and the further pixels, in which a glyph still shows
GRAIN_SIGMAS = (0.6, 1.6)  # pixels; what is finer is mostly compression, and what is coarser print or shading
LEAST_GRAIN = 0.3  # grey levels on blank paper; below that the scanner or the file has removed it
STRONGEST_GRAIN = 2.5  # times its usual strength; a speck must not outweigh all the rest
SLIPS = [(dx, dy) for dx in (-3, 0, 3) for dy in (-3, 0, 3) if dx or dy]  # after which print still fits, and grain not
PIXELS_A_SAMPLE = 5  # neighbouring pixels of grain are not independent
MARGINS = (0.06, 0.15)  # across and down, of a glyph's height, and 2 pixels more: the ground that comes with it
CHANCE_LEAD, CHANCE_GRAIN = 1.25, 5.0  # what either measure needs by itself for even odds; untouched sheets stay below
STEEPNESS = 9  # log odds for as much again
MOST_TESTED = 16  # pairs, the most exact first


@dataclass(frozen=True)
class Grain:
    """The finest detail of the ground, the mask of where that shows, and its usual strength on blank paper."""

    values: Floats
    ground: Mask
    usual: float


def find_pasted_characters(part: Part) -> list[tuple[Candidate, float]]:
    """Each run of glyphs that was moved as one, and the log odds that it was pasted."""
    sheet = read_sheet(part)
    if not (pairs := pair_glyphs(sheet)):
        return []
    soft, grain = blur(sheet.grey, SOFTENING), _read_grain(sheet)
    difference, unexplained, contrast = np.array([_differences(soft, pair) for pair in pairs]).T
    heights, moves = np.log([pair.box[3] for pair in pairs]), np.array([pair.move for pair in pairs])
    runs: dict[tuple[int, int], list[tuple[Pair, float]]] = {}
    for index in np.argsort(difference, kind="stable")[:MOST_TESTED]:
        pair = pairs[index]
        peers = np.abs(heights - heights[index]) < np.log(PEER_SIZE)
        peers &= (np.abs(contrast - contrast[index]) < np.log(PEER_CONTRAST)) & (moves != pair.move).any(1)
        # Equal glyphs that lie alike in JPEG's blocks stay equal, while their peers do not.
        comparable = peers.sum() >= LEAST_PEERS and any(step % SIDE for step in pair.move)
        usual = _usual_difference(difference[peers], unexplained[peers]) if comparable else -np.inf
        lead = usual - difference[index] if usual > RAGGED or grain.usual >= LEAST_GRAIN else 0
        strength = np.hypot(max(lead, 0) / CHANCE_LEAD, max(_shared_grain(grain, pair), 0) / CHANCE_GRAIN)
        runs.setdefault(pair.move, []).append((pair, STEEPNESS * float(strength - 1)))
    return [_joined(run, sheet.grey.shape) for run in runs.values()]


def _usual_difference(differences: Floats, unexplained: Floats) -> float:
    """What good peers differ by. In resized digital text a few pairs fall alike on the pixels, so heed the best too."""
    return float(min(np.quantile(unexplained, GOOD_PEER), np.sort(differences)[PASTES] + BEST_SLACK))


def _differences(soft: Floats, pair: Pair) -> tuple[float, float, float]:
    """Logs of: the twins' difference; what of it no shift, blur or tone explains; the contrast that scales both."""
    own, twin = (soft[window] for window in pair.windows(1, 1, soft.shape))
    mean, difference = (own + twin) / 2, (own - twin).ravel()
    causes = np.stack([*np.gradient(mean), mean, cv2.Laplacian(mean, -1), np.ones_like(mean)]).reshape(5, -1).T
    rest = difference - causes @ np.linalg.lstsq(causes, difference)[0]
    contrast = np.log(np.ptp(mean) + 1)
    return np.log(difference.var() + 0.05) / 2 - contrast, np.log(rest.var() + 0.05) / 2 - contrast, contrast


def _read_grain(sheet: Sheet) -> Grain:
    marked = sheet.ink > FRINGE * sheet.contrast
    ground = sheet.allowed & ~dilate(marked, EDGE_REACH)
    weight = ground.astype(np.float32)
    finer, coarser = (blur(sheet.grey * weight, one) / (blur(weight, one) + np.float32(1e-6)) for one in GRAIN_SIGMAS)
    values = (finer - coarser) * weight
    blank = np.abs(values[sheet.allowed & ~dilate(marked, SIDE)][::7])
    usual = float(np.quantile(blank, 0.68)) if blank.size else 0.0  # a σ that a few ruled lines do not raise
    return Grain(values.clip(-STRONGEST_GRAIN * usual, STRONGEST_GRAIN * usual), ground, usual)


def _shared_grain(grain: Grain, pair: Pair) -> float:
    """By how many standard errors the grain around two glyphs agrees beyond what an innocent cause explains."""
    if grain.usual < LEAST_GRAIN:
        return 0.0
    correlation, own = _correlation(grain, pair)
    slipped = (replace(pair, move=(pair.move[0] + dx, pair.move[1] + dy)) for dx, dy in SLIPS)
    pattern = max(_correlation(grain, one)[0] for one in slipped)
    # Detail beyond that of blank paper is the glyph's own halo or ringing, which an equal glyph may share.
    halo = 1 - grain.usual**2 / (float(own @ own) / max(len(own), 1) + 1e-6)
    innocent = max(pattern, halo, 0)
    return float((correlation - innocent) / (1.05 - innocent) * (len(own) / PIXELS_A_SAMPLE) ** 0.5)


def _margins(pair: Pair) -> tuple[int, int]:
    across, down = (2 + round(share * pair.box[3]) for share in MARGINS)
    return across, down


def _correlation(grain: Grain, pair: Pair) -> tuple[float, Floats]:
    """Over the pixels that are ground at both ends. Also returns the first end's grain there."""
    here, there = pair.windows(*_margins(pair), grain.values.shape)
    both = grain.ground[here] & grain.ground[there]
    own, twin = grain.values[here][both], grain.values[there][both]
    return float(own @ twin / (((own @ own) * (twin @ twin)) ** 0.5 + 1e-6)), own


def _joined(run: list[tuple[Pair, float]], shape: tuple[int, ...]) -> tuple[Candidate, float]:
    """The best of some pairs with one move, and those that are about as exact."""
    best = max(odds for _, odds in run)
    windows = [pair.windows(*_margins(pair), shape)[0] for pair, odds in run if odds >= min(best, -STEEPNESS / 3)]
    rows, columns = (
        slice(min(s.start for s in spans), max(s.stop for s in spans)) for spans in zip(*windows, strict=True)
    )
    whole = rows, columns
    masks = [rewindow(np.ones((r.stop - r.start, c.stop - c.start), bool), (r, c), whole) for r, c in windows]
    return Candidate(translation(*run[0][0].move), 1, whole, np.logical_or.reduce(masks)), best

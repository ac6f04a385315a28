"""Trains the judges, and sets their scale on scenes that they have not seen."""

from dataclasses import dataclass, replace
from fnmatch import fnmatch
from typing import Self

import numpy as np

import fz
from fz_copymove.clone.artwork import ARTWORK
from fz_copymove.clone.examples import DRAWN, FORGED, INNOCENT, Rows
from fz_copymove.clone.fitting import calibration, fit_forest
from fz_copymove.clone.model import Judge, evidence_table
from fz_copymove.clone.veto import FOUND_ODDS
from fz_copymove.shared.arrays import Floats, Ints, Mask

NO_MATCH = -10.0  # the log odds of a picture with nothing to judge
HOPELESS = -2.0  # log odds of a copy, below which artwork needs no veto
LEAST_ARTWORK = 40  # pictures whose artwork passes for a copy; with fewer, no judge of it is trained
ARTWORK_MISSED = 0.05  # the share of those that may escape the veto, set against the real copies that it costs

# Look-alikes are few, so a judge is told what can only speak for a label (1) or against it (-1). First match counts.
COPY_TRENDS = {
    "misfit_sum*": 1,
    **dict.fromkeys(("misfit_*", "parallax_*", "removable", "symmetry", "lattice", "other_*", "stray_seeds"), -1),
    **dict.fromkeys(("best_rival", "fourth_rival", "overlapping_rivals", "rival_misfit_sum"), -1),
    **dict.fromkeys((f"{kind}_agreement_*" for kind in ("low", "typical", "high", "quiet", "bold")), 1),
    **dict.fromkeys(("area", "depth", "matches", "match_share", "shift_*", "quiet_energy_coarse_less_*"), 1),
}
ARTWORK_TRENDS = {
    **dict.fromkeys(("drawn", "drawn_at_*", "drawn_in_places", "drawn_throughout", "drawn_beyond_*"), 1),
    **dict.fromkeys(("drawn_halo", "drawn_hidden", "drawn_colour_rarity", "drawn_tint_*", "*triplets"), 1),
}


@dataclass(frozen=True)
class Trained:
    """A judge, and each row's log odds from one that has seen nothing of its scene."""

    judge: Judge
    held_out: Floats


@dataclass(frozen=True)
class Table:
    """The rows of all pictures: (n, names) `values`, and for each row its label, its picture and that one's fold."""

    names: list[str]
    values: Floats
    labels: Ints
    owners: Ints
    folds: Ints
    pictures: int

    @classmethod
    def of(cls, pictures: list[Rows], folds: Ints) -> Self:
        evidence = [one for rows in pictures for one in rows.evidence]
        names = sorted(evidence[0]) if evidence else []
        labels = np.array([label for rows in pictures for label in rows.labels], int)
        owners = np.repeat(np.arange(len(pictures)), [len(rows.labels) for rows in pictures])
        return cls(names, evidence_table(evidence, names), labels, owners, folds[owners], len(pictures))

    def columns(self, names: list[str]) -> Floats:
        return self.values[:, [self.names.index(name) for name in names]]

    def highest(self, odds: Floats, rows: Mask | slice = np.s_[:]) -> Floats:
        """For each picture, among its `rows`."""
        highest = np.full(self.pictures, NO_MATCH)
        np.maximum.at(highest, self.owners[rows], odds[rows])
        return highest

    def by_picture(self, values: Floats) -> list[Floats]:
        return np.split(values, np.searchsorted(self.owners, np.arange(1, self.pictures)))

    def holds(self, rows: Mask) -> Mask:
        """Which pictures have any of `rows`."""
        return np.bincount(self.owners[rows], minlength=self.pictures) > 0

    def judged_by(self, judge: Judge) -> Trained:
        return Trained(judge, judge.forest(self.columns(judge.names)) if self.names else np.empty(0))


def train_judge(table: Table, guilty: Mask, authentic: Mask, share: float, seed: int) -> Trained:
    """Calibrated to tell the `guilty` pictures from the `authentic`, were they `share` of as many forgeries.

    It is shown no artwork: taught that an exact match may be innocent, it would doubt every object that was cut out.
    """
    names = [name for name in table.names if not name.startswith(ARTWORK)]
    forged, innocent = table.labels == FORGED, table.labels == INNOCENT
    # A forgery that the search did not reach says nothing of how far the judge can be trusted.
    reached = guilty & table.holds(forged)
    if not reached.any() or not _spans_folds(table, forged, innocent):
        raise fz.UsageError("These pictures give too few copies or too few look-alikes to learn from. Add more.")
    raw = _cross_validated(table, names, (forged, innocent), COPY_TRENDS, seed)
    counted = authentic | reached
    slope, offset = calibration(table.highest(raw.held_out, table.labels != DRAWN)[counted], guilty[counted])
    if slope <= 0:
        raise fz.UsageError(
            "On scenes held out, the judge does no better than chance. Check the masks, or add pictures."
        )
    return _rescaled(raw, slope, offset + np.log(share))


def train_artwork_judge(table: Table, copy_odds: Floats, seed: int) -> Trained | None:
    """Its odds are even where it lets ARTWORK_MISSED through. None if there is too little to learn from."""
    drawn, forged = (table.labels == DRAWN) & (copy_odds > HOPELESS), table.labels == FORGED
    accused = drawn & (copy_odds > FOUND_ODDS)
    if table.holds(accused).sum() < LEAST_ARTWORK or not _spans_folds(table, drawn, forged):
        return None
    raw = _cross_validated(table, table.names, (drawn, forged), ARTWORK_TRENDS, seed)
    least_drawn = -table.highest(-raw.held_out, accused)[table.holds(accused)]
    return _rescaled(raw, 1, -float(np.quantile(least_drawn, ARTWORK_MISSED)))


def _spans_folds(table: Table, *classes: Mask) -> bool:
    """Whether each class is still there, whichever fold is held out."""
    return all(len(np.unique(table.folds[rows])) > 1 for rows in classes)


def _cross_validated(
    table: Table, names: list[str], classes: tuple[Mask, Mask], trends: dict[str, int], seed: int
) -> Trained:
    """A judge that tells the rows of the first class from those of the second."""
    values, (positive, negative), held_out = table.columns(names), classes, np.empty(len(table.labels))
    signs = [next((sign for pattern, sign in trends.items() if fnmatch(name, pattern)), 0) for name in names]
    labelled = positive | negative
    for fold in np.unique(table.folds):
        tested = table.folds == fold
        held_out[tested] = fit_forest(values[labelled & ~tested], positive[labelled & ~tested], signs, seed)(
            values[tested]
        )
    return Trained(Judge(names, fit_forest(values[labelled], positive[labelled], signs, seed)), held_out)


def _rescaled(raw: Trained, slope: float, offset: float) -> Trained:
    forest = raw.judge.forest
    forest = replace(forest, value=slope * forest.value + offset / len(forest.roots))
    return Trained(Judge(raw.judge.names, forest), slope * raw.held_out + offset)

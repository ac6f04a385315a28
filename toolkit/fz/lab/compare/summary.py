"""From each file's outcome to the figures of each method. docs/compare.md defines them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median
from typing import Any, Literal

import msgspec
import numpy as np

from fz.errors import unknown
from fz.lab.compare.outcome import Outcome, frame_truth
from fz.lab.metrics import Counts, Estimate, Ranking, f1_score, mean_ratio, pooled_ratio, proportion
from fz.plugin.specs import Media

FORMAT = 1
STATUSES = ("found", "not-found", "inconclusive", "failed")
LOWER_IS_BETTER = ("fpr", "pixel_fpr", "pixel_fdr", "strays", "false_pairs", "seconds")


@dataclass(frozen=True)
class Row:
    """One method's figures under one attack.

    Attributes
    ----------
    forged, authentic : how many files of that kind got each status
    metrics : the figures, by name
    best : the names of those in which no method did better under this attack
    """

    method: str
    attack: str
    forged: dict[str, int]
    authentic: dict[str, int]
    metrics: dict[str, Estimate]
    best: tuple[str, ...] = ()

    @property
    def failed(self) -> int:
        return self.forged["failed"] + self.authentic["failed"]


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """What `compare` returns.

    Attributes
    ----------
    methods : each method's options and versions
    attacks : the unit of each attack's level
    notes : what a reader of the figures should know, such as masks that could not be used
    rows : one for each attack and method, first those without an attack
    outcomes : one for each row and file
    report : the page that was written, if any
    """

    schema: int = FORMAT
    dataset: str
    media: Media | Literal["pairs"]
    seed: int
    methods: dict[str, dict[str, Any]]
    attacks: dict[str, str]
    notes: tuple[str, ...]
    rows: tuple[Row, ...]
    outcomes: tuple[Outcome, ...] = field(repr=False)
    report: Path | None = field(default=None, compare=False)

    def row(self, method: str, attack: str = "") -> Row:
        """`attack` is one level, as in "jpeg=70"; empty for the files as they are."""
        rows = {f"{row.method} {row.attack}".strip(): row for row in self.rows}
        if (name := f"{method} {attack}".strip()) not in rows:
            raise unknown("row", name, rows)
        return rows[name]

    def to_dict(self) -> dict[str, Any]:
        """The summary as JSON can hold it: all but `outcomes` and `report`."""
        return {
            name: msgspec.to_builtins(value) for name, value in vars(self).items() if name not in ("outcomes", "report")
        }


def decimals(metric: str) -> int:
    """How many a figure is shown with. Figures that read alike are tied."""
    return {"pixel_fpr": 4, "false_pairs": 0}.get(metric, 3)  # most pixels are true negatives


def summarise(outcomes: Iterable[Outcome], media: Media) -> tuple[Row, ...]:
    groups: dict[str, dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
    for outcome in outcomes:
        groups[outcome.attack][outcome.method].append(outcome)
    return tuple(row for group in groups.values() for row in with_best([_row(own, media) for own in group.values()]))


def ranking(outcomes: Sequence[Outcome], *, frames: bool) -> Ranking:
    if frames:
        return Ranking((frame_truth(o.spans, len(o.frame_scores)), o.frame_scores) for o in outcomes if o.frame_scores)
    return Ranking((outcome.forged, outcome.score) for outcome in outcomes)


def _row(outcomes: list[Outcome], media: Media) -> Row:
    forged, authentic = (
        {status: sum(o.forged == kind and o.status == status for o in outcomes) for status in STATUSES}
        for kind in (True, False)
    )
    files = Counts.of([o.forged for o in outcomes], [o.status == "found" for o in outcomes])
    recall = proportion(files.tp, files.tp + files.fn)
    both_kinds = any(forged.values()) and any(authentic.values())  # else the data fix precision, not the method
    times = [outcome.seconds for outcome in outcomes if outcome.status != "failed"]
    metrics = {
        "precision": proportion(files.tp, files.tp + files.fp) if both_kinds else Estimate(None),
        "recall": recall,
        "f1": f1_score(files) if both_kinds else Estimate(None),
        "tpr": recall,
        "fpr": proportion(files.fp, files.fp + files.tn),
        "auc": ranking(outcomes, frames=False).auc(),
        **(_pixel_metrics if media == "image" else _frame_metrics)(outcomes),
        "seconds": Estimate(median(times) if times else None, n=len(times)),
    }
    return Row(outcomes[0].method, outcomes[0].attack, forged, authentic, metrics)


def _columns(outcomes: list[Outcome]) -> Any:
    return np.array([outcome.counts for outcome in outcomes if outcome.counts]).reshape(-1, 4).T


def _pixel_metrics(outcomes: list[Outcome]) -> dict[str, Estimate]:
    tp, fp, fn, tn = _columns(outcomes)
    return {
        "pixel_tpr": mean_ratio(tp, tp + fn),
        "pixel_fpr": mean_ratio(fp, fp + tn),
        "pixel_fdr": mean_ratio(fp, fp + tp),
        "pixel_f1": mean_ratio(2 * tp, 2 * tp + fp + fn),
    }


def _frame_metrics(outcomes: list[Outcome]) -> dict[str, Estimate]:
    tp, fp, fn, tn = _columns(outcomes)

    def share(hits: Any, misses: Any) -> Estimate:
        return replace(pooled_ratio(hits, hits + misses), hits=int(hits.sum()))

    judged = [outcome for outcome in outcomes if outcome.counts]
    f1 = replace(pooled_ratio(2 * tp, 2 * tp + fp + fn), n=int((tp + fp + fn).sum()))
    return {
        "pfacc": share(tn, fp),
        "ffacc": share(tp, fn),
        "facc": share(tp + tn, fp + fn),
        "frame_precision": share(tp, fp),
        "frame_recall": share(tp, fn),
        "frame_f1": f1 if (tp + fn).any() else Estimate(None),
        "vacc": proportion(sum(o.flagged == o.forged and o.status != "failed" for o in outcomes), len(outcomes)),
        "frame_auc": ranking(outcomes, frames=True).auc(),
        "spans_found": proportion(sum(o.spans_found for o in judged), sum(len(o.spans) for o in judged)),
        "strays": Estimate(sum(o.strays for o in judged) / len(judged) if judged else None, n=len(judged)),
    }


def with_best(rows: list[Row]) -> list[Row]:
    """A method that fails on files that another can analyse wins nothing: it raises no false alarm on them."""
    fewest = min(row.failed for row in rows)
    winners = defaultdict(list)
    for name in rows[0].metrics if len(rows) > 1 else ():
        values = {
            row.method: round(value, decimals(name))
            for row in rows
            if row.failed == fewest and (value := row.metrics[name].value) is not None
        }
        top = (min if name in LOWER_IS_BETTER else max)(values.values(), default=None)
        for method in (method for method, value in values.items() if value == top):
            winners[method].append(name)
    return [replace(row, best=tuple(winners[row.method])) for row in rows]

"""Scores a matcher by the pairs of files that it joins."""

from collections import Counter

from fz.batch import Spread
from fz.batch.inputs import Inputs
from fz.batch.matching import match_files
from fz.lab.compare.outcome import Outcome
from fz.lab.compare.summary import STATUSES, Row
from fz.lab.metrics import Counts, Estimate, f1_score, proportion
from fz.plugin.specs import Dataset
from fz.results import Result, Status
from fz.runner.plan import Plan

Pair = frozenset[str]


def score_matcher(dataset: Dataset, plan: Plan, spread: Spread) -> tuple[Row, list[Outcome]]:
    """Its row, and an outcome for each true pair and each other that it joined. The rest were rightly left apart."""
    name, paths = plan.steps[0].method.name, [str(sample.path) for sample in dataset.samples]
    results = {result.path: result for result in match_files(Inputs(paths), plan, None, spread).results}
    true, unjudged = ({frozenset(map(str, pair)) for pair in own} for own in (dataset.pairs, dataset.unjudged))
    joined = _joined(list(results.values()))
    outcomes = []
    for pair in sorted(true | (joined.keys() - unjudged), key=sorted):
        failed = next((results[path] for path in sorted(pair) if results[path].status == "failed"), None)
        status, score = joined.get(pair, ("failed" if failed else "not-found", 0.0))
        reason, path = failed.reason if failed else None, " + ".join(sorted(pair))
        outcomes.append(
            Outcome(
                path=path,
                sha256=None,
                forged=pair in true,
                method=name,
                attack="",
                status=status,
                reason=reason,
                score=score,
                seconds=0,
            )
        )
    forged, authentic = (Counter[str](one.status for one in outcomes if one.forged == kind) for kind in (True, False))
    others = len(paths) * (len(paths) - 1) // 2 - len(true | unjudged)
    authentic["not-found"] = others - authentic.total()
    counts = Counts(forged["found"], authentic["found"], len(true) - forged["found"], others - authentic["found"])
    metrics = {
        "precision": proportion(counts.tp, counts.tp + counts.fp),
        "recall": proportion(counts.tp, len(true)),
        "f1": f1_score(counts),
        "false_pairs": Estimate(counts.fp, n=others, hits=counts.fp),
        "seconds": Estimate(sum(result.seconds for result in results.values()) / len(paths), n=len(paths)),
    }
    of_true, of_others = ({status: own[status] for status in STATUSES} for own in (forged, authentic))
    return Row(name, "", of_true, of_others, metrics), outcomes


def _joined(results: list[Result]) -> dict[Pair, tuple[Status, float]]:
    joined: dict[Pair, tuple[Status, float]] = {}
    for result in sorted(results, key=lambda result: result.status != "found"):
        for finding in result.findings:
            pair = frozenset(region.path or result.path for region in finding.regions)
            joined.setdefault(pair, (result.status, finding.score))
    return joined

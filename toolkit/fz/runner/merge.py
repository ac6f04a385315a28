"""Merges what a method said of each part of a file into its one result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fz.results import Detection, Result
from fz.runner.step import Attempt

MOST_NAMED = 5  # parts that one sentence names


def merged(
    blank: Result, attempts: Mapping[int, Attempt], names: Sequence[str], unread: Sequence[str], notes: Sequence[str]
) -> tuple[Result, dict[int, Detection]]:
    """The result without its findings, and the detections whose findings it is to show, by part.

    Parameters
    ----------
    attempts : by the number of the part
    names : of every part; empty where the reason need not name it
    unread, notes : sentences on what was not analysed. Any of the former rules out `not-found`.
    """
    detections = {part: one.detection for part, one in attempts.items() if one.detection}
    found = {part: detection for part, detection in detections.items() if detection.status == "found"}
    used = {key: value for one in attempts.values() for key, value in one.used.items()}
    result = replace(
        blank,
        seconds=round(sum(one.seconds for one in attempts.values()), 4),
        reason=" ".join([*_explained(attempts, names), *unread, *notes]) or None,
        device=used.get("device", "cpu"),
        precision=used.get("precision"),
    )
    if len(detections) < len(attempts) and not found:
        return result, {}
    doubtful = unread or any(detection.status == "inconclusive" for detection in detections.values())
    best = max((found or detections).values(), key=lambda detection: detection.score, default=Detection("not-found"))
    result = replace(
        result,
        status="found" if found else "inconclusive" if doubtful else "not-found",
        score=best.score,
        details=best.details,
    )
    return result, {part: detection for part, detection in (found or detections).items() if detection.findings}


def _explained(attempts: Mapping[int, Attempt], names: Sequence[str]) -> list[str]:
    """Each distinct reason once, with the parts that it holds for."""
    parts_of: dict[str, list[int]] = {}
    for part, one in attempts.items():
        if reason := one.detection.reason if one.detection else one.reason:
            parts_of.setdefault(reason, []).append(part)
    sentences = []
    for reason, parts in parts_of.items():
        detection = attempts[parts[0]].detection
        if len(parts) == len(attempts):
            sentences.append(reason)
        elif not (detection and detection.status == "not-found"):  # such as that one page of many has no photograph
            sentences.append(about([names[part] for part in parts], reason))
    return sentences


def about(names: Sequence[str], sentence: str) -> str:
    """A sentence with the parts that it is about before it, if they have names."""
    named = list(dict.fromkeys(filter(None, names)))
    listed = "; ".join(named[:MOST_NAMED]) + (f"; and {len(named) - MOST_NAMED} more" if named[MOST_NAMED:] else "")
    return f"{listed[:1].upper()}{listed[1:]}: {sentence}" if listed else sentence

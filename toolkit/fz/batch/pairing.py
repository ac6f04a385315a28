"""Finds the pictures of different files that share content: a look-up in the indexes, then the matcher's check."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fz.batch.resume import Spread, resume
from fz.batch.worker import Crash
from fz.results.groups import Partition
from fz.runner.pairs import Located, compare_pictures
from fz.runner.plan import Plan
from fz.runner.step import Attempt
from fz.store.library import Library

NEIGHBOURS = 8  # of each vector
LEAST_CANDIDATES, VECTORS_A_CANDIDATE = 3, 300  # pictures that are checked for one; more for one of many panels
SAME_PICTURE = "the same picture"
"""A finding's `details["relation"]`, by which a matcher says that either picture may stand for the other."""

Rows = NDArray[np.int32]


class Key(NamedTuple):
    """A picture: whether it is in the library on disk rather than among the files given, and its number there."""

    stored: bool
    number: int


@dataclass(frozen=True)
class Checked:
    """The matcher's answer for two pictures, with their files' hashes and their parts."""

    files: tuple[str, str]
    parts: tuple[int, int]
    outcome: Attempt


@dataclass(frozen=True)
class Shelves:
    """The described files of a run with their `paths` by hash, and any library that is searched too."""

    given: Library
    paths: Mapping[str, Path]
    library: Library | None

    def holding(self, key: Key) -> Library:
        return self.library if key.stored and self.library else self.given

    def file_of(self, key: Key) -> str:
        return self.holding(key).file_of(key.number) or ""

    def located(self, key: Key) -> Located:
        return self.holding(key).picture(key.number), self.paths.get(self.file_of(key), Path())

    def candidates(self, key: Key, copies: set[Key]) -> Iterator[tuple[Key, Rows]]:
        """Known `copies` of the picture take up neighbours, so it asks for that many more."""
        vectors, files = self.given.picture(key.number).vectors, set(map(self.file_of, copies))
        count, most = NEIGHBOURS + 2 * (len(copies) - 1), LEAST_CANDIDATES + len(vectors) // VECTORS_A_CANDIDATE
        for one in self.given.neighbours(vectors, count, most, files) if len(self.paths) > len(files) else ():
            yield Key(False, one.picture), one.rows
        for one in self.library.neighbours(vectors, count, most, files | self.paths.keys()) if self.library else ():
            yield Key(True, one.picture), one.rows


def check_pairs(shelves: Shelves, plan: Plan, spread: Spread) -> Iterator[Checked]:
    """In an order that does not depend on the jobs. Of copies of one picture, only enough pairs to join them all."""
    keys = [Key(False, number) for file in sorted(shelves.paths) for number in shelves.given.pictures(file)]
    copies, tried = Partition[Key](), set[frozenset[Key]]()
    while keys:
        sizes = {key: len(copies[key]) for key in keys}
        for first, second, outcome in _checked(_candidates(shelves, keys, copies, tried), shelves, plan, spread):
            detection = outcome.detection
            same = (
                detection
                and detection.status == "found"
                and detection.findings[0].details.get("relation") == SAME_PICTURE
            )
            if not same or copies.join(first, second):
                parts = shelves.located(first)[0].part, shelves.located(second)[0].part
                yield Checked((shelves.file_of(first), shelves.file_of(second)), parts, outcome)
        # Copies crowd all else out of each other's neighbours, so one of each crowd looks again, further.
        crowds = (copies[key] for key in keys if len(copies[key]) > max(sizes[key], NEIGHBOURS // 2))
        keys = sorted({min(crowd) for crowd in crowds})


def _candidates(
    shelves: Shelves, keys: Iterable[Key], copies: Partition[Key], tried: set[frozenset[Key]]
) -> dict[Key, dict[Key, Rows]]:
    """For each picture, the others to check it against. A pair that both name is checked once, on both's rows."""
    found: dict[Key, dict[Key, Rows]] = defaultdict(dict)
    for key in keys:
        for other, rows in shelves.candidates(key, copies[key]):
            if key in found.get(other, ()):
                found[other][key] = np.concatenate([found[other][key], rows[:, ::-1]])
            elif frozenset((key, other)) not in tried:
                tried.add(frozenset((key, other)))
                found[key][other] = rows
    return found


class Task:
    """Loads its pictures only as it is sent to a worker, so that those of all tasks are never in memory at once."""

    def __init__(self, shelves: Shelves, key: Key, others: Mapping[Key, Rows]) -> None:
        self.shelves, self.key, self.others = shelves, key, others

    def __reduce__(self) -> tuple[object, ...]:
        others = [(self.shelves.located(other), rows) for other, rows in self.others.items()]
        return tuple, ((self.shelves.located(self.key), others),)


def _checked(
    candidates: Mapping[Key, Mapping[Key, Rows]], shelves: Shelves, plan: Plan, spread: Spread
) -> list[tuple[Key, Key, Attempt]]:
    def keep(task: Task, answer: list[Attempt] | Crash) -> list[Attempt]:
        return [Attempt(None, answer.reason, 0.0)] * len(task.others) if isinstance(answer, Crash) else answer

    tasks = [Task(shelves, key, others) for key, others in candidates.items()]
    answers = resume(
        partial(_compare, plan), tasks, spread, file=lambda task: shelves.paths[shelves.file_of(task.key)], keep=keep
    )
    outcomes = {task.key: own for task, own, _ in answers}
    return [(task.key, *pair) for task in tasks for pair in zip(task.others, outcomes[task.key], strict=True)]


def _compare(plan: Plan, threads: int, task: Any) -> list[Attempt]:
    return compare_pictures(task[0], task[1], plan.with_threads(threads))

"""The one loop that takes from a store what is done, and computes and stores the rest."""

import contextlib
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from fz.batch.resources import split_cores
from fz.batch.tasks import run_tasks
from fz.batch.worker import Crash
from fz.plugin.runtime import gpu_workers

T = TypeVar("T")
A = TypeVar("A")
V = TypeVar("V")


@dataclass(frozen=True)
class Spread:
    """How work is spread: over `cores` of this machine, or all, unless a Dask `scheduler` is named.

    Attributes
    ----------
    timeout : seconds for each task
    needs_gpu : whether every process will use the GPU, so that its memory limits their number
    """

    cores: int | None = None
    timeout: float | None = None
    scheduler: str | None = None
    needs_gpu: bool = False


def resume(
    work: Callable[[int, T], A],
    tasks: Iterable[T],
    spread: Spread,
    *,
    file: Callable[[T], str | Path],
    keep: Callable[[T, A | Crash], V],
    stored: Callable[[T], V | None] = lambda task: None,
    starting: Callable[[int], object] = lambda count: None,
) -> Generator[tuple[T, V, bool], None, None]:
    """Yield each task with its value and whether that was stored: those first, then the others as they finish.

    Parameters
    ----------
    work : `work(threads, task)` runs in a worker
    file : the file that a task reads, by which its memory is estimated
    stored : the value of a task that need not be done again
    keep : stores an answer before it is passed on, and returns it as a value
    starting : is told how many tasks are left to do
    """
    waiting = []
    for task in tasks:
        if (value := stored(task)) is None:
            waiting.append(task)
        else:
            yield task, value, True
    starting(len(waiting))
    if not waiting:
        return
    most = gpu_workers() if spread.needs_gpu else None
    jobs, threads = (1, 1) if spread.scheduler else split_cores(spread.cores, [*map(file, waiting)], most)
    answers = run_tasks(
        partial(work, threads), waiting, jobs=jobs, threads=threads, timeout=spread.timeout, scheduler=spread.scheduler
    )
    with contextlib.closing(answers):
        for task, answer in answers:
            yield task, keep(task, answer), False

"""Spreads tasks over processes through joblib's threads or Dask's workers, each of which drives one `Worker`."""

import contextlib
import pickle
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, TypeVar

from fz.batch.worker import Crash, Pool
from fz.errors import UsageError
from fz.media.settings import own_warning_filters

LONGEST_TIMEOUT = 1_000_000  # about what poll() can count in milliseconds

T = TypeVar("T")
V = TypeVar("V")


def run_tasks(
    function: Callable[[T], V],
    tasks: Iterable[T],
    *,
    jobs: int,
    threads: int = 1,
    timeout: float | None = None,
    scheduler: str | None = None,
) -> Generator[tuple[T, V | Crash], None, None]:
    """Yield each task with `function(task)`, or with the `Crash` that took its place, in the order of finishing.

    Tasks are drawn only a little ahead of the caller. Closing the iterator ends every process.

    Parameters
    ----------
    jobs : processes on this machine; even one is a child process
    threads : what each may use for BLAS and OpenMP; see `split_cores`
    timeout : seconds for each task
    scheduler : the address of a Dask scheduler, whose workers then take the place of `jobs`
    """
    import joblib

    if timeout is not None and not 0 < timeout <= LONGEST_TIMEOUT:
        raise UsageError(f"The timeout must be more than 0 and at most {LONGEST_TIMEOUT:,} seconds.")
    pending: dict[int, T] = {}

    def calls() -> Iterator[tuple[int, bytes]]:
        for number, task in enumerate(tasks):
            pending[number] = task
            # As bytes, a task is opened only by the child, and Dask cannot scatter it to a worker that may be lost.
            yield number, pickle.dumps(joblib.wrap_non_picklable_objects((function, task), keep_wrapper=False))

    if scheduler:
        from fz.batch.cluster import on_cluster

        answers = on_cluster(calls(), scheduler, threads, timeout)
    else:
        answers = _on_this_machine(calls(), jobs, threads, timeout)
    with contextlib.closing(answers):
        for number, value in answers:
            yield pending.pop(number), value


def _on_this_machine(
    calls: Iterable[tuple[int, bytes]], jobs: int, threads: int, timeout: float | None
) -> Generator[tuple[int, Any], None, None]:
    import joblib

    pool = Pool(threads)
    room = threading.Semaphore(4 * jobs)  # joblib itself would run on however slowly the answers are taken

    def run(number: int, call: bytes) -> tuple[int, Any]:
        room.acquire()
        return number, pool.call(call, timeout)

    parallel = joblib.Parallel(jobs, backend="threading", return_as="generator_unordered", batch_size=1)
    answers = parallel(joblib.delayed(run)(*call) for call in calls)
    try:
        for answer in answers:
            yield answer
            room.release()
    finally:
        pool.close()
        room.release(4 * jobs)
        with own_warning_filters():
            answers.close()

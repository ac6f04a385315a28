"""Runs tasks on a Dask cluster. There too each task runs in a child process, so that a detector that crashes takes
no Dask worker with it, and the timeout holds."""

import contextlib
import itertools
import logging
import uuid
from collections.abc import Generator, Iterable
from typing import Any

from fz.batch.worker import Pool
from fz.errors import FzError, UsageError
from fz.runner.step import failure_reason

CONNECT_SECONDS = 10
TASKS_AHEAD = 3  # for each thread of the cluster
ADVICE = '--scheduler needs the `cluster` extra: in fz\'s folder, run `pip install ".[cluster]"`.'

_pools: dict[str, Pool] = {}  # on a Dask worker: its child processes, for each run that it serves


def on_cluster(
    calls: Iterable[tuple[int, bytes]], address: str, threads: int, timeout: float | None
) -> Generator[tuple[int, Any], None, None]:
    """The numbered answers to numbered calls. Dask gives the tasks of a lost worker to another."""
    try:
        import distributed
    except ImportError:
        raise UsageError(ADVICE) from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # it logs, with tracebacks, what it also raises
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise UsageError(f"No Dask scheduler answers at {address}: {error}") from error
    run = uuid.uuid4().hex
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except (TimeoutError, OSError) as error:
            raise UsageError(f"The Dask cluster at {address} has no worker.") from error
        futures = (client.submit(_call, run, threads, *call, timeout, pure=False) for call in calls)
        try:
            ahead = TASKS_AHEAD * max(sum(client.nthreads().values()), 1)
            running = distributed.as_completed(list(itertools.islice(futures, ahead)), loop=client.loop)
            for future in running:
                answer = future.result()
                running.update(list(itertools.islice(futures, 1)))
                yield answer
        except Exception as error:
            raise FzError(f"The Dask cluster at {address} failed: {failure_reason(error)}") from error
        finally:
            with contextlib.suppress(Exception):
                client.run(_close, run, on_error="ignore", callback_timeout=CONNECT_SECONDS)


def _call(run: str, threads: int, number: int, call: bytes, timeout: float | None) -> tuple[int, Any]:
    return number, _pools.setdefault(run, Pool(threads)).call(call, timeout)


def _close(run: str) -> None:
    _pools.setdefault(run, Pool(1)).close()  # it stays, closed, to turn away tasks that are still queued

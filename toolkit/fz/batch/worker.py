"""Calls functions in child processes, so that a crash or a hang costs one task and nothing else.

A process pool cannot do this: when one of its processes dies, it fails every task in flight.
"""

import contextlib
import ctypes
import multiprocessing
import os
import pickle
import platform
import signal
import sys
import threading
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any

from fz.plugin.runtime import WORKER_NUMBER
from fz.runner.step import failure_reason

IDLE_SECONDS = 120  # frees a cluster's memory when a client vanishes without a word
M_ARENA_MAX = -8  # as in malloc.h
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@dataclass(frozen=True)
class Crash:
    """In place of a task's value: it raised, killed its process or ran out of time."""

    reason: str


class Worker:
    """One child process, which runs one call at a time and keeps its imports between calls."""

    def __init__(self, threads: int, number: int) -> None:
        from loky.backend import get_context

        _allow_children()  # Dask's workers are daemons
        # Not "spawn", which would run the script that called fz once more.
        context: Any = multiprocessing.get_context("fork") if _may_fork() else get_context("loky")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, threads, number, os.getpid()), daemon=True)
        self._process.start()
        theirs.close()

    def accepts(self, call: bytes) -> bool:
        """Hand over a pickled (function, argument). False if the process has gone."""
        try:
            self._pipe.send_bytes(call)
            self._pipe.recv()
        except (EOFError, OSError):
            return False
        return True

    def answer(self, timeout: float | None) -> Any:
        """The value of the call that it accepted, or a `Crash`."""
        try:
            if self._pipe.poll(timeout):
                return self._pipe.recv()
        except (EOFError, OSError):
            wait([self._process.sentinel], 5)  # its exit code must be its own
            _kill(self._process.pid)
            self._process.join()
            return Crash(_death(self._process.exitcode))
        self.kill()
        return Crash(f"The analysis was stopped at the timeout of {timeout:g} s.")

    def kill(self) -> None:
        if self._process.is_alive():
            _kill(self._process.pid)
        self._process.join()


class Pool:
    """The workers of one run in this process. Each calling thread gets one to itself."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._workers: dict[int, Worker] = {}
        self._lock = threading.Lock()
        self._closed = False

    def call(self, call: bytes, timeout: float | None) -> Any:
        thread = threading.get_ident()
        worker = self._workers.get(thread)
        if not worker or not worker.accepts(call):
            with self._lock:
                if self._closed:
                    return Crash("The run was stopped.")
                number = [*self._workers, thread].index(thread)
                worker = self._workers[thread] = Worker(self._threads, number)
            if not worker.accepts(call):
                return Crash("A process for the analysis could not be started.")
        return worker.answer(timeout)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._workers.values():
                worker.kill()


def _may_fork() -> bool:
    """A fork saves a second start-up, but is safe only while no thread or native thread pool can exist."""
    return sys.platform == "linux" and threading.active_count() == 1 and not {"torch", "cv2", "av"} & set(sys.modules)


def _allow_children() -> None:
    multiprocessing.current_process().daemon = False


def _serve(pipe: Connection, threads: int, number: int, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    _allow_children()
    if sys.platform != "win32":
        os.setsid()  # whatever a detector starts can be ended with it
    if platform.libc_ver()[0] == "glibc":
        # Each thread would otherwise keep a heap of its own, as large as the largest clip that it ever saw.
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
    os.dup2(2, 1)  # stdout may be carrying JSON, and native code prints past sys.stdout
    sys.stdout = sys.stderr
    os.environ[WORKER_NUMBER] = str(number)
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))  # for libraries that are not loaded yet
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    with contextlib.suppress(EOFError, OSError):
        while pipe.poll(IDLE_SECONDS):
            call = pipe.recv_bytes()
            pipe.send("accepted")
            try:
                function, argument = pickle.loads(call)
                answer = pickle.dumps(function(argument))
            except BaseException as error:
                answer = pickle.dumps(Crash(failure_reason(error)))
            pipe.send_bytes(answer)


def _end_with(parent: int) -> None:
    """A parent that is killed cannot end its workers, so they watch for that."""
    while os.getppid() == parent:
        time.sleep(0.2)
    _kill(os.getpid())


def _kill(worker: int) -> None:
    """End a worker, and whatever a detector started from it."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(worker, signal.SIGKILL)
    with contextlib.suppress(OSError):  # it may not have made its group yet
        os.kill(worker, getattr(signal, "SIGKILL", signal.SIGTERM))


def _death(code: int | None) -> str:
    if code == -9:
        return "The analysing process was killed, perhaps for lack of memory. Try again with --jobs 1."
    cause = signal.strsignal(-code) if code and code < 0 else f"exit code {code}"
    return f"The analysing process crashed ({cause})."

"""Runs many files: in processes that may die, on this machine or a cluster, and not again if they were done."""

from fz.batch.resume import Spread, resume
from fz.batch.tasks import run_tasks
from fz.batch.worker import Crash

__all__ = ["Crash", "Spread", "resume", "run_tasks"]

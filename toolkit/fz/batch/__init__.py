"""Runs many files: in processes that may die, on this machine or a cluster, into a folder that a later run resumes."""

from fz.batch.resources import split_cores
from fz.batch.tasks import run_tasks
from fz.batch.worker import Crash
from fz.store.files import OutputError
from fz.store.fingerprint import fingerprint
from fz.store.folder import OutputFolder
from fz.store.journal import Journal

__all__ = ["Crash", "Journal", "OutputError", "OutputFolder", "fingerprint", "run_tasks", "split_cores"]

"""Trains a method that learns from data."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

from fz.errors import UsageError
from fz.plugin.options import build_options
from fz.plugin.registry import registry
from fz.plugin.runtime import Runtime
from fz.plugin.specs import Method, load_code
from fz.runner.cores import usable_cores
from fz.runner.plan import checked_runtime
from fz.runner.step import limited_threads


def train(
    method: str | Method,
    dataset: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    options: Mapping[str, Any] | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    seed: int = 0,
    threads: int | None = None,
    report: Callable[[str], None] | None = None,
) -> None:
    """Train `method` on the files in `dataset`, and write its weights into the folder `out`.

    Parameters
    ----------
    options : values for the method's training options
    report : is called with each line of progress

    Raises
    ------
    UsageError
        For a method that does not learn, a wrong option, or data that it cannot use.
    """
    spec = method if isinstance(method, Method) else registry().get(Method, method)
    if spec.train is None:
        learners = ", ".join(other.name for other in registry().all(Method) if other.train) or "none"
        raise UsageError(f"'{spec.name}' has nothing to train. Methods that can be trained: {learners}.")
    settings: object = build_options(spec.train_options, options or {})
    runtime = checked_runtime(Runtime(device, threads or usable_cores(), seed))
    data, folder = Path(dataset), Path(out)
    if not data.exists():
        raise UsageError(f"The data set '{data}' does not exist.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"The folder '{folder}' cannot be made: {error.strerror}.") from error
    if not os.access(folder, os.W_OK):  # better said now than after an hour of training
        raise UsageError(f"The folder '{folder}' is read-only.")
    with limited_threads(runtime.threads):
        load_code(spec.train)(data, folder, settings, runtime, report or (lambda line: None))

"""Trains a method that learns from data."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

from fz.batch.inputs import find_inputs
from fz.errors import UsageError
from fz.plugin.options import build_options, record_options
from fz.plugin.registry import registry
from fz.plugin.runtime import Runtime
from fz.plugin.specs import Method, load_code
from fz.plugin.weights import weights_file
from fz.runner import readable_sha256
from fz.runner.cores import usable_cores
from fz.runner.plan import checked_runtime
from fz.runner.step import limited_threads
from fz.store.fingerprint import named_weights
from fz.store.folder import OutputFolder


def train(
    method: str | Method,
    dataset: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    options: Mapping[str, Any] | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    seed: int = 0,
    threads: int | None = None,
    replace: bool = False,
    report: Callable[[str], None] | None = None,
) -> None:
    """Train `method` on the files in `dataset`, and write its weights into the folder `out`.

    Parameters
    ----------
    options : values for the method's training options
    replace : whether weights that `out` already holds for the method may be replaced
    report : is called with each line of progress

    Raises
    ------
    UsageError
        For a method that does not learn, a wrong option, data that it cannot use, or an `out` that
        holds other weights, or the work on other data.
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
    say = report or (lambda line: None)
    with OutputFolder(folder) as output:
        key, weights = f"training {spec.name}", weights_file(folder, spec.name)
        earlier = output.recorded(key) or {}
        run = {
            "data": _data_hashes(data, folder, earlier.get("data")),
            "options": record_options(settings),
            "seed": seed,
        }
        run["start"] = named_weights(record_options(settings))
        if earlier and earlier["data"] != run["data"]:
            raise UsageError(f"'{folder}' holds the training of {spec.name} on other data. Train into another folder.")
        if os.path.lexists(weights) and not replace:
            if earlier != run | {"weights": readable_sha256(weights)}:
                raise UsageError(f"{weights} exists already. Train into another folder, or give --replace.")
            return say(f"{weights} is already trained on this data, with these options.")
        before = set(folder.iterdir())
        output.record(key, run)
        try:
            with limited_threads(runtime.threads):
                load_code(spec.train)(data, folder, settings, runtime, say)
        except UsageError:
            if set(folder.iterdir()) == before:  # refused before any work, so the folder is as free as it was
                output.record(key, earlier)
            raise
        output.record(key, run | {"weights": readable_sha256(weights)})


def _data_hashes(data: Path, out: Path, recorded: Mapping[str, Any] | None) -> dict[str, str | None]:
    """Of the media and the labels, by their names within the data set, so that it may be moved.

    `out` may lie in it. What has appeared there since the `recorded` run is the trainer's own.
    """
    inputs, own = find_inputs([str(data)]), out.resolve()
    files = map(Path, (*inputs.files, *filter(_is_label, inputs.passed_over)))
    named = {file.relative_to(data).as_posix(): file for file in files}
    within = own.is_relative_to(data.resolve())
    return {
        name: readable_sha256(file)
        for name, file in named.items()
        if recorded is None or name in recorded or not (within and file.resolve().is_relative_to(own))
    }


def _is_label(file: str) -> bool:
    return Path(file).suffix.lower() in (".csv", ".json", ".txt", ".npz")

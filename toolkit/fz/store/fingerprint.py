"""What a stored result depends on, besides its file."""

import contextlib
import importlib.util
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from fz.plugin.runtime import Runtime
from fz.plugin.specs import Code
from fz.runner import readable_sha256
from fz.runner.plan import Step
from fz.runner.step import blank_result
from fz.store.journal import Journal


def fingerprint(step: Step, runtime: Runtime) -> str:
    """Changes with the options, versions, seed and device, and also where no version does: when a plugin is edited,
    or when weights that an option names are trained again."""
    record = blank_result(step, runtime)
    codes = [file for code in (step.method.run, step.method.describe) if code for file in _code_files(code)]
    stamps = sorted(stamp for file in {*codes, *_named_files(record.options)} for stamp in _stamp(file))
    return Journal.key(record.to_dict(), runtime.device, stamps, named_weights(record.options))


def named_weights(options: Mapping[str, Any]) -> list[str | None]:
    """The hashes of the weights that options name. Their dates would not do, as a copy can keep those."""
    return [readable_sha256(file) for file in sorted(_named_files(options)) if file.suffix == ".safetensors"]


def _named_files(options: Mapping[str, Any]) -> list[Path]:
    named = [path for value in options.values() for path in _paths(value)]
    return [*named, *(file for path in named for file in _listed(path, "*"))]


def _paths(value: Any) -> list[Path]:
    """What an option's value would name, if it were a path or a list of them."""
    if isinstance(value, list):
        return [path for item in value for path in _paths(item)]
    return [Path(os.path.expanduser(value))] if value and isinstance(value, str) else []  # noqa: PTH111 - never raises


def _code_files(code: Code) -> list[Path]:
    """Those of the top-level package or module that holds `code`, which is not imported for this."""
    module = code.partition(":")[0] if isinstance(code, str) else getattr(code, "__module__", "")
    with contextlib.suppress(ImportError, ValueError):
        if spec := importlib.util.find_spec(module.partition(".")[0]):
            folders = spec.submodule_search_locations or ()
            files = [file for folder in folders for file in _listed(Path(folder), "**/*")]
            return [file for file in files if "__pycache__" not in file.parts] or [Path(spec.origin or "")]
    return []


def _listed(folder: Path, pattern: str) -> list[Path]:
    with contextlib.suppress(OSError, ValueError):
        return list(folder.glob(pattern))
    return []


def _stamp(file: Path) -> Iterator[tuple[str, int, int]]:
    with contextlib.suppress(OSError, ValueError):
        if file.is_file():
            yield file.name, file.stat().st_size, file.stat().st_mtime_ns

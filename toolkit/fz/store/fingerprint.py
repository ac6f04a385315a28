"""What a stored result depends on, besides its file."""

import contextlib
import importlib.util
from collections.abc import Iterator
from pathlib import Path

from fz.plugin.runtime import Runtime
from fz.plugin.specs import Code
from fz.runner.plan import Step
from fz.runner.step import blank_result
from fz.store.journal import Journal


def fingerprint(step: Step, runtime: Runtime) -> str:
    """Changes with the options, versions, seed and device, and also where no version does: when a plugin is edited,
    or when weights that an option names are trained again."""
    record = blank_result(step, runtime)
    named = [Path(value) for value in record.options.values() if value and isinstance(value, str)]
    files = [*_code_files(step.method.run), *named, *(file for path in named for file in _listed(path, "*"))]
    return Journal.key(record.to_dict(), runtime.device, sorted(stamp for file in files for stamp in _stamp(file)))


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

"""What the commands that write into a case folder share."""

import contextlib
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console

from fz.plugin.registry import registry
from fz.plugin.runtime import Runtime
from fz.plugin.specs import Method
from fz.report.casework import NAMES, write_case
from fz.report.text import plain
from fz.store.case import Case
from fz.store.folder import OutputFolder


@contextlib.contextmanager
def opened(out: Path, runtime: Runtime | None = None) -> Iterator[Case]:
    """Locked, and checked for all that will be written. With a `runtime`, this command is recorded as a run."""
    with OutputFolder(out, NAMES) as folder:
        folder.report_name("detect")
        case = Case(folder)
        if runtime:
            case.begin_run(shlex.join(["fz", *sys.argv[1:]]), seed=runtime.seed, device=runtime.device)
        yield case


def write(case: Case, out: Path, console: Console, paths: Sequence[str] = ()) -> None:
    """Write the report over the whole case, of which `paths` were this run's, and say where it is."""
    name, summary = write_case(case, {method.name: method for method in registry().all(Method)}, paths)
    if len(summary.files) > len(paths):
        console.print(f"The case holds {summary.sentence()}", soft_wrap=True)
    console.print(f"Report: {plain(out / name)}", soft_wrap=True)

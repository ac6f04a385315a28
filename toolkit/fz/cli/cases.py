"""What the commands that write into a case folder share."""

import contextlib
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from fz.errors import UsageError
from fz.plugin.registry import registry
from fz.plugin.runtime import Runtime
from fz.plugin.specs import Matcher, Method
from fz.report.casework import NAMES, write_case
from fz.report.text import plain
from fz.store.case import Case
from fz.store.folder import OutputFolder

NameOption = Annotated[str | None, typer.Option("--case", metavar="NAME", help="Head the report with this case name.")]
ExaminerOption = Annotated[str | None, typer.Option("--examiner", metavar="NAME", help="Name the report's examiner.")]
NotesOption = Annotated[str | None, typer.Option("--notes", metavar="TEXT", help="Put these notes atop the report.")]


def cover(out: Path | None, name: str | None, examiner: str | None, notes: str | None) -> dict[str, str]:
    """The entries that were given. The case keeps them until they are given again; an empty one clears its entry."""
    entries = {"name": name, "examiner": examiner, "notes": notes}
    given = {key: value for key, value in entries.items() if value is not None}
    if given and not out:
        raise UsageError("--case, --examiner and --notes go into the report, so they need --out DIR.")
    return given


@contextlib.contextmanager
def opened(out: Path, runtime: Runtime | None = None, cover: Mapping[str, str] | None = None) -> Iterator[Case]:
    """Locked, and checked for all that will be written. With a `runtime`, this command is recorded as a run."""
    with OutputFolder(out, NAMES) as folder:
        folder.report_name("detect")
        case = Case(folder)
        case.update_cover(**cover or {})
        if runtime:
            case.begin_run(shlex.join(["fz", *sys.argv[1:]]), seed=runtime.seed, device=runtime.device)
        yield case


def write(case: Case, out: Path, console: Console, paths: Sequence[str] = ()) -> None:
    """Write the report over the whole case, of which `paths` were this run's, and say where it is."""
    name, summary = write_case(case, [*registry().all(Method), *registry().all(Matcher)], paths)
    if len(summary.files) > len(paths):
        console.print(f"The case holds {summary.sentence()}", soft_wrap=True)
    console.print(f"Report: {plain(out / name)}", soft_wrap=True)

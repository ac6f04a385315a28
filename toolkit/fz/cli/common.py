"""What the commands share: options, consoles and the progress bar."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from fz.errors import UsageError
from fz.plugin.runtime import Runtime

if TYPE_CHECKING:
    from rich.progress import Progress


class Device(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set an option; METHOD.KEY sets it for one method. Repeatable."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on stdout.")]
OutOption = Annotated[
    Path | None, typer.Option("--out", metavar="DIR", help="Write the report and its files here, and resume from here.")
]
JobsOption = Annotated[
    int | None, typer.Option("--jobs", "-j", metavar="N", min=1, help="The cores to use; all if left out.")
]
DeviceOption = Annotated[Device, typer.Option("--device", help="Where to compute; auto takes a GPU where it pays.")]
SeedOption = Annotated[int, typer.Option("--seed", metavar="N", help="Seed of every random choice.")]
SensitivityOption = Annotated[
    float | None, typer.Option(metavar="VALUE", help="From 0 to 1; higher finds more, with more false alarms.")
]
FailOnFoundOption = Annotated[bool, typer.Option("--fail-on-found", help="Exit with 1 if anything is found.")]
MatcherOption = Annotated[
    str | None, typer.Option("--method", "-m", metavar="NAME", help="The matcher; reuse if left out.")
]
TimeoutOption = Annotated[
    float | None,
    typer.Option("--timeout", metavar="SECONDS", help="Fail a file that takes longer than this."),
]
SchedulerOption = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
]


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, which here means a finding


# Markup is off, so a name such as "[red]x.png" stays text. Style with rich.text.Text or `style=`.
stdout = _Console(markup=False, emoji=False, highlight=False)
stderr = _Console(markup=False, emoji=False, highlight=False, stderr=True)
_bars: list["Progress"] = []


def parse_settings(settings: Iterable[str] | None) -> dict[str, str]:
    """The values of `--set`, by key."""
    values = {}
    for setting in settings or ():
        key, equals, value = setting.partition("=")
        if not equals or not key.strip():
            raise UsageError(f"--set takes KEY=VALUE, not '{setting}'.")
        values[key.strip()] = value.strip()
    return values


def make_runtime(device: Device, threads: int, seed: int) -> Runtime:
    return Runtime(device.value, threads, seed)


def print_json(line: str) -> None:
    """One whole line on stdout, at once."""
    with above_progress():
        sys.stdout.write(f"{line}\n")
        sys.stdout.flush()


@contextlib.contextmanager
def progress(total: int, description: str) -> Iterator[Callable[[], None]]:
    """A bar on stderr, if that is a terminal. Yields the function to call for each finished item."""
    if not stderr.is_terminal:
        yield lambda: None
        return
    from rich import progress as bars

    columns = (bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn(), bars.TimeRemainingColumn())
    label = bars.TextColumn("{task.description}", markup=False)
    bar = bars.Progress(label, *columns, console=stderr, transient=True, redirect_stdout=False, refresh_per_second=4)
    task = bar.add_task(description, total=total)
    _bars.append(bar)
    try:
        with bar:
            yield lambda: bar.advance(task)
    finally:
        _bars.pop()


@contextlib.contextmanager
def above_progress() -> Iterator[None]:
    """Take the bar away while stdout writes to the same terminal."""
    hidden = _bars[-1:] if sys.stdout.isatty() else []
    for bar in hidden:
        bar.live.stop()
    yield
    for bar in hidden:
        bar.live.start(refresh=True)

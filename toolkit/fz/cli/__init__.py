"""The `fz` command. Only the subcommand that is run gets imported, whether it is fz's or a plugin's."""

import contextlib
import functools
import io
import os
import signal
import sys
from collections.abc import Callable, Collection, Sequence
from importlib.metadata import version
from typing import Annotated, Any

import typer

from fz.cli.common import stderr
from fz.errors import FzError, UsageError
from fz.plugin.registry import DISTRIBUTION, Problem, registry
from fz.plugin.specs import Command, load_code
from fz.report.text import prose

BUILT_IN = (
    Command("detect", "fz.cli.detect:detect", "Look for signs of editing in each picture, document or video."),
    Command("match", "fz.cli.match:match", "Find content that pictures and documents share with each other."),
    Command("index", "fz.cli.index:index", "Keep files in a library, for later matches."),
    Command("report", "fz.cli.report:report", "Write a case folder's report again."),
    Command("methods", "fz.cli.methods:methods", "List the detection methods, or describe one."),
    Command("compare", "fz.cli.compare:compare", "Score methods against each other on labelled data."),
    Command("forge", "fz.cli.forge:forge", "Make labelled forgeries from your own pictures or videos."),
    Command("train", "fz.cli.train:train", "Train a method's model."),
    Command("plugin", "fz.cli.plugin:plugin", "Start a plugin of your own, or check one."),
)
WRONG_USAGE, FAILED, CLOSED_PIPE = 2, 3, 141


def commands() -> tuple[list[Command], list[Problem]]:
    """The subcommands, and the plugins' commands that are left out for taking a built-in's name."""
    taken = {command.name for command in BUILT_IN}
    offered = registry().all(Command)
    return [*BUILT_IN, *(command for command in offered if command.name not in taken)], [
        Problem(command.name, registry().origin(command), "the name is already taken by a command of fz")
        for command in offered
        if command.name in taken
    ]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"fz {version(DISTRIBUTION)}")
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Show where an image was cloned and where a video was altered."""


def _exit_on_closed_pipe(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def command(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except BrokenPipeError:  # typer would exit with 1, which here means a finding
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Python flushes stdout once more as it exits
            raise typer.Exit(CLOSED_PIPE) from None

    return command


def build_app(loaded: Collection[str]) -> typer.Typer:
    """The application, in which the commands that are not `loaded` have only their summaries."""
    app = typer.Typer(
        name="fz",
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    for command in commands()[0]:
        summary = prose(command.summary)
        if command.name not in loaded:
            app.command(command.name, short_help=summary)(lambda: None)
            continue
        try:
            with contextlib.redirect_stdout(sys.stderr):
                code = load_code(command.run)
        except (Exception, SystemExit) as error:
            raise UsageError(
                f"The command '{command.name}' cannot be loaded: {type(error).__name__}: {error}"
            ) from error
        if isinstance(code, typer.Typer):
            app.add_typer(code, name=command.name, short_help=summary)
        else:
            kind = getattr(sys.modules.get(code.__module__), "COMMAND_CLASS", None)
            app.command(command.name, cls=kind, short_help=summary)(_exit_on_closed_pipe(code))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line and exit. docs/cli.md lists the exit codes."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwinds, and so ends the workers
    try:
        build_app([word for word in arguments if word != "--"][:1])(arguments, prog_name="fz")
    except (FzError, OSError) as error:  # such as a full disk behind stdout
        stderr.print(f"Error: {prose(str(error))}", style="red", soft_wrap=True)
        sys.exit(WRONG_USAGE if isinstance(error, UsageError) else FAILED)

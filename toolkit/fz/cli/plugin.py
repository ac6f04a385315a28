"""`fz plugin new` and `fz plugin check`."""

import importlib.resources
import importlib.util
import re
from pathlib import Path
from string import Template
from typing import Annotated

import typer
from rich.text import Text

from fz.batch import Crash, run_tasks
from fz.cli.common import stdout
from fz.errors import UsageError
from fz.plugin.registry import DISTRIBUTION, registry
from fz.plugin.specs import Method
from fz.report.text import prose
from fz.testing import RULES, contract_faults

plugin = typer.Typer(help="Start a plugin of your own, or check one.", no_args_is_help=True)


def scaffold(name: str) -> dict[str, str]:
    """The files of a new plugin, by name."""
    module, templates = _module(name), importlib.resources.files("fz.cli") / "scaffold"
    files = {
        "pyproject": "pyproject.toml",
        "module": f"{module}.py",
        "test": f"test_{module}.py",
        "readme": "README.md",
    }
    return {
        file: Template((templates / f"{template}.txt").read_text()).substitute(name=name, module=module)
        for template, file in files.items()
    }


def _module(name: str) -> str:
    return f"fz_{name.lower().replace('-', '_')}"


@plugin.command()
def new(name: Annotated[str, typer.Argument(metavar="NAME", help="The name of the method and its folder.")]) -> None:
    """Write ./NAME, an installable package with an image method and its tests."""
    if not re.fullmatch(r"[A-Za-z0-9]+([-_][A-Za-z0-9]+)*", name):
        raise UsageError(f"'{name}' cannot name a plugin. Use letters and digits, with - or _ between them.")
    taken = any(method.name == name for method in registry().all(Method))
    if taken or f"fz-{name.lower()}" == DISTRIBUTION or importlib.util.find_spec(_module(name)):
        raise UsageError(f"The name '{name}' is taken by something that is installed. Choose another.")
    try:
        Path(name).mkdir()
        for file, text in scaffold(name).items():
            Path(name, file).write_text(text)
    except OSError as error:
        raise UsageError(f"Cannot write ./{name}: {error.strerror}.") from error
    steps = [f"pip install --editable ./{name}", f"fz plugin check {name}", f"fz detect --method {name} PICTURE"]
    stdout.print(f"Wrote ./{name}. The detector is in {name}/{_module(name)}.py. Next:", soft_wrap=True)
    stdout.print(*(f"  {step}" for step in steps), sep="\n", soft_wrap=True)


@plugin.command()
def check(
    name: Annotated[str, typer.Argument(metavar="NAME", help="An installed method.")],
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="Give up after this long.")] = 300,
) -> None:
    """Run the contract that every method must keep. Exits with 1 if it does not."""
    registry().get(Method, name)
    [(_, faults)] = run_tasks(contract_faults, [name], jobs=1, timeout=timeout)
    if isinstance(faults, Crash):
        faults = {"valid": [faults.reason]}
    for rule, own in faults.items():
        stdout.print(Text.assemble(("FAIL", "bold red") if own else ("ok  ", "green"), f"  {rule}: {RULES[rule]}"))
        for fault in own:
            stdout.print(f"        {prose(fault)}", soft_wrap=True)
    raise typer.Exit(int(any(faults.values())))

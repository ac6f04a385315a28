"""`fz compare`."""

import json
from itertools import zip_longest
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import fz
from fz.cli import FAILED, common
from fz.lab.compare.tables import terminal
from fz.plugin.registry import registry
from fz.report.text import plain, prose


class _BareMethods(TyperCommand):
    """Lets `--methods` stand without a value, which typer cannot declare."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        pairs = zip_longest(args, args[1:], fillvalue="-")
        kept = [word for word, following in pairs if word != "--methods" or not following.startswith("-")]
        return super().parse_args(ctx, kept)


COMMAND_CLASS = _BareMethods
_SETS = ", ".join(prose(spec.name) for spec in registry().all(fz.BuiltinDataset))
_ATTACKS = ", ".join(prose(f"{spec.name} ({spec.unit})") for spec in registry().all(fz.Attack))


def compare(
    methods: Annotated[
        list[str] | None,
        typer.Option(
            "--methods",
            metavar="[A,B,...]",
            help="The methods; all for the data set's media if left out. `defaults` scores the default ones together.",
        ),
    ] = None,
    dataset: Annotated[
        str | None, typer.Option("--dataset", metavar="DIR_OR_NAME", help=f"A labelled folder, or one of: {_SETS}.")
    ] = None,
    attacks: Annotated[
        list[str] | None,
        typer.Option("--attack", metavar="NAME=LEVEL,...", help=f"Also degrade every picture. Repeatable: {_ATTACKS}."),
    ] = None,
    settings: common.SetOption = None,
    as_json: common.JsonOption = False,
    out: common.OutOption = None,
    jobs: common.JobsOption = None,
    device: common.DeviceOption = common.Device.auto,
    seed: common.SeedOption = 0,
    timeout: common.TimeoutOption = None,
    scheduler: common.SchedulerOption = None,
) -> None:
    """Score methods against each other on labelled data. Without --dataset, a small set is forged on the spot."""
    comparison = fz.compare(
        [name for names in methods or () for name in names.replace(",", " ").split()],
        dataset,
        attacks=attacks or (),
        options=common.parse_settings(settings),
        out=out,
        jobs=jobs,
        device=device.value,
        seed=seed,
        timeout=timeout,
        scheduler=scheduler,
        progress=lambda total: common.progress(total, "Comparing"),
    )
    if as_json:
        common.print_json(json.dumps(comparison.to_dict()))
    else:
        for part in terminal(comparison, common.stdout.width):
            common.stdout.print(part)
    if out and comparison.report:
        common.stderr.print(f"Wrote {plain(out / comparison.report.name)}, with its tables and plots.", soft_wrap=True)
    if any(row.failed for row in comparison.rows):
        raise typer.Exit(FAILED)

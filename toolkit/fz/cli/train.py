"""`fz train`."""

from pathlib import Path
from typing import Annotated

import typer

import fz
from fz.cli import common
from fz.cli.forge import listing_options, say

COMMAND_CLASS = listing_options(
    {f"For {one.name}, --set takes": one.train_options for one in fz.methods() if one.train}
)


def train(
    method: Annotated[str, typer.Argument(metavar="METHOD", help="One of the methods listed below.")],
    dataset: Annotated[Path, typer.Argument(metavar="DATASET", help="The folder to learn from.")],
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for the weights.")],
    init: Annotated[str | None, typer.Option("--init", metavar="WEIGHTS", help="Start from these weights.")] = None,
    minutes: Annotated[float | None, typer.Option("--minutes", metavar="N", help="Stop after about this long.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace the weights that DIR already holds.")] = False,
    settings: common.SetOption = None,
    device: common.DeviceOption = common.Device.auto,
    seed: common.SeedOption = 0,
    jobs: common.JobsOption = None,
) -> None:
    """Train a method's model on your own data."""
    short = {"init": init, "minutes": minutes}
    options = common.parse_settings(settings) | {key: value for key, value in short.items() if value is not None}
    fz.train(
        method, dataset, out, options=options, device=device.value, seed=seed, threads=jobs, replace=replace, report=say
    )

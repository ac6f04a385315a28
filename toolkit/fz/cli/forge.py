"""`fz forge`."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import fz
from fz.cli import common
from fz.plugin.registry import registry
from fz.report.text import counted, plain, prose


def listing_options(sections: Mapping[str, type]) -> type[TyperCommand]:
    """A command whose help ends with the fields of each options dataclass, under its title."""

    class Listing(TyperCommand):
        def format_epilog(self, ctx: Any, formatter: Any) -> None:
            for title, options in sections.items():
                with formatter.section(prose(title)):
                    formatter.write_dl([_entry(field) for field in dataclasses.fields(options)] or [("none", "")])

    return Listing


def _entry(field: dataclasses.Field[Any]) -> tuple[str, str]:
    default = field.default_factory() if callable(field.default_factory) else field.default
    shown = ", ".join(
        str(one) for one in (default if isinstance(default, tuple | list) else [default]) if one is not None
    )
    return field.name, prose(f"{field.metadata.get('help', '')} [default: {shown or 'none'}]")


def say(line: str) -> None:
    common.stderr.print(plain(line), soft_wrap=True)


COMMAND_CLASS = listing_options(
    {f"With --as {one.name} ({one.media}s), --set takes": one.options for one in registry().all(fz.Forger)}
)


def forge(
    sources: Annotated[list[Path], typer.Argument(metavar="SOURCE", help="Authentic files, or folders of them.")],
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="A new or empty folder for the data set.")],
    forger: Annotated[
        str | None,
        typer.Option("--as", metavar="FORGER", help="What to make; the first below for the media if left out."),
    ] = None,
    count: Annotated[int | None, typer.Option("--count", metavar="N", help="Short for --set count=N.")] = None,
    kinds: Annotated[
        list[str] | None, typer.Option("--kind", metavar="KIND", help="A kind of forgery; see kinds below. Repeatable.")
    ] = None,
    settings: common.SetOption = None,
    seed: common.SeedOption = 0,
    jobs: common.JobsOption = None,
) -> None:
    """Make a labelled data set from your own pictures or videos. The sources are not changed."""
    short = {"count": count, "kinds": ",".join(kinds) if kinds else None}
    options = common.parse_settings(settings) | {key: value for key, value in short.items() if value is not None}
    dataset = fz.forge(sources, out, forger=forger, options=options, seed=seed, threads=jobs, report=say)
    forged = sum(sample.forged for sample in dataset.samples)
    authentic = counted(len(dataset.samples) - forged, f"authentic {dataset.media}")
    made = f"{forged:,} forged and {authentic}"
    if dataset.pairs:
        made = f"{counted(len(dataset.pairs), 'pair')} among {counted(len(dataset.samples), 'file')}"
    common.stdout.print(f"Wrote {made} to {plain(out)}.", soft_wrap=True)

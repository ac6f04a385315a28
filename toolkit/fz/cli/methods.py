"""`fz methods`."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from rich.table import Table
from rich.text import Text

from fz.cli import commands, common
from fz.cli.common import stdout
from fz.plugin.options import record_options
from fz.plugin.registry import Problem, registry
from fz.plugin.specs import Matcher, Method
from fz.report import words
from fz.report.terminal import table
from fz.report.text import plain, prose

FACTS = ("name", "media", "default", "summary", "looks_for", "limits", "untested", "citation", "version")


def methods(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The method to describe.")] = None,
    as_json: common.JsonOption = False,
) -> None:
    """List the detection methods, or show one's paper, options, defaults and limits.

    A plugin that cannot be used is listed with the reason.
    """
    matchers = [one for one in registry().all(Matcher) if name in (None, one.name)]
    only_matcher = matchers and all(method.name != name for method in registry().all(Method))
    chosen: Sequence[Method] = (
        registry().all(Method) if not name else matchers if only_matcher else [registry().get(Method, name)]
    )
    records = [
        _record(method) for method in sorted(chosen, key=lambda m: (m.media == "file", m.media, not m.default, m.name))
    ]
    problems = [] if name else [*registry().problems, *commands()[1]]
    if as_json:
        unavailable = [{"name": p.name, "available": False, "plugin": p.origin, "reason": p.reason} for p in problems]
        common.print_json(json.dumps(records[0] if name else [*records, *unavailable]))
    elif name:
        _describe(chosen[0], records[0])
    else:
        _list(records, [one.name for one in matchers], problems)


def _record(method: Method) -> dict[str, Any]:
    record = {fact: getattr(method, fact) for fact in FACTS} | {"available": True, "plugin": registry().origin(method)}
    return record | {
        "error_rates": [dataclasses.asdict(rates) for rates in method.error_rates],
        "options": _options(method.options),
        "train_options": _options(method.train_options) if method.train else None,
    }


def _options(options_type: type) -> dict[str, dict[str, Any]]:
    defaults = record_options(options_type())
    return {
        field.name: {"default": defaults[field.name]}
        | {key: field.metadata.get(key) for key in ("minimum", "maximum", "help")}
        for field in dataclasses.fields(options_type)
    }


def _list(records: list[dict[str, Any]], matchers: list[str], problems: list[Problem]) -> None:
    rows = table(["Method", "Media", "Default", "Summary"])
    rows.columns[0].no_wrap = True
    for record in records:
        default = "yes" if record["default"] else ""
        rows.add_row(Text(plain(record["name"]), "bold"), record["media"], default, Text(prose(record["summary"])))
    stdout.print(rows)
    if matchers:
        stdout.print(plain(f"Between files, for `fz match`: {', '.join(matchers)}"), style="dim", soft_wrap=True)
    if problems:
        stdout.print("\nNot available:", style="bold yellow")
    for problem in problems:
        stdout.print(prose(f"{problem.name} ({problem.origin}): {problem.reason}"), soft_wrap=True)
    stdout.print("\n`fz methods NAME` shows a method's paper, options and limits.", style="dim")


def _describe(method: Method, record: dict[str, Any]) -> None:
    stdout.print(Text.assemble((plain(record["name"]), "bold"), f": {prose(record['summary'])}\n"))
    facts = Table.grid(padding=(0, 2))
    facts.add_column(style="bold", no_wrap=True)
    facts.add_column(overflow="fold")
    for label, text in {
        "Media": f"{record['media']}s" + (", by default" if record["default"] else ""),
        "Looks for": record["looks_for"],
        "Limits": record["limits"],
        "Errors": " ".join([*map(words.error_rates, method.error_rates)] or [words.NOT_MEASURED]),
        "Untested": words.untested(method),
        "Paper": record["citation"],
        "Plugin": f"{record['plugin']}, method version {record['version']}",
    }.items():
        if text:
            facts.add_row(label, Text(prose(text)))
    stdout.print(facts)
    for heading, options in (("Option", record["options"]), ("Training option", record["train_options"])):
        if options:
            stdout.print()
            stdout.print(_options_table(heading, options))
    if record["options"]:
        stdout.print("\nChange an option with --set KEY=VALUE.", style="dim")


def _options_table(heading: str, options: dict[str, dict[str, Any]]) -> Table:
    rows = table([heading, "Default", "Meaning"])
    rows.columns[0].no_wrap = True
    for name, option in options.items():
        ends = [
            f"{word} {option[key]:g}"
            for word, key in (("from", "minimum"), ("up to", "maximum"))
            if option[key] is not None
        ]
        meaning = Text.assemble(prose(option["help"] or ""), (f" ({' '.join(ends)})" if ends else "", "dim"))
        rows.add_row(Text(name), Text(plain(json.dumps(option["default"]).strip('"'))), meaning)
    return rows

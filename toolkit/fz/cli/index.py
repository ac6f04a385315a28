"""`fz index`."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from fz.batch import Spread
from fz.batch.matching import add_files, listed, matcher_of, matcher_plan
from fz.cli import FAILED, common
from fz.cli.common import stderr, stdout
from fz.errors import UsageError
from fz.report.terminal import table
from fz.report.text import counted, plain, prose
from fz.runner import readable_sha256
from fz.store.library import Holding, Library

HASH_SHOWN = 12  # digits, which are enough to name a file


def index(
    library: Annotated[Path, typer.Argument(metavar="LIBRARY", help="Its folder, which is made if need be.")],
    paths: Annotated[list[str] | None, typer.Argument(metavar="[PATH]", help="Files, and folders to search.")] = None,
    show: Annotated[bool, typer.Option("--list", help="List the files that it holds.")] = False,
    remove: Annotated[
        bool,
        typer.Option("--remove", help="Remove these files, folders or SHA-256 hashes, and all that is kept of them."),
    ] = False,
    method: common.MatcherOption = None,
    settings: common.SetOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="With --list, print a line of JSON for each file.")] = False,
    jobs: common.JobsOption = None,
    device: common.DeviceOption = common.Device.cpu,
    timeout: common.TimeoutOption = None,
    scheduler: common.SchedulerOption = None,
) -> None:
    """Add pictures and documents to a library, which `fz match --index` searches.

    The library keeps a reduced copy of each picture, so the files themselves may be moved afterwards.
    """
    if show == bool(paths) or (show and remove):
        raise UsageError("Name the files to add or to --remove, or give --list alone.")
    if not paths:
        return _list(library, as_json=as_json)
    if remove:
        return _remove(library, paths)
    plan, inputs = matcher_plan(method, common.parse_settings(settings), device=device.value), listed(paths, library)
    with (
        Library.to_change(library, matcher_of(plan)) as opened,
        common.progress(len(inputs.files), "Adding") as advance,
    ):
        before = len(opened)
        results = add_files(
            opened, inputs, plan, Spread(jobs, timeout, scheduler, device == "cuda"), previews=True, advance=advance
        )
        held = len(opened)
    for path, result in results.items():
        if reason := result.reason or " ".join(result.media.get("unread", ())):
            stderr.print(
                f"{'Not added' if result.reason else 'Added in part'}: {plain(path)}: {prose(reason)}", soft_wrap=True
            )
    known = sum(result.status == "not-found" for result in results.values()) - (held - before)
    again = f"; it had {known:,} already" if known else ""
    sentence = f"Added {counted(held - before, 'file')}{again}. The library holds {held:,}. {inputs.left_out()}"
    stdout.print(sentence.strip(), soft_wrap=True)
    raise typer.Exit(FAILED if any(result.status == "failed" for result in results.values()) else 0)


def _list(library: Path, *, as_json: bool) -> None:
    with Library.to_read(library) as opened:
        holdings = opened.holdings()
    rows = table(["File", "Pictures", "Added", "SHA-256"])
    for one in holdings:
        if as_json:
            common.print_json(json.dumps(asdict(one)))
        rows.add_row(Text(plain(one.path)), str(one.pictures), one.added, one.sha256[:HASH_SHOWN])
    if not as_json:
        stdout.print(rows if holdings else "The library is empty.")


def _remove(library: Path, names: Sequence[str]) -> None:
    with Library.to_change(library, None) as opened:
        holdings = opened.holdings()
        named = {name: _named(name, holdings) for name in names}
        if unknown := [name for name, hashes in named.items() if not hashes]:
            raise UsageError(f"The library holds no file '{unknown[0]}', so nothing was removed. See --list.")
        opened.remove(hashes := set().union(*named.values()))
        held = len(opened)
    stdout.print(f"Removed {counted(len(hashes), 'file')}. The library holds {held:,}.")


def _named(name: str, holdings: Sequence[Holding]) -> set[str]:
    """The hashes of the files that were added at or under a path, that have its content, or whose hash starts so."""
    if not name:  # as from an unset variable; it would stand for the current folder
        return set()
    place, content = os.path.abspath(name), readable_sha256(name)  # noqa: PTH100 - as they were stored
    return {
        one.sha256
        for one in holdings
        if Path(one.path).is_relative_to(place)
        or one.sha256 == content
        or (len(name) >= HASH_SHOWN and one.sha256.startswith(name))
    }

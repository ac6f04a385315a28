"""Makes a labelled data set from a user's own pictures or footage."""

import contextlib
import json
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from fz.batch.inputs import find_inputs
from fz.errors import MediaError, UsageError
from fz.lab.datasets import load_dataset
from fz.plugin.options import build_options
from fz.plugin.readers import media_kind
from fz.plugin.registry import registry
from fz.plugin.runtime import Runtime
from fz.plugin.specs import Dataset, Forger, Media, load_code
from fz.runner import file_sha256
from fz.runner.cores import usable_cores
from fz.runner.plan import checked_runtime
from fz.runner.step import limited_threads
from fz.store.files import PARTIAL, discard, draft_beside
from fz.store.folder import LEDGER, LOCK, OutputFolder, read_ledger

FORGED_SET = "forged set"  # in the ledger: the hash of each of its files
RECEIPT_1 = ".fz-forge.json"  # where version 1 kept those

PathLike = str | os.PathLike[str]


def forge(
    sources: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    forger: str | None = None,
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
    threads: int | None = None,
    report: Callable[[str], None] | None = None,
) -> Dataset:
    """Forge authentic pictures, or authentic clips, into a labelled data set. The same seed gives the same set.

    Parameters
    ----------
    sources : files, and folders to search
    out : a new or empty folder, or one that holds an earlier result of `forge`, untouched, which is replaced
    forger : its name; the first for the sources' media if left out
    options : values for its options
    report : is called with each line of progress, and with each source that is passed over

    Raises
    ------
    UsageError
        For a wrong option, no usable source, pictures mixed with clips, or an `out` that holds anything else.
    """
    folder, say = Path(out), report or (lambda line: None)
    named = [sources] if isinstance(sources, str | os.PathLike) else sources
    media, files = _sources([Path(source) for source in named], folder, say)
    forgers = [registry().get(Forger, forger)] if forger else registry().all(Forger)
    chosen = next((one for one in forgers if one.media == media), None)
    if chosen is None:
        raise UsageError(f"'{forger}' does not take {media}s." if forger else f"No forger for {media}s is installed.")
    settings: object = build_options(chosen.options, options or {})
    runtime = checked_runtime(Runtime("cpu", threads or usable_cores(), seed))
    try:
        _earlier_set(folder)
        # Written aside first, so that a run that fails neither costs the earlier set nor leaves half a new one.
        with OutputFolder(folder) as output, draft_beside(folder / LEDGER) as draft, limited_threads(runtime.threads):
            draft.mkdir()
            load_code(chosen.run)(files, draft, settings, runtime, say)
            _publish(draft, output)
    except OSError as error:
        raise UsageError(f"The data set cannot be written to '{folder}': {error.strerror}.") from error
    return load_dataset(folder)


def _sources(paths: list[Path], out: Path, say: Callable[[str], None]) -> tuple[Media, list[Path]]:
    for path in paths:
        if _inside(path, out):
            raise UsageError(f"The source '{path}' lies in the output folder. Name another folder for the output.")
    inputs = find_inputs(map(str, paths))
    for folder, reason in inputs.unlisted.items():
        say(f"Passed over {folder}: {reason}")
    found: dict[Media, dict[str, Path]] = {}
    named = set(paths)
    for file in map(Path, inputs.files):
        if _inside(file, out) or _in_forged_set(file, named):
            continue
        try:
            if (media := media_kind(file)) == "document":
                raise MediaError("A document cannot be forged. Name its pictures instead.")
            found.setdefault(media, {}).setdefault(os.path.realpath(file), file)
        except MediaError as error:
            if file in named:
                raise UsageError(f"{file}: {error}") from error
            say(f"Passed over {file}: {error}")
    if len(found) != 1:
        raise UsageError(
            "Forge pictures and videos in separate runs." if found else "The sources hold no picture or video."
        )
    media, files = found.popitem()
    return media, list(files.values())


def _inside(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _in_forged_set(file: Path, named: set[Path]) -> bool:
    """Whether the search from a named folder strayed into an earlier result, whose forgeries are not authentic."""
    for place in (file, *file.parents):
        if _recorded_set(place):
            return True
        if place in named:
            break
    return False


def _recorded_set(folder: Path) -> dict[str, str]:
    """The hash of each file that `forge` last wrote into a folder."""
    ledger = read_ledger(folder)
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        return dict((ledger and ledger.get(f"/{FORGED_SET}")) or json.loads((folder / RECEIPT_1).read_bytes())["files"])
    return {}


def _entries(folder: Path) -> list[Path]:
    """All in it but the store's own."""
    own = (LEDGER, LOCK, RECEIPT_1, ".fz-unfinished")
    return [entry for entry in folder.glob("*") if entry.name not in own and not entry.match(f".fz-*{PARTIAL}")]


def _hashes(folder: Path) -> Iterable[tuple[str, str]]:
    for file in sorted(file for entry in _entries(folder) for file in (entry, *entry.rglob("*"))):
        if file.is_symlink() or not file.is_dir():
            yield file.relative_to(folder).as_posix(), file_sha256(file) if file.is_file() else ""


def _earlier_set(folder: Path) -> list[Path]:
    """What an earlier run left in `folder`. Anything else there, or anything changed since, is the user's."""
    written = _recorded_set(folder)
    for name, sha256 in _hashes(folder):
        if written.get(name) != sha256:
            raise UsageError(
                f"'{folder / name}' was not written by fz forge. Name a new or empty folder for the output."
            )
    return _entries(folder)


def _publish(draft: Path, output: OutputFolder) -> None:
    for entry in (*_earlier_set(output.path), output.path / RECEIPT_1):
        discard(entry)
    output.record(FORGED_SET, dict(_hashes(draft)))
    for entry in draft.iterdir():
        entry.rename(output.path / entry.name)

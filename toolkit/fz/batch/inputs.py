"""From the paths that the user typed to the files to analyse."""

import glob
import itertools
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from fz.plugin.readers import may_be_media
from fz.report.text import counted, plain
from fz.store.folder import read_ledger

MOST_NAMED = 5
NOT_MEDIA = "It is not a picture, a video or a document in a format that fz reads."


@dataclass
class Inputs:
    """What the paths came to.

    Attributes
    ----------
    files : to analyse, as given
    passed_over : the reason for each other file in the folders
    own : how many were left out as fz's own output
    unlisted : the reason for each folder that could not be read
    """

    files: list[str] = field(default_factory=list)
    passed_over: dict[str, str] = field(default_factory=dict)
    own: int = 0
    unlisted: dict[str, str] = field(default_factory=dict)

    def left_out(self) -> str:
        """Sentences that account for the files that are not analysed, if there are any."""
        names = [plain(path) for path in itertools.islice(self.passed_over, MOST_NAMED)]
        if more := len(self.passed_over) - len(names):
            names.append(f"and {more:,} more")
        passed = f"{counted(len(self.passed_over), 'other file')} passed over as not media: {', '.join(names)}."
        own = f"{counted(self.own, 'other file')} left out as fz's own output."
        return " ".join([passed] * bool(names) + [own] * bool(self.own))


def find_inputs(paths: Iterable[str], out: Path | None = None) -> Inputs:
    """Walk folders in the order of their names. Links are followed, each folder is entered once, and what fz wrote
    is left out. A file that is named is taken whatever it is, unless it is fz's own output in `out`.
    """
    inputs = Inputs()
    entered: set[str] = set()
    ledger = lru_cache(64)(read_ledger)

    def owners(path: Path) -> list[Path]:
        """The output folders whose ledgers list the file, or a folder above it."""
        return [part.parent for part in (path, *path.parents) if part.name in (ledger(part.parent) or ())]

    def unlisted(error: OSError) -> None:
        inputs.unlisted[error.filename] = f"The folder cannot be read: {error.strerror}."

    for given in itertools.chain.from_iterable(map(_expanded, paths)):
        if not os.path.isdir(given):  # noqa: PTH112 - Path.is_dir raises where the parent cannot be read
            if out and _real(out) in owners(_real(given)):
                inputs.own += 1
            else:
                inputs.files.append(given)
            continue
        for folder, subfolders, names in os.walk(given, onerror=unlisted, followlinks=True):
            real = _real(folder)
            if str(real) in entered:
                subfolders.clear()
                continue
            entered.add(str(real))
            subfolders.sort()
            for name in sorted(names):
                path = os.path.join(folder, name)  # noqa: PTH118 - Path would drop the "./" that the user typed
                if owners(real / name):
                    inputs.own += 1
                elif _may_be_media(Path(path)):
                    inputs.files.append(path)
                else:
                    inputs.passed_over[path] = NOT_MEDIA if Path(path).is_file() else "It is not a regular file."
    inputs.files = list(dict.fromkeys(inputs.files))
    return inputs


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a looping link


def _expanded(given: str) -> list[str]:
    """Windows leaves `*` and `?` to the program. A name that exists, or that matches nothing, is taken as it is."""
    wild = not os.path.lexists(given) and ("*" in given or "?" in given)
    return sorted(glob.glob(given.replace("[", "[[]"))) or [given] if wild else [given]  # noqa: PTH207


def _may_be_media(path: Path) -> bool:
    try:
        return may_be_media(path)
    except OSError:  # in a folder that can be listed but not entered; the analysis will say so
        return True

"""The folder behind `--out`. A ledger in it says which files are fz's, and no others are ever replaced."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fz.errors import UsageError
from fz.runner import file_sha256
from fz.store.files import PARTIAL, OutputError, discard, whole_file
from fz.store.journal import Journal, Visitor

LEDGER, LOCK = ".fz-ledger", ".fz-lock"
GROWING = "growing"  # in the ledger, in place of the hashes of a journal or a folder
LOCK_SECONDS = 2  # the workers of a run that was killed hold its lock for a moment longer
REPORT = "report.html"
PAGES = {"detect": ("case.html", "Detection report"), "compare": ("comparison.html", "Comparison of methods")}
"""For each command that writes a report: its name where the other's is `REPORT`, and how its title starts."""


def read_ledger(folder: Path) -> Journal | None:
    """Its keys are the names that fz owns in the folder, and those of `OutputFolder.record`, which start with "/"."""
    try:
        return Journal(folder / LEDGER)
    except OSError:
        return None


class OutputFolder(contextlib.AbstractContextManager["OutputFolder"]):
    """Creates and locks `path`. Refuses at once if it cannot be written, if another run is at work in it, or if one
    of `names` is somebody else's file.

    Other files may lie in the folder. A file of fz's that was edited since counts as somebody else's.
    """

    def __init__(self, path: Path, names: Iterable[str] = ()) -> None:
        import filelock

        self.path = path.absolute()
        try:
            with contextlib.ExitStack() as held:
                self.path.mkdir(parents=True, exist_ok=True)
                held.enter_context(filelock.FileLock(self.path / LOCK, timeout=LOCK_SECONDS))
                self._ledger = Journal(self.path / LEDGER)
                for name in names:
                    self.require_ours(name)
                for name in (name for name in (LEDGER, LOCK) if name not in self._ledger):
                    self._ledger.add(name, GROWING)
                self._held = held.pop_all()
        except filelock.Timeout:
            raise UsageError(
                f"Another run of fz is at work in {path}. Wait for it, or choose another folder."
            ) from None
        except (OSError, OutputError) as error:
            cause = error if isinstance(error, OSError) else error.__cause__
            why = "It is not a folder" if isinstance(cause, FileExistsError) else getattr(cause, "strerror", cause)
            raise UsageError(f"Cannot write to {path}: {why}. Choose another folder for --out.") from error
        for left_by_a_kill in self.path.glob(f".fz-*{PARTIAL}"):
            discard(left_by_a_kill)

    def __exit__(self, *exception: object) -> None:
        self._held.close()

    def require_ours(self, name: str) -> None:
        target, known = self.path / name, self._ledger.get(name)
        if not os.path.lexists(target):
            return
        if target.is_symlink() or not (known == GROWING or (target.is_file() and file_sha256(target) in (known or ()))):
            raise UsageError(f"{target} is not as fz wrote it, so it is kept. Move it, or choose another --out folder.")

    def claim(self, name: str) -> Path:
        """The path of a file that is fz's however it changes."""
        self.require_ours(name)
        if self._ledger.get(name) != GROWING:
            self._ledger.add(name, GROWING)
        return self.path / name

    def journal(self, name: str, version: int = 1, visit: Visitor = lambda *_: None) -> Journal:
        return Journal(self.claim(name), version, visit)

    def subfolder(self, name: str) -> Path:
        """A folder that is fz's as a whole."""
        folder = self.claim(name)
        try:
            folder.mkdir(exist_ok=True)
        except OSError as error:
            raise OutputError.caused_by(error, folder) from error
        return folder

    def record(self, key: str, value: Any) -> None:
        """Keep a fact about the folder in its ledger."""
        self._ledger.add(f"/{key}", value)

    def recorded(self, key: str) -> Any:
        return self._ledger.get(f"/{key}")

    def report_name(self, command: str) -> str:
        """`REPORT`, unless that is another command's. It is vouched for, as `names` are."""
        own = PAGES[command][0]
        titles = [f"<title>{title}".encode() for other, (_, title) in PAGES.items() if other != command]
        taken = (self.path / own).exists() and own in self._ledger
        with contextlib.suppress(OSError), (self.path / REPORT).open("rb") as page:
            taken |= any(map(page.read(2048).__contains__, titles))
        self.require_ours(name := own if taken else REPORT)
        return name

    def write(self, name: str, content: str | bytes | Iterable[str]) -> Path:
        """Write a file, whole or not at all. Text, which may come in pieces, is stored as UTF-8."""
        self.require_ours(name)
        with whole_file(self.path / name) as draft:
            with draft.open("wb") as file:
                for piece in [content] if isinstance(content, str | bytes) else content:
                    file.write(piece if isinstance(piece, bytes) else piece.encode(errors="backslashreplace"))
            # The old hash stays, as the run may end between the ledger and the renaming.
            old = [file_sha256(self.path / name)] if (self.path / name).exists() else []
            self._ledger.add(name, [*old, file_sha256(draft)])
        return self.path / name

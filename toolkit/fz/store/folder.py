"""The folder behind `--out`. A ledger in it says which files are fz's, and no others are ever replaced."""

import os
from collections.abc import Iterable
from pathlib import Path

from fz.errors import UsageError
from fz.runner import file_sha256
from fz.store.files import OutputError, whole_file
from fz.store.journal import Journal

LEDGER = ".fz-ledger"
GROWING = "growing"  # in the ledger, in place of the hashes of a journal or a folder


class OutputFolder:
    """Creates `path`, and refuses at once if it cannot be written or if one of `names` is somebody else's file.

    Other files may lie in the folder. A file of fz's that was edited since counts as somebody else's.
    """

    def __init__(self, path: Path, names: Iterable[str] = ()) -> None:
        self.path = path.absolute()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._ledger = Journal(self.path / LEDGER)
            for name in names:
                self._require_ours(name)
            self._ledger.add(LEDGER, GROWING)
        except (OSError, OutputError) as error:
            cause = error if isinstance(error, OSError) else error.__cause__
            why = "It is not a folder" if isinstance(cause, FileExistsError) else getattr(cause, "strerror", cause)
            raise UsageError(f"Cannot write to {path}: {why}. Choose another folder for --out.") from error

    def _require_ours(self, name: str) -> None:
        target, known = self.path / name, self._ledger.get(name)
        if not os.path.lexists(target):
            return
        if target.is_symlink() or not (known == GROWING or (target.is_file() and file_sha256(target) in (known or ()))):
            raise UsageError(f"{target} is not as fz wrote it, so it is kept. Move it, or choose another --out folder.")

    def _claim(self, name: str) -> Path:
        self._require_ours(name)
        self._ledger.add(name, GROWING)
        return self.path / name

    def journal(self, name: str) -> Journal:
        return Journal(self._claim(name))

    def subfolder(self, name: str) -> Path:
        """A folder that is fz's as a whole."""
        folder = self._claim(name)
        try:
            folder.mkdir(exist_ok=True)
        except OSError as error:
            raise OutputError.caused_by(error, folder) from error
        return folder

    def write(self, name: str, content: str | bytes | Iterable[str]) -> Path:
        """Write a file, whole or not at all. Text, which may come in pieces, is stored as UTF-8."""
        self._require_ours(name)
        with whole_file(self.path / name) as partial:
            with partial.open("wb") as file:
                for piece in [content] if isinstance(content, str | bytes) else content:
                    file.write(piece if isinstance(piece, bytes) else piece.encode(errors="backslashreplace"))
            # The old hash stays, as the run may end between the ledger and the renaming.
            old = [file_sha256(self.path / name)] if (self.path / name).exists() else []
            self._ledger.add(name, [*old, file_sha256(partial)])
        return self.path / name

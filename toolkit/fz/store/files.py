"""Writes a file or a folder whole or not at all, and names a file's content."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from fz.errors import FzError

PARTIAL = ".partial"


class OutputError(FzError):
    """Something cannot be written, so the run cannot go on."""

    @classmethod
    def caused_by(cls, error: OSError, path: Path) -> "OutputError":
        return cls(f"Cannot write {path}: {error.strerror or error}.")


@contextlib.contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """A free name in the folder of `path`. Whatever has that name at the end is removed."""
    draft = path.with_name(f".fz-{secrets.token_hex(6)}{PARTIAL}")
    try:
        yield draft
    finally:
        discard(draft)


@contextlib.contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path to write, which takes the place of `path` only once it is complete.

    A kill leaves the old file or the new one. If `path` does not exist, it may also be made as a folder.
    """
    try:
        with draft_beside(Path(path)) as draft:
            yield draft
            draft.replace(path)
    except OSError as error:
        raise OutputError.caused_by(error, Path(path)) from error


def discard(path: Path) -> None:
    """Remove a file or a folder of fz's own, if it is there."""
    with contextlib.suppress(OSError):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()

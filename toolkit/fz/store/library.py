"""A library of described files: SQLite holds all that is known of them, and a FAISS index is derived from that."""

import contextlib
import json
import os
import sqlite3
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fz.errors import UsageError
from fz.plugin.specs import Matcher
from fz.runner.pairs import MOST_VECTORS, DescribedFile, Packed
from fz.store.files import OutputError, discard, whole_file
from fz.store.folder import OutputFolder
from fz.store.index import Vectors, new_index, search

VERSION = 1
CATALOGUE, INDEXES = "catalogue.sqlite", "index"
OUTGROWN = 4  # times the vectors that an index was made for, after which it is made anew
SAMPLED_PICTURES = 400
PICTURES_AT_ONCE = 200
TIE = 0.02  # what a neighbour counts for even if it is no nearer than the rest, as among many copies

SCHEMA = f"""
CREATE TABLE matcher (name TEXT, version TEXT);
CREATE TABLE files (id INTEGER PRIMARY KEY, sha256 TEXT UNIQUE, media TEXT);
CREATE TABLE paths (file INTEGER REFERENCES files ON DELETE CASCADE, path BLOB, added TEXT, UNIQUE (file, path));
CREATE TABLE pictures (
    id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER REFERENCES files ON DELETE CASCADE, part INTEGER,
    width INTEGER, height INTEGER, count INTEGER, dimensions INTEGER, step REAL, codes BLOB, arrays BLOB, preview BLOB
);
CREATE INDEX pictures_by_file ON pictures (file);
PRAGMA user_version = {VERSION};
"""


@dataclass(frozen=True)
class Holding:
    """One path of a file in a library, as it was when the file was added."""

    path: str
    sha256: str
    pictures: int
    added: str


@dataclass(frozen=True)
class Neighbour:
    """A picture of the library, and (m, 2) rows of a query's vectors and its own that are near each other."""

    picture: int
    rows: NDArray[np.int32]


class Library:
    """Use `in_memory`, `to_read` or `to_change`."""

    def __init__(self, database: sqlite3.Connection, indexes: Path | None) -> None:
        self._database, self._indexes = database, indexes
        self._index: Any = None
        self._file_of: dict[int, str | None] = {}

    @classmethod
    def in_memory(cls) -> Self:
        database = sqlite3.connect(":memory:", check_same_thread=False)  # joblib draws tasks from its threads
        database.executescript(SCHEMA)
        return cls(database, None)

    @classmethod
    @contextlib.contextmanager
    def to_read(cls, folder: Path, matcher: Matcher | None = None) -> Iterator[Self]:
        if not (folder / CATALOGUE).is_file():
            raise UsageError(f"'{folder}' is not a library. `fz index LIBRARY PATH...` makes one.")
        # Not read-only: after a kill, SQLite may first have to undo half a transaction.
        with (
            _errors(folder),
            contextlib.closing(sqlite3.connect(folder / CATALOGUE, timeout=60, check_same_thread=False)) as database,
        ):
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
                raise UsageError(
                    f"The library '{folder}' has format {version}; this fz reads up to {VERSION}. Upgrade fz."
                )
            name, made_by = database.execute("SELECT name, version FROM matcher").fetchone()
            if matcher and (name, made_by) != (matcher.name, matcher.version):
                raise UsageError(
                    f"The library '{folder}' is for version {made_by} of the matcher '{name}', "
                    f"not for version {matcher.version} of '{matcher.name}'."
                )
            database.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;")
            yield cls(database, folder / INDEXES)

    @classmethod
    @contextlib.contextmanager
    def to_change(cls, folder: Path, matcher: Matcher | None) -> Iterator[Self]:
        """Locked, and made if there is a `matcher` to make it for. Its index is brought up to date at the end."""
        if not matcher and not (folder / CATALOGUE).is_file():
            raise UsageError(f"'{folder}' is not a library.")
        with OutputFolder(folder, [CATALOGUE, INDEXES]) as output, _errors(folder):
            catalogue, indexes = output.claim(CATALOGUE), output.subfolder(INDEXES)
            if matcher and not catalogue.exists():
                with whole_file(catalogue) as draft, contextlib.closing(sqlite3.connect(draft)) as database, database:
                    database.executescript(SCHEMA)
                    database.execute("INSERT INTO matcher VALUES (?, ?)", (matcher.name, matcher.version))
            with cls.to_read(folder, matcher) as library:
                yield library
                library._save_index(indexes)

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM files").fetchone()[0])

    def holdings(self, sha256: str | None = None) -> list[Holding]:
        """All, or those of one file."""
        rows = self._database.execute(
            "SELECT path, sha256, (SELECT count(*) FROM pictures WHERE pictures.file = files.id), added "
            f"FROM files JOIN paths ON paths.file = files.id {'WHERE sha256 = ?' if sha256 else ''} ORDER BY path",
            [sha256] if sha256 else [],
        )
        return [Holding(os.fsdecode(path), *rest) for path, *rest in rows]

    def add(self, path: str, sha256: str, described: DescribedFile | None = None) -> None:
        """In one transaction. A file that the library holds needs no description, and only gains the path."""
        with self._database as database:
            if described:
                media = json.dumps(described.result.media)
                file = database.execute("INSERT INTO files VALUES (NULL, ?, ?)", (sha256, media)).lastrowid
                for one in described.pictures:
                    row = (
                        file,
                        one.part,
                        *one.size,
                        *one.codes.shape,
                        one.step,
                        one.codes.tobytes(),
                        one.arrays,
                        one.preview,
                    )
                    database.execute("INSERT INTO pictures VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
            database.execute(
                "INSERT OR IGNORE INTO paths SELECT id, ?, ? FROM files WHERE sha256 = ?",
                (os.fsencode(path), f"{datetime.now(UTC):%Y-%m-%d}", sha256),
            )

    def remove(self, hashes: Collection[str]) -> None:
        """Leaves nothing of those files, under whatever paths: not in the index, nor in the catalogue's free pages."""
        for index in self._indexes.iterdir() if self._indexes else ():
            discard(index)
        with self._database as database:
            database.executemany("DELETE FROM files WHERE sha256 = ?", [(sha256,) for sha256 in hashes])

    def media(self, sha256: str) -> dict[str, Any]:
        return dict(
            json.loads(self._database.execute("SELECT media FROM files WHERE sha256 = ?", [sha256]).fetchone()[0])
        )

    def pictures(self, sha256: str) -> list[int]:
        query = "SELECT pictures.id FROM pictures JOIN files ON file = files.id WHERE sha256 = ? ORDER BY part"
        return [picture for (picture,) in self._database.execute(query, [sha256])]

    def picture(self, number: int) -> Packed:
        query = "SELECT part, width, height, count, dimensions, step, codes, arrays, preview FROM pictures WHERE id = ?"
        part, width, height, count, dimensions, step, codes, *rest = self._database.execute(query, [number]).fetchone()
        return Packed(part, (width, height), np.frombuffer(codes, np.int8).reshape(count, dimensions), step, *rest)

    def file_of(self, picture: int) -> str | None:
        """Its SHA-256; None if another run has just removed it."""
        if picture not in self._file_of:
            query = "SELECT sha256 FROM files WHERE id = (SELECT file FROM pictures WHERE id = ?)"
            self._file_of[picture] = (self._database.execute(query, [picture]).fetchone() or [None])[0]
        return self._file_of[picture]

    def neighbours(self, vectors: Vectors, count: int, most: int, without: Collection[str]) -> list[Neighbour]:
        """The `most` pictures that have most of the `count` nearest vectors to these, but for those of some files."""
        self._index = self._index or self._current_index()[0]
        if self._index is None or not len(vectors):
            return []
        distances, numbers = search(self._index, vectors, count)
        query, place = np.nonzero(numbers >= 0)
        pictures, rows = np.divmod(numbers[query, place], MOST_VECTORS)
        # A neighbour counts by how much nearer it is than the furthest, which stands for chance.
        furthest = np.where(numbers >= 0, distances, 0).max(axis=1)[query]
        weights = (1 - distances[query, place] / (furthest + 1e-6)) ** 2 * (furthest > 0) + TIE
        known, owner = np.unique(pictures, return_inverse=True)
        found: list[Neighbour] = []
        for best in np.argsort(-np.bincount(owner, weights), kind="stable"):
            if (file := self.file_of(int(known[best]))) and file not in without:
                pairs = np.column_stack([query[owner == best], rows[owner == best]]).astype(np.int32)
                found.append(Neighbour(int(known[best]), pairs))
            if len(found) == most:
                break
        return found

    def _current_index(self) -> tuple[Any, str]:
        """An index of every picture, and its name: the last picture in it, and the size that it was made for.

        What a kill kept out of the stored one is added from the catalogue.
        """
        import faiss

        stored = sorted(self._indexes.glob("*.faiss")) if self._indexes else []
        covered, made_for = map(int, stored[-1].stem.split("-")) if stored else (0, 0)
        last = self._database.execute("SELECT max(id) FROM pictures").fetchone()[0] or 0
        if stored and covered >= last:
            on_demand = faiss.IO_FLAG_MMAP if sys.platform != "win32" else 0
            return faiss.read_index(str(stored[-1]), on_demand), stored[-1].name
        size = self._database.execute("SELECT sum(count) FROM pictures").fetchone()[0]
        if not size:
            return None, ""
        if size <= OUTGROWN * made_for:
            index = faiss.read_index(str(stored[-1]))
        else:
            covered, made_for = 0, size
            numbers = [number for (number,) in self._database.execute("SELECT id FROM pictures WHERE count > 0")]
            sample = [self.picture(number).vectors for number in numbers[:: 1 + len(numbers) // SAMPLED_PICTURES]]
            index = new_index(np.concatenate(sample), size)
        for vectors, numbers_of in self._vectors_after(covered):
            index.add_with_ids(vectors, numbers_of)
        return index, f"{last:012}-{made_for}.faiss"

    def _vectors_after(self, picture: int) -> Iterator[tuple[Vectors, NDArray[np.int64]]]:
        rows = self._database.execute(
            "SELECT id, count, step, codes FROM pictures WHERE id > ? AND count > 0", [picture]
        )
        while some := rows.fetchmany(PICTURES_AT_ONCE):
            vectors = [
                np.frombuffer(codes, np.int8).reshape(count, -1) * np.float32(step) for _, count, step, codes in some
            ]
            numbers = [number * MOST_VECTORS + np.arange(count) for number, count, _, _ in some]
            yield np.concatenate(vectors), np.concatenate(numbers)

    def _save_index(self, folder: Path) -> None:
        import faiss

        index, name = self._current_index()
        if index is not None and not (folder / name).exists():
            with whole_file(folder / name) as draft, draft.open("wb") as file:
                # Through Python, which names a full disk as that.
                faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))  # type: ignore[attr-defined]
        for older in (file for file in folder.iterdir() if file.name != name):
            discard(older)


@contextlib.contextmanager
def _errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise OutputError(f"The library '{folder}' cannot be used: {error}. What was added before is kept.") from error
    except sqlite3.DatabaseError as error:
        raise UsageError(f"The catalogue of the library '{folder}' is damaged: {error}.") from error

"""An append-only store of finished work, from which an interrupted run resumes."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fz.errors import UsageError
from fz.store.files import OutputError

Visitor = Callable[[str, Any, int], None]
"""Is given the key, the value and the offset of a line."""


class Journal:
    """Maps text keys to JSON values, one line each. The last line for a key counts, and a torn line does not.

    Only the keys are held in memory.

    Parameters
    ----------
    version : of the lines that it writes; a file with a later one is refused
    visit : is called for each whole line, oldest first: those that are there, and those that are added
    """

    def __init__(self, path: Path, version: int = 1, visit: Visitor = lambda *_: None) -> None:
        self._path, self._version, self._visit = path, version, visit
        self._offsets: dict[str, int] = {}
        self._torn = False
        if path.exists():
            self._index()

    @staticmethod
    def key(*parts: Any) -> str:
        """A short key for anything that JSON can hold."""
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]

    def _index(self) -> None:
        end = 0
        with self._path.open("rb") as file:
            for line in file:
                offset, end, self._torn = end, end + len(line), not line.endswith(b"\n")
                try:
                    record = json.loads(line)
                    version, key, value = int(record["version"]), str(record["key"]), record.get("value")
                except (ValueError, KeyError, TypeError, AttributeError):
                    continue
                if version > self._version:
                    raise UsageError(f"{self._path} is from a newer fz. Upgrade fz, or choose another folder.")
                self._offsets[key] = offset
                self._visit(key, value, offset)

    def __contains__(self, key: str) -> bool:
        return key in self._offsets

    def get(self, key: str) -> Any:
        """The stored value, or None."""
        return self.at(self._offsets[key]) if key in self._offsets else None

    def at(self, offset: int) -> Any:
        """The value of the line that starts there."""
        with self._path.open("rb") as file:
            file.seek(offset)
            return json.loads(file.readline())["value"]

    def add(self, key: str, value: Any) -> None:
        line = json.dumps({"version": self._version, "key": key, "value": value}).encode() + b"\n"
        start, self._torn = b"\n" * self._torn, True
        try:
            with self._path.open("ab") as file:
                file.write(start + line)
                file.flush()
                self._offsets[key] = file.tell() - len(line)
        except OSError as error:
            raise OutputError.caused_by(error, self._path) from error
        self._torn = False
        self._visit(key, value, self._offsets[key])

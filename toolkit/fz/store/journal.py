"""An append-only store of finished work, from which an interrupted run resumes."""

import hashlib
import json
from pathlib import Path
from typing import Any

from fz.errors import UsageError
from fz.store.files import OutputError

VERSION = 1


class Journal:
    """Maps text keys to JSON values, one line each. The last line for a key counts, and a torn line does not.

    Only the keys are held in memory.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offsets: dict[str, int] = {}
        self._torn = False
        if path.exists():
            self._index()

    @staticmethod
    def key(*parts: Any) -> str:
        """A short key for anything that JSON can hold."""
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]

    def _index(self) -> None:
        offset = 0
        with self._path.open("rb") as file:
            for line in file:
                try:
                    record = json.loads(line)
                    version, self._offsets[record["key"]] = int(record["version"]), offset
                except (ValueError, KeyError, TypeError):
                    version = VERSION
                if version > VERSION:
                    raise UsageError(f"{self._path} is from a newer fz. Upgrade fz, or choose another folder.")
                offset += len(line)
                self._torn = not line.endswith(b"\n")

    def __contains__(self, key: str) -> bool:
        return key in self._offsets

    def get(self, key: str) -> Any:
        """The stored value, or None."""
        if key not in self._offsets:
            return None
        with self._path.open("rb") as file:
            file.seek(self._offsets[key])
            return json.loads(file.readline())["value"]

    def add(self, key: str, value: Any) -> None:
        line = json.dumps({"version": VERSION, "key": key, "value": value}).encode() + b"\n"
        start, self._torn = b"\n" * self._torn, True
        try:
            with self._path.open("ab") as file:
                file.write(start + line)
                file.flush()
                self._offsets[key] = file.tell() - len(line)
        except OSError as error:
            raise OutputError.caused_by(error, self._path) from error
        self._torn = False

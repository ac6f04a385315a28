"""Gathers facts, so that damaged metadata costs only its own part and nothing personal is printed unasked."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import fz

MOST_CHARACTERS = 2000  # of one value; x265's settings come to about this
LEAST_SECRET = 5  # characters; a shorter serial number also occurs by chance in versions and dates
WITHHELD = "Recorded; shown with --set personal=true"
PLACE, SERIAL, PEOPLE, TEXT = "Place", "Serial number", "Author or owner", "Free text"
"""The personal facts. Free text is one of them, because a caption or a comment may hold any of the others."""


def text(value: object) -> str:
    """One line, without the padding that fixed fields have."""
    decoded = value.decode(errors="replace") if isinstance(value, bytes) else "" if value is None else str(value)
    line = " ".join(decoded.replace("\0", " ").split())
    return line if len(line) <= MOST_CHARACTERS else f"{line[:MOST_CHARACTERS]}…"


def joined(values: Iterable[object], separator: str = ", ") -> str:
    return separator.join(dict.fromkeys(filter(None, map(text, values))))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


@dataclass
class Sheet:
    """The facts of one file, in the order in which they are first named."""

    _values: dict[str, list[str]] = field(default_factory=dict)
    _notable: set[str] = field(default_factory=set)

    def add(self, name: str, *values: object, notable: bool = False) -> None:
        """Empty values are left out, and those of one name are shown together."""
        if stated := [*filter(None, map(text, values))]:
            self._values.setdefault(name, []).extend(stated)
            self._notable.update([name] * notable)

    @contextlib.contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """Parsers raise errors of every kind on odd metadata. Their text may quote it, so it is not passed on."""
        try:
            yield
        except MemoryError:
            raise
        except Exception:
            self.add("Damaged or unusual", f"{what} could not be read in full", notable=True)

    def facts(self, *, personal: bool) -> tuple[fz.Fact, ...]:
        """The personal ones come last."""
        private = [name for name in (PLACE, SERIAL, PEOPLE, TEXT) if name in self._values]
        serials = [] if personal else [one for one in self._values.get(SERIAL, ()) if len(one) >= LEAST_SECRET]
        facts = []
        for name in [*(name for name in self._values if name not in private), *private]:
            value = WITHHELD if name in private and not personal else "; ".join(dict.fromkeys(self._values[name]))
            for serial in serials:  # some firmware repeats it in other fields
                value = value.replace(serial, "[serial number]")
            facts.append(fz.Fact(name, value, name in self._notable or name in (PLACE, SERIAL)))
        return tuple(facts)

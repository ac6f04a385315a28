"""The serial number in the maker notes of Nikon, Canon and Fujifilm, whose older cameras record it nowhere else."""

import contextlib
import struct

from fz_history.facts import text

NIKON_TAGS, CANON_TAGS, FUJIFILM_TAGS = (0x001D, 0x00A0), (0x000C,), (0x0010,)
ASCII, LONG = 2, 4  # TIFF's types


def serial_number(note: bytes, make: str) -> str:
    """Empty if there is none. Editors move a note without mending it, so a broken one is no damage worth naming."""
    with contextlib.suppress(struct.error):
        if note.startswith(b"Nikon\0\2"):  # then a TIFF of its own
            return _value(note[10:], ">" if note[10:12] == b"MM" else "<", 8, NIKON_TAGS)
        if note.startswith(b"FUJIFILM"):
            return _value(note, "<", 12, FUJIFILM_TAGS)
        if make == "Canon":  # a bare directory, of fewer than 256 entries
            return _value(note, "<" if note[:1] != b"\0" else ">", 0, CANON_TAGS)
    return ""


def _value(block: bytes, order: str, start: int, wanted: tuple[int, ...]) -> str:
    for entry in range(struct.unpack_from(f"{order}H", block, start)[0]):
        tag, kind, count, value = struct.unpack_from(f"{order}HHLL", block, start + 2 + 12 * entry)
        if tag in wanted and kind == LONG:
            return text(value or None)
        if tag in wanted and kind == ASCII and count > 4:
            return text(block[value : value + count])
    return ""

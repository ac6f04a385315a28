"""The small pictures that go with a result. They are drawn where the file is analysed, and kept in the journal."""

import colorsys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import msgspec

from fz.results import Result

Save = Callable[[str, str, bytes], None]
"""Stores a full-size output: its label in `Result.outputs`, its file extension and its content."""

MOST_SHOWN = 12  # findings or pages of one result that get pictures in the report, or rows in the terminal
_COLOURS = ((255, 45, 85), (0, 200, 255), (255, 214, 10), (48, 219, 91), (191, 90, 242), (255, 140, 0))


def colour(number: int) -> tuple[int, int, int]:
    """The RGB of the finding with this number, from 1."""
    if number <= len(_COLOURS):
        return _COLOURS[number - 1]
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(number * 0.618 % 1, 0.55, 1))
    return red, green, blue


def hex_colour(number: int) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour(number))


@dataclass(frozen=True)
class Picture:
    """An encoded PNG or JPEG with its caption."""

    caption: str
    data: bytes


@dataclass
class Strip:
    """One region of a video, enlarged, from the frame before it to the frame after. Each is unmarked, then marked."""

    caption: str
    frames: list[list[Picture]] = field(default_factory=list)


@dataclass
class Views:
    """What is shown of one result.

    Attributes
    ----------
    sketch : a PNG small enough for a terminal
    overviews : the marked pages, or a video's timeline
    closeups : for each finding, by its number, the enlarged regions or the marked frames
    differences : for each finding with two regions or more, that of the first two close-ups
    strips : for each finding in a video, its first regions over time
    illustrations : what the method itself handed over, by the number of its finding; 0 for what goes with the facts
    """

    sketch: bytes | None = None
    overviews: list[Picture] = field(default_factory=list)
    closeups: dict[int, list[Picture]] = field(default_factory=dict)
    differences: dict[int, Picture] = field(default_factory=dict)
    strips: dict[int, list[Strip]] = field(default_factory=dict)
    illustrations: dict[int, list[Picture]] = field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    """A result with its views."""

    result: Result
    views: Views = field(default_factory=Views)

    def to_dict(self) -> dict[str, Any]:
        return {"result": self.result.to_dict(), "views": msgspec.to_builtins(self.views, str_keys=True)}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Self:
        return msgspec.convert(record, cls, str_keys=True)

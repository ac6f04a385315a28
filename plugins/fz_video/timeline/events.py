"""What the parts of `timeline` return."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["cut", "scene-change", "gap", "reset", "freeze", "insertion", "speed", "unsteady", "edited"]
STATEMENTS = ("unsteady", "edited")
"""The kinds that speak of the clip as a whole, and accuse no frame."""
CERTAIN = 6.0
"""The evidence of what is plain to see, such as a hole in the timestamps: a score of 0.998."""
NEAR_MISS = 3.5
"""Events this far under the usual limit are not kept, as no sensitivity would show them."""


@dataclass(frozen=True)
class Event:
    """Something that happens to time. Positions count from the first frame read.

    Attributes
    ----------
    first, last : for a break, the frames on either side of it; otherwise the stretch
    evidence : in log odds; 0 at the usual limit
    seconds : how much time is missing, set back or frozen, where that can be told
    at_least : whether `seconds` is only a lower limit
    factor : how many times as fast the stretch runs
    seen : for a gap or a reset, whether the picture jumps as well
    rejoins : for a cut, the frames after which the clip goes on where it left off; negative for the second cut
    count : how many events a statement on the whole clip stands for
    """

    kind: Kind
    first: int
    last: int
    evidence: float
    seconds: float | None = None
    at_least: bool = False
    factor: float | None = None
    seen: bool | None = None
    rejoins: int | None = None
    count: int | None = None

    def meets(self, other: "Event", reach: int) -> bool:
        return self.first - reach <= other.last and other.first <= self.last + reach

"""What detectors answer, what the runner makes of that, and the one verdict on a file."""

from fz.results.groups import Group, groups
from fz.results.records import (
    Area,
    Box,
    Detection,
    Fact,
    Finding,
    FrameScores,
    Illustration,
    Region,
    Result,
    Status,
    from_numpy,
)
from fz.results.verdict import Verdict, verdict

__all__ = [
    "Area",
    "Box",
    "Detection",
    "Fact",
    "Finding",
    "FrameScores",
    "Group",
    "Illustration",
    "Region",
    "Result",
    "Status",
    "Verdict",
    "from_numpy",
    "groups",
    "verdict",
]

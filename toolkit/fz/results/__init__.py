"""What detectors answer, what the runner makes of that, and the one verdict on a file."""

from fz.results.records import (
    Area,
    Box,
    Detection,
    Finding,
    FrameScores,
    Region,
    Result,
    Status,
    from_numpy,
)

__all__ = ["Area", "Box", "Detection", "Finding", "FrameScores", "Region", "Result", "Status", "from_numpy"]

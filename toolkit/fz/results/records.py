"""What a detector returns (`Detection`) and what the runner makes of it (`Result`), with its JSON form."""

import json
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from fz.errors import UsageError

SCHEMA = 1

Status = Literal["found", "not-found", "inconclusive", "skipped", "failed"]
Role = Literal["source", "copy", "either", "altered"]
Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Region:
    """A place in the picture as displayed.

    Attributes
    ----------
    box : x, y, width and height in pixels
    role : `either` for twins whose order is unknown, `altered` for a region without a twin
    page : from 0, in a file of several pages, or of several videos; the runner sets it
    frames : first and last frame of a video, from 0, inclusive, in display order
    times : the timestamps of those two frames, in seconds from the first frame of the file
    part : in a document, the picture that it lies in, as an index of `media["parts"]`
    path, sha256 : of the other file, for a region that lies in one
    """

    box: Box
    role: Role = "either"
    page: int | None = None
    frames: tuple[int, int] | None = None
    times: tuple[float, float] | None = None
    part: int | None = None
    path: str | None = None
    sha256: str | None = None


@dataclass(frozen=True)
class Finding:
    """One matched set of regions, or one altered region. A finding about a file as a whole may have none.

    Attributes
    ----------
    score : 0 to 1, higher is more suspect
    description : what happened in words, such as "rotated 31°, scaled 1.2"
    matrix : the 2×3 affine map of (x, y, 1) from the first region to the second
    track : (frame, x, y, width, height) for each frame of a region that moves
    details : further facts that JSON can hold
    """

    score: float
    regions: tuple[Region, ...]
    description: str = ""
    matrix: tuple[tuple[float, float, float], tuple[float, float, float]] | None = None
    track: tuple[tuple[int, int, int, int, int], ...] | None = None
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Area:
    """A part of a picture that a method examined, or set aside.

    Attributes
    ----------
    kind : what is there, in a few words, such as "photograph" or "text or graphics"
    page, part : as for a region
    """

    box: Box
    kind: str
    examined: bool = True
    page: int | None = None
    part: int | None = None


@dataclass(frozen=True)
class Fact:
    """Something that a file says of itself, which accuses nobody. The few `notable` ones are shown first."""

    name: str
    value: str
    notable: bool = False


@dataclass(frozen=True, eq=False)
class Illustration:
    """A picture that a method hands to the report, such as an embedded preview.

    Attributes
    ----------
    pixels : (height, width, 3) RGB, uint8
    finding : the number, from 1, of the finding that it belongs to; None if it goes with the facts
    box : a place to outline on it
    """

    caption: str
    pixels: NDArray[np.uint8] = field(repr=False)
    finding: int | None = None
    box: Box | None = None


@dataclass(frozen=True)
class FrameScores:
    """A video method's view of each frame that it read, from frame `first` on: time, score and decision.

    Attributes
    ----------
    threshold : the score that a frame needs, if the method has one
    repeats : the indices of the frames that merely repeat the one before; None if the method does not look
    keys, gaps : those of the key frames, and of the frames that follow a gap in the timestamps; the runner sets them
    """

    first: int
    times: tuple[float, ...]
    scores: tuple[float, ...]
    flagged: tuple[bool, ...]
    threshold: float | None = None
    repeats: tuple[int, ...] | None = None
    keys: tuple[int, ...] = ()
    gaps: tuple[int, ...] = ()


@dataclass(frozen=True)
class Detection:
    """A detector's answer for one picture or video.

    Attributes
    ----------
    score : 0 to 1; ranks files within the method, so give near misses more than 0
    reason : a sentence, required for `inconclusive`
    labels : (height, width) uint8; k on the pixels of the k-th finding, counting from 1, and 0 elsewhere
    details : further facts that JSON can hold, such as the weights used
    areas : what was examined and what was set aside; none stands for the whole picture
    facts, illustrations : for the report, from a method whose media is "file"
    """

    status: Literal["found", "not-found", "inconclusive"]
    score: float = 0.0
    findings: tuple[Finding, ...] = ()
    reason: str | None = None
    labels: NDArray[np.uint8] | None = field(default=None, compare=False, repr=False)
    frame_scores: FrameScores | None = field(default=None, repr=False)
    details: dict[str, Any] = field(default_factory=dict)
    areas: tuple[Area, ...] = ()
    facts: tuple[Fact, ...] = ()
    illustrations: tuple[Illustration, ...] = field(default=(), compare=False, repr=False)


@dataclass(frozen=True, kw_only=True)
class Result:
    """One method's answer for one file, with what is needed to repeat it. docs/json.md explains each field.

    `labels` and `illustrations` are not in the JSON form. `labels` maps each page with findings to an array like
    `Detection.labels`, counting that page's findings.
    """

    schema: int = SCHEMA
    path: str
    sha256: str | None = None
    method: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    status: Status
    reason: str | None = None
    score: float = 0.0
    findings: tuple[Finding, ...] = ()
    mask: str | None = None
    outputs: dict[str, str] = field(default_factory=dict)
    media: dict[str, Any] = field(default_factory=dict)
    frame_scores: FrameScores | None = field(default=None, repr=False)
    details: dict[str, Any] = field(default_factory=dict)
    areas: tuple[Area, ...] = ()
    facts: tuple[Fact, ...] = ()
    device: str | None = None
    precision: str | None = None
    compared_with: int | None = None
    superseded: bool = False
    seed: int = 0
    versions: dict[str, str] = field(default_factory=dict)
    labels: dict[int, NDArray[np.uint8]] = field(default_factory=dict, compare=False, repr=False)
    illustrations: tuple[Illustration, ...] = field(default=(), compare=False, repr=False)

    def labels_on(self, page: int) -> NDArray[np.uint8]:
        """`labels` of a page; where it has none, as after `match` or JSON, those that its regions' boxes give."""
        if page in self.labels:
            return self.labels[page]
        labels = np.zeros(self.media["sizes"][page][::-1], np.uint8)
        on_page = (
            [one.box for one in own.regions if (one.page or 0) == page and not one.path] for own in self.findings
        )
        for number, boxes in enumerate(filter(None, on_page if self.media["kind"] != "video" else ()), 1):
            for x, y, width, height in boxes:
                labels[y : y + height, x : x + width] = min(number, 255)
        return labels

    def marked(self, page: int = 0) -> NDArray[np.bool_]:
        """A mask of the displayed size, true on every region found on `page`."""
        return self.labels_on(page) > 0

    def to_dict(self) -> dict[str, Any]:
        record = {f.name: getattr(self, f.name) for f in fields(self) if f.compare}
        record["findings"] = [
            _present(finding) | {"regions": [_present(region) for region in finding.regions]}
            for finding in self.findings
        ]
        record["areas"] = [_present(area) for area in self.areas]
        plain: dict[str, Any] = msgspec.to_builtins(record, enc_hook=from_numpy)
        return plain

    def to_json(self) -> str:
        """One line of ASCII, so that any file name survives any terminal or pipe."""
        return json.dumps(self.to_dict(), allow_nan=False)

    @classmethod
    def from_json(cls, line: str | bytes) -> Self:
        return cls.from_dict(json.loads(line))

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Self:
        if record["schema"] > SCHEMA:
            raise UsageError(f"This result has format {record['schema']}; this fz reads up to {SCHEMA}. Upgrade fz.")
        return msgspec.convert(record, cls)


def from_numpy(value: Any) -> Any:
    """Detectors work in numpy, and should not have to convert each number that they return."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"JSON cannot hold a {type(value).__name__}")


def _present(record: Finding | Region | Area) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if value is not None}

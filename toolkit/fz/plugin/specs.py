"""What a plugin declares. Specs are light: the code that they name is imported only when it runs."""

import itertools
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from fz.media.image import Image
from fz.plugin.options import NoOptions

API_VERSION = 1

Media = Literal["image", "video"]
Subject = Literal["image", "video", "file"]
Code = str | Callable[..., Any]
"""A function, or its name as "package.module:function" to put off importing it."""


def load_code(code: Code) -> Callable[..., Any]:
    function: Callable[..., Any] = pkgutil.resolve_name(code) if isinstance(code, str) else code
    return function


@dataclass(frozen=True)
class Spec:
    """What every declaration has: the name that users type, its code and a one-line summary."""

    name: str
    run: Code
    summary: str = ""
    api_version: int = 1  # not API_VERSION: a plugin that says nothing was written for the first API


@dataclass(frozen=True)
class ErrorRates:
    """How often a method was wrong on one set of files, with its default options.

    Attributes
    ----------
    data : which files, in words for a lay reader, and whether the method was trained or tuned on them
    missed : how many altered files it did not report, and of how many
    false_alarms : how many unaltered files it reported, and of how many
    """

    data: str
    missed: tuple[int, int] | None = None
    false_alarms: tuple[int, int] | None = None


@dataclass(frozen=True, kw_only=True)
class Method(Spec):
    """A detector: `run(image, video or file, options, runtime)` returns a `Detection`, or for an image just a mask.

    Attributes
    ----------
    media : what it analyses; with "file", it gets a `File` of any media, once, after the other methods
    options : a frozen dataclass with a default for every field; see `option`
    default : whether it runs when no method is named
    version : part of the key of stored results; raise it whenever findings may change
    looks_for : ends the sentence "Looked for ...", shown when nothing is found
    limits : what it misses, and what fools it
    error_rates : as measured; the report states them beside its findings
    untested : ends the sentence "Never tested on ..."
    citation : the paper that it implements
    train : `train(dataset: Path, out: Path, options, runtime, report: Callable[[str], None])`, for `fz train`
    train_options : the options dataclass of `train`
    describe : makes it a method that compares the pictures of a file. `describe(image, options, runtime)` is called
        for each and may return anything. `run` then gets a `Described` for each, and its regions name their `part`.
    """

    media: Subject = "image"
    options: type = NoOptions
    default: bool = False
    version: str = "1"
    looks_for: str = ""
    limits: str = ""
    error_rates: tuple[ErrorRates, ...] = ()
    untested: str = ""
    citation: str = ""
    train: Code | None = None
    train_options: type = NoOptions
    describe: Code | None = None


@dataclass(frozen=True, kw_only=True)
class Matcher(Method):
    """Finds content that two files share, for `fz match`.

    `describe(image, options, runtime)` returns a picture's `Features`. fz looks their vectors up among those of all
    other files. For the likeliest pictures it calls `run((first, second, rows), options, runtime)` with two
    `Candidate`s and the (m, 2) rows of their vectors that are near each other. That returns a `Detection` whose
    findings each have a region in part 0 and one in part 1. A library holds for one `version`.
    """


@dataclass(frozen=True)
class Features:
    """What a matcher keeps of a picture.

    Attributes
    ----------
    vectors : (n, d) numbers, compared by their distance and kept to 8 bits; d is the same for every picture
    arrays : whatever else it needs. Give places as shares of the picture's sides, as a library keeps it reduced.
    fewer : what a library keeps in their place, if that is to be less
    """

    vectors: NDArray[Any]
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    fewer: "Features | None" = None


@dataclass(frozen=True)
class Candidate:
    """One of two pictures that may match. `read()` decodes it, to an `Image` of that (width, height).

    `reduction` is how many of the file's own pixels one of those stands for, across: more than 1 in a library.
    """

    features: Features
    size: tuple[int, int]
    read: Callable[[], Image]
    reduction: float = 1.0


@dataclass(frozen=True)
class Described:
    """What a method's `describe` made of one picture.

    Attributes
    ----------
    part : the picture's number in its file
    series : equal for pictures that show one subject, such as a stack's planes; None for one by itself
    page : in a document, the page that it lies on
    """

    part: int
    series: int | None
    description: Any
    page: int | None = None


@dataclass(frozen=True, kw_only=True)
class Reader(Spec):
    """A file format: `run(path: Path)` returns the file's `Contents`, or raises `MediaError` with the reason.

    Attributes
    ----------
    claims : `claims(head, path)` says whether a file is of this format, given its first 1,024 bytes
    media : what such a file mainly is
    suffixes : in lower case, as ".dav"; a file so named is reported even if no reader claims it
    """

    claims: Callable[[bytes, Path], bool]
    media: Literal["image", "video", "document"] = "image"
    suffixes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Layout(Spec):
    """A way to lay out a data set: `run(folder: Path)` returns its `Dataset`, or None for another layout."""


@dataclass(frozen=True, kw_only=True)
class BuiltinDataset(Spec):
    """A data set that needs no download: `run(folder: Path, seed: int)` writes it, in a known layout."""

    media: Media = "image"


@dataclass(frozen=True, kw_only=True)
class Forger(Spec):
    """Makes a labelled data set: `run(sources: list[Path], out: Path, options, runtime, report)` writes it."""

    media: Media = "image"
    options: type = NoOptions


@dataclass(frozen=True, kw_only=True)
class Attack(Spec):
    """Degrades a picture: `run(pixels, level: float, rng: numpy.random.Generator)` returns new pixels."""

    unit: str = ""


@dataclass(frozen=True, kw_only=True)
class Command(Spec):
    """A subcommand of `fz`: `run` is a typer command function."""


@dataclass(frozen=True)
class Sample:
    """One labelled file of a data set.

    Attributes
    ----------
    masks : image files whose union is the ground truth; empty if there is none
    spans : forged frames of a video, each as (first, last), inclusive
    boxes : where each span is forged, as (x, y, width, height); empty if unknown
    scene : files with equal scenes show the same thing, so they belong on one side of a split
    kind : how it was forged, in the data set's own words; empty if unknown
    """

    path: Path
    forged: bool
    masks: tuple[Path, ...] = ()
    spans: tuple[tuple[int, int], ...] = ()
    boxes: tuple[tuple[int, int, int, int], ...] = ()
    scene: str = ""
    kind: str = ""


@dataclass(frozen=True)
class Dataset:
    """Labelled files of one kind of media, with what a reader of the figures should know in `notes`.

    A set for matchers lists the `pairs` of files that share content. Its `unjudged` pairs count neither way.
    """

    name: str
    media: Media
    samples: tuple[Sample, ...]
    notes: tuple[str, ...] = ()
    pairs: tuple[tuple[Path, Path], ...] = ()
    unjudged: tuple[tuple[Path, Path], ...] = ()

    def twins(self) -> list[tuple[Sample, Sample]]:
        """Each forged file that has a mask, with the authentic one of its scene that is listed right after it.

        That is how `fz forge` lists a clip and the same footage, encoded alike, without the forgery.
        """
        return [
            (forged, twin)
            for forged, twin in itertools.pairwise(self.samples)
            if forged.forged and forged.masks and not twin.forged and forged.scene == twin.scene
        ]

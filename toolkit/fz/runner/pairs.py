"""Runs a matcher: on one file to describe its pictures, and on two pictures to compare them."""

import io
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from fz.errors import MediaError
from fz.media.image import Image
from fz.plugin.contract import ContractError
from fz.plugin.readers import open_file
from fz.plugin.specs import Candidate, Features
from fz.results import Detection, Result
from fz.results.places import moved_finding, to_page
from fz.runner.image import Pictures
from fz.runner.plan import Plan
from fz.runner.step import Attempt, attempt, attempt_on, blank_result, failure_reason, limited_threads

MOST_VECTORS = 1 << 16  # of one picture
PREVIEW_PIXELS, PREVIEW_QUALITY = 1_500_000, 80
PREVIEW_BYTES, PREVIEW_BYTES_A_VECTOR = 40_000, 56  # the larger counts: a figure of many panels needs more


@dataclass(frozen=True)
class Packed:
    """The features of one picture, as they are stored and sent.

    Attributes
    ----------
    codes, step : the vectors as (n, d) signed bytes, and the value of 1 in those
    arrays : the matcher's own, as an .npz file
    preview : the picture, reduced, as a JPEG; only in a library
    """

    part: int
    size: tuple[int, int]
    codes: NDArray[np.int8]
    step: float
    arrays: bytes
    preview: bytes | None = None

    @property
    def vectors(self) -> NDArray[np.float32]:
        return self.codes * np.float32(self.step)

    def image(self, path: Path) -> Image:
        """The preview, or else the picture itself from the file at `path`."""
        if self.preview:
            return Image.from_array(np.asarray(PIL.Image.open(io.BytesIO(self.preview))))
        with open_file(path) as contents:
            return contents.pictures[self.part].image()

    def candidate(self, read: Callable[[], Image]) -> Candidate:
        with np.load(io.BytesIO(self.arrays)) as stored:
            features = Features(self.vectors, dict(stored))
        size = PIL.Image.open(io.BytesIO(self.preview)).size if self.preview else self.size
        return Candidate(features, size, read, self.size[0] / size[0])


@dataclass(frozen=True)
class DescribedFile:
    """A file's pictures, and its result so far: `not-found` with its `media` and time, or why there are none."""

    result: Result
    pictures: tuple[Packed, ...] = ()


def describe_file(path: Path, plan: Plan, *, previews: bool) -> DescribedFile:
    step, packed, seconds, device = plan.steps[0], [], 0.0, None
    blank = blank_result(step, plan.runtime)
    try:
        with limited_threads(plan.runtime.threads), open_file(path) as contents:
            if contents.kind == "video":
                return DescribedFile(
                    replace(blank, status="skipped", reason="Videos are not compared with other files.")
                )
            pictures = Pictures(contents)
            for part, image in pictures.read():
                described = attempt(step.method.describe or "", image, step.options, plan.runtime)
                if described.reason:
                    return DescribedFile(replace(blank, reason=described.reason))
                packed.append(_packed(part, image, described.answer, previews))
                seconds, device = seconds + described.seconds, described.used.get("device", "cpu")
            media = pictures.record()
    except (MediaError, ContractError, OSError, MemoryError) as error:
        return DescribedFile(replace(blank, reason=failure_reason(error)))
    return DescribedFile(replace(blank, status="not-found", media=media, seconds=seconds, device=device), tuple(packed))


def _packed(part: int, image: Image, features: Any, with_preview: bool) -> Packed:
    if not isinstance(features, Features) or np.ndim(features.vectors) != 2 or len(features.vectors) > MOST_VECTORS:
        raise ContractError(f"The matcher must describe a picture by Features of at most {MOST_VECTORS:,} vectors.")
    features = (features.fewer if with_preview else None) or features
    vectors = np.nan_to_num(np.asarray(features.vectors, np.float32))
    step = float(np.abs(vectors).max(initial=0)) / 127 or 1.0
    np.savez_compressed(arrays := io.BytesIO(), allow_pickle=False, **features.arrays)
    preview = _preview(image, max(PREVIEW_BYTES, PREVIEW_BYTES_A_VECTOR * len(vectors))) if with_preview else None
    codes = np.rint(vectors / step).astype(np.int8)
    return Packed(part, (image.width, image.height), codes, step, arrays.getvalue(), preview)


def _preview(image: Image, most_bytes: int) -> bytes:
    whole, scale = PIL.Image.fromarray(image.pixels), min(1, (PREVIEW_PIXELS / (image.width * image.height)) ** 0.5)
    while True:
        size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
        whole.resize(size, reducing_gap=2).save(data := io.BytesIO(), "JPEG", quality=PREVIEW_QUALITY, optimize=True)
        if data.tell() <= most_bytes:
            return data.getvalue()
        scale *= 0.95 * (most_bytes / data.tell()) ** 0.55  # what is reduced holds a little more in each pixel


Located = tuple[Packed, Path]
"""A picture, and the file to read it from if it has no preview."""


def compare_pictures(first: Located, others: list[tuple[Located, NDArray[np.int32]]], plan: Plan) -> list[Attempt]:
    """The matcher's answer for `first` and each other, given the rows of their vectors that are near each other.

    Regions are in the pixels of the pictures themselves, and lie in the parts 0 and 1.
    """
    one, answers = first[0].candidate(cache(partial(first[0].image, first[1]))), []
    with limited_threads(plan.runtime.threads):
        for (packed, path), rows in others:
            other = packed.candidate(cache(partial(packed.image, path)))
            outcome = attempt_on(plan.steps[0], (one, other, rows), plan.runtime, {0: one.size, 1: other.size})
            sizes = [(one.size, first[0].size), (other.size, packed.size)]
            answers.append(
                replace(outcome, answer=_at_full_size(outcome.detection, sizes)) if outcome.detection else outcome
            )
    return answers


def _at_full_size(detection: Detection, sizes: list[tuple[tuple[int, int], tuple[int, int]]]) -> Detection:
    maps = [to_page({"box": (0, 0, *full), "size": seen}) for seen, full in sizes]
    findings = []
    for finding in detection.findings:
        if sorted(parts := [region.part or 0 for region in finding.regions]) != [0, 1]:
            raise ContractError("A matcher's finding must have two regions, in the parts 0 and 1.")
        findings.append(moved_finding(finding, [maps[part] for part in parts], [sizes[part][1] for part in parts]))
    return replace(detection, findings=tuple(findings))

"""Checks what a detector returned, so that no fault in a plugin passes for a result."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from fz.errors import FzError
from fz.results import Detection, Region, from_numpy
from fz.results.masks import detection_from_mask


class ContractError(FzError):
    """A detector's answer breaks the rules of the plugin API."""


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise ContractError(f"The detector returned {fault}.")


def checked_detection(answer: object, sizes: Mapping[int, tuple[int, int]], *, of_file: bool = False) -> Detection:
    """The answer as a valid `Detection` made of plain Python values. `sizes` are (width, height), by part.

    Only a finding `of_file`, which is about the file as a whole, may be without a region.
    """
    width, height = next(iter(sizes.values()), (0, 0))
    if isinstance(answer, np.ndarray):
        _require(answer.shape == (height, width), f"a mask of shape {answer.shape}, not {(height, width)}")
        answer = detection_from_mask(answer)
    if not isinstance(answer, Detection):
        raise ContractError(f"The detector returned a {type(answer).__name__}, not a Detection or a mask.")
    detection = dataclasses.replace(_plain(answer), labels=answer.labels, illustrations=tuple(answer.illustrations))
    scores = [detection.score, *(finding.score for finding in detection.findings)]
    _require(all(0 <= score <= 1 for score in scores), "a score outside 0 to 1")
    _require(detection.status != "found" or bool(detection.findings), "'found' without a finding")
    _require(detection.status != "not-found" or not detection.findings, "'not-found' with findings")
    _require(detection.status != "inconclusive" or bool(detection.reason), "'inconclusive' without a reason")
    for finding in detection.findings:
        _require(of_file or bool(finding.regions), "a finding without a region")
        for region in finding.regions:
            _check_region(region, sizes)
    for area in detection.areas:
        _check_region(Region(area.box, part=area.part), sizes)
    for one in detection.illustrations:
        rgb = one.pixels.dtype == np.uint8 and one.pixels.shape[2:] == (3,) and one.pixels.size > 0
        _require(rgb, "an illustration that is not uint8 RGB")
        _require(0 <= (one.finding or 0) <= len(detection.findings), "an illustration without its finding")
    if (labels := detection.labels) is not None:
        _require(len(sizes) == 1, "labels for several pictures at once")
        _require(labels.shape == (height, width) and labels.dtype == np.uint8, "labels not uint8 of the picture's size")
        _require(int(labels.max()) <= len(detection.findings), "a label without a finding")
    return detection


def _plain(detection: Detection) -> Detection:
    try:
        without_arrays = dataclasses.replace(detection, labels=None, illustrations=())
        record: Any = msgspec.to_builtins(without_arrays, enc_hook=from_numpy)
        return msgspec.convert(json.loads(json.dumps(record, allow_nan=False)), Detection)
    except (TypeError, ValueError, msgspec.ValidationError) as error:
        raise ContractError(f"The detector returned a value that a result cannot hold: {error}.") from error


def _check_region(region: Region, sizes: Mapping[int, tuple[int, int]]) -> None:
    _require((region.part or 0) in sizes, f"a region in part {region.part}, which it was not given")
    (x, y, w, h), (width, height) = region.box, sizes[region.part or 0]
    _require(0 <= x < x + w <= width and 0 <= y < y + h <= height, f"the box {region.box}, outside the picture")
    _require(region.frames is None or 0 <= region.frames[0] <= region.frames[1], f"the frames {region.frames}")

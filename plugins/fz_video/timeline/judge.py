"""Runs the shipped networks over a survey."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

import fz
from fz_video.motion import Plane
from fz_video.survey import BATCH, Survey
from fz_video.timeline.measures import measure
from fz_video.timeline.network import Parameters, along_time, pooled

_SHIPPED = Path(__file__).with_name("timeline.safetensors")
_LEAD_IN = 8  # steps mirrored beyond either end: no example has an edit so near its own, and the networks know that


@dataclass(frozen=True)
class Odds:
    """For the step into each distinct frame, as (distinct frames,) log odds.

    Attributes
    ----------
    cut : that time jumps there
    faster, slower : that the speed rises, or falls, from that step on
    fast, slow : that the step lies in a stretch that was sped up, or slowed down
    speed : no odds, but the speed of such a stretch in doublings
    """

    cut: Plane
    faster: Plane
    slower: Plane
    fast: Plane
    slow: Plane
    speed: Plane


def judge(survey: Survey) -> Odds:
    """The mean answer of the networks, for a clip of at least two distinct frames."""
    networks = _networks()
    order, steps = np.pad(np.arange(len(survey.cadence.distinct)), _LEAD_IN, "reflect"), list[list[Plane]]()
    for first in range(0, len(order), BATCH):
        measures = measure(survey, order, range(first, min(first + BATCH, len(order))))
        steps.append([pooled(network, *measures) for network in networks])
    outputs = [along_time(network, np.concatenate(own)) for network, *own in zip(networks, *steps, strict=True)]
    return Odds(*np.mean(outputs, 0)[_LEAD_IN:-_LEAD_IN].T)


@cache
def shipped_weights() -> fz.Weights:
    return fz.load_weights(_SHIPPED, "timeline")


def _networks() -> list[Parameters]:
    weights = shipped_weights()
    return [weights.under(f"{number}.") for number in range(weights.card["networks"])]

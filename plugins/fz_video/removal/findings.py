"""Words a suspect as a finding, in the frames and pixels of the file."""

import math

import numpy as np

import fz
from fz_video.removal.cells import working_size
from fz_video.removal.suspects import Edges, Suspect
from fz_video.survey import Survey

_WORDS = {
    "removed": "a mover seems to have been painted out",
    "pasted": "a mover seems to have been pasted in",
    "filled": "an area seems to have been filled in, as an inpainting tool does",
    "frozen": "a box stands still while things move up to its edges",
    "smeared": "a box is smeared over from its edges",
    "replaced": "a box seems to show another time",
}


def score(evidence: float) -> float:
    return round(1 / (1 + math.exp(-max(evidence, -30))), 4)


def finding(suspect: Suspect, video: fz.Video, survey: Survey) -> fz.Finding:
    boxes = ((survey.cadence.showing(distinct), in_video(edges, video)) for distinct, edges in suspect.track.items())
    track = tuple((survey.first + frame, *box) for frames, box in boxes for frame in frames)
    region = fz.Region(in_video(suspect.edges, video), "altered", frames=(track[0][0], track[-1][0]))
    words, details = _WORDS[suspect.kind], {"kind": suspect.kind}
    return fz.Finding(score(suspect.evidence), (region,), words, details=details, track=track)


def in_video(edges: Edges, video: fz.Video) -> fz.Box:
    """As a box in the displayed frame."""
    size = np.array([video.width, video.height])
    low, high = np.reshape(edges, (2, 2)) * size / working_size(*size)
    x, y, right, bottom = map(int, (*np.minimum(low, size - 1), *np.minimum(np.ceil(high), size)))
    return x, y, right - x, bottom - y

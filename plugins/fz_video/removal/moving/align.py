"""Sets a frame beside its neighbours, each moved along the optical flow so that it shows the same places."""

from collections.abc import Sequence

import cv2
import numpy as np

from fz_video.removal.cells import Grey, halved, resized

NEIGHBOURS = (-5, -1, 1, 5)
"""In frames. The near ones show what flickers; the far ones show the place once the fill has moved off it."""
PLANES = len(NEIGHBOURS) + 2
MOST_PIXELS = 640 * 368
_STRAIN_LEVELS = 400  # for a flow that changes by one pixel from one pixel to the next


def aligned(frames: Sequence[Grey], at: int, size: tuple[int, int]) -> Grey:
    """(PLANES, height, width): the frame `at`, its neighbours as they line up with it, and the strain of the flow.

    The strain is high along the outline of what moves by itself. A fill has none, as it moves with the ground.
    The sides of `size` are even and at least 32. Near an end of `frames`, a neighbour is taken from the other side.
    """
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    dis.setFinestScale(0)
    now, flows = resized(frames[at], size), {}
    planes = [now]
    for step in NEIGHBOURS:
        other = frames[at + step if 0 <= at + step < len(frames) else min(max(at - step, 0), len(frames) - 1)]
        other = resized(other, size)
        flows[step] = 2 * dis.calc(halved(now), halved(other), None)  # type: ignore[call-overload]
        flow, cubic = cv2.resize(flows[step], size), cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP
        planes.append(np.asarray(cv2.remap(other, flow, None, cubic, None, cv2.BORDER_REPLICATE), np.uint8))
    # Sobel's sum weighs 8, and a pixel of the flow spans two of the frame.
    slopes = sum(np.abs(cv2.Sobel(flows[1] - flows[-1], -1, *axis)).sum(-1) for axis in ((1, 0), (0, 1))) / 32
    strain = cv2.resize(cv2.convertScaleAbs(np.asarray(slopes), alpha=_STRAIN_LEVELS), size)
    return np.stack([*planes, strain])

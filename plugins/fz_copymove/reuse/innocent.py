"""The repeats that a figure shows on purpose. Each has a shape by which it is known."""

from dataclasses import replace

import numpy as np

from fz_copymove.reuse.everyday import is_everyday
from fz_copymove.reuse.findings import Shared, overlap_of
from fz_copymove.reuse.pieces import Piece
from fz_copymove.shared.arrays import inner_share, resized
from fz_copymove.shared.wording import transform_facts

UPRIGHT = 4  # degrees
ENLARGED, ENLARGED_INSET = 1.4, 1.1  # factors, from which one panel is a close-up of the other
IN_PLACE = 0.75  # the share of both panels that must lie on each other; a stage drifts, and a frame is cut by eye
LARGE = 0.35  # the share of a panel from which a repeat in place of it is plain to see
SAME_HUE = 0.985  # the cosine between two panels' colours; a JPEG's drift leaves 0.995 and more

INSET = "an inset or enlarged view"
CHANNELS = "channels of one field"
EXPOSURES = "two exposures of one blot"
SERIES = "frames of a series"
OPEN_REPEAT = "an everyday photograph shown again"


def innocent_kind(
    shared: Shared, pieces: tuple[Piece, Piece], *, of_lanes: bool, one_picture: bool, on_paper: bool | None
) -> str | None:
    """What two panels on one page are, if they are such a repeat. `on_paper` is None in a document."""
    facts, (first, second) = transform_facts(shared.matrix[:2, :2]), shared.panels
    if facts["mirrored"] or abs(facts["angle"]) > UPRIGHT or first is second:
        return None
    together = replace(shared, outline=overlap_of(first.box, second.box, shared.matrix)).shares
    nested = one_picture and max(inner_share(first.box, second.box), inner_share(second.box, first.box)) > 0.5
    enlarged, factor = int(facts["scale"] > 1), max(facts["scale"], 1 / facts["scale"])
    close_up = together[enlarged] >= IN_PLACE and factor >= (
        ENLARGED_INSET if shared.panels[enlarged].inset else ENLARGED
    )
    if nested or (close_up and not of_lanes):
        return INSET
    if of_lanes:
        return EXPOSURES if not shared.fit.alike and (min(together) >= IN_PLACE or _lane_on_lane(shared)) else None
    plain = max(together) >= IN_PLACE and max(shared.shares) >= LARGE
    if on_paper is not None and plain and is_everyday(pieces[1 - enlarged].pixels, on_paper=on_paper):
        return OPEN_REPEAT
    if min(together) < IN_PLACE:
        return None
    if _hue(pieces[0]) @ _hue(pieces[1]) < SAME_HUE:
        return CHANNELS
    return None if shared.fit.alike else SERIES


def _lane_on_lane(shared: Shared) -> bool:
    """Whether the two lie one above the other, under the same lanes' labels."""
    (x, _, width, _), (twin_x, _, twin_width, _) = shared.boxes
    return max(abs(x - twin_x), abs(width - twin_width)) < 0.05 * width


def _hue(piece: Piece) -> np.typing.NDArray[np.floating]:
    """How much each of red, green and blue varies, as a unit vector."""
    size = min(piece.size[0], 64), min(piece.size[1], 64)
    colours = resized(piece.pixels, size)[~resized(piece.hidden, size)]
    spread = colours.std(axis=0) + 1e-3 if len(colours) else np.ones(3)
    return np.asarray(spread / np.linalg.norm(spread))

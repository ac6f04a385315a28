"""Copies regions of a picture to other places in it, as a person with an editor would."""

from collections.abc import Set
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import fz
from fz_datasets.image.attacks import Pixels, to_pixels
from fz_datasets.image.brushes import Floats, dabs, membrane
from fz_datasets.image.filling import fill_by_tiles, fill_by_voting
from fz_datasets.image.options import ForgeOptions
from fz_datasets.image.outlines import Mask, choose_source, cut_outline

TRIES = 40
FILL_REACH = 1.5  # how far around a hole a fill takes its patches, in sides of the hole
INTERPOLATIONS = {"linear": cv2.INTER_LINEAR, "cubic": cv2.INTER_CUBIC, "lanczos": cv2.INTER_LANCZOS4}
INTERPOLATIONS |= {"nearest": cv2.INTER_NEAREST}
# What `mixed` draws from: one of each row, with these odds, or none of it.
MIXTURE = (
    {"square": 0.1, "object": 0.45},
    {"smooth": 0.15},
    {"rotated": 0.2, "tilted": 0.25},
    {"scaled": 0.3, "stretched": 0.1},
    {"mirrored": 0.15},
    {"relit": 0.15, "healed": 0.1},
    {"feathered": 0.4, "stamped": 0.1},
    {"multiple": 0.15},
)


@dataclass(frozen=True)
class Clone:
    """One paste. `matrix` maps (x, y, 1) in the source to the copy; `edits` holds what else was done to it."""

    source: fz.Box
    copy: fz.Box
    matrix: Floats
    edits: dict[str, Any]


@dataclass(frozen=True)
class Fill:
    """An area that was rebuilt from many patches of `patch` pixels a side, and so has no one source."""

    box: fz.Box
    patch: int


@dataclass(frozen=True)
class Forgery:
    """A forged picture. `mask` is true on sources, copies and fills; every other pixel is as it was."""

    pixels: Pixels
    mask: Mask
    traits: frozenset[str]
    clones: list[Clone]
    fills: list[Fill] = field(default_factory=list)


@dataclass(frozen=True)
class _Cut:
    """A selection: `outline` is a square mask whose corner lies at (x, y)."""

    x: int
    y: int
    outline: Mask


def forge_picture(image: fz.Image, kind: str, options: ForgeOptions, rng: np.random.Generator) -> Forgery | None:
    """One forgery of `kind`, or None if the picture has no room or no fit source for it. No two regions overlap."""
    traits = set(kind.split("+"))
    if "mixed" in traits:
        traits |= {str(rng.choice([*row, "mixed"], p=[*row.values(), 1 - sum(row.values())])) for row in MIXTURE}
    forgery = Forgery(image.pixels.copy(), np.zeros(image.grey.shape, bool), frozenset(traits - {"mixed"}), [])
    least = 2 if "multiple" in traits else 1
    wanted = rng.integers(2, options.max_copies + 1) if "multiple" in traits else 1
    cut = None
    for _ in range(TRIES * wanted):
        cut = cut or _cut(image, forgery, options, rng)
        if cut and traits & {"filled", "tiled"}:
            _fill(cut, forgery, rng)
            cut = None
        pasted = cut and _paste(image.pixels, cut, forgery, options, rng)
        if len(forgery.clones) + len(forgery.fills) == wanted:
            break
        if not pasted or rng.random() < 0.4:  # else the same source is stamped again
            cut = None
    return forgery if len(forgery.clones) + len(forgery.fills) >= least else None


def _cut(image: fz.Image, forgery: Forgery, options: ForgeOptions, rng: np.random.Generator) -> _Cut | None:
    shorter = min(image.grey.shape)
    most = min(options.max_size or max(shorter // 3, options.min_size), shorter)
    if most < options.min_size:
        return None
    # Halfway between even and logarithmic odds: small regions are common, and large ones not rare.
    side = round(rng.uniform(options.min_size**0.5, most**0.5) ** 2)
    corner = choose_source(image.grey, forgery.mask, side, forgery.traits, options.min_variance, rng)
    if corner is None:
        return None
    x, y = corner
    return _Cut(x, y, cut_outline(image.pixels[y : y + side, x : x + side], forgery.traits, rng))


def _fill(cut: _Cut, forgery: Forgery, rng: np.random.Generator) -> None:
    """Remove what `cut` holds with a content-aware fill, if there is enough around it."""
    side, hole = len(cut.outline), np.zeros_like(forgery.mask)
    hole[cut.y : cut.y + side, cut.x : cut.x + side] = cut.outline
    reach = round(FILL_REACH * side)
    near = np.s_[max(0, cut.y - reach) : cut.y + side + reach, max(0, cut.x - reach) : cut.x + side + reach]
    tiled = "tiled" in forgery.traits
    patch = int(rng.integers(12, 25) if tiled else rng.choice([7, 9, 11]))
    if min(hole[near].shape) < patch:
        return
    filled = (fill_by_tiles if tiled else fill_by_voting)(forgery.pixels[near], hole[near], patch, rng)
    if filled is not None and (filled != forgery.pixels[near]).any():
        forgery.pixels[near] = filled
        forgery.mask[hole] = True
        forgery.fills.append(Fill(fz.bounding_box(hole), patch))


def _draw_map(traits: Set[str], options: ForgeOptions, rng: np.random.Generator) -> tuple[Floats, dict[str, Any]]:
    """A 2×2 map, and what it does. Angles are anticlockwise on screen."""
    edits: dict[str, Any] = {}
    if traits & {"rotated", "tilted"}:
        most = options.max_angle if "rotated" in traits else options.max_tilt
        edits["angle"] = rng.choice([-1, 1]) * rng.uniform(1, most)
    if "scaled" in traits:  # people more often change a size a little than a lot
        low, high = np.log([options.min_scale, options.max_scale])
        edits["scale"] = np.exp(low + (high - low) * rng.beta(1.5, 1.5))
    if "stretched" in traits:
        edits["stretch"], edits["shear"] = rng.uniform(-1, 1, 2) * options.max_stretch
    if edits:
        edits["interpolation"] = str(rng.choice(list(INTERPOLATIONS), p=[0.35, 0.45, 0.15, 0.05]))
    if "mirrored" in traits:
        edits["mirrored"] = True
    turn = cv2.getRotationMatrix2D((0, 0), edits.get("angle", 0), edits.get("scale", 1))[:, :2]
    shape = np.array([[np.exp(edits.get("stretch", 0)), edits.get("shear", 0)], [0, 1]])
    return turn @ shape @ np.diag([-1 if "mirrored" in traits else 1, 1]), edits


def _paste(original: Pixels, cut: _Cut, forgery: Forgery, options: ForgeOptions, rng: np.random.Generator) -> bool:
    """Add one copy of `cut` to `forgery`, if there is a place for it."""
    linear, edits = _draw_map(forgery.traits, options, rng)
    side, corner = len(cut.outline), np.array([cut.x, cut.y])
    extent = (np.ceil(np.abs(linear).sum(1) * side) + 2).astype(int)
    # A plain or mirrored copy moves by whole pixels, so that it is exact.
    offset = extent / 2 - 0.5 - linear @ [(side - 1) / 2, (side - 1) / 2]
    offset += rng.uniform(-0.5, 0.5, 2) if "interpolation" in edits else 0
    warped = cv2.warpAffine(cut.outline.astype(np.float32), np.column_stack([linear, offset]), extent.tolist()) > 0.5
    if not warped.any():
        return False
    left, top, width, height = fz.bounding_box(warped)
    shape = warped[top : top + height, left : left + width]
    to_patch = np.column_stack([linear, offset - linear @ corner - (left, top)])
    flags = INTERPOLATIONS[edits.get("interpolation", "nearest")]
    patch = cv2.warpAffine(original, to_patch, (width, height), flags=flags, borderMode=cv2.BORDER_REFLECT)
    depth = cv2.distanceTransform(np.pad(shape, 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]

    x, y, w, h = fz.bounding_box(cut.outline)
    source = (cut.x + x, cut.y + y, w, h)
    marked = forgery.mask.copy()
    marked[cut.y : cut.y + side, cut.x : cut.x + side] |= cut.outline
    rim = shape & (depth < 2)
    seams: dict[tuple[int, int], float] = {}
    # A person pastes where the seam shows least; the squares of the literature go anywhere.
    places = 1 if "square" in forgery.traits else rng.integers(4, TRIES)
    room = np.array(marked.shape[::-1]) - (width, height) + 1
    for x, y in rng.integers(0, room, (TRIES, 2)).tolist() if room.min() > 0 else ():
        window = np.s_[y : y + height, x : x + width]
        shift = np.hypot(x + width / 2 - source[0] - w / 2, y + height / 2 - source[1] - h / 2)
        if len(seams) < places and shift >= options.min_shift and not (marked[window] & shape).any():
            seams[x, y] = np.abs(original[window][rim] - patch[rim].astype(float)).mean()
    if not seams:
        return False
    x, y = min(seams, key=seams.__getitem__)
    window = np.s_[y : y + height, x : x + width]
    blended = _blend(patch.astype(np.float32), forgery.pixels[window], depth, forgery.traits, options, edits, rng)
    if (blended != forgery.pixels[window]).any(2)[shape].mean() < 0.25:  # like over like: nothing to detect
        return False
    forgery.pixels[window] = blended
    marked[window] |= shape
    forgery.mask[:] = marked
    to_patch[:, 2] += (x, y)
    forgery.clones.append(Clone(source, (x, y, width, height), to_patch, edits))
    return True


def _blend(
    patch: Floats,
    under: Pixels,
    depth: NDArray[Any],
    traits: Set[str],
    options: ForgeOptions,
    edits: dict[str, Any],
    rng: np.random.Generator,
) -> Pixels:
    """Lay `patch` over `under`, noting the `edits`. `depth` is each pixel's distance inside the outline, or 0."""
    side = max(depth.shape)
    if "relit" in traits:
        contrast, brightness = rng.uniform(-1, 1, 2) * options.max_relight
        edits["gain"], edits["offset"] = 1 + contrast, (brightness - contrast) * float(patch[depth > 0].mean())
        patch = patch * edits["gain"] + edits["offset"]
    if "healed" in traits:
        patch = patch + membrane(under - patch, depth > 1.5)
    if "feathered" in traits:  # inwards, so that the mask holds every changed pixel, and never to the very middle
        edits["feather"] = min(rng.uniform(2, max(2, options.max_feather * side)), max(1, float(depth.max()) / 2))
    alpha = np.minimum(depth / edits.get("feather", 0.5), 1)[..., None]
    if "stamped" in traits:
        alpha = alpha * dabs(depth, rng)[..., None]
    return to_pixels(under + alpha * (patch - under))

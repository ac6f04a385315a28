"""Finds where two aligned pictures show different things, beyond what tone, sharpness and small shifts explain."""

import itertools
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

import fz
from fz_history.previews.align import Pixels, correlation

Mask = NDArray[np.bool_]

BLURS = ((0.8, 0.8), (0.8, 1.2), (1.2, 0.8), (0.8, 1.8), (1.8, 0.8))  # σ in pixels, of the preview and the picture
LIGHT_SIGMA = 12  # pixels; light that varies more slowly is vignetting or tone mapping
TONE_SAMPLES = 2000
WHITE = 250  # grey levels
TILES = 4  # along each side
SAME_CONTENT = 0.85  # least correlation within a place that was only moved, toned or blurred
CHROMA_WEIGHT = 0.5  # previews store colour coarsely
LEAST_GAP = 12  # grey levels by which a pixel must lie outside the range of the other picture's neighbours
GAP_OVER_NOISE = 4  # and times the gap that nine pixels in ten stay under
DETAIL_SLACK, TEXTURE_SLACK = 0.25, 0.3  # further grey levels for each of spread within a pixel, and between pixels
MOIRE_DETAIL = 20  # spread within a pixel; what exceeds it, as on a fence, may show in full as moiré
TONING_SLACK = 0.4  # further grey levels for each by which toning moved a pixel
LEAST_AREA = 25  # pixels of a place
JOINED = 9  # pixels; differences this near each other are one place
MARGIN, MOST_SHIFT = 6, 3  # pixels of context around a place, and by which its content may have moved
GAINS = (0.6, 1.7)  # of contrast; a place that fits within these was only toned
KEPT_SHARE = 0.4  # of a place's pixels, which must still differ after its own best shift and tone
MOST_EXAMINED = 12  # places


@dataclass(frozen=True)
class Difference:
    """What is left between two pictures once one is toned like the other.

    Attributes
    ----------
    places : the boxes in which their content differs, largest first
    explained : how many further places differ only in tone, in sharpness or by a small shift
    share : of the compared pixels, those that differ or lie between such
    noise : the gap that nine pixels in ten of a typical tile stay under, in grey levels
    toning : the mean change that toning made, in grey levels
    """

    places: list[fz.Box]
    explained: int
    share: float
    noise: float
    toning: float


def difference(preview: Pixels, picture: Pixels, detail: Pixels, valid: Mask) -> Difference:
    """Of two RGB pictures of one size, within `valid`. `detail` is the spread of what each pixel of `picture` averages.

    Cameras reduce a picture crudely, some by picking single pixels. So the finer the texture, the more may differ.
    """
    burnt_out = _grown(_largest_channel(np.maximum(preview, picture)) >= WHITE, 1)
    preview, picture = _luma_chroma(preview), _luma_chroma(picture)
    texture = np.minimum(_spread(preview[..., 0]), _spread(picture[..., 0]))
    detail = _blurred(detail, 1)
    slack = DETAIL_SLACK * detail + np.maximum(detail - MOIRE_DETAIL, 0) + TEXTURE_SLACK * texture
    preview, picture = _equally_sharp(preview, picture, valid)
    # A curve that clips or drains colour has no inverse, so each is toned like the other and the better fit counts.
    pairs = (preview, _toned_like(picture, preview, valid)), (_toned_like(preview, picture, valid), picture)
    gaps = [_gap(*pair) * valid for pair in pairs]
    better = min((0, 1), key=lambda which: gaps[which].sum())
    (first, second), gap = pairs[better], gaps[better]
    noise = _noise(gap, valid)
    toning = _largest_channel(np.abs(first - preview) + np.abs(second - picture))
    mean_toning = float(toning[valid].mean())
    slack += TONING_SLACK * toning + burnt_out * mean_toning  # where toning clipped, no curve can follow it
    limit = np.maximum(LEAST_GAP + slack, GAP_OVER_NOISE * noise)
    differing = gap > limit
    joined = cv2.morphologyEx(differing.view(np.uint8), cv2.MORPH_CLOSE, np.ones((JOINED, JOINED), np.uint8))
    labels = cv2.connectedComponents(joined)[1] * differing
    areas = np.bincount(labels[differing], minlength=1)
    largest = [label for label in np.argsort(-areas, kind="stable")[:MOST_EXAMINED] if areas[label] >= LEAST_AREA]
    places = [labels == label for label in largest]
    boxes = [fz.bounding_box(place) for place in places if not _is_explained(first, second, place, valid, limit)]
    return Difference(
        _gathered(boxes, valid), len(places) - len(boxes), float(joined[valid].mean()), noise, mean_toning
    )


def _gathered(boxes: list[fz.Box], valid: Mask) -> list[fz.Box]:
    """One altered place falls into pieces wherever old and new happen to look alike."""
    marked = np.zeros(valid.shape, bool)
    for x, y, width, height in boxes:
        marked[y : y + height, x : x + width] = True
    count, labels = cv2.connectedComponents(_grown(marked, JOINED).view(np.uint8))
    wholes = (fz.bounding_box(marked & (labels == label)) for label in range(1, count))
    return sorted(wholes, key=lambda box: -box[2] * box[3])


def _noise(gap: Pixels, valid: Mask) -> float:
    """Tile by tile, so that a large altered place does not pass for noise."""
    rows = zip(np.array_split(gap, TILES), np.array_split(valid, TILES), strict=True)
    tiles = [pair for row in rows for pair in zip(*(np.array_split(one, TILES, axis=1) for one in row), strict=True)]
    ordered = (np.sort(own[inside]) for own, inside in tiles if inside.any())
    return float(np.median([gaps[len(gaps) * 9 // 10] for gaps in ordered]))


def _luma_chroma(pixels: Pixels) -> Pixels:
    weights = np.array([1, CHROMA_WEIGHT, CHROMA_WEIGHT], np.float32)
    return np.asarray((cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb) - np.float32(128)) * weights, np.float32)


def _blurred(pixels: Pixels, sigma: float) -> Pixels:
    return cv2.GaussianBlur(pixels, (0, 0), sigma)


def _spread(luma: Pixels) -> Pixels:
    return np.asarray(np.sqrt(_blurred(np.square(luma - _blurred(luma, 1)), 1.5)))


def _equally_sharp(first: Pixels, second: Pixels, valid: Mask) -> tuple[Pixels, Pixels]:
    def likeness(sigmas: tuple[float, float]) -> float:
        one, other = (_blurred(pixels[..., 0], sigma) for pixels, sigma in zip((first, second), sigmas, strict=True))
        return correlation(*((luma - _blurred(luma, 3))[valid] for luma in (one, other)))

    sigmas = max(BLURS, key=likeness)
    return _blurred(first, sigmas[0]), _blurred(second, sigmas[1])


def _toned_like(source: Pixels, target: Pixels, valid: Mask) -> Pixels:
    """By one smooth map of colours and one slow field of light, both fitted so that outliers have little say."""
    luma, red, blue = np.moveaxis(source / 128, 2, 0)
    powers = [np.ones_like(luma), luma, luma * luma, luma * luma * luma]
    terms = np.stack([*powers, red, blue, luma * red, luma * blue, red * red, red * blue, blue * blue], axis=2)
    step = max(1, int(valid.sum()) // TONE_SAMPLES)
    known, wanted = terms[valid][::step].astype(float), target[valid][::step]
    weights = np.ones((len(known), 1))
    for _ in range(4):
        normal = (known * weights).T
        curve = np.linalg.solve(normal @ known + 1e-3 * np.eye(known.shape[1]), normal @ wanted)
        weights = _trust(known @ curve - wanted)
    toned = terms @ curve.astype(np.float32)
    trust = _trust(target - toned) * valid[..., None]
    return np.asarray(toned + _slow((target - toned) * trust) / (_slow(trust)[..., None] + 0.05), np.float32)


def _trust(errors: Pixels) -> Pixels:
    """Cauchy's weights, on the scale of the least gap that counts."""
    return np.asarray(1 / (1 + np.square(errors / (LEAST_GAP / 2)).sum(axis=-1, keepdims=True)))


def _slow(values: Pixels) -> Pixels:
    height, width = values.shape[:2]
    coarse = cv2.resize(values, (width // 4 + 1, height // 4 + 1), interpolation=cv2.INTER_AREA)
    return cv2.resize(_blurred(coarse, LIGHT_SIGMA / 4), (width, height))


def _gap(first: Pixels, second: Pixels) -> Pixels:
    """How far each pixel of either lies outside the range of the other's 3×3 neighbours."""
    near = np.ones((3, 3), np.uint8)
    gaps = [
        np.maximum(one - cv2.dilate(other, near), cv2.erode(other, near) - one)
        for one, other in ((first, second), (second, first))
    ]
    return np.maximum(_largest_channel(np.maximum(*gaps)), 0)


def _largest_channel(values: Pixels) -> Pixels:
    """Ten times as fast as `max` over the last axis."""
    return np.asarray(np.maximum(np.maximum(values[..., 0], values[..., 1]), values[..., 2]))


def _grown(mask: Mask, reach: int) -> Mask:
    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)).view(bool)


def _is_explained(first: Pixels, second: Pixels, place: Mask, valid: Mask, limit: Pixels) -> bool:
    """Whether the place has the same content, only a little moved, toned or blurred, as phones do to a subject."""
    x, y, width, height = fz.bounding_box(place)
    window = np.s_[max(y - MARGIN, 0) : y + height + MARGIN, max(x - MARGIN, 0) : x + width + MARGIN]
    first, second, place = first[window], second[window], place[window]
    own, near = (_grown(place, reach) & valid[window] for reach in (MARGIN // 2, MARGIN))
    padded = np.pad(second, ((MOST_SHIFT,), (MOST_SHIFT,), (0,)), "edge")
    fits = cv2.matchTemplate(padded, np.ascontiguousarray(first), cv2.TM_CCOEFF_NORMED)
    across, down = cv2.minMaxLoc(fits)[3]
    moved = padded[down : down + len(first), across : across + first.shape[1]]
    for other, sigmas in itertools.product((second, moved), ((0.1, 0.1), (0.1, 2), (2, 0.1))):
        one, other = _blurred(first, sigmas[0]), _blurred(other, sigmas[1])
        if correlation(one[own, 0], other[own, 0]) < SAME_CONTENT:
            continue
        gain = np.clip(one[near].std(axis=0) / (other[near].std(axis=0) + 1e-3), *GAINS)
        toned = (other - other[near].mean(axis=0)) * gain + one[near].mean(axis=0)
        left = np.count_nonzero((_gap(one, toned.astype(np.float32)) > limit[window]) & near)
        if left < max(KEPT_SHARE * place.sum(), LEAST_AREA / 2):
            return True
    return False

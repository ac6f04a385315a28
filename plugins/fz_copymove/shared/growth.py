"""Grows each seed into the region that its map explains, refitting the map as the region widens.

Maps lead from `scene` to `twin`. To search a picture against itself, pass the same scene as both.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from fz_copymove.shared.arrays import (
    Floats,
    Mask,
    Window,
    dilate,
    local_mean,
    median,
    parts_touching,
    quantile,
    windows_meet,
)
from fz_copymove.shared.maps import affine_at, apply, around, mask_points, origin, pull, refine, rewindow
from fz_copymove.shared.matching import LEAST_DISTANCE
from fz_copymove.shared.scene import LONGEST_SIDE, Detail, Scene
from fz_copymove.shared.seeds import Seeds, plausible

# Misfits are logs of a ratio of variances, 0 by chance (see `Band`). All limits were set on the public sets.
CLOSE_SEED = -2.5  # a seed that fits so well makes the next ones worth trying
ROUGH_SEED = -0.7  # a seed that fits no better in fine detail starts on the coarse
FINE_FIT = -1.0  # once refitted to this, it goes over to the fine
LOOSEST_FIT = -0.6  # no pixel that fits worse joins a region
CORE_SHARE = 0.35  # nor one whose misfit is less than this share of the core's
LARGEST_FINE_SEED = 11  # pixels of radius; a larger seed was matched on a coarse level
PATIENCE = 5  # tries in a row without a close seed, after which the remaining seeds are not worth their time
KNOWN = 0.6  # the share of a region that an earlier one explains, for it to be no news
MOST_ROUNDS = 7
LEAST_GROWTH = 1.12  # factor of area; a round that adds less is the last
LEAST_AREA, LARGE_AREA = 50, 20_000  # pixels
LEAST_TURNED_AREA = 90  # pixels, where the map is fitted: on fewer, nearly anything fits
LEAST_REACH, LARGE_REACH = 24, 110  # pixels around a region, and around a large one, that a round looks at
EFFORT = 4  # pixels compared for each pixel of the picture, which bounds the time on patterns
LEAST_EFFORT = 1_200_000  # pixels compared, however small the picture
MARGIN = 16  # pixels around a region that its window keeps, for looking at its surroundings


@dataclass(frozen=True, eq=False)
class Candidate:
    """A region, as a mask in a window, that looks like `gain` times the twin picture where `matrix` takes it."""

    matrix: Floats
    gain: float
    window: Window
    mask: Mask

    @cached_property
    def points(self) -> Floats:
        return mask_points(self.mask, self.window)

    @cached_property
    def twin_points(self) -> Floats:
        return apply(self.matrix, self.points)

    @cached_property
    def twin_window(self) -> Window:
        return around(self.twin_points, 1, (LONGEST_SIDE, LONGEST_SIDE))

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @cached_property
    def centre(self) -> Floats:
        return np.asarray(self.points.mean(0))

    @cached_property
    def affine(self) -> Floats:
        return affine_at(self.matrix, self.centre)

    def covers(self, points: Floats) -> Mask:
        (rows, columns), (x, y) = self.window, points.T
        covered = (x >= columns.start) & (x < columns.stop - 0.5) & (y >= rows.start) & (y < rows.stop - 0.5)
        if len(within := np.flatnonzero(covered)):
            x, y = np.rint(points[within] - origin(self.window)).astype(np.int64).T
            covered[within] = self.mask[y, x]
        return np.asarray(covered)

    @cached_property
    def inverse(self) -> Floats:
        return np.asarray(np.linalg.inv(self.matrix))

    def covers_twin(self, points: Floats) -> Mask:
        """Which of (n, 2) points lie in the region's other end."""
        return self.covers(apply(self.inverse, points))

    def explains(self, first: Floats, second: Floats, *, either_way: bool, within: float = 2.5) -> Mask:
        """Which pairs of (n, 2) points follow this map out of the region. In one picture they may `either_way`."""
        forward = self.covers(first)
        if len(rows := np.flatnonzero(forward)):
            forward[rows] = np.abs(apply(self.matrix, first[rows]) - second[rows]).max(1) < within
        return np.asarray(forward | (either_way and self.explains(second, first, either_way=False, within=within)))


def grow_candidates(scene: Scene, twin: Scene, seeds: Seeds, tries: int) -> tuple[list[Candidate], Mask]:
    """Try the seeds in order, passing over those that a region explains. Also says which seeds were left."""
    targets, waiting = seeds.targets, np.ones(len(seeds.centre), bool)
    candidates: list[Candidate] = []
    effort, last_close, one_picture = max(EFFORT * scene.grey.size, LEAST_EFFORT), 0, scene is twin
    for tried in range(tries):
        if not waiting.any() or effort < 0 or tried - last_close > PATIENCE:
            break
        index = int(waiting.argmax())
        waiting[index] = False
        last_close = tried if seeds.misfit[index] < CLOSE_SEED else last_close
        grown, spent = grow(scene, twin, seeds.matrix[index], seeds.centre[index], float(seeds.radius[index]))
        effort -= spent
        if grown is None:
            continue
        widened = Candidate(grown.matrix, grown.gain, grown.window, dilate(grown.mask, 6))
        waiting &= ~widened.explains(seeds.centre, targets, either_way=one_picture)
        if not is_known(grown, candidates, either_way=one_picture):
            candidates.append(grown)
    return candidates, waiting


def is_known(candidate: Candidate, earlier: list[Candidate], *, either_way: bool) -> bool:
    """Whether one of the `earlier` says most of what `candidate` does."""
    ends = candidate.points[::10], candidate.twin_points[::10]
    nearby = (
        one
        for one in earlier
        if any(windows_meet(one.window, own) for own in (candidate.window, candidate.twin_window))
    )
    return any(one.explains(*ends, either_way=either_way).mean() > KNOWN for one in nearby)


def grow(
    scene: Scene, twin: Scene, matrix: Floats, centre: Floats, radius: float, *, exact: bool = False
) -> tuple[Candidate | None, int]:
    """The region around `centre` that a map explains, if any, and the number of pixels compared.

    The map is refitted as the region grows, unless it is known to be `exact`; then shading may differ freely.
    """
    window = around(centre[None], radius, scene.grey.shape)
    mask, spent, area = np.ones(scene.grey[window].shape, bool), 0, 0
    detail: Detail = "levelled" if exact else _first_detail(scene, twin, matrix, window, radius)
    for round_ in range(MOST_ROUNDS):
        points = mask_points(mask, window)
        matrix, gain = (
            (matrix, 1.0) if exact else refine(scene.band(detail).image, twin.band(detail).image, matrix, points)
        )
        if not plausible(affine_at(matrix, points.mean(0))[:2, :2]):
            return None, spent
        may_sharpen = round_ <= 1 and detail == "coarse"  # the seed's map may have been too rough for fine detail
        if may_sharpen and median(misfit_map(scene, twin, "fine", matrix, gain, window)[mask]) < FINE_FIT:
            detail = "fine"
        reach = max(LEAST_REACH, 0.8 * float(np.ptp(points, axis=0).max())) if area < LARGE_AREA else LARGE_REACH
        wider = around(points, reach, scene.grey.shape)
        anchor, window = rewindow(mask, window, wider), wider
        misfit = local_mean(misfit_map(scene, twin, detail, matrix, gain, window), 5)
        mask = _fitting_part(misfit, anchor, usable(scene, twin, matrix, window, centre), area)
        before, area, spent = area, int(np.count_nonzero(mask)), spent + misfit.size
        if area < (LEAST_AREA if exact else LEAST_TURNED_AREA):
            return None, spent
        if area < LEAST_GROWTH * before:
            break
    tight = around(mask_points(mask, window), MARGIN, scene.grey.shape)
    return Candidate(matrix, gain, tight, rewindow(mask, window, tight)), spent


def _first_detail(scene: Scene, twin: Scene, matrix: Floats, window: Window, radius: float) -> Detail:
    rough = radius > LARGEST_FINE_SEED or misfit_map(scene, twin, "fine", matrix, 1, window).mean() > ROUGH_SEED
    return "coarse" if rough else "fine"


def _fitting_part(misfit: Floats, anchor: Mask, allowed: Mask, area: int) -> Mask:
    """The better the core fits, the more is asked of its surroundings: a copy stops short, a repeat fades out."""
    core = float(quantile(misfit[anchor][:: 1 + area // 2000], 0.3))
    fits = (misfit < min(LOOSEST_FIT, CORE_SHARE * core)) & allowed
    fits = cv2.morphologyEx(fits.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)).view(bool)
    return fits & parts_touching(dilate(fits, 2), anchor & fits)


def misfit_map(scene: Scene, twin: Scene, detail: Detail, matrix: Floats, gain: float, window: Window) -> Floats:
    """How badly the map fits at each pixel of `window`, judged by what is visible at both ends."""
    band = scene.band(detail)
    residual = band.image[window] - np.float32(gain) * pull(twin.band(detail).image, matrix, window)
    misfit = band.levelled_misfit if detail == "levelled" else band.misfit
    return misfit(residual, window, visible(scene, twin, matrix, window))


def visible(scene: Scene, twin: Scene, matrix: Floats, window: Window) -> Mask | None:
    """Pixels over which nothing is drawn, at either end. None if that is all of them."""
    hidden = scene.drawn[window] if scene.drawn is not None else False
    if twin.drawn is not None:
        hidden = hidden | pull(twin.drawn.view(np.uint8), matrix, window, interpolation=cv2.INTER_NEAREST).view(bool)
    return np.logical_not(hidden) if np.any(hidden) else None


def usable(scene: Scene, twin: Scene, matrix: Floats, window: Window, centre: Floats) -> Mask:
    """Pixels that are allowed at both ends. In one picture, they must also move some way, and as `centre` does."""
    allowed = (pull(twin.allowed, matrix, window, interpolation=cv2.INTER_NEAREST) & scene.allowed[window]).view(bool)
    if scene is not twin:
        return np.asarray(allowed)
    # A turn has a fixed point and a mirror a fixed line, near which the picture matches itself.
    heading = apply(matrix, centre[None])[0] - centre
    heading /= np.linalg.norm(heading) + 1e-9
    per_x, per_y, constant = (heading @ (affine_at(matrix, centre) - np.eye(3))[:2]).astype(np.float32)
    y, x = (np.arange(axis.start, axis.stop, dtype=np.float32) for axis in window)
    return np.asarray(allowed & (per_x * x > (LEAST_DISTANCE / 2 - constant - per_y * y)[:, None]))

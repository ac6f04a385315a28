"""Reads TIFF files: pages, stacks, volumes, channels, SubIFDs and pyramids, as tifffile's series have them."""

import contextlib
import itertools
import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from fz.errors import MediaError
from fz.media.image import check_size, decoding, displayed, oriented
from fz.media.parts import Contents, PicturePart
from fz.media.pictures import read_raw
from fz.media.pixels import to_8_bits, to_rgb

RAW_PHOTOMETRICS = (32803, 34892)  # a colour filter array; linear raw
SAME_PICTURE = 0.9  # correlation of two thumbnails; a reduced copy gives 0.98 and more
THUMBNAIL = (32, 32)
AXIS_NAMES = {"Z": "plane", "T": "time", "C": "channel"}
ONE_FILE = {"is_ome": False, "is_mmstack": False, "is_ndtiff": False}  # their series would open the files beside it
WHITE_IS_ZERO, RGB, PALETTE, INKS, YCBCR, CIE_LAB, ICC_LAB = 0, 2, 3, 5, 6, 8, 9  # photometric interpretations
COLOUR_SAMPLES = {RGB: 3, INKS: 4, YCBCR: 3, CIE_LAB: 3, ICC_LAB: 3}
ALPHAS = (1, 2)  # of the extra samples; 0 is any other channel
JPEG_COMPRESSIONS = (6, 7, 33007, 34892)

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # damage belongs in the result, not on stderr


@dataclass(frozen=True)
class Stored:
    """The data of one directory, or of one that is implied: ImageJ writes a stack's planes after a single one.

    Attributes
    ----------
    page : tifffile's page or frame
    follows : how many planes lie between that page's data and this
    place : along the axes that the file names, as in ("time 2", "plane 1")
    """

    page: Any
    follows: int = 0
    place: tuple[str, ...] = ()
    series: int | None = None


def read_tiff(path: Path) -> Contents:
    import tifffile

    with decoding(), contextlib.ExitStack() as stack:
        tiff = stack.enter_context(tifffile.TiffFile(path, **ONE_FILE))  # type: ignore[arg-type]
        if _is_raw(tiff):
            return read_raw(path)
        stored, previews = _stored_pictures(tiff)
        if not stored:
            raise MediaError("The TIFF file is damaged or cut short: it has no page.")
        samples = lru_cache(1)(partial(_samples, path))  # a volume's planes and a page's channels are decoded together
        parts = [part for number, one in enumerate(stored) for part in _parts(one, number, len(stored), samples)]
        notes = [f"Reduced copies and masks of its pictures were left out: {previews}."] if previews else []
        unread = ["The TIFF file is cut short: it points to pages that are not there."] * _is_cut(tiff)
        return Contents("TIFF", parts, unread=unread, notes=notes, close=stack.pop_all().close)


def _is_raw(tiff: Any) -> bool:
    """Most RAW formats are TIFF files whose first page is a thumbnail, which must not pass for the picture."""
    pages = [page.aspage() for page in tiff.pages[:4]]
    return any(one.aspage().photometric in RAW_PHOTOMETRICS for page in pages for one in (page, *(page.pages or ())))


def _is_cut(tiff: Any) -> bool:
    if tiff.is_imagej and tiff.imagej_metadata.get("images", 1) > sum(map(_plane_count, tiff.series)):
        return True
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    return any(tiff.filehandle.read(tiff.tiff.offsetsize))


def _plane_count(series: Any) -> int:
    return int(series.size // max(series.keyframe.imagewidth * series.keyframe.imagelength, 1))


def _stored_pictures(tiff: Any) -> tuple[list[Stored], int]:
    """In the file's order, and the number of previews that were left out."""
    largest = max((series.keyframe.imagewidth for series in tiff.series), default=0)
    stored: list[Stored] = []
    previews: list[Stored] = []
    for number, series in enumerate(tiff.series):
        for level in series.levels:
            page = level.keyframe
            declared = page.is_mask or (page.is_reduced and page.imagewidth < largest)
            # Where nothing says so, tifffile takes any page of half the size for a pyramid's next level.
            reduced = level is not series and (series.kind != "generic" or _is_reduced_copy(level, series))
            (previews if declared or reduced else stored).extend(_of_series(level, number))
    covered = {one.page.treeindex for one in (*stored, *previews)}
    # A series that a description lays out does not know of pages that another program appended.
    stored += [Stored(tiff.pages.get(index)) for index in range(len(tiff.pages)) if (index,) not in covered]
    return sorted(stored, key=lambda one: (one.page.treeindex, one.follows)), len(previews)


def _of_series(series: Any, number: int) -> Iterator[Stored]:
    outer = series.shape[: len(series.shape) - len(series.keyframe.shape)]
    names = [AXIS_NAMES.get(axis) for axis in series.axes[: len(outer)]]
    # Pages of one size are a stack only if the file says so: those of a scanned book are not.
    stack = number if series.kind not in ("generic", "uniform") or series.parent.pages.first.is_ome else None
    if series.is_truncated:
        pages = [(series.keyframe, follows) for follows in range(math.prod(outer))]
    else:
        pages = [(page, 0) for page in series if page is not None]
    for (page, follows), index in itertools.zip_longest(pages, itertools.islice(np.ndindex(outer), len(pages))):
        place = [f"{name} {i + 1}" for name, i in zip(names, index, strict=True)] if index and all(names) else []
        yield Stored(page, follows, tuple(place), stack)


def _is_reduced_copy(level: Any, series: Any) -> bool:
    def thumbnail(page: Any) -> NDArray[Any]:
        check_size(page.imagewidth, page.imagelength * page.imagedepth)
        first = PIL.Image.fromarray(to_rgb(_interleaved(page.asarray(squeeze=False))[0, ..., 0]))
        return np.asarray(first.resize(THUMBNAIL, PIL.Image.Resampling.BOX), float)[..., 0].ravel()

    with contextlib.suppress(Exception), np.errstate(all="ignore"):  # what cannot be compared is analysed
        return bool(np.corrcoef(thumbnail(level.keyframe), thumbnail(series.keyframe))[0, 1] > SAME_PICTURE)
    return False


def _parts(stored: Stored, number: int, count: int, samples: Any) -> Iterator[PicturePart]:
    """One for each plane of a volume, and for each channel that is neither colour nor alpha."""
    page = stored.page.keyframe
    colours = min(COLOUR_SAMPLES.get(page.photometric, 1), page.samplesperpixel)
    extras = dict(zip(range(colours, page.samplesperpixel), page.extrasamples, strict=False))
    alpha = [sample for sample, meaning in extras.items() if meaning in ALPHAS][:1]
    if page.samplesperpixel == colours + 1 == 4 and not extras:  # writers forget to declare it
        alpha = [3]
    others = [[sample] for sample in range(colours, page.samplesperpixel) if sample not in alpha]
    channels = [[*range(colours), *alpha], *others]

    def read(plane: int, channel: list[int]) -> NDArray[Any]:
        check_size(page.imagewidth, page.imagelength * page.imagedepth)
        array, as_displayed = samples(stored)
        if as_displayed:
            return np.asarray(array)
        chosen = array[plane][..., channel]
        chosen = np.abs(chosen) if chosen.dtype.kind == "c" else chosen
        shown = _coloured(chosen, page, colours) if channel[0] == 0 else chosen
        return oriented(shown, page.tags.valueof("Orientation"))

    place = stored.place or ((f"page {number + 1}",) if count > 1 else ())
    series = stored.series if page.imagedepth * len(channels) == 1 or stored.series is not None else -1 - number
    for plane, (which, channel) in itertools.product(range(page.imagedepth), enumerate(channels, 1)):
        within = [f"plane {plane + 1}"] * (page.imagedepth > 1) + [f"channel {which}"] * bool(others)
        yield PicturePart(partial(read, plane, channel), ", ".join([*place, *within]), series)


def _samples(path: Path, stored: Stored) -> tuple[NDArray[Any], bool]:
    """(planes, height, width, samples), or with True the picture as Pillow displays it."""
    page = stored.page.keyframe
    if stored.follows:
        tiff = page.parent
        tiff.filehandle.seek(page.dataoffsets[0] + stored.follows * page.nbytes)
        array = tiff.filehandle.read_array(tiff.byteorder + page.dtype.char, page.size).reshape(page.shaped)
        return _interleaved(array), False
    try:
        return _interleaved(stored.page.asarray(squeeze=False)), False
    except (NotImplementedError, ValueError, KeyError):  # subsampled YCbCr, and codecs that only libtiff has
        if page.is_subifd or page.imagedepth > 1:
            raise
        from PIL.TiffImagePlugin import TiffImageFile

        with path.open("rb") as file:
            picture = TiffImageFile(file)
            picture.seek(stored.page.index)
            return displayed(picture), True


def _interleaved(array: NDArray[Any]) -> NDArray[Any]:
    """tifffile's (separate samples, planes, height, width, interleaved samples) with all samples last."""
    return np.moveaxis(array, 0, -1).reshape(*array.shape[1:4], -1)


def _coloured(array: NDArray[Any], page: Any, colours: int) -> NDArray[Any]:
    """The colour samples as grey or RGB, followed by any alpha."""
    colour, alpha = array[..., :colours], array[..., colours:]
    if page.photometric == PALETTE:
        colour = page.colormap.T[colour[..., 0].astype(np.intp)]
    elif colour.dtype == np.uint8 and np.max(page.bitspersample) < 8:
        colour = colour * np.uint8(255 // (2 ** np.max(page.bitspersample) - 1))
    if page.photometric == WHITE_IS_ZERO:
        colour = ~to_8_bits(colour)
    elif page.photometric == INKS and colours == 4:
        colour = _converted(to_8_bits(colour), "CMYK")
    elif page.photometric == YCBCR and colours == 3 and page.compression not in JPEG_COMPRESSIONS:
        colour = _converted(_top_byte(colour), "YCbCr")
    elif page.photometric in (CIE_LAB, ICC_LAB) and colours == 3:
        colour = _from_lab(colour, signed=page.photometric == CIE_LAB)
    return np.dstack([to_8_bits(colour), to_8_bits(alpha)]) if alpha.size else colour


def _top_byte(array: NDArray[Any]) -> NDArray[np.uint8]:
    """For samples that are offsets from a midpoint, which no stretch may move."""
    return np.asarray(array >> 8 * (array.itemsize - 1)).astype(np.uint8)


def _converted(array: NDArray[np.uint8], mode: str) -> NDArray[Any]:
    return np.asarray(PIL.Image.frombytes(mode, array.shape[1::-1], array.tobytes()).convert("RGB"))


def _from_lab(array: NDArray[Any], *, signed: bool) -> NDArray[Any]:
    import cv2

    lab = _top_byte(array) ^ np.array([0, 128 * signed, 128 * signed], np.uint8)
    return cv2.cvtColor(lab, cv2.COLOR_Lab2RGB)

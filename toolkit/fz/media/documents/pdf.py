"""Reads the pictures of a PDF with PDFium, which is built without JavaScript and is given no way to fetch anything."""

import contextlib
import ctypes
import hashlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from pypdfium2 import raw

from fz.errors import MediaError
from fz.media.documents import figures
from fz.media.documents.figures import UNITS_A_POINT, Caption, Placed, Rect
from fz.media.image import check_size
from fz.media.parts import Contents, mapped
from fz.media.pixels import Pixels

Map = NDArray[np.float64]
UPRIGHT = 1e-3  # the sine of the largest tilt that counts as none
INSET = 0.02  # pixels; PDFium rounds a picture's rim outwards, and would stretch it for the least error
UNIT_SQUARE = np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]])

_ONE_AT_A_TIME = threading.RLock()  # PDFium keeps global state


@dataclass(frozen=True)
class Drawn:
    """An image object, with the map of its unit square to page units, and what clipping leaves of the page."""

    handle: Any
    matrix: Map
    clip: Rect


class Pages:
    """Keeps one page loaded, on which nothing is drawn but the picture that is asked for."""

    def __init__(self, document: Any) -> None:
        self.document, self._number = document, -1
        self._page: Any = None
        self._images: list[Drawn] = []

    def load(self, number: int) -> tuple[Any, list[Drawn]]:
        if number != self._number:
            if self._page:
                self._page.close()
            self._page, self._number = self.document[number], number
            size = np.multiply(self._page.get_size(), UNITS_A_POINT)
            self._images = list(_images(self._page, False, _page_map(self._page), (0, 0, size[0], size[1])))
        return self._page, self._images

    def render(self, number: int, index: int, to_pixels: Map, size: tuple[int, int]) -> Pixels:
        check_size(*size)
        with _ONE_AT_A_TIME:
            page, images = self.load(number)
            check_size(*_stored_size(images[index].handle))
            with contextlib.closing(pdfium.PdfBitmap.new_native(*size, raw.FPDFBitmap_BGR)) as bitmap:
                bitmap.fill_rect((255, 255, 255, 255), 0, 0, *size)
                matrix = raw.FS_MATRIX(*(to_pixels[:2] * (UNITS_A_POINT, UNITS_A_POINT, 1)).T.ravel())
                flags = raw.FPDF_RENDER_LIMITEDIMAGECACHE | raw.FPDF_RENDER_NO_SMOOTHPATH
                raw.FPDFPageObj_SetIsActive(images[index].handle, True)
                raw.FPDF_RenderPageBitmapWithMatrix(bitmap, page, matrix, raw.FS_RECTF(0, 0, *size), flags)
                raw.FPDFPageObj_SetIsActive(images[index].handle, False)
                pixels: Pixels = bitmap.to_numpy()[..., ::-1].copy()
            if pixels.min() == 255:  # PDFium draws nothing, and says nothing, where it cannot decode
                if not (decoded := raw.FPDFImageObj_GetBitmap(images[index].handle)):
                    raise MediaError("The picture is damaged, or in an encoding that fz cannot decode.")
                raw.FPDFBitmap_Destroy(decoded)
        return pixels

    def close(self) -> None:
        with _ONE_AT_A_TIME:
            self.document.close()


def read_pdf(path: Path) -> Contents:
    with _ONE_AT_A_TIME, contextlib.ExitStack() as stack:
        pages = stack.enter_context(contextlib.closing(Pages(_opened(path))))
        figures.check_pages(count := len(pages.document))
        sizes = [np.ceil(np.multiply(pages.document.get_page_size(n), UNITS_A_POINT)).astype(int) for n in range(count)]
        contents = Contents("PDF", page_sizes=[(int(width), int(height)) for width, height in sizes])
        with contextlib.suppress(UnicodeError):
            contents.tags = pages.document.get_metadata_dict(skip_empty=True)
        for size in contents.page_sizes:
            check_size(*size)
        placed: list[Placed] = []
        captions: list[Caption] = []
        for number in range(count):
            try:
                page, images = pages.load(number)
            except pdfium.PdfiumError:
                contents.unread.append(f"Page {number + 1} is damaged, and was not analysed.")
                continue
            placed += filter(None, (_placed(pages, number, index, image) for index, image in enumerate(images)))
            figures.check_placed(placed)
            captions += _captions(pages.document, number) if images else ()
            if _has_stamp(page):
                contents.unread.append(f"Page {number + 1} has a stamp, which may be a picture and was not analysed.")
        if attached := pages.document.count_attachments():
            contents.notes.append(f"Files that are attached to the PDF were not analysed: {attached}.")
        if _is_cut(path):
            contents.unread.append("The PDF is cut short, so pictures may be missing.")
        figures.add_figures(contents, placed, captions)
        contents.close = stack.pop_all().close
        return contents


def _opened(path: Path) -> Any:
    try:
        return pdfium.PdfDocument(path.open("rb"), autoclose=True)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise MediaError("The PDF is encrypted. Save a copy without the password, and analyse that.") from None
        raise MediaError("The PDF is damaged or cut short: its pages cannot be found.") from None


def _is_cut(path: Path) -> bool:
    with mapped(path) as data:
        return data.find(b"endobj", max(data.rfind(b"%%EOF"), 0)) >= 0


def _has_stamp(page: Any) -> bool:
    """Viewers store a picture that is pasted onto a page as an annotation of this kind."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        raw.FPDFPage_CloseAnnot(annotation)
        if kind == raw.FPDF_ANNOT_STAMP:
            return True
    return False


def _page_map(page: Any) -> Map:
    """From the page's own points, counted upwards, to page units as it is displayed: cropped and turned."""
    left, bottom, right, top = page.get_bbox()
    rows = {
        0: [[1, 0, -left], [0, -1, top]],
        90: [[0, 1, -bottom], [1, 0, -left]],
        180: [[-1, 0, right], [0, 1, -bottom]],
        270: [[0, -1, top], [-1, 0, right]],
    }[page.get_rotation()]
    return np.vstack([np.multiply(rows, UNITS_A_POINT), (0, 0, 1.0)])


def _images(parent: Any, is_form: bool, to_page: Map, clip: Rect) -> Iterator[Drawn]:
    """The image objects of a page or a form, at any depth. Everything but the forms is switched off."""
    count = raw.FPDFFormObj_CountObjects if is_form else raw.FPDFPage_CountObjects
    child = raw.FPDFFormObj_GetObject if is_form else raw.FPDFPage_GetObject
    for index in range(count(parent)):
        kind = raw.FPDFPageObj_GetType(handle := child(parent, index))
        if kind != raw.FPDF_PAGEOBJ_FORM:
            raw.FPDFPageObj_SetIsActive(handle, False)
        if kind in (raw.FPDF_PAGEOBJ_FORM, raw.FPDF_PAGEOBJ_IMAGE):
            raw.FPDFPageObj_GetMatrix(handle, own := raw.FS_MATRIX())
            matrix = to_page @ np.array([[own.a, own.c, own.e], [own.b, own.d, own.f], [0, 0, 1]])
            visible = _common(clip, *_clips(handle, to_page))
            if kind == raw.FPDF_PAGEOBJ_IMAGE:
                yield Drawn(handle, matrix, visible)
            else:
                yield from _images(handle, True, matrix, visible)


def _clips(handle: Any, to_page: Map) -> Iterator[Rect]:
    """The bounds of each path that clips an object."""
    clip, x, y = raw.FPDFPageObj_GetClipPath(handle), ctypes.c_float(), ctypes.c_float()
    for path in range(raw.FPDFClipPath_CountPaths(clip) if clip else 0):
        points = []
        for segment in range(raw.FPDFClipPath_CountPathSegments(clip, path)):
            raw.FPDFPathSegment_GetPoint(raw.FPDFClipPath_GetPathSegment(clip, path, segment), x, y)
            points.append((x.value, y.value, 1))
        if points:
            yield _bounds(to_page @ np.transpose(points))


def _bounds(points: Map) -> Rect:
    return float(points[0].min()), float(points[1].min()), float(points[0].max()), float(points[1].max())


def _common(*rects: Rect) -> Rect:
    lefts, tops, rights, bottoms = zip(*rects, strict=True)
    return max(lefts), max(tops), min(rights), min(bottoms)


def _stored_size(handle: Any) -> tuple[int, int]:
    width, height = ctypes.c_uint(), ctypes.c_uint()
    raw.FPDFImageObj_GetImagePixelSize(handle, width, height)
    return width.value, height.value


def _placed(pages: Pages, number: int, index: int, image: Drawn) -> Placed | None:
    """None if nothing of it shows. An upright picture, or one turned by right angles, keeps its very pixels."""
    stored, whole = np.array(_stored_size(image.handle)), np.reshape(_bounds(image.matrix @ UNIT_SQUARE), (2, 2))
    sides = np.hypot(*image.matrix[:2, :2])
    if not (stored.all() and abs(np.linalg.det(image.matrix)) > 0):
        return None
    cosine = abs(image.matrix[0, 0]) / sides[0]
    if cosine < UPRIGHT or abs(image.matrix[1, 0]) / sides[0] < UPRIGHT:
        full = stored[::-1] if cosine < UPRIGHT else stored
    else:
        full = np.ceil((whole[1] - whole[0]) * (stored / sides).max())
    density = (full - 2 * INSET) / (whole[1] - whole[0])
    start, stop = np.clip(np.rint((np.reshape(image.clip, (2, 2)) - whole[0]) * density + INSET), 0, full)
    if (stop <= start).any():
        return None
    to_pixels = np.column_stack([np.diag(density), INSET - start - density * whole[0]])
    left, top, right, bottom = (whole[0] + np.array([start, stop]) / full * (whole[1] - whole[0])).ravel().tolist()
    size = int(stop[0] - start[0]), int(stop[1] - start[1])
    read = partial(pages.render, number, index, to_pixels, size)
    return Placed(number, (left, top, right, bottom), size, _identity(image.handle), read)


def _identity(handle: Any) -> bytes:
    data = (ctypes.c_ubyte * raw.FPDFImageObj_GetImageDataRaw(handle, None, 0))()
    raw.FPDFImageObj_GetImageDataRaw(handle, data, len(data))
    return hashlib.sha256(data).digest()


def _captions(document: Any, number: int) -> list[Caption]:
    """From a page of its own, as the text is switched off on the one that draws the pictures."""
    with contextlib.closing(document[number]) as page:
        text, to_page, captions = page.get_textpage(), _page_map(page), []
        lines = text.get_text_range().replace("\r", " ").replace("\ufffe", "\n")  # the latter: a hyphen that ends one
        for match in figures.CAPTION.finditer(lines):
            first = raw.FPDFText_GetCharIndexFromTextIndex(text, match.start(1))
            with contextlib.suppress(pdfium.PdfiumError):
                left, bottom, right, top = text.get_charbox(first)
                rect = _bounds(to_page @ np.array([[left, right], [bottom, top], [1, 1]]))
                captions.append(Caption(number, rect, figures.figure_label(match)))
    return captions

"""Reads the pictures of Word and PowerPoint files, both of which describe them in DrawingML."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from fz.errors import MediaError
from fz.media.documents import figures
from fz.media.documents.figures import UNITS_A_POINT, Caption, Placed
from fz.media.image import check_size, stored_array
from fz.media.parts import Contents
from fz.media.pixels import Pixels, to_rgb

Map = NDArray[np.float64]
EMU_A_UNIT = 12_700 / UNITS_A_POINT
MOST_UNPACKED = 2_000_000_000  # bytes, as the libraries load every part
FORMATS = ("PNG", "JPEG", "TIFF", "GIF", "BMP", "WEBP")
GAP = 24  # page units between the pictures of a Word file
LETTER = (7_772_400, 10_058_400)  # in EMU; Word's page where a file names none
RELATIONS = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def read_pptx(path: Path) -> Contents:
    import pptx

    _check_package(path)
    with path.open("rb") as file:
        deck = pptx.Presentation(file)
    figures.check_pages(len(deck.slides))
    size = _page_size(deck.slide_width or LETTER[0], deck.slide_height or LETTER[1])
    contents = Contents("PPTX", page_sizes=[size] * len(deck.slides))
    placed, captions = [], []
    for number, slide in enumerate(deck.slides):
        for shape, matrix in _shapes(slide.shapes, np.diag([1 / EMU_A_UNIT, 1 / EMU_A_UNIT, 1])):
            for fill in _fills(shape.element):
                placed += _placed(fill, slide.part, matrix, number, contents, f"slide {number + 1}")
            if shape.has_text_frame and (match := figures.CAPTION.search(shape.text_frame.text)):
                x, y = matrix[:2, 2].tolist()
                captions.append(Caption(number, (x, y, x, y), figures.figure_label(match)))
        if any(relation.reltype.endswith("/video") for relation in slide.part.rels.values()):
            contents.unread.append(f"A video on slide {number + 1} was not analysed.")
        figures.check_placed(placed)
    figures.add_figures(contents, placed, captions, "slide")
    return contents


def _shapes(shapes: Iterable[Any], to_page: Map) -> Iterator[tuple[Any, Map]]:
    """Each shape that is not a group, with the map of its unit square to page units."""
    for shape in shapes:
        frame = next(shape.element.iterfind("{*}*/{*}xfrm"), None)
        box = (shape.left or 0, shape.top or 0, shape.width or 0, shape.height or 0)  # a placeholder inherits these
        matrix = to_page @ _frame_map(box, frame)
        if not hasattr(shape, "shapes"):
            yield shape, matrix
            continue
        inner = [*_numbers(frame, "chOff", "x", "y"), *_numbers(frame, "chExt", "cx", "cy")]
        yield from _shapes(shape.shapes, matrix @ np.linalg.inv(_frame_map(inner)) if all(inner[2:]) else to_page)


def read_docx(path: Path) -> Contents:
    """A Word file has no pages until it is laid out. They are counted by the breaks that Word noted when it last
    saved the file, and the pictures of each are stacked from its top."""
    import docx

    _check_package(path)
    with path.open("rb") as file:
        document = docx.Document(file)
    section = document.sections[0] if document.sections else None
    size = _page_size((section and section.page_width) or LETTER[0], (section and section.page_height) or LETTER[1])
    contents, body = Contents("DOCX"), document.element.body
    noted = next(body.iter("{*}lastRenderedPageBreak"), None) is not None
    placed: list[Placed] = []
    page, top, captioned = 0, float(GAP), 0
    for element in body.iter("{*}lastRenderedPageBreak", "{*}br", "{*}blipFill", "{*}imagedata", "{*}p"):
        name = element.tag.rpartition("}")[2]
        if _is_fallback(element):
            continue
        if name == "lastRenderedPageBreak" or (name == "br" and not noted and "page" in element.attrib.values()):
            page, top = page + 1, GAP
        elif name == "p" and (match := figures.CAPTION.match("".join(t.text or "" for t in element.iter("{*}t")))):
            label = figures.figure_label(match)  # it follows its pictures, on their page or the next
            placed[captioned:] = [replace(one, figure=label * (one.page >= page - 1)) for one in placed[captioned:]]
            captioned = len(placed)
        elif name in ("blipFill", "imagedata"):
            frame = next(element.getparent().iter("{*}xfrm"), None)
            matrix = _frame_map((0, 0, *(side or 1 for side in _numbers(frame, "ext", "cx", "cy"))), frame)
            for one in _placed(element, document.part, matrix, page, contents, f"page {page + 1}"):
                placed.append(_stacked(one, top, size[0] - 2 * GAP))
                top = placed[-1].rect[3] + GAP
    figures.check_pages(page + 1)
    figures.check_placed(placed)
    bottoms = {one.page: int(one.rect[3]) + GAP for one in placed}
    contents.page_sizes = [(size[0], max(size[1], bottoms.get(number, 0))) for number in range(page + 1)]
    figures.add_figures(contents, placed, [])
    return contents


def _stacked(one: Placed, top: float, most_width: float) -> Placed:
    width, height = np.subtract(one.rect[2:], one.rect[:2]) / EMU_A_UNIT
    width, height = (width, height) if min(width, height) >= 1 else one.size  # the old markup gives no size in EMU
    scale = min(1, most_width / width)
    return replace(one, rect=(GAP, top, GAP + scale * width, top + scale * height))


def refuse_compound(path: Path) -> Contents:
    """The container of the old binary formats, in which Office also wraps a file that it encrypts."""
    with path.open("rb") as file:
        if ENCRYPTED in file.read(1 << 20) or path.suffix.lower() in (".docx", ".pptx"):
            raise MediaError("The document is encrypted. Save a copy without the password, and analyse that.")
    raise MediaError("The document is in Office's old binary format. Save it as DOCX, PPTX or PDF, and analyse that.")


def _check_package(path: Path) -> None:
    with zipfile.ZipFile(path) as package:
        if sum(entry.file_size for entry in package.infolist()) > MOST_UNPACKED:
            raise MediaError(f"The document unpacks to more than the limit of {MOST_UNPACKED / 1e9:g} GB.")


def _page_size(width: int, height: int) -> tuple[int, int]:
    size = max(round(width / EMU_A_UNIT), 4 * GAP), max(round(height / EMU_A_UNIT), 4 * GAP)
    check_size(*size)
    return size


def _fills(element: Any) -> list[Any]:
    return [fill for fill in element.iter("{*}blipFill") if not _is_fallback(fill)]


def _is_fallback(element: Any) -> bool:
    """Whether it repeats, for older programs, what the file has just said."""
    return next(element.iterancestors("{*}Fallback"), None) is not None


def _numbers(parent: Any, child: str, *names: str) -> list[float]:
    element = None if parent is None else parent.find(f"{{*}}{child}")
    return [0.0 if element is None else float(element.get(name, "0").rstrip("%")) for name in names]


def _frame_map(box: Iterable[float], frame: Any = None) -> Map:
    """From the unit square to a box, flipped and then turned about its centre as an `xfrm` element says."""
    (x, y, width, height), said = box, {} if frame is None else frame.attrib
    angle = np.radians(float(said.get("rot", 0)) / 60_000)
    flips = [-1 if said.get(name) in ("1", "true") else 1 for name in ("flipH", "flipV")]
    linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * flips * (width, height)
    return np.vstack([np.column_stack([linear, (x + width / 2, y + height / 2) - linear.sum(axis=1) / 2]), (0, 0, 1)])


def _placed(fill: Any, part: Any, matrix: Map, page: int, contents: Contents, where: str) -> list[Placed]:
    """The picture that a fill names, if there is one to read. If not, `contents` is told why."""
    blip = next(fill.iter("{*}blip"), fill)
    relation = part.rels.get(blip.get(f"{RELATIONS}embed") or blip.get(f"{RELATIONS}id"))
    if relation is None or relation.is_external:
        contents.unread.append(f"A picture on {where} is only linked to, and was not fetched.")
        return []
    data = relation.target_part.blob
    try:
        with PIL.Image.open(io.BytesIO(data), formats=FORMATS) as picture:
            stored = np.array(picture.size)
    except (OSError, PIL.Image.DecompressionBombError):
        kind = relation.target_part.partname.ext.upper()
        contents.unread.append(f"A picture on {where} ({kind}) cannot be read. A PDF of the document would show it.")
        return []
    cut = np.clip(np.reshape(_numbers(fill, "srcRect", "l", "t", "r", "b"), (2, 2)) / 100_000, 0, 1)
    start, stop = np.rint(np.array([cut[0], 1 - cut[1]]) * stored).astype(int)
    if (stop <= start).any() or not abs(np.linalg.det(matrix)) > 0:
        return []
    corners = matrix[:2] @ np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]])
    turn = np.round(matrix[:2, :2] / np.hypot(*matrix[:2, :2]), 4)  # the pixels are turned, but keep their shape
    width, height = np.ceil(np.abs(turn) @ (stop - start)).astype(int).tolist()
    (left, top), (right, bottom) = corners.min(axis=1).tolist(), corners.max(axis=1).tolist()
    read = partial(_shown, data, (slice(start[1], stop[1]), slice(start[0], stop[0])), turn, (width, height))
    return [Placed(page, (left, top, right, bottom), (width, height), hash(data), read)]


def _shown(data: bytes, window: tuple[slice, slice], turn: Map, size: tuple[int, int]) -> Pixels:
    import cv2

    with PIL.Image.open(io.BytesIO(data), formats=FORMATS) as picture:
        pixels = to_rgb(stored_array(picture)[window])
    shift = (np.subtract(size, 1) - turn @ np.subtract(pixels.shape[1::-1], 1)) / 2
    method = cv2.INTER_NEAREST if np.array_equal(turn, np.rint(turn)) else cv2.INTER_CUBIC
    turned = cv2.warpAffine(pixels, np.column_stack([turn, shift]), size, flags=method, borderValue=(255, 255, 255))
    return np.asarray(turned, np.uint8)

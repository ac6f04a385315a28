"""Finds the reader of a file by its content, whatever the file is called, and opens the file with it."""

import contextlib
import os
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from fz.errors import MediaError
from fz.media import jpeg, movies, pictures, tiff
from fz.media.image import Image, decoding
from fz.media.parts import Contents, Kind
from fz.media.video import Video, open_part
from fz.plugin.registry import registry
from fz.plugin.specs import Reader, load_code

HEAD_BYTES = 1024
APPLE_DOUBLE = b"\0\x05\x16\x07"  # macOS keeps a file's metadata as `._NAME` on foreign disks
VIDEO_SUFFIXES = ".mp4 .m4v .mov .mkv .webm .avi .flv .wmv .asf .mpg .mpeg .mts .m2ts .3gp .ogv .mxf .dav .dv .h264"
VIDEO_SUFFIXES += " .264 .h265 .265 .hevc .obu .mjpeg .mjpg"
RAW_SUFFIXES = ".dng .cr2 .cr3 .crw .nef .nrw .arw .orf .rw2 .raf .pef .srw"

StrPath = str | os.PathLike[str]


def _signed(name: str, run: Callable[[Path], Contents], signature: bytes, suffixes: str) -> Reader:
    pattern = re.compile(signature, re.DOTALL)
    return Reader(name, run, claims=lambda head, _: bool(pattern.match(head)), suffixes=tuple(suffixes.split()))


def _pillow(name: str, signature: bytes, suffixes: str) -> Reader:
    run = partial(pictures.read_with_pillow, f"PIL.{name}ImagePlugin:{name}ImageFile")
    return _signed(name.lower(), run, signature, suffixes)


def _is_targa(head: bytes, path: Path) -> bool:
    """It has no signature: only a plausible header, and in its second version a footer."""
    if not re.match(rb".[\0\1][\1\2\3\x09\x0a\x0b].{13}[\x08\x0f\x10\x18\x20]", head, re.DOTALL):
        return False
    with path.open("rb") as file:
        file.seek(-18, os.SEEK_END)
        return path.suffix.lower() == ".tga" or file.read().startswith(b"TRUEVISION-XFILE")


def _office(kind: str, main_part: str, old_suffix: str) -> tuple[Reader, Reader]:
    def is_package(head: bytes, path: Path) -> bool:
        if not head.startswith(b"PK\3\4") or path.suffix.lower() == f".{kind}":  # its reader names any damage
            return head.startswith(b"PK\3\4")
        with zipfile.ZipFile(path) as package:
            return main_part in package.namelist()

    def is_compound(head: bytes, path: Path) -> bool:
        return head.startswith(b"\xd0\xcf\x11\xe0") and path.suffix.lower() in (f".{kind}", old_suffix)

    return (
        Reader(
            kind, f"fz.media.documents.office:read_{kind}", media="document", claims=is_package, suffixes=(f".{kind}",)
        ),
        Reader(old_suffix, "fz.media.documents.office:refuse_compound", media="document", claims=is_compound),
    )


def _is_pdf(head: bytes, path: Path) -> bool:
    return bool(re.search(rb"%PDF-\d", head))  # viewers allow a header before it


def _is_video(head: bytes, path: Path) -> bool:
    return bool(movies.SIGNATURE.match(head)) or path.suffix.lower() in VIDEO_SUFFIXES.split()  # recorders add headers


BUILT_IN = (
    _signed(
        "raw",
        pictures.read_raw,
        rb"II\*\0.{4}CR|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD|.{4}ftypcrx |FOVb|II\x1a\0\0\0HEAP",
        RAW_SUFFIXES,
    ),
    Reader("mjpeg", movies.read_movie, media="video", claims=jpeg.is_motion_jpeg),
    _signed("jpeg", jpeg.read_jpeg, jpeg.START, ".jpg .jpeg .jpe .jfif"),
    _signed("tiff", tiff.read_tiff, rb"II[*+]\0|MM\0[*+]", ".tif .tiff"),
    _pillow("Png", rb"\x89PNG", ".png"),
    _pillow("Gif", rb"GIF8[79]a", ".gif"),
    _pillow("WebP", rb"RIFF.{4}WEBP", ".webp"),
    _pillow("Bmp", rb"BM.{12}[\x0c-\x7c]\0\0\0", ".bmp"),
    _pillow("Avif", rb".{4}ftyp(avi[fs]|m[is]f1.{4,20}avi[fs])", ".avif"),
    _pillow("Jpeg2K", rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51", ".jp2 .j2k .j2c"),
    _pillow("Ppm", rb"P[456]\s+[\d#]", ".ppm .pgm"),
    _signed("heif", pictures.read_heif, rb".{4}ftyp(hei[cxms]|hev[cx]|m[is]f1)", ".heic .heif"),
    _signed("jpeg-xl", pictures.read_jpeg_xl, rb"\xff\x0a|\0\0\0\x0cJXL ", ".jxl"),
    _signed("psd", pictures.read_psd, rb"8BPS\0\x01", ".psd"),
    Reader(
        "tga",
        partial(pictures.read_with_pillow, "PIL.TgaImagePlugin:TgaImageFile"),
        claims=_is_targa,
        suffixes=(".tga",),
    ),
    *_office("docx", "word/document.xml", ".doc"),
    *_office("pptx", "ppt/presentation.xml", ".ppt"),
    Reader("pdf", "fz.media.documents.pdf:read_pdf", media="document", claims=_is_pdf, suffixes=(".pdf",)),
    Reader("video", movies.read_movie, media="video", claims=_is_video, suffixes=tuple(VIDEO_SUFFIXES.split())),
)


def _readers() -> list[Reader]:
    """Plugins' first: they know a variant of a format better than a reader of the whole format."""
    return [*registry().all(Reader), *BUILT_IN]


def _head(path: Path) -> bytes:
    if path.is_dir():
        raise MediaError("This is a folder, not a file.")
    if path.exists() and not path.is_file():  # reading a pipe or a device may never end
        raise MediaError("This is not a regular file.")
    try:
        with path.open("rb") as file:
            return file.read(HEAD_BYTES)
    except OSError as error:
        raise MediaError(f"The file cannot be read: {error.strerror}.") from error


def _claimant(head: bytes, path: Path) -> Reader | None:
    for reader in _readers() if head and not head.startswith(APPLE_DOUBLE) else ():
        with contextlib.suppress(Exception):  # a faulty plugin must not cost the files of other formats
            if reader.claims(head, path):
                return reader
    return None


def find_reader(path: Path) -> Reader:
    head = _head(path)
    if reader := _claimant(head, path):
        return reader
    unknown = "The content is not a picture, a video or a document in a format that fz reads."
    raise MediaError(unknown if head else "The file is empty.")


def media_kind(path: StrPath) -> Kind:
    """Whether the file is a picture, a video or a document. Raises `MediaError` with the reason if it is none."""
    return find_reader(Path(path)).media


def may_be_media(path: StrPath) -> bool:
    """False for a file in a folder that is plainly something else. A broken `photo.jpg` must still be reported."""
    file = Path(path)
    # Office marks an open document with a small file of nearly the same name.
    named = any(file.suffix.lower() in reader.suffixes for reader in _readers()) and not file.name.startswith("~$")
    try:
        head = _head(file)
    except MediaError:
        return named or file.is_file()  # unreadable, so nothing is plain about it
    return not head.startswith(APPLE_DOUBLE) and (named or _claimant(head, file) is not None)


@contextlib.contextmanager
def open_file(path: StrPath) -> Iterator[Contents]:
    """The parts of a file, which can be read until the context ends. Raises `MediaError` if there is no reading it."""
    reader = find_reader(file := Path(path))
    with decoding(reader.media.replace("image", "picture")):
        contents: Contents = load_code(reader.run)(file)
    with contextlib.closing(contents):
        if reader.media == "image" and reader in BUILT_IN:
            movies.add_appended_videos(contents, file)
        yield contents


def read_image(path: StrPath, page: int = 0) -> Image:
    """One of a file's pictures, by its number. Raises `MediaError` with the reason if it cannot be read whole."""
    if media_kind(path) == "video":
        raise MediaError("This is a video, not a picture.")
    with open_file(path) as contents:
        if not 0 <= page < len(contents.pictures):
            raise MediaError(f"There is no picture {page}: the file has {len(contents.pictures)}, counted from 0.")
        image = contents.pictures[page].image()
    if image.damage:
        raise MediaError(image.damage)
    return image


def open_video(path: StrPath, *, start: float | None = None, end: float | None = None, part: int = 0) -> Video:
    """The frames from `start` up to `end` seconds. Raises `MediaError` with the reason if there are none.

    `part` numbers the file's videos as a region's `page` does: further streams, hidden stretches, appended files.
    """
    with open_file(path) as contents:
        if not contents.videos:
            raise MediaError(f"This is a {contents.kind.replace('image', 'picture')}, not a video.")
        if not 0 <= part < len(contents.videos):
            raise MediaError(f"There is no part {part}: the file has {len(contents.videos)}, counted from 0.")
        return open_part(Path(path), contents.videos[part], start, end)

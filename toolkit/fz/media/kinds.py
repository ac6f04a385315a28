"""Tells pictures from videos by their first bytes, whatever the file is called."""

import re
from pathlib import Path

from fz.errors import MediaError
from fz.plugin.specs import Media

RAW_ADVICE = "This is a camera RAW file. Develop it to TIFF or PNG (darktable or RawTherapee can) and analyse that."
PDF_ADVICE = "This is a PDF. Extract its pictures (`pdfimages -all FILE.pdf PREFIX`) and analyse those."

_RAW = re.compile(rb"II\*\0.{4}CR|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD|.{4}ftypcrx |FOVb|II\x1a\0\0\0HEAP", re.DOTALL)
_IMAGE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF.{4}WEBP|BM.{12}[\x0c-\x7c]\0\0\0"
    rb"|.{4}ftyp(avi[fs]|hei[cxms]|hev[cx]|m[is]f1)|\0\0\0\x0cjP  |P[56]\s+[\d#]",
    re.DOTALL,
)
_VIDEO = re.compile(
    rb".{4}(ftyp(?!M4[AB] )|moov|mdat|wide)|\x1a\x45\xdf\xa3|RIFF.{4}AVI |FLV\x01|\x30\x26\xb2\x75|YUV4MPEG2|DKIF|DHAV"
    rb"|\0\0\x01[\xb0\xb3\xba]|\0\0\0\x01[\x09\x27\x40\x46\x67]|(.{4})?G.{187}(.{4})?G.{187}(.{4})?G.{187}(.{4})?G",
    re.DOTALL,
)
_IMAGE_SUFFIXES = ".jpg .jpeg .jpe .jfif .png .gif .tif .tiff .webp .bmp .avif .heic .heif .jxl .jp2 .pdf"
_VIDEO_SUFFIXES = ".mp4 .m4v .mov .mkv .webm .avi .flv .wmv .asf .mpg .mpeg .mts .m2ts .3gp .ogv .mxf .dav .h264 .264"
_VIDEO_SUFFIXES += " .h265 .265 .hevc .mjpeg .mjpg"


def _head(path: Path) -> bytes:
    if path.is_dir():
        raise MediaError("This is a folder, not a file.")
    if path.exists() and not path.is_file():  # reading a pipe or a device may never end
        raise MediaError("This is not a regular file.")
    try:
        with path.open("rb") as file:
            return file.read(1024)
    except OSError as error:
        raise MediaError(f"The file cannot be read: {error.strerror}.") from error


def media_kind(path: Path) -> Media:
    """Whether the file is a picture or a video. Raises `MediaError` with the reason if it is neither."""
    head, suffix = _head(path), path.suffix.lower()
    if not head:
        raise MediaError("The file is empty.")
    if _RAW.match(head):
        raise MediaError(RAW_ADVICE)
    if head.startswith(b"%PDF-"):
        raise MediaError(PDF_ADVICE)
    if _IMAGE.match(head) and suffix not in (".mjpeg", ".mjpg"):  # a raw MJPEG stream starts as a JPEG does
        return "image"
    if _VIDEO.match(head) or suffix in _VIDEO_SUFFIXES.split():  # recorders put headers of their own first
        return "video"
    raise MediaError("The content is not a picture or a video in a format that fz reads.")


def may_be_media(path: Path) -> bool:
    """False for a file in a folder that is plainly something else. A broken `photo.jpg` must still be reported."""
    if path.name.startswith("._"):  # macOS keeps a file's metadata under this name on foreign disks
        return False
    if path.suffix.lower() in f"{_IMAGE_SUFFIXES} {_VIDEO_SUFFIXES}".split():
        return True
    try:
        head = _head(path)
    except MediaError:
        return path.is_file()  # unreadable, so nothing is plain about it
    return any(signature.match(head) for signature in (_IMAGE, _VIDEO, _RAW))

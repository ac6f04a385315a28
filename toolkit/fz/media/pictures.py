"""Readers of the picture formats that a library decodes in one call."""

import contextlib
import pkgutil
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import PIL.ImageFile
from numpy.typing import NDArray

from fz.errors import MediaError
from fz.media.image import ORIENTATION, check_size, decoding, displayed, oriented
from fz.media.parts import Contents, PicturePart

HEIC_ADVICE = 'HEIC needs the `heic` extra: in fz\'s folder, run `pip install ".[heic]"`.'
RAW_ADVICE = 'Camera RAW needs the `raw` extra: in fz\'s folder, run `pip install ".[raw]"`.'


def read_with_pillow(plugin: str, path: Path) -> Contents:
    """`plugin` is "module:class". `PIL.Image.open` would apply Pillow's size limit, which is the caller's to set."""
    with decoding(), contextlib.ExitStack() as stack:
        picture = pkgutil.resolve_name(plugin)(stack.enter_context(path.open("rb")))
        check_size(*picture.size)
        frames, deep = getattr(picture, "n_frames", 1), _deep_decoder(picture)
        animated = picture.format != "HEIF"  # that holds separate photographs

        def read(frame: int) -> NDArray[Any]:
            if deep and frames == 1:
                return oriented(deep(path.read_bytes()), picture.getexif().get(ORIENTATION))
            picture.seek(frame)
            return displayed(picture)

        word, series = ("frame", 0) if animated else ("picture", None)
        parts = [PicturePart(partial(read, frame), f"{word} {frame + 1}", series) for frame in range(frames)]
        return Contents(str(picture.format), parts, close=stack.pop_all().close)


def _deep_decoder(picture: PIL.ImageFile.ImageFile) -> Callable[[bytes], NDArray[Any]] | None:
    """Pillow keeps only the high byte of 16-bit colour, which is all but empty if a camera stored 12 bits."""
    layout = picture.tile[0].args if picture.tile else None
    if picture.format == "PNG" and ";16" in str(layout):
        return partial(_with_imagecodecs, "png_decode")
    if picture.format == "JPEG2000" and picture.mode in ("RGB", "RGBA", "LA", "I;16"):
        return partial(_with_imagecodecs, "jpeg2k_decode")
    if picture.format == "PPM" and picture.mode == "RGB" and isinstance(layout, tuple) and layout[-1] > 255:
        return partial(_with_ffmpeg, "ppm")
    return None


def _with_imagecodecs(decoder: str, data: bytes) -> NDArray[Any]:
    import imagecodecs

    return np.asarray(getattr(imagecodecs, decoder)(data))


def _with_ffmpeg(codec: str, data: bytes) -> NDArray[Any]:
    import av

    decoder: Any = av.CodecContext.create(codec, "r")
    [frame] = decoder.decode(av.Packet(data)) + decoder.decode(None)
    depth = "gray16le" if len(frame.format.components) < 3 and not frame.format.has_palette else "rgb48le"
    return np.asarray(frame.to_ndarray(format=depth))


def read_heif(path: Path) -> Contents:
    try:
        return read_with_pillow("pillow_heif:HeifImageFile", path)
    except MediaError as error:
        raise MediaError(HEIC_ADVICE) if isinstance(error.__cause__, ImportError) else error from None


def read_psd(path: Path) -> Contents:
    """The merged picture that Photoshop stores beside the layers, as that is what is displayed."""
    from PIL.PsdImagePlugin import PsdImageFile

    with decoding(), path.open("rb") as file:
        header = file.read(26)
        check_size(int.from_bytes(header[18:22]), int.from_bytes(header[14:18]))
        if int.from_bytes(header[22:24]) > 8:  # beyond Pillow
            array = _with_ffmpeg("psd", header + file.read())
        else:
            file.seek(0)
            array = displayed(PsdImageFile(file))
    note = "The merged picture was analysed, and not its layers one by one."
    return Contents("PSD", [PicturePart(lambda: array)], notes=[note])


def read_jpeg_xl(path: Path) -> Contents:
    with decoding():
        data = path.read_bytes()
        check_size(*_jpeg_xl_size(data))
        decoded = _with_imagecodecs("jpegxl_decode", data)
    if decoded.ndim == 2 or (decoded.ndim == 3 and decoded.shape[2] <= 4):
        return Contents("JPEG XL", [PicturePart(lambda: decoded)])
    frames = [PicturePart(partial(np.asarray, frame), f"frame {n}", 0) for n, frame in enumerate(decoded, 1)]
    return Contents("JPEG XL", frames)


def _jpeg_xl_size(data: bytes) -> tuple[int, int]:
    """From the SizeHeader of ISO/IEC 18181-1, as the decoder cannot be asked before it has decoded."""
    box = None if data.startswith(b"\xff\x0a") else re.search(b"jxl[cp]", data)
    start = data.index(b"\xff\x0a", box.end() if box else 0)
    bits = int.from_bytes(data[start + 2 : start + 12], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    in_eights = take(1)

    def side() -> int:
        return 8 * (take(5) + 1) if in_eights else take((9, 13, 18, 30)[take(2)]) + 1

    height, ratio = side(), (None, 1, 12 / 10, 4 / 3, 3 / 2, 16 / 9, 5 / 4, 2)[take(3)]
    return int(height * ratio) if ratio else side(), height


def read_raw(path: Path) -> Contents:
    """Developed as the camera would, without sharpening or noise reduction. Its thumbnail never stands in."""
    try:
        import rawpy
    except ImportError:
        raise MediaError(RAW_ADVICE) from None

    @decoding("camera RAW file")
    def develop() -> NDArray[Any]:
        with path.open("rb") as file, rawpy.imread(file) as raw:
            check_size(raw.sizes.width, raw.sizes.height)
            return np.asarray(raw.postprocess(use_camera_wb=True))

    return Contents("RAW", [PicturePart(develop)])

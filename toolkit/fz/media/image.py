"""A picture as displayed, and what every decoder of one needs."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from fz.errors import MediaError
from fz.media.pixels import Pixels, to_rgb
from fz.media.settings import own_warning_filters

MOST_PIXELS = 250_000_000
ORIENTATION = 0x0112  # the EXIF tag


@dataclass(frozen=True, eq=False)
class Image:
    """A picture as displayed.

    Attributes
    ----------
    pixels : (height, width, 3) RGB, uint8 and read-only
    damage : a sentence, if some of the pixels could not be decoded
    """

    pixels: Pixels
    damage: str | None = None

    @classmethod
    def from_array(cls, array: NDArray[Any], damage: str | None = None) -> Self:
        """From grey, RGB or RGBA numbers of any depth. The array is left as it is."""
        pixels = to_rgb(array).view()
        pixels.flags.writeable = False
        return cls(pixels, damage)

    @cached_property
    def grey(self) -> Pixels:
        """(height, width) luma by ITU-R 601, uint8 and read-only."""
        return np.asarray(PIL.Image.fromarray(self.pixels).convert("L"))

    @property
    def width(self) -> int:
        return int(self.pixels.shape[1])

    @property
    def height(self) -> int:
        return int(self.pixels.shape[0])


def as_image(picture: Image | PIL.Image.Image | NDArray[Any]) -> Image:
    if isinstance(picture, PIL.Image.Image):
        with decoding():
            return Image.from_array(displayed(picture))
    return picture if isinstance(picture, Image) else Image.from_array(np.asarray(picture))


@contextlib.contextmanager
def decoding(what: str = "picture") -> Iterator[None]:
    """One kind of error for the many that decoders raise."""
    try:
        with own_warning_filters():
            yield
    except (MediaError, MemoryError):
        raise
    except PIL.Image.DecompressionBombError:
        raise MediaError(f"The {what} is too large for its decoder.") from None
    except Exception as error:
        detail = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise MediaError(f"The {what} is damaged or cut short: {detail}.") from error


def check_size(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise MediaError(f"The picture declares {width}×{height}, more than the limit of {MOST_PIXELS // 10**6} MP.")


def stored_array(picture: PIL.Image.Image) -> NDArray[Any]:
    """The current frame of a Pillow picture as grey, RGB or RGBA numbers."""
    check_size(*picture.size)
    if picture.mode in ("L", "RGB", "RGBA", "LA", "F") or picture.mode.startswith("I"):
        return np.asarray(picture)
    return np.asarray(picture.convert("RGBA" if picture.has_transparency_data else "RGB"))


def displayed(picture: PIL.Image.Image) -> NDArray[Any]:
    """`stored_array`, turned as its EXIF says."""
    # In this order, because Pillow turns a TIFF or HEIC as it loads it and then drops the tag.
    return oriented(stored_array(picture), picture.getexif().get(ORIENTATION))


def oriented(array: NDArray[Any], orientation: int | None) -> NDArray[Any]:
    """Apply an EXIF orientation."""
    if orientation in (5, 6, 7, 8):
        array = array.swapaxes(0, 1)
    return array[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]

"""What a reader says of a file: its parts, and what it left unread."""

import contextlib
import io
import mmap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, Literal

from numpy.typing import NDArray

from fz.media.image import Image, as_image, decoding

Kind = Literal["image", "video", "document"]
MOST_PICTURES = 200  # analysed in one picture file


@dataclass(frozen=True)
class PicturePart:
    """A page, a plane, a channel or an embedded picture.

    Attributes
    ----------
    read : decodes it, to an `Image` or to a grey, RGB or RGBA array; whatever it raises makes the part unread
    name : where a person finds it, counting from 1, as in "plane 3" or "Figure 2, page 5"
    series : shared by the parts that show one subject, such as a stack's planes or an animation's frames
    page, box : in a document, its page from 0, and its (x, y, width, height) in the units of that page's size
    """

    read: Callable[[], Image | NDArray[Any]]
    name: str = ""
    series: int | None = None
    page: int | None = None
    box: tuple[float, float, float, float] | None = None

    def image(self) -> Image:
        with decoding():
            return as_image(self.read())


@dataclass(frozen=True)
class VideoPart:
    """A video stream, or a stretch of one that players do not show.

    Attributes
    ----------
    open : gives a new binary file that holds it, in a container or as a raw stream that fz reads
    name : where a person finds it, as in "stream 2"
    stream : the index of its stream in that container; the main one if None
    hidden : start and end, in seconds among the stored frames, of a stretch that the edit list hides
    companion : whether it only goes with a picture, and so is examined only by methods that are asked for by name
    """

    open: Callable[[], BinaryIO]
    name: str = ""
    stream: int | None = None
    hidden: tuple[float, float] | None = None
    companion: bool = False


@dataclass
class Contents:
    """A file's parts, the main one first.

    Attributes
    ----------
    format : as it is usually called, such as "TIFF"
    unread : a sentence for each thing that may hold evidence, but is not among the parts. With any, no result is
        `not-found`.
    notes : a sentence for each thing that is left out, or amiss, without such a loss: a preview, a missing end marker
    page_sizes : (width, height) of each page of a document
    facts : further entries for the `media` of its results
    tags : what a document says of itself, for methods that judge the file
    close : frees what the parts need
    """

    format: str
    pictures: Sequence[PicturePart] = ()
    videos: Sequence[VideoPart] = ()
    unread: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    page_sizes: Sequence[tuple[int, int]] = ()
    facts: dict[str, Any] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    close: Callable[[], object] = lambda: None

    @property
    def kind(self) -> Kind:
        return "document" if self.page_sizes else "image" if self.pictures else "video"


@contextlib.contextmanager
def mapped(path: Path) -> Iterator[mmap.mmap]:
    """A file's bytes, read-only, without loading them."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


class Slice(io.RawIOBase):
    """The bytes from `start` up to `stop` of a file, as a file."""

    def __init__(self, path: Path, start: int, stop: int) -> None:
        self._file, self._start, self._size = path.open("rb", buffering=0), start, stop - start
        self._file.seek(start)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = (0, self._file.tell() - self._start, self._size)[whence]
        return self._file.seek(self._start + max(origin + offset, 0)) - self._start

    def readinto(self, buffer: Any) -> int:
        return self._file.readinto(memoryview(buffer)[: max(self._size - self.tell(), 0)]) or 0

    def close(self) -> None:
        self._file.close()
        super().close()

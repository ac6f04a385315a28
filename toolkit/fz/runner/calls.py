"""The commands of fz as Python functions."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import PIL.Image
from numpy.typing import NDArray

from fz.media.image import Image, as_image
from fz.plugin.registry import registry
from fz.plugin.runtime import Runtime
from fz.plugin.specs import Method
from fz.results import Result
from fz.runner import analyse_file, analyse_image
from fz.runner.cores import usable_cores
from fz.runner.plan import make_plan


def methods() -> list[Method]:
    """Every installed method that can be used."""
    return registry().all(Method)


def detect(
    source: str | os.PathLike[str] | NDArray[Any] | PIL.Image.Image | Image,
    method: str | Method | Sequence[str | Method] | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    threads: int | None = None,
    seed: int = 0,
    start: float | None = None,
    end: float | None = None,
) -> list[Result]:
    """Analyse one file, or one picture given as a Pillow image or as a grey, RGB or RGBA array.

    Parameters
    ----------
    method : one or more, by name or as specs; the defaults for the media if left out
    options : values for the methods' options; write a key as "METHOD.KEY" to give it to one method only
    threads : the most cores to use; all if left out
    start, end : the stretch of a video to analyse, in seconds

    Returns
    -------
    One result for each method. A file that cannot be opened gives a single result with the status `failed`.

    Raises
    ------
    UsageError
        For an unknown method or option, a value out of range, or a device that is not there.
    """
    named = [method] if isinstance(method, str | Method) else method or []
    plan = make_plan(named, options, Runtime(device, threads or usable_cores(), seed), start=start, end=end)
    if isinstance(source, str | os.PathLike):
        return analyse_file(os.fspath(source), plan)
    return analyse_image(as_image(source), plan)

"""What running one method needs, whatever the media: a guard, a share of the cores and a record."""

import contextlib
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from threadpoolctl import threadpool_limits

from fz.errors import FzError
from fz.media.image import Image
from fz.media.video import Video
from fz.plugin.contract import checked_detection
from fz.plugin.options import record_options
from fz.plugin.registry import DISTRIBUTION, registry
from fz.plugin.runtime import Runtime
from fz.plugin.specs import load_code
from fz.results import Detection, Result
from fz.runner.plan import Step

LIBRARIES = {"image": ("numpy", "opencv-python-headless", "Pillow"), "video": ("numpy", "av", "torch")}

_version = cache(version)


@dataclass(frozen=True)
class Attempt:
    """A detection, or the reason why there is none, and the time that it took."""

    detection: Detection | None
    reason: str | None
    seconds: float


def attempt(step: Step, media: Image | Video, runtime: Runtime) -> Attempt:
    """Run a detector. Whatever it raises fails this method on this file alone."""
    started = time.perf_counter()
    try:
        detect = load_code(step.method.run)
        started = time.perf_counter()  # the first file does not pay for the import
        detection = checked_detection(detect(media, step.options, runtime), media.width, media.height)
    except (Exception, SystemExit) as error:
        return Attempt(None, failure_reason(error), time.perf_counter() - started)
    return Attempt(detection, None, time.perf_counter() - started)


def failure_reason(error: BaseException) -> str:
    """One line for the user."""
    if isinstance(error, MemoryError):
        return "There is not enough memory for this file."
    if isinstance(error, PermissionError):
        return f"The file cannot be read: {error.strerror}."
    text = " ".join(str(error).split())
    return text if isinstance(error, FzError) else f"{type(error).__name__}: {text}"


def blank_result(step: Step, runtime: Runtime) -> Result:
    """A `failed` result that records the step, for the caller to fill in."""
    method = step.method
    versions = {"fz": _version(DISTRIBUTION), "method": method.version, "plugin": registry().origin(method)}
    return Result(
        path="",
        status="failed",
        method=method.name,
        options=record_options(step.options),
        seed=runtime.seed,
        versions=versions | {library: _version(library) for library in LIBRARIES[method.media]},
    )


@contextlib.contextmanager
def limited_threads(threads: int) -> Iterator[None]:
    """Hold BLAS and OpenCV to this process's share of the cores, and keep detectors' prints off stdout."""
    import cv2

    before = cv2.getNumThreads()
    cv2.setNumThreads(threads)
    try:
        with threadpool_limits(threads), contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        cv2.setNumThreads(before)

"""What running one method needs, whatever the media: a guard, a share of the cores and a record."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from threadpoolctl import threadpool_limits

from fz.errors import FzError
from fz.media.settings import SharedSetting, own_warning_filters
from fz.plugin.contract import checked_detection
from fz.plugin.options import record_options
from fz.plugin.registry import DISTRIBUTION, registry
from fz.plugin.runtime import TORCH_ADVICE, Runtime
from fz.plugin.specs import Code, load_code
from fz.results import Detection, Result
from fz.runner.plan import Step

LIBRARIES = {
    "image": ("numpy", "opencv-python-headless", "Pillow"),
    "video": ("numpy", "av", "torch"),
    "file": ("av", "c2pa-python", "Pillow"),
}


@cache
def _version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:  # torch may be left out, and OpenCV has several distributions
        return None


@dataclass(frozen=True)
class Attempt:
    """What a plugin's code answered, or the reason why it did not, with the time and the device that it took."""

    answer: Any
    reason: str | None
    seconds: float
    used: dict[str, str] = field(default_factory=dict)

    @property
    def detection(self) -> Detection | None:
        return self.answer if isinstance(self.answer, Detection) else None


def attempt(code: Code, subject: Any, options: Any, runtime: Runtime) -> Attempt:
    """Whatever the code raises fails this method on this file alone."""
    started, own = time.perf_counter(), replace(runtime)  # a copy has used nothing yet
    try:
        function = load_code(code)
        started = time.perf_counter()  # the first file does not pay for the import
        return Attempt(function(subject, options, own), None, time.perf_counter() - started, own.used)
    except (Exception, SystemExit) as error:
        reason = failure_reason(error)
    if runtime.device == "auto" and own.used.get("device") == "cuda":  # out of memory, or a kernel is missing
        return attempt(code, subject, options, replace(runtime, device="cpu"))
    return Attempt(None, reason, time.perf_counter() - started, own.used)


def attempt_on(step: Step, subject: Any, runtime: Runtime, sizes: Mapping[int, tuple[int, int]]) -> Attempt:
    """Run a detector, and check its answer against the sizes of the parts that it was given."""
    outcome = attempt(step.method.run, subject, step.options, runtime)
    if outcome.reason:
        return outcome
    try:
        return replace(outcome, answer=checked_detection(outcome.answer, sizes, of_file=step.method.media == "file"))
    except Exception as error:
        return replace(outcome, answer=None, reason=failure_reason(error))


def failure_reason(error: BaseException) -> str:
    """One line for the user."""
    if isinstance(error, MemoryError):
        return "There is not enough memory for this file."
    if isinstance(error, PermissionError):
        return f"The file cannot be read: {error.strerror}."
    if isinstance(error, ModuleNotFoundError) and error.name == "torch":
        return TORCH_ADVICE
    text = " ".join(str(error).split())
    return text if isinstance(error, FzError) else f"{type(error).__name__}: {text}"


def blank_result(step: Step, runtime: Runtime) -> Result:
    """A `failed` result that records the step, for the caller to fill in."""
    method = step.method
    versions = {"fz": version(DISTRIBUTION), "method": method.version, "plugin": registry().origin(method)}
    return Result(
        path="",
        status="failed",
        method=method.name,
        options=record_options(step.options),
        seed=runtime.seed,
        versions=versions | {library: number for library in LIBRARIES[method.media] if (number := _version(library))},
    )


@contextlib.contextmanager
def _thread_limits(threads: int) -> Iterator[None]:
    import cv2

    before = cv2.getNumThreads()
    cv2.setNumThreads(threads)
    try:
        with threadpool_limits(threads), own_warning_filters():
            yield
    finally:
        cv2.setNumThreads(before)


limited_threads = SharedSetting(_thread_limits)
"""Holds BLAS and OpenCV to this process's share of the cores. Of calls that overlap, the first sets the number."""

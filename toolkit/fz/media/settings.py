"""Changes to settings of the whole process that hold only while fz works, also if several threads call it."""

import contextlib
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any


class SharedSetting:
    """Enters a context for the first of any overlapping callers, and leaves it with the last.

    If each saved and restored the setting itself, one would save what another had changed, and restore that.
    """

    def __init__(self, context: Callable[..., contextlib.AbstractContextManager[Any]]) -> None:
        self._context, self._lock = context, threading.Lock()
        self._entered, self._users = contextlib.ExitStack(), 0

    @contextlib.contextmanager
    def __call__(self, *arguments: Any) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._entered.enter_context(self._context(*arguments))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._entered.close()


@contextlib.contextmanager
def _own_warning_filters() -> Iterator[None]:
    with warnings.catch_warnings():  # libraries add filters of their own as they are imported
        warnings.filterwarnings("ignore", module=r"(PIL|tifffile)\b")  # damage belongs in the result
        warnings.filterwarnings("ignore", module=r"torch\.cuda\b")  # of a GPU that fz then does without
        warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # joblib, of cancelled tasks
        yield


own_warning_filters = SharedSetting(_own_warning_filters)

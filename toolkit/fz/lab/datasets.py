"""Reads a folder of labelled files, in whichever layout a plugin recognises."""

import os
from pathlib import Path

from fz.errors import UsageError
from fz.plugin.registry import registry
from fz.plugin.specs import Dataset, Layout, load_code


def load_dataset(folder: str | os.PathLike[str]) -> Dataset:
    """The labelled files in `folder`. Raises `UsageError` if no installed layout fits it, or if it has no file."""
    path = Path(folder)
    layouts = registry().all(Layout)
    try:
        if not path.is_dir():
            raise UsageError(f"The data set '{path}' is not a folder.")
        if not any(path.iterdir()):
            raise UsageError(f"The folder '{path}' is empty.")
        dataset: Dataset | None = next(filter(None, (load_code(layout.run)(path) for layout in layouts)), None)
    except OSError as error:
        raise UsageError(f"'{error.filename or path}' cannot be read: {error.strerror}.") from error
    if dataset is None:
        known = "; ".join(f"{layout.name} ({layout.summary})" for layout in layouts)
        raise UsageError(f"The folder '{path}' is not laid out as a known data set. Known layouts: {known or 'none'}.")
    if not dataset.samples:
        raise UsageError(f"The data set '{path}' has no {dataset.media}s.")
    return dataset

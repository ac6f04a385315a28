"""Settles which data set and which methods a comparison is about."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fz.errors import UsageError
from fz.lab.datasets import load_dataset
from fz.plugin.registry import registry
from fz.plugin.specs import BuiltinDataset, Dataset, Media, Method, load_code
from fz.store.files import whole_file

DEFAULTS = "defaults"


def find_dataset(wanted: str | os.PathLike[str] | Dataset | None, named: Sequence[Method]) -> Dataset | BuiltinDataset:
    """A folder's data set, or else a built-in one: that of the given name, or the first for the methods' media."""
    if isinstance(wanted, Dataset):
        if not wanted.samples:
            raise UsageError(f"The data set '{wanted.name}' has no files.")
        return wanted
    builtins = registry().all(BuiltinDataset)
    if wanted is not None and os.path.lexists(wanted):
        return load_dataset(wanted)
    media = next((method.media for method in named if method.media != "file"), "image")
    for builtin in builtins:
        if builtin.media == media if wanted is None else builtin.name == os.fspath(wanted):
            return builtin
    names = ", ".join(builtin.name for builtin in builtins) or "none"
    problem = f"No {media} data set is built in" if wanted is None else f"There is no folder or data set '{wanted}'"
    raise UsageError(f"{problem}. Name a folder, or one of the built-in sets: {names}.")


def choose_methods(named: Sequence[Method], media: Media) -> Sequence[Method]:
    for method in named:
        if method.media not in (media, "file"):
            raise UsageError(f"'{method.name}' analyses {method.media}s, but the data set holds {media}s.")
    methods = named or [method for method in registry().all(Method) if method.media == media]
    if not methods:
        raise UsageError(f"No {media} method is installed.")
    return methods


def build_dataset(builtin: BuiltinDataset, parent: Path, seed: int) -> Dataset:
    """Write a built-in set under `parent`, unless an earlier run has."""
    folder = parent / f"{builtin.name}-seed{seed}"
    if not folder.exists():
        with whole_file(folder) as draft:
            draft.mkdir()
            load_code(builtin.run)(draft, seed)
    return replace(load_dataset(folder), name=builtin.name)

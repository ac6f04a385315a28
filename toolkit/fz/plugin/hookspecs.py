"""The hooks that a plugin may implement. Register its module under the entry point group `fz`."""

from collections.abc import Iterable

import pluggy

from fz.plugin.specs import Attack, BuiltinDataset, Command, Forger, Layout, Method, Reader

hookspec = pluggy.HookspecMarker("fz")
hookimpl = pluggy.HookimplMarker("fz")


@hookspec
def fz_methods() -> Iterable[Method]:  # type: ignore[empty-body]
    """Detectors, for `fz detect`, `fz compare` and `fz train`."""


@hookspec
def fz_readers() -> Iterable[Reader]:  # type: ignore[empty-body]
    """Further file formats, for every command."""


@hookspec
def fz_datasets() -> Iterable[Layout | BuiltinDataset | Forger | Attack]:  # type: ignore[empty-body]
    """Ways to read, make and degrade labelled data, for `fz compare` and `fz forge`."""


@hookspec
def fz_commands() -> Iterable[Command]:  # type: ignore[empty-body]
    """Further subcommands of `fz`."""

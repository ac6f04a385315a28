"""Turns what the user asked for into checked methods and options, before any file is read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from fz.errors import UsageError, unknown
from fz.plugin.options import build_options, option_names
from fz.plugin.registry import registry
from fz.plugin.runtime import Runtime
from fz.plugin.specs import Method, Subject


@dataclass(frozen=True)
class Step:
    """A method with its checked options."""

    method: Method
    options: Any


@dataclass(frozen=True)
class Plan:
    """What to run on each file. `named` tells methods that were asked for from the defaults of all media."""

    steps: tuple[Step, ...]
    named: bool
    runtime: Runtime
    start: float | None = None
    end: float | None = None

    def with_threads(self, threads: int) -> "Plan":
        return replace(self, runtime=replace(self.runtime, threads=threads))

    def steps_for(self, media: Subject) -> list[Step]:
        return [step for step in self.steps if step.method.media == media]


def make_plan(
    methods: Iterable[str | Method] = (),
    options: Mapping[str, Any] | None = None,
    runtime: Runtime | None = None,
    *,
    start: float | None = None,
    end: float | None = None,
) -> Plan:
    """Check a request. An option goes to every method that has it, or to one if written `METHOD.KEY`."""
    runtime = checked_runtime(runtime or Runtime())
    named = [method if isinstance(method, Method) else registry().get(Method, method) for method in methods]
    chosen = {method.name: method for method in named or (m for m in registry().all(Method) if m.default)}
    values: dict[str, dict[str, Any]] = {name: {} for name in chosen}
    for key, value in sorted((options or {}).items(), key=lambda item: "." in item[0]):  # the specific key wins
        owner, _, name = key.rpartition(".")
        if owner and owner not in chosen:
            raise unknown(f"method in option '{key}':", owner, chosen)
        offered = {m.name: option_names(m.options) for m in chosen.values() if owner in ("", m.name)}
        takers = [method for method, names in offered.items() if name.replace("-", "_") in names]
        if not takers:
            raise unknown("option", name, {known for names in offered.values() for known in names})
        for method in takers:
            values[method][name] = value
    if (start or 0) < 0 or (end is not None and not end > (start or 0)):
        raise UsageError("The start must not be negative, and the end must come after it.")
    steps = tuple(Step(method, build_options(method.options, values[name])) for name, method in chosen.items())
    return Plan(steps, bool(named), runtime, start, end)


def checked_runtime(runtime: Runtime) -> Runtime:
    if runtime.device not in ("auto", "cpu", "cuda"):
        raise unknown("device", runtime.device, ("auto", "cpu", "cuda"))
    if runtime.seed < 0:
        raise UsageError("The seed must not be negative.")
    if runtime.device == "cuda" and runtime.torch_device() != "cuda":
        raise UsageError(
            "CUDA was asked for, but torch finds no GPU here that runs its kernels. Use the device 'cpu' or 'auto'."
        )
    return runtime

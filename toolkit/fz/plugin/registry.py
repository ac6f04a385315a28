"""Finds plugins through entry points. A plugin that cannot be used is kept as data and breaks nothing else."""

import contextlib
import dataclasses
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import TypeVar

import pluggy

from fz.errors import UsageError, unknown
from fz.plugin import hookspecs
from fz.plugin.specs import API_VERSION, Matcher, Method, Spec

S = TypeVar("S", bound=Spec)
DISTRIBUTION = "fz-forensics"


@dataclass(frozen=True)
class Problem:
    """Why a plugin, or the one thing in it called `name`, is not available."""

    name: str
    origin: str
    reason: str


@dataclass
class Registry:
    """Everything that the installed plugins declare, each with the distribution that it came from."""

    entries: dict[tuple[type, str], tuple[Spec, str]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def all(self, kind: type[S]) -> list[S]:
        """Matchers are apart from methods, and may have their names."""
        specs = (spec for spec, _ in self.entries.values() if isinstance(spec, Matcher) == (kind is Matcher))
        return [spec for spec in specs if isinstance(spec, kind)]

    def get(self, kind: type[S], name: str) -> S:
        specs = {spec.name: spec for spec in self.all(kind)}
        if name in specs:
            return specs[name]
        for problem in self.problems:
            if problem.name == name:
                raise UsageError(f"'{name}' from {problem.origin} is not available: {problem.reason}")
        raise unknown(kind.__name__.lower(), name, specs)

    def origin(self, spec: Spec) -> str:
        """The distribution and version that registered `spec`."""
        registered, origin = self.entries.get((type(spec), spec.name), (None, ""))
        return origin if registered == spec else "unregistered"

    def add(self, spec: Spec, origin: str) -> None:
        key = type(spec), spec.name
        if spec.api_version != API_VERSION:
            reason = f"it wants plugin API {spec.api_version}, and this fz has {API_VERSION}"
        elif key in self.entries:
            reason = f"the name is already taken by {self.entries[key][1]}"
        elif isinstance(spec, Method) and (fault := _fault(spec)):
            reason = fault
        else:
            self.entries[key] = spec, origin
            return
        self.problems.append(Problem(spec.name, origin, reason))


def _fault(method: Method) -> str:
    if isinstance(method, Matcher) and not method.describe:
        return "a matcher needs `describe`"
    if method.media not in ("image", "video", "file"):
        return f"its media is {method.media!r}, not 'image', 'video' or 'file'"
    counts = [pair for rates in method.error_rates for pair in (rates.missed, rates.false_alarms) if pair]
    if not all(total > 0 and 0 <= wrong <= total for wrong, total in counts):
        return "its error rates are not counts of the form (wrong, of how many)"
    if not dataclasses.is_dataclass(method.options) or any(
        f.default is f.default_factory is dataclasses.MISSING for f in dataclasses.fields(method.options)
    ):
        return "its options are not a dataclass with a default for every field"
    return ""


def _declared(point: EntryPoint) -> list[Spec]:
    # A manager for each plugin, as pluggy stops a call at the first implementation that raises.
    manager = pluggy.PluginManager("fz")
    manager.add_hookspecs(hookspecs)
    manager.register(point.load())
    manager.check_pending()
    hooks = manager.hook.fz_methods, manager.hook.fz_readers, manager.hook.fz_datasets, manager.hook.fz_commands
    return [spec for hook in hooks for specs in hook() for spec in specs]


def discover(points: Iterable[EntryPoint]) -> Registry:
    """Load each entry point under its own guard. Ours go first, so that no plugin can take a built-in name."""
    found = Registry()
    origins = {point: f"{point.dist.name} {point.dist.version}" if point.dist else point.value for point in points}
    for point in sorted(origins, key=lambda p: (not origins[p].startswith(f"{DISTRIBUTION} "), origins[p], p.name)):
        try:
            with contextlib.redirect_stdout(sys.stderr):  # stdout may be carrying JSON
                for spec in _declared(point):
                    found.add(spec, origins[point])
        except (Exception, SystemExit) as error:
            found.problems.append(Problem(point.name, origins[point], f"{type(error).__name__}: {error}"))
    return found


@cache
def registry() -> Registry:
    """The installed plugins, found once for each process."""
    return discover(entry_points(group="fz"))

"""Files that share content, directly or through others, form one group."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from fz.results.records import Finding, Result

T = TypeVar("T", bound=Hashable)


class Partition(Generic[T]):
    """Sets that can be merged. What was never joined is a set by itself."""

    def __init__(self) -> None:
        self._sets: dict[T, set[T]] = {}

    def __getitem__(self, member: T) -> set[T]:
        return self._sets.setdefault(member, {member})

    def join(self, one: T, other: T) -> bool:
        """False if they were together already."""
        smaller, larger = sorted((self[one], self[other]), key=len)
        if smaller is larger:
            return False
        larger |= smaller
        self._sets.update(dict.fromkeys(smaller, larger))
        return True


@dataclass(frozen=True)
class Link:
    """A finding that joins two files, with their paths in the order of its regions."""

    paths: tuple[str, str]
    finding: Finding


@dataclass(frozen=True)
class Group:
    """Files that share content, and each finding between them once, the highest score first."""

    paths: tuple[str, ...]
    links: tuple[Link, ...]

    @property
    def score(self) -> float:
        return self.links[0].finding.score


def groups(results: Iterable[Result]) -> list[Group]:
    """The groups that the `found` results of `match` make, the surest and then the largest first."""
    links: dict[object, Link] = {}
    together = Partition[str]()
    for result in results:
        for finding in result.findings if result.status == "found" else ():
            if any(region.path for region in finding.regions):
                first, second = (region.path or result.path for region in finding.regions[:2])
                together.join(first, second)
                places = tuple((region.page, region.box) for region in finding.regions)
                links.setdefault((first, second, places), Link((first, second), finding))
    by_group: dict[int, list[Link]] = {}
    for link in sorted(links.values(), key=lambda link: (-link.finding.score, link.paths)):
        by_group.setdefault(id(together[link.paths[0]]), []).append(link)
    found = [Group(tuple(sorted(together[own[0].paths[0]])), tuple(own)) for own in by_group.values()]
    return sorted(found, key=lambda group: (-round(group.score, 2), -len(group.paths), group.paths))

"""The groups of files that share content, for the terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from fz.report import words
from fz.report.text import counted, plain, prose
from fz.results import Group

MOST_GROUPS, MOST_LINKS = 50, 8


def print_groups(console: Console, groups: Sequence[Group]) -> None:
    for rank, group in enumerate(groups[:MOST_GROUPS], 1):
        title = f"Group {rank}", "bold red"
        console.print(Text.assemble(title, f"  {counted(len(group.paths), 'file')}, score {group.score:.2f}"))
        for link in group.links[:MOST_LINKS]:
            console.print(f"  {prose(words.capitalised(link.finding.description))}", soft_wrap=True)
            for path, region in zip(link.paths, link.finding.regions, strict=False):
                console.print(
                    Text.assemble("    ", plain(path), (f"  {words.box_on_page(region)}", "dim")), soft_wrap=True
                )
        shown = {path for link in group.links[:MOST_LINKS] for path in link.paths}
        if further := group.links[MOST_LINKS:]:
            others = f", which add {', '.join(map(plain, rest))}" if (rest := sorted({*group.paths} - shown)) else ""
            console.print(f"  And {len(further):,} more matches{others}", soft_wrap=True)
        console.print()
    if further_groups := groups[MOST_GROUPS:]:
        console.print(f"And {len(further_groups):,} more groups; --json and --out give them all.\n")

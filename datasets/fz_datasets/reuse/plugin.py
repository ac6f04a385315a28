"""Declares the forgers of figures and of files, and the layout of the latter."""

from dataclasses import dataclass
from typing import Literal, get_args

import fz

HERE = "fz_datasets.reuse"
FigureKind = Literal["whole", "overlap"]
FileKind = Literal["copy", "crop", "overlap", "paste", "page"]


@dataclass(frozen=True)
class FigureOptions:
    count: int = fz.option(20, "figures with reuse; each has an authentic twin", minimum=1, maximum=100_000)
    kinds: tuple[FigureKind, ...] = fz.option(
        get_args(FigureKind), "whole, or overlap, which for a strip is shifted lanes"
    )
    panels: int = fz.option(6, "panels in a figure, if there are that many sources", minimum=2, maximum=48)
    jpeg: tuple[int, int] = fz.option((75, 95), "lowest and highest JPEG quality")


@dataclass(frozen=True)
class FileOptions:
    count: int = fz.option(
        20, "pairs of files that share content; each uses up to two sources", minimum=1, maximum=100_000
    )
    kinds: tuple[FileKind, ...] = fz.option(get_args(FileKind), "how they share it")
    jpeg: tuple[int, int] = fz.option((75, 95), "lowest and highest JPEG quality")


@fz.hookimpl
def fz_datasets() -> list[fz.Layout | fz.Forger]:
    return [
        fz.Layout("pairs", f"{HERE}.files:read_pairs", "pictures beside a truth.json that lists pairs"),
        fz.Forger(
            "figures", f"{HERE}.figures:forge", "Lays out panels as figures, and reuses one", options=FigureOptions
        ),
        fz.Forger("files", f"{HERE}.files:forge", "Makes pairs of files that share content", options=FileOptions),
    ]

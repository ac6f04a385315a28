"""Charts, which fill a figure as panels do but are none."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from fz_copymove.layout.training.dice import Dice
from fz_copymove.shared.arrays import Bytes


def render_chart(dice: Dice) -> Bytes:
    """One chart on white, a few hundred pixels across."""
    figure = Figure((dice.uniform(2, 4), dice.uniform(1.8, 3)), dpi=dice.between(80, 130))
    axes = figure.add_axes((0.17, 0.16, 0.8, 0.78))
    greys = dice.chance(0.5)
    colours = [np.full(3, dice.random()) if greys else np.divide(dice.colour(), 255) for _ in range(6)]
    plot = dice.choices([_bars, _curves, _scatter, _shares], [5, 3, 1, 1])[0]
    plot(axes, dice, np.random.default_rng(dice.getrandbits(32)), [tuple(colour) for colour in colours])
    axes.spines[["top", "right"]].set_visible(dice.chance(0.4))
    axes.grid(dice.chance(0.2))
    axes.set_facecolor(str(dice.uniform(0.75, 0.97)) if dice.chance(0.15) else "white")
    axes.set_ylabel("Relative level (%)")
    canvas = FigureCanvasAgg(figure)
    return np.frombuffer(canvas.print_to_buffer()[0], np.uint8).reshape(*canvas.get_width_height()[::-1], 4)[..., :3]  # type: ignore[no-untyped-call]


Colours = list[tuple[float, float, float]]


def _bars(axes: Axes, dice: Dice, rng: np.random.Generator, colours: Colours) -> None:
    groups, series, stacked = dice.between(2, 8), dice.between(1, 3), dice.chance(0.2)
    base = np.zeros(groups)
    for number, colour in enumerate(colours[:series]):
        heights, width = rng.uniform(5, 100, groups), 0.8 if stacked else 0.8 / series
        axes.bar(
            np.arange(groups) + (0 if stacked else number * width),
            heights,
            width,
            base,
            yerr=heights * dice.uniform(0, 0.2),
            capsize=3,
            color=dice.choice([colour, colour, "black", "white"]),
            edgecolor="black",
            hatch=dice.choice(["///", "xxx", "..."]) if dice.chance(0.15) else None,
        )
        base = base + heights * stacked


def _curves(axes: Axes, dice: Dice, rng: np.random.Generator, colours: Colours) -> None:
    count, shaded = dice.size(5, 300), dice.chance(0.3)
    for colour in colours[: dice.between(1, 4)]:
        values = np.abs(rng.normal(size=count).cumsum())
        marker = dice.choice("os^vD") if count < 30 else ""
        axes.errorbar(range(count), values, rng.random(count) * dice.chance(0.4), color=colour, marker=marker)
        if shaded:
            axes.fill_between(range(count), values, color=colour, alpha=dice.choice([0.3, 1]))


def _scatter(axes: Axes, dice: Dice, rng: np.random.Generator, colours: Colours) -> None:
    for colour in colours[: dice.between(1, 3)]:
        count = dice.size(15, 1500)
        x, y = rng.normal(rng.uniform(0, 6, 2), 1, (count, 2)).T
        axes.scatter(x, y, s=300 / count**0.7, color=colour)


def _shares(axes: Axes, dice: Dice, rng: np.random.Generator, colours: Colours) -> None:
    if dice.chance(0.4):
        axes.pie(rng.random(len(colours)), colors=colours)
    else:
        cells = rng.random((dice.between(3, 14), dice.between(3, 14)))
        axes.pcolormesh(cells, cmap=dice.choice(["viridis", "RdBu", "hot", "Blues"]))

"""The plots of a comparison, as PNG files."""

import io
from collections.abc import Iterator
from itertools import cycle, product
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fz.lab.compare.summary import Comparison, ranking
from fz.report.text import plain

# Okabe and Ito's colours, which the colour-blind can tell apart; the markers serve in black and white.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "osD^vPX"
LIMITS = (-0.03, 1.03)
PANELS = {"recall": "Image recall", "fpr": "Image FPR", "pixel_tpr": "Pixel TPR", "pixel_f1": "Pixel F1"}


def _styles(comparison: Comparison) -> Iterator[tuple[str, dict[str, Any]]]:
    looks = cycle(product(("-", "--", ":"), zip(COLOURS, MARKERS, strict=True)))
    for method, (line, (colour, marker)) in zip(comparison.methods, looks, strict=False):
        yield method, {"color": colour, "marker": marker, "linestyle": line, "markersize": 5}


def _label(text: str) -> str:
    return plain(text).replace("$", r"\$")  # matplotlib reads what lies between dollars as a formula


def _png(figure: Figure) -> bytes:
    for axes in figure.axes:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=110, metadata={"Software": None})
    return file.getvalue()


def roc(comparison: Comparison) -> bytes:
    """Of the files as they are: over images, or over frames. A marker shows where each method's own decision lies."""
    frames = comparison.media == "video"
    figure = Figure((6.4, 4.4), layout="constrained")
    axes = figure.subplots()
    axes.plot((0, 1), (0, 1), color="0.7", linewidth=0.8)
    for method, style in _styles(comparison):
        curve = ranking([o for o in comparison.outcomes if o.method == method and not o.attack], frames=frames).curve()
        names = ("pfacc", "ffacc", "frame_auc") if frames else ("fpr", "tpr", "auc")
        x, y, auc = (comparison.row(method).metrics[name].value or 0 for name in names)
        if curve:
            axes.plot(*curve, **style, markevery=[], label=_label(f"{method} ({auc:.3f})"))
            axes.plot(1 - x if frames else x, y, **style)
    if len(axes.lines) > 1:
        figure.legend(loc="outside right center", title="Method (AUC)", frameon=False)
    else:
        axes.text(0.5, 0.6, "Undefined: a ROC curve needs\nforged and authentic cases.", ha="center")
    title = _label(f"ROC over {'frames' if frames else 'images'}: {comparison.dataset}")
    axes.set(xlim=LIMITS, ylim=LIMITS, xlabel="False positive rate", ylabel="True positive rate", title=title)
    return _png(figure)


def robustness(comparison: Comparison) -> bytes:
    """A row of panels for each attack, with 95% intervals. The figure without an attack stands apart on the left."""
    panels = {name: title for name, title in PANELS.items() if any(row.metrics[name].n for row in comparison.rows)}
    figure = Figure((max(6, 2.8 * len(panels)), 0.7 + 2.5 * len(comparison.attacks)), layout="constrained")
    grid = figure.subplots(len(comparison.attacks), len(panels), sharey=True, squeeze=False)
    for (attack, unit), line in zip(comparison.attacks.items(), grid, strict=True):
        levels = {
            row.attack: row.attack.partition("=")[2] for row in comparison.rows if row.attack.startswith(f"{attack}=")
        }
        conditions = ["", *sorted(levels, key=lambda condition: float(levels[condition]))]
        for (name, title), axes in zip(panels.items(), line, strict=True):
            for number, (method, style) in enumerate(_styles(comparison)):
                estimates = [comparison.row(method, condition).metrics[name] for condition in conditions]
                values = np.array([estimate.value for estimate in estimates], float)
                ends = np.array([estimate.interval or (np.nan, np.nan) for estimate in estimates]).T
                places = np.arange(len(conditions)) + 0.3 * ((number + 0.5) / len(comparison.methods) - 0.5)
                axes.plot(places[1:], values[1:], **style, label=_label(method))
                axes.plot(places[0], values[0], **style)
                axes.vlines(places, *ends, color=style["color"], alpha=0.3, linewidth=1)
            axes.set_xticks(range(len(conditions)), [levels.get(condition, "none") for condition in conditions])
            axes.set(ylim=LIMITS, title=title, xlabel=_label(f"{attack}: {unit}" if unit else attack))
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
    return _png(figure)

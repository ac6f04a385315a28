"""The plot of a video's score over time."""

import io
from typing import Any

import numpy as np

from fz.report.views import MOST_SHOWN, hex_colour
from fz.results import FrameScores, Result

INK, SOFT, GAP, WASH = "#1f2933", "#56626e", "#b3261e", "#f4f6f8"
MOST_TICKS = 1500  # in a lane; more than the plot has pixels
LEFT, WIDTH = 0.115, 0.87  # of the figure


def timeline(result: Result) -> bytes:
    """A PNG. A finding's span is filled, or hatched where it is the source. Lanes below show what the file holds."""
    from matplotlib.figure import Figure

    figure, scores = Figure(figsize=(8, 2.8), dpi=120), result.frame_scores
    axes = figure.add_axes((LEFT, 0.39, WIDTH, 0.52) if scores else (LEFT, 0.17, WIDTH, 0.74))
    start, end = result.media["times"]
    top = float(np.max([*scores.scores, scores.threshold or 0], initial=1)) if scores else 1.0
    axes.set(xlim=(start, max(end, start + 0.01)), ylim=(-0.03, 1.05 * top), ylabel="Score")
    axes.spines[["top", "right"]].set_visible(False)
    _draw_spans(axes, result)
    if scores:
        _draw_scores(axes, scores)
        _draw_lanes(figure.add_axes((LEFT, 0.17, WIDTH, 0.2), sharex=axes), scores)
    figure.axes[-1].set_xlabel("Seconds")
    data = io.BytesIO()
    figure.savefig(data, format="png", metadata={"Software": None})
    return data.getvalue()


def _draw_spans(axes: Any, result: Result) -> None:
    for number, finding in enumerate(result.findings, 1):
        for region in (region for region in finding.regions if not region.page):
            start, end = region.times or result.media["times"]
            paint = {"fill": False, "hatch": "///"} if region.role == "source" else {"alpha": 0.35}
            axes.axvspan(start, end, color=hex_colour(number), linewidth=0.8, **paint)
            if number <= MOST_SHOWN:
                name = f"{number} source" if region.role == "source" else str(number)
                axes.text((start + end) / 2, 1.02, name, ha="center", fontsize=8, transform=axes.get_xaxis_transform())


def _draw_scores(axes: Any, scores: FrameScores) -> None:
    axes.plot(scores.times, scores.scores, color=INK, linewidth=0.9)
    axes.tick_params(bottom=False, labelbottom=False)
    if scores.threshold is not None:
        axes.axhline(scores.threshold, color=SOFT, linewidth=0.8, linestyle="--")
        label = {"ha": "right", "va": "bottom", "fontsize": 8, "color": SOFT, "transform": axes.get_yaxis_transform()}
        axes.text(1, scores.threshold, f"threshold {scores.threshold:.2f}", **label)


def _draw_lanes(axes: Any, scores: FrameScores) -> None:
    """A gap is drawn over the time that it lasts."""
    times = np.array(scores.times)
    lanes = {"Gaps": scores.gaps, "Repeats": scores.repeats, "Key frames": scores.keys}
    lanes = {name: indices for name, indices in lanes.items() if indices is not None}
    for lane, indices in enumerate(lanes.values()):
        places = np.array(
            [index - scores.first for index in indices or () if 0 <= index - scores.first < len(times)], int
        )
        axes.axhspan(lane - 0.42, lane + 0.42, color=WASH, linewidth=0)
        if lane:
            axes.vlines(
                _thinned(times[places], np.ptp(times) if places.size else 0),
                lane - 0.35,
                lane + 0.35,
                color=SOFT,
                linewidth=0.8,
            )
        else:
            spans = [(times[place - 1], times[place] - times[place - 1]) for place in places if place]
            axes.broken_barh(spans, (-0.35, 0.7), color=GAP, linewidth=0.8)
    axes.set_yticks(range(len(lanes)), list(lanes), fontsize=8)
    axes.set_ylim(-0.5, len(lanes) - 0.5)
    axes.tick_params(left=False)
    axes.spines[["top", "right", "left"]].set_visible(False)


def _thinned(times: Any, duration: float) -> Any:
    """One of each group that would be drawn on top of each other."""
    return times[np.unique(np.rint(times * MOST_TICKS / (duration or 1)), return_index=True)[1]]

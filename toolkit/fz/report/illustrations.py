"""The pictures that a method hands to the report, such as an embedded preview beside its picture."""

from fz.report.drawing import enlarged, jpeg
from fz.report.views import MOST_SHOWN, Picture, Save, colour
from fz.results import Result

SIZE = (480, 480)


def illustrations(result: Result, save: Save) -> dict[int, list[Picture]]:
    """All at one size, so that they can be compared side by side."""
    shown: dict[int, list[Picture]] = {}
    for place, one in enumerate(result.illustrations[:MOST_SHOWN], 1):
        data = jpeg(enlarged(one.pixels, SIZE, one.box, colour(one.finding or 1)), 85)
        save(f"illustration-{place}", "jpg", data)
        shown.setdefault(one.finding or 0, []).append(Picture(one.caption, data))
    return shown

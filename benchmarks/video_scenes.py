"""Which real clips the video methods were trained on, which they were tuned on, and which were held out of both.

FZ_DATA holds video/{train,cctv,cuts,untouched,removals,replays}, and FZ_MORE holds video/{fixed,moving}.
"""

import os
from pathlib import Path

CLIPS = Path(os.environ["FZ_DATA"], "video")
MORE = Path(os.environ["FZ_MORE"], "video")
VTEST = Path("/usr/share/doc/opencv-doc/examples/data/vtest.avi")  # from Debian's opencv-doc


def _cctv(numbers: str) -> set[str]:
    return {f"nofi{int(number):03}" for number in numbers.split()}


# Clips of one scene are always on the same side.
HELD_OUT = _cctv("4 5 9 12 13 45 46 47 48 55 56 61 92 62 69 74 84 96 97 98 123 125 127 129") | {
    *("office_fall", "carpark_overhead", "meng", "lrs_shop", "apron_pickup", "apron_tugs", "lab_spider"),
    *("face_closeup", "xiph_bowing", "xiph_grandma", "xiph_mother_daughter", "xiph_claire"),
    *("dash_desert", "dash_rain", "dash_dusk", "drone_wildfire", "football_kick", "fountain", "walk_statue"),
    *("teddy", "supermarket_checkout", "pyimg2", "xiph_coastguard", "gudok2_edit", "zhd_moved1_edit2"),
}
TRAINED_ON = _cctv("1 2 3 6 7 8 37 38 39 40 41 42 49 50 51 52 53 54 57 58 59 60 122 124 126") | {
    *("shop_counter", "road_crash_day", "dollhouse_fire", "lrs_escalator", "apron_jetbridge", "apron_taxiing"),
    *("xiph_paris", "xiph_silent", "gym14"),
}


def clips(*folders: Path) -> list[Path]:
    return [path for folder in folders for path in sorted(folder.iterdir()) if path.suffix != ".json"]

"""Which real clips the video methods were trained on, which they were tuned on, and which were held out of both.

FZ_DATA holds video/{train,cctv,cuts,untouched,removals,replays}, and FZ_MORE holds video/{fixed,moving,inpainted}
and video/gathered, whose clips gathered_clips.tsv lists with their sources.
"""

import csv
import os
from pathlib import Path

CLIPS = Path(os.environ["FZ_DATA"], "video")
MORE = Path(os.environ["FZ_MORE"], "video")
VTEST = Path("/usr/share/doc/opencv-doc/examples/data/vtest.avi")  # from Debian's opencv-doc


def _cctv(numbers: str) -> set[str]:
    return {f"nofi{int(number):03}" for number in numbers.split()}


def _gathered(use: str) -> set[str]:
    with Path(__file__).with_name("gathered_clips.tsv").open(encoding="utf-8") as file:
        return {Path(row["file"]).stem for row in csv.DictReader(file, delimiter="\t") if row["use"] == use}


# Clips of one scene are always on the same side.
HELD_OUT = _cctv("4 5 9 12 13 45 46 47 48 55 56 61 92 62 69 74 84 96 97 98 123 125 127 129") | {
    *("office_fall", "carpark_overhead", "meng", "lrs_shop", "apron_pickup", "apron_tugs", "lab_spider"),
    *("face_closeup", "xiph_bowing", "xiph_grandma", "xiph_mother_daughter", "xiph_claire"),
    *("dash_desert", "dash_rain", "dash_dusk", "drone_wildfire", "football_kick", "fountain", "walk_statue"),
    *("teddy", "supermarket_checkout", "pyimg2", "xiph_coastguard", "gudok2_edit", "zhd_moved1_edit2"),
    *("goldfish_propainter", "goldfish_propainter_b", "kitesurf_propainter", "kitesurf_propainter_b"),
    *("paragliding_sttn", "cat_mirror_propainter", "ego_table_propainter", "banknotes_propainter"),
    *("tum_desk_propainter", "bag_vinet", "bag_original"),
    *_gathered("held out"),
}
TRAINED_ON = _cctv("1 2 3 6 7 8 37 38 39 40 41 42 49 50 51 52 53 54 57 58 59 60 122 124 126") | {
    *("shop_counter", "road_crash_day", "dollhouse_fire", "lrs_escalator", "apron_jetbridge", "apron_taxiing"),
    *("xiph_paris", "xiph_silent", "gym14"),
    *("apple", "dash_city", "dash_night", "drone_ridge", "jellyfish", "phone_jam_dusk", "plaza_cone", "walk_meadow"),
    *("bear_propainter", "hockey_propainter", "hockey_propainter_b", "scooter_propainter", "scooter_propainter_b"),
    *("mallard_sttn", "tennis_vest_sttn", "tennis_vest_original", "office_wave_propainter"),
    *_gathered("training"),
}


def clips(*folders: Path) -> list[Path]:
    return [path for folder in folders for path in sorted(folder.glob("*.*")) if path.suffix != ".json"]

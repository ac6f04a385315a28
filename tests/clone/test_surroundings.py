from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.clone.helpers import clone, f1, jpeg, kinds, page_of_text, with_stickers, written_on

import fz
from fz_copymove.clone.parts import find_parts
from fz_copymove.layout import Panel, find_layout

SOURCE, TARGET = (270, 290), (430, 110)


def on_page(pixels, x, y):
    page = page_of_text(y + len(pixels) + 150, x + pixels.shape[1] + 60)
    page[y - 8 : y + len(pixels) + 8] = 255
    page[y : y + len(pixels), x : x + pixels.shape[1]] = pixels
    return page


def captioned(pixels):
    return written_on(pixels, [(20, 5, "NO NO NO NO NO NO NO"), (20, 360, "NO NO NO NO NO NO NO")], 44, "white", 3)


def watermarked(pixels):
    marks = [(x, y, "Agency") for x in range(5, 560, 140) for y in range(10, 420, 80)]
    return cv2.addWeighted(pixels, 0.5, written_on(pixels, marks, 28, "white"), 0.5, 0)


def with_inset(pixels):
    pixels = pixels.copy()
    pixels[260:410, 10:160] = cv2.resize(pixels[120:195, 200:275], (150, 150), interpolation=cv2.INTER_CUBIC)
    return cv2.rectangle(pixels, (8, 258), (161, 411), (255, 255, 255), 3)


@pytest.mark.parametrize("overlay", [captioned, watermarked, with_stickers, with_inset])
def test_an_overlay_neither_hides_a_copy_nor_passes_for_one(photograph, paste, overlay):
    forged, truth, _ = paste(photograph, SOURCE, TARGET, 80)
    assert f1(clone(jpeg(overlay(forged), 88)), truth) > 0.85
    authentic = clone(jpeg(overlay(photograph), 88))
    assert authentic.status == "not-found"
    assert ("inset" if overlay is with_inset else "overlay") in kinds(authentic, examined=False)


@settings(max_examples=4)
@given(st.integers(10, 200), st.integers(20, 300))
def test_a_photograph_on_a_page_is_searched_as_if_cropped_out(photograph, paste, x, y):
    forged, truth, _ = paste(photograph, SOURCE, TARGET, 60)
    result = clone(jpeg(on_page(forged, x, y), 88))
    assert result.status == "found" and f1(result, np.pad(truth, ((y, 150), (x, 60)))) > 0.85
    (examined,) = (area for area in result.areas if area.examined)
    assert examined.box == pytest.approx((x, y, 560, 420), abs=2)
    assert "text or graphics" in kinds(result, examined=False)


def test_a_speck_copied_from_nearby_in_a_captioned_picture_is_only_a_doubt(photograph, paste):
    assert clone(captioned(paste(photograph, SOURCE, TARGET, 24)[0])).status == "found"
    forged = paste(photograph, SOURCE, (313, 251), 24)[0]
    result = clone(captioned(forged))
    assert clone(forged).status == "found" and result.status == "inconclusive" and "caption" in result.reason


def test_stickers_that_the_layout_misses_are_vetoed(photograph, monkeypatch):
    monkeypatch.setattr("fz_copymove.layout.find.find_marks", lambda odds, panels: np.zeros(odds.shape, bool))
    assert clone(jpeg(with_stickers(photograph), 88)).status == "not-found"


@pytest.mark.parametrize(
    ("boxes", "parts"),
    [
        ([(0, 0, 300, 420), (300, 60, 130, 360), (430, 150, 130, 270)], 1),
        ([(0, 0, 300, 420), (300, 0, 260, 210), (300, 210, 260, 210)], 3),
        ([(0, 0, 280, 420), (300, 60, 110, 360), (430, 150, 130, 270)], 3),
    ],
    ids=["shelves", "collage", "gutters"],
)
def test_ragged_panels_that_touch_are_searched_as_one_photograph(photograph, boxes, parts):
    image = fz.Image.from_array(photograph)
    layout = replace(find_layout(image), panels=tuple(Panel(box, "photo") for box in boxes))
    assert len(find_parts(image, layout)) == parts


def test_blurred_side_fill_is_set_aside(photograph):
    upright = photograph[:, 150:390]
    page = cv2.GaussianBlur(cv2.resize(upright, (720, 1260))[420:840], (0, 0), 12)
    page[:, 240:480] = upright
    result = clone(jpeg(page, 88))
    assert result.status != "found"
    assert [area.box for area in result.areas if area.examined] == [pytest.approx((240, 0, 240, 420), abs=2)]


@pytest.mark.parametrize("quality", [None, 70])
def test_a_page_of_text_says_that_it_has_no_photograph(quality):
    page = page_of_text(400, 600)
    result = clone(jpeg(page, quality) if quality else page, sensitivity=1)
    assert result.status == "not-found" and "no photographic content" in result.reason
    assert kinds(result, examined=True) == set()


def test_a_repeat_between_panels_is_not_clones_and_outlines_stop_at_a_panels_edge(photograph):
    page = np.full((230, 520, 3), 255, np.uint8)
    page[15:215, 15:255] = page[15:215, 261:501] = photograph[:200, 320:560]
    assert clone(page).status != "found"
    page[15:75, 195:255] = page[150:210, 30:90]
    boxes = [region.box for finding in clone(page).findings for region in finding.regions]
    assert len(boxes) == 2 and all(x >= 14 and y >= 14 and x + w <= 256 and y + h <= 216 for x, y, w, h in boxes)


def test_a_strip_of_16_pixels_is_searched_and_a_thinner_one_says_that_it_is_not(photograph):
    strip = photograph[280:296, 150:450].copy()
    assert clone(strip).status == "not-found"
    strip[:, 221:281] = strip[:, 60:120]
    assert clone(strip).status == "found"
    assert "too small" in clone(strip[:15]).reason


def test_tiled_wallpaper_is_set_aside(photograph):
    result = clone(np.tile(photograph[200:350, 200:370], (3, 3, 1)))
    assert result.status == "not-found"


def scanned_card(seed):
    y, x = np.mgrid[:360, :640]
    ground = np.dstack([220 + 6 * np.sin(x / 4 + 3 * np.sin(y / 25))] * 3) + np.array([-10, 0, 8])
    lines = [
        (40, 30 + 80 * row, text)
        for row, text in enumerate(["NAME  TEST CARD", "NO.  4 29 17 563", "FROM 14.03.20 19", "UNTIL 27.08.20 21"])
    ]
    printed = cv2.GaussianBlur(written_on(ground.astype(np.uint8), lines, 52, (20, 20, 30)), (0, 0), 0.8)
    return np.clip(printed + np.random.default_rng(seed).normal(0, 3.5, (360, 640, 1)), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("seed", range(3))
def test_a_digit_pasted_with_its_ground_is_found_and_an_untouched_card_left_alone(seed):
    card = scanned_card(seed)
    untouched = clone(jpeg(card, 92))
    assert untouched.status == "not-found" and kinds(untouched, examined=True) == {"document"}
    card[277:331, 501:535] = card[114:168, 149:183]
    result = clone(jpeg(card, 92))
    assert result.status == "found" and result.marked()[304, 518] and result.marked()[141, 166]
    assert result.marked().sum() < 4 * 54 * 34


def test_the_real_cases(data):
    found = {"screenshot": (75, 495), "card-digit": (858, 450), "patch-fill": (484, 384)}
    for name, (x, y) in found.items():
        result = clone(data / f"cases/{name}.jpg")
        assert result.status == "found" and len(result.findings) == 1 and result.marked()[y, x], name
    for name in ("stickers", "card-untouched", "panel-box"):
        assert clone(data / f"cases/{name}.jpg").status == "not-found", name

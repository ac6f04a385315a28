import csv
import io
import json
import unicodedata

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import fz
from fz.report import casework
from fz.report.image_art import alignment, crop, image_views
from fz.report.text import csv_lines, plain
from fz.report.views import Entry, colour
from fz.report.words import clock
from fz.store.case import Case
from fz.store.folder import OutputFolder

PIXELS = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (200, 300, 3), np.uint8), (0, 0), 1.5)


def twins(first, second, **more):
    return fz.Finding(0.9, (fz.Region(first), fz.Region(second)), **more)


def result_of(findings, source=PIXELS):
    method = fz.Method("given", lambda *_: fz.Detection("found", 0.9, findings))
    return fz.detect(source, method, threads=1)[0], method


def drawn(result):
    saved = {}
    views = image_views(result, lambda *_: PIXELS, lambda label, _, data: saved.update({label: data}))
    return views, {label: np.asarray(PIL.Image.open(io.BytesIO(data))) for label, data in saved.items()}


@pytest.mark.parametrize(
    ("change", "matrix"),
    [
        (lambda patch: patch, None),
        (np.fliplr, ((-1, 0, 259), (0, 1, 100))),
        (np.rot90, ((0, 1, 180), (-1, 0, 179))),
    ],
)
def test_the_second_region_is_turned_back_onto_the_first(change, matrix):
    pixels = PIXELS.copy()
    pixels[120:160, 200:240] = change(pixels[20:60, 20:60])
    finding = twins((20, 20, 40, 40), (200, 120, 40, 40), matrix=matrix)
    picture = PIL.Image.fromarray(pixels)
    first, second = (crop(picture, (20, 20, 40, 40), own) for own in (None, alignment(finding)))
    assert (first[6:-6, 6:-6] == second[6:-6, 6:-6]).all() and (first != second).any()


def test_each_set_has_its_colour_and_the_rest_is_untouched():
    findings = twins((10, 30, 30, 30), (60, 30, 30, 30)), twins((10, 130, 30, 30), (60, 130, 30, 30))
    _, saved = drawn(result_of(findings)[0])
    for number, y in ((1, 45), (2, 145)):
        for x in (10, 60):
            assert tuple(saved["overlay"][y, x]) == colour(number)
            tint = 0.6 * PIXELS[y, x + 15] + 0.4 * np.array(colour(number))
            assert saved["overlay"][y, x + 15] == pytest.approx(tint, abs=1)
    assert (saved["overlay"][:, 150:] == PIXELS[:, 150:]).all()
    assert len({colour(number) for number in range(1, 50)}) == 49


def test_every_page_gets_its_mask(tmp_path):
    pages = [PIL.Image.fromarray(page) for page in (np.zeros((20, 30, 3), np.uint8), PIXELS)]
    pages[0].save(tmp_path / "two.tif", save_all=True, append_images=pages[1:])
    views, saved = drawn(fz.detect(tmp_path / "two.tif", fz.Method("lit", lambda image, *_: image.grey > 0))[0])
    assert set(saved) == {"mask", "mask-page-1", "overlay-page-1"}
    assert saved["mask"].shape == (20, 30) and not saved["mask"].any() and saved["mask-page-1"].all()
    assert len(views.closeups[1]) == 1 and not views.differences


boxes = st.tuples(st.integers(0, 299), st.integers(0, 199), st.integers(1, 300), st.integers(1, 200)).map(
    lambda box: (*box[:2], min(box[2], 300 - box[0]), min(box[3], 200 - box[1]))
)


@given(st.lists(boxes, min_size=1, max_size=6))
def test_any_regions_can_be_drawn_and_stored(regions):
    result, _ = result_of((fz.Finding(1.0, tuple(map(fz.Region, regions))),))
    entry = Entry(result, drawn(result)[0])
    assert len(entry.views.closeups[1]) == min(4, len(regions))
    assert Entry.from_dict(json.loads(json.dumps(entry.to_dict()))) == entry


def test_the_report_has_every_file_but_pictures_only_the_first(monkeypatch, tmp_path):
    monkeypatch.setattr(casework, "MOST_PICTURE_BYTES", 200_000)
    result, method = result_of((twins((10, 30, 30, 30), (60, 30, 30, 30)),))
    record = Entry(result, drawn(result)[0]).to_dict()
    with OutputFolder(tmp_path) as folder:
        case = Case(folder)
        for number in range(100):
            case.add(str(tmp_path / f"{number}.png"), "", [record])
        casework.write_case(case, [method])
    page = (tmp_path / "report.html").read_text()
    pictured = page.count('class="flicker"')
    assert page.count("<article") == 100 and 1 < pictured < 20
    assert page.count("To keep this page small") == 100 - pictured


@given(st.text(st.characters()))
@example("a\udcff\x1b]0;x\x07\u202egnp.exe\x9b")
@example(" =cmd|x;=1")
def test_text_stays_text(text):
    assert not {unicodedata.category(character) for character in plain(text)} & {"Cc", "Cs"}
    assert "\u202e" not in plain(text)
    _, [cell, number] = csv.reader(csv_lines(["a", "b"], [[text, -1.5]]))
    assert not cell.lstrip().startswith(("=", "+", "-", "@")) and cell.endswith(plain(text)) and number == "-1.5"


def test_times_read_as_in_a_player():
    assert [clock(seconds) for seconds in (0, 59.999, 3723.5)] == ["0:00.00", "1:00.00", "1:02:03.50"]

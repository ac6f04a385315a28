import gc
import weakref

import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import given, settings
from hypothesis import strategies as st

import fz
from fz_copymove.layout import find_layout

TISSUE = skimage.data.immunohistochemistry()


def layout_of(pixels):
    return find_layout(fz.Image.from_array(pixels))


def blot(width, height, seed):
    y, x = np.mgrid[:height, :width]
    rng, lane = np.random.default_rng(seed), width / 6
    bands = rng.uniform(0.5, 3, 6)[(x / lane).astype(int)] * np.exp(-((((x % lane) / lane * 2 - 1) / 0.75) ** 6))
    grey = 205 * np.exp(-bands * np.exp(-(((y - height / 2) / (height / 7)) ** 2))) + rng.normal(0, 2, x.shape)
    return np.dstack([grey.clip(0, 255).astype(np.uint8)] * 3)


@pytest.mark.parametrize("name", ["chelsea", "coffee", "immunohistochemistry", "hubble_deep_field"])
def test_a_bare_photograph_is_one_panel_with_nothing_drawn(name):
    pixels = getattr(skimage.data, name)()
    layout = layout_of(pixels)
    assert [(one.box, one.kind) for one in layout.panels] == [((0, 0, pixels.shape[1], len(pixels)), "photo")]
    assert layout.drawn.mean() < 0.002 and not layout.documents


@settings(max_examples=8)
@given(st.integers(1, 3), st.integers(2, 4), st.integers(70, 150), st.integers(1, 12))
def test_a_grid_comes_apart_along_its_gutters(rows, columns, side, gutter):
    page, boxes = np.full((rows * (side + gutter) + 50, columns * (side + gutter) + 50, 3), 255, np.uint8), []
    for row, column in np.ndindex(rows, columns):
        x, y = 25 + column * (side + gutter), 25 + row * (side + gutter)
        page[y : y + side, x : x + side] = TISSUE[40 * row :, 30 * column :][:side, :side]
        boxes.append((x, y, side, side))
    found = sorted((panel.box for panel in layout_of(page).panels), key=lambda box: (box[1] // 20, box[0]))
    assert np.array(found) == pytest.approx(np.array(boxes), abs=2)


@pytest.mark.parametrize("height", [14, 30])
def test_strips_are_blots_and_a_bar_chart_is_nothing(height):
    page = np.full((260, 520, 3), 255, np.uint8)
    for row in range(3):
        page[30 + row * (height + 6) :, 30:][:height, :220] = blot(220, height, row)
        cv2.rectangle(page, (330 + 55 * row, 200 - 50 * (row + 1)), (365 + 55 * row, 200), (90, 90, 90), cv2.FILLED)
    cv2.polylines(page, [np.array([[315, 30], [315, 200], [500, 200]])], False, (0, 0, 0), 2)
    panels = layout_of(page).panels
    assert [panel.kind for panel in panels] == ["blot"] * 3
    assert panels[0].box == pytest.approx((30, 30, 220, height), abs=2)


def test_a_lone_strip_is_one_blot():
    assert [(one.box, one.kind) for one in layout_of(blot(300, 24, 0)).panels] == [((0, 0, 300, 24), "blot")]


def test_a_label_and_a_scale_bar_are_masked_and_little_else():
    ink = np.zeros(TISSUE.shape[:2], np.uint8)
    cv2.putText(ink, "Day 14", (20, 50), cv2.FONT_HERSHEY_SIMPLEX, 1.2, 255, 2, cv2.LINE_AA)
    ink[480:486, 400:490] = 255
    layout = layout_of((TISSUE * (1 - ink[..., None] / 255)).astype(np.uint8))
    assert layout.drawn[ink > 127].mean() > 0.9 and layout.drawn.mean() < 0.03
    assert np.array_equal(layout.drawn_in((11, 21, 150, 40)), layout.drawn[21:61, 11:161])


def test_a_large_picture_has_its_boxes_in_its_own_pixels():
    page = np.pad(cv2.resize(TISSUE, (1400, 1100)), ((201, 300), (333, 400), (0, 0)), constant_values=255)
    assert [panel.box for panel in layout_of(page).panels] == [pytest.approx((333, 201, 1400, 1100), abs=1)]


def test_it_is_found_once_for_a_picture_and_goes_with_it():
    image = fz.Image.from_array(TISSUE[:100, :100])
    layout = weakref.ref(find_layout(image))
    assert find_layout(image) is layout()
    del image
    gc.collect()
    assert layout() is None


@given(st.integers(1, 200), st.integers(1, 200), st.integers(0, 2**32))
def test_boxes_lie_within_any_picture(width, height, seed):
    blocks = np.random.default_rng(seed).integers(0, 256, (1 + seed % 30, 1 + seed % 7, 3), np.uint8)
    layout = layout_of(cv2.resize(blocks, (width, height), interpolation=seed % 3))
    assert layout.drawn.shape == (height, width)
    for x, y, w, h in (*(panel.box for panel in layout.panels), *layout.documents):
        assert 0 <= x < x + w <= width and 0 <= y < y + h <= height

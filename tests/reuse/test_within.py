"""`reuse` between the panels of one file."""

import io
import json

import cv2
import numpy as np
import PIL.Image
import pytest
import skimage.data
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

import fz
from fz_copymove.layout import Panel
from fz_copymove.layout.mending import mended_panels


def reuse(source, **options):
    return fz.detect(source, "reuse", options=options, threads=1)[0]


def joined(result, boxes):
    """For each finding, the numbers of the panels that hold the centres of its regions."""

    def panel(region):
        u, v = region.box[0] + region.box[2] / 2, region.box[1] + region.box[3] / 2
        return next((n for n, (x, y, w, h) in enumerate(boxes) if x <= u <= x + w and y <= v <= y + h), -1)

    return [sorted(map(panel, finding.regions)) for finding in result.findings if result.status == "found"]


def kinds(result):
    return [one["kind"] for one in result.details["innocent_repeats"]]


def test_different_panels_with_one_scale_bar_are_left_alone(tissues, blot, figure):
    barred = [cv2.rectangle(panel.copy(), (110, 140), (150, 146), (0, 0, 0), -1) for panel in tissues]
    for panels in (barred, [blot(seed) for seed in range(12)]):
        result = reuse(figure(panels)[0])
        assert result.status == "not-found" and result.details["panels"] == len(panels)


@settings(max_examples=10)
@given(st.integers(0, 3), st.booleans(), st.floats(0.75, 1.2), st.floats(0.85, 1.15), st.sampled_from([0.8, 1.2, -1]))
def test_a_disguised_panel_is_found_with_its_map(tissues, figure, turns, mirrored, scale, stretch, gamma):
    copy = np.rot90(tissues[0], turns if turns or mirrored else 2)[:, :: -1 if mirrored else 1]
    copy = cv2.resize(np.ascontiguousarray(copy), None, fx=scale * stretch, fy=scale, interpolation=cv2.INTER_CUBIC)
    copy = 255 - copy if gamma < 0 else (255 * (copy / 255) ** gamma).astype(np.uint8)
    page, boxes = figure([*tissues[:4], copy, tissues[5]])
    result = reuse(page)
    assert joined(result, boxes) == [[0, 4]]
    [finding], (x, y, width, height) = result.findings, boxes[4]
    assert np.dot(finding.matrix, (109.5, 109.5, 1)) == pytest.approx((x + width / 2, y + height / 2), abs=1.5)
    assert (finding.details["mirrored"], finding.details["inverted"]) == (mirrored, gamma < 0)


def test_an_overlap_of_a_sixth_is_outlined(tissues, figure):
    whole = skimage.data.immunohistochemistry()
    page, _ = figure([tissues[0], tissues[8], whole[95:255, 95:255], tissues[6]], 2)
    [finding] = reuse(page).findings
    assert [region.box for region in finding.regions] == [
        pytest.approx(box, abs=3) for box in ((125, 125, 65, 65), (30, 220, 65, 65))
    ]
    assert "overlap by 1" in finding.description


def test_a_panel_that_is_shown_four_times_gives_three_findings(tissues, figure):
    page, boxes = figure([*(np.rot90(tissues[0], turns) for turns in range(4)), *tissues[4:6]])
    pairs = joined(reuse(page), boxes)
    assert len(pairs) == 3 and {panel for pair in pairs for panel in pair} == {0, 1, 2, 3}


@pytest.mark.parametrize("edit", ["whole", "mirrored and stretched", "shifted lanes", "one lane"])
def test_a_reused_blot_is_found_among_rows_that_look_alike(blot, figure, edit):
    strips = [blot(seed) for seed in range(8)]
    if edit == "whole":
        strips[5] = strips[0]
    elif edit == "mirrored and stretched":
        strips[5] = cv2.resize(strips[0][:, ::-1], (230, 40), interpolation=cv2.INTER_CUBIC)
    else:
        width = 34 * (1 if edit == "one lane" else 4)
        strips[5][:, 34 : 34 + width] = strips[0][:, 136 : 136 + width]
    page, boxes = figure(strips, 2)
    assert joined(reuse(page), boxes) == [[0, 5]]


def test_lanes_that_one_strip_shows_twice_are_found(blot, figure):
    strip = blot(0)
    strip[:, 170:238] = strip[:, 34:102]
    page, boxes = figure([strip, blot(1)], 1)
    result = reuse(page)
    assert joined(result, boxes) == [[0, 0]] and abs(result.findings[0].matrix[0][2]) == pytest.approx(136, abs=3)


def test_repeats_that_a_figure_shows_on_purpose_are_named(tissues, blot, figure):
    nuclei, fibres = (255 - tissues[index][..., 2] for index in (0, 4))
    dark, rng = np.zeros_like(nuclei), np.random.default_rng(0)
    moved = tissues[0].copy()
    moved[40:110, 50:120] = tissues[3][:70, :70]
    figures = {
        "channels of one field": [np.dstack([dark, nuclei, dark]), np.dstack([fibres // 2, nuclei, dark])],
        "an inset or enlarged view": [tissues[0], cv2.resize(tissues[0][40:120, 40:120], (160, 160))],
        "frames of a series": [
            (one + rng.normal(0, 4, one.shape)).clip(0, 255).astype(np.uint8) for one in (tissues[0], moved)
        ],
        "two exposures of one blot": [blot(0, exposure=0.5), blot(0, exposure=2)],
    }
    for kind, panels in figures.items():
        result = reuse(figure(panels, 1 if "blot" in kind else 2)[0])
        assert (result.status, kinds(result)) == ("not-found", [kind]) and kind in result.reason


def test_a_meme_may_show_its_photograph_twice():
    photograph = skimage.data.astronaut()[:300]
    meme = np.vstack([photograph, np.full((12, 512, 3), 255, np.uint8), photograph])
    assert kinds(result := reuse(meme)) == ["an everyday photograph shown again"] and result.status == "not-found"


def test_the_planes_of_a_stack_are_not_reuse(tissues, tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([tissues[0][..., 2]] * 3), imagej=True, metadata={"axes": "TYX"})
    assert reuse(tmp_path / "stack.tif").status == "not-found"


def test_ignoring_a_panel_drops_its_finding(tissues, figure):
    page, boxes = figure([*tissues[:3], tissues[0][::-1]], 2)
    assert [reuse(page, ignore=own).status for own in ([], [boxes[3]])] == ["found", "not-found"]


def test_a_panel_is_found_again_on_another_page_and_drawn_in_the_report(tissues, figure, tmp_path):
    pages = [figure(tissues[:3])[0], figure(tissues[3:6])[0], figure([tissues[6], tissues[1], tissues[7]])[0]]
    first, *others = map(PIL.Image.fromarray, pages)
    first.save(data := io.BytesIO(), "PDF", save_all=True, append_images=others, resolution=288, quality=90)
    (tmp_path / "paper.pdf").write_bytes(data.getvalue())
    [finding] = reuse(tmp_path / "paper.pdf").findings
    assert [(region.page, region.box) for region in finding.regions] == [
        (page, pytest.approx((110, 15, 80, 80), abs=2)) for page in (0, 2)
    ]
    assert np.array(finding.matrix) == pytest.approx(np.eye(2, 3), abs=0.2)


def test_forged_figures_are_scored(tissues, tmp_path):
    for number, panel in enumerate(tissues[:5]):
        PIL.Image.fromarray(cv2.resize(panel, (320, 320), interpolation=cv2.INTER_CUBIC)).save(
            tmp_path / f"{number}.png"
        )
    dataset = fz.forge(tmp_path, tmp_path / "set", forger="figures", options={"count": 4, "panels": 4}, threads=1)
    row = fz.compare("reuse", dataset, jobs=1).row("reuse")
    assert row.forged["found"] >= 3 and row.authentic["not-found"] == 4 and row.metrics["pixel_f1"].value > 0.65


def test_real_duplications_are_found(data):
    assert [reuse(path).status for path in sorted((data / "figures/real").glob("*.png"))] == ["found"] * 2


def test_two_boxes_around_the_same_pixels_are_not_reuse(tissues, figure, monkeypatch):
    page, [(x, y, width, height)] = figure(tissues[:1], 1)
    boxes = (x, y, width - 50, height), (x + 60, y, width - 60, height)
    monkeypatch.setattr("fz_copymove.reuse.pieces.mended_panels", lambda *_: [Panel(box, "photo") for box in boxes])
    result = reuse(page)
    assert (result.status, result.details["panels"], kinds(result)) == ("not-found", 2, [])


def test_a_grid_of_hairlines_is_cut_into_its_cells(tissues):
    page = np.full((400, 400, 3), 255, np.uint8)
    page[40:360, 40:360] = 255 - (255 - np.vstack([np.hstack(tissues[:2]), np.hstack(tissues[2:4])])) // 3
    for at in (39, 199, 359):
        page[at : at + 2, 39:361] = page[39:361, at : at + 2] = 30
    cells = mended_panels(page, [Panel((39, 39, 240, 322), "photo")])  # as the network cuts a pale grid short
    assert sorted(one.box for one in cells) == [
        pytest.approx((x, y, 160, 160), abs=4) for x in (40, 200) for y in (40, 200)
    ]


def test_its_accuracy_on_a_sample_of_published_figures(data):
    """These were in view during tuning. The limits leave room for one slip."""
    folder = data / "figures/planted"
    truth = json.loads((folder / "truth.json").read_text())
    planted, authentic = (sorted(name for name in truth if bool(truth[name]["pair"]) == wanted) for wanted in (1, 0))
    hits = [{0, 1} in map(set, joined(reuse(folder / name), truth[name]["pair"])) for name in planted[::12]]
    assert np.mean(hits) > 0.8
    assert sum(reuse(folder / name).status == "found" for name in authentic[::12]) <= 1

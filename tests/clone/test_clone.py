import subprocess
import sys
from importlib import resources

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.clone.helpers import clone, f1, jpeg

import fz

SOURCE, TARGET = (270, 290), (430, 110)


def test_it_comes_first_for_pictures_and_examines_the_whole_of_an_untouched_one(photograph):
    result = fz.detect(photograph)[0]
    assert (result.method, result.status) == ("clone", "not-found")
    assert [(area.box, area.kind) for area in result.areas if area.examined] == [((0, 0, 560, 420), "photograph")]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ({}, "moved 160 px left and 180 px down"),
        ({"angle": 31, "scale": 1.2}, "rotated 31° anticlockwise, scaled 1.2"),
        ({"angle": -140}, "rotated 140° clockwise"),
        ({"scale": 0.5}, "scaled"),
        ({"scale": 2}, "scaled"),
        ({"mirrored": True}, "mirrored"),
        ({"mirrored": True, "angle": 180}, "mirrored top to bottom"),
        ({"gain": 0.75, "offset": 40}, "contrast"),
    ],
)
def test_it_finds_outlines_and_describes_a_copy(photograph, paste, edit, words):
    forged, truth, matrix = paste(photograph, SOURCE, TARGET, 80, **edit)
    result = clone(forged)
    assert result.status == "found" and f1(result, truth) > 0.85
    (finding,) = result.findings
    assert words in finding.description
    source_first = finding.regions[0].box[1] > finding.regions[1].box[1]
    start, end = (SOURCE, TARGET) if source_first else (TARGET, SOURCE)
    assert np.array(finding.matrix) @ [*start, 1] == pytest.approx(end, abs=0.5)
    assert finding.regions[0].role in (("source", "either") if source_first else ("either",))
    assert finding.details["mirrored"] == (np.linalg.det(matrix[:, :2]) < 0)


def test_a_resampled_copy_is_told_from_its_source_and_a_plain_one_is_not(photograph, paste):
    turned, plain = (clone(paste(photograph, SOURCE, TARGET, 80, angle=angle)[0]) for angle in (25, 0))
    assert [region.role for region in turned.findings[0].regions] == ["source", "copy"]
    assert [region.role for region in plain.findings[0].regions] == ["either", "either"]


@pytest.mark.parametrize(
    "attack",
    [
        lambda pixels: jpeg(pixels, 50),
        lambda pixels: np.clip(pixels + np.random.default_rng(0).normal(0, 5, pixels.shape), 0, 255).astype(np.uint8),
        lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 1.5),
        lambda pixels: cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    ],
    ids=["jpeg", "noise", "blur", "halved"],
)
def test_it_survives_what_sharing_does(photograph, paste, attack):
    assert clone(attack(paste(photograph, SOURCE, (433, 111), 90, angle=12)[0])).status == "found"
    assert clone(attack(photograph)).status != "found"


def test_it_finds_the_copy_in_the_bundled_sample():
    result = clone(resources.files("fz_datasets") / "samples/cloned.png")
    assert result.status == "found" and result.findings[0].description == "rotated 38° anticlockwise"


def test_the_outline_reaches_the_seam_that_growth_stops_short_of(photograph, paste):
    forged, truth, _ = paste(photograph, SOURCE, TARGET, 80, angle=20)
    assert f1(clone(forged), truth) > 0.95


def test_in_a_pattern_only_a_large_match_is_more_than_a_doubt(photograph, paste, monkeypatch):
    monkeypatch.setattr("fz_copymove.clone.suspects.PATTERN_SEEDS", 0.5)
    monkeypatch.setattr("fz_copymove.clone.suspects.PATTERN_AGREEMENT", -1)
    small, large = (clone(paste(photograph, SOURCE, TARGET, side)[0]) for side in (40, 90))
    assert (small.status, large.status) == ("inconclusive", "found")


def test_it_finds_24_pixels(photograph, paste):
    forged, truth, _ = paste(photograph, SOURCE, TARGET, 24)
    assert f1(clone(forged), truth) > 0.8


def test_it_finds_a_copy_of_bare_sky(paste):
    sky = np.linspace(150, 170, 400)[:, None, None] + np.random.default_rng(1).normal(0, 1.2, (400, 520, 3))
    forged, truth, _ = paste(sky.round().astype(np.uint8), (100, 200), (371, 213), 60)
    assert f1(clone(forged), truth) > 0.9


def test_three_pastes_of_one_source_make_three_findings(photograph, paste):
    forged, truth = photograph, False
    for target in (TARGET, (100, 80), (90, 350)):
        forged, own, _ = paste(forged, SOURCE, target, 60)
        truth |= own
    result = clone(forged)
    assert len(result.findings) == 3 and f1(result, truth) > 0.9


def test_a_large_picture_is_reported_in_its_own_pixels(photograph, paste):
    large = cv2.resize(photograph, (2601, 1701), interpolation=cv2.INTER_CUBIC)
    forged, truth, _ = paste(large, (1250, 1170), (2001, 400), 200)
    result = clone(forged)
    assert result.details["reduction"] == 2 and f1(result, truth) > 0.9
    assert result.findings[0].description == "moved 751 px left and 770 px down"


def test_64_pixels_moved_by_an_odd_distance_are_found_in_a_camera_file_full_of_look_alikes(data):
    for path in (data / "large").iterdir():
        pixels = fz.read_image(path).pixels.copy()
        pixels[2501:2565, 1301:1365] = pixels[1400:1464, 2000:2064]
        result = clone(pixels)
        assert result.status == "found" and result.marked()[2533, 1333], path.name


def test_an_ignored_box_is_left_out(photograph, paste):
    forged = paste(photograph, SOURCE, TARGET, 80)[0]
    assert clone(forged, ignore=[(385, 65, 90, 90)]).status == "not-found"
    assert clone(forged, ignore=[(0, 0, 60, 60)]).status == "found"
    assert clone(forged, ignore=[(0, 0, 9999, 9999)]).status == "inconclusive"


def test_a_copy_inside_a_photograph_on_a_white_page_is_found(photograph, paste):
    page = np.pad(paste(photograph, SOURCE, TARGET, 80)[0], ((200, 200), (150, 150), (0, 0)), constant_values=255)
    assert clone(page).status == "found"


def test_more_sensitivity_turns_doubt_into_findings_and_leaves_scores_alone(photograph, paste):
    pictures = [
        jpeg(paste(photograph, SOURCE, TARGET, side, angle=9)[0], quality)
        for side in (24, 28, 34)
        for quality in (20, 30)
    ]
    low, high = ([clone(picture, sensitivity=value) for picture in pictures] for value in (0, 1))
    assert [result.score for result in low] == [result.score for result in high]
    strict, lenient = ({i for i, result in enumerate(results) if result.status == "found"} for results in (low, high))
    assert strict < lenient


@settings(max_examples=6)
@given(st.booleans(), st.booleans(), st.integers(0, 40), st.integers(0, 40))
def test_flipping_or_padding_moves_the_findings_with_the_picture(photograph, paste, flip_x, flip_y, left, top):
    def moved(array):
        flipped = array[:: -1 if flip_y else 1, :: -1 if flip_x else 1]
        return np.pad(flipped, [(top, 0), (left, 0), (0, 0)][: array.ndim])

    forged = paste(photograph, SOURCE, TARGET, 70, angle=20)[0]
    assert f1(clone(moved(forged)), moved(clone(forged).marked())) > 0.93


def test_it_runs_without_torch_or_scikit_learn():
    code = (
        "import sys, fz, skimage.data; assert fz.detect(skimage.data.coins())[0].status != 'failed'; "
        "assert not {'torch', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_no_real_scan_screenshot_or_camera_file_is_accused(data):
    for path in (path for folder in ("awkward", "overlaid", "large") for path in (data / folder).iterdir()):
        assert clone(path).status in ("not-found", "inconclusive"), path.name


@given(st.integers(0, 2**32), st.integers(14, 140), st.integers(14, 140), st.sampled_from([2, 4, 256]))
def test_odd_drawings_get_a_valid_answer(seed, height, width, levels):
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:height, :width]
    a, b, c = rng.uniform(-1, 1, 3)
    tile = rng.random(rng.integers(2, 30, 2))
    patterns = [
        np.sin(a * x + b * y) * np.sin(c * y),
        np.sin(c * np.hypot(x - width / 2, y - height / 2)),
        tile[y % tile.shape[0], x % tile.shape[1]],
        rng.random((height, width)) < 0.003,
        np.abs(x - width // 2) * a + y * b,
    ]
    drawing = cv2.normalize(patterns[seed % len(patterns)].astype(float), None, 0, levels - 1, cv2.NORM_MINMAX)
    result = clone(drawing.round().astype(np.uint8) * np.uint8(255 // (levels - 1)))
    assert result.status != "failed", result.reason

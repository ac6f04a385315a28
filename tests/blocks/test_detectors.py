"""The five methods as a user meets them."""

import importlib
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st

import fz
from fz_copymove.blocks import arrays, matching, pipeline, plugin, verifying

SPECS = {spec.name: spec for spec in plugin.fz_methods()}
AS_PUBLISHED = {"verify": False, "interleave": False, "nearest_only": False, "min_contrast": 0}
every_method = pytest.mark.parametrize("method", SPECS)


def detect(picture, method="dct-kpca", *, threads=1, **options):
    (result,) = fz.detect(picture, method, options=options, threads=threads, device="cpu")
    assert result.status != "failed", result.reason
    return result


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def jpeg(picture, quality):
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_UNCHANGED)


def noisy(picture, sigma):
    return np.rint(picture + np.random.default_rng(1).normal(0, sigma, picture.shape)).clip(0, 255).astype(np.uint8)


def innocent_pictures():
    y, x = np.mgrid[:200, :260]
    sky = 120 + y / 5 + 12 * np.sin(x / 70)
    return {
        "blank": np.full((200, 260), 255, np.uint8),
        "ramp": sky.astype(np.uint8),
        "sky": noisy(sky, 1),
        "coarse jpeg": jpeg(noisy(sky, 4), 20),
        "fine jpeg": jpeg(noisy(sky, 2), 75),
        "horizon": noisy(np.where(y > 90, 60, 200), 1),
        "slanted edge": cv2.GaussianBlur(np.where(3 * y > x + 150, 60, 200).astype(np.uint8), (0, 0), 1),
        "noise": noisy(np.full((200, 260), 128), 50),
    }


@every_method
def test_reports_each_of_several_clones(method, texture, paste):
    forged, mask = paste(texture(), (10, 12, 111, 23, 40), (150, 80, 31, 110, 32))
    result = detect(forged, method)
    findings = {finding.description: (number, finding) for number, finding in enumerate(result.findings, 1)}
    assert set(findings) == {"shifted 101 px right and 11 px down", "shifted 119 px left and 30 px down"}
    number, finding = findings["shifted 101 px right and 11 px down"]
    assert finding.regions == (fz.Region((10, 12, 40, 40), "either"), fz.Region((111, 23, 40, 40), "either"))
    assert finding.matrix == ((1, 0, 101), (0, 1, 11))
    assert result.labels[0][30, 30] == result.labels[0][40, 130] == number
    assert iou(result.marked(), mask) > 0.99


def test_a_source_pasted_twice_is_marked_in_all_three_places(texture, paste):
    forged, mask = paste(texture(), (10, 12, 111, 23, 32), (10, 12, 60, 100, 32))
    result = detect(forged)
    assert len(result.findings) == 2
    assert iou(result.marked(), mask) > 0.99


@every_method
@pytest.mark.parametrize(
    "attack", [lambda p: cv2.GaussianBlur(p, (5, 5), 2), lambda p: noisy(p, 3), lambda p: jpeg(p, 80)]
)
def test_survives_blur_noise_and_jpeg(method, attack, paste):
    forged, mask = paste(skimage.data.camera()[60:260, 150:400], (40, 50, 181, 13, 48))
    assert iou(detect(attack(forged), method).marked(), mask) > 0.8


@every_method
@pytest.mark.parametrize(("name", "picture"), innocent_pictures().items(), ids=lambda value: str(value)[:12])
def test_does_not_cry_wolf(method, name, picture):
    assert detect(picture, method).status == "not-found"


@every_method
def test_text_and_patterns_are_inconclusive_and_take_bounded_work(method, monkeypatch):
    page = np.full((240, 420), 255, np.uint8)
    for line in range(8):
        words = np.random.default_rng(line).permutation(["copy", "move", "block", "match", "shift", "vote"])
        cv2.putText(page, " ".join(words), (5, 25 + 29 * line), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 0, 1, cv2.LINE_AA)
    board = (np.indices((240, 420)) // 10).sum(0) % 2 * 255
    traced, trace = [], verifying.trace
    monkeypatch.setattr(verifying, "trace", lambda *args, **kw: traced.append(args) or trace(*args, **kw))
    for picture in (page, board.astype(np.uint8)):
        result = detect(picture, method)
        assert result.status == "inconclusive"
        assert result.score < 0.5
    assert len(traced) < 50


def test_a_stamp_used_many_times_is_still_shown(texture, paste):
    forged, mask = paste(texture(), *((5, 5, x, y, 28) for x in (50, 101, 155) for y in (9, 62, 117)))
    result = detect(forged)
    assert result.status != "not-found"
    assert (result.marked() & mask).sum() > mask.sum() / 2


def test_score_falls_with_noise_and_is_graded_below_the_threshold(texture, paste):
    forged, _ = paste(texture(), (10, 12, 111, 23, 48))
    results = [detect(noisy(forged, sigma), threshold=20) for sigma in (0, 8, 20)] + [detect(texture())]
    scores = [result.score for result in results]
    assert scores == sorted(scores, reverse=True)
    assert 0 < scores[-1] < 0.5 < scores[1]


@every_method
def test_as_published_paints_the_matching_blocks(method, texture, paste):
    forged, mask = paste(texture(), (10, 12, 111, 23, 48))
    strict = {"dct-kpca": {"threshold": 0.01, "min_votes": 1}, "pca": {"rows": 3}, "fmt": {"step": 0.05}}
    result = detect(forged, method, **AS_PUBLISHED, **{"min_votes": 300} | strict.get(method, {}))
    assert [finding.matrix for finding in result.findings] == [((1, 0, 101), (0, 1, 11))]
    assert iou(result.marked(), mask) > 0.85  # a few stray blocks share the shift by chance


def test_kpca_for_each_block_finds_a_clone(texture, paste):
    forged, mask = paste(texture(80, 130), (6, 8, 81, 30, 40))
    assert iou(detect(noisy(forged, 1), per_block=True).marked(), mask) > 0.95


def test_as_published_kpca_flags_a_blank_wall():
    wall = noisy(np.full((100, 120), 200), 0.2)
    result = detect(wall, **AS_PUBLISHED, threshold=0.01, min_votes=1)
    assert result.marked().mean() > 0.5
    assert detect(wall).status == "not-found"


def test_too_many_pairs_are_refused(monkeypatch, texture):
    monkeypatch.setattr(matching, "MOST_PAIRS", 1000)
    (result,) = fz.detect(texture(), "pca", options=AS_PUBLISHED)
    assert result.status == "failed"
    assert "nearest_only" in result.reason


@every_method
def test_every_backend_finds_the_same(method, on, texture, paste):
    forged = noisy(paste(texture(100, 130), (6, 8, 81, 50, 40))[0], 2)
    spec = SPECS[method]
    fit = importlib.import_module(spec.run.partition(":")[0]).fit
    for options in (spec.options(), spec.options(verify=False, min_votes=40)):
        expected, found = (pipeline.analyse(forged, fit, options, 0, backend) for backend in (arrays.NUMPY, on))
        assert found.status == expected.status == "found"
        assert iou(found.labels > 0, expected.labels > 0) >= 0.99


def test_threads_change_nothing(texture, paste):
    forged = noisy(paste(texture(), (10, 12, 111, 23, 48))[0], 3)
    assert replace(detect(forged), seconds=0) == replace(detect(forged, threads=2), seconds=0)


@pytest.mark.parametrize(
    ("device", "pixels", "driver", "expected"),
    [
        ("cuda", 1, 1, "cuda"),
        ("auto", 12e6, 1, "cuda"),
        ("auto", 1e6, 1, "cpu"),
        ("auto", 12e6, 0, "cpu"),
        ("cpu", 12e6, 1, "cpu"),
    ],
)
def test_a_gpu_is_used_only_where_it_pays(monkeypatch, device, pixels, driver, expected):
    monkeypatch.setattr(fz.Runtime, "torch_device", lambda self: "cuda")
    monkeypatch.setattr(arrays.shutil, "which", lambda name: driver)
    assert arrays.choose_backend(fz.Runtime(device), pixels).device == expected


def test_the_cpu_path_imports_neither_torch_nor_scipy():
    code = (
        "import sys, fz, numpy\n"
        f"results = fz.detect(numpy.random.default_rng(0).random((80, 80)), {list(SPECS)})\n"
        "print({result.status for result in results}, {'torch', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "{'not-found'} set()"


@every_method
@given(height=st.integers(1, 70), width=st.integers(1, 70), levels=st.sampled_from([1, 2, 256]), verify=st.booleans())
def test_any_small_picture_gets_an_answer(method, height, width, levels, verify):
    picture = np.random.default_rng(0).integers(levels, size=(height, width), dtype=np.uint8)
    result = detect(picture, method, verify=verify)
    if min(height, width) < result.options["block"]:
        assert result.status == "inconclusive"
        assert "too small" in result.reason


def test_a_huge_picture_is_refused(monkeypatch, texture):
    monkeypatch.setattr(pipeline, "MOST_PIXELS", 30_000)
    assert detect(texture()).status == "inconclusive"


@given(turns=st.integers(0, 3), flip=st.booleans(), pad=st.integers(0, 9), x=st.integers(60, 90), y=st.integers(0, 50))
def test_findings_move_with_the_picture(texture, paste, turns, flip, pad, x, y):
    def move(array):
        return np.pad(np.rot90(array[::-1] if flip else array, turns), (pad, 0))

    forged, mask = paste(texture(80, 120), (0, 20, x, y, 30))
    assert iou(detect(move(forged)).marked(), move(mask)) > 0.97


def test_impossible_options_are_refused():
    with pytest.raises(fz.UsageError, match="only 64 coefficients"):
        fz.detect(np.zeros((50, 50)), "dct-huang", options={"coefficients": 65})


def test_real_forgeries_and_photographs(data):
    for file in sorted((data / "images/grip/forged").iterdir())[:3]:
        truth = fz.read_image(file.parent.parent / "masks" / file.name).grey > 127
        assert iou(detect(file).marked(), truth) > 0.85
    for file in sorted((data / "images/gb82/authentic").iterdir())[:4]:
        assert detect(file).status == "not-found"

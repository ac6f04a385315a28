import hashlib
import json
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fz

BLACK = np.zeros((30, 40), np.uint8)
SPOTTED = BLACK.copy()
SPOTTED[5:10, 20:32] = 255


@dataclass(frozen=True)
class Options:
    level: int = fz.option(128, "Grey level.", minimum=0, maximum=255)
    mode: Literal["above", "below"] = "above"
    sizes: tuple[float, ...] = ()
    strict: bool = False


BRIGHT = fz.Method("bright", lambda image, options, runtime: image.grey > options.level, options=Options)


def returning(answer):
    return fz.detect(BLACK, fz.Method("fixed", lambda *_: answer))[0]


def save_pages(path, pages, **options):
    first, *rest = map(Image.fromarray, pages)
    first.save(path, save_all=True, append_images=rest, **options)
    return path


def test_a_result_records_what_ran_on_which_bytes(tmp_path):
    Image.fromarray(SPOTTED).save(tmp_path / "spot.png")
    (result,) = fz.detect(tmp_path / "spot.png", BRIGHT, options={"level": "200", "sizes": "1,2.5", "strict": "true"})
    assert result.sha256 == hashlib.sha256((tmp_path / "spot.png").read_bytes()).hexdigest()
    assert result.options == {"level": 200, "mode": "above", "sizes": [1, 2.5], "strict": True}
    assert result.findings[0].regions == (fz.Region((20, 5, 12, 5), "altered"),)
    assert np.array_equal(result.marked(), SPOTTED > 0)


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"method": "dct-kcpa"}, "Did you mean 'dct-kpca'"),
        ({"options": {"levle": 3}}, "Did you mean 'level'"),
        ({"options": {"level": 300}}, "the most is 255"),
        ({"options": {"level": "high"}}, "'level' cannot be 'high'"),
        ({"options": {"mode": "beside"}}, "'mode' cannot be"),
        ({"options": {"other.level": 1}}, "other"),
        ({"device": "tpu"}, "Unknown device"),
        ({"start": 5, "end": 2}, "end must come after"),
    ],
)
def test_a_wrong_request_is_explained(request_, words):
    with pytest.raises(fz.UsageError, match=words):
        fz.detect(BLACK, **{"method": BRIGHT} | request_)


def test_an_option_for_one_method_wins_over_one_for_all():
    other = fz.Method("other", BRIGHT.run, options=Options)
    results = fz.detect(BLACK, [BRIGHT, other], options={"other.level": 9, "level": 7})
    assert [result.options["level"] for result in results] == [7, 9]


def test_a_method_for_other_media_is_skipped_and_one_that_raises_fails_alone():
    methods = [fz.Method("clips", print, media="video"), fz.Method("broken", lambda *_: 1 / 0), BRIGHT]
    results = fz.detect(SPOTTED, methods)
    assert [result.status for result in results] == ["skipped", "failed", "found"]
    assert "ZeroDivisionError" in results[1].reason


@pytest.mark.parametrize(
    "answer",
    [
        None,
        np.zeros((3, 3), bool),
        fz.Detection("found", 1),
        fz.Detection("inconclusive"),
        fz.Detection("not-found", float("nan")),
        fz.Detection("not-found", 2),
        fz.Detection("authentic"),
        fz.Detection("found", 1, (fz.Finding(1, (fz.Region((35, 0, 10, 10)),)),)),
        fz.Detection("not-found", details={"thing": object()}),
    ],
)
def test_an_answer_that_breaks_the_contract_is_a_failure(answer):
    result = returning(answer)
    assert result.status == "failed" and result.reason.startswith("The detector returned")


def test_every_page_is_analysed(tmp_path):
    (result,) = fz.detect(save_pages(tmp_path / "pages.tif", [BLACK, BLACK.T, SPOTTED]), BRIGHT)
    assert [finding.regions[0].page for finding in result.findings] == [2]
    assert result.marked(1).shape == (40, 30) and not result.marked(1).any() and result.marked(2).any()


def test_pages_that_were_not_analysed_are_named(tmp_path):
    (result,) = fz.detect(save_pages(tmp_path / "book.tif", [BLACK] * 203), BRIGHT)
    assert result.status == "inconclusive" and "3 of its pictures were not analysed, from page 201" in result.reason


@given(st.floats(0.1, 0.9), st.sampled_from([None, "tiff_lzw"]))
def test_a_file_cut_between_pages_is_never_cleared(tmp_path_factory, share, compression):
    path = save_pages(tmp_path_factory.mktemp("cut") / "pages.tif", [BLACK] * 5, compression=compression)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert fz.detect(path, BRIGHT)[0].status in ("inconclusive", "failed")


boxes = st.tuples(st.integers(0, 19), st.integers(0, 14), st.integers(1, 20), st.integers(1, 15))
regions = st.builds(fz.Region, boxes, st.sampled_from(["source", "copy", "either", "altered"]))
findings = st.builds(fz.Finding, st.floats(0, 1), st.lists(regions, min_size=1, max_size=3).map(tuple), st.text())


@given(st.lists(findings, min_size=1, max_size=3), st.floats(0, 1, width=32))
def test_results_survive_json(found, score):
    result = returning(fz.Detection("found", np.float32(score), tuple(found), details={"counts": np.arange(2)}))
    assert result.findings == tuple(found)
    assert fz.Result.from_json(result.to_json()) == result


def test_a_result_from_a_newer_format_is_refused():
    with pytest.raises(fz.UsageError, match="Upgrade"):
        fz.Result.from_json(json.dumps(fz.detect(BLACK, BRIGHT)[0].to_dict() | {"schema": 2}))

"""What earlier releases stored still opens whole.

0.1.0.zip holds noise pictures, a drawn clip, and what fz 0.1.0 wrote of them in /srv/work:

    fz detect evidence/plain.png -m pca --timeout 0.001 --seed 1 --out timed-out
    fz detect evidence -m pca --out case
    fz detect evidence/changed.png -m pca --out case        # after that file was replaced
    fz forge evidence/cloned.png --out pictures --count 1 --set min_size=24 --set max_size=24
    fz forge yard.mp4 --out clips --count 3 --kind still --set frames=16
    fz compare --methods pca --dataset pictures --out comparison
    fz train spam-ensemble clips --out weights --set learners=3
"""

import json
import shutil
from pathlib import Path

import pytest

import fz
from fz.cli import main


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("0.1.0.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)


def command(words):
    with pytest.raises(SystemExit) as stop:
        main(words.split())
    return stop.value.code


def lines(path):
    return [fz.Result.from_json(line) for line in Path(path).read_text().splitlines()]


def test_a_case_gets_back_the_files_that_its_last_report_had_dropped():
    assert len(lines("case/results.jsonl")) == 1
    assert command("report case") == 0
    results = {Path(result.path).name: result for result in lines("case/results.jsonl")}
    statuses = {"broken.jpg": "failed", "changed.png": "not-found", "cloned.png": "found", "plain.png": "not-found"}
    assert {name: result.status for name, result in results.items()} == statuses
    assert Path(results["cloned.png"].outputs["overlay"]).is_file()
    [earlier] = lines("case/superseded.jsonl")
    assert earlier.superseded and earlier.media["sizes"] == [[128, 96]] != results["changed.png"].media["sizes"]
    assert Path("case/report.html").read_text().count("<img") == 6


def test_a_case_grows_and_knows_its_files_in_their_new_place():
    assert command("detect evidence/cloned.png -m dct-kpca --out case -j 1") == 0
    results = lines("case/results.jsonl")
    assert [(one.path, one.method) for one in results[3:]] == [("evidence/cloned.png", m) for m in ("pca", "dct-kpca")]


def test_a_file_that_timed_out_keeps_its_name():
    for _ in range(2):
        assert command("report timed-out") == 0
        [result] = lines("timed-out/results.jsonl")
        assert result.path == "evidence/plain.png" and "timeout" in result.reason


def test_a_comparison_is_kept_beside_a_case_and_can_be_run_again():
    page, before = Path("comparison/report.html").read_bytes(), json.loads(Path("comparison/summary.json").read_text())
    assert command("detect evidence/plain.png -m pca --out comparison -j 1") == 0
    assert Path("comparison/report.html").read_bytes() == page and Path("comparison/case.html").is_file()
    [row] = fz.compare("pca", "pictures", out="comparison", jobs=1).to_dict()["rows"]
    assert (row["forged"], row["authentic"]) == (before["rows"][0]["forged"], before["rows"][0]["authentic"])


def test_forged_sets_open_and_can_be_replaced():
    pictures, clips = fz.load_dataset("pictures"), fz.load_dataset("clips")
    assert {sample.scene for sample in pictures.samples} == {"cloned"} and fz.read_truth(pictures.samples[0]).any()
    for forged, _ in clips.twins():
        masks = fz.read_frame_masks(forged)
        assert masks.shape == (16, 48, 64) and masks[forged.spans[0][0]].any()
    assert len(clips.twins()) == 3
    assert len(fz.forge("evidence/cloned.png", "pictures", options={"count": 2, "max_size": 32}).samples) == 3


def test_weights_give_results_and_are_not_replaced_unasked():
    weights = fz.load_weights("weights", "spam-ensemble")
    [result] = fz.detect("clips/00000_forged.mp4", "spam-ensemble", options={"weights": "weights"})
    assert result.details["weights_sha256"] == weights.sha256
    with pytest.raises(fz.UsageError, match="--replace"):
        fz.train("spam-ensemble", "clips", "weights")
    assert fz.load_weights("weights", "spam-ensemble").sha256 == weights.sha256

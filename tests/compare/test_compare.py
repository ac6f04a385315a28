import contextlib
import csv
import json
import os
from dataclasses import make_dataclass, replace

import numpy as np
import pytest
from rich.console import Console

import fz
from fz.lab.compare.tables import terminal


def values(row):
    return {name: estimate.value for name, estimate in row.metrics.items() if name != "seconds"}


def shown(comparison, width):
    console = Console(width=width, color_system=None)
    with console.capture() as capture:
        console.print(*terminal(comparison, width))
    return capture.get()


def work_done(*args, stop_after=None, **kwargs):
    """How many analyses a comparison had to run."""
    done = []

    def advance():
        done.append(1)
        if len(done) == stop_after:
            raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt):
        fz.compare(*args, **kwargs, jobs=1, progress=lambda total: contextlib.nullcontext(advance))
    return len(done)


def test_figures_match_a_count_by_hand(folder, white, blind):
    comparison = fz.compare([white, blind], folder, jobs=1)
    files = {"precision": 3 / 4, "recall": 3 / 4, "tpr": 3 / 4, "f1": 3 / 4, "fpr": 1 / 4, "auc": 3 / 4}
    pixels = {"pixel_tpr": 2.5 / 4, "pixel_f1": 2.5 / 4, "pixel_fpr": 128 / 3840 / 4, "pixel_fdr": 0.5 / 3}
    assert values(comparison.row("white")) == pytest.approx(files | pixels)
    assert comparison.row("blind").metrics["precision"].value is None
    assert {"fpr", "pixel_fpr"} == set(comparison.row("blind").best) - {"seconds"}
    for width in (40, 60, 120):
        text = shown(comparison, width)
        assert all(part in text for part in ("0.750*", "0.30–0.95", "3/4", "undefined"))
        assert "…" not in text


def test_bad_files_and_masks_are_counted_and_named(folder, save, white):
    (folder / "forged/f0.png").write_bytes(b"")
    (folder / "masks/f3.png").unlink()
    save(folder / "masks/f2.png", np.eye(9, dtype=bool))
    comparison = fz.compare(white, folder, attacks="jpeg=90", jobs=1)
    for row in comparison.rows:
        assert row.forged == {"found": 2, "not-found": 1, "inconclusive": 0, "failed": 1}
        assert (row.metrics["recall"].value, row.metrics["pixel_f1"].n, row.metrics["pixel_f1"].value) == (0.5, 2, 0.5)
    text = shown(comparison, 300)
    assert all(part in text for part in ("f0.png: failed (white)", "f3.png' has no mask", "'f2.png' is 9×9, not 64×64"))


def test_crashes_and_doubts_win_nothing_and_cost_no_other_method(folder, white):
    def doubt(image, options, runtime):
        return fz.Detection("inconclusive", 0.5, (fz.Finding(0.5, (fz.Region((8, 8, 16, 16)),)),), "Unsure.")

    crash = fz.Method("crash", lambda *_: os._exit(1))
    two = fz.Dataset("two", "image", fz.load_dataset(folder).samples[::4])
    crashed, doubted, found = fz.compare([crash, fz.Method("doubt", doubt), white], two, jobs=1).rows
    assert (crashed.failed, crashed.best, crashed.metrics["pixel_f1"].value) == (2, (), 0)
    assert (doubted.forged["inconclusive"], doubted.metrics["pixel_tpr"].value, doubted.metrics["fpr"].value) == (
        1,
        0,
        0,
    )
    assert (found.failed, found.metrics["pixel_f1"].value) == (0, 1)


def test_attacks_reach_authentic_pictures_and_repeat_for_any_number_of_jobs(folder):
    grain = fz.Method("grain", lambda image, *_: np.full(image.grey.shape, min(1, image.grey[32:].std() / 100)))
    one, two = (fz.compare(grain, folder, attacks=["noise=10,20"], jobs=jobs) for jobs in (1, 2))
    assert [outcome.score for outcome in one.outcomes] == [outcome.score for outcome in two.outcomes]
    clean, strong, mild = (outcome.score for outcome in one.outcomes if outcome.path.endswith("a3.png"))
    assert clean == 0 < mild < strong


def test_a_run_resumes_and_repeats_only_what_changed(folder, tmp_path, save, white):
    weights = tmp_path / "weights"
    weights.write_text("1")
    method = replace(white, options=make_dataclass("Options", [("weights", str, "")], frozen=True))
    out = {"out": tmp_path / "out", "options": {"weights": weights}}
    assert work_done(method, folder, **out, stop_after=3) == 3
    assert work_done(method, folder, **out) == 5
    save(folder / "authentic/a1.png", np.eye(64, dtype=bool))
    save(folder / "masks/f1.png", np.eye(64, dtype=bool))
    moved = folder.rename(tmp_path / "moved")
    assert work_done(method, moved, **out) == 2
    assert work_done(replace(method, version="2"), moved, **out) == 8
    weights.write_text("2")
    assert work_done(method, moved, **out) == 8


def test_out_holds_tables_and_plots_in_which_names_stay_text(folder, tmp_path, white):
    (folder / "forged/<b>[x]|.png").write_bytes(b"")
    out, method = tmp_path / "out", replace(white, name="=$\\x$<i>")
    comparison = fz.compare(method, folder, attacks="jpeg=90,70", out=out, jobs=1)
    rows = list(csv.DictReader((out / "files.csv").read_text().splitlines()))
    assert len(rows) == len(json.loads((out / "files.json").read_text())["outcomes"]) == 27
    assert {row["method"] for row in rows} == {"'=$\\x$<i>"}
    assert json.loads((out / "summary.json").read_text())["rows"][1]["attack"] == "jpeg=90"
    assert r"\<b\>\[x\]\|.png" in (out / "summary.md").read_text()
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;[x]|.png" in page
    assert "$<i>" not in page
    assert all(fz.read_image(out / name).grey.std() > 5 for name in ("roc.png", "robustness.png"))
    assert fz.compare(method, folder, out=out, jobs=1).rows[0] == comparison.rows[0]
    assert not (out / "robustness.png").exists()


def test_a_users_file_in_out_is_kept(folder, white):
    (folder / "summary.md").write_text("mine")
    with pytest.raises(fz.UsageError, match=r"summary\.md"):
        fz.compare(white, folder, out=folder)
    assert (folder / "summary.md").read_text() == "mine"


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"attacks": "jpg=70"}, "Did you mean 'jpeg'"),
        ({"attacks": "jpeg"}, "jpeg=LEVEL"),
        ({"attacks": "blur=nan"}, "blur=LEVEL"),
        ({"attacks": "jpeg=70,101"}, "not 101"),
        ({"attacks": "blur=0"}, "above 0"),
        ({"dataset": "nowhere"}, "no folder or data set 'nowhere'"),
        ({"methods": fz.Method("clips", print, media="video")}, "analyses videos"),
    ],
)
def test_a_wrong_request_is_refused_before_anything_is_written(folder, tmp_path, white, request_, message):
    with pytest.raises(fz.UsageError, match=message):
        fz.compare(**{"methods": white, "dataset": folder} | request_, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()

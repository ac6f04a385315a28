"""A case folder grows, survives a move, and serves one run at a time."""

import csv
import json
import shutil
import signal

import pytest


def stored(folder, name="results.jsonl"):
    return [json.loads(line) for line in (folder / name).read_text().splitlines()]


def table(folder):
    with (folder / "results.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_a_second_run_adds_to_the_first_and_each_file_has_one_rank(fz):
    fz.picture("a.png", "FIND")
    fz.picture("b.png", "DOUBT")
    fz.json("a.png", "--out", "case")
    run = fz.json("b.png", "a.png", "--out", "case", "-j", 1, method="bright")
    assert [(line["path"], line["method"]) for line in stored(fz.folder / "case")] == [
        ("b.png", "bright"),
        ("a.png", "obey"),
        ("a.png", "bright"),
    ]
    rows = [(row["rank"], row["path"], row["verdict"]) for row in table(fz.folder / "case")]
    assert rows == [("1", "a.png", "found"), ("1", "a.png", "found"), ("2", "b.png", "not-found")]
    assert (fz.folder / "case/report.html").read_text().count("<article") == len(run.by_path) == 2


def test_superseded_results_are_kept_and_marked(fz):
    def notes(name):
        return [(line["options"]["note"], line["status"], line["superseded"]) for line in stored(case, name)]

    case = fz.folder / "case"
    fz.picture("a.png", "FIND")
    for note in ("one", "two", "one"):
        fz.json("a.png", "--out", "case", "--set", f"note={note}")
    assert (notes("results.jsonl"), notes("superseded.jsonl")) == ([("one", "found", False)], [("two", "found", True)])
    assert len(fz.calls()) == 2
    fz.picture("a.png", "NOTHING")
    fz.json("a.png", "--out", "case", method="bright")
    assert [line["method"] for line in stored(case)] == ["bright"] and len(notes("superseded.jsonl")) == 2
    assert "content was another then" in (case / "report.html").read_text()


def test_neither_a_failure_nor_another_stretch_supersedes_an_answer(fz):
    fz.picture("a.png", "FIND").rename(fz.folder / "gone.png")
    fz.clip("clip.mp4")
    fz.json("gone.png", "--out", "case")
    (fz.folder / "gone.png").unlink()
    fz.json("gone.png", "--out", "case")
    for stretch in (["--end", 0.8], ["--start", 0.8]):
        fz.json("clip.mp4", *stretch, "--out", "case", method="flashes")
    assert [line["status"] for line in stored(fz.folder / "case")] == ["found", "failed", "not-found", "found"]


@pytest.mark.parametrize("move", ["the case", "both", "a copy of both"])
def test_a_case_still_works_after_a_move(fz, move):
    fz.picture("old/in/a.png", "FIND")
    fz.picture("old/in/b.png")
    home = fz.folder
    fz.folder = home / "old"
    fz.json("in", "--out", "case")
    if move == "the case":
        case = (home / "old/case").rename(home / "elsewhere")
    else:
        (shutil.move if move == "both" else shutil.copytree)(home / "old", home / "new")
        fz.folder, case = home / "new", home / "new/case"
    assert all((case / row["mask"]).is_file() for row in table(case))
    assert "2 taken from an earlier run" in fz.json("in", "--out", case).err
    assert [line["mask"].startswith(str(case)) for line in stored(case)] == [True, True]


def test_equal_paths_from_two_folders_are_two_files(fz):
    home = fz.folder
    for folder, order in (("x", "FIND"), ("y", "NOTHING")):
        fz.folder = home / folder
        fz.picture("a.png", order)
        fz.json("a.png", "--out", home / "case")
    assert [line["path"] for line in stored(home / "case")] == [str(home / "x/a.png"), str(home / "y/a.png")]


def test_a_second_run_at_once_is_refused_before_any_work(fz):
    fz.picture("a.png", "HANG")
    fz.picture("b.png")
    with fz.start("detect", "a.png", "-m", "obey", "--out", "case") as first:
        fz.wait_until(fz.calls)
        second = fz.json("b.png", "--out", "case")
        first.kill()
    assert second.returncode == 2 and "Another run" in second.err and len(fz.calls()) == 1
    assert fz.json("b.png", "--out", "case").returncode == 0


def test_detect_and_compare_keep_each_others_report(fz):
    fz.picture("set/forged/a.png", "FIND")
    for _ in range(2):
        fz.json("set", "--out", "both")
        assert "comparison.html" in fz("compare", "--methods", "obey", "--dataset", "set", "--out", "both").err
    pages = [(fz.folder / "both" / name).read_text() for name in ("report.html", "comparison.html")]
    assert "Detection report" in pages[0] and "Comparison of methods" in pages[1]


def test_every_file_that_is_passed_over_is_named(fz):
    fz.picture("in/a.png")
    for number in range(8):
        (fz.folder / f"in/<note {number}>.txt").write_text("words")
    assert "in/<note 4>.txt, and 3 more." in fz("detect", "in", "-m", "obey", "--out", "case").out
    assert fz("report", "case").returncode == 0
    assert (fz.folder / "case/report.html").read_text().count("&lt;note ") == 8


def test_a_plugin_can_add_a_reader(fz):
    sheet = fz.picture("inner.png", "FIND").read_bytes()
    (fz.folder / "in").mkdir()
    (fz.folder / "in/album").write_bytes(b"ALBUM" + b"NEXT".join([fz.picture("b.png").read_bytes(), b"torn", sheet]))
    [line] = fz.json("in", "--out", "case").lines
    assert (line["status"], line["findings"][0]["regions"][0]["page"]) == ("found", 2)
    assert line["reason"].startswith("Sheet 2: The picture is damaged") and "overlay-page-2" in line["outputs"]


def test_ctrl_c_while_fz_starts_prints_no_traceback(fz):
    (fz.folder / "numpy.py").write_text("import os, signal, time\nos.kill(os.getpid(), signal.SIGINT)\ntime.sleep(9)")
    restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}  # CI may ignore it
    run = fz("methods", **restore)
    assert (run.returncode, run.err) == (130, "")

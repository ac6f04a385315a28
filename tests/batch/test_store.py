import os
import tempfile
from dataclasses import make_dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fz
from fz.batch.inputs import find_inputs
from fz.runner.plan import make_plan
from fz.store.fingerprint import fingerprint
from fz.store.folder import OutputFolder
from fz.store.journal import Journal


@pytest.fixture
def unprivileged():
    """A folder of a user for whom permissions count, as they do not for root."""
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            yield Path(folder)
    finally:
        os.seteuid(user)


@given(st.integers(0, 200))
def test_a_journal_cut_anywhere_keeps_its_whole_lines_and_goes_on(tmp_path_factory, size):
    path = tmp_path_factory.mktemp("journal") / "journal"
    values = {"a": ["\udcff", 1], "b": {"c": "\n"}, "d": 2.5}
    journal, ends = Journal(path), {}
    for key, value in values.items():
        journal.add(key, value)
        ends[key] = path.stat().st_size - 1
    path.write_bytes(path.read_bytes()[:size])
    Journal(path).add("later", 1)
    reopened = Journal(path)
    assert reopened.get("later") == 1
    assert all(reopened.get(key) == (value if ends[key] <= size else None) for key, value in values.items())


def test_a_newer_journal_is_refused(tmp_path):
    (tmp_path / "journal").write_text('{"version": 99, "key": "a", "value": 1}\n')
    with pytest.raises(fz.UsageError, match="newer fz"):
        Journal(tmp_path / "journal")


def test_only_fzs_own_files_are_replaced(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for content in ("one", ["t", "wo"]):
        with OutputFolder(tmp_path, ["a.csv"]) as folder:
            assert folder.write("a.csv", content).read_text() == "".join(content)
    (tmp_path / "a.csv").write_text("edited")
    (tmp_path / "link").symlink_to("nowhere")
    (tmp_path / "folder").mkdir()
    for name in ("notes.txt", "a.csv", "link", "folder"):
        with pytest.raises(fz.UsageError, match="is kept"):
            OutputFolder(tmp_path, [name])
        with OutputFolder(tmp_path) as folder:
            for attempt in (lambda n, own=folder: own.write(n, ""), folder.subfolder):
                with pytest.raises(fz.UsageError, match="is kept"):
                    attempt(name)
    assert (tmp_path / "a.csv").read_text() == "edited" and (tmp_path / "notes.txt").read_text() == "mine"


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    def pieces():
        yield "new"
        raise KeyboardInterrupt

    folder = OutputFolder(tmp_path)
    folder.write("a", "old")
    with pytest.raises(KeyboardInterrupt):
        folder.write("a", pieces())
    assert (tmp_path / "a").read_text() == "old" and not list(tmp_path.glob("*.partial"))


def test_a_read_only_folder_is_refused(unprivileged):
    (unprivileged / "out").mkdir(0o500)
    with pytest.raises(fz.UsageError, match="Permission denied"):
        OutputFolder(unprivileged / "out")


def test_the_walk_skips_loops_other_files_and_fzs_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    out = OutputFolder(tmp_path / "in")
    out.write("plot.png", b"")
    (out.subfolder("masks") / "mask.png").touch()
    for name in ("b.jpg", "Thumbs.db"):
        (out.path / name).touch()
    (out.path / "no-extension").write_bytes(b"\x89PNG")
    (out.path / "loop").symlink_to(tmp_path / "in")
    os.mkfifo(out.path / "pipe")
    inputs = find_inputs(["./in", "in", "in/masks"])
    assert (inputs.files, inputs.own) == (["./in/b.jpg", "./in/no-extension"], 4)
    assert "./in/Thumbs.db, ./in/pipe." in inputs.left_out()
    assert find_inputs(["in/masks/mask.png", "in/b.jpg"], out.path).files == ["in/b.jpg"]
    assert find_inputs(["in/masks/mask.png"]).files == ["in/masks/mask.png"]


def test_unreadable_files_and_folders_are_not_passed_over(unprivileged):
    (unprivileged / "locked").mkdir(0)
    (unprivileged / "secret").touch(0)
    inputs = find_inputs([str(unprivileged)])
    assert inputs.files == [str(unprivileged / "secret")]
    assert "Permission denied" in inputs.unlisted[str(unprivileged / "locked")]


def test_the_fingerprint_follows_code_and_weights_but_not_threads(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    code, weights = tmp_path / "edited_plugin.py", tmp_path / "model/weights"
    weights.parent.mkdir()
    code.write_text("# one")
    options = make_dataclass("Options", [("weights", str, str(weights.parent))])
    [step] = make_plan([fz.Method("edited", "edited_plugin:detect", options=options)]).steps
    seen = [fingerprint(step, fz.Runtime())]
    assert fingerprint(step, fz.Runtime(threads=4)) == seen[0]
    for file in (code, weights, weights):
        file.write_text("#" * 10 * len(seen))
        seen.append(fingerprint(step, fz.Runtime()))
    assert len({*seen, fingerprint(step, fz.Runtime(seed=1))}) == 5


def test_weights_are_told_apart_by_content_also_under_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    options = make_dataclass("Options", [("weights", str, "~/model")])
    [step] = make_plan([fz.Method("any", "json:loads", options=options)]).steps
    (tmp_path / "model").mkdir()
    seen = set()
    for value in (1.0, 2.0, 1.0):
        os.utime(fz.save_weights("~/model", "any", {"w": np.array([value])}, {}), (0, 0))
        seen.add(fingerprint(step, fz.Runtime()))
    assert len(seen) == 2


def test_wildcards_are_expanded_unless_they_name_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a[1].jpg", "a1.jpg", "b.png", "what?.png", "whats.png"):
        (tmp_path / name).touch()
    assert find_inputs(["*.jpg", "what?.png", "*.gif"]).files == ["a1.jpg", "a[1].jpg", "what?.png", "*.gif"]
    assert find_inputs(["a[1].*"]).files == ["a[1].jpg"]

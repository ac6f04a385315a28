"""`fz train` never mixes data in a folder, and never replaces weights unasked."""

from dataclasses import dataclass

import numpy as np
import pytest

import fz


@dataclass(frozen=True)
class Options:
    level: int = 1


def learn(dataset, out, options, runtime, report):
    if options.level < 0:
        raise fz.UsageError("No such level.")
    (out / "cache.json").write_text("{}")
    if options.level == 0:
        raise KeyboardInterrupt
    fz.save_weights(out, "toy", {"level": np.array([options.level])}, {})


TOY = fz.Method("toy", print, train=learn, train_options=Options)


@pytest.fixture
def train(tmp_path):
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.png").write_text(name)

    def run(data, level=1, out="weights", **more):
        fz.train(TOY, tmp_path / data, tmp_path / out, options={"level": level}, **more)
        return int(fz.load_weights(tmp_path / out, "toy").arrays["level"][0])

    return run


@pytest.mark.parametrize("out", ["weights", "one/weights", "one"])
def test_the_same_command_again_changes_nothing_and_another_needs_leave(train, out):
    said = []
    assert (train("one", out=out), train("one", out=out, report=said.append)) == (1, 1) and "already" in said[0]
    with pytest.raises(fz.UsageError, match="--replace"):
        train("one", 2, out)
    assert train("one", 2, out, replace=True) == 2


def test_other_data_is_refused_also_after_a_stopped_run(train, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train("one", 0)
    with pytest.raises(fz.UsageError, match="other data"):
        train("two", replace=True)
    (tmp_path / "one").rename(tmp_path / "moved")
    assert train("moved") == 1
    (tmp_path / "moved/b.png").touch()
    with pytest.raises(fz.UsageError, match="other data"):
        train("moved")


def test_a_run_that_was_refused_leaves_the_folder_free(train):
    with pytest.raises(fz.UsageError, match="No such level"):
        train("one", -1)
    assert train("two") == 1

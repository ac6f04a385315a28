import json
from dataclasses import make_dataclass, replace

import numpy as np
import pytest
from typer.testing import CliRunner

import fz
from fz.cli import build_app
from fz.plugin.registry import registry

Recipe = make_dataclass("Recipe", [("init", str, ""), ("minutes", float, 0), ("rate", float, 1)], frozen=True)


@pytest.fixture
def run(monkeypatch, white, blind):
    """The command line, with two methods installed and no others."""

    def train(dataset, out, options, runtime, report):
        (out / "weights").write_text(f"{dataset.name} {options} {runtime.seed}")

    entries = {key: entry for key, entry in registry().entries.items() if key[0] is not fz.Method}
    methods = replace(white, train=train, train_options=Recipe), blind
    monkeypatch.setattr(registry(), "entries", entries | {(fz.Method, one.name): (one, "test") for one in methods})
    return lambda *words: CliRunner().invoke(build_app(words[:1]), list(map(str, words)))


@pytest.mark.parametrize(
    ("before", "after", "methods"),
    [
        ([], [], "white blind"),
        (["--methods"], [], "white blind"),
        ([], ["--methods"], "white blind"),
        (["--methods", "blind, white"], [], "blind white"),
    ],
)
def test_methods_may_be_named_left_bare_or_left_out(run, folder, before, after, methods):
    result = run("compare", *before, "--dataset", folder, "--json", "--jobs", 1, *after)
    assert result.exit_code == 0
    assert [row["method"] for row in json.loads(result.stdout)["rows"]] == methods.split()


def test_compare_needs_no_data_and_leaves_nothing_behind(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "16 forged and 8 authentic images" in run("compare", "--methods", "blind", "--jobs", 1).stdout
    assert not any(tmp_path.iterdir())


def test_a_failed_file_gives_the_tables_and_exit_code_3(run, folder):
    (folder / "authentic/broken.jpg").write_text("no picture")
    result = run("compare", "--dataset", folder, "--jobs", 1)
    assert (result.exit_code, "Pixel level" in result.stdout) == (3, True)


def test_forge_passes_on_its_options(run, tmp_path, save):
    source = save(tmp_path / "noise.png", np.random.default_rng(0).integers(0, 256, (150, 150), np.uint8))
    words = ("--count", 3, "--kind", "square", "--kind", "mirrored", "--set", "max_size=24", "--seed", 5)
    assert "3 forged and 1 authentic image" in run("forge", source, "--out", tmp_path / "out", *words).stdout
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    assert [forgery["kind"] for forgery in manifest["forgeries"]] == ["square", "mirrored", "square"]
    assert (manifest["seed"], manifest["options"]["max_size"]) == (5, 24)
    assert "min_variance" in run("forge", "--help").stdout


def test_train_passes_on_its_options(run, folder, tmp_path):
    run(
        "train",
        "white",
        folder,
        "--out",
        tmp_path / "w",
        "--init",
        "old",
        "--minutes",
        2,
        "--set",
        "rate=3",
        "--seed",
        4,
    )
    assert (tmp_path / "w/weights").read_text() == "set Recipe(init='old', minutes=2.0, rate=3.0) 4"
    with pytest.raises(fz.UsageError, match="can be trained: white"):
        fz.train("blind", folder, tmp_path / "w")
    with pytest.raises(fz.UsageError, match="does not exist"):
        fz.train("white", tmp_path / "nowhere", tmp_path / "w")

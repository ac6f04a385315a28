"""`fz match` and `fz index`."""

import contextlib
import json
import resource
import shutil
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
import skimage.data

import fz


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, pixels, quality=90):
    Path(name).parent.mkdir(exist_ok=True)
    PIL.Image.fromarray(np.ascontiguousarray(pixels)).save(name, quality=quality)


def relations(results):
    links = (link for group in fz.groups(results) for link in group.links)
    return {tuple(sorted(Path(path).stem for path in link.paths)): link.finding.details["relation"] for link in links}


def command(words, code=0, **options):
    done = subprocess.run([sys.executable, "-m", "fz", *words.split()], capture_output=True, text=True, **options)
    assert done.returncode == code and "Traceback" not in done.stderr, done.stderr
    return done.stdout + done.stderr * bool(code)


def test_each_relation_is_told_apart(tissues, figure):
    cat, cup, rocket = skimage.data.chelsea(), skimage.data.coffee(), skimage.data.rocket()
    gravel, host = np.dstack([skimage.data.gravel()] * 3), skimage.data.astronaut().copy()
    host[300:460, 40:200] = gravel[100:260, 100:260]
    pictures = {"cat": cat, "cat2": cv2.resize(cat[:, ::-1], None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA)}
    pictures |= {"cup": cup, "cup2": np.rot90(cup[50:300, 150:450]), "gravel": gravel, "gravel2": host}
    pictures |= {
        "rocket": rocket[:, :400],
        "rocket2": rocket[:, 240:],
        "tissue": tissues[0],
        "tissue2": figure(tissues[:3])[0],
    }
    for name, pixels in pictures.items():
        save(f"{name}.jpg", pixels)
    save("lone.jpg", tissues[8])
    shutil.copy("lone.jpg", "lone2.jpg")
    results = fz.match(".", jobs=1)
    assert relations(results) == {
        ("cat", "cat2"): "the same picture",
        ("cup", "cup2"): "one is part of the other",
        ("gravel", "gravel2"): "a piece is shared",
        ("lone", "lone2"): "the same bytes",
        ("rocket", "rocket2"): "they overlap",
        ("tissue", "tissue2"): "one is part of the other",
    }
    cups = next(result for result in results if result.path == "./cup.jpg")
    own, other = sorted(cups.findings[0].regions, key=lambda region: bool(region.path))
    assert own.box == pytest.approx((150, 50, 300, 250), abs=2) and fz.bounding_box(cups.marked()) == own.box
    assert (other.path, other.sha256) == next((one.path, one.sha256) for one in results if one.path == "./cup2.jpg")


def test_a_figure_of_blots_is_one_picture_unless_some_of_them_differ(blot, figure):
    page = figure([blot(seed) for seed in range(12)])[0]
    save("a.jpg", page)
    save("b.jpg", cv2.resize(page, None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA))
    save("c.jpg", figure([blot(seed + 20 * (seed % 3 == 0)) for seed in range(12)])[0])
    assert relations(fz.match(["a.jpg", "b.jpg"], jobs=1)) == {("a", "b"): "the same picture"}
    [group] = fz.groups(fz.match(["a.jpg", "c.jpg"], jobs=1))
    assert [link.finding.details["relation"] for link in group.links] == ["a piece is shared"] * 8


def test_lettering_and_two_shots_of_one_scene_are_no_match(tissues):
    for number, panel in enumerate(tissues[:4]):
        lettered = cv2.rectangle(panel.copy(), (5, 110), (155, 155), (255, 255, 255), -1)
        save(
            f"{number}.jpg",
            cv2.putText(lettered, "20 um, x400", (10, 142), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (0, 0, 0), 2),
        )
    for name, shot in zip(("left", "right"), skimage.data.stereo_motorcycle(), strict=False):
        save(f"{name}.jpg", shot)
    results = fz.match(".", jobs=1)
    assert {result.status for result in results} == {"not-found"}
    assert "same scene" in results[-1].reason and "left.jpg" in results[-1].reason


def test_many_copies_are_one_group_with_one_finding_for_each(tissues):
    for number in range(24):
        save(f"{number}.jpg", np.rot90(tissues[0], number % 2), 70 + number)
    save("crop.jpg", tissues[0][30:140, 30:140])
    [group] = fz.groups(fz.match(".", jobs=1))
    same = [link for link in group.links if link.finding.details["relation"] == "the same picture"]
    assert (len(group.paths), len(same)) == (25, 23) and len(group.links) < 50


def test_what_cannot_be_compared_says_so(tissues):
    save("a.png", tissues[0])
    Path("broken.jpg").write_bytes(b"\xff\xd8\xff")
    Path("clip.y4m").write_bytes(b"YUV4MPEG2 W2 H2 F25:1 C420\nFRAME\n" + bytes(6))
    assert [result.status for result in fz.match(["a.png", "broken.jpg", "clip.y4m"], jobs=1)] == [
        "inconclusive",
        "failed",
        "skipped",
    ]


def test_a_library_shows_a_match_after_its_file_has_gone(tissues):
    save("old/cat.png", skimage.data.chelsea())
    save("old/tissue.png", tissues[0])
    assert "Added 2 files" in command("index library old -j 1")
    assert "Added 0 files; it had 2 already" in command("index library old")
    assert [result.status for result in fz.match("old", index="library", jobs=1)] == ["not-found"] * 2
    shutil.move("old/tissue.png", "same.png")
    shutil.rmtree("old")
    save("new.jpg", skimage.data.chelsea()[40:260, 100:400])
    lines = [
        json.loads(line)
        for line in command("match new.jpg same.png --index library --json --out case -j 1").splitlines()
    ]
    assert [line["findings"][0]["details"]["relation"] for line in lines] == [
        "one is part of the other",
        "the same bytes",
    ]
    there = lines[0]["findings"][0]["regions"][1]
    assert there["path"].endswith("old/cat.png") and there["box"] == pytest.approx([100, 40, 300, 220], abs=2)
    page = Path("case/report.html").read_text()
    assert page.count('class="flicker"') == 2 and "Group 2" in page and "reuse between files" in page


def test_removal_leaves_nothing_of_a_file(tissues):
    for number in range(9):
        save(f"secret{number}.png" if number == 4 else f"{number}.png", tissues[number])
    fz.index("library", ".", jobs=1)
    with sqlite3.connect("library/catalogue.sqlite") as database:
        query = "SELECT CAST(sha256 AS BLOB), preview, codes FROM pictures, files, paths "
        query += "WHERE pictures.file = files.id AND paths.file = files.id AND CAST(path AS TEXT) LIKE '%secret%'"
        traces = [b"secret4", *(own[len(own) // 2 :][:32] for own in database.execute(query).fetchone())]
    database.close()

    def left():
        stored = b"".join(file.read_bytes() for file in Path("library").rglob("*") if file.is_file())
        return sum(trace in stored for trace in traces)

    assert left() == 4 and "no file" in command("index library --remove secret4.png absent.png", code=2)
    assert "Removed 1 file" in command("index library --remove secret4.png")
    assert left() == 0 and len(command("index library --list --json").splitlines()) == 8
    save("new/a.jpg", tissues[4])
    save("new/b.jpg", tissues[5])
    assert [result.status for result in fz.match("new", index="library", jobs=1)] == ["not-found", "found"]


def test_a_full_disk_loses_nothing_that_was_added(tissues):
    for number, panel in enumerate(tissues):
        save(f"in/{number}.png", panel)
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))}
    assert "What was added before is kept" in command("index library in -j 1", code=3, **limit)
    kept = len(command("index library --list --json").splitlines())
    save("new.jpg", tissues[0])
    assert (
        0 < kept < 9 and fz.match("new.jpg", index="library", jobs=1)[0].status == "found"
    )  # though it has no index yet
    assert f"Added {9 - kept} files" in command("index library in -j 1 --device cpu")


def test_a_kill_loses_nothing_that_was_added(tissues):
    for number in range(36):
        save(f"in/{number}.png", np.rot90(tissues[number % 9], number // 9))
    fz.index("library", "in/0.png", jobs=1)
    with subprocess.Popen([sys.executable, "-m", "fz", "index", "library", "in", "-j", "1"]) as process:
        seen = 0
        while seen < 3 and process.poll() is None:
            with contextlib.closing(sqlite3.connect("library/catalogue.sqlite", timeout=60)) as database:
                [seen] = database.execute("SELECT count(*) FROM files").fetchone()
            time.sleep(0.01)
        process.kill()
    kept = len(command("index library --list --json").splitlines())
    assert kept >= seen >= 3 and f"Added {36 - kept} file" in command("index library in -j 1")


def test_a_library_of_a_newer_format_or_of_another_matcher_is_refused(tissues):
    save("a.png", tissues[0])
    fz.index("library", "a.png", jobs=1)
    with pytest.raises(fz.UsageError, match="matcher 'reuse'"):
        fz.match("a.png", THUMBNAILS, index="library")
    with sqlite3.connect("library/catalogue.sqlite") as database:
        database.execute("PRAGMA user_version = 2")
    database.close()
    with pytest.raises(fz.UsageError, match="Upgrade"):
        fz.match("a.png", index="library")


def test_matches_join_a_case_beside_its_other_results_and_detect_points_to_them(tissues):
    for name, number in (("a", 0), ("b", 0), ("c", 1)):
        save(f"in/{name}.png", tissues[number])
    assert "in/a.png and in/b.png have the same bytes. `fz match`" in command("detect in -m reuse --out case -j 1")
    assert "Group 1  2 files" in command("match in --out case -j 1 --fail-on-found", code=1)
    command("match in/a.png in/c.png --out case -j 1")
    lines = [json.loads(line) for line in Path("case/results.jsonl").read_text().splitlines()]
    assert [(one["compared_with"], one["status"]) for one in lines if one["path"] == "in/a.png"] == [
        (None, "not-found"),
        (2, "found"),
        (1, "not-found"),
    ]


def thumbnail(image, options, runtime):
    return fz.Features(cv2.resize(image.grey, (8, 8), interpolation=cv2.INTER_AREA).reshape(1, -1))


def same_thumbnail(pair, options, runtime):
    first, second, _ = pair
    if np.abs(first.features.vectors - second.features.vectors).mean() > 3:
        return fz.Detection("not-found")
    regions = tuple(fz.Region((0, 0, *one.size), part=part) for part, one in enumerate((first, second)))
    return fz.Detection("found", 1, (fz.Finding(1, regions),))


THUMBNAILS = fz.Matcher("thumbnails", same_thumbnail, describe=thumbnail)


def test_matchers_are_compared_by_pair(tissues):
    for name in ("astronaut", "chelsea", "coffee", "rocket", "gravel", "immunohistochemistry", "coins", "camera"):
        save(f"own/{name}.png", getattr(skimage.data, name)())
    dataset = fz.forge("own", "set", forger="files", options={"count": 5}, threads=1)
    shutil.copy("set/00010.jpg", "set/unlisted.jpg")
    ours, theirs = fz.compare(["reuse", THUMBNAILS], "set", out="table", jobs=1).rows
    assert len(dataset.pairs) == 5 and ours.metrics["recall"].hits == 5 > theirs.metrics["recall"].hits
    assert (ours.metrics["false_pairs"].hits, ours.metrics["false_pairs"].n) == (1, 12 * 11 // 2 - 5)
    assert "False pairs" in Path("table/report.html").read_text()


def test_two_real_figures_match_in_both_their_panels(data):
    results = fz.match([data / "figures/two-files", *sorted((data / "files").glob("*.jpg"))[:12]], jobs=1)
    [group] = [one for one in fz.groups(results) if "two-files" in one.paths[0]]
    assert len(group.links) == 2

import base64
import csv
import html
import io
import json
import os
import re
import shutil
import subprocess

import av
import numpy as np
import PIL.Image
import pytest

NAME = '=1+1 "><img src=x onerror=alert(1)>.png'
MEASURE = """<iframe src="out/report.html" style="border: 0; height: 800px"></iframe><pre></pre><script>
onload = () => {
  const frame = document.querySelector("iframe"), page = frame.contentDocument;
  const overflow = [1280, 360].map(width => {
    frame.style.width = width + "px";
    frame.offsetWidth;
    return page.documentElement.scrollWidth - page.documentElement.clientWidth;
  });
  document.querySelector("pre").textContent = JSON.stringify({
    overflow,
    loaded: [...page.images].map(image => image.naturalWidth > 0),
    scripts: page.scripts.length,
    moving: page.getAnimations().length,
    text: page.body.innerText,
  });
};
</script>"""


def test_video_outputs(fz):
    fz.clip("clip.mp4")
    [line] = fz.json("clip.mp4", "--out", "out", "--annotate", "--start", 0.5, method="flashes").lines
    outputs = line["outputs"]
    frames = {f"finding-1-frame-{index}" for index in (10, 12, 14)}
    assert set(outputs) == {"timeline", "scores", "annotated-derived", *frames}
    with open(outputs["scores"]) as file:  # noqa: PTH123
        rows = list(csv.DictReader(file))
    assert [int(row["frame"]) for row in rows] == list(range(5, 24))
    assert [float(row["seconds"]) for row in rows if row["flagged"] == "1"] == [1.0, 1.1, 1.2, 1.3, 1.4]

    def marked_columns(pixels):
        return np.flatnonzero(np.ptp(pixels[40].astype(int), axis=1) > 60)

    tracked = marked_columns(np.asarray(PIL.Image.open(outputs["finding-1-frame-14"])))
    assert abs(tracked[0] - 40) <= 2 and abs(tracked[-1] - 69) <= 2
    with av.open(outputs["annotated-derived"]) as copy:
        assert "DERIVED" in copy.metadata["title"] and line["sha256"] in copy.metadata["comment"]
        decoded = [(frame.time, frame.to_ndarray(format="rgb24")) for frame in copy.decode(video=0)]
    assert [time for time, _ in decoded] == pytest.approx([index / 10 for index in range(19)])
    assert [index for index, (_, pixels) in enumerate(decoded, 5) if marked_columns(pixels).size] == [
        10,
        11,
        12,
        13,
        14,
    ]
    assert (fz.folder / "out/report.html").read_text().count(
        "<img"
    ) == 1 + 1 + 2 * 5  # the timeline, a frame, the crops


def test_a_video_finding_is_shown_enlarged_between_the_frames_around_it(fz):
    fz.clip("clip.mp4")
    fz.clip("early.mp4", bright=range(3))
    fz.json("clip.mp4", "early.mp4", "--out", "out", "-j", 1, method="flashes")
    page = (fz.folder / "out/report.html").read_text()
    crops = {
        (name, int(index), bool(marked)): np.asarray(PIL.Image.open(io.BytesIO(base64.b64decode(data)))).astype(int)
        for data, name, index, marked in re.findall(
            r'base64,([^"]+)" alt="(\w+): frame (\d+), [\d:.]+(, marked)?"', page
        )
    }
    around = [("Before", 9), ("First", 10), ("Middle", 12), ("Last", 14), ("After", 15)]
    assert {key[:2] for key in crops} == {*around, ("First", 0), ("Middle", 1), ("Last", 2), ("After", 3)}
    assert [bool(crops[*moment, False].mean() > 120) for moment in around] == [False, True, True, True, False]
    for moment in around:
        assert max(crops[*moment, False].shape) == 240 and np.ptp(crops[*moment, False]) < 10 < np.ptp(
            crops[*moment, True]
        )


def test_the_cover_is_kept_with_the_case_and_stays_text(fz):
    def page():
        return (fz.folder / "out/report.html").read_text()

    fz.picture("a.png")
    assert fz.json("a.png", "--examiner", "Desk 4").returncode == 2
    fz.json("a.png", "--out", "out", "--case", "<i>Gate</i>", "--examiner", "Desk 4", "--notes", "one\ntwo")
    assert "Detection report: &lt;i&gt;Gate" in page() and "<i>" not in page() and "one<br>two" in page()
    assert fz("report", "out", "--examiner", "Desk 5", "--notes", "").returncode == 0
    assert ["Gate" in page(), "<dd>Desk 4" in page(), "<dd>Desk 5" in page(), "<dt>Notes" in page()] == [
        True,
        False,
        True,
        False,
    ]


def test_each_method_states_its_error_rates_or_that_it_has_none(fz):
    fz.picture("a.png")
    fz.json("a.png", "--out", "out", "-m", "bright")
    page, described = (fz.folder / "out/report.html").read_text(), " ".join(fz("methods", "obey").out.split())
    for words in (
        "Toy pictures",
        "3 of 10 (30%, at most 61%)",
        "0 of 100 (0%, at most 4%)",
        "Never tested on photographs.",
    ):
        assert words in page and words in described
    assert page.count("states no error rates") == 1 and "other options" not in page
    fz.json("a.png", "--out", "out", "--sensitivity", 1)
    assert "ran obey with other options" in (fz.folder / "out/report.html").read_text()


def test_a_large_case_prints_every_fact_only_where_something_was_found(fz):
    names = [fz.picture(name).name for name in ("odd.png", *(f"{number}.png" for number in range(20)))]
    run = fz("detect", *names, "-m", "obey", "-m", "hearsay", "--out", "out", "-j", 1)
    page = (fz.folder / "out/report.html").read_text()
    assert (page.count("<details"), page.count('<details class="printed"'), page.count('class="quiet"')) == (21, 1, 20)
    assert "Length" not in run.out


def test_facts_and_a_finding_without_a_region(fz):
    fz.picture("plain.png")
    fz.clip("odd.mp4", bright=())
    run = fz("detect", "plain.png", "odd.mp4", "-m", "hearsay", "--out", "out", "--annotate", "-j", 1)
    assert "Found (hearsay): Its name is odd." in run.out and "Length: " in run.out and "\x1b" not in run.out
    page = (fz.folder / "out/report.html").read_text()
    order = ["1 contradiction within the file", "says of itself</h4>", "Camera", "Length", "What was examined"]
    order += ["only what it says of itself was read", "Findings of hearsay", 'alt="The other view"']
    places = [page.index(words) for words in order]
    assert places == sorted(places) and "<script" not in page
    fz("detect", "odd.mp4", "-m", "flashes", "-m", "hearsay", "--out", "out", "--start", 1)
    lines = [json.loads(line) for line in (fz.folder / "out/results.jsonl").read_text().splitlines()]
    assert [line["method"] for line in lines if line["path"] == "odd.mp4"] == ["flashes", "hearsay"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_report_in_a_browser(fz):
    fz.picture(NAME, "FIND")
    fz.picture("x" * 200 + ".png")
    run = fz.json(NAME, "x" * 200 + ".png", "--out", "out", "--set", "note=<script>x</script>", "-j", 1)
    shutil.rmtree(fz.folder / "out/fz-files")  # the page needs nothing beside it
    (fz.folder / "measure.html").write_text(MEASURE)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update --allow-file-access-from-files --dump-dom" + " --no-sandbox" * (
        os.geteuid() == 0
    )
    command = [
        "chromium",
        *flags.split(),
        f"--user-data-dir={fz.folder}/profile",
        (fz.folder / "measure.html").as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    page = json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom, re.DOTALL)[1]))
    assert (page["overflow"], page["scripts"], page["moving"]) == ([0, 0], 0, 1)
    assert page["loaded"] == [True] * 6  # the overlay, two regions, their difference, and two for the flicker
    stated = [
        NAME,
        "<script>x</script>",
        "fz detect --json",
        "sensitivity=0.5",
        "fakes 1.0",
        "toy-1",
        "Knows no forgery",
    ]
    for text in [*stated, "innocent causes", *(line["sha256"] for line in run.lines)]:
        assert text in page["text"]
    assert "authentic" not in page["text"]
    assert "\"'=1+1" in (fz.folder / "out/results.csv").read_text()

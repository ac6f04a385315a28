import json

import cv2
import numpy as np
import pytest
from tests.video.yard import pan

import fz
from fz_datasets.video import forger, propagation, synthetic

KINDS = ["shift", "still", "plate", "inpaint", "insert"]
LOSSLESS = {"frames": 20, "crf": "0,0", "feather": "0,0", "empty": 0, "split": 1}


def greys(sample):
    return np.array([frame.grey for frame in fz.open_video(sample.path)], int)


def mask(sample):
    with np.load(sample.masks[0]) as file:
        return np.unpackbits(file["bits"], -1, int(file["width"])).astype(bool)


@pytest.mark.parametrize("kind", [*KINDS, "hold", "smear", "cover", "flow", "erase"])
def test_twins_differ_only_under_the_mask(footage, tmp_path, kind):
    options = LOSSLESS | {"count": 1, "kinds": kind, "noise": "2,2", "nuisances": 1, "gain": "0.8,0.8"}
    forged, authentic = fz.forge(footage, tmp_path, options=options, threads=1).samples
    changed, marked = greys(forged) != greys(authentic), mask(forged)
    assert (
        forged.kind == kind and forged.forged and not authentic.forged and forged.scene == authentic.scene == "yard.mp4"
    )
    assert not changed[~marked].any() and changed[marked].mean() > 0.5
    ((first, last),) = forged.spans
    assert np.flatnonzero(marked.any(axis=(1, 2))).tolist() == list(range(first, last + 1))
    assert forged.boxes == (fz.bounding_box(marked.any(axis=0)),)


@pytest.mark.parametrize("kind", KINDS)
def test_the_mover_goes_or_comes(footage, tmp_path, kind):
    forged, authentic = fz.forge(footage, tmp_path, options=LOSSLESS | {"count": 1, "kinds": kind}, threads=1).samples
    with_mover, without = (forged, authentic) if kind == "insert" else (authentic, forged)
    assert (greys(with_mover)[mask(forged)] > 165).mean() > 0.1
    assert (greys(without)[mask(forged)] > 165).mean() < 0.02


def test_a_pasted_mover_comes_from_the_other_source(footage, tmp_path, encode, street):
    other = encode(tmp_path / "other.mkv", 255 - street(80) // 2, "ffv1")
    options = LOSSLESS | {"count": 1, "kinds": "paste"}
    forged, authentic = fz.forge([footage, other], tmp_path / "out", options=options, threads=1).samples
    change = greys(forged) - greys(authentic)
    assert forged.kind == "paste" and not change[~mask(forged)].any() and np.abs(change[mask(forged)]).mean() > 20


def test_a_flow_fill_brings_back_the_ground_that_other_frames_show():
    clip = pan(20)
    holes = np.zeros_like(clip)
    for time, hole in enumerate(holes):
        hole[50:90, 20 + 6 * time : 50 + 6 * time] = 1
    covered = np.where(holes, 255, clip)[..., None].repeat(3, -1).astype(np.uint8)
    plain = propagation.Inpainter(100, cv2.INTER_LINEAR, 0, 1, 0, 0, 0, 0, 0)
    fills = np.array(propagation.inpaint(list(covered), holes, propagation.dense_flows(list(clip)), plain, 0))
    assert np.abs(fills[..., 0].astype(int) - clip)[holes > 0].mean() < clip.std() / 5


@pytest.fixture(scope="module")
def numbered(tmp_path_factory, encode, street):
    """A clip whose every frame has its number as the level of its top left corner."""
    frames = street(200)
    frames[:, :8, :16] = np.arange(200)[:, None, None] + 20
    return encode(tmp_path_factory.mktemp("numbered") / "a.mkv", frames, "ffv1")


def numbers(sample):
    return greys(sample)[:, 2, 2] - 20


@pytest.mark.parametrize(
    ("kind", "steps"),
    [
        ("freeze", [0]),
        ("fast", [2, 3, 4]),
        ("slow", [1 / 2, 1 / 3, 1 / 4]),
        ("loop", [1]),
        ("reverse", [-1]),
        ("splice", [1]),
    ],
)
def test_an_edit_of_time_is_labelled_with_its_stretch(numbered, tmp_path, kind, steps):
    options = LOSSLESS | {"count": 1, "kinds": kind, "frames": 90, "seconds": "0.8,0.8"}
    forged, authentic = fz.forge(numbered, tmp_path, options=options, threads=1).samples
    ((first, last),), shown = forged.spans, numbers(forged)
    assert last - first + 1 == 20 and not forged.masks and len(shown) == 90
    assert (shown[:first] == numbers(authentic)[:first]).all() and abs(shown[last] - numbers(authentic)[last]) > 4
    assert np.isclose((shown[last] - shown[first]) / 19, steps, atol=0.08).any()
    if kind in ("loop", "reverse", "splice"):
        assert np.isin(shown[first : last + 1], shown[:first]).all() == (kind != "splice")


@pytest.mark.parametrize(("kind", "seconds"), [("cut", 0.04), ("gap", 1.64)])
def test_a_cut_is_labelled_with_the_frames_on_either_side_also_when_padded(numbered, tmp_path, kind, seconds):
    options = LOSSLESS | {"count": 1, "kinds": kind, "frames": 40, "seconds": "0.8,0.8", "repeats": "2", "recoded": 1}
    forged, _ = fz.forge(numbered, tmp_path, options=options, threads=1).samples
    ((first, last),), times = forged.spans, [frame.time for frame in fz.open_video(forged.path)]
    assert last == first + 1 and np.flatnonzero(np.diff(numbers(forged)) > 10).tolist() == [first]
    assert len(times) == 80 and times[last] - times[first] == pytest.approx(seconds)


def test_strides_thin_the_footage_and_a_mirror_turns_it(numbered, tmp_path):
    options = LOSSLESS | {"count": 1, "kinds": "mirror", "frames": 60, "seconds": "0.4,0.4", "strides": "3"}
    forged, authentic = fz.forge(numbered, tmp_path, options=options, threads=1).samples
    ((first, last),), frames = forged.spans, greys(forged)
    assert np.diff(numbers(authentic)).mean() == pytest.approx(3, abs=0.05)
    assert any(np.array_equal(frame, frames[last, :, ::-1]) for frame in frames[:first])


def test_compare_scores_timeline_on_forged_edits(tmp_path, encode, square):
    options = {"count": 2, "kinds": "cut,freeze", "frames": 60, "seconds": "0.8,1", "split": 1}
    fz.forge(encode(tmp_path / "a.mp4", square(range(120))), tmp_path / "set", options=options, threads=1)
    outcomes = fz.compare("timeline", tmp_path / "set", jobs=1).outcomes
    assert [outcome.status for outcome in outcomes] == ["found", "not-found"] * 2
    assert all(
        outcome.counts.tp > 4 * (outcome.counts.fn + outcome.counts.fp) for outcome in outcomes if outcome.forged
    )


def test_the_seed_alone_decides_the_bytes(footage, tmp_path):
    def made(name, **keywords):
        options = {"count": 4, "frames": 12, "width": 64, "height": 48, "scale": "0.6,1.2", "split": 1}
        dataset = fz.forge(footage, tmp_path / name, options=options, **keywords)
        assert greys(dataset.samples[0]).shape == (12, 48, 64)
        return [sample.path.read_bytes() for sample in dataset.samples]

    assert made("a", threads=1) == made("b", threads=2) != made("c", threads=1, seed=1)


def test_a_part_uses_no_other_frames(tmp_path, encode, street, monkeypatch):
    monkeypatch.setattr(forger, "HELD_BYTES", 1)
    frames = street(160)
    frames[:80, :8], frames[80:, :8] = 0, 250
    source = encode(tmp_path / "a.mp4", frames)
    for part, level in (("0,0.5", 0), ("0.5,1", 250)):
        dataset = fz.forge(source, tmp_path / "out", options=LOSSLESS | {"count": 5, "part": part}, threads=1)
        assert all(abs(greys(sample)[:, :4] - level).max() < 30 for sample in dataset.samples)


def test_one_long_source_becomes_ten_scenes(twins):
    assert len({sample.scene for sample in fz.load_dataset(twins).samples}) == 10


def test_footage_without_a_mover_is_refused(tmp_path, encode):
    source = encode(tmp_path / "a.mp4", np.full((30, 48, 64), 90, np.uint8))
    with pytest.raises(fz.UsageError, match="a mover"):
        fz.forge(source, tmp_path / "out", options={"count": 1, "empty": 0}, threads=1)


@pytest.mark.parametrize(
    "options", [{"width": 64}, {"noise": "3,1"}, {"kinds": "paint"}, {"gops": "0"}, {"repeats": "0.5"}]
)
def test_wrong_options_are_refused(footage, tmp_path, options):
    with pytest.raises(fz.UsageError, match=next(iter(options))):
        fz.forge(footage, tmp_path, options=options)


def test_the_built_in_set_has_a_pair_of_each_kind(tmp_path):
    synthetic.write_dataset(tmp_path, 0)
    assert [sample.forged for sample in fz.load_dataset(tmp_path).samples] == [True, False] * len(KINDS)


@pytest.fixture
def labelled(tmp_path):
    def load(text, name="clips.csv", encoding="utf-8"):
        for clip in ("a.mp4", "é b.mp4"):
            (tmp_path / clip).touch()
        (tmp_path / name).write_bytes(text.encode(encoding))
        return [(s.path.name, s.forged, s.spans, s.boxes) for s in fz.load_dataset(tmp_path).samples]

    return load


@pytest.mark.parametrize(
    "text",
    [
        "file,first,last\na.mp4,3,9\né b.mp4,,\na.mp4,20,29\n",
        '\ufeffFile;First;LAST;Notes\r\n\r\na.mp4; 3;9;"x;y"\r\n;;;\r\né b.mp4\r\na.mp4;20;29\r\n',
        "last\tfirst\tfile\n9\t3\ta.mp4\n\t\té b.mp4\n29\t20\ta.mp4",
    ],
)
def test_a_manifest_reads_the_same_from_any_spreadsheet(labelled, text):
    assert labelled(text) == [("a.mp4", True, ((3, 9), (20, 29)), ()), ("é b.mp4", False, (), ())]


def test_a_manifest_may_have_whole_numbers_as_pandas_writes_them(labelled):
    assert labelled("file,first,last\na.mp4,3.0,9.0") == [("a.mp4", True, ((3, 9),), ())]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,start,end\na.mp4,1,2", "column 'first'"),
        ("file,first,last\nc.mp4,1,2", "line 2: there is no file 'c.mp4'"),
        ("file,first,last\na.mp4,1.5,2", "'first' must be a whole number"),
        ("file,first,last\na.mp4,1,", "'last' must be a whole number"),
        ("file,first,last\na.mp4,5,2", "not in order"),
        ("file,first,last\na.mp4,1,2\na.mp4,,", "listed twice"),
        ("file,first,last,version\na.mp4,1,2,2", "reads up to 1"),
        ("file,first,last\n", "lists no clip"),
        ("file,first,last\né b.mp4,,", "not UTF-8"),
    ],
)
def test_a_wrong_manifest_names_the_cause(labelled, text, cause):
    with pytest.raises(fz.UsageError, match=cause):
        labelled(text, encoding="cp1252")


def test_truth_json(labelled):
    truth = {"a.mp4": {"kind": "still", "frames": [2, 5], "box": [1, 2, 3, 4]}, "é b.mp4": {"frames": None}}
    expected = [("a.mp4", True, ((2, 5),), ((1, 2, 3, 4),)), ("é b.mp4", False, (), ())]
    assert labelled(json.dumps(truth), "truth.json") == expected
    events = {"a.mp4": {"events": [[2, 3], [8, 9]]}, "é b.mp4": {"events": []}}
    assert labelled(json.dumps(events), "truth.json") == [("a.mp4", True, ((2, 3), (8, 9)), ()), expected[1]]
    with pytest.raises(fz.UsageError, match="frames"):
        labelled('{"a.mp4": {}}', "truth.json")

import json

import cv2
import numpy as np
import PIL.Image
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st

import fz
from fz_datasets.image import attacks
from fz_datasets.image.brushes import membrane
from fz_datasets.image.clones import forge_picture
from fz_datasets.image.filling import fill_by_tiles, fill_by_voting
from fz_datasets.image.options import KINDS, ForgeOptions

CAT = fz.Image.from_array(skimage.data.chelsea()[:251, :301])


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in").mkdir()
    PIL.Image.fromarray(CAT.pixels).save(tmp_path / "in/cat.bmp")
    return tmp_path / "in"


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("[!.]*") if file.is_file()}


def window(box):
    x, y, width, height = box
    return np.s_[y : y + height, x : x + width]


@pytest.mark.parametrize("kind", KINDS)
def test_the_mask_holds_every_change_and_the_matrix_maps_source_to_copy(kind):
    for seed in range(4):
        forgery = forge_picture(CAT, kind, ForgeOptions(), np.random.default_rng(seed))
        changed = (forgery.pixels != CAT.pixels).any(2)
        assert changed.any()
        assert not (changed & ~forgery.mask).any()
        assert (len(forgery.clones + forgery.fills) > 1) == ("multiple" in forgery.traits)
        if not forgery.traits & {"relit", "healed", "feathered", "multiple", "stamped", "filled", "tiled"}:
            (clone,) = forgery.clones
            expected = cv2.warpAffine(CAT.pixels, clone.matrix, (301, 251), borderMode=cv2.BORDER_REFLECT)
            error = np.abs(expected - forgery.pixels.astype(float))[changed].mean()
            assert error < 4 if "interpolation" in clone.edits else error == 0


@given(st.sampled_from([24, 40, 48]), st.integers(0, 2**32))
def test_squares_keep_their_size_shift_and_variance(size, seed):
    options = ForgeOptions(min_size=size, max_size=size, min_shift=70, min_variance=400)
    forgery = forge_picture(CAT, "square", options, np.random.default_rng(seed))
    (clone,) = forgery.clones
    assert forgery.mask.sum() == 2 * size**2
    assert np.hypot(*clone.matrix[:, 2]) >= 70
    assert CAT.grey[window(clone.source)].var() >= 400
    np.testing.assert_array_equal(forgery.pixels[window(clone.copy)], forgery.pixels[window(clone.source)])


@given(st.integers(8, 90), st.floats(-1, 1), st.floats(-1, 1))
def test_healing_spreads_a_slope_across_the_region_as_a_membrane_does(side, across, down):
    y, x = np.mgrid[:side, :side]
    slope, free = np.dstack([across * x + down * y] * 3), np.hypot(x - side / 2, y - side / 2) < side / 2 - 2
    assert membrane(np.where(free[..., None], 99, slope), free) == pytest.approx(slope, abs=0.08 * side)


def test_a_stamp_is_opaque_in_places_and_soft_at_its_edge():
    forgery = forge_picture(CAT, "square+stamped", ForgeOptions(min_size=64, max_size=64), np.random.default_rng(0))
    (clone,) = forgery.clones
    exact = (forgery.pixels[window(clone.copy)] == CAT.pixels[window(clone.source)]).all(2)
    assert exact[16:48, 16:48].mean() > 0.5 and exact[0].mean() < 0.2


@pytest.mark.parametrize("fill", [fill_by_voting, fill_by_tiles])
def test_a_fill_removes_a_thing_and_carries_the_pattern_on(fill):
    stripes = np.dstack([np.tile(np.repeat(np.uint8([60, 180]), 6), (120, 10))] * 3)
    hole = np.pad(np.ones((30, 30), bool), 45)
    filled = fill(np.where(hole[..., None], np.uint8([255, 0, 0]), stripes), hole, 11, np.random.default_rng(0))
    assert np.abs(filled - stripes.astype(int))[hole].mean() < 10 and np.array_equal(filled[~hole], stripes[~hole])


def test_the_manifest_gives_the_box_of_a_fill(source, tmp_path):
    fz.forge(source, tmp_path / "out", options={"kinds": "filled", "count": 1, "max_size": 40, "post": "halved"})
    (record,) = json.loads((tmp_path / "out/manifest.json").read_text())["forgeries"]
    mask = fz.read_image(tmp_path / "out" / record["mask"]).grey > 0
    assert record["clones"] == [] and [tuple(fill["box"]) for fill in record["fills"]] == [fz.bounding_box(mask)]


@given(st.integers(1, 90), st.integers(1, 90), st.sampled_from(["mixed", "filled", "tiled"]), st.integers(0, 2**32))
def test_a_small_picture_is_forged_within_its_bounds_or_not_at_all(width, height, kind, seed):
    rng = np.random.default_rng(seed)
    image = fz.Image.from_array(rng.integers(0, 256, (height, width), np.uint8))
    forgery = forge_picture(image, kind, ForgeOptions(min_size=8, min_shift=0, min_scale=0.1), rng)
    for x, y, w, h in (box for clone in (forgery.clones if forgery else ()) for box in (clone.source, clone.copy)):
        assert 0 <= x < x + w <= width
        assert 0 <= y < y + h <= height


def test_twins_get_the_same_treatment_and_the_manifest_follows_a_halving(source, tmp_path):
    out, options = tmp_path / "out", {"kinds": "square+rotated", "post": "halved+noise+jpeg", "min_size": 60}
    dataset = fz.forge(source, out, options=options)
    assert [(sample.forged, sample.scene) for sample in dataset.samples] == [(True, "cat")] * 4 + [(False, "cat")] * 4
    for record in json.loads((out / "manifest.json").read_text())["forgeries"]:
        forged, twin, mask = (fz.read_image(out / record[key]).grey for key in ("file", "twin", "mask"))
        assert forged.shape == mask.shape == (126, 151)
        assert (forged == twin).mean() > 0.6
        (clone,) = record["clones"]
        source_centre, copy_centre = (
            [x + (w - 1) / 2, y + (h - 1) / 2] for x, y, w, h in (clone["source"], clone["copy"])
        )
        np.testing.assert_allclose(np.dot(clone["matrix"], [*source_centre, 1]), copy_centre, atol=1.5)
        mask = mask.copy()
        mask[window(clone["source"])] = mask[window(clone["copy"])] = 0
        assert not mask.any()


def test_a_seed_repeats_for_any_number_of_threads_and_an_earlier_set_is_replaced(source, tmp_path):
    fz.forge(source, tmp_path / "one", seed=1, threads=1)
    fz.forge(source, source / "two", seed=2, options={"count": 6})
    assert contents(tmp_path / "one/forged").items().isdisjoint(contents(source / "two/forged").items())
    fz.forge(source, source / "two", seed=1, threads=2)
    assert contents(tmp_path / "one") == contents(source / "two")


def test_earlier_forgeries_never_pass_for_authentic_sources(source):
    fz.forge(source, source / "one")
    assert {sample.scene for sample in fz.forge(source, source / "two").samples} == {"cat"}


@pytest.mark.parametrize("name", ["notes.txt", "masks/cat~1.png"])
def test_a_users_file_or_edit_is_never_overwritten(source, tmp_path, name):
    out = tmp_path / "out"
    fz.forge(source, out)
    (out / name).write_text("mine")
    before = contents(out)
    with pytest.raises(fz.UsageError, match=name):
        fz.forge(source, out, seed=1)
    assert contents(out) == before


def test_a_run_that_fails_keeps_the_earlier_set(source, tmp_path):
    out = tmp_path / "out"
    fz.forge(source, out)
    before = contents(out)
    with pytest.raises(fz.UsageError, match="Nothing could be forged"):
        fz.forge(source, out, options={"min_size": 500})
    assert contents(out) == before


def test_bad_sources_are_named_and_equal_names_kept_apart(source, tmp_path):
    PIL.Image.fromarray(CAT.pixels[::-1]).save(source / "CAT.png")
    (source / "cut.png").write_bytes((source / "CAT.png").read_bytes()[:500])
    (source / "empty.jpg").touch()
    PIL.Image.new("L", (200, 200)).save(source / "flat.png")
    lines = []
    dataset = fz.forge(source, tmp_path / "out", options={"count": 1, "crop": 200}, report=lines.append)
    assert {sample.scene for sample in dataset.samples} == {"CAT", "cat-2"}
    assert {fz.read_image(sample.path).grey.shape for sample in dataset.samples} == {(200, 200)}
    assert all(
        text in " ".join(lines) for text in ("cut.png: The picture", "empty.jpg: The file", "flat.png: 0 forged")
    )


@pytest.mark.parametrize("options", [{"kinds": "object+spun"}, {"kinds": ""}, {"post": "x"}, {"max_size": 9}])
def test_wrong_options_are_refused(source, tmp_path, options):
    with pytest.raises(fz.UsageError, match=next(iter(options))):
        fz.forge(source, tmp_path / "out", options=options)


def test_attacks_have_the_stated_strength():
    rng, pixels = np.random.default_rng(0), CAT.pixels.astype(float)
    noise = attacks.noise(CAT.pixels, 30, rng) - pixels
    assert 10 * np.log10((pixels**2).mean() / (noise**2).mean()) == pytest.approx(30, abs=0.1)
    dot = np.pad(np.full((1, 1, 3), 255, np.uint8), ((5, 5), (5, 5), (0, 0)))
    assert [np.count_nonzero(blur(dot, 3, rng)[..., 0]) for blur in (attacks.blur3, attacks.blur)] == [9, 25]
    low, high = (np.abs(attacks.jpeg(CAT.pixels, quality, rng) - pixels).mean() for quality in (50, 90))
    assert low > high > 0

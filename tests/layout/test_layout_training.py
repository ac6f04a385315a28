import json

import numpy as np
import pytest
import skimage.data
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fz
from fz_copymove.layout import find_layout
from fz_copymove.layout.architecture import BLOT, GROUND, KINDS, PHOTO, input_planes
from fz_copymove.layout.network import SHIPPED, load_network
from fz_copymove.layout.training import fit
from fz_copymove.layout.training.canvas import KIND, MARK, UNKNOWN, Canvas
from fz_copymove.layout.training.dice import Dice
from fz_copymove.layout.training.overlays import caption, stickers
from fz_copymove.layout.training.pages import render_page
from fz_copymove.layout.training.run import Recipe, train_layout
from fz_copymove.layout.training.stock import gather_stock

CAT = skimage.data.chelsea()


@pytest.fixture(scope="module")
def material(tmp_path_factory):
    folder = tmp_path_factory.mktemp("material")
    Image.fromarray(CAT).save(folder / "cat.png")
    Image.fromarray(np.pad(CAT[:100], ((20, 20), (20, 20), (0, 0)), constant_values=255)).save(folder / "figure.png")
    panels = [{"box": [20, 20, 200, 100], "kind": "micrograph"}, {"box": [220, 20, 251, 100], "kind": "blot"}]
    (folder / "panels.json").write_text(json.dumps({"figure.png": {"panels": panels}}))
    return folder


@pytest.fixture(scope="module")
def stock(material):
    return gather_stock([material / "cat.png"], material / "panels.json", Dice(0), 2, "")


def test_opencv_computes_what_torch_does():
    network, pixels = fit.Network().eval(), CAT[:96, :160]
    fz.load_weights(SHIPPED, "layout").load_into(network)
    with torch.no_grad():
        expected = network(torch.from_numpy(input_planes(pixels))[None])[0].numpy()
    np.testing.assert_allclose(load_network()(pixels), expected, atol=0.02)


@given(st.integers(0, 2**32))
def test_a_page_repeats_with_its_seed_and_has_a_label_for_each_pixel(stock, seed):
    page, again = (render_page(stock, Dice(seed)) for _ in range(2))
    assert np.array_equal(page.pixels, again.pixels) and page.labels.shape == page.pixels.shape
    assert set(np.unique(page.labels[..., KIND])) <= {*KINDS, UNKNOWN}


@given(st.sampled_from([caption, stickers]), st.integers(0, 2**32))
def test_whatever_an_overlay_changes_much_is_labelled_as_drawn(stock, overlay, seed):
    page = Canvas(CAT.copy(), np.zeros_like(CAT))
    overlay(page, stock, Dice(seed), page.box)
    changed = np.abs(page.pixels.astype(int) - CAT).max(2) > 100
    assert page.labels[..., MARK].any() and page.labels[..., MARK][changed].all()


def test_a_figure_is_labelled_only_as_far_as_its_boxes_go(stock):
    assert stock.figures[0].labels[60, [0, 18, 100, 300], KIND].tolist() == [UNKNOWN, GROUND, PHOTO, BLOT]


def test_a_bad_list_of_figures_is_named(material):
    with pytest.raises(fz.UsageError, match=r"cat\.png"):
        gather_stock([], material / "cat.png", Dice(0), 1, "")


def test_training_lowers_the_loss_and_writes_weights_that_are_used(material, tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "CROP", 96)
    monkeypatch.setattr(fit, "REPORT_EVERY", 15)
    lines = []
    train_layout([material / "cat.png"], tmp_path, Recipe(45), fz.Runtime("cpu"), lines.append)
    losses = [float(line.split()[-1].rstrip(".")) for line in lines]
    assert losses[-1] < 0.8 * losses[0]
    image = fz.Image.from_array(CAT)
    own = fz.load_weights(tmp_path, "layout").sha256
    assert find_layout(image, str(tmp_path)).weights_sha256 == own != find_layout(image).weights_sha256

"""What training learns from, and what it learns."""

import numpy as np
import pytest
from tests.clone.helpers import with_stickers
from threadpoolctl import threadpool_limits

from fz_copymove.clone.examples import DRAWN, FORGED, INNOCENT, Rows, Truth, make_example
from fz_copymove.clone.fitting import fit_perceptron
from fz_copymove.clone.judges import ARTWORK_MISSED, Table, train_artwork_judge, train_judge
from fz_copymove.clone.parts import Part
from fz_copymove.clone.variants import with_bold_copy
from fz_copymove.clone.veto import FOUND_ODDS, unless_artwork

# Artwork is as exact as a copy, and a look-alike as little drawn.
MEANS = {FORGED: (3, 0), INNOCENT: (0, 0), DRAWN: (3, 3)}
LONE = {"joined_triplets": 0, "drawn_in_picture": 0, "drawn_saturation": 4}


def evidence(exactness, drawn):
    return {"exactness": exactness, "drawn": drawn}


@pytest.fixture(scope="module")
def trained():
    rng, labels = np.random.default_rng(0), np.repeat([*MEANS], 150)
    pictures = [Rows([evidence(*rng.normal(MEANS[label], 0.7))], [label]) for label in labels]
    table = Table.of(pictures, np.arange(len(labels)) % 2)
    with threadpool_limits(1):
        copies = train_judge(table, labels == FORGED, labels == INNOCENT, 1, 0)
        return labels, copies, train_artwork_judge(table, copies.held_out, 0)


def test_artwork_does_not_teach_the_judge_of_copies_to_doubt(trained):
    _, copies, _ = trained
    copy, look_alike, sticker = copies.judge([evidence(*mean) for mean in MEANS.values()])
    assert copy == sticker > 2 and look_alike < -2


def test_the_veto_stops_nearly_all_artwork_and_few_copies(trained):
    labels, copies, artwork = trained
    found = unless_artwork(copies.held_out, artwork.held_out, [LONE] * len(labels)) >= FOUND_ODDS
    assert found[labels == FORGED].mean() > 0.85 and found[labels == DRAWN].mean() <= ARTWORK_MISSED + 0.01
    assert artwork.judge([evidence(3, 5)]) >= 0 > artwork.judge([evidence(3, -1)])


def test_the_veto_is_milder_while_nothing_else_suggests_artwork():
    def first_is_found(*matches):
        return unless_artwork(np.full(len(matches), 6.0), np.full(len(matches), 1.5), list(matches))[0] > FOUND_ODDS

    assert first_is_found(LONE) and not first_is_found(LONE, LONE)
    assert not first_is_found(LONE | {"joined_triplets": 0.7}) and not first_is_found(LONE | {"drawn_in_picture": 0.1})


def test_the_outline_network_learns_its_labels():
    rows = np.random.default_rng(0).normal(50, 9, (20_000, 3)).astype(np.float32)
    with threadpool_limits(1):
        belongs = fit_perceptron(rows, rows[:, 0] > rows[:, 1], 0)
    assert ((belongs(rows) > 0) == (rows[:, 0] > rows[:, 1])).mean() > 0.95


def example_of(pixels, truth):
    whole = Part((0, 0, pixels.shape[1], len(pixels)), "photograph", pixels)
    return make_example([whole], truth, np.random.default_rng(0), degraded=False)


def test_a_copy_a_sticker_and_a_look_alike_each_get_their_label(photograph, paste):
    forged, copied, _ = paste(photograph, (270, 290), (430, 110), 90)
    pixels = with_stickers(forged)
    example = example_of(pixels, Truth(copied, (pixels != forged).any(2)))
    rows = sorted(
        zip(example.copies.evidence, example.copies.labels, strict=True), key=lambda row: -row[0]["misfit_sum"]
    )
    assert [label for _, label in rows[:3]] == [FORGED, DRAWN, DRAWN] and rows[-1][1] == INNOCENT
    misfits, inside = np.array(example.clues)[:, 0], np.array(example.inside)
    assert misfits[inside].mean() < misfits[~inside].mean() - 2


def test_a_bold_copy_is_where_its_truth_says(photograph):
    versions = (with_bold_copy(photograph, "", np.random.default_rng(seed)) for seed in range(4))
    assert sum(FORGED in example_of(*version).copies.labels for version in versions) >= 3

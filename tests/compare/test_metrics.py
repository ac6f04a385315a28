import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as sk

from fz.lab.metrics import Counts, Ranking, f1_score, mean_ratio, pooled_ratio, proportion


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1))
def test_counts_and_f1_match_scikit_learn(cases):
    truth, guess = zip(*cases, strict=True)
    counts = Counts.of(truth, guess)
    assert [counts.tn, counts.fp, counts.fn, counts.tp] == list(sk.confusion_matrix(truth, guess, labels=[0, 1]).flat)
    assert f1_score(counts).value == (pytest.approx(sk.f1_score(truth, guess)) if any(truth) else None)


@given(st.lists(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=1), min_size=1))
def test_roc_matches_scikit_learn_with_ties(files):
    truth, scores = zip(*(case for file in files for case in file), strict=True)
    assume(len(set(truth)) == 2)
    ranking = Ranking(tuple(zip(*file, strict=True)) for file in files)
    assert ranking.auc().value == pytest.approx(sk.roc_auc_score(truth, scores))
    np.testing.assert_allclose(ranking.curve(), sk.roc_curve(truth, scores, drop_intermediate=False)[:2])


@pytest.mark.parametrize(("hits", "n"), [(0, 1), (0, 20), (7, 20), (20, 20), (999, 1000)])
def test_intervals_are_wilsons(hits, n):
    assert proportion(hits, n).interval == pytest.approx(tuple(binomtest(hits, n).proportion_ci(method="wilson")))


def test_intervals_cover_the_truth_about_95_times_in_100():
    rng = np.random.default_rng(1)
    means = [mean_ratio(rng.beta(2, 2, 60), np.ones(60)).interval for _ in range(400)]
    f1s = [f1_score(Counts(*rng.multinomial(100, [0.3, 0.1, 0.2, 0.4]))).interval for _ in range(400)]
    assert 0.91 < np.mean([low < 0.5 < high for low, high in means]) < 0.98
    assert 0.91 < np.mean([low < 2 / 3 < high for low, high in f1s]) < 0.98


def test_many_frames_of_few_clips_give_no_false_certainty():
    estimate = pooled_ratio([10_000, 10_000, 0, 0], [10_000] * 4)
    assert (estimate.value, estimate.interval) == (0.5, (0, 1))
    assert pooled_ratio([56, 0, 0, 0], [100, 0, 0, 0]).interval is None


def test_a_figure_without_cases_is_undefined():
    undefined = (
        proportion(0, 0),
        mean_ratio([0], [0]),
        pooled_ratio([], []),
        Ranking([]).auc(),
        Ranking([(1, 0.5)]).auc(),
    )
    assert [estimate.value for estimate in undefined] == [None] * 5

"""Fits the judge and the outline model with scikit-learn, and exports them as plain arrays."""

import warnings

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from fz_copymove.clone.model import TREE_DEPTH, Forest, Perceptron
from fz_copymove.shared.arrays import Floats, Mask


def fit_forest(rows: Floats, labels: Mask, trends: list[int], seed: int) -> Forest:
    """`trends` says for each column whether the odds may only rise with it (1), only fall (-1), or do either (0)."""
    # Each split sees few statistics, so that no single one carries the verdict on pictures unlike the training set.
    booster = HistGradientBoostingClassifier(
        max_iter=300,
        learning_rate=0.08,
        max_depth=TREE_DEPTH,
        l2_regularization=3,
        max_features=0.15,
        max_bins=63,
        monotonic_cst=trends,
        early_stopping=False,
        random_state=seed,
    )
    return export_forest(booster.fit(rows, labels))


def export_forest(booster: HistGradientBoostingClassifier) -> Forest:
    trees = [predictor.nodes for (predictor,) in booster._predictors]  # scikit-learn has no public view of them
    sizes, nodes = [len(tree) for tree in trees], np.concatenate(trees)
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.column_stack([nodes["left"], nodes["right"]]) + np.repeat(roots, sizes)[:, None]
    leaves = np.flatnonzero(nodes["is_leaf"])
    children[leaves] = leaves[:, None]
    value = nodes["value"] + booster._baseline_prediction.item() / len(trees)
    return Forest(
        roots, nodes["feature_idx"].astype(np.int16), nodes["num_threshold"], children.astype(np.int32), value
    )


def calibration(odds: Floats, forged: Mask) -> tuple[float, float]:
    """Slope and offset that turn pictures' raw log odds into true ones, were half of all pictures forged."""
    fit = LogisticRegression(class_weight="balanced").fit(odds[:, None], forged)
    return float(fit.coef_[0, 0]), float(fit.intercept_[0])


def fit_perceptron(rows: Floats, labels: Mask, seed: int) -> Perceptron:
    mean, spread = rows.mean(0), rows.std(0) + 1e-6
    network = MLPClassifier((32,), alpha=0.01, batch_size=512, learning_rate_init=0.002, max_iter=20, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # it warns that its passes are limited
        network.fit((rows - mean) / spread, labels)
    hidden = network.coefs_[0] / spread[:, None]
    return Perceptron(hidden, network.intercepts_[0] - mean @ hidden, network.coefs_[1][:, 0], network.intercepts_[1])

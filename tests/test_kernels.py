"""The numba kernels against scikit-learn, on the same rows."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from caseness.stats import split_scoring, trees
from caseness.stats.ensembles import sum_of_trees
from caseness.stats.lasso import cross_validated_lasso
from caseness.stats.random import state_for

N = 400
SHAPES = {
    "continuous": lambda random: random.normal(size=(N, 2)).astype(np.float32).astype(float),
    "scale and flag": lambda random: np.c_[random.integers(0, 22, N) / 8, random.integers(0, 2, N)],
    "many levels": lambda random: random.integers(0, 150, (N, 1)) / 64,
    "constant column": lambda random: np.c_[np.full(N, 2.0), random.integers(0, 9, N) / 4],
}


def sample(shape):
    random = np.random.default_rng(0)
    inputs = SHAPES[shape](random)
    return inputs, (random.random(N) < expit(inputs.sum(axis=1) - inputs.sum(axis=1).mean())).astype(float)


def our_aucs(inputs, event, splits):
    is_test, counts = split_scoring.draw_splits(np.arange(len(event)), splits, 100, state_for(0))
    wanted = np.ones(split_scoring.COLUMNS, dtype=bool)
    return is_test, split_scoring.split_aucs(
        *split_scoring.as_cells(inputs), event, is_test, counts, wanted, state_for(1)
    )


def their_aucs(model, inputs, event, is_test):
    def scores(fit, rows):
        return fit.decision_function(rows) if hasattr(fit, "decision_function") else fit.predict_proba(rows)[:, 1]

    return np.array([roc_auc_score(event[t], scores(model.fit(inputs[~t], event[~t]), inputs[t])) for t in is_test])


@pytest.mark.parametrize("shape", SHAPES)
def test_split_aucs(shape):
    inputs, event = sample(shape)
    is_test, ours = our_aucs(inputs, event, 20)
    assert is_test.sum(axis=1).tolist() == [80] * 20
    exact = {split_scoring.LOGISTIC: LogisticRegression(tol=1e-9), split_scoring.SVM: LinearSVC(tol=1e-9)}
    exact |= {
        split_scoring.TREE + depth - 1: DecisionTreeClassifier(max_depth=depth, random_state=0) for depth in (1, 2, 3)
    }
    if shape == "continuous":
        exact[split_scoring.KNN] = KNeighborsClassifier()
    for column, model in exact.items():  # trees can tie between cuts
        assert np.mean(np.abs(ours[:, column] - their_aucs(model, inputs, event, is_test)) < 1e-9) >= 0.85, model
    for column, model, splits in (
        (split_scoring.TREE + 4, DecisionTreeClassifier(max_depth=5, random_state=0), 20),
        (split_scoring.FOREST + 2, RandomForestClassifier(max_depth=3, random_state=0), 6),
    ):
        assert ours[:splits, column].mean() == pytest.approx(
            their_aucs(model, inputs, event, is_test[:splits]).mean(), abs=0.01
        )


def test_a_split_with_one_class_has_no_auc_and_a_constant_scores_one_half():
    event = (np.arange(30) < 3).astype(float)
    is_test, aucs = our_aucs(np.ones((30, 1)), event, 100)
    has_both = (is_test @ event > 0) & (is_test @ event < 3)
    assert 0 < has_both.sum() < 100
    assert np.isnan(aucs[~has_both]).all() and (aucs[has_both] == 0.5).all()


def test_clusters_stay_together():
    group = np.repeat(np.arange(10), 7)
    is_test, counts = split_scoring.draw_splits(group, 20, 3, state_for(0))
    assert set(is_test.reshape(20, 10, 7).sum(axis=2).ravel()) == {0, 7}
    assert not counts[is_test].any() and (counts.sum(axis=1) == 56).all()


def test_a_regression_tree_is_scikit_learns():
    inputs, _ = sample("continuous")
    outcome = np.sin(2 * inputs[:, 0]) + inputs[:, 1]
    ours = trees.fit_trees(inputs, outcome, 1, trees.Growth(2, trees.NO_LIMIT, 10.0, False), state_for(0))
    assert sum_of_trees(ours, inputs) == pytest.approx(
        DecisionTreeRegressor(min_samples_leaf=10).fit(inputs, outcome).predict(inputs)
    )


def test_gini_importance():
    inputs, event = sample("continuous")
    inputs = np.c_[inputs, np.zeros(N), np.random.default_rng(1).integers(0, 2, N), np.arange(N) % 7]
    forest = RandomForestClassifier(300, random_state=0).fit(inputs, event)
    theirs = N * np.mean(
        [tree.tree_.compute_feature_importances(normalize=False) for tree in forest.estimators_], axis=0
    )
    assert trees.gini_importance(inputs, event, 500, state_for(0)) == pytest.approx(theirs, abs=2.5)


def test_the_lasso_solves_scikit_learns_problem_at_the_best_penalty():
    random = np.random.default_rng(2)
    inputs = np.c_[random.normal(size=(200, 11)), np.zeros(200)]
    event, fold = (random.random(200) < expit(inputs[:, 0] - inputs[:, 1])).astype(float), np.arange(200) % 5
    slopes, penalty = cross_validated_lasso(np.ascontiguousarray(inputs.T), event, fold)

    def fit(rows, penalty):
        model = LogisticRegression(
            alpha=penalty * rows.sum(), l1_ratio=1, solver="saga", tol=1e-8, max_iter=5000, random_state=0
        )
        return model.fit(inputs[rows], event[rows])

    def deviance(penalty):
        scores = [(fit(fold != k, penalty).decision_function(inputs[fold == k]), event[fold == k]) for k in range(5)]
        return sum((np.logaddexp(0, score) - observed * score).sum() for score, observed in scores)

    assert slopes == pytest.approx(fit(fold >= 0, penalty).coef_[0], abs=2e-3)
    assert 2 <= np.count_nonzero(slopes) < 11
    assert deviance(penalty) < min(deviance(penalty * 1.3), deviance(penalty / 1.3))

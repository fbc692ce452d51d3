import numpy as np
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.multioutput import MultiOutputRegressor
from sklearn.svm import SVR

from edge_shape.manifolds.methods.support_vectors import (
    _SEARCH_TOLERANCE,
    SupportVectorRegressor,
    out_of_fold,
)
from edge_shape.training.kernel import gram

X = np.random.default_rng(0).normal(size=(80, 4))
Y = np.c_[np.sin(X[:, 0]), X[:, 1] * X[:, 2] / 3]


def separate_machines(**options):
    return MultiOutputRegressor(SVR(C=3, epsilon=0.3, gamma=0.2, **options))


def test_it_is_one_machine_for_each_output_on_the_union_of_their_support_vectors():
    ours = SupportVectorRegressor(3, epsilon=0.3, gamma=0.2).fit(X[:60], Y[:60])
    theirs = separate_machines().fit(X[:60], Y[:60])
    np.testing.assert_allclose(ours.predict(X[60:]), theirs.predict(X[60:]), atol=1e-6)
    union = np.union1d(*(machine.support_ for machine in theirs.estimators_))
    assert len(union) < 60
    np.testing.assert_array_equal(ours.centres_, X[union])


def test_one_gram_matrix_serves_every_fold():
    folds = np.arange(80) % 5
    machines = separate_machines(tol=_SEARCH_TOLERANCE)
    expected = cross_val_predict(machines, X, Y, cv=PredefinedSplit(folds))
    np.testing.assert_allclose(out_of_fold(gram(X, X, 0.2), Y, folds, 3, 0.3), expected, atol=1e-6)


def test_targets_inside_the_tube_give_a_constant():
    predicted = SupportVectorRegressor(epsilon=5).fit(X, Y).predict(X)
    assert not np.ptp(predicted, axis=0).any()

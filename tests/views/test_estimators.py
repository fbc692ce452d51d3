import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import cross_val_predict, cross_val_score

from edge_shape.errors import InputError
from edge_shape.runtime.geometry import fit_similarity, similarity, transform_points
from edge_shape.shapes.alignment import align, laid_on
from edge_shape.shapes.measures import mean_point_error
from edge_shape.training.kernel import unit_gamma
from edge_shape.training.kernel_ridge import KernelRidge
from edge_shape.views import METHODS
from edge_shape.views.neighbours import NPE
from edge_shape.views.regression import DLR, DNLR, FSLR, FSNLR

each_method = pytest.mark.parametrize("method", METHODS)


@pytest.fixture(scope="module")
def turned(heads):
    views = heads(20)
    return views["frontal"], views["left"]


def aligned(estimator, X, y):
    """Sources and targets as the paper's columns."""
    sources = align(X, estimator.reference_)
    return sources.reshape(len(X), -1).T, align(y, sources).reshape(len(X), -1).T


def test_npe_follows_algorithm_one(turned):
    X, y = turned
    npe = NPE(5, alpha=0.01).fit(X[1:], y[1:])
    frontal, other = aligned(npe, X[1:], y[1:])
    t = align(X[0], npe.reference_).ravel()
    nearest = np.linalg.norm(frontal.T - t, axis=1).argsort()[:5]
    s = frontal[:, nearest]
    weights = np.linalg.inv(s.T @ s + 0.01 * np.eye(5)) @ s.T @ t
    assert_allclose(
        npe.predict(X[:1])[0], align((other[:, nearest] @ weights).reshape(-1, 2), X[0])
    )


def test_dlr_follows_equation_five(turned):
    X, y = turned
    dlr = DLR(0.01).fit(X, y)
    g, p = aligned(dlr, X, y)
    matrix = p @ g.T @ np.linalg.inv(g @ g.T + 0.01 * np.eye(len(g)))
    assert_allclose(dlr.coef_[0].T, matrix, atol=1e-9)


def test_dnlr_is_the_projects_kernel_ridge(turned):
    X, y = turned
    dnlr = DNLR(0.01, gamma_factor=0.3).fit(X[1:], y[1:])
    g, p = aligned(dnlr, X, y)
    ridge = KernelRidge(0.01, gamma=0.3 * unit_gamma(g.T[1:])).fit(g.T[1:], p.T[1:])
    assert_allclose(dnlr.predict(X[:1])[0], align(ridge.predict(g.T[:1]).reshape(-1, 2), X[0]))


def test_npe_with_everyone_as_a_neighbour_is_dlr(turned):
    X, y = turned
    npe, dlr = NPE(15, alpha=0.02).fit(X[:15], y[:15]), DLR(0.02).fit(X[:15], y[:15])
    assert_allclose(npe.predict(X[15:]), dlr.predict(X[15:]))


@pytest.mark.parametrize("estimator", [FSLR(0.01), FSNLR(0.1, gamma_factor=0.3)])
def test_a_fully_sparse_point_heeds_only_itself(turned, estimator):
    sources = align(turned[0], estimator.fit(*turned).reference_)
    moved = sources.copy()
    moved[:, 3] += 0.05
    change = np.abs(estimator._estimate(moved) - estimator._estimate(sources)).max((0, 2))
    assert np.flatnonzero(change > 1e-12).tolist() == [3]


def test_kernel_leave_one_out_matches_refitting(turned):
    X, y = turned
    grid, flat = {"gamma_factor": [0.3], "alpha": [0.1]}, X.reshape(len(X), -1)
    [found] = DNLR()._leave_one_out(X, y, grid)
    ridge = KernelRidge(0.1, gamma=0.3 * unit_gamma(flat))
    expected = cross_val_predict(ridge, flat, y.reshape(len(y), -1), cv=len(X))
    assert_allclose(found, expected.reshape(y.shape))


@pytest.mark.parametrize("estimator", [NPE(6), DLR(), FSLR(), DNLR(), FSNLR(), METHODS["ours"]()])
def test_tuning_sees_what_a_refit_without_that_person_gives(turned, estimator):
    X, y = turned
    settings = estimator.fit(X, y).best_params_
    sources = align(X, estimator.reference_)
    [trial] = estimator._leave_one_out(
        sources, align(y, sources), {k: [settings[k]] for k in settings}
    )
    refit = clone(estimator).set_params(**settings).fit(X[1:], y[1:]).predict(X[:1])
    assert mean_point_error(laid_on(trial[:1], refit), refit) < 0.15


@each_method
def test_estimates_lie_where_their_inputs_do(turned, method):
    X, y = turned
    estimator = METHODS[method]().fit(X, y)
    estimates, move = estimator.predict(X), similarity(np.array(0.1 - 7j), np.array(900 + 40j))
    assert_allclose(fit_similarity(X, estimates) - np.eye(3, 2), 0, atol=1e-8)
    assert_allclose(
        estimator.predict(transform_points(X, move)), transform_points(estimates, move), atol=1e-6
    )


@each_method
def test_where_the_targets_lay_does_not_matter(turned, method):
    X, y = turned
    rng = np.random.default_rng(0)
    moves = similarity(*(rng.normal(size=(2, len(y), 2)) @ (1, 1j)))
    first, second = (
        METHODS[method]().fit(X, targets) for targets in (y, transform_points(y, moves))
    )
    assert_allclose(first.predict(X), second.predict(X), atol=1e-6)


@pytest.mark.parametrize("view", ["left", "smile"])
def test_all_beat_the_mean_and_ours_beats_all_on_new_people(heads, view):
    known, new = heads(25), heads(60, seed=1)
    scores = {
        name: method().fit(known["frontal"], known[view]).score(new["frontal"], new[view])
        for name, method in METHODS.items()
    }
    assert min(scores, key=scores.get) == "mean"
    assert max(scores, key=scores.get) == "ours"


@each_method
def test_scikit_learns_conventions(turned, method):
    X, y = (shapes.copy() for shapes in turned)
    estimator = METHODS[method]()
    before = estimator.get_params()
    assert estimator.fit(X, y) is estimator
    assert estimator.get_params() == before
    assert np.array_equal([X, y], turned)
    error = mean_point_error(laid_on(estimator.predict(X), y), y).mean()
    assert estimator.score(X, y) == pytest.approx(-error)
    assert (cross_val_score(estimator, X, y, cv=2) > -5).all()


@pytest.mark.parametrize(
    "estimator",
    [*(method() for method in METHODS.values()), NPE(4, alpha=0), FSNLR(0, gamma_factor=1)],
)
def test_one_person_many_times_gives_that_persons_view(turned, estimator):
    X, y = (np.repeat(shapes[:1], 5, axis=0) for shapes in turned)
    assert_allclose(estimator.fit(X, y).predict(X), align(y, X), atol=1e-4)


@each_method
def test_three_people_and_three_lopsided_points_are_enough(turned, method):
    X, y = (shapes[:3, [0, 3, 12]] for shapes in turned)
    assert METHODS[method]().fit(X, y).score(X, y) > -3


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda X, y: NPE(21).fit(X, y), "K is 21, but there are 20 people"),
        (lambda X, y: NPE(0).fit(X, y), "choose from 1 to 20"),
        (lambda X, y: DLR(-1).fit(X, y), "negative"),
        (lambda X, y: METHODS["ours"](0).fit(X, y), "above 0"),
        (lambda X, y: DLR().fit(X, y[1:]), "must pair up"),
        (lambda X, y: DLR().fit(X[:2], y[:2]), "too few people"),
        (lambda X, y: DLR().fit(X, y).predict(X[:, 1:]), "14 points, but the views have 15"),
        (lambda X, y: DLR().fit(X, y).predict(X[0]), r"\(count, points, 2\)"),
        (lambda X, y: DLR().fit(X, y).predict(X * np.nan), "missing points"),
        (lambda X, y: DLR().fit(X * 0, y), "flat shape"),
    ],
)
def test_what_cannot_work_is_named(turned, use, cause):
    with pytest.raises(InputError, match=cause):
        use(*turned)

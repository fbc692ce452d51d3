import numpy as np
import pytest
from sklearn import kernel_ridge
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from edge_shape.training.kernel import cluster_means, gram
from edge_shape.training.kernel_ridge import (
    KernelRidge,
    KernelRidgeCV,
    assign_folds,
    without_samples,
)
from edge_shape.training.ridge_solvers import LinearSolver

rng = np.random.default_rng(0)
X = rng.normal(3, 1, (120, 4))
Y = np.c_[np.sin(X[:, 0]), X[:, 1] * X[:, 2]] + rng.normal(0, 0.1, (120, 2))
WEIGHTS = rng.uniform(0.5, 2, 120)
GROUPS = np.arange(120) % 12


def test_gram_is_the_rbf_kernel():
    np.testing.assert_allclose(gram(X, X[:7], 0.3), rbf_kernel(X, X[:7], gamma=0.3), atol=1e-12)


@pytest.mark.parametrize("y", [Y, Y[:, 0]])
def test_exact_solution_agrees_with_scikit_learn(y):
    ours = KernelRidge(0.1, gamma=0.2, fit_intercept=False).fit(X, y, WEIGHTS)
    theirs = kernel_ridge.KernelRidge(alpha=0.1, kernel="rbf", gamma=0.2).fit(X, y, WEIGHTS)
    np.testing.assert_allclose(ours.predict(X + 0.1), theirs.predict(X + 0.1), atol=1e-9)


def test_nystrom_on_every_sample_is_the_exact_solution():
    exact = KernelRidge(0.1, gamma=0.5).fit(X, Y, WEIGHTS)
    nystrom = KernelRidge(0.1, gamma=0.5, centres=X).fit(X, Y, WEIGHTS)
    np.testing.assert_allclose(nystrom.predict(X), exact.predict(X), atol=2e-3)


@pytest.mark.parametrize("centres", [None, 20])
def test_shifting_the_targets_shifts_the_answer_and_inputs_stay_as_they_were(centres):
    ridge, features = KernelRidge(centres=centres), X.copy()
    shifted = clone(ridge).fit(features, Y + 1000).predict(features)
    np.testing.assert_allclose(shifted - 1000, ridge.fit(features, Y).predict(features), atol=1e-6)
    np.testing.assert_array_equal(features, X)


@pytest.mark.parametrize("centres", [None, 20])
def test_identical_samples_still_solve(centres):
    ridge = KernelRidge(centres=centres).fit(np.ones((10, 3)), np.arange(10.0))
    assert ridge.predict(np.ones((1, 3))) == pytest.approx(4.5)


@pytest.mark.parametrize("centres", [None, X[:25] + 0.1])
@pytest.mark.parametrize("alpha_per_target", [False, True])
def test_held_out_answers_are_those_of_refitting_without_each_fold(centres, alpha_per_target):
    common = {"centres": centres, "fit_intercept": False}
    tuned = KernelRidgeCV(alpha_per_target=alpha_per_target, **common).fit(X, Y, WEIGHTS, GROUPS)
    folds = assign_folds(GROUPS)
    for target, alpha in enumerate(np.broadcast_to(tuned.alpha_, 2)):
        ridge, y = KernelRidge(alpha, gamma=tuned.gamma_, **common), Y[:, target]
        for out in folds == np.arange(5)[:, None]:
            refitted = ridge.fit(X[~out], y[~out], WEIGHTS[~out]).predict(X[out])
            np.testing.assert_allclose(tuned.held_out_[out, target], refitted, atol=5e-3)
        whole = ridge.fit(X, y, WEIGHTS).predict(X)
        np.testing.assert_allclose(tuned.predict(X)[:, target], whole, atol=1e-6)
    loss = np.average(((tuned.held_out_ - Y) ** 2).sum(1), weights=WEIGHTS)
    assert tuned.best_loss_ == pytest.approx(loss)
    assert tuned.best_loss_ <= tuned.losses_.min() + 1e-12


def test_copies_in_one_group_cannot_vouch_for_each_other():
    copies, noise = np.tile(X[:30], (4, 1)), np.tile(rng.normal(size=30), 4)
    grouped = KernelRidgeCV().fit(copies, noise, groups=np.tile(np.arange(30), 4))
    assert grouped.best_loss_ > 0.7 * noise.var()


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("width", [2, 12])
def test_linear_ridge_and_its_leave_one_out_match_scikit_learn(intercept, width):
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(1, 1, (9, width)), rng.normal(3, 1, (9, 2)), rng.uniform(0.5, 2, 9)
    solver = LinearSolver(X[None], y[None], weights, intercept=intercept)
    reference = Ridge(0.3, fit_intercept=intercept)
    matrix, offset = solver.solve(0.3)
    np.testing.assert_allclose((X @ matrix + offset)[0], reference.fit(X, y, weights).predict(X))
    for person, rest in enumerate(~np.eye(9, dtype=bool)):
        expected = reference.fit(X[rest], y[rest], weights[rest]).predict(X)[person]
        np.testing.assert_allclose(solver.leave_one_out(0.3)[0, person], expected)


def test_no_cluster_mean_is_a_sample():
    centres = cluster_means(X, 500)
    assert len(centres) > 20
    assert np.linalg.norm(centres[:, None] - X, axis=-1).min() > 0.01


def test_a_reduced_model_is_close_and_holds_no_sample():
    exact = KernelRidge(1, gamma=0.05).fit(X, Y)
    small = without_samples(exact, X)
    assert exact.holds_samples_
    assert not small.holds_samples_
    assert np.abs(small.predict(X) - exact.predict(X)).mean() < 0.05 * Y.std()


def test_no_reduced_centre_looks_like_a_face_that_has_many_copies():
    rng = np.random.default_rng(0)
    faces = rng.normal(size=(100, 300))
    copies = faces.repeat(8, axis=0) + rng.normal(0, 0.1, (800, 300))
    small = without_samples(KernelRidge().fit(copies, copies[:, :2]), copies)
    assert np.corrcoef(small.centres_, faces)[:-100, -100:].max() < 0.6

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from edge_shape.manifolds.methods.features import PATCH_EXTENT, StageWindow
from edge_shape.manifolds.methods.stages import KRR_P, EyeError, eye_trainer
from edge_shape.runtime.geometry import similarity, transform_points

SIZE = 44


def spots_at(points):
    """Patches with a bright spot on each of the points (count, n, 2), given in box sides."""
    centres = ((np.arange(SIZE) + 0.5) / SIZE - 0.5) * PATCH_EXTENT
    grid = np.stack(np.meshgrid(centres, centres), axis=-1)
    distances = ((grid - points[:, :, None, None]) ** 2).sum(-1)
    return (20 + 200 * np.exp(-distances / 0.01).max(1)).astype(np.uint8)


@pytest.fixture(scope="module")
def eyes():
    return np.random.default_rng(0).normal([[-0.22, -0.2], [0.22, -0.2]], 0.04, (100, 2, 2))


@pytest.fixture(scope="module")
def trainer(eyes):
    return eye_trainer(spots_at(eyes), eyes, np.arange(100) // 2, 100, 0)


def test_krr_agrees_with_scikit_learn(trainer):
    choice = trainer.search(KRR_P)
    stage = trainer.fit(KRR_P, choice)
    features = stage.reader.read(trainer.patches).features.astype(float)
    theirs = KernelRidge(kernel="rbf", gamma=choice.gamma, **choice.parameters)
    theirs.fit(features, trainer.targets)
    between = (features[1:] + features[:-1]) / 2
    np.testing.assert_allclose(stage.regressor.predict(between), theirs.predict(between), atol=1e-6)


def test_the_search_gives_the_loss_of_five_separate_fits(trainer):
    choice = trainer.search(KRR_P)
    rows = trainer.search_rows(KRR_P)
    held_out = trainer.modes.transform(trainer.out_of_fold(KRR_P, choice, rows).reshape(100, -1))
    loss = np.mean((held_out - trainer.targets[rows]) ** 2)
    assert choice.loss == pytest.approx(loss, rel=0.1)
    assert choice.loss < 0.1


def test_perturbed_eyes_follow_the_joint_distribution():
    mixing = np.random.default_rng(1).normal(size=(4, 4))
    error = EyeError([1, 2, 3, 4], (mixing @ mixing.T).tolist())
    moves = error.perturb(np.ones((50_000, 2, 2)), np.random.default_rng(2)).reshape(-1, 4) - 1
    np.testing.assert_allclose(moves.mean(0), error.mean, atol=0.05)
    np.testing.assert_allclose(np.cov(moves.T), error.covariance, atol=0.1)


def test_a_turned_face_comes_out_level_and_at_the_standard_eye_distance(eyes):
    turned = transform_points(eyes[:1], similarity(np.array(1.5 * np.exp(0.6j)), np.array(0.1j)))
    window = StageWindow.on_eyes(SIZE, 10, eyes, eyes)
    crop = window.reader("raw", 2.1).read(spots_at(turned), turned).features.reshape(21, 21)
    assert divmod(crop[:, :10].argmax(), 10) == (10, 5)
    assert divmod(crop[:, 11:].argmax(), 10) == (10, 15 - 11)

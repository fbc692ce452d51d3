import numpy as np
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

from edge_shape.manifolds.baselines.haar_boosting import (
    HaarBoosting,
    haar_responses,
    random_haar_features,
)


def pixel_weights(features, side):
    """What each feature does to each pixel, found by feeding it one-pixel pictures."""
    pictures = np.eye(side * side).reshape(-1, side, side)
    integrals = np.pad(pictures, ((0, 0), (1, 0), (1, 0))).cumsum(1).cumsum(2)
    return features @ integrals.reshape(side * side, -1).T


def test_features_are_balanced_rectangles_that_ignore_the_light():
    rng = np.random.default_rng(0)
    features = random_haar_features(9, 50, rng)
    weights = pixel_weights(features, 9)
    assert set(np.unique(weights)) == {-2, -1, 0, 1}
    assert not weights.sum(1).any()
    crops = rng.random((4, 9, 9))
    expected = weights @ (crops / crops.std((1, 2), keepdims=True)).reshape(4, -1).T
    np.testing.assert_allclose(haar_responses(features, 3 * crops + 7), expected, atol=1e-3)


def test_a_round_takes_the_best_feature_with_a_ridge_line_in_each_bin():
    rng = np.random.default_rng(1)
    crops, targets = rng.random((200, 64)), rng.normal(size=(200, 1))
    model = HaarBoosting(rounds=1, knots=5, pool=10, candidates=10).fit(crops, targets)
    residuals, fits = (targets - targets.mean()).ravel(), []
    for response in haar_responses(model.features_, crops):
        position = 4 * (response - response.min()) / np.ptp(response)
        bins, fit = np.minimum(position.astype(int), 3), np.zeros(200)
        for index in np.unique(bins):
            inside = bins == index
            design = np.c_[np.ones(inside.sum()), position[inside] - index - 0.5]
            line = Ridge(0.1, fit_intercept=False).fit(design, residuals[inside])
            fit[inside] = line.predict(design)
        fits.append(fit)
    best = max(fits, key=lambda fit: fit @ residuals)
    np.testing.assert_allclose(model.predict(crops).ravel(), targets.mean() + 0.1 * best, atol=1e-5)


def test_it_learns_where_a_spot_is():
    spots = np.random.default_rng(2).uniform(3, 9, (400, 2))
    grid = np.moveaxis(np.indices((12, 12)), 0, -1)
    crops = np.exp(-((grid - spots[:, None, None]) ** 2).sum(-1) / 8).reshape(400, -1)
    model = HaarBoosting(rounds=60, knots=10, pool=300).fit(crops[:300], spots[:300])
    assert r2_score(spots[300:], model.predict(crops[300:])) > 0.97

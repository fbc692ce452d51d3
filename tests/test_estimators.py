"""Every scikit-learn estimator in the package passes scikit-learn's own checks."""

import pytest
from sklearn.utils import estimator_checks

from edge_shape.manifolds.methods.support_vectors import SupportVectorRegressor
from edge_shape.training.kernel_ridge import KernelRidge, KernelRidgeCV
from edge_shape.training.pointwise import PointwiseRidge
from edge_shape.training.shape_modes import ShapeModes
from edge_shape.views import METHODS


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator", [KernelRidge, KernelRidgeCV, PointwiseRidge, ShapeModes, SupportVectorRegressor]
)
def test_check_estimator(estimator):
    estimator_checks.check_estimator(estimator())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", METHODS.values())
def test_view_estimators_pass_the_checks_that_need_no_table(estimator):
    """Their X is 3D, so `check_estimator` skips the rest; tests/views checks their fits."""
    estimator_checks.check_estimator(estimator())
    for check in (
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_estimators_unfitted,
    ):
        check(estimator.__name__, estimator())

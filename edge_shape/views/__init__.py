"""Estimate a face's shape at another pose or expression from its frontal shape."""

from edge_shape.views.estimator import MeanShape, ViewEstimator
from edge_shape.views.neighbours import NPE
from edge_shape.views.regional import RegionalNPE
from edge_shape.views.regression import DLR, DNLR, FSLR, FSNLR

__all__ = ["DLR", "DNLR", "FSLR", "FSNLR", "METHODS", "NPE", "MeanShape", "RegionalNPE"]

METHODS: dict[str, type[ViewEstimator]] = {
    "mean": MeanShape,
    "npe": NPE,
    "dlr": DLR,
    "fslr": FSLR,
    "dnlr": DNLR,
    "fsnlr": FSNLR,
    "ours": RegionalNPE,
}


def new_estimator(method: str, neighbours: int | None = None) -> ViewEstimator:
    """An estimator that chooses its own settings, but for NPE's K if that is given."""
    return NPE(neighbours) if method == "npe" else METHODS[method]()

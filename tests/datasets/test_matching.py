import pytest

from edge_shape.datasets.matching import point_order


@pytest.mark.parametrize(
    ("names", "wanted", "order"),
    [
        (["Tail base", "SNOUT", "left-ear"], ["snout", "leftear", "tailbase"], [1, 2, 0]),
        (None, ["snout", "ear", "tail"], [0, 1, 2]),
        (["nose", "ear", "tail"], ["snout", "ear", "tail"], [0, 1, 2]),
        (["a", "b", "snout"], ["snout", "ear", "tail"], [0, 1, 2]),
        (["p1", "p2", "p3"], ["p0", "p1", "p2"], [0, 1, 2]),
        (["p2", "p1", "p0"], ["p0", "p1", "p2"], [2, 1, 0]),
    ],
)
def test_points_go_by_name_or_else_by_order(names, wanted, order):
    assert point_order(names, wanted) == order

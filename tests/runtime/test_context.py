import pytest

from edge_shape.runtime.detection.context import with_context
from edge_shape.runtime.detection.detector import Proposal
from edge_shape.runtime.roi import Roi

CLEAR = Proposal(Roi(100 + 100j, 20), 3.0)


def gain(centre, side, beside=CLEAR):
    first, faint = with_context([beside, Proposal(Roi(centre, side), -1.0)], 3)
    assert first == beside
    return faint.logit + 1


def test_a_faint_face_gains_most_at_the_height_and_size_of_a_clear_one():
    assert gain(300 + 100j, 20) > gain(300 + 125j, 24) > 1


@pytest.mark.parametrize(("centre", "side"), [(300 + 300j, 20), (300 + 100j, 90), (108 + 100j, 20)])
def test_another_height_or_size_or_the_same_place_gains_nothing(centre, side):
    assert gain(centre, side) == pytest.approx(0, abs=0.01)


def test_faint_faces_do_not_vouch_for_each_other():
    assert gain(300 + 100j, 20, beside=CLEAR._replace(logit=0.0)) == 0
    assert with_context([], 3) == []

from itertools import islice

import pytest

from edge_shape.service.threads import in_order


def test_a_job_that_times_out_is_not_taken_for_a_slow_one():
    def job():
        raise TimeoutError

    with pytest.raises(TimeoutError):
        list(islice(in_order(iter([job]), 1), 100))

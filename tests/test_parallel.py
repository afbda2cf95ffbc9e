"""Work in phases."""

import threading
import time
from functools import partial

import numpy as np
import pytest

from volleylab import parallel


@pytest.mark.parametrize("seed", range(4))
def test_no_job_starts_before_the_phase_before_it_has_ended(seed):
    rng, events = np.random.default_rng(seed), []

    def job(phase, pause):
        events.append(phase)
        time.sleep(pause)
        events.append(phase)

    sizes = rng.integers(0, 5, 12)
    parallel.in_phases(
        [[partial(job, n, rng.uniform(0, 0.003)) for _ in range(size)] for n, size in enumerate(sizes)]
    )
    assert events == np.arange(12).repeat(2 * sizes).tolist()


def test_a_failed_job_is_reported_and_leaves_no_thread_waiting():
    def fail():
        time.sleep(0.01)
        raise KeyError("job")

    with pytest.raises(KeyError, match="job"):
        parallel.in_phases([[fail], [threading.get_ident] * 4])
    assert parallel.each(abs, [-1, -2, -3]) == [1, 2, 3]

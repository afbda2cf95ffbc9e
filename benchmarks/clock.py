"""The benchmarks' timer."""

import time


class Clock:
    """The ``seconds`` since it was made, and the ``cpu`` seconds that all threads have spent in them."""

    def __init__(self):
        self._start, self._cpu = time.perf_counter(), time.process_time()

    @property
    def seconds(self):
        return time.perf_counter() - self._start

    @property
    def cpu(self):
        return time.process_time() - self._cpu


def timed(job):
    """The seconds that ``job()`` takes."""
    clock = Clock()
    job()
    return clock.seconds

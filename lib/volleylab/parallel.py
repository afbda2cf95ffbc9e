"""Compiled kernels, and the threads that run them on every core.

Kernels are serial and release the GIL. Numba's own ``parallel=True`` is avoided: under its workqueue
layer it aborts the process when two threads call it at once.
"""

import contextlib
import itertools
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np

from .simd import watch

THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
SPINS = 1 << 20  # Looks at a counter before a waiting thread sleeps.
_pool = ThreadPoolExecutor(THREADS, "volleylab")

# Freeing one large block teaches glibc to keep blocks up to that size. Otherwise it returns every working
# array to the system, and faulting the next one in costs more than the kernel that fills it.
np.empty(31 << 20, np.uint8)


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """``numba.njit`` with the project's options; use as ``@kernel`` or ``@kernel(fastmath={"reassoc"})``."""
    compile_ = numba.njit(nogil=True, cache=True, error_model="numpy", **options)
    return compile_(function) if function else compile_


@contextlib.contextmanager
def _interrupts_held() -> Iterator[Callable[[], None]]:
    """Hold Ctrl-C back until the function given is called, or the block ends.

    Raised at any other moment, it can leave a lock of the pool or of Numba's compiler held for ever.
    """
    usual: Any = signal.getsignal(signal.SIGINT)
    waiting: list[Any] = []

    def deliver() -> None:
        if waiting:
            usual(*waiting.pop())

    if not callable(usual) or threading.current_thread() is not threading.main_thread():
        yield deliver
        return
    signal.signal(signal.SIGINT, lambda *details: waiting.append(details))
    try:
        yield deliver
    finally:
        signal.signal(signal.SIGINT, usual)
        deliver()


def each[T, R](work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """``[work(item) for item in items]`` on every core.

    The caller works too, so calls may nest, and an interrupt waits for one item only: keep items short.
    """
    if len(items) < 2 or THREADS < 2:
        return [work(item) for item in items]
    results: list[Any] = [None] * len(items)
    tickets = itertools.count()
    stop = threading.Event()

    def drain(between: Callable[[], None] = lambda: None) -> None:
        try:
            while not stop.is_set() and (index := next(tickets)) < len(items):
                results[index] = work(items[index])
                between()
        finally:
            stop.set()

    helpers: list[Any] = []
    with _interrupts_held() as deliver:
        # The pool closes when the main thread ends. A thread that outlives it works alone.
        with contextlib.suppress(RuntimeError):
            helpers.extend(_pool.submit(drain) for _ in range(min(THREADS, len(items)) - 1))
        try:
            drain(deliver)
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
    return results


def in_phases(phases: Sequence[Sequence[Callable[[], Any]]]) -> None:
    """Run each phase's jobs on every core, once those of the phase before are done.

    It is ``each`` for phases of under a millisecond. A thread that went to sleep between them would take about
    as long to wake, so it first waits awake for a little.
    """
    done, lock = np.zeros(1, np.int64), threading.Lock()

    def run(item: tuple[int, Callable[[], Any]]) -> None:
        needed, job = item
        try:
            while done[0] < needed and not _soon_reaches(done, needed):
                time.sleep(1e-4)
            job()
        finally:
            with lock:
                done[0] += 1

    starts = itertools.accumulate(map(len, phases), initial=0)
    each(run, [(start, job) for start, phase in zip(starts, phases, strict=False) for job in phase])


@kernel
def _soon_reaches(count: np.ndarray, needed: int) -> bool:
    for _ in range(SPINS):  # noqa: SIM110  Numba has no generator expressions.
        if watch(count) >= needed:
            return True
    return False


def end_threads() -> None:
    """End the idle threads, as is needed before a fork. New ones start when there is work."""
    global _pool
    _pool.shutdown()
    _pool = ThreadPoolExecutor(THREADS, "volleylab")


def chunks(count: int, size: int) -> list[slice]:
    """Slices of at most ``size`` that cover ``range(count)``."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]

"""Compiled kernels, and the threads that run them on every core.

Kernels are serial and release the GIL. Numba's own ``parallel=True`` is avoided: under its workqueue
layer it aborts the process when two threads call it at once.
"""

import itertools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock

T = TypeVar("T")
R = TypeVar("R")

THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_pool = ThreadPoolExecutor(THREADS, "volleylab")

# Freeing one large block teaches glibc to keep blocks up to that size. Otherwise it returns every working
# array to the system, and faulting the next one in costs more than the kernel that fills it.
np.empty(31 << 20, np.uint8)


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """``numba.njit`` with the project's options; use as ``@kernel`` or ``@kernel(fastmath={"reassoc"})``."""
    compile_ = numba.njit(nogil=True, cache=True, error_model="numpy", **options)
    return compile_(function) if function else compile_


def each(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """``[work(item) for item in items]`` on every core.

    The caller works too, so calls may nest, and an interrupt waits for one item only: keep items short.
    """
    results: list[Any] = [None] * len(items)
    tickets = itertools.count()
    stop = threading.Event()

    def drain() -> None:
        try:
            while not stop.is_set() and (index := next(tickets)) < len(items):
                results[index] = work(items[index])
        finally:
            stop.set()

    helpers = [_pool.submit(drain) for _ in range(min(THREADS, len(items)) - 1)]
    try:
        drain()
    finally:
        # An interrupt just as Numba takes its compiler lock leaves it held, and the helpers waiting for ever.
        while global_compiler_lock.is_locked():
            global_compiler_lock.release()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results


def chunks(count: int, size: int) -> list[slice]:
    """Slices of at most ``size`` that cover ``range(count)``."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]

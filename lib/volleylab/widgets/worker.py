"""A page's background thread, for which only the latest request of each kind counts."""

import threading
from collections.abc import Callable
from typing import Any

from numba.core import event


class Worker(event.Listener):
    """Runs jobs one at a time, each within ``guard()``, until ``closed`` is set. It tells ``say`` of them."""

    def __init__(self, say: Callable[[str], None], guard: Callable[[], Any], closed: threading.Event) -> None:
        self._say, self._guard, self._closed = say, guard, closed
        self._waiting: dict[Callable[[], Any], str] = {}
        self._running = False
        self._changed = threading.Condition()

    def submit(self, job: Callable[[], Any], status: str) -> None:
        """Add a job, unless it is already waiting."""
        with self._changed:
            self._waiting[job] = status
            if not self._running:
                self._running = True
                threading.Thread(target=self._drain, daemon=True).start()

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._running)

    def on_start(self, compiling: Any) -> None:
        """Name each kernel as Numba compiles it, so that a first start shows progress."""
        function = compiling.data["dispatcher"].py_func
        if function.__module__.startswith("volleylab"):
            self._say(f"First start only: compiling {function.__name__.strip('_')}")

    def on_end(self, compiled: Any) -> None:
        pass

    def _drain(self) -> None:
        while True:
            with self._changed:
                if not self._waiting or self._closed.is_set():
                    self._say("")
                    self._running = False
                    self._changed.notify_all()
                    return
                job = next(iter(self._waiting))
                self._say(self._waiting.pop(job))
            with self._guard(), event.install_listener("numba:compile", self):
                job()

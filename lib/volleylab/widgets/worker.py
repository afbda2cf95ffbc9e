"""A background thread for which only the latest request of each kind counts."""

import threading
from collections.abc import Callable, Hashable


class Worker:
    """Runs jobs one at a time. A job replaces any waiting job with the same key. Jobs must not raise."""

    def __init__(self, on_idle: Callable[[], None]) -> None:
        self._on_idle = on_idle
        self._waiting: dict[Hashable, Callable[[], None]] = {}
        self._running = False
        self._changed = threading.Condition()

    def submit(self, key: Hashable, job: Callable[[], None]) -> None:
        with self._changed:
            self._waiting[key] = job
            if not self._running:
                self._running = True
                threading.Thread(target=self._drain, daemon=True).start()

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._running)

    def _drain(self) -> None:
        while True:
            with self._changed:
                if not self._waiting:
                    self._on_idle()
                    self._running = False
                    self._changed.notify_all()
                    return
                job = self._waiting.pop(next(iter(self._waiting)))
            job()

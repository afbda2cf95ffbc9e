"""A long job, such as training or tuning, as an object that no change of view can destroy."""

import math
import threading
from collections.abc import Callable, Iterable
from typing import Any, Self


class Run:
    """Takes ``steps`` on a thread of its own. ``latest`` is the last one taken.

    That thread calls ``on_step(step)`` after each, and ``on_rest()`` when it pauses, ends or fails.
    ``guard()`` is a context that deals with errors.
    """

    def __init__(
        self,
        steps: Iterable[Any],
        on_step: Callable[[Any], Any],
        on_rest: Callable[[], Any],
        guard: Callable[[], Any],
    ) -> None:
        self._steps, self._on_step, self._on_rest, self._guard = iter(steps), on_step, on_rest, guard
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._owed: float = 0
        self.latest: Any = None
        self.running = self.done = False

    def play(self, count: float = math.inf) -> threading.Thread:
        """Go on to the end, or for ``count`` more steps than are already asked for. Return the thread."""
        with self._lock:
            self._owed = count + (self._owed if self._owed < math.inf else 0)
            if not (self._thread and self.running):
                self.running = True
                self._thread = threading.Thread(target=self._work, args=[self._thread], daemon=True)
                self._thread.start()
            return self._thread

    def pause(self) -> None:
        """Stop after the step that is under way."""
        with self._lock:
            self._owed = 0

    def wait(self) -> Self:
        """Return the run once it rests."""
        if self._thread:
            self._thread.join()
        return self

    def _work(self, earlier: threading.Thread | None) -> None:
        if earlier:
            earlier.join()  # It may still be in on_rest.
        while self._may_step():
            with self._guard():
                self._step()
        with self._guard():
            self._on_rest()

    def _may_step(self) -> bool:
        with self._lock:
            self.running = self._owed > 0 and not self.done
            self._owed -= self.running
            return self.running

    def _step(self) -> None:
        try:
            self.latest = next(self._steps)
            self._on_step(self.latest)
        except StopIteration:
            self.done = True
        except Exception:
            self.done = True
            raise

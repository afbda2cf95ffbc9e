"""A task that can be tuned, and its trials, run here or on an executor."""

import math
import secrets
import zlib
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..datasets import Dataset
from ..errors import InputError
from ..params import Param

Values = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    """One setting and its measures. A setting that cannot be built has NaN measures and an ``error``.

    heldout_accuracy: over all scored examples, by a rule that never saw their labels.
    answered_accuracy: over the examples that were answered, whose share is ``coverage``.
    window: how close a rival spike makes a temporal network abstain, in ms.
    curve: (window, coverage, answered accuracy) of the same network at other windows.
    """

    values: Values
    heldout_accuracy: float = math.nan
    answered_accuracy: float = math.nan
    coverage: float = math.nan
    window: float | None = None
    curve: tuple[tuple[float, ...], ...] = ()
    error: str = ""

    def merit(self, coverage: float | None = None) -> float:
        """What a search raises. Falling short of a required coverage is negative, by the shortfall."""
        if coverage is not None and self.coverage < coverage:
            return self.coverage - coverage
        merit = self.heldout_accuracy if coverage is None else self.answered_accuracy
        return -2.0 if math.isnan(merit) else merit

    def measures(self) -> dict[str, float]:
        names = ["heldout_accuracy", "answered_accuracy", "coverage"] + ["window"] * (self.window is not None)
        return {name: getattr(self, name) for name in names}

    def summary(self) -> str:
        answered = "none" if math.isnan(self.answered_accuracy) else f"{self.answered_accuracy:.4f}"
        text = (
            f"held-out accuracy {self.heldout_accuracy:.4f}; {answered} right at coverage {self.coverage:.3f}"
        )
        return self.error or text


class Task:
    """Trains on ``train`` and measures on ``score``. A subclass declares its parameters and ``measure``."""

    usual: tuple[str, ...] = ()

    def __init__(self, train: Dataset, score: Dataset, declared: Mapping[str, Param], start: Values) -> None:
        self.train, self.score, self.declared, self.start = train, score, dict(declared), start
        self.groups: dict[str, list[str]] = {}  # One name that stands for several parameters.
        self.key = secrets.token_hex(16)

    def measure(self, values: Values, coverage: float | None = None, data: Dataset | None = None) -> Trial:
        """Try ``values`` in place of ``start``'s. With ``data``, measure there instead of on ``score``."""
        raise NotImplementedError

    def range(self, name: str) -> tuple[Any, Any] | list[Any]:
        """What a search covers unless told: the choices, the slider, or a factor of four either way."""
        declared, start = self._declaration(name), self.start[name]
        if declared.choices or declared.kind is bool:
            return list(declared.choices or (False, True))
        if declared.slider:
            low, high, _ = declared.slider
            return (low, high) if low < high else [low]
        low, high = (start / 4, start * 4) if start else (declared.low, declared.high)
        if not start and high - low > 100:
            raise InputError(f"{name} has no usual range. Give one, within {declared.allowed}.")
        return declared.kind(max(low, declared.low)), declared.kind(min(high, declared.high))

    def checked(self, name: str, values: Iterable[Any]) -> list[Any]:
        """Values for a parameter, each within its declaration."""
        declared = self._declaration(name)
        values = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        if not (checked := [declared.check(name, value) for value in values]):
            raise InputError(f"{name} has no values, but needs at least one.")
        return checked

    def fingerprint(self) -> str:
        """Changes with the data or the starting point, so that a journal is not continued on others."""
        total = 0
        for data in self.train, self.score:
            for array in data.images, data.required_labels():
                total = zlib.crc32(np.ascontiguousarray(array).data, total)
        return f"{type(self).__name__} {total:08x} {self.start}"

    def _declaration(self, name: str) -> Param:
        if name not in self.declared:
            raise InputError(
                f"{name!r} is not a parameter here. They are {', '.join([*self.groups, *self.declared])}."
            )
        return self.declared[name]


def run_trials(
    task: Task, settings: list[Values], coverage: float | None, executor: Executor | None, first: bool = True
) -> Iterator[Trial]:
    """Each setting's trial, in order.

    A task holds its images, so after the ``first`` settings it is sent only to a worker that lacks it.
    """
    if executor is None:
        yield from (_attempt(task, values, coverage) for values in settings)
        return
    futures = [
        executor.submit(_work, task.key, task if first else None, values, coverage) for values in settings
    ]
    try:
        for index, values in enumerate(settings):
            if not first and futures[index].result() is None:
                futures[index] = executor.submit(_work, task.key, task, values, coverage)
        for future in futures:
            trial = future.result()
            assert trial
            yield trial
    finally:
        for future in futures:
            future.cancel()


_held: dict[str, Task] = {}  # In a worker: the task that it was last sent.


def _work(key: str, task: Task | None, values: Values, coverage: float | None) -> Trial | None:
    global _held
    if task:
        _held = {key: task}
    task = task or _held.get(key)
    return _attempt(task, values, coverage) if task else None


def _attempt(task: Task, values: Values, coverage: float | None) -> Trial:
    try:
        return task.measure(values, coverage)
    except InputError as error:
        return Trial(values, error=str(error))

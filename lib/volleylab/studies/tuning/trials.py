"""A task that can be tuned, and its trials, run here or on an executor."""

import math
import secrets
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...datasets import Dataset
from ...errors import InputError
from ...params import Param, require
from .paths import Plain, label

if TYPE_CHECKING:
    import pandas as pd

Values = dict[str, Any]

PROBES = 8  # Values of each other parameter beside which one is tested for an effect.


@dataclass(frozen=True)
class Trial:
    """One setting and its measures, all held out: no answer saw the label that it is scored against.

    Parameters
    ----------
    values : {name: value}
        What differs from the task's start, or is searched.
    heldout_accuracy : float
        The share of all scored examples that are answered rightly.
    answered_accuracy : float
        The share of the answers that are right.
    coverage : float
        The share of the examples that get an answer.
    window : float
        How close a rival spike makes a temporal network abstain, in ms.
    curve : tuple of (window, coverage, answered accuracy)
        The same network at other windows.
    error : str
        Why the setting could not be built. Its measures are then NaN.

    >>> vl.studies.Trial({"threshold": 30}, 0.45, 0.9, 0.5).summary()
    'held-out accuracy 0.4500; answered accuracy 0.9000 at coverage 0.500'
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

    def labels(self) -> Values:
        """``values``, with each object, such as a rule or a curve, given by its name."""
        return {name: label(value) for name, value in self.values.items()}

    def measures(self) -> dict[str, float]:
        found = {name: getattr(self, name) for name in ("heldout_accuracy", "answered_accuracy", "coverage")}
        return found if self.window is None else found | {"window": self.window}

    def summary(self) -> str:
        answered = "undefined" if math.isnan(self.answered_accuracy) else f"{self.answered_accuracy:.4f}"
        return self.error or (
            f"held-out accuracy {self.heldout_accuracy:.4f}; "
            f"answered accuracy {answered} at coverage {self.coverage:.3f}"
        )


def as_frame(trials: Sequence[Trial]) -> "pd.DataFrame":
    """One row for each trial: its values, its measures, and an error if any trial has one."""
    import pandas as pd

    frame = pd.DataFrame([trial.labels() | trial.measures() for trial in trials])
    errors = [trial.error for trial in trials]
    return frame.assign(error=errors) if any(errors) else frame


class Task:
    """Something to tune. A subclass declares its parameters, and writes ``measure``.

    Parameters
    ----------
    train, score : Dataset
        The examples to train on, and those to measure on.
    declared : {name: Param}
        The parameters, such as a ``Settings`` record's ``params()``.
    start : {name: value}
        Each parameter's value in trial 0, and wherever it is not varied.

    >>> class Nearness(vl.studies.Task):
    ...     def measure(self, values, coverage=None, data=None):
    ...         return vl.studies.Trial(values, 1 / (1 + abs(values["threshold"] - 50)))
    >>> task = Nearness(*vl.datasets.load("digits"), vl.Neuron.params(), vars(vl.Neuron()))
    >>> vl.studies.tune(task, {"threshold": [20, 50]}, trials=8).best.values
    {'threshold': 50.0}
    """

    usual: tuple[str, ...] = ()  # What a search covers unless it is told.
    has_window = True  # Whether ``measure`` acts on a required coverage.
    runs_users_code = False  # Whether scores can change while the fingerprint stays.

    def __init__(self, train: Dataset, score: Dataset, declared: Mapping[str, Param], start: Values) -> None:
        require("train", train, Dataset, "a Dataset")
        require("score", score, Dataset, "a Dataset")
        self.train, self.score, self.declared, self.start = train, score, dict(declared), start
        self.groups: dict[str, list[str]] = {}  # One name that stands for several parameters.
        self.key = secrets.token_hex(16)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} on {len(self.train):,} + {len(self.score):,} examples>"

    def measure(self, values: Values, coverage: float | None = None, data: Dataset | None = None) -> Trial:
        """Try ``values`` in place of ``start``'s. With ``data``, measure there instead of on ``score``."""
        raise NotImplementedError

    def idle(self, values: Values) -> dict[str, str]:
        """The parameters that have no effect in this setting, each with the reason."""
        return {}

    def for_sweep(self) -> Self:
        """The task that one sweep runs, which may keep work between its trials."""
        return self

    def check_act(self, axes: Mapping[str, Sequence[Any]]) -> None:
        """Refuse to vary a parameter that has no effect, whichever of their values the others take."""
        for name in axes:
            first = {other: values[0] for other, values in axes.items() if other != name}
            changes = [{other: value} for other in first for value in axes[other][-PROBES:]]
            reasons = []
            for change in [{}, *changes]:
                with suppress(InputError):  # A setting that cannot be built says nothing on this.
                    reasons.append(self.idle(first | change).get(name))
                    if reasons[-1] is None:
                        break
            if reasons and all(reasons):
                raise InputError(f"{name} would have no effect, because {reasons[0]}.")

    def setting(self, values: Values) -> Values:
        """``start``, with ``values`` checked and put in."""
        return self.start | {
            name: self._declaration(name).check(name, value) for name, value in values.items()
        }

    def range(self, name: str) -> tuple[Any, Any] | list[Any]:
        """What a search covers unless told: the choices, the slider, or a factor of four either way."""
        declared, start = self._declaration(name), self.start[name]
        if declared.choices or declared.kind is bool:
            return list(declared.choices or (False, True))
        if declared.slider:
            low, high, _ = declared.slider
            return (low, high) if low < high else [low]
        if isinstance(start, int | float) and start:
            low, high = sorted([start / 4, start * 4])
        elif declared.high - declared.low <= 100:
            low, high = declared.low, declared.high
        else:
            raise InputError(f"{name} has no usual range. Give a list of values, or (low, high).")
        return declared.kind(max(low, declared.low)), declared.kind(min(high, declared.high))

    def checked(self, name: str, values: Iterable[Any]) -> list[Any]:
        """Values for a parameter, each within its declaration."""
        declared = self._declaration(name)
        values = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        if not (checked := [declared.check(name, value) for value in values]):
            raise InputError(f"{name} has no values, but needs at least one.")
        names = [label(value) for value in checked if not isinstance(value, Plain)]
        if len(set(names)) < len(names):
            raise InputError(f"Two values of {name} have one name, so a table could not tell them apart.")
        return checked

    def fingerprint(self) -> str:
        """Changes with the data or the starting point, so that a journal is not continued on others."""
        total = 0
        for data in self.train, self.score:
            for array in data.images, data.required_labels():
                total = zlib.crc32(np.ascontiguousarray(array).data, total)
        return f"{type(self).__name__} {total:08x} {label(self.start)}"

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
        yield from (attempt(task, values, coverage) for values in settings)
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
    return attempt(task, values, coverage) if task else None


def attempt(task: Task, values: Values, coverage: float | None) -> Trial:
    """The trial of a setting, which holds the error if the setting cannot be built."""
    try:
        return task.measure(values, coverage)
    except InputError as error:
        return Trial(values, error=str(error))

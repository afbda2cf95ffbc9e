"""From the last unit's spikes to an answer: the first class to fire wins, unless a second is too close."""

from typing import TYPE_CHECKING

import numpy as np

from ..datasets import measure
from ..errors import InputError
from ..params import Param
from .settings import WTA
from .volleys import Volleys, from_local, local_times

if TYPE_CHECKING:
    import pandas as pd


def by_class(output: Volleys, classes: int) -> Volleys:
    """One line for each class, with the first spike of its neurons."""
    rows, columns, lines = output.shape
    if (rows, columns) != (1, 1):
        raise InputError(f"The last unit has {rows}x{columns} fields, but must have one. Leave its size out.")
    if lines % classes:
        raise InputError(
            f"The last unit has {lines} lines, but must have as many for each of {classes} classes."
        )
    return from_local(
        local_times(output).reshape(-1, 1, 1, classes, lines // classes).min(axis=4), output.clocks
    )


def answers(outputs: Volleys, window: float) -> np.ndarray:
    """The class that t-1-WTA lets through, or -1."""
    survivors, found = WTA(window, k=1)(outputs), np.full(len(outputs), -1)
    found[survivors.owners] = survivors.lines
    return found


def margins(outputs: Volleys) -> np.ndarray:
    """The first class's lead over the second, in ms; 0 if none fires."""
    first, second = np.partition(local_times(outputs), 1, axis=1)[:, :2].T
    return np.subtract(second, first, out=np.zeros_like(first), where=first < np.inf)


def window_for(outputs: Volleys, coverage: float) -> float:
    """A window that answers this share of the examples: halfway between two of their margins."""
    Param(1.0, "", float, low=0.001, high=1).check("coverage", coverage)
    leads = np.sort(margins(outputs))[::-1]
    if not len(leads):
        raise InputError("There are no examples to set the window by.")
    needed = leads[int(np.ceil(round(coverage * len(leads), 6))) - 1]
    return min(1e6, float(needed + leads[leads < needed].max(initial=0)) / 2)


def curve(outputs: Volleys, targets: np.ndarray, points: int = 50) -> "pd.DataFrame":
    """The ``accuracy`` (of all examples), ``coverage`` and ``answered_accuracy`` as the ``window`` widens."""
    import pandas as pd

    shares = np.linspace(0, 0.98, Param(50, "", int, low=1, high=10_000).check("points", points))
    leads, rows = margins(outputs), []
    for window in np.unique(np.quantile(np.append(leads[leads < np.inf], 0), shares)):
        scores = measure(answers(outputs, min(window, 1e6)), targets)
        if scores.coverage:
            rows.append((window, scores.accuracy, scores.coverage, scores.answered_accuracy))
    return pd.DataFrame(rows, columns=["window", "accuracy", "coverage", "answered_accuracy"])

"""Every combination of some values, as a tidy table."""

import itertools
import math
import warnings
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from ...errors import InputError
from ...params import require
from ..field import FieldStudy
from .settings import Search
from .tasks import as_task, training_key
from .trials import Task, Trial, as_frame, run_trials

if TYPE_CHECKING:
    import pandas as pd

MOST_GRID_POINTS = 100_000


def sweep(
    task: Task | FieldStudy,
    grid: Mapping[str, Iterable[Any]],
    *,
    coverage: float | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> "pd.DataFrame":
    """Try every combination, and return a row for each: its values, then its held-out measures.

    An interrupt returns the rows so far, with ``frame.attrs["interrupted"]`` true. ``vl.plot.sweep`` draws them.

    Parameters
    ----------
    task : Task or FieldStudy
    grid : {name: values}
        Any of ``task.declared``. Those include ``seed``, and for the temporal model ``jitter`` in ms, the ``loss``
        of spikes as a share, and the weights' ``bits``. The last name varies fastest.
    coverage : float
        The share of examples that a temporal network must answer, which sets its window.
    executor : concurrent.futures.Executor
        Where the trials run.
    progress : bool
        Whether to show a bar.

    >>> study = vl.FieldStudy.split(vl.datasets.load("digits")[0])
    >>> frame = vl.studies.sweep(study, {"jitter": [0, 2], "seed": range(3)})
    >>> len(frame), list(frame)
    (6, ['jitter', 'seed', 'heldout_accuracy', 'answered_accuracy', 'coverage'])
    """
    task, coverage = as_task(task).for_sweep(), Search(coverage=coverage).coverage
    require("grid", grid, Mapping, "a dict of each parameter's values")
    if coverage is not None and not task.has_window:
        raise InputError(
            f"coverage sets a temporal network's window, so it does nothing in a sweep of {task}."
        )
    axes = {name: task.checked(name, values) for name, values in grid.items()}
    count = math.prod(map(len, axes.values()))
    if count > MOST_GRID_POINTS:
        raise InputError(f"The grid has {count:,} points, but the limit is {MOST_GRID_POINTS:,}.")
    task.check_act(axes)

    points = [dict(zip(axes, point, strict=True)) for point in itertools.product(*axes.values())]
    # Trials that differ only after training run in a row, so that they share one trained model.
    first_row: dict[str, int] = {}
    groups = [first_row.setdefault(training_key(point), row) for row, point in enumerate(points)]
    order = sorted(range(count), key=lambda row: (points[row].get("seed", 0), groups[row]))
    settings = [points[row] for row in order]
    # Rounds that double in size let a large grid's workers keep the task, and yet be kept busy.
    ends = [0, *(4 << power for power in range(count.bit_length()))]
    trials = itertools.chain.from_iterable(
        run_trials(task, settings[start:end], coverage, executor, first=start == 0)
        for start, end in itertools.pairwise(ends)
    )
    done: dict[int, Trial] = {}
    try:
        with tqdm(trials, total=count, unit="trial", disable=not progress, delay=0.5) as bar:
            for row, trial in zip(order, bar, strict=True):
                done[row] = trial
    except KeyboardInterrupt:
        if not done:
            raise
        warnings.warn(
            f"The sweep was interrupted, and has {len(done):,} of its {count:,} rows.", stacklevel=2
        )
    if all(trial.error for trial in done.values()):
        raise InputError(f"No trial could run. In the first, {done[min(done)].error}")
    _warn_of_no_effect(list(axes), list(done.values()))
    frame = as_frame([done[row] for row in sorted(done)])
    frame.attrs = {
        "interrupted": len(done) < count,
        "units": {name: task.declared[name].unit for name in axes},
    }
    return frame


def _warn_of_no_effect(names: list[str], trials: list[Trial]) -> None:
    """Only the results can show that a user's own code ignores a parameter, or that the data never call on it."""
    trials = [trial for trial in trials if not trial.error]
    settings = {repr(trial.labels()) for trial in trials}
    for name in names:
        others = [repr(trial.labels() | {name: None}) for trial in trials]
        outcomes = {(other, repr((t.measures(), t.curve))) for other, t in zip(others, trials, strict=True)}
        if len(outcomes) == len(set(others)) < len(settings):
            warnings.warn(f"Varying {name} changed no measure at all.", stacklevel=3)

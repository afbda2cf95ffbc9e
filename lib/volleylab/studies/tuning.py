"""Searches and sweeps over a task's declared parameters.

Optuna proposes trials in batches, from the seed and the earlier batches alone. So a search gives the same
trials on one machine, on a cluster, and when it is killed and resumed.
"""

import dataclasses
import itertools
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from ..errors import InputError
from ..files import StrPath, atomic, check_writable, reading
from .field import FieldStudy
from .tuning_settings import Search
from .tuning_space import Space, propose, resolve
from .tuning_tasks import FieldTask
from .tuning_trials import Task, Trial, run_trials

if TYPE_CHECKING:
    import pandas as pd

MOST_GRID_POINTS = 100_000


@dataclass(frozen=True)
class Tuning:
    """The trials so far, and the coverage that was required, if any."""

    trials: tuple[Trial, ...]
    coverage: float | None = None

    @property
    def best(self) -> Trial:
        """The best trial. If none reached the required coverage, the one that came nearest."""
        return max(self.trials, key=lambda trial: trial.merit(self.coverage))

    def to_frame(self) -> "pd.DataFrame":
        """One row for each trial: its parameters, then its measures."""
        return _frame(self.trials).reset_index(names="trial")

    def front(self) -> "pd.DataFrame":
        """The settings that no other beats on both coverage and answered accuracy, by rising coverage.

        A temporal network takes part at each of twenty windows.
        """
        import pandas as pd

        names = "window", "coverage", "answered_accuracy"
        rows = [
            {"trial": number, **trial.values, **dict(zip(names, point, strict=True))}
            for number, trial in enumerate(self.trials)
            for point in [(trial.window, trial.coverage, trial.answered_accuracy), *trial.curve]
        ]
        frame = pd.DataFrame(rows).dropna(subset="answered_accuracy")
        frame = frame if frame["window"].notna().any() else frame.drop(columns="window")
        frame = frame.sort_values(["coverage", "answered_accuracy"], ascending=False)
        record = frame["answered_accuracy"].cummax().shift(fill_value=-1)
        return frame[frame["answered_accuracy"] > record][::-1].reset_index(drop=True)


def search(
    task: Task | FieldStudy,
    space: Space | None = None,
    *,
    journal: StrPath | None = None,
    executor: Executor | None = None,
    **settings: Any,
) -> Iterator[Tuning]:
    """Yield the search so far after each trial. The first trial is the task's own setting.

    space: parameters' names, or {name: (low, high), [choices] or None}; by default the task's usual ones.
    journal: a file that keeps the trials. If it exists, the search goes on from it.
    settings: ``Search``'s fields: trials, coverage, seed and batch.
    """
    plan, task = Search(**settings), _task(task)
    ranges = resolve(task, space)
    stamp = {"task": task.fingerprint(), "space": repr(ranges), **dataclasses.asdict(plan)} if journal else {}
    stamp.pop("trials", None)  # A finished search may be made longer.
    trials = _read(journal, stamp)[: plan.trials] if journal else []

    def steps() -> Iterator[Tuning]:
        if resumed := len(trials):
            yield Tuning(tuple(trials), plan.coverage)
        while len(trials) < plan.trials:
            start = len(trials) - len(trials) % plan.batch
            wanted = propose(ranges, task.start, trials[:start], plan)[
                len(trials) - start : plan.trials - start
            ]
            for trial in run_trials(task, wanted, plan.coverage, executor, first=len(trials) == resumed):
                trials.append(trial)
                if journal:
                    _write(journal, stamp, trials)
                yield Tuning(tuple(trials), plan.coverage)
        if all(trial.error for trial in trials):
            raise InputError(f"No trial could run. In the first, {trials[0].error}")

    return steps()


def tune(
    task: Task | FieldStudy, space: Space | None = None, *, progress: bool = True, **options: Any
) -> Tuning:
    """Run ``search`` to its end, with a progress bar."""
    steps = search(task, space, **options)
    with tqdm(
        total=Search.pick(options).trials, unit="trial", disable=not progress, delay=0.5, mininterval=0.5
    ) as bar:
        for tuning in steps:
            bar.set_postfix_str(f"best: {tuning.best.summary()}", refresh=False)
            bar.update(len(tuning.trials) - bar.n)
    return tuning


def sweep(
    task: Task | FieldStudy,
    grid: Mapping[str, Iterable[Any]],
    *,
    coverage: float | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> "pd.DataFrame":
    """One row for each combination of ``grid``'s values. The last name varies fastest."""
    task = _task(task)
    values = {name: task.checked(name, choices) for name, choices in grid.items()}
    count = math.prod(map(len, values.values()))
    if count > MOST_GRID_POINTS:
        raise InputError(f"The grid has {count:,} points, but the limit is {MOST_GRID_POINTS:,}.")
    points = [dict(zip(values, point, strict=True)) for point in itertools.product(*values.values())]
    # Rounds that double in size let a large grid's workers keep the task, and yet be kept busy.
    ends = [0, *(4 << power for power in range(count.bit_length()))]
    rounds = (
        run_trials(task, points[a:b], Search(coverage=coverage).coverage, executor, not a)
        for a, b in itertools.pairwise(ends)
    )
    trials = itertools.chain.from_iterable(rounds)
    return _frame(list(tqdm(trials, total=count, unit="trial", disable=not progress, delay=0.5)))


def _task(task: Task | FieldStudy) -> Task:
    return FieldTask(task) if isinstance(task, FieldStudy) else task


def _frame(trials: Sequence[Trial]) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.DataFrame([trial.values | trial.measures() | {"error": trial.error} for trial in trials])
    return frame if frame["error"].any() else frame.drop(columns="error")


def _read(journal: StrPath, stamp: dict[str, Any]) -> list[Trial]:
    path = check_writable(journal)
    if not path.exists() or not path.stat().st_size:
        return []
    with reading(journal, "a search's journal"):
        saved = json.loads(path.read_bytes())
        if changed := [name for name in stamp if saved["search"][name] != stamp[name]]:
            raise InputError(
                f"It holds a search with another {' and '.join(changed)}. Give the same data and options "
                "as before, or a new file."
            )
        return [Trial(**trial | {"curve": tuple(map(tuple, trial["curve"]))}) for trial in saved["trials"]]


def _write(journal: StrPath, stamp: dict[str, Any], trials: list[Trial]) -> None:
    with atomic(journal) as file:
        file.write(json.dumps({"search": stamp, "trials": [vars(trial) for trial in trials]}).encode())

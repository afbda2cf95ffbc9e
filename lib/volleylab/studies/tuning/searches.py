"""A search for the best setting.

Optuna proposes trials in batches, from the seed and the earlier batches alone. So a search gives the same
trials on one machine, on a cluster, and when it is killed and resumed.
"""

import warnings
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from ...errors import InputError
from ...files import StrPath
from ..field import FieldStudy
from .journal import Journal, read
from .settings import Search
from .space import Space, own_setting, propose, resolve
from .tasks import as_task
from .trials import Task, Trial, as_frame, run_trials

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Tuning:
    """A search so far.

    Parameters
    ----------
    trials : tuple of Trial
        The first is the task's own setting.
    coverage : float
        The coverage that was required, if any.
    interrupted : bool
        Whether an interrupt ended the search before its last trial.

    >>> tuning = vl.studies.tune(vl.FieldStudy.split(vl.datasets.load("digits")[0]), ["threshold"], trials=4)
    >>> tuning.trials[0].values, tuning.to_frame().shape
    ({'threshold': 34.0}, (4, 5))
    >>> tuning.save("search.json")
    """

    trials: tuple[Trial, ...]
    coverage: float | None = None
    interrupted: bool = False
    _journal: Journal = field(default=Journal({}), repr=False, compare=False)

    def __repr__(self) -> str:
        ending = ", interrupted" if self.interrupted else ""
        return f"<{len(self.trials):,} trials{ending}. The best, {self.best.labels()}, has {self.best.summary()}>"

    @property
    def best(self) -> Trial:
        """The best trial. If none reached the required coverage, the one that came nearest."""
        return max(self.trials, key=lambda trial: trial.merit(self.coverage))

    def to_frame(self) -> "pd.DataFrame":
        """One row for each trial: its parameters, then its measures."""
        return as_frame(self.trials).reset_index(names="trial")

    def save(self, path: StrPath) -> None:
        """Write the trials as a journal, from which the same search goes on when given ``journal=path``."""
        self._journal.write(path)

    def front(self) -> "pd.DataFrame":
        """The settings that no other beats on both coverage and answered accuracy, by rising coverage.

        A temporal network takes part at each of twenty windows.
        """
        import pandas as pd

        names = "window", "coverage", "answered_accuracy"
        rows = [
            {"trial": number, **trial.labels(), **dict(zip(names, point, strict=True))}
            for number, trial in enumerate(self.trials)
            for point in [(trial.window, trial.coverage, trial.answered_accuracy), *trial.curve]
        ]
        frame = pd.DataFrame(rows).dropna(subset="answered_accuracy")
        frame = frame if frame["window"].notna().any() else frame.drop(columns="window")
        frame = frame.sort_values(["coverage", "answered_accuracy"], ascending=False)
        best_at_more_coverage = frame["answered_accuracy"].cummax().shift(fill_value=-1)
        return frame[frame["answered_accuracy"] > best_at_more_coverage][::-1].reset_index(drop=True)


def search(
    task: Task | FieldStudy,
    space: Space | None = None,
    *,
    journal: StrPath | None = None,
    executor: Executor | None = None,
    **settings: Any,
) -> Iterator[Tuning]:
    """Yield the ``Tuning`` so far after each trial. Trial 0 is the task's own setting, unmoved.

    Parameters
    ----------
    task : Task or FieldStudy
    space : names, or {name: (low, high), [choices] or None}
        What to search. A bare name or None takes its usual range. The default is the task's usual parameters.
    journal : path
        A file that keeps the trials. If it exists, the search goes on from it.
    executor : concurrent.futures.Executor
        Where the trials run.
    **settings
        ``trials`` (100) to run; the ``seed`` of the proposals, and how many are made in a ``batch`` (4); and a
        required ``coverage``, with which the goal is answered accuracy instead of held-out accuracy.

    >>> study = vl.FieldStudy.split(vl.datasets.load("digits")[0])
    >>> [len(tuning.trials) for tuning in vl.studies.search(study, {"threshold": (20, 60)}, trials=3)]
    [1, 2, 3]
    """
    plan, task = Search().replace(**settings), as_task(task)
    ranges = resolve(task, space)
    own = own_setting(task, ranges)

    def steps(kept: Journal) -> Iterator[Tuning]:
        again = kept.to_repeat(own)
        resumed, total = len(kept.trials), max(plan.trials, len(again))
        if resumed:
            yield Tuning(kept.trials, plan.coverage, _journal=kept)
        while (done := len(kept.trials)) < total:
            start = done - done % plan.batch
            wanted = (
                again[done:] or propose(ranges, own, kept.trials[:start], plan)[done - start : total - start]
            )
            for trial in run_trials(task, wanted, plan.coverage, executor, first=done == resumed):
                kept = replace(kept, trials=(*kept.trials, trial))
                if journal:
                    kept.write(journal)
                yield Tuning(kept.trials, plan.coverage, _journal=kept)
        proposed = kept.trials[1:] or kept.trials
        if all(trial.error for trial in proposed):
            raise InputError(f"No trial could run within these ranges. In the first, {proposed[0].error}")

    return steps(read(journal, task, ranges, plan) if journal else Journal.begin(task, ranges, plan))


def tune(
    task: Task | FieldStudy, space: Space | None = None, *, progress: bool = True, **options: Any
) -> Tuning:
    """Run ``search`` to its end, with a bar if ``progress`` is true. An interrupt returns the trials so far.

    ``task``, ``space`` and the other ``options`` are as for ``search``.

    >>> task = vl.studies.FieldTask(vl.FieldStudy.split(vl.datasets.load("digits")[0]), threshold=10)
    >>> tuning = vl.studies.tune(task, {"threshold": (20, 60), "silent": ["zero", "skip"]}, trials=8)
    >>> tuning.best.heldout_accuracy > tuning.trials[0].heldout_accuracy
    True
    """
    steps, total, tuning = search(task, space, **options), Search.pick(options).trials, Tuning(())
    try:
        with tqdm(total=total, unit="trial", disable=not progress, delay=0.5, mininterval=0.5) as bar:
            for tuning in steps:
                bar.set_postfix_str(f"best: {tuning.best.summary()}", refresh=False)
                bar.update(len(tuning.trials) - bar.n)
    except KeyboardInterrupt:
        if not tuning.trials:
            raise
        warnings.warn(
            f"The search was interrupted, and has {len(tuning.trials):,} of its {total:,} trials.",
            stacklevel=2,
        )
        return replace(tuning, interrupted=True)
    return tuning

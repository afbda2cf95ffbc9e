"""The course of a run: its steps made again with the same changes on the way, and those steps as a table."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from ..params import Param, require
from .training import Run, Step

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = "batch", "epoch", "rate", "loss", "validation_accuracy", "coverage"


def replay(
    run: Run, updates: int, changes: Mapping[int, Mapping[str, float]] | None = None
) -> Iterator[Step]:
    """The steps of ``run`` until it has made ``updates`` in all. A run that has none left is finished.

    ``changes`` maps a count of updates to the rate and hysteresis that hold after it, as for ``run.adjust``.

    >>> run = vl.eedn.train(vl.datasets.load("digits")[0], schedule="constant")
    >>> [step.rate for step in vl.eedn.replay(run, 3, {2: {"rate": 5}})]
    [80.0, 80.0, 5.0]
    """
    require("run", run, Run, "what eedn.train returns")
    updates = Param(0, "", int, low=0).check("updates", updates)
    require("changes", changes, Mapping | None, "a dict from a count of updates to a dict of settings")
    while run.batch < min(updates, run.batches):
        run.adjust(**(changes or {}).get(run.batch, {}))
        yield next(run)
    if run.batch == run.batches:
        yield from run


def history(steps: Iterable[Step]) -> "pd.DataFrame":
    """A row for each update among ``steps``, such as a whole run's, for ``vl.plot.learning_curves``.

    The columns are ``batch``, ``epoch``, ``rate``, ``loss``, and ``validation_accuracy`` with its
    ``coverage``, which are NaN between validations.

    >>> table = vl.eedn.history(vl.eedn.train(vl.datasets.load("digits")[0], epochs=2))
    >>> len(table), table.dropna().batch.tolist()
    (20, [10, 20])
    """
    import pandas as pd

    rows = {}
    for step in steps:
        if step.phase == "train" or step.validated:
            accuracy = step.validation_accuracy if step.validated else math.nan
            coverage = math.nan if math.isnan(accuracy) else 1.0  # An Eedn network never abstains.
            rows[step.batch] = step.batch, step.epoch, step.rate, step.loss, accuracy, coverage
    return pd.DataFrame(list(rows.values()), columns=_COLUMNS)

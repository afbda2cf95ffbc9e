"""What an Eedn network's accuracy owes to its budget of cores."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from .. import eedn, truenorth
from ..datasets import Dataset, Schema
from ..params import require


def core_study(
    train: Dataset,
    score: Dataset,
    budgets: Iterable[int] = (16, 64, 256, 1024),
    preset: str = "quick",
    **options: Any,
) -> pd.DataFrame:
    """Train a network for each of the ``budgets`` of cores: a row each, for ``vl.plot.accuracy_against_cores``.

    The columns are ``network``, ``budget``, the ``cores`` used, ``accuracy`` and ``coverage`` on ``score``, and
    ``layers``. ``preset`` and the ``options`` are as for ``eedn.train``.

    >>> table = vl.studies.core_study(*vl.datasets.load("digits"), budgets=[10, 40], epochs=5)
    >>> bool((table.cores <= table.budget).all())
    True
    >>> ax = vl.plot.accuracy_against_cores(table)
    """
    require("train", train, Dataset, "a Dataset")
    require("score", score, Dataset, "a Dataset")
    require("budgets", budgets, Iterable, "a list of counts of cores")
    # Anything that would be refused is refused before the first network is trained.
    schema = Schema.learn(train)
    schema.values(score), schema.targets(score)
    designs = {budget: eedn.preset_for(preset, schema, len(train), budget) for budget in budgets}
    rows = []
    for budget, (layers, _, shape) in designs.items():
        scores = eedn.fit(train, preset, cores=budget, **options).measure(score)
        cores, text = sum(truenorth.count_cores(layers, shape)), " ".join(map(str, layers))
        rows.append((f"budget {budget:,}", budget, cores, scores.accuracy, scores.coverage, text))
    return pd.DataFrame(rows, columns=["network", "budget", "cores", "accuracy", "coverage", "layers"])

"""The ranges that a search covers, and Optuna's proposals within them."""

import random
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..errors import InputError
from .tuning_settings import Search
from .tuning_trials import Task, Trial

Space = Iterable[str] | Mapping[str, Any]
Ranges = dict[str, tuple[Any, Any] | list[Any]]

FEW = 6
LOG_RATIO = 30  # A range that spans this factor is searched on a log scale.


def resolve(task: Task, space: Space | None) -> Ranges:
    """Each searched parameter's (low, high) or [choices], checked against its declaration."""
    space = task.usual if space is None else [space] if isinstance(space, str) else space
    asked = dict(space) if isinstance(space, Mapping) else dict.fromkeys(space)
    ranges: Ranges = {}
    for group, given in asked.items():
        for name in task.groups.get(group, [group]):
            values = task.range(name) if given is None else given
            ranges[name] = checked = task.checked(name, values)
            if isinstance(values, tuple) and task.declared[name].kind in (int, float):
                if len(checked) != 2 or None in checked or checked[0] >= checked[1]:
                    raise InputError(f"The range of {name} is {values}, but must be (low, high), or a list.")
                ranges[name] = checked[0], checked[1]
    if not ranges:
        raise InputError("There is nothing to search. Name at least one parameter.")
    return ranges


def propose(
    ranges: Ranges, start: Mapping[str, Any], earlier: Sequence[Trial], plan: Search
) -> list[dict[str, Any]]:
    """The batch of settings that follows the ``earlier`` trials."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    spread = {name: _distribution(values) for name, values in ranges.items()}
    seed = (plan.seed * 1_000_003 + len(earlier)) % 2**32
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True, constant_liar=True)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.add_trials(
        optuna.trial.create_trial(params=trial.values, distributions=spread, value=trial.merit(plan.coverage))
        for trial in earlier
    )
    first = {name: _nearest(start[name], values) for name, values in ranges.items()}
    best = max(earlier, key=lambda trial: trial.merit(plan.coverage)).values if earlier else first
    batch, chance = [] if earlier else [first], random.Random(seed)
    while len(batch) < plan.batch:
        asked = study.ask(spread).params
        # Among many parameters, a trial that changed them all would almost never beat the best.
        changed = list(ranges) if len(ranges) <= FEW else chance.sample(list(ranges), chance.randint(2, 4))
        batch.append(
            best | {name: _nearest(_rounded(asked[name], ranges[name]), ranges[name]) for name in changed}
        )
    return batch


def _distribution(values: tuple[Any, Any] | list[Any]) -> Any:
    from optuna import distributions

    if isinstance(values, list):
        return distributions.CategoricalDistribution(values)
    low, high = values
    kind = distributions.IntDistribution if isinstance(low, int) else distributions.FloatDistribution
    return kind(low, high, log=0 < low * LOG_RATIO <= high)


def _rounded(value: Any, values: tuple[Any, Any] | list[Any]) -> Any:
    """Four digits are enough, and can be typed again."""
    return float(f"{value:.4g}") if isinstance(value, float) and isinstance(values, tuple) else value


def _nearest(value: Any, values: tuple[Any, Any] | list[Any]) -> Any:
    if isinstance(values, list):
        return value if value in values else values[0]
    return values[0] if value is None else min(max(value, values[0]), values[1])

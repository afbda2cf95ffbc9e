"""The ranges that a search covers, and Optuna's proposals within them."""

import random
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...errors import InputError
from .settings import Search
from .trials import Task, Trial, Values

Space = Iterable[str] | Mapping[str, Any]
Range = tuple[Any, Any] | list[Any]
Ranges = dict[str, Range]

FEW = 6
LOG_RATIO = 30  # A range that spans this factor is searched on a log scale.


def resolve(task: Task, space: Space | None) -> Ranges:
    """Each searched parameter's (low, high) or [choices], checked against its declaration."""
    if space is None:
        space = [name for name in task.usual if name not in task.idle({})]
    elif isinstance(space, str):
        space = [space]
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
    task.check_act(ranges)
    return ranges


def own_setting(task: Task, ranges: Ranges) -> Values:
    """Trial 0: the task's start as it is, even where it lies outside the ranges."""
    return {name: task.start[name] for name in ranges}


def propose(ranges: Ranges, own: Values, earlier: Sequence[Trial], plan: Search) -> list[Values]:
    """The batch of settings that follows the ``earlier`` trials."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    seed = (plan.seed * 1_000_003 + len(earlier)) % 2**32
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True, constant_liar=True)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    spread = {name: _distribution(values) for name, values in ranges.items()}

    def position(setting: Values) -> Values:
        return {name: _position(setting[name], values) for name, values in ranges.items()}

    study.add_trials(
        optuna.trial.create_trial(
            params=position(t.values), distributions=spread, value=t.merit(plan.coverage)
        )
        for t in earlier
    )
    best = max(earlier, key=lambda trial: trial.merit(plan.coverage)).values if earlier else own
    batch, chance = [] if earlier else [own], random.Random(seed)
    while len(batch) < plan.batch:
        asked = study.ask(spread).params
        if len(ranges) > FEW:
            # Among many parameters, a trial that changed them all would almost never beat the best.
            changed = chance.sample(list(ranges), chance.randint(2, 4))
            asked = position(best) | {name: asked[name] for name in changed}
        batch.append({name: _value(asked[name], values) for name, values in ranges.items()})
    return batch


def _distribution(values: Range) -> Any:
    from optuna import distributions

    if isinstance(values, list):  # Optuna chooses an index, so that a choice may be any object.
        return distributions.CategoricalDistribution(range(len(values)))
    low, high = values
    kind = distributions.IntDistribution if isinstance(low, int) else distributions.FloatDistribution
    return kind(low, high, log=0 < low * LOG_RATIO <= high)


def _position(value: Any, values: Range) -> Any:
    """The point of Optuna's distribution that is nearest to a value."""
    if isinstance(values, list):
        return values.index(value) if value in values else 0
    low, high = values
    return min(max(value, low), high) if isinstance(value, int | float) else low


def _value(position: Any, values: Range) -> Any:
    if isinstance(values, list):
        return values[position]
    # Four digits are enough, and can be typed again.
    return _position(float(f"{position:.4g}"), values) if isinstance(position, float) else position

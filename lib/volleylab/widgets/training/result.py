"""What the training page shows for a state, and the script that makes it again."""

import functools
from typing import NamedTuple

from ... import datasets, eedn, truenorth
from ...eedn.chip import CHIP_CORES
from ...errors import InputError
from .session import Progress, Session
from .state import Recipe, TrainingState


class Result(NamedTuple):
    """``fit`` says what the layers cost or, if there is no ``progress``, why they cannot be trained."""

    fit: str
    progress: Progress | None = None
    diagnosis: tuple[str, ...] = ()


def compute(state: TrainingState) -> Result:
    recipe = state.recipe
    made = [progress for progress in state.runs if progress.recipe == recipe]
    try:
        progress = made[-1] if made else _untrained(recipe)
        fit = _cost(progress.run.layers, progress.network.input_shape)
    except InputError as error:
        return Result(str(error))
    return Result(fit, progress, _diagnose(progress) if progress.done and progress.scores else ())


def script(state: TrainingState, progress: Progress) -> str:
    """Python that trains as far as this run has come, with the same changes on the way."""
    changes = dict(progress.changes)
    first = changes.pop(0, {"rate": state.rate, "hysteresis": state.hysteresis})
    steering = f", changes={changes!r}" if changes else ""
    return f"""import volleylab as vl

{state.data_code}
layers = [{", ".join(map(str, progress.run.layers))}]
training = vl.eedn.{progress.recipe.training.replace(**first)!r}

run = vl.eedn.train(train, layers, training=training)
table = vl.eedn.history(vl.eedn.replay(run, updates={progress.batch}{steering}))
network = run.network()
print(table, network.measure(test), sep="\\n")
"""


@functools.lru_cache(1)
def _untrained(recipe: Recipe) -> Progress:
    return Session(recipe).progress


@functools.lru_cache(8)
def _cost(layers: tuple[eedn.Layer, ...], shape: tuple[int, int, int]) -> str:
    cores = truenorth.count_cores(layers, shape)
    chips = -(-sum(cores) // CHIP_CORES)
    parts = " + ".join(f"{count:,}" for count in cores)
    return f"Fits: {sum(cores):,} cores on {chips} chip{'s' * (chips > 1)} ({parts})."


@functools.lru_cache(1)
def _diagnose(progress: Progress) -> tuple[str, ...]:
    train, test = progress.recipe.data.value
    return tuple(datasets.diagnose(progress.network, test, train))

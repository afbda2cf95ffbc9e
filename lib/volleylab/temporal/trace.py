"""How a network reached its answer for one image."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .layers import Layers
from .settings import WTA
from .volleys import Volleys


def race(class_times: np.ndarray, window: float) -> tuple[np.ndarray, np.ndarray]:
    """The class that t-1-WTA lets through, or -1; and the first class's lead over the second."""
    survivors = WTA(window, k=1)(Volleys.from_times(class_times))
    answers = np.full(len(class_times), -1)
    answers[survivors.owners] = survivors.lines
    first, second = np.partition(class_times, 1, axis=1)[:, :2].T
    return answers, np.subtract(second, first, out=np.zeros_like(first), where=first < np.inf)


class Stage(NamedTuple):
    """The spikes that leave one unit, as (rows, columns, lines) of global times; infinity is silence."""

    name: str
    times: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.times.shape


@dataclass(frozen=True, eq=False)
class Trace:
    """``stages`` starts with the coded pixels. ``answer`` is a class index, or -1 for an abstention.

    ``volley`` is what the last column received. ``evidence`` is, for each cell that fed it, the potential that
    the cell gave ``winner`` less what it gave ``runner_up`` (the two earliest classes' first neurons) at the
    winner's crossing. It sums to the potential that the runner-up still lacked.
    """

    stages: tuple[Stage, ...]
    class_times: np.ndarray
    answer: int
    margin: float
    volley: Volleys
    winner: int
    runner_up: int
    evidence: np.ndarray
    layers: Layers

    @classmethod
    def of(cls, layers: Layers, pixels: np.ndarray, window: float) -> "Trace":
        shapes = [layers.places[0].takes, *(place.gives for place in layers.places)]
        names = ["Coding", *(f"{number} {type(p.unit).__name__}" for number, p in enumerate(layers.places))]
        stages = tuple(
            Stage(names[n], layers.run(pixels, n).times.reshape(shapes[n])) for n in range(len(shapes))
        )
        neurons = stages[-1].times.reshape(layers.classes, -1)
        class_times = neurons.min(axis=1)
        answers, margins = race(class_times[None], window)
        leaders = np.argsort(class_times, kind="stable")[:2]
        winner, runner_up = (leaders * neurons.shape[1] + neurons[leaders].argmin(axis=1)).tolist()
        column, last = layers.columns[-1], layers.places[-1]
        volley = _received(layers, stages, len(layers.places) - 1, 0)
        evidence = np.zeros(last.takes[:2])
        if (crossing := column.crossings(volley)[winner]) < np.inf:
            given = column.contributions(volley, crossing)
            evidence.flat[last.fields.cells[0]] = (
                (given[winner] - given[runner_up]).reshape(-1, last.takes[2]).sum(1)
            )
        return cls(
            stages,
            class_times,
            int(answers[0]),
            float(margins[0]),
            volley,
            winner,
            runner_up,
            evidence,
            layers,
        )

    def received(self, unit: int, field: int = 0) -> Volleys:
        """The merged volley, in global time, that reached one field of a unit."""
        return _received(self.layers, self.stages, unit, field)


def _received(layers: Layers, stages: tuple[Stage, ...], unit: int, field: int) -> Volleys:
    place = layers.places[unit]
    return Volleys.from_times(stages[unit].times.reshape(place.cells, -1)[place.fields.cells[field]].ravel())

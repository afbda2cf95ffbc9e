"""How a network reached its answer for one example."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..params import Param
from . import answers, timing
from .chain import name_of
from .units import Layer
from .volleys import Volleys

if TYPE_CHECKING:
    from .network import Network


class Stage(NamedTuple):
    """The spikes that leave one unit, as (rows, columns, lines) of global times; infinity is silence."""

    name: str
    times: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.times.shape


@dataclass(frozen=True, eq=False)
class Trace:
    """One example's way through a network's ``units``. Made by ``Network.trace``.

    ``stages`` starts with the coding's spikes. ``class_times`` has each class's first spike, ``margin`` is the
    first's lead over the second, and ``answer`` is a class index, or -1 for an abstention. The first class fires
    ``latency`` ms after the coding's first spike, when ``arrived_share`` of the last unit's input spikes have come.

    ``volley`` is what the last unit received. ``evidence`` is, for each cell that fed it, the potential that the
    cell gave ``winner`` less what it gave ``runner_up`` (the two earliest classes' first neurons) at the winner's
    crossing. It sums to the potential that the runner-up still lacked. It is 0 if the last unit is no column.

    >>> train, test = vl.datasets.load("digits")
    >>> trace = vl.temporal.fit(train, epochs=1).trace(test[0])
    >>> [stage.name for stage in trace.stages], trace.class_times.shape
    (['Coding', '0 Excite', '1 WTA', '2 Pool', '3 Excite'], (10,))
    """

    stages: tuple[Stage, ...]
    class_times: np.ndarray
    answer: int
    margin: float
    volley: Volleys
    winner: int
    runner_up: int
    evidence: np.ndarray
    units: tuple[Any, ...]
    latency: float
    arrived_share: float

    @classmethod
    def of(cls, network: "Network", spikes: list[Volleys]) -> "Trace":
        names = ["Coding", *(f"{number} {name_of(unit)}" for number, unit in enumerate(network.units))]
        stages = tuple(Stage(name, volleys.maps[0]) for name, volleys in zip(names, spikes, strict=True))
        outputs = answers.by_class(spikes[-1], len(network.schema.classes))
        answer, margin = answers.answers(outputs, network.window)[0], answers.margins(outputs)[0]
        neurons = stages[-1].times.reshape(outputs.width, -1)
        leaders = np.argsort(outputs.times[0], kind="stable")[:2]
        winner, runner_up = (leaders * neurons.shape[1] + neurons[leaders].argmin(axis=1)).tolist()
        last, inputs = network.units[-1], stages[-2]
        cells, volley = _received(last, inputs, 0)
        evidence = np.zeros(inputs.shape[:2])
        if isinstance(last, Layer) and (crossing := last.column.crossings(volley)[winner]) < np.inf:
            given = last.column.contributions(volley, crossing)
            evidence.flat[cells] = (given[winner] - given[runner_up]).reshape(len(cells), -1).sum(axis=1)
        answered = timing.first_times(outputs)
        return cls(
            stages,
            outputs.times[0],
            int(answer),
            float(margin),
            volley,
            winner,
            runner_up,
            evidence,
            network.units,
            float(answered[0] - np.nan_to_num(timing.first_times(spikes[0])[0])),
            float(timing.arrived_shares(spikes[-2], answered)[0]),
        )

    def received(self, unit: int, field: int = 0) -> Volleys:
        """The merged volley, in global time, that reached one field of a layer; or all that reached another unit."""
        Param(0, "", int, low=0, high=len(self.units) - 1).check("unit", unit)
        return _received(self.units[unit], self.stages[unit], field)[1]


def _received(unit: Any, inputs: Stage, field: int) -> tuple[np.ndarray, Volleys]:
    """The cells of a unit's field, and their volleys side by side."""
    rows, columns, lines = inputs.shape
    fields = (
        unit.excite.fields((rows, columns)).cells if isinstance(unit, Layer) else [np.arange(rows * columns)]
    )
    cells = fields[Param(0, "", int, low=0, high=len(fields) - 1).check("field", field)]
    return cells, Volleys.from_times(inputs.times.reshape(-1, lines)[cells].ravel())

"""All that the Neuron page depends on, and its numbers as a pure function of that."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ...params import param
from ...plot import column as plots
from ...plot import style
from ...studies.race import Heat, Race
from ...temporal.column import Column
from ...temporal.settings import THRESHOLD_PER_SPIKE, WTA, Neuron
from ...temporal.volleys import SLIDES, Volleys
from ..bounds import within
from ..data import image_shape
from ..state import Item, State, like

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

LINES = "abcd"
WEIGHTS, TIMES = (tuple(f"{kind}_{line}" for line in LINES) for kind in ("weight", "time"))
MAIN, OTHER = ("response", "t_rise", "t_fall", "threshold"), ("slope", "pivot", "dilate")
RACE = ("example", "per_spike", "t_wta", "k")


def _weight(line: str, default: float) -> Any:
    top = SLIDES.w_max
    return param(
        default, f"line {line}'s weight", low=0, high=top, label=f"line {line}", slider=(0, top, 0.25)
    )


def _time(line: str, default: float) -> Any:
    meaning = f"when line {line} spikes, in ms"
    return param(default, meaning, low=0, high=1000, label=f"line {line}", slider=(0, 80, 0.25))


@dataclass(frozen=True)
class NeuronState(State):
    """It starts as the slides draw a neuron: a height equals its weight, and the spike leaves at the crossing."""

    t_rise: float = like(Neuron, "t_rise")
    t_fall: float = like(Neuron, "t_fall")
    threshold: float = like(Neuron, "threshold", default=17.0, slider=(1, 32, 0.5))
    slope: float = like(Neuron, "slope", default=1.0)
    pivot: float = like(Neuron, "pivot")
    dilate: float = like(Neuron, "dilate", default=1.0)
    response: str = like(Neuron, "response", also=None)
    weight_a: float = _weight("a", 8.0)
    weight_b: float = _weight("b", 2.0)
    weight_c: float = _weight("c", 6.0)
    weight_d: float = _weight("d", 4.0)
    time_a: float = _time("a", 0.0)
    time_b: float = _time("b", 18.0)
    time_c: float = _time("c", 6.0)
    time_d: float = _time("d", 12.0)
    example: int = param(0, "the image that races", low=0, label="Test image", slider=(0, 99, 1))
    per_spike: float = param(
        THRESHOLD_PER_SPIKE, "the column's threshold, for each of its input spikes", low=0.01, high=100,
        label="Threshold per spike", slider=(0.5, 5, 0.125),
    )  # fmt: skip
    t_wta: float = like(WTA, "window", default=0.1)
    k: int = like(WTA, "k", default=1, label="k (winners)", slider=(1, 10, 1))

    def __post_init__(self) -> None:
        super().__post_init__()
        Neuron.pick(vars(self))

    @property
    def neuron(self) -> Neuron:
        return Neuron.pick(vars(self))

    @property
    def weights(self) -> list[float]:
        return list(self.values(*WEIGHTS).values())

    @property
    def times(self) -> list[float]:
        return list(self.values(*TIMES).values())


@dataclass(frozen=True)
class Firing:
    """The lone neuron's ``column``, input ``volley`` and output ``spike``; and one ``heat`` of the ``race``."""

    state: NeuronState
    column: Column
    volley: Volleys
    spike: float
    race: Race
    heat: Heat

    def table(self) -> "pd.DataFrame":
        return self.heat.to_frame().assign(lone_spike=self.spike)

    def script(self) -> str:
        state = self.state
        return (
            f"import volleylab as vl\n\nneuron = vl.Neuron({state.keywords(*MAIN, *OTHER)})\n"
            f"output = vl.Column({state.weights}, neuron)(vl.Volleys.from_times({state.times}))\n\n"
            f"{state.data_code}\nwta = vl.WTA({state.t_wta}, k={state.k})\n"
            f"heat = vl.studies.Race(train, test).run({state.example}, neuron, {state.per_spike}, wta)\n"
            "table = heat.to_frame().assign(lone_spike=float(output.times[0, 0]))\nprint(table)\n"
        )

    def figure(self) -> "Figure":
        figure, heat, names = style.figure(10, 3.2), self.heat, self.race.schema.classes
        alone, rise, finish = figure.subplots(1, 3)
        plots.potentials(self.column, self.volley, alone).set_title("One neuron", size=10)
        plots.potentials(heat.column, heat.volley, rise, names).set_title("A column", size=10)
        plots.raster(heat.output, finish, heat.wta, names).set_title("Its output, and tWTA", size=10)
        image = f"The column races on test image {self.state.example} of {self.state.data.name}."
        return style.captioned(figure, f"{image} {self.state.keywords(*MAIN, *RACE[1:])}")


def follow(old: NeuronState, changes: dict[str, Any]) -> NeuronState:
    state = old.replace(**changes)
    return within(state, {"example": len(_race(state.data).test) - 1}, moved="example" not in changes)


def fire(state: NeuronState) -> Firing:
    column, volley = Column(np.array(state.weights), state.neuron), Volleys.from_times(state.times)
    race = _race(state.data)
    heat = _heat(race, state.example, state.neuron, state.per_spike, WTA(state.t_wta, state.k))
    return Firing(state, column, volley, float(column(volley).times[0, 0]), race, heat)


@functools.lru_cache(1)
def _race(data: Item) -> Race:
    image_shape(data)
    return Race(*data.value)


_heat = functools.lru_cache(1)(Race.run)

"""One column that learns from an endless stream, while its neuron, its rule and the stream itself are changed."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..datasets import Dataset, Schema
from ..errors import InputError
from ..params import Frozen, Param, Settings, param, require
from ..temporal.coding import SpikeTimes
from ..temporal.design import Design
from ..temporal.network import Network
from ..temporal.online import Online
from ..temporal.settings import RESPONSES, SLIDES, Coding, Neuron, Training
from ..temporal.stdp import STDP
from ..temporal.units import Excite
from .drift import swapped

if TYPE_CHECKING:
    import pandas as pd

RIGHT, WRONG, UNANSWERED = range(3)
RECENT = 200  # The examples that an error is taken over.
MOST_SYNAPSES = 1_000_000
AS_GIVEN = SpikeTimes(SLIDES.t_max)


class Usual(NamedTuple):
    """A rule's rate, and its threshold for one input spike, which grows as a power of their number."""

    rate: float
    threshold: float
    power: float = 1


USUAL = {
    "prototype": Usual(0.1, 1.9, 0.5),
    "reward": Usual(0.1, 0.5),
    "mean": Usual(0.002, 0.6),
    "stdp": Usual(0.1, 0.5),
}


@dataclass(frozen=True)
class Conditions(Settings):
    """All that may change while a ``StreamStudy`` runs.

    >>> vl.studies.Conditions(rule="stdp", swap=True).rate is None
    True
    """

    rule: str = param("prototype", "how the weights learn", choices=tuple(USUAL), label="Rule")
    rate: float | None = param(
        None, "size of a step or, for the mean, the share forgotten with each example; none for the rule's usual",
        kind=float, low=1e-6, high=1, label="Rate", slider=(0.001, 0.5, 0.001),
    )  # fmt: skip
    response: str = param(
        "triangle", "shape of the potential that one spike adds", choices=RESPONSES, label="Response"
    )
    t_rise: float = param(
        40.0, "time for a weight of 1 to reach its peak", low=0.001, high=1e4, unit="ms",
        label="Trise", slider=(3.5, 100, 0.5),
    )  # fmt: skip
    t_fall: float = param(
        40.0,
        "time from a peak back to zero",
        low=0.001,
        high=1e4,
        unit="ms",
        label="Tfall",
        slider=(1, 80, 0.5),
    )
    threshold: float | None = param(
        None, "potential at which a neuron fires; none for one that suits the rule and the input",
        kind=float, low=0.001, high=1e9, label="Threshold", slider=(0.5, 20, 0.1),
    )  # fmt: skip
    t_wta: float = param(
        0.0, "there is no answer if a second class fires this soon after the first", low=0, high=1e6, unit="ms",
        label="tWTA", slider=(0, 1, 0.005),
    )  # fmt: skip
    swap: bool = param(False, "the labels swap in pairs")
    turn: bool = param(
        False, "images turn by a right angle; in other data, each value moves to the next place"
    )
    jitter: float = param(
        0.0, "standard deviation of a random shift of each spike", low=0, high=24, unit="ms",
        label="Jitter", slider=(0, 6, 0.1),
    )  # fmt: skip
    flatten: bool = param(False, "all spikes of an example come at one time")

    def __post_init__(self) -> None:
        super().__post_init__()
        Neuron(self.t_rise, self.t_fall, response=self.response)


@dataclass(frozen=True, eq=False)
class StreamStudy(Frozen):
    """A column of ``neurons`` for each class, which answers and then learns from ``train``, shuffled by ``seed``.

    Make one with ``start``. It never changes: ``under`` and ``run`` give the next. The ``learner`` is given
    each example as spike times, which ``schema`` scales. ``outcomes`` has 0, 1 or 2 for each example so far that was
    right, wrong or unanswered, and ``log`` has the count at which each of the ``conditions`` began to act.

    >>> study = vl.studies.StreamStudy.start(vl.datasets.load("digits")[0], neurons=1, rule="mean").run(300)
    >>> before, after = study.error, study.under(swap=True).run(100).curve().error.iloc[-1]
    >>> before < 0.3, bool(after > 0.5)
    (True, True)
    """

    train: Dataset
    schema: Schema
    neurons: int
    seed: int
    conditions: Conditions
    learner: Online
    outcomes: np.ndarray
    log: tuple[tuple[int, Conditions], ...] = ()

    @classmethod
    def start(cls, train: Dataset, neurons: int = 1, seed: int = 0, **conditions: Any) -> "StreamStudy":
        """Before the first example, under these ``Conditions``."""
        schema = Schema.learn(train)
        times = _coded(schema, train[:1])[0]
        if (synapses := times.size * len(schema.classes) * Excite(neurons=neurons).neurons) > MOST_SYNAPSES:
            raise InputError(
                f"This column would need {synapses:,} synapses, but the limit is {MOST_SYNAPSES:,}."
            )
        design = Design((Excite(neurons=neurons, reach=0),), AS_GIVEN)
        first = Dataset(np.linspace(0, SLIDES.t_max, times.size)[None], layout="spikes")
        learner = Online.start(first, design, range(len(schema.classes)), period=1, seed=seed)
        # The times are scaled already, so no span is too short to be believed.
        unchecked = dataclasses.replace(learner.network.schema, contrast=0.0)
        learner = learner.replace(network=learner.network.replace(schema=unchecked))
        return cls(train, schema, neurons, seed, Conditions(), learner, np.zeros(0, np.int8)).under(
            **conditions
        )

    @property
    def seen(self) -> int:
        return len(self.outcomes)

    @property
    def error(self) -> float:
        """The share of the last 200 examples that were not answered rightly."""
        return float(np.mean(self.outcomes[-RECENT:] != RIGHT)) if self.seen else np.nan

    @property
    def network(self) -> Network:
        """The column, as a network that takes the spikes of ``disturbed``."""
        return self.learner.network

    @property
    def usual(self) -> dict[str, float]:
        """The rate and the threshold that hold unless others are given."""
        usual, times = USUAL[self.conditions.rule], _coded(self.schema, self.train[:20])
        threshold = usual.threshold * max(1, np.isfinite(times).sum() / len(times)) ** usual.power
        return {"rate": usual.rate, "threshold": round(float(threshold), 1)}

    def under(self, **changes: Any) -> "StreamStudy":
        """With some of the ``Conditions`` changed. The weights stay."""
        now = self.conditions.replace(**changes)
        study = self.replace(conditions=now)
        usual = study.usual
        rate, threshold = now.rate or usual["rate"], now.threshold or usual["threshold"]
        neuron = Neuron(now.t_rise, now.t_fall, threshold, slope=1, dilate=1, response=now.response)
        rule = STDP(rate, rate, rate / 256, taught=True) if now.rule == "stdp" else now.rule
        unit = Excite(rule=rule, neurons=self.neurons, reach=0, neuron=neuron)
        training = Training(rate=rate) if "rate" in unit.learning.reads else Training()
        learner = self.learner.with_design(Design((unit,), AS_GIVEN, training))
        return study.replace(
            learner=learner.replace(network=learner.network.with_window(now.t_wta), forget=rate)
        )

    def disturbed(self, data: Dataset, noise: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """The spike times (N, rows, columns, lines) and class indices of ``data``, as the stream would give them.

        ``noise`` has a seed for each example's jitter.
        """
        require("data", data, Dataset, "a Dataset with labels")
        times, targets, now = _coded(self.schema, data), self.schema.targets(data), self.conditions
        if now.turn:
            rows, columns = times.shape[1:3]
            times = (
                np.roll(times, 1, axis=2)
                if rows == 1
                else np.rot90(times, 1 + (rows != columns), axes=(1, 2))
            )
        if now.jitter:
            seeds = range(len(data)) if noise is None else noise
            shifts = [np.random.default_rng([self.seed, seed]).normal(size=times.shape[1:]) for seed in seeds]
            times = times + now.jitter * np.array(shifts)
        # A spike that would be too late for the column comes at its last moment.
        firsts = times.min(axis=(1, 2, 3), keepdims=True, initial=1e30)
        times = np.where(
            times < np.inf, np.minimum(times - firsts, 0 if now.flatten else SLIDES.t_max), np.inf
        )
        return times, swapped(targets, len(self.schema.classes)) if now.swap else targets

    def coming(self, count: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The same for the stream's next ``count`` examples."""
        places = self.seen + np.arange(Param(1, "", int, low=1).check("count", count))
        passes, ranks = np.divmod(places, len(self.train))
        orders = [
            np.random.default_rng([self.seed, each]).permutation(len(self.train))
            for each in np.unique(passes)
        ]
        return self.disturbed(self.train[np.array(orders)[passes - passes[0], ranks]], places)

    def run(self, count: int) -> "StreamStudy":
        """After ``count`` more examples."""
        learner, outcomes, study = self.learner, self.outcomes, self
        for done in range(0, Param(1, "", int, low=0).check("count", count), 256):
            times, targets = study.coming(min(256, count - done))
            learner, answers = learner.learn(as_spikes(times, targets))
            outcomes = np.append(
                outcomes, np.where(answers < 0, UNANSWERED, answers != targets).astype(np.int8)
            )
            changed = not study.log or study.log[-1][1] != self.conditions
            log = (*study.log, (study.seen, self.conditions)) if changed else study.log
            study = study.replace(learner=learner, outcomes=outcomes, log=log)
        return study

    def curve(self) -> "pd.DataFrame":
        """At up to 300 counts of ``examples``, the ``error`` and the ``unanswered`` share of the last 200."""
        import pandas as pd

        ends = np.unique(np.linspace(min(1, self.seen), self.seen, 300 if self.seen else 0).astype(int))
        starts = np.maximum(0, ends - RECENT)
        table = pd.DataFrame({"examples": ends})
        for name, counted in ("error", self.outcomes != RIGHT), ("unanswered", self.outcomes == UNANSWERED):
            sums = np.append(0, counted.cumsum())
            table[name] = (sums[ends] - sums[starts]) / (ends - starts)
        return table


def as_spikes(times: np.ndarray, targets: np.ndarray | None = None) -> Dataset:
    return Dataset(times.reshape(len(times), -1), targets, layout="spikes")


def _coded(schema: Schema, data: Dataset) -> np.ndarray:
    """Spike times from 0 to t_max: OnOff for images, and a pair that always spikes for each value of a row."""
    if schema.kind == "spikes":
        return schema.values(data) * (SLIDES.t_max / schema.high[0])
    return Coding("onoff" if schema.kind == "image" else "graded")(schema.pixels(data), SLIDES.t_max).maps

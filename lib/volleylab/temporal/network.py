"""A trained temporal network. Its answer is the first spike of its last unit."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..cost import Cost
from ..datasets import Classifier, Dataset, Schema, measure
from ..errors import InputError
from ..params import Frozen, Param, require
from . import answers, timing
from .analyzer import Table, analyze
from .chain import Chain, name_of
from .coding import SpikeTimes, blank_for, values_for
from .column import Column
from .design import Design
from .diagnosis import network_faults
from .settings import WTA
from .timing import Timing
from .trace import Trace
from .units import Layer, Noise
from .volleys import Volleys

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Network(Classifier, Frozen):
    """The trained ``coding`` and ``units`` of a ``design``, for data of a ``schema``. Made by ``fit``.

    The network abstains if no class fires, or if a second class fires within ``window`` ms of the first.
    It never changes: ``replace`` and the ``with_`` methods make changed copies.

    >>> train, test = vl.datasets.load("digits")
    >>> network = vl.temporal.fit(train, epochs=2)
    >>> network.class_times(test).shape, network.score(test) > 0.9
    ((359, 10), True)
    >>> network.with_noise(vl.temporal.Noise(loss=0.5)).score(test) < network.score(test)
    True
    """

    schema: Schema
    design: Design
    coding: Any
    units: tuple[Any, ...]
    window: float = 0.0

    def __post_init__(self) -> None:
        require("schema", self.schema, Schema, "a Schema")
        require("design", self.design, Design, "a Design")
        require("units", self.units, tuple | list, "a list of trained units")
        object.__setattr__(self, "units", tuple(self.units))
        object.__setattr__(self, "window", WTA(self.window).window)
        if len(self.units) != len(self.design.units) or not all(map(callable, (self.coding, *self.units))):
            raise InputError("A network needs a coding, and one trained unit for each unit of its design.")
        with np.errstate(all="ignore"):  # A blank example shows whether the units fit together.
            answers.by_class(self._chain.run(self._chain.example), len(self.schema.classes))

    def __repr__(self) -> str:
        shapes = zip(self.units, self.shapes[1:], strict=True)
        path = " -> ".join(f"{name_of(unit)} {'x'.join(map(str, shape))}" for unit, shape in shapes)
        return f"Temporal network of {self.synapses:,} synapses: {path}"

    @cached_property
    def _chain(self) -> Chain:
        return Chain(blank_for(self.coding, self.schema), self.coding, self.design.t_max, self.units)

    @property
    def shapes(self) -> list[tuple[int, int, int]]:
        """The (rows, columns, lines) that leave the coding, and then each unit."""
        return list(self._chain.shapes)

    @property
    def columns(self) -> tuple[Column, ...]:
        """The column, or bank of columns, of each excitatory layer."""
        return tuple(unit.column for unit in self.units if isinstance(unit, Layer))

    @property
    def synapses(self) -> int:
        """Stored weights: a shared column counts once."""
        others = sum(getattr(unit, "synapses", 0) for unit in self.units)
        return sum(column.weights.size for column in self.columns) + others

    def outputs(self, data: Any) -> Volleys:
        """One volley for each example, with each class's first spike."""
        classes = len(self.schema.classes)
        return Volleys.stack(
            self._map(lambda values: answers.by_class(self._chain.run(values), classes), data)
        )

    def class_times(self, data: Any) -> np.ndarray:
        """(examples, classes): each class's first spike in global time, or infinity."""
        return self.outputs(data).times

    def classify(self, data: Any) -> np.ndarray:
        """Each example's class index, or -1 where the network abstains."""
        return answers.answers(self.outputs(data), self.window)

    def margins(self, data: Any) -> np.ndarray:
        """By how many ms the first class leads the second."""
        return answers.margins(self.outputs(data))

    def curve(self, data: Dataset, points: int = 50) -> "pd.DataFrame":
        """The ``accuracy`` (of all examples), ``coverage`` and ``answered_accuracy`` as the ``window`` widens."""
        require("data", data, Dataset, "a Dataset with labels")
        return answers.curve(self.outputs(data), self.schema.targets(data), points)

    def with_window(self, window: float) -> "Network":
        return self.replace(window=window)

    def with_coverage(self, data: Any, coverage: float) -> "Network":
        """With the widest window that still answers this share of ``data``. Give it validation examples."""
        return self.with_window(answers.window_for(self.outputs(data), coverage))

    def with_column(self, number: int, column: Column) -> "Network":
        """With ``column`` in place of ``columns[number]``."""
        layers = [place for place, unit in enumerate(self.units) if isinstance(unit, Layer)]
        place = layers[Param(0, "", int, low=-len(layers), high=len(layers) - 1).check("number", number)]
        changed = self.units[place].replace(column=column)
        return self.replace(units=(*self.units[:place], changed, *self.units[place + 1 :]))

    def with_bits(self, bits: int) -> "Network":
        """With the weights rounded to so many bits, in each unit that has a ``with_bits``."""
        if not any(hasattr(unit, "with_bits") for unit in self.units):
            raise InputError("No unit of this network has weights that can be rounded.")
        units = [unit.with_bits(bits) if hasattr(unit, "with_bits") else unit for unit in self.units]
        return self.replace(units=units)

    def with_noise(self, noise: Noise) -> "Network":
        """With ``noise`` as a new unit 0, which disturbs the coded input."""
        require("noise", noise, Noise, "a Noise")
        design = self.design.replace(units=(noise, *self.design.units))
        return self.replace(design=design, units=(noise, *self.units))

    def spikes(self, data: Any) -> list[Volleys]:
        """What leaves the coding and then each unit. An entry's ``maps`` is (N, rows, columns, lines)."""
        parts = self._map(lambda values: list(self._chain.stages(values)), data)
        return [Volleys.stack(stage) for stage in zip(*parts, strict=True)]

    def mean_spikes(self, data: Any) -> float:
        """The spikes that reach an excitatory layer or leave the last unit, for one example."""
        counted = [isinstance(unit, Layer) for unit in self.units] + [True]

        def count(values: np.ndarray) -> tuple[int, int]:
            spikes = [len(volleys.lines) for volleys in self._chain.stages(values, fuse=True)]
            return int(np.dot(spikes, counted)), len(values)

        spikes, examples = np.sum(self._map(count, data), axis=0)
        return float(spikes / max(1, examples))

    def timing(self, data: Dataset) -> Timing:
        """What the last unit owes to timing on ``data``, and how early it answers.

        >>> train, test = vl.datasets.load("yin-yang")
        >>> timing = vl.temporal.fit(train, epochs=2).timing(test)
        >>> timing.accuracy > 0.9, timing.flattened_accuracy < 0.4
        (True, True)
        """

        def judge(inputs: Volleys) -> list[np.ndarray]:
            given, shares = self._answer(inputs)
            return [given, self._answer(timing.flattened(inputs))[0], shares]

        targets, (given, flat, shares) = self._on_last_inputs(judge, data)
        dropped = self.coding.dropped(self.schema.values(data)) if isinstance(self.coding, SpikeTimes) else 0
        return Timing(
            measure(given, targets).accuracy, measure(flat, targets).accuracy, float(shares.mean()), dropped
        )

    def arrival_curve(self, data: Dataset, points: int = 20) -> "pd.DataFrame":
        """Accuracy against the ``share`` of the last unit's input spikes that have arrived.

        ``accuracy`` is that of the race if no later spike is sent. ``answered_rightly`` is the share of the examples
        whose right answer has already come when all are sent.
        """
        import pandas as pd

        shares = np.linspace(0, 1, Param(20, "", int, low=1, high=1000).check("points", points) + 1)

        def judge(inputs: Volleys) -> list[np.ndarray]:
            cut = [self._answer(timing.until(inputs, at))[0] for at in timing.moments_of(inputs, shares)]
            return [np.transpose(cut), self._answer(inputs)[1]]

        targets, (given, arrived) = self._on_last_inputs(judge, data)
        right = (given == targets[:, None]) & (given >= 0)
        already = right[:, -1:] & (arrived[:, None] <= shares + 1e-9)
        return pd.DataFrame({"share": shares, "accuracy": right.mean(0), "answered_rightly": already.mean(0)})

    def cost(self, data: Any) -> Cost:
        """The spikes, synaptic events and time that one example of ``data`` takes. Latency leaves out silent races."""

        def count(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            stages = list(self._chain.stages(values))
            answered = timing.first_times(stages[-1])
            work = np.sum(
                [
                    timing.work_of(*step, answered)
                    for step in zip(self.units, stages, stages[1:], strict=False)
                ],
                axis=0,
            )
            fired, inhibited, events = work
            spoke = answered < np.inf
            waits = answered[spoke] - timing.first_times(stages[0])[spoke]
            return np.array([len(values), len(stages[0].lines), fired, fired - inhibited, events]), waits

        sums, parts = zip(*self._map(count, data), strict=True)
        (examples, *totals), waits = np.sum(sums, axis=0).tolist(), np.concatenate(parts)
        if not examples:
            raise InputError("There are no examples to count the cost of.")
        latency = float(waits.mean()) if len(waits) else np.inf
        return Cost(*[total / examples for total in totals] + [latency])

    def tap(self, data: Any, unit: int, field: int | None = None) -> Volleys:
        """What leaves unit number ``unit``: every field's volley for each example in turn, or one field's.

        Unit -1 is the coding.
        """
        Param(0, "", int, low=-1, high=len(self.units) - 1).check("unit", unit)
        below = dataclasses.replace(self._chain, units=self.units[: unit + 1])

        def tapped(values: np.ndarray) -> Volleys:
            volleys = below.run(values)
            fields = volleys.grid[0] * volleys.grid[1]
            Param(None, "", int, low=0, high=fields - 1).check("field", field)
            return volleys if field is None else volleys[field::fields]

        return Volleys.stack(self._map(tapped, data))

    def analyze(self, data: Dataset, unit: int, field: int = 0) -> Table:
        """The volley table of one field's output."""
        require("data", data, Dataset, "a Dataset with labels")
        return analyze(self.tap(data, unit, field), data.labels)

    def trace(self, image: Any) -> Trace:
        """Every spike from one example's coding to the answer."""
        values = self._values(image)
        if len(values) != 1:
            raise InputError(f"There are {len(values)} examples, but a trace follows one, such as data[0].")
        return Trace.of(self, list(self._chain.stages(values)))

    def faults(self, data: Any) -> list[str]:
        """Sentences on silent neurons, ties and saturated weights; empty if there are none."""
        values = self._values(data)
        sample = values[:: max(1, len(values) // self._chain.chunk)]
        return network_faults(self, list(self._chain.stages(sample))) if len(sample) else []

    def _answer(self, inputs: Volleys) -> tuple[np.ndarray, np.ndarray]:
        """The last unit's answers to its ``inputs``, and the share of them that had arrived by each."""
        outputs = answers.by_class(self.units[-1](inputs), len(self.schema.classes))
        return answers.answers(outputs, self.window), timing.arrived_shares(
            inputs, timing.first_times(outputs)
        )

    def _on_last_inputs(
        self, judge: Callable[[Volleys], list[np.ndarray]], data: Dataset
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """The targets, and the arrays that ``judge`` makes of what enters the last unit, joined over the examples."""
        require("data", data, Dataset, "a Dataset with labels")
        if not len(targets := self.schema.targets(data)):
            raise InputError("There are no examples to measure the timing on.")
        below = dataclasses.replace(self._chain, units=self.units[:-1])
        parts = self._map(lambda values: judge(below.run(values)), data)
        return targets, [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]

    def _values(self, data: Any) -> np.ndarray:
        return values_for(self.coding, self.schema, data)

    def _map(self, work: Callable[[np.ndarray], Any], data: Any) -> list[Any]:
        return self._chain.map(work, self._values(data))

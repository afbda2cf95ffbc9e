"""A trained temporal network. Its answer is the first spike of its last column."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..datasets import Classifier, Dataset, Schema, measure
from ..errors import InputError
from ..params import Param
from .analyzer import Table, analyze
from .column import Column
from .diagnosis import network_faults
from .layers import Layers
from .settings import WTA, Design, Excite
from .trace import Trace, race
from .volleys import Volleys

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Network(Classifier):
    """``columns`` has one entry for each excitatory unit of the design.

    The network abstains if no class fires, or if a second class fires within ``window`` ms of the first.
    """

    schema: Schema
    design: Design
    columns: tuple[Column, ...]
    window: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "window", WTA(self.window).window)
        wanted = [place.bank for place in self.layers.places if isinstance(place.unit, Excite)]
        if (given := [column.bank.shape for column in self.columns]) != wanted:
            raise InputError(f"The columns' weights have shapes {given}, but the design needs {wanted}.")

    def __repr__(self) -> str:
        shapes = " -> ".join(
            f"{type(p.unit).__name__} {'x'.join(map(str, p.gives))}" for p in self.layers.places
        )
        return f"Temporal network of {self.synapses:,} synapses: {shapes}"

    @cached_property
    def layers(self) -> Layers:
        return Layers(self.design, self.schema.shape, len(self.schema.classes), self.columns)

    @property
    def synapses(self) -> int:
        """Stored weights: a shared column counts once."""
        return sum(column.weights.size for column in self.columns)

    def class_times(self, data: Any) -> np.ndarray:
        """(examples, classes): each class's first spike in global time, or infinity."""
        parts = self.layers.map(self.schema.pixels(data), len(self.design.units), self.layers.class_times)
        return np.concatenate(list(parts))

    def classify(self, data: Any) -> np.ndarray:
        """Each example's class index, or -1 where the network abstains."""
        return race(self.class_times(data), self.window)[0]

    def margins(self, data: Any) -> np.ndarray:
        """By how many ms the first class leads the second."""
        return race(self.class_times(data), 0)[1]

    def with_window(self, window: float) -> "Network":
        return dataclasses.replace(self, window=window)

    def with_coverage(self, data: Any, coverage: float) -> "Network":
        """With the widest window that still answers this share of ``data``. Give it validation examples."""
        Param(1.0, "", float, low=0.001, high=1).check("coverage", coverage)
        margins = np.sort(self.margins(data))[::-1]
        needed = margins[int(np.ceil(round(coverage * len(margins), 6))) - 1]
        return self.with_window(min(1e6, float(needed + margins[margins < needed].max(initial=0)) / 2))

    def curve(self, data: Dataset, points: int = 50) -> "pd.DataFrame":
        """The ``accuracy`` (of all examples), ``coverage`` and ``answered_accuracy`` as the ``window`` widens."""
        import pandas as pd

        times, targets = self.class_times(data), self.schema.targets(data)
        margins = race(times, 0)[1]
        finite = np.append(margins[margins < np.inf], 0)
        rows = []
        for window in np.unique(np.quantile(finite, np.linspace(0, 0.98, points))):
            scores = measure(race(times, window)[0], targets)
            if scores["coverage"]:
                rows.append((window, scores["accuracy"], scores["coverage"], scores["answered_accuracy"]))
        return pd.DataFrame(rows, columns=["window", "accuracy", "coverage", "answered_accuracy"])

    def tap(self, data: Any, unit: int, field: int | None = None) -> Volleys:
        """What leaves unit number ``unit``: every field's volley for each example in turn, or one field's."""
        Param(0, "", int, low=0, high=len(self.design.units) - 1).check("unit", unit)
        count = len(self.layers.places[unit].fields.cells)
        Param(None, "", int, low=0, high=count - 1).check("field", field)
        chosen = slice(None) if field is None else slice(field, None, count)
        return Volleys.stack(
            list(self.layers.map(self.schema.pixels(data), unit + 1, lambda out: out[chosen]))
        )

    def analyze(self, data: Dataset, unit: int, field: int = 0) -> Table:
        """The volley table of one field's output."""
        return analyze(self.tap(data, unit, field), data.labels)

    def spikes(self, data: Any) -> float:
        """Mean spikes that reach an excitatory unit or leave the last one, for one example."""
        pixels, units = self.schema.pixels(data), self.design.units
        stops = [number for number, unit in enumerate(units) if isinstance(unit, Excite)] + [len(units)]
        return sum(sum(self.layers.map(pixels, stop, lambda out: len(out.lines))) for stop in stops) / len(
            pixels
        )

    def trace(self, image: Any) -> Trace:
        """Every spike from one image's pixels to the answer."""
        pixels = self.schema.pixels(image)
        if len(pixels) != 1:
            raise InputError(f"There are {len(pixels)} examples, but a trace follows one, such as data[0].")
        return Trace.of(self.layers, pixels, self.window)

    def faults(self, data: Any) -> list[str]:
        """Sentences on silent neurons, ties and saturated weights; empty if there are none."""
        pixels = self.schema.pixels(data)
        return network_faults(self.layers, pixels[:: max(1, len(pixels) // self.layers.chunk)], self.window)

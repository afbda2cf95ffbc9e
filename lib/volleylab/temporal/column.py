"""An excitatory column: neurons that all receive the same volley.

The class checks all that it is given. The functions after it, which wrap kernels, are for the library's own use.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..params import Frozen, Param, require
from ..simd import LANES, aligned
from . import kernels
from .analyzer import index_labels
from .fields import Fields, alone
from .means import Means
from .responses import constants, weight_function
from .settings import SLIDES, WTA, Mean, Neuron
from .volleys import Volleys, as_numbers, assemble, check_volleys, room

BITS = Param(8, "bits of a weight", int, low=1, high=24)


@dataclass(frozen=True, eq=False)
class Column(Frozen):
    """Neurons of one kind, ``neuron``, with ``weights`` (neurons, lines) from 0 to its ``w_max``.

    A bank of local columns has (fields, neurons, lines); its columns take the volleys in turn.
    The weights are read-only: ``replace`` makes a changed copy.

    >>> column = vl.Column([[8, 2], [2, 8]], vl.Neuron(threshold=7))
    >>> column(vl.Volleys.from_values([8, 2]))
    <24.63, 43.73>
    >>> column.replace(weights=[[8, 2], [0, 0]])(vl.Volleys.from_values([8, 2]))
    <24.63, ->
    """

    weights: np.ndarray
    neuron: Neuron = SLIDES

    def __post_init__(self) -> None:
        require("neuron", self.neuron, Neuron, "a Neuron")
        weights, w_max = np.atleast_2d(as_numbers(self.weights, "weights")), self.neuron.w_max
        if weights.ndim > 3 or not weights.size:
            raise InputError(f"The weights have shape {weights.shape}, but must be (neurons, lines).")
        if (wrong := weights[~((weights >= 0) & (weights <= w_max * (1 + 1e-7)))]).size:
            raise InputError(f"A weight is {wrong[0]:g}, but must be from 0 to w_max = {w_max:g}.")
        object.__setattr__(self, "weights", weights.astype(np.float32))
        super().__post_init__()

    @classmethod
    def fit(cls, volleys: Volleys, labels: Any, neuron: Neuron = SLIDES, silent: str = "zero") -> Column:
        """One neuron for each class, in sorted order, whose weights are that class's mean values."""
        classes, targets = index_labels(labels, len(check_volleys(volleys)))
        means = Means.of(volleys.normalised(neuron), targets, len(classes), neuron.t_max)
        return cls(means.weights(neuron.w_max, Mean(silent).silent), neuron)

    def __call__(self, volleys: Volleys) -> Volleys:
        """The output volleys, in global time. A neuron that never reaches the threshold is silent."""
        return respond(self, volleys, alone(check_volleys(volleys).grid))

    def __getitem__(self, field: int) -> Column:
        """The column that serves one field."""
        return Column(self.bank[field] if len(self.bank) > 1 else self.bank[0], self.neuron)

    __iter__ = None  # A shared column serves any field, so a loop over the fields would never end.

    @property
    def bank(self) -> np.ndarray:
        """The weights as (columns, neurons, lines), even if there is one column."""
        return self.weights.reshape(-1, *self.weights.shape[-2:])

    def with_bits(self, bits: int) -> Column:
        """With each weight rounded to the nearest of ``2 ** bits`` levels from 0 to ``w_max``."""
        steps, w_max = 2 ** BITS.check("bits", bits) - 1, self.neuron.w_max
        return self.replace(
            weights=np.round(self.weights * np.float64(steps / w_max)).clip(0, steps) / steps * w_max
        )

    def with_reach(self, volleys: Volleys, reach: float) -> Column:
        """With its threshold at ``reach`` times the summed heights that the best-matched neuron typically receives.

        If ``reach`` is 0, or all ``volleys`` are silent, the threshold stays.
        """
        check_width(self, check_volleys(volleys).width)
        spiking = np.flatnonzero(volleys.counts)
        if not Param(0.0, "", float, low=0).check("reach", reach) or not len(spiking):
            return self
        sums = []
        for index in np.random.default_rng(0).permutation(spiking)[:101]:
            lines = volleys.lines[volleys.starts[index] : volleys.starts[index + 1]]
            heights, _ = kernels.height_and_rise(self.bank[index % len(self.bank)][:, lines], self.neuron)
            sums.append(heights.sum(axis=1).max())
        return self.replace(neuron=self.neuron.replace(threshold=max(0.001, reach * float(np.median(sums)))))

    def crossings(self, volley: Volleys) -> np.ndarray:
        """When each neuron's potential reaches the threshold, in the local time of one volley."""
        return fire(self, self._local(volley), dilated=False).times[0]

    def contributions(self, volley: Volleys, times: Any) -> np.ndarray:
        """(neurons, lines, times): each weight's response, shifted by one volley's spike, at local ``times``."""
        since = as_numbers(times, "times").ravel() - self._local(volley).times[0, :, None]
        return weight_function(self.bank[0, :, :, None], since, self.neuron)

    def potentials(self, volley: Volleys, times: Any) -> np.ndarray:
        """(neurons, times): the sum of the contributions."""
        return self.contributions(volley, times).sum(axis=1)

    def _local(self, volley: Volleys) -> Volleys:
        if len(check_volleys(volley)) != 1:
            raise InputError(f"There are {len(volley)} volleys, but this takes one, such as volleys[0].")
        check_width(self, volley.width)
        return volley.normalised(self.neuron)

    @cached_property
    def _synapses(self) -> np.ndarray:
        return lay_synapses(self)


class Firing(NamedTuple):
    """Every neuron's firing time, as flat rows of ``width`` and a spare vector, and each row's first.

    The times count from the input's clock, and leave out the neuron's fixed delay.
    """

    flat: np.ndarray
    firsts: np.ndarray
    width: int

    @property
    def times(self) -> np.ndarray:
        return self.flat[:-LANES].reshape(-1, self.width)

    def patterns(self, window: float) -> np.ndarray:
        """The lines that survive t-N-WTA, as rows of 64-bit words."""
        words = np.zeros((len(self.firsts), -(-self.width // 64)), np.int64)
        kernels.patterns(*self, window, words)
        return words


def check_width(column: Column, lines: int) -> None:
    if lines != column.weights.shape[-1]:
        raise InputError(f"The volleys have {lines} lines, but the column has {column.weights.shape[-1]}.")


def unit_length(rows: np.ndarray) -> np.ndarray:
    """Each row scaled to a length of 1, unless it is all zeros."""
    return rows / np.maximum(1e-30, np.linalg.norm(rows, axis=1, keepdims=True))


def lay_synapses(column: Column) -> np.ndarray:
    """The column's responses as (column, block, 3, line, lane)."""
    columns, neurons, lines = column.bank.shape
    shape = columns, -(-neurons // LANES), 3, lines, LANES
    synapses = aligned(math.prod(shape), np.float32).reshape(shape)
    kernels.set_synapses(synapses, column.bank, constants(column.neuron))
    return synapses


def working_space(column: Column, lines: int) -> kernels.Batch:
    """What the kernels need in order to fire a column on volleys of so many lines."""
    check_width(column, lines)
    return kernels.Batch.room(lines, -(-column.weights.shape[-2] // LANES))


def respond(column: Column, volleys: Volleys, fields: Fields, wta: WTA | None = None) -> Volleys:
    """The response to each field. Inhibiting as the neurons fire spares solving and storing the losers."""
    batch = working_space(column, fields.cells.shape[1] * volleys.width)
    count, neurons = len(volleys) // fields.among * len(fields.cells), column.weights.shape[-2]
    window, k = (wta.window, wta.k or neurons) if wta else (1e30, neurons)
    out = room(count, count * min(k, neurons) + neurons, neurons)
    row = np.empty(column._synapses.shape[1] * LANES, np.float32)
    inputs = volleys.source, fields.among, fields.cells
    kernels.respond(*inputs, column._synapses, constants(column.neuron), batch, row, window, k, out)
    return assemble(out, fields.grid, volleys.clocks + column.neuron.delay)


def fire(
    column: Column,
    volleys: Volleys,
    fields: slice = slice(None),
    dilated: bool = True,
    window: float = np.inf,
) -> Firing:
    """The uninhibited response of some of a bank's columns, on which any window up to ``window`` can be tried.

    A time that lies further behind its row's first is only known to be as late as that.
    """
    batch, neuron = working_space(column, volleys.width), constants(column.neuron)
    count, width = len(volleys), column.weights.shape[-2]
    firing = Firing(np.empty(count * width + LANES, np.float32), np.empty(count, np.float32), width)
    neuron = neuron if dilated else neuron._replace(dilate=1.0)
    kernels.fire(volleys.source, alone().cells, column._synapses[fields], neuron, batch, *firing, window)
    return firing

"""An excitatory column: neurons that all receive the same volley."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..simd import LANES, aligned
from . import kernels
from .analyzer import index_labels
from .means import Means
from .responses import constants, weight_function
from .settings import WTA, Mean, Neuron
from .volleys import ALONE, SLIDES, Volleys, check_volleys


class Firing(NamedTuple):
    """Every neuron's global firing time, as flat rows of ``width``, and each row's first."""

    flat: np.ndarray
    firsts: np.ndarray
    width: int

    @classmethod
    def stack(cls, parts: list["Firing"]) -> "Firing":
        if len(parts) == 1:
            return parts[0]
        flat = np.concatenate([*(part.times.ravel() for part in parts), parts[0].flat[-LANES:]])
        return cls(flat, np.concatenate([part.firsts for part in parts]), parts[0].width)

    @property
    def times(self) -> np.ndarray:
        return self.flat[:-LANES].reshape(-1, self.width)

    def patterns(self, window: float) -> np.ndarray:
        """The lines that survive t-N-WTA, as rows of 64-bit words."""
        words = np.zeros((len(self.firsts), -(-self.width // 64)), np.int64)
        kernels.patterns(*self, window, words)
        return words


@dataclass(frozen=True, eq=False)
class Column:
    """``weights`` is (neurons, lines), from 0 to ``w_max``.

    A bank of local columns has (fields, neurons, lines); its columns take the volleys in turn.
    """

    weights: np.ndarray
    neuron: Neuron = SLIDES

    def __post_init__(self) -> None:
        weights = np.ascontiguousarray(np.atleast_2d(self.weights), np.float32)
        if weights.ndim > 3 or not weights.size:
            raise InputError(f"The weights have shape {weights.shape}, but must be (neurons, lines).")
        if (wrong := weights[~((weights >= 0) & (weights <= np.float32(self.neuron.w_max)))]).size:
            raise InputError(
                f"A weight is {wrong[0]:g}, but must be from 0 to w_max = {self.neuron.w_max:g}."
            )
        object.__setattr__(self, "weights", weights)

    @classmethod
    def fit(cls, volleys: Volleys, labels: Any, neuron: Neuron = SLIDES, silent: str = "zero") -> "Column":
        """One neuron for each class, in sorted order, whose weights are that class's mean values."""
        classes, targets = index_labels(labels, len(check_volleys(volleys)))
        means = Means.of(volleys.normalised(neuron), targets, len(classes), neuron.t_max)
        return cls(means.weights(neuron.w_max, Mean(silent).silent), neuron)

    def __call__(self, volleys: Volleys) -> Volleys:
        """The output volleys, in global time. A neuron that never reaches the threshold is silent."""
        return self.respond(check_volleys(volleys), 1, ALONE)

    def __getitem__(self, field: int) -> "Column":
        """The column that serves one field."""
        return Column(self.bank[field] if len(self.bank) > 1 else self.bank[0], self.neuron)

    @property
    def bank(self) -> np.ndarray:
        return self.weights.reshape(-1, *self.weights.shape[-2:])

    @cached_property
    def constants(self) -> kernels.Constants:
        return constants(self.neuron)

    @cached_property
    def synapses(self) -> np.ndarray:
        """The weight functions, laid out for the kernels."""
        columns, neurons, lines = self.bank.shape
        shape = columns, -(-neurons // LANES), 3, lines, LANES
        synapses = aligned(math.prod(shape), np.float32).reshape(shape)
        kernels.set_synapses(synapses, self.bank, self.constants)
        return synapses

    def batch(self, lines: int) -> kernels.Batch:
        """Working space for the kernels. Refuses input of the wrong width."""
        if lines != self.weights.shape[-1]:
            raise InputError(f"The volleys have {lines} lines, but the column has {self.weights.shape[-1]}.")
        return kernels.Batch.room(lines, self.synapses.shape[1])

    def respond(self, volleys: Volleys, cells: int, fields: np.ndarray, wta: WTA | None = None) -> Volleys:
        """The inhibited response to each row of ``fields``, out of every ``cells`` volleys."""
        count, neurons = len(volleys) // cells * len(fields), self.weights.shape[-2]
        window, k = (wta.window, wta.k or neurons) if wta else (1e30, neurons)
        out = Volleys.room(count, count * min(k, neurons) + neurons, neurons)
        space = (
            self.batch(fields.shape[1] * volleys.width),
            np.empty(self.synapses.shape[1] * LANES, np.float32),
        )
        kernels.respond(
            volleys.source, cells, fields, self.synapses, self.constants, *space, window, k, out.source
        )
        return out.trimmed()

    def fire(self, volleys: Volleys, columns: slice = slice(None)) -> Firing:
        """The uninhibited response, kept whole so that any window can be tried on it."""
        count, width = len(volleys), self.weights.shape[-2]
        firing = Firing(np.empty(count * width + LANES, np.float32), np.empty(count, np.float32), width)
        kernels.fire(
            volleys.source, ALONE, self.synapses[columns], self.constants, self.batch(volleys.width), *firing
        )
        return firing

    def crossings(self, volley: Volleys) -> np.ndarray:
        """When each neuron's potential reaches the threshold, in the local time of one volley."""
        return self.fire(self._local(volley)).times[0] / self.neuron.dilate

    def contributions(self, volley: Volleys, times: Any) -> np.ndarray:
        """(neurons, lines, times): each weight function, shifted by one volley's spike, at local ``times``."""
        since = np.atleast_1d(times) - self._local(volley).times[0, :, None]
        return weight_function(self.bank[0, :, :, None], since, self.neuron)

    def potentials(self, volley: Volleys, times: Any) -> np.ndarray:
        """(neurons, times): the sum of the contributions."""
        return self.contributions(volley, times).sum(axis=1)

    def _local(self, volley: Volleys) -> Volleys:
        if len(volley) != 1:
            raise InputError(f"There are {len(volley)} volleys, but this takes one, such as volleys[0].")
        self.batch(volley.width)
        return volley.normalised(self.neuron)

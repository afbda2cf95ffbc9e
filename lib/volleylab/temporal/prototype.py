"""The prototype rule, which learns classes that differ only in their timing.

A spike's lead is how long before a moment T it came. A neuron that rises slowly has, at T, a potential in proportion
to weights . leads. If all neurons' weights have the same length, then the first to fire is the one whose weights point
most nearly along the leads. So each neuron stands for one pattern of times, and the race finds the nearest pattern.
"""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..params import param
from .column import Column, fire, unit_length
from .responses import weight_function
from .rules import Batch, Rule, Setup
from .volleys import local_times


@dataclass(frozen=True)
class Prototype(Rule):
    """The rule "prototype", for a last column with many slowly rising neurons for each class.

    A new neuron takes the leads of one volley of its class as its weights. After that, whenever a race is lost or
    close, the right class's first neuron moves towards the volley's leads and the first rival moves away, as in
    Kohonen's learning vector quantisation. Each then scales its weights back to a length of ``w_max``.

    >>> train, test = vl.datasets.load("spike-patterns")
    >>> slow = vl.Neuron(t_rise=4000, t_fall=4000, slope=1, dilate=1)
    >>> unit = vl.temporal.Excite(rule="prototype", neurons=20, reach=0.005, neuron=slow)
    >>> vl.temporal.fit(train[:1000], vl.temporal.Design([unit])).score(test) > 0.95
    True
    """

    closeness: float = param(
        0.7, "a race is close if the right neuron's mismatch is this share of the rival's", low=0, high=1
    )
    patience: int = param(3, "in a stream, a neuron that wins wrongly so often in a row starts anew", low=1)

    batch_size = 128
    reads = ("epochs", "rate", "distortion")

    def start(self, setup: Setup) -> "_Matching":
        if setup.columns != 1 or setup.classes < 2:
            raise InputError("The rule 'prototype' needs a single column, and at least two classes.")
        return _Matching(self, setup)


class _Matching:
    """A neuron with no weights is new. The memory counts each neuron's wrong wins since its last right one."""

    def __init__(self, rule: Prototype, setup: Setup) -> None:
        self.rule, self.setup, neuron, sample = rule, setup, setup.unit.neuron, setup.sample.volleys
        self.memory = setup.memory or (np.zeros(setup.shape[0], int),)
        if setup.column and setup.memory:  # The patterns were learned for this column's threshold.
            self.column = setup.column
            return
        # The threshold is that of a neuron which weighs all of a typical volley's spikes alike.
        spikes = max(1, sample.counts.sum() / max(1, len(sample)))
        alike = Column(np.full(sample.width, neuron.w_max / np.sqrt(spikes)), neuron)
        neuron = alike.with_reach(sample, setup.unit.reach).neuron
        self.column = Column(setup.column.weights if setup.column else np.zeros(setup.shape), neuron)

    def learn(self, batch: Batch) -> int:
        targets, neuron = self.setup.checked_targets(batch), self.column.neuron
        times = fire(self.column, batch.volleys).times
        own = np.arange(times.shape[1]) // self.setup.unit.neurons == targets[:, None]
        own_times, rival_times = np.where(own, times, np.inf), np.where(own, np.inf, times)
        right, rival = own_times.argmin(axis=1), rival_times.argmin(axis=1)
        right_time, rival_time = own_times.min(axis=1), rival_times.min(axis=1)

        leads, patterns = self._leads(batch), self.column.weights / neuron.w_max
        towards, away = leads - patterns[right], leads - patterns[rival]
        miss, rival_miss = (towards**2).sum(axis=1), (away**2).sum(axis=1)
        close = (miss > self.rule.closeness * rival_miss) & (np.maximum(right_time, rival_time) < np.inf)
        # The nearer of the two neurons takes the larger step. A neuron in several races takes their mean.
        nearness = (rival_miss[close] / (miss + rival_miss)[close])[:, None]
        moved = np.concatenate([right[close], rival[close]])
        moves = np.concatenate([nearness * towards[close], (nearness - 1) * away[close]])
        np.add.at(patterns, moved, 2 * batch.rate * moves / np.bincount(moved)[moved, None])

        if batch.keep is not None:  # A stream may drift, and steps cannot carry a neuron far.
            errors = self.memory[0] + np.bincount(rival[rival_time < right_time], minlength=len(patterns))
            errors[right[right_time < rival_time]] = 0
            patterns[errors >= self.rule.patience] = 0
            self.memory = (np.where(errors >= self.rule.patience, 0, errors),)
        for new in np.flatnonzero(~patterns.any(axis=1)):
            if len(offers := np.flatnonzero(own[:, new] & (batch.volleys.counts > 0))):
                patterns[new], own[offers[0]] = leads[offers[0]], False
        self.column = self.column.replace(weights=neuron.w_max * unit_length(patterns.clip(0)))
        return int((right_time < rival_time).sum())

    def _leads(self, batch: Batch) -> np.ndarray:
        """Each volley's leads, scaled to length 1, at the moment when a perfectly matched neuron would fire."""
        neuron, times = self.column.neuron, local_times(batch.volleys)
        length = np.float32(neuron.threshold / max(1e-9, float(weight_function(neuron.w_max, 1, neuron))))
        moments = np.full((len(times), 1), length)
        for _ in range(5):  # Newton's method, from too late a moment.
            leads = np.maximum(0, moments - times)
            sizes = np.linalg.norm(leads, axis=1, keepdims=True)
            moments -= (sizes - length) * sizes / np.maximum(1e-30, leads.sum(axis=1, keepdims=True))
        return unit_length(np.maximum(0, moments - times))

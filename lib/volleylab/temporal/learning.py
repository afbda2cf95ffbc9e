"""The three local learning rules. None of them passes anything back through a layer."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from . import kernels
from .column import Column
from .means import Means
from .settings import Excite
from .volleys import ALONE, Volleys

MEMORY = 0.5  # Winners change as the neurons move, so earlier batches count for less.


def learn(
    unit: Excite, batches: Iterable[Any], classes: Sequence[Any] = (), seed: int = 0, fields: int = 1
) -> Iterator[Column]:
    """Learn from a stream, giving the column after each batch.

    With the rule "winner" a batch is volleys, and a neuron becomes the mean of those that it fires first on.
    With "mean" it is (volleys, labels), and each of ``classes`` has ``unit.neurons`` neurons, which share out
    its volleys in the same way. With several ``fields``, local columns take the volleys in turn.
    """
    if unit.rule == "reward" or (unit.rule == "mean") != bool(len(classes)):
        raise InputError(
            "A stream is learned with the rule 'mean' and a list of classes, or 'winner' and none."
        )
    rng, neuron, groups = np.random.default_rng(seed), unit.neuron, max(1, len(classes))
    count, means, column = fields * groups * unit.neurons, None, None
    for batch in batches:
        volleys = (batch[0] if len(classes) else batch).normalised(neuron)
        targets = _targets(batch[1], classes, len(volleys)) if len(classes) else np.zeros(len(volleys), int)
        if column:
            column.batch(volleys.width)
        owners = teams = np.arange(len(volleys)) % fields * groups + targets
        if unit.neurons > 1 and column:
            times = column.fire(volleys).times.reshape(len(volleys), groups, -1)[
                np.arange(len(volleys)), targets
            ]
            owners = np.where(times.min(axis=1) < np.inf, teams * unit.neurons + times.argmin(axis=1), -1)
        elif unit.neurons > 1:
            owners = np.full(len(volleys), -1)
        latest = Means.of(volleys, owners, count, neuron.t_max)
        means = means.joined(latest, MEMORY if unit.neurons > 1 else 1) if means else latest
        if unit.neurons > 1 and (idle := means.volleys < 0.5).any():
            starts = _recruits(volleys, teams, idle, unit, rng)
            means = means.joined(Means.of(volleys, starts, count, neuron.t_max))
        weights = np.minimum(unit.gain * means.weights(neuron.w_max, unit.silent), neuron.w_max)
        weights = weights.reshape(fields, -1, volleys.width)
        column = calibrated(Column(weights if fields > 1 else weights[0], neuron), volleys, unit.reach)
        yield column


def calibrated(column: Column, normalised: Volleys, reach: float) -> Column:
    """With its threshold at ``reach`` of the heights that the best-matched neuron typically receives."""
    spiking = np.flatnonzero(normalised.counts)
    if not reach or not len(spiking):
        return column
    sums = []
    for index in np.random.default_rng(0).permutation(spiking)[:101]:
        lines = normalised.lines[normalised.starts[index] : normalised.starts[index + 1]]
        weights = column.bank[index % len(column.bank)][:, lines]
        sums.append(kernels.height_and_rise(weights, column.neuron)[0].sum(axis=1).max())
    return Column(column.weights, column.neuron.replace(threshold=max(0.001, reach * float(np.median(sums)))))


class Reward:
    """Corrects a column from its mistakes.

    If the right class does not fire first by ``margin``, the weights of the spikes that came before the answer
    rise on its earliest neuron and fall on the earliest rival. The earlier a spike, the larger its step.
    """

    def __init__(self, unit: Excite, sample: Volleys, classes: int, margin: float, seed: int) -> None:
        noise = np.random.default_rng(seed).uniform(-1, 1, (classes * unit.neurons, sample.width))
        # Neurons of one class must differ a little, or the first would take all of its volleys.
        weights = unit.neuron.w_max * (0.5 + 0.01 * noise * (unit.neurons > 1))
        self._column = calibrated(Column(weights, unit.neuron), sample.normalised(unit.neuron), unit.reach)
        self._copies, self._margin = unit.neurons, margin

    def __call__(self, volleys: Volleys, targets: np.ndarray, rate: float) -> int:
        """Learn from each volley in turn, and give the number that were answered rightly beforehand."""
        column = self._column
        neurons = column.synapses, column.constants, column.batch(volleys.width), column.bank
        return kernels.reward(volleys.source, ALONE, *neurons, targets, self._copies, rate, self._margin)

    @property
    def column(self) -> Column:
        return Column(self._column.weights.copy(), self._column.neuron)


def _targets(labels: Any, classes: Sequence[Any], count: int) -> np.ndarray:
    numbers = {label: number for number, label in enumerate(classes)}
    distinct, inverse = np.unique(labels, return_inverse=True)
    if np.shape(labels) != (count,) or not numbers.keys() >= set(distinct.tolist()):
        raise InputError(f"A batch of {count} volleys needs as many labels, each one of {list(classes)}.")
    return np.array([numbers[label] for label in distinct.tolist()], int)[inverse]


def _recruits(volleys: Volleys, teams: np.ndarray, idle: np.ndarray, unit: Excite, rng: Any) -> np.ndarray:
    """Owners that start each idle neuron on a different volley of its own field and class."""
    marks = rng.random(volleys.width)[volleys.lines] * (1 + np.round(volleys.spike_times / unit.neuron.t_max))
    prints = np.bincount(volleys.owners, marks, len(volleys)) + teams * rng.random()
    distinct = rng.permutation(np.unique(prints, return_index=True)[1])
    distinct = distinct[volleys.counts[distinct] > 0]
    distinct = distinct[np.argsort(teams[distinct], kind="stable")]
    ranks = np.arange(len(distinct)) - np.searchsorted(teams[distinct], teams[distinct])
    distinct, ranks = distinct[ranks < unit.neurons], ranks[ranks < unit.neurons]
    neurons = teams[distinct] * unit.neurons + ranks
    owners = np.full(len(volleys), -1)
    owners[distinct] = np.where(idle[neurons], neurons, -1)
    return owners

"""The two rules that set a neuron's weights to the mean of some volleys: those of its class, or those it wins."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..parallel import chunks
from ..params import param
from .column import Column, check_width, fire, respond, unit_length
from .fields import alone
from .means import Means
from .rules import Batch, Block, Feed, Rule, Setup
from .settings import WTA
from .volleys import Volleys

if TYPE_CHECKING:
    from .units import Excite

ROUNDS = 12  # Batches from which competing neurons learn.
BATCH_LINES = 8_000_000
MEMORY = 0.5  # Winners change as the neurons move, so earlier batches count for less.
TRUST = 100  # Weights that come with no memory count as the mean of so many volleys.


@dataclass(frozen=True)
class ClassMean(Rule):
    """The rule "mean". If a class has several neurons, each volley goes to the one that fires first on it.

    >>> vl.temporal.Excite(rule="mean").learning
    ClassMean()
    """

    reads = ("gain", "silent")

    def start(self, setup: Setup) -> "_Averaging":
        return _Averaging(setup)

    def samples_fields(self, unit: "Excite") -> bool:
        return unit.neurons > 1

    def blocks(self, feed: Feed) -> Iterator[Block]:
        """A lone neuron sees every example once. Competing neurons see a few rounds of samples."""
        examples, neurons = (
            feed.examples,
            feed.unit.neurons * (feed.examples.classes if self.supervised else 1),
        )
        size = max(1, BATCH_LINES // max(feed.lines // 2, feed.volleys * neurons))
        order = examples.rng.permutation(len(examples))
        if feed.unit.neurons > 1:
            # A hundred volleys for each neuron.
            enough = max(256, 100 * neurons * feed.columns // feed.volleys)
            size = min(size, len(examples), enough)
            order = np.resize(order, ROUNDS * size)
        for part in chunks(len(order), size):
            yield (
                [partial(feed.batch, order[part], seed=int(examples.rng.integers(2**32)))],
                part.stop / len(order),
            )


@dataclass(frozen=True)
class Winner(ClassMean):
    """The rule "winner": the same without labels, so that all of a column's neurons compete.

    Where volleys differ in their number of spikes, the neuron with the largest weights would win them all.
    ``equal_lengths`` prevents that.

    >>> vl.temporal.Excite(rule="winner").learning
    Winner(equal_lengths=False)
    """

    equal_lengths: bool = param(False, "scale each neuron's weights to a length of w_max")

    supervised = False


class _Averaging:
    """A team is the neurons that compete for a volley: those of one column and one class."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.column = setup.column or Column(np.zeros(setup.shape), setup.unit.neuron)
        self.memory = Means(*setup.memory) if setup.memory else self._trusted(self.column)

    def learn(self, batch: Batch) -> None:
        setup, unit, volleys = self.setup, self.setup.unit, batch.volleys
        check_width(self.column, volleys.width)
        classes = setup.checked_targets(batch) if unit.learning.supervised else np.zeros_like(batch.targets)
        teams = np.arange(len(volleys)) % setup.columns * setup.classes + classes
        means_of = partial(Means.of, volleys, neurons=int(np.prod(setup.shape[:-1])), t_max=unit.neuron.t_max)
        compete = unit.neurons > 1
        means = means_of(self._winners(volleys, teams, classes) if compete else teams)
        usual = MEMORY if compete else 1
        means = self.memory.joined(means, usual if batch.keep is None else batch.keep)
        if compete and (idle := means.volleys < 0.5).any():
            means = means.joined(means_of(self._restarts(volleys, teams, idle)))
        weights = means.weights(unit.neuron.w_max, unit.silent)
        if getattr(unit.learning, "equal_lengths", False):
            weights = unit.neuron.w_max * unit_length(weights)
        weights = np.minimum(unit.gain * weights, unit.neuron.w_max)
        self.memory = means
        self.column = Column(weights.reshape(setup.shape), unit.neuron).with_reach(volleys, unit.reach)

    def _trusted(self, column: Column) -> Means:
        """Means that would give a column's weights. A neuron with none has seen nothing."""
        values = np.concatenate(column.bank, dtype=float) / (column.neuron.w_max * self.setup.unit.gain)
        return Means(TRUST * values, TRUST * np.sign(values), TRUST * np.sign(values.max(axis=1)))

    def _winners(self, volleys: Volleys, teams: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """The neuron of its team that fires first on each volley, or -1 if none fires."""
        size = self.setup.unit.neurons
        if self.setup.classes == 1:  # Inhibition then spares solving the losers.
            won, owners = (
                respond(self.column, volleys, alone(volleys.grid), WTA(0)),
                np.full(len(volleys), -1),
            )
            fired = won.counts > 0
            owners[fired] = teams[fired] * size + won.lines[won.starts[:-1][fired]]
            return owners
        times = fire(self.column, volleys).times.reshape(len(volleys), self.setup.classes, size)
        times = times[np.arange(len(volleys)), classes]
        return np.where(times.min(axis=1) < np.inf, teams * size + times.argmin(axis=1), -1)

    def _restarts(self, volleys: Volleys, teams: np.ndarray, idle: np.ndarray) -> np.ndarray:
        """Owners that give each idle neuron a different volley of its team's. Other volleys get -1."""
        size, rng = self.setup.unit.neurons, self.setup.rng
        # Volleys that differ in their lines, or by much in their times, get different sums of random numbers.
        lateness = np.round(volleys.spike_times / self.setup.unit.neuron.t_max)
        numbers = rng.random(volleys.width)[volleys.lines] * (1 + lateness)
        signatures = np.bincount(volleys.owners, numbers, len(volleys)) + teams * rng.random()
        distinct = rng.permutation(np.unique(signatures, return_index=True)[1])
        distinct = distinct[volleys.counts[distinct] > 0]
        # The n-th distinct volley of a team is offered to its n-th idle neuron.
        distinct = distinct[np.argsort(teams[distinct], kind="stable")]
        ranks = np.arange(len(distinct)) - np.searchsorted(teams[distinct], teams[distinct])
        offered = distinct[ranks < size]
        idle_first = np.argsort(~idle.reshape(-1, size), axis=1, kind="stable")
        neurons = teams[offered] * size + idle_first[teams[offered], ranks[ranks < size]]
        owners = np.full(len(volleys), -1)
        owners[offered] = np.where(idle[neurons], neurons, -1)
        return owners

"""The reward rule, which corrects the last column from its mistakes."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..params import param
from . import kernels
from .column import Column, lay_synapses, working_space
from .fields import alone
from .responses import constants
from .rules import Batch, Rule, Setup


@dataclass(frozen=True)
class Reward(Rule):
    """The rule "reward", which learns from one volley at a time.

    If the right class does not fire first by ``Training.margin``, the weights of the spikes that came before the
    answer rise on its earliest neuron and fall on the earliest rival. The earlier a spike, the larger its step.

    >>> vl.temporal.Excite(rule="reward").learning
    Reward()
    """

    batch_size = 256

    def start(self, setup: Setup) -> "_Correcting":
        if setup.columns != 1 or setup.classes < 2:
            raise InputError("The rule 'reward' needs a single column, and at least two classes.")
        return _Correcting(setup)


@dataclass(frozen=True)
class Early(Reward):
    """The reward rule, from a threshold that the column reaches when a ``share`` of its inputs has arrived.

    Only spikes that come before the answer learn, so it learns to decide from those. The unit's reach must be 0.

    >>> train, test = vl.datasets.load("digits")
    >>> vl.temporal.preset("early", train).units[-1].rule
    Early(share=0.45)
    """

    share: float = param(
        0.45, "share of a volley's spikes by which the untrained column fires", low=0.01, high=1
    )

    def start(self, setup: Setup) -> "_Correcting":
        if setup.unit.reach:
            raise InputError("The rule Early sets the threshold itself. Give reach=0.")
        if not setup.column:
            column, sample = setup.first_column(), setup.sample.volleys
            spiking = [sample[number] for number in np.flatnonzero(sample.counts)]
            first = column.replace(weights=column.bank[0, :1])
            levels = [first.potentials(one, np.quantile(one.spike_times, self.share)) for one in spiking]
            neuron = column.neuron.replace(threshold=max(0.001, float(np.median(levels or 0))))
            setup = dataclasses.replace(setup, column=column.replace(neuron=neuron))
        return super().start(setup)


class _Correcting:
    """Keeps weights and synapses of its own, which the kernel changes in place."""

    memory = ()

    def __init__(self, setup: Setup) -> None:
        self.setup, self.first = setup, setup.first_column()
        self.weights, self.synapses = self.first.bank.copy(), lay_synapses(self.first)

    def learn(self, batch: Batch) -> int:
        targets = self.setup.checked_targets(batch)
        neurons = self.synapses, constants(self.first.neuron), working_space(self.first, batch.volleys.width)
        settings = self.setup.unit.neurons, batch.rate, self.setup.training.margin
        return kernels.reward(batch.volleys.source, alone().cells, *neurons, self.weights, targets, *settings)

    @property
    def column(self) -> Column:
        return self.first.replace(weights=self.weights[0])

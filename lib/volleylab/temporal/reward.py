"""The reward rule, which corrects the last column from its mistakes."""

from dataclasses import dataclass

from ..errors import InputError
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

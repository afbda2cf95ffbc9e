"""The margin rule, which makes the most of examples that it sees only once."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..parallel import kernel
from ..params import param
from . import kernels
from .column import check_width
from .rules import Batch, Rule, Setup

CENTRING = (
    0.8  # The share of a line's mean value that a step leaves out. What all volleys have tells nothing.
)
RECENT = 64  # Examples over which the recent error is taken.
SHOCK = 0.05  # The share of the past that goes with each example, if the error has risen from none to all.
FOLLOW = 3  # The column is a mean of the quick weights over about the last third of what is remembered.


@dataclass(frozen=True)
class Margin(Rule):
    """The rule "margin", for a last column whose neurons rise slowly enough to hear every input.

    Each synapse has a quick weight, which learns, and the column's weight, which is its running mean and answers.
    If the right class's potential does not lead at the moment of the answer, the quick weights of its neuron and of
    the best rival take the smallest step that mends it. When the error rises above its usual level, the rule
    forgets, in proportion to the square of the rise.

    >>> slow = vl.Neuron(t_rise=400, t_fall=400, slope=1)
    >>> design = vl.temporal.Design([vl.temporal.Excite(rule="margin", reach=0.06, neuron=slow)])
    >>> train, test = vl.datasets.load("digits")
    >>> vl.temporal.fit(train, design).score(test) > 0.88
    True
    """

    step: float = param(1.0, "share of the missing lead that one step makes up", low=0, high=2)
    lead: float = param(0.02, "lead wanted over the best rival, in units of weight", low=1e-6, high=10)

    batch_size = 64
    reads = ("epochs", "distortion")

    def start(self, setup: Setup) -> "_Leading":
        if setup.columns != 1 or setup.classes < 2:
            raise InputError("The rule 'margin' needs a single column, and at least two classes.")
        return _Leading(self, setup)


class _Leading:
    """Remembers the quick weights, each line's mean value, and its age in examples with the recent and usual error."""

    def __init__(self, rule: Margin, setup: Setup) -> None:
        self.rule, self.setup, self.column = rule, setup, setup.first_column()
        age = (
            10_000.0 if setup.column else 0.0
        )  # Weights that another rule has made are not given up lightly.
        fresh = self.column.weights, np.zeros(setup.shape[-1], np.float32), np.array([age, 0, 0])
        self.memory = setup.memory or fresh
        if [array.shape for array in self.memory] != [array.shape for array in fresh]:
            raise InputError("The margin rule's memory does not fit its column.")

    def learn(self, batch: Batch) -> int:
        check_width(self.column, batch.volleys.width)
        targets, neuron = self.setup.checked_targets(batch), self.column.neuron
        quick, means = (array.astype(np.float32) for array in self.memory[:2])
        (age, recent, usual), count = self.memory[2], max(1, len(targets))
        age = age * (1 if batch.keep is None else batch.keep) + count

        charge = neuron.threshold * kernels.height_and_rise(neuron.w_max / 2, neuron)[1]
        settings = self.setup.unit.neurons, charge, self.rule.step, self.rule.lead, 1 / age
        right = _correct(batch.volleys.source, targets, quick, means, *settings)

        error = (len(targets) - right) / count
        usual += (error - usual) * count / age
        recent += (error - recent) * min(1, count / min(RECENT, age))
        kept = (1 - SHOCK * max(0, recent - usual) ** 2) ** count
        quick += np.float32(1 - kept) * (quick.mean(axis=0) - quick)
        quick, age = quick.clip(0, neuron.w_max), age * kept

        slow, share = self.column.weights, np.float32(min(1, FOLLOW * count / age))
        self.column = self.column.replace(weights=slow + share * (quick - slow))
        self.memory = quick, means, np.array([age, recent, usual])
        return right


@kernel(fastmath={"reassoc"})
def _correct(source: kernels.Source, targets: np.ndarray, weights: np.ndarray, means: np.ndarray, copies: int,
             charge: float, step: float, lead: float, freshness: float) -> int:  # fmt: skip
    """Learn from each volley in turn, in place, and give the number right.

    While all of its inputs rise, a neuron fires when the sum of weight times time since the spike reaches ``charge``.
    """
    starts, all_lines, all_times, width = source
    correct, values = 0, np.zeros(width, np.float32)
    sums, moments = np.zeros((2, len(weights)))
    for volley, target in enumerate(targets):
        lines, times = (
            all_lines[starts[volley] : starts[volley + 1]],
            all_times[starts[volley] : starts[volley + 1]],
        )
        for unit, row in enumerate(weights):
            total = moment = 0.0
            for spike in range(len(lines)):
                weight = np.float64(row[np.uint32(lines[spike])])
                total, moment = total + weight, moment + weight * times[spike]
            sums[unit], moments[unit] = total, moment
        answer = ((charge + moments) / sums).min()
        if not 0 < answer < np.inf:
            continue
        potentials, own = sums - moments / answer, slice(target * copies, (target + 1) * copies)
        right = own.start + potentials[own].argmax()
        own_best = potentials[right]
        potentials[own] = -np.inf
        rival = potentials.argmax()
        ahead = own_best - potentials[rival]
        correct += ahead > 0

        values[:] = 0
        for spike in range(len(lines)):
            values[lines[spike]] = max(0, 1 - times[spike] / answer)
        size = square = shared = np.float32(0)
        for line in range(width):
            means[line] += np.float32(freshness) * (values[line] - means[line])
            size, square = size + values[line], square + values[line] * values[line]
            shared += values[line] * means[line]
        missing = lead * size - ahead
        if missing > 0:
            gain = np.float32(step * missing / (2 * max(square - CENTRING * shared, (1 - CENTRING) * square)))
            for line in range(width):
                change = gain * (values[line] - np.float32(CENTRING) * means[line])
                weights[right, line] += change
                weights[rival, line] -= change
    return correct

"""The margin rule, which makes the most of examples that it sees only once."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..parallel import kernel
from ..params import param
from . import kernels
from .column import check_width
from .rules import Batch, Rule, Setup

RECENT = 64  # Examples over which the recent error is taken.
SHOCK = 0.1  # The share of the past that goes with each example, if the error has risen from none to all.
FOLLOW = 2  # The column is a mean of the quick weights over about the later half of what is remembered.
STEPS = 1000  # The lines' means and variances are those of the volleys of the last so many steps.
QUIET = 0.3  # This share of the lines' mean variance is added to each, so that no step is huge.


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
    common: float = param(
        0.2,
        "part of a step that all volleys share, beside the part that is this volley's own",
        low=0,
        high=100,
    )

    batch_size = 64
    reads = ("epochs", "distortion")

    def start(self, setup: Setup) -> "_Leading":
        if setup.columns != 1 or setup.classes < 2:
            raise InputError("The rule 'margin' needs a single column, and at least two classes.")
        return _Leading(self, setup)


class _Leading:
    """Remembers the quick weights, each line's mean and variance, and four figures of its progress."""

    def __init__(self, rule: Margin, setup: Setup) -> None:
        self.rule, self.setup, self.column = rule, setup, setup.first_column()
        # Weights that another rule has made are not given up lightly.
        age = 10_000.0 if setup.column else 0.0
        fresh = self.column.weights, np.zeros((2, setup.shape[-1]), np.float32), np.array([age, 0, 0, 0])
        self.memory = setup.memory or fresh
        if [array.shape for array in self.memory] != [array.shape for array in fresh]:
            raise InputError("The margin rule's memory does not fit its column.")

    def learn(self, batch: Batch) -> int:
        check_width(self.column, batch.volleys.width)
        rule, targets, neuron = self.rule, self.setup.checked_targets(batch), self.column.neuron
        quick, lines = (array.astype(np.float32) for array in self.memory[:2])
        (age, steps, recent, usual), count = self.memory[2], max(1, len(targets))
        charge = neuron.threshold * kernels.height_and_rise(neuron.w_max / 2, neuron)[1]
        settings = self.setup.unit.neurons, charge, rule.step, rule.lead, rule.common
        right, steps = _correct(batch.volleys.source, targets, quick, lines, steps, *settings)

        error, age = (len(targets) - right) / count, age * (1 if batch.keep is None else batch.keep) + count
        usual += (error - usual) * count / age
        recent += (error - recent) * min(1, count / min(RECENT, age))
        kept = (1 - SHOCK * max(0, recent - usual) ** 2) ** count
        quick, slow, age = quick.clip(0, neuron.w_max), self.column.weights, age * kept
        if kept < 1:  # To forget is to draw all neurons towards their mean.
            quick, slow = (each + np.float32(1 - kept) * (each.mean(axis=0) - each) for each in (quick, slow))

        share = np.float32(min(1, FOLLOW * count / age))
        self.column = self.column.replace(weights=slow + share * (quick - slow))
        self.memory = quick, lines, np.array([age, steps, recent, usual])
        return right


@kernel(fastmath={"reassoc"})
def _correct(source: kernels.Source, targets: np.ndarray, weights: np.ndarray, spread: np.ndarray, steps: float,
             copies: int, charge: float, step: float, lead: float, common: float) -> tuple[int, float]:  # fmt: skip
    """Learn from each volley in turn, in place. Gives the number right, and the steps taken so far.

    While all of its inputs rise, a neuron fires when the sum of weight times time since the spike reaches `charge`.
    """
    starts, all_lines, all_times, width = source
    correct, values = 0, np.zeros(width, np.float32)
    sums, moments = np.zeros((2, len(weights)))
    for volley, target in enumerate(targets):
        spikes = slice(starts[volley], starts[volley + 1])
        lines, times = all_lines[spikes], all_times[spikes]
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
        best = potentials[right]
        potentials[own] = -np.inf
        rival = potentials.argmax()
        correct += best > potentials[rival]
        missing = lead * (len(times) - times.sum() / answer) - (best - potentials[rival])
        if missing > 0:
            values[:] = 0
            for spike in range(len(lines)):
                values[lines[spike]] = max(0, 1 - times[spike] / answer)
            steps += 1
            _direction(
                values, spread[0], spread[1], np.float32(1 / min(steps, STEPS)), common, step * missing / 2
            )
            for line in range(width):
                weights[right, line] += values[line]
                weights[rival, line] -= values[line]
    return correct, steps


@kernel(fastmath={"reassoc"})
def _direction(values: np.ndarray, means: np.ndarray, variances: np.ndarray, share: float, common: float,
               gain: float) -> None:  # fmt: skip
    """Replace a volley's values by the change of weights that adds `gain` to the potential on it.

    The change leaves out most of the mean volley, which tells nothing of the class, and is small on restless lines.
    """
    for line in range(len(values)):
        variances[line] += share * (
            (values[line] - means[line]) * (values[line] - means[line]) - variances[line]
        )
        means[line] += share * (values[line] - means[line])
    floor = np.float32(QUIET * variances.mean())
    own = shared = mean = 0.0
    for line in range(len(values)):
        value, usual = np.float64(values[line]), np.float64(means[line])
        ease = np.float32(1) / (variances[line] + floor)
        own, shared, mean = (
            own + ease * value * value,
            shared + ease * value * usual,
            mean + ease * usual * usual,
        )
    novel = own - shared * shared / mean
    if not novel > 1e-6 * own:
        values[:] = 0
        return
    left_out = np.float32(max(0.0, shared / mean - common * novel / shared))
    scale = np.float32(gain / (own - left_out * shared))
    for line in range(len(values)):
        values[line] = scale * (values[line] - left_out * means[line]) / (variances[line] + floor)

"""Spike-timing-dependent plasticity, as in Smith's online network (2020, arXiv 2011.13844)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..parallel import chunks
from ..params import param
from .column import fire
from .rules import Batch, Rule, Setup


@dataclass(frozen=True)
class STDP(Rule):
    """The rule "stdp". Only the first neuron to fire keeps its spike, and each synapse then compares two times.

    An input that came no later than the neuron's spike is captured. One that came later, or not at all, backs off.
    Each step is halved if it leads towards the middle weight, so weights settle at the two ends. A neuron with no
    spike searches, by raising the weights of all inputs that spiked.

    >>> weights, inputs = np.array([6.0, 6, 2]), np.array([0, 9, np.inf])
    >>> vl.temporal.STDP().change(weights, inputs, outputs=5, w_max=8).tolist()
    [0.25, -0.125, -0.25]
    """

    capture: float = param(1 / 4, "rise of a weight whose input helped to fire the neuron", low=0, high=1e3)
    backoff: float = param(1 / 4, "fall of a weight whose input came too late, or never", low=0, high=1e3)
    search: float = param(1 / 1024, "rise of a weight whose input met a silent neuron", low=0, high=1e3)
    taught: bool = param(False, "each class has neurons of its own, and only the right class's may fire")

    reads = ("epochs", "distortion")

    @property
    def supervised(self) -> bool:  # type: ignore[override]
        return self.taught

    def change(self, weights: Any, inputs: Any, outputs: Any, w_max: float) -> Any:
        """The step of each weight, from the times of its input and of its neuron. Infinity is silence."""
        strong = weights >= w_max / 2
        captured, backed_off = self.capture / (2 - strong), -self.backoff / (1 + strong)
        fired = np.where(inputs <= outputs, captured, backed_off)
        return np.where(outputs < np.inf, fired, self.search * (inputs < np.inf))

    def start(self, setup: Setup) -> "_Pairing":
        return _Pairing(self, setup)


class _Pairing:
    """The columns of a bank learn side by side, from one volley each at a time."""

    memory = ()

    def __init__(self, rule: STDP, setup: Setup) -> None:
        self.rule, self.setup, self.column = rule, setup, setup.first_column()

    def learn(self, batch: Batch) -> None:
        setup, w_max = self.setup, self.column.neuron.w_max
        targets = setup.checked_targets(batch) if self.rule.taught else np.zeros_like(batch.targets)
        classes = np.arange(setup.shape[-2]) // setup.unit.neurons
        for part in chunks(len(targets), setup.columns):
            volleys, weights = batch.volleys[part], self.column.bank.copy()
            times = fire(self.column, volleys, dilated=False).times
            times = np.where(classes == targets[part, None], times, np.inf)
            outputs = np.where(np.arange(len(classes)) == times.argmin(axis=1, keepdims=True), times, np.inf)
            served = weights[: len(volleys)]
            served += self.rule.change(served, volleys.times[:, None], outputs[:, :, None], w_max)
            self.column = self.column.replace(weights=weights.clip(0, w_max).reshape(setup.shape))

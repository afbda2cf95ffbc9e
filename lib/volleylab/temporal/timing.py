"""What a network owes to timing, and what an answer costs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .settings import WTA
from .units import Layer
from .volleys import Volleys, assemble, gather


@dataclass(frozen=True)
class Timing:
    """How a network uses time on some examples. Made by ``Network.timing``.

    ``flattened_accuracy`` is the accuracy when all the spikes that enter the last unit are moved to their example's
    first time; if it is as high as ``accuracy``, that unit reads only which lines spiked. ``arrived_share`` is the mean
    share of those spikes that come no later than the answer. ``dropped_spikes`` counts the data's own spikes that
    lay beyond the model's span of time.

    >>> print(vl.temporal.Timing(0.98, 0.33, 0.5, 0))
    With the last column's input times flattened, accuracy goes from 98.00% to 33.00%. On average 50% of its input spikes arrive by the answer.
    """  # noqa: E501

    accuracy: float
    flattened_accuracy: float
    arrived_share: float
    dropped_spikes: int

    def __str__(self) -> str:
        dropped = f" {self.dropped_spikes:,} spikes came too late for the model, and were dropped."
        return (
            f"With the last column's input times flattened, accuracy goes from {self.accuracy:.2%} to "
            f"{self.flattened_accuracy:.2%}. On average {self.arrived_share:.0%} of its input spikes arrive by the "
            f"answer.{dropped if self.dropped_spikes else ''}"
        )


def spike_counts(volleys: Volleys) -> np.ndarray:
    """The number of spikes in each example, over all of its cells."""
    return np.diff(volleys.starts[:: volleys.grid[0] * volleys.grid[1]])


def first_times(volleys: Volleys) -> np.ndarray:
    """The global time of each example's first spike, or infinity."""
    return volleys.clocks + _local_firsts(volleys)


def _local_firsts(volleys: Volleys) -> np.ndarray:
    counts, firsts = spike_counts(volleys), np.full(len(volleys.clocks), np.inf, np.float32)
    firsts[counts > 0] = np.minimum.reduceat(volleys.spike_times, (counts.cumsum() - counts)[counts > 0])
    return firsts


def flattened(volleys: Volleys) -> Volleys:
    """With every spike at its example's first time."""
    times = _local_firsts(volleys).repeat(spike_counts(volleys))
    return assemble((volleys.starts, volleys.lines, times, volleys.width), volleys.grid, volleys.clocks)


def until(volleys: Volleys, moments: np.ndarray) -> Volleys:
    """Only the spikes that come no later than their example's moment, in global time."""
    # A step neuron fires at an input's own time, and rounding must not put that input after it.
    kept = volleys.spike_times <= ((moments - volleys.clocks) * (1 + 1e-6)).repeat(spike_counts(volleys))
    starts = np.concatenate([[0], kept.cumsum()])[volleys.starts]
    source = starts, volleys.lines[kept], volleys.spike_times[kept], volleys.width
    return assemble(source, volleys.grid, volleys.clocks)


def arrived_shares(inputs: Volleys, moments: np.ndarray) -> np.ndarray:
    """The share of each example's spikes that have come by its moment; 1 if it has none."""
    counts = spike_counts(inputs)
    return np.where(counts, spike_counts(until(inputs, moments)) / np.maximum(1, counts), 1)


def moments_of(inputs: Volleys, shares: np.ndarray) -> np.ndarray:
    """(shares, examples): the last moment at which no more than each share of an example's spikes have come."""
    moments = np.full((len(shares), len(inputs.clocks)), np.inf)
    for example, times in enumerate(np.split(inputs.spike_times, spike_counts(inputs).cumsum()[:-1])):
        next_spikes = np.append(np.sort(times), np.inf)[(shares * len(times) + 1e-9).astype(int)]
        moments[:, example] = inputs.clocks[example] + next_spikes * (1 - 1e-5) - 1e-9
    return moments


def work_of(unit: Any, inputs: Volleys, outputs: Volleys, answered: np.ndarray) -> tuple[int, int, int]:
    """The spikes that a unit's neurons fire, those that it inhibits, and its synaptic events before ``answered``."""
    if hasattr(unit, "work"):
        return unit.work(inputs)
    if isinstance(unit, Layer):
        heard = gather(until(inputs, answered), unit.excite.fields(inputs.grid), unit.column.neuron.t_max)
        synapses = np.count_nonzero(unit.column.bank, axis=1)  # (columns, lines)
        return len(outputs.lines), 0, int(synapses[heard.owners % len(synapses), heard.lines].sum())
    return 0, len(inputs.lines) - len(outputs.lines) if isinstance(unit, WTA) else 0, 0

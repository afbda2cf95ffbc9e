"""The coding of time series: one spike for each sample of each channel."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..parallel import kernel
from ..params import Frozen
from .kernels import Source
from .volleys import Volleys, assemble, room

HEADROOM = 2  # New series may stray this many times as far from the mean as any in training.


@dataclass(frozen=True)
class Samples(Frozen):
    """Codes series (N, 1, time, channels) as a row of volleys, one for each sample, with a line for each channel.

    The higher a value, the earlier its spike: a channel's entry in ``means`` spikes at half of ``t_max``, and a
    value that is its entry in ``reaches`` or more above that spikes at 0. NaN is silence. ``fit`` sets both.

    >>> series = np.array([[[[1.0], [5.0], [3.0], [np.nan]]]])
    >>> vl.temporal.Samples().fit(series)(series, 24).maps.ravel()
    array([18.,  6., 12., inf])
    """

    means: tuple[float, ...] = (0.0,)
    reaches: tuple[float, ...] = (1.0,)

    def __post_init__(self) -> None:
        paired = len(self.means) == len(self.reaches) > 0
        if not (paired and np.isfinite([self.means, self.reaches]).all() and min(self.reaches) > 0):
            raise InputError("Each channel needs a finite mean, and a reach above 0.")

    def fit(self, values: np.ndarray) -> "Samples":
        """With a scale on which all channels of ``values`` have the same standard deviation, whatever their units."""
        means, deviations, furthest = np.array([_moments(channel) for channel in np.moveaxis(values, 3, 0)]).T
        deviations[deviations == 0] = 1
        reach = HEADROOM * max(1, np.max(furthest / deviations))
        return Samples(tuple(means.tolist()), tuple((reach * deviations).tolist()))

    def __call__(self, values: np.ndarray, t_max: float) -> Volleys:
        if np.ndim(values) != 4 or values.shape[3] != len(self.means):
            raise InputError(
                f"The series have shape {np.shape(values)}, but must be (N, 1, time, {len(self.means)})."
            )
        rows = np.ascontiguousarray(values, np.float32).reshape(-1, len(self.means))
        out = room(len(rows), rows.size, len(self.means))
        _code(rows, np.array(self.means, float), np.array(self.reaches, float), float(t_max), out)
        return assemble(out, values.shape[1:3])


def _moments(channel: np.ndarray) -> tuple[float, float, float]:
    """The mean, the standard deviation and the greatest distance from the mean."""
    known = channel[~np.isnan(channel)]
    mean = known.mean(dtype=float)
    return mean, known.std(dtype=float), max(known.max() - mean, mean - known.min())


@kernel
def _code(rows: np.ndarray, means: np.ndarray, reaches: np.ndarray, t_max: float, out: Source) -> None:
    starts, lines, times, channels = out
    end = 0
    for row in range(len(rows)):
        for channel in range(channels):
            level = (rows[row, channel] - means[channel]) / reaches[channel]
            if not np.isnan(level):
                lines[end], times[end] = channel, t_max / 2 * (1 - min(max(level, -1), 1))
                end += 1
        starts[row + 1] = end

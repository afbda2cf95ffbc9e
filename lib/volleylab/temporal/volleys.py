"""Volleys: at most one spike on each line. A spike's value and time are related by t = gamma (w_max - v)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..parallel import kernel
from ..simd import LANES
from . import kernels
from .settings import SLIDES, WTA, Neuron

ALONE = np.zeros((1, 1), np.int32)  # The field that takes one volley as it is.


@dataclass(frozen=True, eq=False, repr=False)
class Volleys:
    """A train of volleys on ``width`` lines, in global time. Make one with ``from_times`` or ``from_values``.

    Only spikes are stored: volley i has ``lines[starts[i]:starts[i + 1]]``, at the matching ``spike_times``.
    """

    starts: np.ndarray
    lines: np.ndarray
    spike_times: np.ndarray
    width: int

    @classmethod
    def from_times(cls, times: Any) -> "Volleys":
        """From one row or many of times. None, NaN and infinity all mean a silent line."""
        dense = _rows(times, "times")
        if (dense < 0).any():
            raise InputError(f"A spike time is {np.nanmin(dense):g}, but times must be 0 or more.")
        spiking = np.isfinite(dense)
        starts = np.concatenate([[0], spiking.sum(axis=1).cumsum()])
        return cls(
            starts, spiking.nonzero()[1].astype(np.int32), dense[spiking].astype(np.float32), dense.shape[1]
        )

    @classmethod
    def from_values(cls, values: Any, neuron: Neuron = SLIDES) -> "Volleys":
        """From values of 0 to ``w_max``. A value of 0 is a late spike; None or NaN is silence."""
        dense = _rows(values, "values")
        if (wrong := dense[(dense < 0) | (dense > neuron.w_max)]).size:
            raise InputError(
                f"A value is {wrong[0]:g}, but values must be from 0 to w_max = {neuron.w_max:g}."
            )
        return cls.from_times(neuron.gamma * (neuron.w_max - dense))

    @classmethod
    def room(cls, count: int, spikes: int, width: int) -> "Volleys":
        """Space for a kernel to fill."""
        return cls(
            np.zeros(count + 1, np.int64), np.empty(spikes, np.int32), np.empty(spikes, np.float32), width
        )

    @classmethod
    def stack(cls, trains: Sequence["Volleys"]) -> "Volleys":
        """One train after another."""
        starts = np.concatenate([[0], *(train.counts for train in trains)]).cumsum()
        lines = np.concatenate([train.lines for train in trains])
        return cls(starts, lines, np.concatenate([train.spike_times for train in trains]), trains[0].width)

    def trimmed(self) -> "Volleys":
        """Without the part of ``room`` that stayed empty."""
        end = self.starts[-1]
        return Volleys(self.starts, self.lines[:end], self.spike_times[:end], self.width)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: Any) -> "Volleys":
        chosen = np.atleast_1d(np.arange(len(self))[index])
        counts = self.counts[chosen]
        starts = np.concatenate([[0], counts.cumsum()])
        spikes = np.repeat(self.starts[chosen] - starts[:-1], counts) + np.arange(starts[-1])
        return Volleys(starts, self.lines[spikes], self.spike_times[spikes], self.width)

    def __repr__(self) -> str:
        if len(self) > 10 or self.width > 64:
            return f"{len(self):,} volleys on {self.width:,} lines, with {len(self.lines):,} spikes"
        return "\n".join(
            f"<{', '.join('-' if t == np.inf else f'{t:.4g}' for t in row)}>" for row in self.times
        )

    @property
    def source(self) -> kernels.Source:
        return self.starts, self.lines, self.spike_times, self.width

    @property
    def counts(self) -> np.ndarray:
        """The number of spikes in each volley."""
        return np.diff(self.starts)

    @property
    def owners(self) -> np.ndarray:
        """The volley that each stored spike belongs to."""
        return np.repeat(np.arange(len(self)), self.counts)

    @property
    def times(self) -> np.ndarray:
        """(volleys, lines), with infinity on a silent line."""
        dense = np.full((len(self), self.width), np.inf, np.float32)
        dense[self.owners, self.lines] = self.spike_times
        return dense

    @property
    def origins(self) -> np.ndarray:
        """The time of each volley's first spike, which normalising subtracts; infinity if it is silent."""
        return self.merged(1, ALONE, np.inf)[1]

    def values(self, neuron: Neuron = SLIDES) -> np.ndarray:
        """(volleys, lines), with NaN on a silent line. Normalise first for what a column sees."""
        times = self.times
        return np.where(times < np.inf, neuron.w_max - times / neuron.gamma, np.nan)

    def normalised(self, neuron: Neuron = SLIDES) -> "Volleys":
        """In local time: the first spike is at 0, and any later than ``t_max`` is dropped."""
        return self.merged(1, ALONE, neuron.t_max)[0]

    def merged(self, cells: int, fields: np.ndarray, t_max: float) -> tuple["Volleys", np.ndarray]:
        """Out of every ``cells`` volleys, the normalised merger of each row of ``fields``; and the origins."""
        images = len(self) // cells
        spikes = self.counts.reshape(images, cells).sum(axis=0)[fields].sum()
        out = Volleys.room(images * len(fields), spikes + LANES, fields.shape[1] * self.width)
        origins, lasts = np.empty((2, len(out)), np.float32)
        kernels.merge(self.source, cells, fields, float(t_max), 0, len(out), *out.source[:3], origins, lasts)
        return out.trimmed(), origins

    def pooled(self, cells: int, fields: np.ndarray) -> "Volleys":
        """Out of every ``cells`` volleys, each line's first spike within each row of ``fields``."""
        count = len(self) // cells * len(fields)
        out = Volleys.room(count, count * self.width + 1, self.width)
        _pool(self.source, cells, fields, np.full(self.width, np.inf, np.float32), out.source)
        return out.trimmed()

    def inhibit(self, wta: WTA) -> "Volleys":
        out = Volleys.room(len(self), len(self.lines), self.width)
        row = np.empty(-(-self.width // LANES) * LANES, np.float32)
        kernels.inhibit(self.source, wta.window, wta.k or self.width, row, out.source)
        return out.trimmed()


def check_volleys(given: Any) -> Volleys:
    if not isinstance(given, Volleys):
        raise InputError(
            f"The volleys are a {type(given).__name__}, but must be Volleys. "
            "Make them with Volleys.from_times, Volleys.from_values or temporal.encode."
        )
    return given


def merge(*bundles: Volleys) -> Volleys:
    """Bundles side by side, in global time. ``normalised`` then gives the next column's local time."""
    if len({len(bundle) for bundle in bundles}) != 1:
        raise InputError(f"The bundles have {[len(b) for b in bundles]} volleys, but must all have as many.")
    return Volleys.from_times(np.hstack([bundle.times for bundle in bundles]))


def _rows(numbers: Any, name: str) -> np.ndarray:
    try:
        dense = np.atleast_2d(np.asarray(numbers, float))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The {name} must be equal rows of numbers, with None for silence: {error}"
        ) from None
    if dense.ndim != 2 or not dense.shape[1]:
        raise InputError(f"The {name} have shape {dense.shape}, but must be (lines,) or (volleys, lines).")
    return dense


@kernel
def _pool(
    source: kernels.Source, cells: int, fields: np.ndarray, first: np.ndarray, out: kernels.Source
) -> None:
    starts, lines, times, _ = source
    out_starts, out_lines, out_times, _ = out
    for index in range(len(out_starts) - 1):
        end = out_starts[index]
        for place in range(fields.shape[1]):
            cell = index // len(fields) * cells + fields[index % len(fields), place]
            for spike in range(np.uint64(starts[cell]), np.uint64(starts[cell + 1])):
                line = np.uint32(lines[spike])
                out_lines[end] = line
                end += first[line] == np.inf
                first[line] = min(first[line], times[spike])
        for kept in range(out_starts[index], end):
            out_times[kept], first[out_lines[kept]] = first[out_lines[kept]], np.inf
        out_starts[index + 1] = end

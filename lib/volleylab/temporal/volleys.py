"""Volleys: at most one spike on each line. A spike's value and time are related by t = gamma (w_max - v).

The class checks all that it is given. The functions after it, which wrap kernels, are for the library's own use.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..parallel import kernel
from ..params import Frozen, Param, require
from ..simd import LANES
from . import kernels
from .fields import Fields, Pair, alone
from .kernels import Source
from .settings import SLIDES, WTA, Neuron

MOST_LINES = 100_000_000
LONGEST = 1e30  # ms between two spikes of an example.
COUNT = Param(1, "", int, low=1, high=MOST_LINES)


@dataclass(frozen=True, eq=False, repr=False)
class Volleys(Frozen):
    """A train of volleys on ``width`` lines. Make one with ``from_times`` or ``from_values``.

    An example is one volley, or in a network a ``grid`` (rows, columns) of them, row by row. Only spikes are stored:
    volley i has ``lines[starts[i]:starts[i + 1]]``, at the matching ``spike_times``. Those count from their
    example's entry in ``clocks``, so that a clock far from 0 costs no precision.

    >>> volleys = vl.Volleys.from_times([[105, None, 106, 100], [7, 7, None, None]])
    >>> volleys.normalised()
    <5, -, 6, 0>
    <0, 0, -, ->
    >>> volleys.origins, volleys.counts
    (array([100.,   7.]), array([3, 2]))
    """

    starts: np.ndarray
    lines: np.ndarray
    spike_times: np.ndarray
    width: int
    grid: Pair = (1, 1)
    clocks: Any = 0.0

    def __post_init__(self) -> None:
        width = COUNT.check("width", self.width)
        if np.shape(self.grid) != (2,):
            raise InputError(f"grid is {self.grid}, but must be (rows, columns).")
        rows, columns = (COUNT.check("A side of the grid", side) for side in self.grid)
        starts, lines, times, clocks = (
            as_numbers(getattr(self, name), name).ravel()
            for name in ("starts", "lines", "spike_times", "clocks")
        )
        counts = np.diff(starts)
        rising = len(starts) and starts[0] == 0 and (counts >= 0).all() and not (counts % 1).any()
        if not rising or starts[-1] != len(lines) or len(times) != len(lines):
            raise InputError("starts must rise from 0 to the number of spikes, each with a line and a time.")
        if (wrong := lines[~((lines >= 0) & (lines < width) & (lines == np.round(lines)))]).size:
            raise InputError(f"A spike is on line {wrong[0]:g}, but the lines are 0 to {width - 1}.")
        owners = np.repeat(np.arange(len(counts)), counts.astype(int))
        if len(np.unique(owners * width + lines.astype(int))) < len(lines):
            raise InputError("A line spikes twice in one volley, but may spike only once.")
        if not ((times >= 0) & (times <= LONGEST)).all() or not np.isfinite(clocks).all():
            raise InputError(f"spike_times must be from 0 to {LONGEST:g}, and clocks must be finite.")
        examples, over = divmod(len(counts), rows * columns)
        if over or len(clocks) not in (1, examples):
            raise InputError(f"The volleys must fill whole grids of {rows}x{columns}, each with one clock.")
        source = starts.astype(np.int64), lines.astype(np.int32), times.astype(np.float32), width
        vars(self).update(vars(assemble(source, (rows, columns), np.resize(clocks, examples))))

    @classmethod
    def from_times(cls, times: Any) -> "Volleys":
        """From ``times`` in ms, as (lines,), (volleys, lines) or (examples, rows, columns, lines).

        None, NaN and infinity all mean a silent line. Only the differences within an example matter.
        """
        dense = np.atleast_2d(as_numbers(times, "times"))
        maps = dense[:, None, None] if dense.ndim == 2 else dense
        if maps.ndim != 4 or 0 in maps.shape[1:]:
            raise InputError(
                f"The times have shape {dense.shape}, but must be (lines,), (volleys, lines) or "
                "(examples, rows, columns, lines)."
            )
        maps = np.where(np.isfinite(maps), maps, np.inf)
        clocks = np.nan_to_num(maps.min(axis=(1, 2, 3)), posinf=0)
        if (maps[maps < np.inf] > LONGEST).any() or (clocks < -LONGEST).any():
            raise InputError(f"A spike time is beyond {LONGEST:g} ms. Use infinity or None for silence.")
        return from_local(maps - clocks[:, None, None, None], clocks)

    @classmethod
    def from_values(cls, values: Any, neuron: Neuron = SLIDES) -> "Volleys":
        """From ``values`` of 0 to the ``neuron``'s ``w_max``. Value 0 is a late spike; None or NaN is silence."""
        require("neuron", neuron, Neuron, "a Neuron")
        dense = as_numbers(values, "values")
        if (wrong := dense[(dense < 0) | (dense > neuron.w_max)]).size:
            raise InputError(
                f"A value is {wrong[0]:g}, but values must be from 0 to w_max = {neuron.w_max:g}."
            )
        return cls.from_times(neuron.gamma * (neuron.w_max - dense))

    @classmethod
    def stack(cls, trains: Sequence["Volleys"]) -> "Volleys":
        """One of the ``trains`` after another."""
        require("trains", trains, Sequence, "a list of Volleys")
        if len(shapes := {check_volleys(train).shape for train in trains}) != 1:
            raise InputError(
                f"The trains have the (rows, columns, lines) {sorted(shapes)}, but must share one."
            )
        if len(trains) == 1:
            return trains[0]
        starts = np.concatenate([[0], *(train.counts for train in trains)]).cumsum()
        lines, times, clocks = (
            np.concatenate([getattr(train, name) for train in trains])
            for name in ("lines", "spike_times", "clocks")
        )
        return assemble((starts, lines, times, trains[0].width), trains[0].grid, clocks)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: Any) -> "Volleys":
        """The volleys at an index, a slice or a mask. Each becomes an example of its own."""
        chosen = np.arange(len(self))[index].ravel()
        counts = self.counts[chosen]
        starts = np.concatenate([[0], counts.cumsum()])
        spikes = np.repeat(self.starts[chosen] - starts[:-1], counts) + np.arange(starts[-1])
        source = starts, self.lines[spikes], self.spike_times[spikes], self.width
        return assemble(source, (1, 1), self._clock_of_each[chosen])

    def __repr__(self) -> str:
        if len(self) > 10 or self.width > 64:
            return f"{len(self):,} volleys on {self.width:,} lines, with {len(self.lines):,} spikes"
        return "\n".join(f"<{', '.join(map(_shown, row))}>" for row in self.times)

    @property
    def shape(self) -> tuple[int, int, int]:
        """One example's (rows, columns, lines)."""
        return *self.grid, self.width

    @property
    def source(self) -> Source:
        """The arrays as the kernels take them."""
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
        """(volleys, lines) in global time, with infinity on a silent line."""
        return local_times(self) + self._clock_of_each[:, None]

    @property
    def maps(self) -> np.ndarray:
        """The ``times`` as (examples, rows, columns, lines), which ``from_times`` takes back."""
        return self.times.reshape(-1, *self.shape)

    @property
    def origins(self) -> np.ndarray:
        """The time of each volley's first spike, which normalising subtracts; infinity if it is silent."""
        firsts = np.full(len(self), np.inf, np.float32)
        np.minimum.at(firsts, self.owners, self.spike_times)
        return firsts + self._clock_of_each

    @property
    def _clock_of_each(self) -> np.ndarray:
        return self.clocks.repeat(self.grid[0] * self.grid[1])

    def values(self, neuron: Neuron = SLIDES) -> np.ndarray:
        """(volleys, lines), with NaN on a silent line. Normalise first for what a column sees."""
        require("neuron", neuron, Neuron, "a Neuron")
        times = self.times
        return np.where(times < np.inf, neuron.w_max - times / neuron.gamma, np.nan)

    def normalised(self, neuron: Neuron = SLIDES) -> "Volleys":
        """In local time: each first spike is at 0, and any later than the ``neuron``'s ``t_max`` is dropped."""
        require("neuron", neuron, Neuron, "a Neuron")
        return gather(self, alone(self.grid), neuron.t_max)


def merge(*bundles: Volleys) -> Volleys:
    """The ``bundles``' lines side by side, in global time. ``normalised`` then gives a column's local time.

    >>> vl.temporal.merge(vl.Volleys.from_times([9, None]), vl.Volleys.from_times([None, 10]))
    <9, -, -, 10>
    """
    if len(sizes := {(len(check_volleys(bundle)), bundle.grid) for bundle in bundles}) != 1:
        raise InputError(f"The bundles have the (volleys, grid) {sorted(sizes)}, but must share one.")
    return Volleys.from_times(np.concatenate([bundle.maps for bundle in bundles], axis=3))


def check_volleys(given: Any, name: str = "The input") -> Volleys:
    require(name, given, Volleys, "Volleys. Make them with Volleys.from_times or temporal.encode")
    return given


def as_numbers(given: Any, name: str) -> np.ndarray:
    """As an array of floats, with NaN for None."""
    try:
        return np.asarray(given, float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"The {name} must be equal rows of numbers: {error}") from None


def _shown(time: float) -> str:
    if time == np.inf:
        return "-"
    return f"{time:.4g}" if abs(time) < 100 else np.format_float_positional(time, 2, trim="-")


def room(count: int, spikes: int, width: int) -> Source:
    """Space for a kernel to fill with ``count`` volleys."""
    return np.zeros(count + 1, np.int64), np.empty(spikes, np.int32), np.empty(spikes, np.float32), width


def assemble(source: Source, grid: Pair = (1, 1), clocks: np.ndarray | None = None) -> Volleys:
    """Volleys from a kernel's output, with no copy and no check."""
    starts, lines, times, width = source
    if clocks is None:
        clocks = np.zeros((len(starts) - 1) // (grid[0] * grid[1]))
    arrays = {
        "starts": starts,
        "lines": lines[: starts[-1]],
        "spike_times": times[: starts[-1]],
        "clocks": clocks,
    }
    for array in arrays.values():
        array.flags.writeable = False
    volleys = object.__new__(Volleys)
    vars(volleys).update(arrays, width=width, grid=grid)
    return volleys


def local_times(volleys: Volleys) -> np.ndarray:
    """(volleys, lines) as they are stored: float32, from each example's clock."""
    dense = np.full((len(volleys), volleys.width), np.inf, np.float32)
    dense[volleys.owners, volleys.lines] = volleys.spike_times
    return dense


def from_local(maps: np.ndarray, clocks: np.ndarray | None = None) -> Volleys:
    """From (examples, rows, columns, lines) of times that count from the ``clocks``."""
    dense = maps.reshape(-1, maps.shape[3])
    spiking = np.isfinite(dense)
    starts = np.concatenate([[0], spiking.sum(axis=1).cumsum()])
    source = starts, spiking.nonzero()[1].astype(np.int32), dense[spiking].astype(np.float32), maps.shape[3]
    return assemble(source, maps.shape[1:3], clocks)


def gather(volleys: Volleys, fields: Fields, t_max: float) -> Volleys:
    """What each field's column sees: its volleys side by side, normalised."""
    count, size = fields.cells.shape
    width = COUNT.check("The number of lines in a field", size * volleys.width)
    spikes = volleys.counts.reshape(-1, fields.among).sum(axis=0)[fields.cells].sum()
    count *= len(volleys) // fields.among
    out, ends = room(count, spikes + LANES, width), np.empty((2, count), np.float32)
    kernels.merge(volleys.source, fields.among, fields.cells, t_max, 0, count, *out[:3], *ends)
    return assemble(out, fields.grid)


def pool(volleys: Volleys, fields: Fields) -> Volleys:
    """Each line's first spike within each field."""
    count = len(volleys) // fields.among * len(fields.cells)
    out = room(count, count * volleys.width + 1, volleys.width)
    _pool(volleys.source, fields.among, fields.cells, np.full(volleys.width, np.inf, np.float32), out)
    return assemble(out, fields.grid, volleys.clocks)


def inhibit(volleys: Volleys, wta: WTA) -> Volleys:
    out = room(len(check_volleys(volleys)), len(volleys.lines), volleys.width)
    row = np.empty(-(-volleys.width // LANES) * LANES, np.float32)
    kernels.inhibit(volleys.source, wta.window, wta.k or volleys.width, row, out)
    return assemble(out, volleys.grid, volleys.clocks)


@kernel
def _pool(source: Source, cells: int, fields: np.ndarray, first: np.ndarray, out: Source) -> None:
    starts, lines, times, _ = source
    out_starts, out_lines, out_times, _ = out
    for index in range(len(out_starts) - 1):
        end = out_starts[index]
        for place in range(fields.shape[1]):
            cell = index // len(fields) * cells + fields[index % len(fields), place]
            for spike in range(np.uint64(starts[cell]), np.uint64(starts[cell + 1])):
                line = np.uint32(lines[spike])
                out_lines[end] = line
                end += first[line] == np.inf  # A line is kept only when it is new.
                first[line] = min(first[line], times[spike])
        for kept in range(out_starts[index], end):
            out_times[kept], first[out_lines[kept]] = first[out_lines[kept]], np.inf
        out_starts[index + 1] = end

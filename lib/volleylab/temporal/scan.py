"""Two layers that turn a series of any length into one volley: dilated columns, and neurons that pool them.

A bank slides a field of `size` cells along the series. The cells are `dilation` samples apart, and each is the
mean time of that many samples, so a wide field sees the coarse course of the series. Beyond either end the series
rests at its mean. As a column's input is normalised by a shift, a field is normalised by a stretch:

    offsets = HALF * cells / (|cells| + floor)

Each cell then spikes on two lines, at HALF + offset and HALF - offset. A neuron is a ramp that listens to one line
of each pair, with slopes that sum to 1, and that crosses its threshold only after all have spiked. So, but for a
fixed delay, it fires at exactly

    HALF + pattern . offsets

where the pattern holds its slopes, with a minus sign for the second line. A bank has 16 columns of 8 neurons. Three
pooling neurons listen to each neuron over all the places of the field:

    first    passes its earliest spike
    early    counts its spikes that come before its deadline
    wins     counts its spikes that survive t-WTA in its column, with a window of 0

A counter is a step neuron whose potential a clock then raises steadily, so the more it counted, the earlier it
fires: at SPAN * (1 - count / places).
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..errors import InputError
from ..parallel import each, kernel
from ..params import Frozen, Param, Settings, param, require
from ..simd import LANES, aligned, fma, load, minimum, splat, store, where
from .chain import Examples
from .column import BITS
from .kernels import Source
from .settings import Neuron
from .volleys import Volleys, assemble, check_volleys

SPAN = 24.0  # Each layer's spikes fall within so many ms.
HALF = np.float32(SPAN / 2)
NEURONS = 8 * LANES  # In a bank. Neuron n is in column n % LANES.
POOLS = ("first", "early", "wins")
VIEWS = ("shape", "slope", "level")
SLOPE, LEVEL = VIEWS.index("slope"), VIEWS.index("level")
MOST_BANDS = 64  # With more channels than this, neighbours are summed.
WIDEST = 50_000_000  # Samples that a field may cover.
PLACES_PER_CELL = 4  # A wide field changes slowly, so it moves in steps of a quarter of its dilation.
SAMPLED = 32  # Examples that set the floors and deadlines.
Field = tuple[int, int, int, np.ndarray]  # The view's number, the dilation, the size and the bands.


@dataclass(frozen=True)
class Scan(Settings):
    """A unit for series: ``banks`` of small columns slide along a row of volleys, and their spikes are pooled.

    The output is one volley of fixed width for a series of any length. The columns' weights are random. Each
    neuron's deadline is the time at which it fired on a random stretch of the training series; labels play no part.

    >>> from volleylab.temporal import Delta, Design, Excite, Samples, Scan
    >>> waves = np.sin(np.arange(40) * np.array([[0.3], [0.9]] * 5) + np.arange(10)[:, None])
    >>> data = vl.Dataset(waves, ["slow", "fast"] * 5, layout="series")
    >>> answer = vl.temporal.preset("quick", data).units[-1]
    >>> vl.temporal.fit(data, Design([Scan(banks=6), answer], Samples())).shapes
    [(1, 40, 1), (3, 6, 128), (1, 1, 2)]
    """

    banks: int = param(
        24, "banks of 128 neurons, each with its own dilation", low=1, high=256, slider=(6, 48, 3)
    )
    size: int = param(9, "cells in a field, on each of its channels", low=2, high=64, slider=(5, 13, 2))
    extent: float = param(
        0.8, "the widest field's share of a series of mean length", low=0, high=4, slider=(0.2, 1.5, 0.1)
    )
    channels: int = param(8, "most channels that one bank sees", low=1, high=MOST_BANDS, slider=(1, 12, 1))
    softness: float = param(
        0.3, "contrast, as a share of the usual, under which a field is no longer stretched", low=0.001, high=100,
        slider=(0.05, 2, 0.05),
    )  # fmt: skip

    reads = ()  # None of the design's training settings.

    def fit(self, examples: Examples) -> "Scanner":
        """Lay out the banks for these ``examples``, with dilations in even steps of ratio."""
        require("examples", examples, Examples, "the Examples that training gives")
        rng, t_max = examples.rng, examples.chain.t_max
        volleys = examples.volleys(np.resize(rng.permutation(len(examples)), SAMPLED))
        series, lengths = _series(volleys, t_max)
        widest = max(1, self.extent * (lengths.mean() - 1) / (self.size - 1))
        bands, banks = series.shape[1], []
        turns: list[int] = []
        for number in range(self.banks):
            view, dilation = VIEWS[number % len(VIEWS)], int((widest + 1) ** ((number + 0.5) / self.banks))
            # Some banks hear few channels, so that a noisy one does not drown the rest in all of them.
            count = max(1, min(self.channels, bands) // 2 ** (number % 4))
            if len(turns) < count:  # Every band has its turn before any has another.
                turns += [band for band in rng.permutation(bands).tolist() if band not in turns]
            chosen, turns = tuple(turns[:count]), turns[count:]
            banks.append(self._bank(series, lengths, view, dilation, chosen, rng))
        return Scanner(tuple(banks), volleys.width, t_max)

    def _bank(
        self,
        series: np.ndarray,
        lengths: np.ndarray,
        view: str,
        dilation: int,
        bands: tuple[int, ...],
        rng: Any,
    ) -> "Bank":
        patterns = rng.normal(size=(len(bands), self.size, NEURONS))
        if view != "level":
            patterns -= patterns.mean(axis=1, keepdims=True)
        patterns = patterns.reshape(-1, NEURONS) / np.abs(patterns).sum(axis=(0, 1))
        field = VIEWS.index(view), dilation, self.size, np.array(bands)
        cells = _sample(series, lengths, field, rng.integers(SAMPLED, size=NEURONS), rng.random(NEURONS))
        contrasts = np.linalg.norm(cells, axis=0)
        floor = max(self.softness * math.sqrt(np.mean(contrasts**2)), 1e-6)
        deadlines = HALF + (patterns * HALF * cells / (contrasts + floor)).sum(axis=0)
        return Bank(view, dilation, bands, floor, patterns, deadlines)


@dataclass(frozen=True, eq=False)
class Bank(Frozen):
    """The 128 neurons of a ``Scanner`` that share one field, whose cells are ``dilation`` samples apart.

    The ``view`` is "level" for the values themselves, "shape" for the values less the field's mean, or "slope" for
    the same of their steps. The field covers the channels ``bands``, and ``floor`` limits how far it is stretched.
    ``patterns`` (cells, 128) holds each neuron's signed slopes, and ``deadlines`` (128,) its deadline in ms.

    >>> vl.temporal.Bank("level", 2, (0,), 0.1, np.full((4, 128), 0.25), np.full(128, 12)).size
    4
    """

    view: str
    dilation: int
    bands: tuple[int, ...]
    floor: float
    patterns: np.ndarray
    deadlines: np.ndarray

    def __post_init__(self) -> None:
        patterns, deadlines = np.asarray(self.patterns, np.float32), np.asarray(self.deadlines, np.float32)
        Param("", "", str, choices=VIEWS).check("view", self.view)
        Param(1.0, "", float, low=1e-9).check("floor", self.floor)
        for band in self.bands or [None]:
            Param(0, "", int, low=0, high=MOST_BANDS - 1).check("A band", band)
        shaped = patterns.shape[1:] == deadlines.shape == (NEURONS,) and len(patterns) % len(self.bands) == 0
        if not shaped or not np.allclose(np.abs(patterns).sum(axis=0), 1):
            raise InputError(f"A bank needs {NEURONS} deadlines, and as many patterns whose sizes sum to 1.")
        vars(self).update(patterns=patterns, deadlines=deadlines)
        Param(1, "", int, low=1, high=WIDEST // self.size).check("dilation", self.dilation)
        super().__post_init__()

    @property
    def size(self) -> int:
        """The cells of the field on each band."""
        return len(self.patterns) // len(self.bands)

    @property
    def field(self) -> Field:
        """The field as the kernels take it."""
        return VIEWS.index(self.view), self.dilation, self.size, np.array(self.bands)

    def with_bits(self, bits: int) -> "Bank":
        """With each neuron's slopes rounded to ``2 ** bits`` levels from 0 to its steepest."""
        steps = 2 ** BITS.check("bits", bits) - 1
        levels = np.round(steps * self.patterns / np.abs(self.patterns).max(axis=0))
        return self.replace(patterns=levels / np.abs(levels).sum(axis=0))


@dataclass(frozen=True, eq=False)
class Scanner(Frozen):
    """A trained ``Scan``: its ``banks``, for a row of volleys on ``width`` lines that spike from 0 to ``t_max``.

    Its output is a grid with a row for each kind of pooling neuron (first, early, wins), a column for each bank,
    and 128 lines, all of which spike.

    >>> bank = vl.temporal.Bank("level", 1, (0,), 0.1, np.full((2, 128), 0.5), np.full(128, 12))
    >>> vl.temporal.Scanner((bank,), 1, 24)(vl.Volleys.from_times([[[[3], [5], [20]]]])).shape
    (3, 1, 128)
    """

    banks: tuple[Bank, ...]
    width: int
    t_max: float

    def __post_init__(self) -> None:
        Neuron.params()["t_max"].check("t_max", self.t_max)
        bands = {band for bank in self.banks for band in bank.bands}
        if not bands or not bands <= set(range(min(self.width, MOST_BANDS))):
            raise InputError(f"A scanner needs banks whose bands lie among its {self.width} lines.")

    @property
    def synapses(self) -> int:
        """The stored weights."""
        return sum(bank.patterns.size for bank in self.banks)

    def with_bits(self, bits: int) -> "Scanner":
        return self.replace(banks=tuple(bank.with_bits(bits) for bank in self.banks))

    def work(self, volleys: Volleys) -> tuple[int, int, int]:
        """The spikes fired, the spikes inhibited and the synaptic events, taking one winner in each column."""
        lengths, fired, lost, events = _series(check_volleys(volleys), self.t_max)[1], 0, 0, 0
        for bank in self.banks:
            places = int(((lengths - 1) // max(1, bank.dilation // PLACES_PER_CELL) + 1).sum())
            fired += NEURONS * (places + len(POOLS) * len(lengths))
            lost += (NEURONS - LANES) * places
            events += places * (int(np.count_nonzero(bank.patterns)) + 2 * NEURONS + LANES)
        return fired, lost, events

    def __call__(self, volleys: Volleys) -> Volleys:
        if check_volleys(volleys).width != self.width:
            raise InputError(f"The volleys have {volleys.width} lines, but the scan has {self.width}.")
        series, lengths = _series(volleys, self.t_max)
        times = np.stack(each(partial(_pooled, series, lengths), self.banks), axis=2)
        starts = np.arange(0, times.size + 1, NEURONS)
        lines = np.tile(np.arange(NEURONS, dtype=np.int32), len(starts) - 1)
        # The fields' spikes, the columns' and the pooling neurons' each wait for all of those before them.
        clocks = np.full(len(series), self.t_max + 2 * SPAN)
        return assemble((starts, lines, times.ravel(), NEURONS), (len(POOLS), len(self.banks)), clocks)


def _series(volleys: Volleys, t_max: float) -> tuple[np.ndarray, np.ndarray]:
    """(N, bands, time) of how late each spike is beside the middle of ``t_max``, and each series' length."""
    rows, columns, width = volleys.shape
    if rows != 1:
        raise InputError(f"A scan needs series, which are one row of volleys, but the input has {rows} rows.")
    series = np.zeros((len(volleys.clocks), min(width, MOST_BANDS), columns), np.float32)
    lengths = np.ones(len(series), np.int64)
    _unpack(volleys.source, volleys.clocks, float(t_max), series, lengths)
    return series, lengths


def _pooled(series: np.ndarray, lengths: np.ndarray, bank: Bank) -> np.ndarray:
    """(N, pools, neurons): when the pooling neurons of one bank fire."""
    return _scan(series, lengths, bank.field, np.float32(bank.floor), bank.patterns, bank.deadlines)


@kernel
def _unpack(
    source: Source, clocks: np.ndarray, t_max: float, series: np.ndarray, lengths: np.ndarray
) -> None:
    """A series ends with its last spike. Within it, a silent line keeps the time that it had before."""
    starts, lines, times, width = source
    count, bands, columns = series.shape
    band_of = np.arange(width) * bands // width
    for example in range(count):
        held = np.zeros(width)
        for column in range(columns):
            volley = example * columns + column
            for spike in range(starts[volley], starts[volley + 1]):
                time = clocks[example] + times[spike]
                if time <= t_max:
                    held[lines[spike]], lengths[example] = time - t_max / 2, column + 1
            for line in range(width):
                series[example, band_of[line], column] += held[line]


@kernel(fastmath={"contract"})
def _cells(series: np.ndarray, length: int, field: Field) -> np.ndarray:
    """(cells, places): a field's cells at each of its places along one series."""
    view, dilation, size, bands = field
    stride = max(1, dilation // PLACES_PER_CELL)
    cells = np.empty((len(bands) * size, (length - 1) // stride + 1), np.float32)
    before, places = size * dilation // 2, cells.shape[1]
    for number, band in enumerate(bands):
        # The sum of a stretch of samples is the difference of two running sums. Steps sum to the series itself.
        sums, samples = np.zeros(length + size * dilation), series[band]
        running = 0.0
        for at in range(length):
            running = np.float64(samples[at]) - samples[0] if view == SLOPE else running + samples[at]
            sums[before + 1 + at] = running
        sums[before + 1 + length :] = running
        averages = ((sums[dilation:] - sums[:-dilation]) * (1 / dilation)).astype(np.float32)
        own = cells[number * size : (number + 1) * size]
        for cell in range(size):
            start = cell * dilation + (length - 1) % stride // 2
            row, source = own[cell], averages[start:]
            if stride == 1:  # A plain copy takes vector instructions.
                for place in range(places):
                    row[place] = source[place]
            else:
                for place in range(places):
                    row[place] = source[np.uint64(place * stride)]
        if view != LEVEL:
            _centre(own)
    return cells


@kernel
def _centre(cells: np.ndarray) -> None:
    size, places = cells.shape
    # The sum is exact in double precision, so a flat field becomes exactly 0, and its neurons tie.
    sums = np.zeros(places)
    for cell in range(size):
        for place in range(places):
            sums[place] += cells[cell, place]
    means = (sums * (1 / size)).astype(np.float32)
    for cell in range(size):
        for place in range(places):
            cells[cell, place] -= means[place]


@kernel
def _stretch(cells: np.ndarray, floor: float) -> None:
    count, places = cells.shape
    factors = np.zeros(places, np.float32)
    for cell in range(count):
        for place in range(places):
            factors[place] += cells[cell, place] * cells[cell, place]
    for place in range(places):
        factors[place] = HALF / (np.sqrt(factors[place]) + floor)
    for cell in range(count):
        for place in range(places):
            cells[cell, place] *= factors[place]


@kernel
def _sample(
    series: np.ndarray, lengths: np.ndarray, field: Field, examples: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """(cells, picks): the field on each of ``examples``, at its share of the way along."""
    picked = np.empty((field[2] * len(field[3]), len(examples)))
    for example in range(len(series)):
        cells = _cells(series[example], lengths[example], field)
        for pick in range(len(examples)):
            if examples[pick] == example:
                for cell in range(len(cells)):
                    picked[cell, pick] = cells[cell, int(shares[pick] * cells.shape[1])]
    return picked


@kernel(forceinline=True)
def _add_cell(times: Any, patterns: np.ndarray, at: int, offset: float) -> Any:
    """Four vectors of firing times, with one more cell's part in them."""
    return (
        fma(load(patterns, at), offset, times[0]),
        fma(load(patterns, at + LANES), offset, times[1]),
        fma(load(patterns, at + 2 * LANES), offset, times[2]),
        fma(load(patterns, at + 3 * LANES), offset, times[3]),
    )


@kernel(forceinline=True)
def _earliest(times: Any) -> Any:
    return minimum(minimum(times[0], times[1]), minimum(times[2], times[3]))


@kernel
def _scan(series: np.ndarray, lengths: np.ndarray, field: Field, floor: float, patterns: np.ndarray,
          deadlines: np.ndarray) -> np.ndarray:  # fmt: skip
    """Each lane is a column, and its eight neurons are eight vectors, so inhibition needs no shuffle."""
    out = np.empty((len(series), len(POOLS), NEURONS), np.float32)
    weights, pools = aligned(patterns.size, np.float32), aligned(len(POOLS) * NEURONS, np.float32)
    for at, weight in enumerate(patterns.ravel()):
        weights[at] = weight
    for example in range(len(series)):
        offsets = _cells(series[example], lengths[example], field)
        _stretch(offsets, floor)
        pools[:NEURONS], pools[NEURONS:] = SPAN, 0
        for place in range(offsets.shape[1]):
            lower = upper = splat(HALF), splat(HALF), splat(HALF), splat(HALF)
            for cell in range(len(offsets)):
                lower = _add_cell(lower, weights, cell * NEURONS, offsets[cell, place])
                upper = _add_cell(upper, weights, cell * NEURONS + 4 * LANES, offsets[cell, place])
            winner = minimum(_earliest(lower), _earliest(upper))
            for vector, time in enumerate(lower + upper):
                at = vector * LANES
                early, wins = load(pools, NEURONS + at), load(pools, 2 * NEURONS + at)
                store(pools, at, minimum(load(pools, at), time))
                store(pools, NEURONS + at, where(time < load(deadlines, at), early + 1, early))
                store(pools, 2 * NEURONS + at, where(time == winner, wins + 1, wins))
        places = np.float32(offsets.shape[1])
        for neuron in range(NEURONS):
            out[example, 0, neuron] = max(pools[neuron], 0)
            out[example, 1, neuron] = 2 * HALF * (places - pools[NEURONS + neuron]) / places
            out[example, 2, neuron] = 2 * HALF * (places - pools[2 * NEURONS + neuron]) / places
    return out

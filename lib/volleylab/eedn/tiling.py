"""How to cut each layer into tiles: rectangles of output locations that share one core's axons.

A feature needs two neuron copies for each tile that reads it, so a layer's tiling sets what the layer before
it costs. The search therefore runs from the last layer to the first, keeping the few best choices so far.
Every group of a layer is cut alike, so the result depends on neither weights nor permutations.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .chip import AXONS, NEURONS
from .settings import Layer

BEAM = 6


class Demand(NamedTuple):
    """Each feature at (y, x) must reach ``copies * rows[y] * columns[x]`` axons."""

    copies: int
    rows: np.ndarray
    columns: np.ndarray

    @property
    def by_location(self) -> np.ndarray:
        return self.copies * np.outer(self.rows, self.columns)

    @property
    def total(self) -> int:
        return self.copies * int(self.rows.sum()) * int(self.columns.sum())


class Cut(NamedTuple):
    """Rows, or columns, cut into bands."""

    bands: list[np.ndarray]  # the outputs of each band
    reads: np.ndarray  # bool (bands, inputs)
    kinds: np.ndarray  # (5, kinds of band): outputs, inputs, total and largest demand, and how many such


class Tiling(NamedTuple):
    """A layer's tiles, and the demand that they must meet."""

    rows: Cut
    columns: Cut
    serves: Demand

    @property
    def demand(self) -> Demand:
        """What these tiles ask of the layer before."""
        return Demand(2, self.rows.reads.sum(0), self.columns.reads.sum(0))


def taps(layer: Layer, outputs: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """The kernel position at which each output row reads each input row, or -1, (outputs, inputs)."""
    offset = inputs - (outputs[:, None] * layer.stride - layer.padding)
    return np.where((offset >= 0) & (offset < layer.kernel), offset, -1)


def _bands(layer: Layer, live: list[int], size: int, span: int, most: int) -> Iterator[list[int]]:
    """Runs of at most ``most`` outputs that read at most ``span`` inputs. Padding takes no axon."""
    band: list[int] = []
    for output in live:
        start = max((band[0] if band else output) * layer.stride - layer.padding, 0)
        end = min(output * layer.stride - layer.padding + layer.kernel, size)
        if band and (len(band) == most or end - start > span):
            yield band
            band = []
        band.append(output)
    yield band


def _cuts(layer: Layer, demand: np.ndarray, size: int, room: int) -> list[Cut]:
    """The cuts worth trying along an axis of ``size`` inputs, for a core with ``room`` input locations."""
    live = np.flatnonzero(demand).tolist()
    windows = taps(layer, np.arange(len(demand)), np.arange(size)) >= 0
    found = {}
    # Windows that do not overlap have no axons to share, and packing joins them anyway.
    for count in range(1, len(live) + 1 if layer.kernel > layer.stride else 2):
        span = (count - 1) * layer.stride + layer.kernel
        if count > 1 and min(span - 2 * layer.padding, size) * min(layer.kernel, size) > room:
            break
        for most in (count, len(live)) if layer.kernel > layer.stride else (count,):
            bands = list(_bands(layer, live, size, span, most))
            found[tuple(map(len, bands))] = bands
    cuts = []
    for lengths, bands in found.items():
        starts = np.cumsum((0, *lengths[:-1]))
        reads = np.logical_or.reduceat(windows[live], starts)
        wanted = [ufunc.reduceat(demand[live], starts) for ufunc in (np.add, np.maximum)]
        kinds = Counter(zip(lengths, reads.sum(1), *wanted, strict=True))
        cuts.append(Cut(list(map(np.array, bands)), reads, np.array([(*k, n) for k, n in kinds.items()]).T))
    return cuts


def _choices(layer: Layer, shape: Sequence[int], demand: Demand) -> Iterator[tuple[float, Tiling]]:
    """Every tiling that fits, with an estimate of its cores, splitters included."""
    height, width, features = shape
    depth, filters = features // layer.groups, layer.features // layer.groups
    room = AXONS // (2 * depth)
    for rows, columns in itertools.product(
        _cuts(layer, demand.rows, height, room), _cuts(layer, demand.columns, width, room)
    ):
        locations, inputs, total, largest, count = rows.kinds[:, :, None] * columns.kinds[:, None, :]
        if inputs.max() > room or filters * locations.max() > NEURONS:
            continue
        neurons = filters * demand.copies * total
        excess = np.maximum(neurons - NEURONS, 0)
        relayed = excess + excess / np.maximum(demand.copies * largest - 1, 1)
        cores = 1 / np.clip(NEURONS // neurons, 1, room // inputs) + relayed / NEURONS
        yield layer.groups * float((cores * count).sum()), Tiling(rows, columns, demand)


def tile(layers: Sequence[Layer], shapes: Sequence[Sequence[int]]) -> list[Tiling]:
    """A tiling for each on-chip layer. ``shapes`` are (H, W, F) of the chip's input and of each layer."""
    votes = Demand(1, np.ones(shapes[-1][0], int), np.ones(shapes[-1][1], int))
    beam: list[tuple[float, Demand, list[Tiling]]] = [(0.0, votes, [])]
    for layer, shape in zip(layers[::-1], shapes[-2::-1], strict=True):
        grown = [
            (cores + more, tiling.demand, [tiling, *later])
            for cores, demand, later in beam
            for more, tiling in _choices(layer, shape, demand)
        ]
        front: list[tuple[float, Demand, list[Tiling]]] = []
        for choice in sorted(grown, key=lambda choice: (choice[0], choice[1].total)):
            if not front or choice[1].total < front[-1][1].total:
                front.append(choice)
        # At the input, the second term is just what the splitters will cost.
        beam = sorted(front, key=lambda choice: choice[0] + choice[1].total * shape[2] / NEURONS)[:BEAM]
    return beam[0][2]

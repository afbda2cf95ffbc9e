"""Which core computes or relays what. This needs only the architecture, so it prices an untrained network.

A filter has at most 128 inputs, so at most 128 tiles read a feature. Its 256 copies or fewer fit one
splitter, and no feature needs a tree of them.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from .architecture import as_layers, check, layer_name
from .chip import AXONS, CHIP_CORES, MAX_CORES, NEURONS, REACH
from .settings import Layer
from .tiling import Tiling, tile


class Packing(NamedTuple):
    """Where each packed item begins. Axons and neurons are numbered through all the ``cores``."""

    cores: int
    axon: np.ndarray
    neuron: np.ndarray


class Tile(NamedTuple):
    """Locations that share axons, the same in every group."""

    rows: np.ndarray
    columns: np.ndarray
    input_rows: np.ndarray
    input_columns: np.ndarray
    direct: np.ndarray  # by (location, filter): copies made on the tile's own core
    relayed: np.ndarray  # and copies left to a splitter, which takes one more neuron to feed


class LayerPlan(NamedTuple):
    """One layer's cores. The transduction has splitters only."""

    tiles: list[Tile]
    compute: Packing  # by (tile, group)
    relayed: np.ndarray  # by (tile, group, location, filter); for the transduction, by (location, feature)
    splitters: Packing  # for each of those that is not 0

    @property
    def cores(self) -> int:
        return self.compute.cores + self.splitters.cores


def pack(axons: np.ndarray, neurons: np.ndarray) -> Packing:
    """First-fit decreasing. Items of one size keep their order, so neighbours in the image stay together."""
    sizes = np.stack([axons, neurons], 1)
    larger = np.maximum(axons, neurons)
    size_rank = (larger * (AXONS + 1) + axons) * (NEURONS + 1) + neurons
    order = np.argsort(-size_rank, kind="stable")
    runs_of_one_size = np.split(order, np.flatnonzero(np.diff(size_rank[order])) + 1) if len(order) else []
    starts = np.zeros_like(sizes)
    used = np.zeros((0, 2), int)  # Each core's axons and neurons so far.
    for items in runs_of_one_size:
        size = sizes[items[0]]
        # Enough empty cores to hold the whole run. Those that stay empty are dropped below.
        empty = math.ceil(len(items) / (NEURONS // size.max()))
        used = np.pad(used, ((0, empty), (0, 0)))
        capacity = ((NEURONS - used) // size).min(1)
        filled = np.minimum(capacity.cumsum(), len(items))
        taken = np.diff(filled, prepend=0)
        core = np.repeat(np.arange(len(used)), taken)
        place_in_core = np.arange(len(items)) - (filled - taken)[core]
        starts[items] = core[:, None] * NEURONS + used[core] + place_in_core[:, None] * size
        used += taken[:, None] * size
        used = used[used[:, 0] > 0]
    return Packing(len(used), *starts.T)


def _relayed(wanted: np.ndarray) -> np.ndarray:
    """The copies of each feature to leave to splitters: as few as make the rest fit one core."""
    excess = wanted.sum() - NEURONS
    saved = np.zeros_like(wanted)
    if excess > 0:
        order = np.argsort(-wanted, kind="stable")
        saved[order] = np.diff(np.minimum((wanted[order] - 1).cumsum(), excess), prepend=0)
    return saved + (saved > 0)


def _tiles(layer: Layer, tiling: Tiling) -> Iterator[Tile]:
    demand = tiling.serves.by_location
    sides = [
        list(zip(cut.bands, map(np.flatnonzero, cut.reads), strict=True))
        for cut in (tiling.rows, tiling.columns)
    ]
    for (rows, input_rows), (columns, input_columns) in itertools.product(*sides):
        wanted = demand[rows[:, None], columns].repeat(layer.features // layer.groups)
        relayed = _relayed(wanted)
        yield Tile(rows, columns, input_rows, input_columns, wanted - relayed, relayed)


def _plan(tiles: list[Tile], compute: Packing, relayed: np.ndarray) -> LayerPlan:
    copies = relayed[relayed > 0]
    return LayerPlan(tiles, compute, relayed, pack(np.ones_like(copies), copies))


def _compute_plan(layer: Layer, inputs: int, tiling: Tiling) -> LayerPlan:
    tiles = list(_tiles(layer, tiling))
    axons = [2 * len(t.input_rows) * len(t.input_columns) * inputs // layer.groups for t in tiles]
    neurons = [t.direct.sum() + np.count_nonzero(t.relayed) for t in tiles]
    compute = pack(np.repeat(axons, layer.groups), np.repeat(neurons, layer.groups))
    return _plan(tiles, compute, np.concatenate([np.tile(t.relayed, layer.groups) for t in tiles]))


def _check_size(layers: Sequence[Layer], cores: Sequence[int]) -> None:
    if sum(cores) > MAX_CORES:
        worst = int(np.argmax(cores))
        raise InputError(
            f"{layer_name(worst, layers[worst])} takes {cores[worst]:,} cores or more, and the network "
            f"{sum(cores):,}, but the limit is {MAX_CORES:,} ({(MAX_CORES + 1) // CHIP_CORES} chips), "
            f"because a spike travels at most {REACH} cores. Use larger strides or fewer features."
        )


def lay_out(layers: Any, shape: Sequence[int]) -> list[LayerPlan]:
    """The cores of each layer, transduction first, for images of ``shape`` (H, W, C)."""
    layers = as_layers(layers)
    shapes = check(layers, shape)
    tilings = tile(layers[1:], shapes)
    # Counting neuron copies refuses a huge network before any tile is made.
    demands = [tilings[0].demand, *(tiling.serves for tiling in tilings)]
    _check_size(
        layers, [d.total * layer.features // NEURONS for d, layer in zip(demands, layers, strict=True)]
    )
    nothing = np.zeros(0, int)
    plans = [_plan([], pack(nothing, nothing), tilings[0].demand.by_location.repeat(layers[0].features))]
    for before, layer, tiling in zip(layers, layers[1:], tilings, strict=False):
        plans.append(_compute_plan(layer, before.features, tiling))
    _check_size(layers, [plan.cores for plan in plans])
    return plans


def count_cores(layers: Any, shape: Sequence[int]) -> list[int]:
    """The cores that ``allocate`` gives each of these ``layers``, whatever their weights.

    ``shape`` is the images' (H, W, C). The first count is of the splitters that copy the input.

    >>> layers, _, shape = vl.eedn.preset("quick")
    >>> sum(vl.truenorth.count_cores(layers, shape))
    161
    """
    return [plan.cores for plan in lay_out(layers, shape)]

"""From a network to a chip: fill in the cores that ``layout`` chose, and wire them up.

Axons and neurons are numbered through all cores here, as ``core * 256 + index``.
"""

from typing import Any, NamedTuple

import numpy as np

from ..eedn.chip import AXONS, NEURONS
from ..eedn.layout import LayerPlan, Tile, lay_out
from ..eedn.layout import count_cores as count_cores
from ..eedn.network import Network, TernaryLayer
from ..eedn.tiling import taps
from ..params import require
from .chip import BUS, NOWHERE, TYPES, Chip
from .placement import cells, place

# Even axons have type 0 and odd axons type 1. A splitter's axons all have type 0.
PAIR = (1, -1, 0, 0)


class _Features(NamedTuple):
    """A layer's features, each at one location, in the order of ``LayerPlan.relayed``."""

    feature: np.ndarray  # numbered by (row, column, feature)
    neuron: np.ndarray  # the first of its copies
    direct: np.ndarray
    crossbar: np.ndarray
    leak: np.ndarray


class _Readers(NamedTuple):
    """The axons that each feature must reach."""

    feature: np.ndarray
    axon: np.ndarray


def _runs(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """``range(start, start + length)`` for each pair, joined."""
    return np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())


def _crossbar(layer: TernaryLayer, tile: Tile, first_axon: np.ndarray) -> np.ndarray:
    """The packed crossbar row of each (group, location, filter) of a tile."""
    groups, kernel = layer.layer.groups, layer.layer.kernel
    filters = layer.weights.reshape(groups, -1, *layer.weights.shape[1:])
    # A tap of -1 picks the row or column of zeros that is added here.
    padded = np.zeros((*filters.shape[:3], kernel + 1, kernel + 1), np.int8)
    padded[..., :-1, :-1] = filters
    down = taps(layer.layer, tile.rows, tile.input_rows)[:, None, :, None]
    across = taps(layer.layer, tile.columns, tile.input_columns)[None, :, None, :]
    weights = padded[..., down, across].transpose(0, 3, 4, 1, 5, 6, 2).reshape(groups, len(tile.direct), -1)
    bits = np.zeros((groups, len(tile.direct), AXONS), bool)
    for start in np.unique(first_axon % AXONS):
        chosen, end = first_axon % AXONS == start, start + 2 * weights.shape[2]
        bits[chosen, :, start:end:2] = weights[chosen] > 0
        bits[chosen, :, start + 1 : end : 2] = weights[chosen] < 0
    return np.packbits(bits, axis=2, bitorder="little").reshape(-1, AXONS // 8)


def _compile(layer: TernaryLayer, plan: LayerPlan, width: int, first_core: int) -> tuple[_Features, _Readers]:
    """What a layer's cores compute, and what they read from an input of this ``width``."""
    spec = layer.layer
    inputs = layer.permutation.reshape(spec.groups, 1, -1)
    outputs = np.arange(spec.features).reshape(spec.groups, 1, -1)
    axons, neurons = (starts.reshape(-1, spec.groups) + first_core * AXONS for starts in plan.compute[1:])
    computed, readers = [], []
    for tile, axon, neuron in zip(plan.tiles, axons, neurons, strict=True):
        locations = (tile.rows[:, None] * spec.locations(width) + tile.columns).reshape(-1, 1)
        feature = (locations * spec.features + outputs).ravel()
        own = tile.direct + (tile.relayed > 0)
        first = (neuron[:, None] + own.cumsum() - own).ravel()
        direct = np.tile(tile.direct, spec.groups)
        computed.append(
            (feature, first, direct, _crossbar(layer, tile, axon), layer.leaks[feature % spec.features])
        )
        locations = (tile.input_rows[:, None] * width + tile.input_columns).reshape(-1, 1)
        read = (locations * len(layer.permutation) + inputs).repeat(2)
        readers.append((read, (axon[:, None] + np.arange(len(read) // spec.groups)).ravel()))
    return (
        _Features(*map(np.concatenate, zip(*computed, strict=True))),
        _Readers(*map(np.concatenate, zip(*readers, strict=True))),
    )


class _Wiring:
    """The neurons of a chip under construction."""

    def __init__(self, cores: int) -> None:
        self.crossbar = np.zeros((cores * NEURONS, AXONS // 8), np.uint8)
        self.leak = np.zeros(cores * NEURONS, np.int16)
        self.target = np.full(cores * NEURONS, NOWHERE)
        self.delay = np.ones(cores * NEURONS, np.uint8)

    def program(self, computed: _Features, copies: np.ndarray) -> None:
        neurons = _runs(computed.neuron, copies)
        self.crossbar[neurons] = computed.crossbar.repeat(copies, axis=0)
        self.leak[neurons] = computed.leak.repeat(copies)

    def split(self, plan: LayerPlan, first_core: int, targets: np.ndarray) -> np.ndarray:
        """Set a plan's splitters to copy their axons to ``targets``. Returns those axons."""
        copies = plan.relayed[plan.relayed > 0]
        neurons = _runs(plan.splitters.neuron + first_core * NEURONS, copies)
        axon = plan.splitters.axon.repeat(copies) % AXONS
        self.crossbar[neurons, axon // 8] = 1 << (axon % 8)
        self.target[neurons] = targets
        return plan.splitters.axon + first_core * AXONS

    def connect(self, plan: LayerPlan, first_core: int, computed: _Features, readers: _Readers) -> None:
        """Send each copy of a hidden layer's features to its axon in the next layer."""
        relayed = plan.relayed > 0
        self.program(computed, computed.direct + relayed)
        first, axons = _by_feature(readers, computed.feature)
        direct = _runs(computed.neuron, computed.direct)
        self.target[direct] = axons[_runs(first, computed.direct)]
        # Direct copies wait for the tick that the others spend in a splitter.
        self.delay[direct] = 1 + relayed.any()
        self.target[(computed.neuron + computed.direct)[relayed]] = self.split(
            plan, first_core + plan.compute.cores, axons[_runs(first + computed.direct, plan.relayed)]
        )


def _by_feature(readers: _Readers, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each feature's axons start in a list of them all, and that list."""
    order = np.argsort(readers.feature, kind="stable")
    return np.searchsorted(readers.feature[order], features), readers.axon[order]


def _addresses(axons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (axons // AXONS).astype(np.int32), np.where(axons < 0, 0, axons % AXONS).astype(np.int32)


def wire(network: Network) -> Chip:
    """Configure the cores, and leave them on the grid layer by layer in row order."""
    plans, shapes = lay_out(network.architecture, network.input_shape), network.shapes
    starts = np.cumsum([0, *(plan.cores for plan in plans)])
    cores = int(starts[-1])
    wiring = _Wiring(cores)

    computed, readers = _compile(network.layers[-1], plans[-1], shapes[-2][1], starts[-2])
    classes = np.tile(network.feature_classes, shapes[-1][0] * shapes[-1][1])
    voting = classes[computed.feature] >= 0
    wiring.program(computed, voting.astype(int))
    voters, outputs = computed.neuron[voting], (np.cumsum(classes >= 0) - 1)[computed.feature[voting]]
    for index in range(len(plans) - 2, 0, -1):
        computed, earlier = _compile(
            network.layers[index - 1], plans[index], shapes[index - 1][1], starts[index]
        )
        wiring.connect(plans[index], starts[index], computed, readers)
        readers = earlier

    # Each input enters once. Taking them in the first layer's order keeps a group's inputs on one splitter.
    height, width, features = shapes[0]
    inputs = (np.arange(height * width)[:, None] * features + network.layers[0].permutation).ravel()
    first, axons = _by_feature(readers, inputs)
    entry = np.full(len(inputs), NOWHERE)
    entry[inputs[plans[0].relayed > 0]] = wiring.split(plans[0], 0, axons[_runs(first, plans[0].relayed)])

    target_core, target_axon = _addresses(wiring.target)
    target_core[voters], target_axon[voters] = BUS, outputs
    input_core, input_axon = _addresses(entry)
    ranks = np.array([(plan.compute.cores, plan.splitters.cores) for plan in plans]).ravel()
    rank = np.arange(len(ranks), dtype=np.int32).repeat(ranks)
    splitter = rank % 2 == 1
    return Chip(
        axon_types=(np.arange(AXONS) % 2 * ~splitter[:, None]).astype(np.uint8),
        crossbar=wiring.crossbar.reshape(cores, NEURONS, -1),
        weights=np.tile(np.array(PAIR, np.int16), cores * NEURONS).reshape(cores, NEURONS, TYPES),
        leak=wiring.leak.reshape(cores, NEURONS),
        target_core=target_core.reshape(cores, NEURONS),
        target_axon=target_axon.reshape(cores, NEURONS),
        delay=wiring.delay.reshape(cores, NEURONS),
        position=cells(cores),
        layer=rank // 2,
        splitter=splitter,
        stage=(np.cumsum(ranks > 0, dtype=np.int32) - 1)[rank],
        input_core=input_core,
        input_axon=input_axon,
        output_class=classes[classes >= 0].astype(np.int32),
        latency=int(np.count_nonzero(ranks)),
    )


def require_eedn(model: Any) -> None:
    require("The model", model, Network, "an eedn.Network: only an Eedn network maps onto TrueNorth cores")


def allocate(network: Network, data: Any = None, seed: int = 0) -> Chip:
    """Map an Eedn network onto placed cores, and return the ``Chip``.

    Parameters
    ----------
    network : eedn.Network
    data : Dataset or array of examples
        If given, the placement favours the wires that its first hundred images use most.
    seed : int
        Seed of the placement.

    >>> network = vl.eedn.Network.random([(4, 3), (20, 2, 2)], shape=(8, 8, 1))
    >>> vl.truenorth.allocate(network)
    Chip(cores=4, chips=1, latency=2)
    """
    require_eedn(network)
    spikes = None if data is None else network.transduce(data[:100])
    return place(wire(network), spikes, seed)

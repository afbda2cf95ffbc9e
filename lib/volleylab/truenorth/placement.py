"""Put cores on the grid so that spikes travel little, by simulated annealing."""

import math
from typing import Any

import numpy as np

from .. import parallel
from ..eedn.chip import CHIP_CORES, SIDE
from ..params import Param
from .chip import NOWHERE, Chip
from .simulation import simulate
from .validation import validate

OUT_OF_BOUNDS = NOWHERE - 1  # A cell that no core may take.
ROUNDS = 100
MOVES = 12  # for each core in each round
# The first and last temperatures, in hops of one core's whole traffic; the first grows with the grid's side.
HOT, COLD = 0.3, 0.06


def cells(count: int) -> np.ndarray:
    """The first cells of the grid as (x, y): row by row, and chip by chip in a block that is near square."""
    chip, cell = np.divmod(np.arange(count), CHIP_CORES)
    across = math.ceil(math.sqrt(math.ceil(count / CHIP_CORES)))
    x, y = chip % across * SIDE + cell % SIDE, chip // across * SIDE + cell // SIDE
    return np.stack([x, y], 1).astype(np.int32)


def row_order(chip: Chip) -> Chip:
    """The ``chip`` with its cores laid layer by layer in rows: the baseline for ``place``.

    >>> network = vl.eedn.Network.random([(4, 3), (20, 2, 2)], shape=(8, 8, 1))
    >>> chip = vl.truenorth.allocate(network)
    >>> vl.truenorth.row_order(chip).position.tolist()
    [[0, 0], [1, 0], [2, 0], [3, 0]]
    """
    validate(chip)
    return chip.replace(position=cells(chip.cores))


def _neighbours(chip: Chip, traffic: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each core's list starts; the cores that it sends to or hears from; and the traffic with each."""
    source, neuron = np.nonzero(chip.target_core >= 0)
    pairs, pair = np.unique(source * chip.cores + chip.target_core[source, neuron], return_inverse=True)
    weight = np.bincount(pair, traffic[source, neuron]).astype(np.float32)
    one, other = np.divmod(pairs, chip.cores)
    here, there = np.concatenate([one, other]), np.concatenate([other, one])
    order = np.argsort(here, kind="stable")
    starts = np.searchsorted(here[order], np.arange(chip.cores + 1))
    return starts, there[order].astype(np.uint32), np.tile(weight, 2)[order]


@parallel.kernel(fastmath={"reassoc"})
def _rise(
    graph: tuple[np.ndarray, ...], position: np.ndarray, core: int, x: int, y: int, partner: int
) -> float:
    """The extra hops if a core moves to (x, y). Its distance to the partner that it swaps with stays."""
    starts, neighbours, traffic = graph
    rise = 0.0
    for edge in range(starts[core], starts[core + 1]):
        other = neighbours[edge]
        u, v = position[other, 0], position[other, 1]
        steps = abs(x - u) + abs(y - v) - abs(position[core, 0] - u) - abs(position[core, 1] - v)
        rise += traffic[edge] * (steps if other != partner else 0)
    return rise


@parallel.kernel
def _anneal(
    graph: tuple[np.ndarray, ...],
    position: np.ndarray,
    core_at: np.ndarray,
    temperature: float,
    draws: np.ndarray,
) -> None:
    """Try one swap for each row of ``draws``, with a cell near the core or near one of its neighbours."""
    starts, neighbours, _ = graph
    for move in range(len(draws)):
        core = anchor = move % len(position)
        degree = starts[core + 1] - starts[core]
        if draws[move, 0] < 0.5 and degree:
            anchor = neighbours[starts[core] + int(2 * draws[move, 0] * degree)]
        x = position[anchor, 0] + int(5 * draws[move, 1]) - 2
        y = position[anchor, 1] + int(5 * draws[move, 2]) - 2
        if not (0 <= x < core_at.shape[0] and 0 <= y < core_at.shape[1]) or core_at[x, y] == OUT_OF_BOUNDS:
            continue
        other, u, v = core_at[x, y], position[core, 0], position[core, 1]
        rise = _rise(graph, position, core, x, y, other)
        if other != NOWHERE:
            rise += _rise(graph, position, other, u, v, core)
        if rise < -temperature * math.log(1 - draws[move, 3]):
            core_at[x, y], core_at[u, v] = core, other
            position[core, 0], position[core, 1] = x, y
            if other != NOWHERE:
                position[other, 0], position[other, 1] = u, v


def place(chip: Chip, spikes: Any = None, seed: int = 0) -> Chip:
    """A copy of the chip with its cores moved so that spikes take few hops.

    The cores stay on as few chips as hold them, and on one chip within a tight square.

    Parameters
    ----------
    chip : Chip
    spikes : (images, H, W, features) of 0 and 1
        Inputs whose traffic counts, as ``network.transduce`` gives them. Without any, all wires count alike.
    seed : int
        Seed of the annealing.

    >>> network = vl.eedn.Network.random([(4, 3), (20, 2, 2)], shape=(8, 8, 1))
    >>> rows = vl.truenorth.row_order(vl.truenorth.allocate(network))
    >>> bool(vl.truenorth.place(rows).hops().sum() < rows.hops().sum())
    True
    """
    rng = np.random.default_rng(Param(0, "", int, low=0).check("seed", seed))
    if spikes is None:
        validate(chip)
        traffic = np.ones(chip.leak.shape)
    else:
        # One imagined spike on each wire keeps those that the sample left silent from straying.
        traffic = simulate(chip, spikes).neuron_spikes + 1
    if chip.cores > CHIP_CORES:
        free = cells(-(-chip.cores // CHIP_CORES) * CHIP_CORES)
    else:
        side = min(math.isqrt(chip.cores) + 1, SIDE)
        free = np.argwhere(np.ones((side, side))).astype(np.int32)
    position = free[: chip.cores].copy()
    core_at = np.full(free.max(0) + 1, OUT_OF_BOUNDS)
    core_at[*free.T] = NOWHERE
    core_at[*position.T] = np.arange(chip.cores)
    graph = _neighbours(chip, traffic)
    load = graph[2].sum() / chip.cores
    for temperature in np.geomspace(HOT * load * math.sqrt(chip.cores), COLD * load, ROUNDS):
        _anneal(graph, position, core_at, temperature, rng.random((MOVES * chip.cores, 4)))
    return chip.replace(position=position)

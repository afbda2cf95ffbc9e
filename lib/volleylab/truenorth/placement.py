"""Put cores on the grid so that spikes travel little, by simulated annealing."""

import dataclasses
import math
from typing import Any

import numpy as np

from .. import parallel
from .chip import CHIP_CORES, NOWHERE, SIDE, Chip
from .simulation import simulate
from .validation import validate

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
    """The chip with its cores laid layer by layer in rows: the baseline for ``place``."""
    return dataclasses.replace(chip, position=cells(chip.cores))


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
    graph: tuple[np.ndarray, ...], position: np.ndarray, tenant: np.ndarray, heat: float, dice: np.ndarray
) -> None:
    """Try one swap for each row of ``dice``, with a cell near the core or near one of its neighbours."""
    starts, neighbours, _ = graph
    for move in range(len(dice)):
        core = anchor = move % len(position)
        degree = starts[core + 1] - starts[core]
        if dice[move, 0] < 0.5 and degree:
            anchor = neighbours[starts[core] + int(2 * dice[move, 0] * degree)]
        x = position[anchor, 0] + int(5 * dice[move, 1]) - 2
        y = position[anchor, 1] + int(5 * dice[move, 2]) - 2
        if not (0 <= x < tenant.shape[0] and 0 <= y < tenant.shape[1]) or tenant[x, y] < NOWHERE:
            continue
        other, u, v = tenant[x, y], position[core, 0], position[core, 1]
        rise = _rise(graph, position, core, x, y, other)
        if other != NOWHERE:
            rise += _rise(graph, position, other, u, v, core)
        if rise < -heat * math.log(1 - dice[move, 3]):
            tenant[x, y], tenant[u, v] = core, other
            position[core, 0], position[core, 1] = x, y
            if other != NOWHERE:
                position[other, 0], position[other, 1] = u, v


def place(chip: Chip, spikes: Any = None, seed: int = 0) -> Chip:
    """Move the cores to cut the hops that these input ``spikes`` cause; without any, all wires count alike.

    The cores stay on as few chips as hold them, and on one chip within a tight square.
    """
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
    tenant = np.full(free.max(0) + 1, NOWHERE - 1)
    tenant[*free.T] = NOWHERE
    tenant[*position.T] = np.arange(chip.cores)
    graph = _neighbours(chip, traffic)
    rng = np.random.default_rng(seed)
    load = graph[2].sum() / chip.cores
    for heat in np.geomspace(HOT * load * math.sqrt(chip.cores), COLD * load, ROUNDS):
        _anneal(graph, position, tenant, heat, rng.random((MOVES * chip.cores, 4)))
    return dataclasses.replace(chip, position=position)

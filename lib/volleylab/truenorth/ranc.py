"""Export to the two JSON files of RANC, an open simulator of TrueNorth-like chips."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..eedn.chip import AXONS, NEURONS
from ..files import StrPath, atomic
from .chip import BUS, MAX_DELAY, NOWHERE, TYPES, Chip
from .simulation import as_inputs
from .validation import validate

_NEURON = (
    '{"weights":[%d,%d,%d,%d],"leak":%d,"destination_core_offset":[%d,%d],"destination_axon":%d,'
    '"destination_tick":%d,"positive_threshold":1,"negative_threshold":0,"reset_potential":0,'
    '"reset_mode":0,"current_potential":0}'
)


def _bus_cell(chip: Chip) -> np.ndarray:
    """The free cell nearest to the output cores. A full grid grows along its shorter side to make one."""
    size = chip.position.max(0) + 1
    size[size.argmin()] += size.prod() == chip.cores
    free = np.ones(size, bool)
    free[*chip.position.T] = False
    cells = np.argwhere(free)
    centre = chip.position[(chip.target_core == BUS).any(1)].mean(0)
    return cells[np.abs(cells - centre).sum(1).argmin()]


def _digits(table: np.ndarray) -> str:
    """A table of single digits as JSON. A chip's crossbars hold 268 million, too many for ``json``."""
    text = np.full((len(table), 2 * table.shape[1] + 2), ord(","), np.uint8)
    text[:, 0], text[:, 1:-1:2], text[:, -2] = ord("["), table + ord("0"), ord("]")
    return "[" + text.tobytes()[:-1].decode() + "]"


def _cores(chip: Chip, bus: np.ndarray) -> Iterator[str]:
    driven = chip.per_axon() > 0
    for core, here in enumerate(chip.position):
        # RANC pads short lists with neurons and axons that do nothing.
        wired = chip.target_core[core] != NOWHERE
        neurons, axons = (used.size - used[::-1].argmax() for used in (wired, driven[core]))
        target = chip.target_core[core][:, None]
        offset = (
            np.select([target >= 0, target == BUS], [chip.position[target[:, 0].clip(0)], bus], here) - here
        )
        # RANC has no neuron without a target, so an unwired one is kept silent.
        weights, leak = chip.weights[core] * wired[:, None], chip.leak[core] * wired
        fields = np.column_stack([weights, leak, offset, chip.target_axon[core], chip.delay[core] - 1])
        yield (
            f'{{"coordinates":{here.tolist()},"axons":{chip.axon_types[core, :axons].tolist()},'
            f'"connections":{_digits(chip.connections(core)[:neurons, :axons])},'
            f'"neurons":[{",".join(_NEURON % tuple(row) for row in fields[:neurons].tolist())}]}}'
        )


def _packets(chip: Chip, inputs: np.ndarray) -> Iterator[str]:
    read = np.flatnonzero(chip.input_core >= 0)
    places = zip(chip.position[chip.input_core[read]].tolist(), chip.input_axon[read].tolist(), strict=True)
    packets = np.array(
        [
            f'{{"destination_core":{xy},"destination_axon":{axon},"destination_tick":0}}'
            for xy, axon in places
        ],
        object,
    )
    for image in inputs:
        yield "[" + ",".join(packets[image[read] > 0]) + "]"


def _write_list(file: BinaryIO, name: str, items: Iterable[str]) -> None:
    file.write(f',\n"{name}":['.encode())
    for index, item in enumerate(items):
        file.write(((",\n" if index else "\n") + item).encode())
    file.write(b"]")


def write_ranc(chip: Chip, spikes: Any, folder: StrPath) -> None:
    """Write RANC's ``config.json`` and ``input.json``.

    Image i appears on RANC's output row ``i + chip.latency``; ``chip.output_class`` names the columns.

    Parameters
    ----------
    chip : Chip
    spikes : (images, H, W, features) of 0 and 1
        As ``network.transduce`` gives them. One image enters on each tick.
    folder : path
        It is made if it is missing.

    >>> network = vl.eedn.Network.random([(4, 3), (20, 2, 2)], shape=(8, 8, 1))
    >>> chip = vl.truenorth.allocate(network)
    >>> images = np.random.default_rng(0).integers(256, size=(5, 8, 8), dtype=np.uint8)
    >>> vl.truenorth.write_ranc(chip, network.transduce(images), "ranc")
    """
    validate(chip)
    inputs, bus = as_inputs(chip, spikes), _bus_cell(chip)
    width, height = (np.maximum(chip.position.max(0), bus) + 1).tolist()
    config = {
        "num_neurons": NEURONS,
        "num_axons": AXONS,
        "num_cores_x": width,
        "num_cores_y": height,
        "num_weights": TYPES,
        "max_tick_offset": MAX_DELAY + 1,
        "neuron_reset_type": 0,
        "neuron_block_trace_verbosity": 0,
        "core_controller_trace_verbosity": 0,
        "scheduler_trace_verbosity": 0,
    }
    folder = Path(folder).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    with atomic(folder / "config.json") as settings, atomic(folder / "input.json") as file:
        settings.write(json.dumps(config, indent=2).encode())
        file.write(
            f'{{"output_bus":{{"coordinates":{bus.tolist()},"num_outputs":{len(chip.output_class)}}}'.encode()
        )
        _write_list(file, "packets", _packets(chip, inputs))
        _write_list(file, "cores", _cores(chip, bus))
        file.write(b"}\n")

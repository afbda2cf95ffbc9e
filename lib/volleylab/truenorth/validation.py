"""Check a configuration against each of the hardware's limits. Nothing here knows how it was allocated."""

import numpy as np

from ..eedn.chip import AXONS, MAX_CORES, NEURONS, REACH
from ..errors import InputError
from ..params import Param, require
from .chip import BUS, MAX_DELAY, MAX_WEIGHT, NOWHERE, TYPES, Chip

MAX_LATENCY = MAX_CORES * MAX_DELAY  # A spike that visits every core.


def _refuse(chip: Chip, faults: np.ndarray, values: np.ndarray, what: str, rule: str) -> None:
    """Name the first fault, if there is one. The arrays' first axis is the core."""
    if faults.any():
        where = np.unravel_index(faults.argmax(), faults.shape)
        place = f"Core {where[0]} (layer {chip.layer[where[0]]})"
        raise InputError(f"{place} has {what.format(values[where], *where[1:])}, but {rule}.")


def _within(chip: Chip, values: np.ndarray, low: int, high: int, what: str) -> None:
    _refuse(chip, (values < low) | (values > high), values, what, f"the limits are {low:,} and {high:,}")


def _check_sizes(chip: Chip) -> None:
    require("chip", chip, Chip, "a Chip, as allocate(network) gives")
    Param(1, "", int, low=1, high=MAX_LATENCY).check("The chip's latency", chip.latency)
    cores, inputs, outputs = np.size(chip.layer), np.size(chip.input_core), np.size(chip.output_class)
    for name, dtype, shape in (
        ("axon_types", np.uint8, (cores, AXONS)),
        ("crossbar", np.uint8, (cores, NEURONS, AXONS // 8)),
        ("weights", np.int16, (cores, NEURONS, TYPES)),
        ("leak", np.int16, (cores, NEURONS)),
        ("target_core", np.int32, (cores, NEURONS)),
        ("target_axon", np.int32, (cores, NEURONS)),
        ("delay", np.uint8, (cores, NEURONS)),
        ("position", np.int32, (cores, 2)),
        ("layer", np.int32, (cores,)),
        ("splitter", np.bool_, (cores,)),
        ("stage", np.int32, (cores,)),
        ("input_core", np.int32, (inputs,)),
        ("input_axon", np.int32, (inputs,)),
        ("output_class", np.int32, (outputs,)),
    ):
        array = getattr(chip, name)
        require(f"The chip's {name}", array, np.ndarray, "an array")
        if array.dtype != dtype or array.shape != shape or not array.size:
            raise InputError(
                f"The chip's {name} is {array.dtype} {array.shape}, but must be {np.dtype(dtype)} {shape} "
                f"and not empty: a core has {AXONS} axons of {TYPES} types, and {NEURONS} neurons."
            )


def _check_ranges(chip: Chip) -> None:
    _within(chip, chip.layer, 0, MAX_CORES, "layer {}")
    _within(chip, chip.axon_types, 0, TYPES - 1, "type {} on axon {}")
    _within(chip, chip.weights, -MAX_WEIGHT, MAX_WEIGHT, "weight {} on neuron {}")
    _within(chip, chip.leak, -MAX_WEIGHT, MAX_WEIGHT, "leak {} on neuron {}")
    _within(chip, chip.delay, 1, MAX_DELAY, "delay {} on neuron {}")
    _within(chip, chip.target_core, BUS, chip.cores - 1, "target core {} on neuron {}")
    _within(chip, chip.target_axon * (chip.target_core != BUS), 0, AXONS - 1, "target axon {} on neuron {}")
    outputs = np.sort(chip.target_axon[chip.target_core == BUS])
    classed = chip.output_class.min() >= 0 and chip.output_class.max() < len(outputs)
    if not classed or not np.array_equal(outputs, np.arange(len(chip.output_class))):
        raise InputError(
            f"Each of the {len(chip.output_class):,} outputs must have one neuron and one class."
        )
    for values, low, end in ((chip.input_core, NOWHERE, chip.cores), (chip.input_axon, 0, AXONS)):
        if values.min() < low or values.max() >= end:
            raise InputError(f"An input must go to one of {AXONS} axons on one of the {chip.cores:,} cores.")


def _check_grid(chip: Chip) -> None:
    _refuse(chip, chip.position < 0, chip.position, "coordinate {}", "the grid starts at 0")
    _, cell, occupants = np.unique(chip.position @ [1 << 32, 1], return_inverse=True, return_counts=True)
    sharing = occupants[cell.ravel()]
    _refuse(chip, sharing > 1, sharing, "{} cores in its cell", "a cell holds one")
    for name, line in zip("xy", chip.position.T, strict=True):
        offset = (line[np.maximum(chip.target_core, 0)] - line[:, None]) * (chip.target_core >= 0)
        _within(chip, offset, -REACH, REACH, "a target {} cores away in " + name + " on neuron {}")


def _check_wires(chip: Chip) -> None:
    sources = chip.per_axon()
    _refuse(chip, sources > 1, sources, "{} sources on axon {}", "spikes that meet on an axon merge")
    read = np.unpackbits(np.bitwise_or.reduce(chip.crossbar, axis=1), axis=1, bitorder="little")
    _refuse(chip, read > sources, sources, "{} sources on axon {}", "its crossbar reads that axon")


def _check_timing(chip: Chip) -> None:
    rule = "all paths must have equal delay"
    entries = np.isin(np.arange(chip.cores), chip.input_core)
    _refuse(chip, entries & (chip.stage != 0), chip.stage, "an input at stage {}", rule)
    due = np.where(chip.target_core == BUS, chip.latency, chip.stage[np.maximum(chip.target_core, 0)])
    late = (chip.stage[:, None] + chip.delay - due) * (chip.target_core != NOWHERE)
    _refuse(chip, late != 0, late, "a spike {:+d} ticks out of step on neuron {}", rule)
    _within(chip, chip.stage, 0, chip.latency - 1, "stage {}")
    waits = (chip.target_core == BUS) & (chip.delay != 1)
    _refuse(chip, waits, chip.delay, "delay {} on neuron {}", "the output bus takes no delay")


def validate(chip: Chip) -> None:
    """Raise an ``InputError`` that names the core, its layer and the limit, if ``chip`` breaks a rule.

    >>> network = vl.eedn.Network.random([(4, 3), (20, 2, 2)], shape=(8, 8, 1))
    >>> chip = vl.truenorth.allocate(network)
    >>> vl.truenorth.validate(chip.replace(delay=16 * chip.delay))
    Traceback (most recent call last):
    volleylab.errors.InputError: Core 0 (layer 0) has delay 16 on neuron 0, but the limits are 1 and 15.
    """
    for check in (_check_sizes, _check_ranges, _check_grid, _check_wires, _check_timing):
        check(chip)

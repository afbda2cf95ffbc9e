"""Run a chip tick by tick from its configuration alone, with a new image entering every tick."""

import threading
from collections.abc import Callable, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba import types

from .. import parallel, simd
from ..eedn.chip import AXONS, NEURONS, SIDE
from ..errors import InputError
from ..params import Frozen, require
from .chip import BUS, TYPES, Chip
from .validation import validate

WORDS = AXONS // 32

# Second-hand figures, for a chip at 0.70 to 0.775 V.
IDLE_WATTS = 0.042
EVENT_JOULES = 2.5e-12
HOP_JOULES = 2.3e-12
CROSSING_JOULES = 830e-12
TICK_SECONDS = 1e-3


@dataclass(frozen=True, eq=False)
class Activity(Frozen):
    """What a chip did, as ``simulate`` gives it.

    Counts are totals over the images, without the junk of a part-filled pipeline.

    Parameters
    ----------
    chip : Chip
    votes : (images, classes)
    neuron_spikes : (cores, 256)
    input_spikes : (inputs,)

    >>> network = vl.eedn.Network.random([(4, 3), (20, 2, 2)], shape=(8, 8, 1))
    >>> chip = vl.truenorth.allocate(network)
    >>> images = np.random.default_rng(0).integers(256, size=(5, 8, 8), dtype=np.uint8)
    >>> activity = vl.truenorth.simulate(chip, images, network.transduce)
    >>> activity.images, activity.spikes.shape, activity.synaptic_events.shape, activity.hops.shape
    (5, (4,), (4,), (4,))
    """

    chip: Chip
    votes: np.ndarray
    neuron_spikes: np.ndarray
    input_spikes: np.ndarray

    @property
    def images(self) -> int:
        return len(self.votes)

    @property
    def spikes(self) -> np.ndarray:
        """Spikes that each core sent."""
        return self.neuron_spikes.sum(1)

    @cached_property
    def axon_spikes(self) -> np.ndarray:
        return self.chip.per_axon(self.neuron_spikes, self.input_spikes)

    @cached_property
    def synaptic_events(self) -> np.ndarray:
        """How often, on each core, a spike met a set crossbar bit."""
        arrived = self.axon_spikes
        return np.array(
            [self.chip.connections(core).sum(0, np.uint16) @ arrived[core] for core in range(len(arrived))]
        )

    @cached_property
    def hops(self) -> np.ndarray:
        """Grid steps that each core's spikes took to other cores."""
        return (self.neuron_spikes * self.chip.hops()).sum(1)

    @cached_property
    def crossings(self) -> np.ndarray:
        """How often each core's spikes passed from one chip to the next."""
        return (self.neuron_spikes * self.chip.hops(SIDE)).sum(1)

    @property
    def static_joules(self) -> float:
        """An estimate of what the chips take in one image's tick, even if idle."""
        return IDLE_WATTS * self.chip.chips * TICK_SECONDS

    @property
    def dynamic_joules(self) -> float:
        """An estimate of what one image's synaptic events, hops and crossings between chips take."""
        events, hops, crossings = self.synaptic_events.sum(), self.hops.sum(), self.crossings.sum()
        return float(EVENT_JOULES * events + HOP_JOULES * hops + CROSSING_JOULES * crossings) / self.images

    @property
    def estimated_joules(self) -> float:
        """Both parts together. The figures behind them are second-hand, so it is no measurement."""
        return self.static_joules + self.dynamic_joules


@simd.intrinsic
def _popcount(typer: Any, word: Any) -> Any:
    return word(word), lambda context, builder, _, args: builder.ctpop(args[0])


@parallel.kernel
def _integrate(
    arrived: np.ndarray, of_type: np.ndarray, crossbar: np.ndarray, weights: np.ndarray, potential: np.ndarray
) -> None:
    """Add one core's active, connected axons to its neurons, and clear the axons."""
    for word in range(WORDS):
        low, high = simd.load(arrived, 32 * word), simd.load(arrived, 32 * word + 16)
        active = simd.bits(low > 0) | simd.bits(high > 0) << 16
        for kind in range(TYPES):
            mask = types.uint32(active & of_type[kind, word])
            if mask:
                for neuron in range(NEURONS):
                    count = _popcount(types.uint32(crossbar[word, neuron] & mask))
                    potential[neuron] += weights[kind, neuron] * types.int32(count)
    arrived[:] = 0


@parallel.kernel
def _run(
    cores: tuple[np.ndarray, ...],
    wires: tuple[np.ndarray, ...],
    latency: int,
    inputs: np.ndarray,
    votes: np.ndarray,
    counts: np.ndarray,
) -> None:
    of_type, crossbar, weights, leak, stage = cores
    entry, target, delay, output_class = wires
    # A ring of future ticks. Each holds all axons, then the bus, then a sink for unwired neurons.
    bus = len(leak) * AXONS
    slots, size = delay.max() + 1, bus + len(output_class) + 1
    ring = np.zeros(slots * size, np.uint8)
    ahead = np.zeros(slots, np.uint64)
    potential = np.zeros(NEURONS, np.int32)
    for tick in range(len(inputs) + latency):
        for wait in range(slots):
            ahead[wait] = (tick + wait) % slots * size
        now = ring[tick % slots * size :][:size]
        if tick < len(inputs):
            for line in range(len(entry)):
                now[entry[line]] |= inputs[tick, line]
        for output in range(len(output_class)):
            if tick >= latency:
                votes[tick - latency, output_class[output]] += now[bus + output]
            now[bus + output] = 0
        for core in range(len(leak)):
            for neuron in range(NEURONS):
                potential[neuron] = leak[core, neuron]
            arrived = now[core * AXONS : (core + 1) * AXONS]
            _integrate(arrived, of_type[core], crossbar[core], weights[core], potential)
            # An axon has one source, so writing silence overwrites nobody's spike, and needs no branch.
            for neuron in range(NEURONS):
                ring[ahead[delay[core, neuron]] + target[core, neuron]] = potential[neuron] >= 1
            if 0 <= tick - stage[core] < len(inputs):
                for neuron in range(NEURONS):
                    counts[core, neuron] += potential[neuron] >= 1


def as_inputs(chip: Chip, spikes: Any) -> np.ndarray:
    """Check the transduction's bits for some images, and flatten them to (images, inputs)."""
    bits = np.asarray(spikes)
    if bits.ndim < 2 or not len(bits) or bits[0].size != len(chip.input_core):
        raise InputError(
            f"The spikes have shape {bits.shape}, but must hold {len(chip.input_core):,} bits for each of "
            "one or more images, as network.transduce(data) gives."
        )
    if bits.dtype.kind not in "biu" or bits.min() < 0 or bits.max() > 1:
        raise InputError("The spikes must be the integers 0 and 1, as network.transduce(data) gives.")
    return np.require(bits, np.uint8, ["C", "W"]).reshape(len(bits), -1)


def simulate(chip: Chip, data: Any, transduce: Callable[[Any], np.ndarray] = np.asarray) -> Activity:
    """Run images through the chip, one on each tick, and return its ``Activity``.

    Parameters
    ----------
    chip : Chip
    data : (images, H, W, features) of 0 and 1
        The transduction's spikes; or, with ``transduce``, the images themselves.
    transduce : function
        Usually ``network.transduce``. It gets a few images at a time, so memory does not grow with their number.

    >>> network = vl.eedn.Network.random([(4, 3), (20, 2, 2)], shape=(8, 8, 1))
    >>> chip = vl.truenorth.allocate(network)
    >>> images = np.random.default_rng(0).integers(256, size=(5, 8, 8), dtype=np.uint8)
    >>> np.array_equal(vl.truenorth.simulate(chip, images, network.transduce).votes, network.votes(images))
    True
    """
    validate(chip)
    require("data", data, Sized, "the spikes of some images, or the images themselves")
    require("transduce", transduce, Callable, "a function, such as network.transduce")
    if not len(data):
        raise InputError("There are no images to simulate.")
    bus = chip.cores * AXONS

    def address(core: np.ndarray, axon: np.ndarray) -> np.ndarray:
        places = [core * AXONS + axon, bus + axon]
        return np.select([core >= 0, core == BUS], places, bus + len(chip.output_class)).astype(np.uint32)

    of_type = np.packbits(chip.axon_types[:, None] == np.arange(TYPES)[:, None], axis=2, bitorder="little")
    by_word = np.ascontiguousarray(chip.crossbar).view("<u4").transpose(0, 2, 1)
    cores: tuple[np.ndarray, ...] = (
        of_type.view("<u4"),
        by_word,
        chip.weights.transpose(0, 2, 1),
        chip.leak,
        chip.stage,
    )
    wires: tuple[np.ndarray, ...] = (
        address(chip.input_core, chip.input_axon),
        address(chip.target_core, chip.target_axon),
        chip.delay,
        chip.output_class,
    )
    cores, wires = (tuple(map(np.ascontiguousarray, arrays)) for arrays in (cores, wires))
    votes = np.zeros((len(data), chip.output_class.max() + 1), np.int32)
    total = np.zeros((chip.cores, NEURONS), np.int64)
    entered = np.zeros(len(chip.input_core), np.int64)
    lock = threading.Lock()

    def run(images: slice) -> None:
        inputs, counts = as_inputs(chip, transduce(data[images])), np.zeros(total.shape, np.int32)
        if len(inputs) != len(votes[images]):
            raise InputError(
                f"transduce gave spikes for {len(inputs):,} images, but was given {len(votes[images]):,}."
            )
        _run(cores, wires, chip.latency, inputs, votes[images], counts)
        with lock:
            np.add(total, counts, out=total)
            np.add(entered, inputs.sum(0, np.int64), out=entered)

    # Each stretch of the stream fills its own pipeline, so that stretches can run side by side.
    parallel.each(run, parallel.chunks(len(data), int(np.clip(500_000 // chip.cores, 16, 500))))
    return Activity(chip, votes, total, entered)

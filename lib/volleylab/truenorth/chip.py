"""A TrueNorth configuration: everything that the hardware is told, and nothing of the network behind it.

Each tick, a neuron adds its leak and the weights of its active, connected axons, and fires if the sum
reaches 1. Its reset and floor are 0, so it keeps no state.
"""

from dataclasses import dataclass

import numpy as np

from ..eedn.chip import AXONS, SIDE
from ..params import Frozen, Param

TYPES = 4
MAX_WEIGHT = 255
MAX_DELAY = 15

NOWHERE = -1
BUS = -2


@dataclass(frozen=True, eq=False, repr=False)
class Chip(Frozen):
    """C cores on one chip or several. It cannot be edited: ``replace`` makes a changed copy.

    Inputs and outputs are numbered by (row, column, feature). ``validate`` checks a chip against the hardware.

    Parameters
    ----------
    axon_types : uint8 (C, 256)
    crossbar : uint8 (C, 256 neurons, 32)
        One bit for each axon, lowest first.
    weights : int16 (C, 256, 4)
        One for each axon type.
    leak : int16 (C, 256)
    target_core, target_axon : int32 (C, 256)
        Where each neuron's spike goes. A core of -2 is the output bus, and -1 marks a spare neuron.
    delay : uint8 (C, 256)
        In ticks.
    position : int32 (C, 2)
        Each core's x and y, counted across chips.
    layer : int32 (C,)
        The layer whose features a core computes or relays.
    splitter : bool (C,)
        Whether it only relays.
    stage : int32 (C,)
        Ticks from an image's entry to its arrival at the core.
    input_core, input_axon : int32 (inputs,)
        Where each input enters. A core of -1 marks an input that no layer reads.
    output_class : int32 (outputs,)
        The class that each output votes for.
    latency : int
        Ticks from an image's entry to its votes.

    >>> network = vl.eedn.Network.random([(4, 3), (20, 2, 2)], shape=(8, 8, 1))
    >>> chip = vl.truenorth.allocate(network)
    >>> chip.synapses(core=0).shape, chip.replace(leak=0 * chip.leak).cores
    ((256, 256), 4)
    """

    axon_types: np.ndarray
    crossbar: np.ndarray
    weights: np.ndarray
    leak: np.ndarray
    target_core: np.ndarray
    target_axon: np.ndarray
    delay: np.ndarray
    position: np.ndarray
    layer: np.ndarray
    splitter: np.ndarray
    stage: np.ndarray
    input_core: np.ndarray
    input_axon: np.ndarray
    output_class: np.ndarray
    latency: int

    @property
    def cores(self) -> int:
        return len(self.position)

    @property
    def chips(self) -> int:
        return len(np.unique(self.position // SIDE @ [1 << 32, 1]))

    def __repr__(self) -> str:
        return f"Chip(cores={self.cores}, chips={self.chips}, latency={self.latency})"

    def connections(self, core: int) -> np.ndarray:
        """One core's crossbar as 0 and 1, (neuron, axon)."""
        core = Param(0, "", int, low=0, high=self.cores - 1).check("core", core)
        return np.unpackbits(self.crossbar[core], axis=1, bitorder="little")

    def synapses(self, core: int) -> np.ndarray:
        """What a spike on each axon adds to each neuron of one core, (neuron, axon)."""
        return self.connections(core) * self.weights[core][:, self.axon_types[core]]

    def per_axon(self, neurons: np.ndarray | int = 1, inputs: np.ndarray | int = 1) -> np.ndarray:
        """Amounts given by neuron and by input, summed at the axons that they drive, (C, 256)."""
        total = np.zeros(self.cores * AXONS, np.int64)
        for core, axon, amount in (
            (self.target_core, self.target_axon, neurons),
            (self.input_core, self.input_axon, inputs),
        ):
            wired = core >= 0
            amounts = np.broadcast_to(amount, core.shape)[wired].astype(np.int64)
            np.add.at(total, core[wired] * AXONS + axon[wired], amounts)
        return total.reshape(-1, AXONS)

    def hops(self, side: int = 1) -> np.ndarray:
        """The steps that each neuron's spike takes, (C, 256), between cores or between squares of ``side`` cores.

        The trip to the output bus counts 0.
        """
        wired, position = self.target_core >= 0, self.position // side
        steps = np.abs(position[self.target_core * wired] - position[:, None])
        return (steps[..., 0] + steps[..., 1]) * wired

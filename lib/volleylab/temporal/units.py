"""The units that networks are composed of. ``WTA`` is one too.

A unit is anything that takes ``Volleys`` and gives ``Volleys``. One that learns has instead a method
``fit(examples)``, which returns such a unit, or a generator ``train(examples)`` of ``Progress``.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ..errors import InputError
from ..params import Frozen, Param, Settings, param, require
from .averaging import ClassMean, Winner
from .chain import Examples, Progress
from .column import Column, respond
from .fields import Fields, Pair, lay_out
from .margin import Margin
from .prototype import Prototype
from .reward import Reward
from .rules import Rule
from .settings import WTA, Mean, Neuron, refuse_idle
from .stdp import STDP
from .volleys import Volleys, assemble, check_volleys, pool

RULES = {
    "mean": ClassMean(),
    "winner": Winner(),
    "reward": Reward(),
    "prototype": Prototype(),
    "margin": Margin(),
    "stdp": STDP(),
}
MOST_SYNAPSES = 100_000_000
CORNER = Param((1, 1), "", int, low=1, high=4096, pair=True)


@dataclass(frozen=True)
class Excite(Mean):
    """A layer of excitatory columns of ``neuron``s, before training. Each merges the volleys in its field.

    ``corners`` places irregular fields by their one-based top-left (row, column), as the slides name them.
    A pair is (rows, columns). On a single row of cells, a size of n is 1 by n.

    >>> unit = vl.temporal.Excite(rule="winner", size=(1, 3), dilation=2, neurons=16, shared=True)
    >>> unit.output_shape((8, 8, 2), classes=10)
    (8, 4, 16)
    """

    rule: str | Rule = param(
        "mean", "how the weights learn; winner and stdp need no labels, and reward suits only the last layer",
        choices=tuple(RULES), also=Rule,
    )  # fmt: skip
    size: int | Pair | None = param(
        None, "side of a field; none for the whole input", kind=int, low=1, high=4096, pair=True
    )
    stride: int | Pair = param(1, "step between fields", low=1, high=4096, pair=True)
    neurons: int = param(1, "neurons in a column (winner rule), or for each class", low=1, high=4096)
    shared: bool = param(False, "one column serves every field")
    gain: float = param(1.0, "factor on mean weights, which sparse inputs make small", low=0.01, high=100)
    reach: float = param(
        0.35, "threshold as a share of a typical winner's summed heights; 0 keeps the neuron's own",
        low=0, high=10,
    )  # fmt: skip
    neuron: Neuron = field(default_factory=Neuron)
    corners: tuple[Pair, ...] = ()
    dilation: int | Pair = param(1, "step between the cells of a field", low=1, high=4096, pair=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("neuron", self.neuron, Neuron, "a Neuron")
        if not hasattr(self.corners, "__len__") or any(np.shape(pair) != (2,) for pair in self.corners):
            raise InputError("corners must be pairs of (row, column).")
        corners = tuple(CORNER.check("A corner's row or column", tuple(pair)) for pair in self.corners)
        object.__setattr__(self, "corners", corners)
        refuse_idle(self)

    @property
    def learning(self) -> Rule:
        """The rule itself, even if ``rule`` is its name."""
        return RULES[self.rule] if isinstance(self.rule, str) else self.rule

    @property
    def idle(self) -> dict[str, str]:
        """The parameters that do nothing in this unit, each with the reason."""
        idle = {
            name: "only the mean rules use it"
            for name in ("gain", "silent")
            if name not in self.learning.reads
        }
        if self.reach:
            idle["neuron.threshold"] = "reach sets the threshold. Give reach=0 to keep the neuron's own"
        if self.size is None:
            idle |= dict.fromkeys(
                ["stride", "dilation"], "without a size there is one field, the whole input"
            )
        if self.corners:
            idle["stride"] = "the corners place the fields"
        return idle

    def fields(self, grid: Pair) -> Fields:
        """Where the unit's fields lie on a grid of (rows, columns)."""
        return lay_out(grid, self.size, self.stride, self.dilation, self.corners)

    def output_shape(self, shape: tuple[int, int, int], classes: int) -> tuple[int, int, int]:
        """The (rows, columns, lines) that the unit gives for those of its input. Refuses too large a layer."""
        fields, neurons = self.fields(shape[:2]), self.neurons * (classes if self.learning.supervised else 1)
        count, cells = fields.cells.shape
        synapses = (1 if self.shared else count) * neurons * cells * shape[2]
        if synapses > MOST_SYNAPSES:
            raise InputError(f"It needs {synapses:,} synapses, but the limit is {MOST_SYNAPSES:,}.")
        return *fields.grid, neurons

    def train(self, examples: Examples) -> Iterator[Progress]:
        """Train by the rule. Each step has a ``Layer``."""
        require("examples", examples, Examples, "the Examples that training gives")
        self.output_shape(examples.shape, examples.classes)
        for share, column, accuracy in self.learning.train(self, examples):
            yield Progress(share, Layer(self, column), accuracy)


@dataclass(frozen=True, eq=False)
class Layer(Frozen):
    """A trained ``excite`` unit: its fields, and the shared ``column`` or the bank of columns that serves them.

    >>> layer = vl.temporal.Layer(vl.temporal.Excite(size=2), vl.Column([[8, 8]], vl.Neuron(threshold=7)))
    >>> layer(vl.Volleys.from_times(np.zeros((5, 1, 4, 1)))).shape
    (1, 3, 1)
    """

    excite: Excite
    column: Column

    def __post_init__(self) -> None:
        require("excite", self.excite, Excite, "an Excite")
        require("column", self.column, Column, "a Column")

    def __call__(self, volleys: Volleys) -> Volleys:
        return self.inhibited(volleys, None)

    def inhibited(self, volleys: Volleys, wta: WTA | None) -> Volleys:
        """The same as ``wta(layer(volleys))``, but quicker."""
        require("wta", wta, WTA | None, "a WTA")
        fields, columns = self.excite.fields(check_volleys(volleys).grid), len(self.column.bank)
        if columns not in (1, len(fields.cells)):
            raise InputError(
                f"The input has {len(fields.cells)} fields, but the layer has {columns} columns."
            )
        return respond(self.column, volleys, fields, wta)

    def with_bits(self, bits: int) -> "Layer":
        return self.replace(column=self.column.with_bits(bits))


@dataclass(frozen=True)
class Pool(Settings):
    """A unit that passes each line's first spike within a field. The last field is drawn back to the edge.

    >>> vl.temporal.Pool(2, 2)(vl.Volleys.from_times([[[[5], [3], [None], [9]]]]))
    <3>
    <9>
    """

    size: int | Pair = param(4, "side of a field", low=1, high=4096, pair=True)
    stride: int | Pair = param(2, "step between fields", low=1, high=4096, pair=True)

    def __call__(self, volleys: Volleys) -> Volleys:
        return pool(volleys, lay_out(check_volleys(volleys).grid, self.size, self.stride, to_edge=True))


@dataclass(frozen=True)
class Noise(Settings):
    """A unit that moves and loses spikes at random. The same seed and the same volleys give the same result.

    >>> noisy = vl.temporal.Noise(jitter=2, loss=0.5)(vl.Volleys.from_times(np.zeros(10_000))).times
    >>> print(np.isfinite(noisy).mean().round(1), noisy[noisy < np.inf].std().round(1))
    0.5 2.0
    """

    jitter: float = param(0.0, "standard deviation of each spike's shift", low=0, high=1e4, unit="ms")
    loss: float = param(0.0, "chance that a spike is lost", low=0, high=1)
    seed: int = param(0, "seed of the noise", low=0)

    def __call__(self, volleys: Volleys) -> Volleys:
        # The spikes join the seed, or every chunk of a data set would get the same noise.
        arrays = check_volleys(volleys).starts, volleys.lines, volleys.spike_times
        rng = np.random.default_rng([self.seed, *(zlib.crc32(array.data) for array in arrays)])
        kept = rng.random(len(volleys.lines), np.float32) >= self.loss
        times = (volleys.spike_times + self.jitter * rng.standard_normal(len(kept), np.float32))[kept]
        starts = np.concatenate([[0], kept.cumsum()])[volleys.starts]
        earliest = times.min(initial=0)  # Stored times must not be negative.
        source = starts, volleys.lines[kept], times - earliest, volleys.width
        return assemble(source, volleys.grid, volleys.clocks + earliest)

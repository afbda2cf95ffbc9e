"""The temporal model's parameters, and the units that networks are composed of. Times are in ms."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..errors import InputError
from ..params import Param, Settings, param
from .curve import Curve

if TYPE_CHECKING:
    from .volleys import Volleys

PRESETS = ("quick", "best")
RESPONSES = ("triangle", "ramp", "step", "biexponential")
THRESHOLD_PER_SPIKE = 2.125  # The slides' 34, over the 16 spikes of a 4x4 field.


@dataclass(frozen=True)
class Neuron(Settings):
    """Smith's excitatory neuron. The defaults are the slides' values for a 4x4 field.

    Each input spike adds a response to the potential, and the neuron fires when the sum reaches the threshold.

    >>> vl.Neuron(threshold=20).replace(response="ramp").idle
    {'t_fall': 'the ramp response does not fall'}
    """

    t_rise: float = param(
        9.2, "time for a weight of 1 to reach its peak", low=0.001, high=1e4, unit="ms",
        label="Trise", slider=(3.1, 30, 0.1),
    )  # fmt: skip
    t_fall: float = param(
        40.0, "time from a peak back to zero", low=0.001, high=1e4, unit="ms",
        label="Tfall", slider=(1, 80, 0.5),
    )  # fmt: skip
    threshold: float = param(
        34.0, "potential at which the neuron fires", low=0.001, high=1e9,
        label="Threshold", slider=(1, 120, 0.5),
    )  # fmt: skip
    t_max: float = param(
        24.0, "time of a spike of value 0", low=0.001, high=1e4, unit="ms", label="Tmax", slider=(4, 48, 1)
    )
    w_max: float = param(8.0, "largest value and weight", low=1, high=1e3, label="Wmax", slider=(4, 16, 1))
    pivot: float = param(
        4.0, "weight whose height the slope leaves alone", low=0, high=1e3, label="Pivot", slider=(0, 8, 0.1)
    )
    slope: float = param(
        0.69, "height gained per unit of weight", low=0, high=100, label="Slope", slider=(0, 2, 0.01)
    )
    dilate: float = param(
        0.82, "output latency over crossing time", low=0.001, high=100, label="Dilate", slider=(0.1, 2, 0.01)
    )
    response: str | Curve = param(
        "triangle",
        "shape of the potential that one spike adds",
        choices=RESPONSES,
        also=Curve,
        label="Response",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.response == "biexponential" or "t_rise" in self.idle:
            return
        # The ramp of Smith's later papers has t_rise equal to gamma.
        if self.t_rise < self.gamma or (self.t_rise == self.gamma and self.response != "ramp"):
            raise InputError(
                f"t_rise is {self.t_rise:g}, but must exceed gamma = t_max / w_max = {self.gamma:g} ms, "
                "or small weights would peak before they start."
            )

    @property
    def gamma(self) -> float:
        """Milliseconds per unit of value."""
        return self.t_max / self.w_max

    @property
    def delay(self) -> float:
        """The fixed delay of every output spike. Without it, a ``dilate`` under 1 could put one before its cause."""
        return max(0.0, 1 - self.dilate) * self.t_max

    @property
    def idle(self) -> dict[str, str]:
        """The parameters that this response ignores, each with the reason."""
        if isinstance(self.response, Curve):
            return dict.fromkeys(["t_rise", "t_fall"], "a curve has times of its own")
        if self.response == "step":
            return dict.fromkeys(["t_rise", "t_fall"], "the step response neither rises nor falls")
        return {"t_fall": "the ramp response does not fall"} if self.response == "ramp" else {}


SLIDES = Neuron()


@dataclass(frozen=True)
class WTA(Settings):
    """t-k-WTA: spikes later than ``window`` after the first go, and all go if more than ``k`` remain."""

    window: float = param(
        0.04, "spikes this soon after the first survive", low=0, high=1e6, unit="ms",
        label="tWTA", slider=(0, 1, 0.005),
    )  # fmt: skip
    k: int | None = param(None, "most spikes that may survive; none for no limit", kind=int, low=1, high=1e9)

    def __call__(self, volleys: "Volleys") -> "Volleys":
        return volleys.inhibit(self)


@dataclass(frozen=True)
class Coding(Settings):
    """How a byte becomes spikes."""

    coding: str = param(
        "onoff", "onoff: a bright and a dark line; direct: one line; graded: both lines of a pair always spike",
        choices=("onoff", "direct", "graded"), label="Coding",
    )  # fmt: skip
    cuts: int = param(1, "pairs of lines, each split at a grey level of its own", low=1, high=16)
    edges: float = param(
        0.0, "gain of two more channels, the steps to the pixels right and below; 0 for none", low=0, high=64
    )

    def channels(self, given: int) -> int:
        return 3 * given if self.edges else given


@dataclass(frozen=True)
class Mean(Settings):
    """How a weight is averaged."""

    silent: str = param(
        "zero", "whether a silent line counts as zero or is skipped", choices=("zero", "skip"),
        label="Silent lines",
    )  # fmt: skip


@dataclass(frozen=True)
class Grid(Settings):
    """Square receptive fields at regular steps."""

    size: int = param(4, "side of a field", low=1, high=4096, unit="pixels", label="Field size")
    stride: int = param(2, "step between fields", low=1, high=4096, unit="pixels", label="Stride")


@dataclass(frozen=True)
class Split(Settings):
    """Which of a training set's images the field study uses."""

    train: int | None = param(None, "train on the first N images (default 10,000, or half)", kind=int, low=2)
    score: int | None = param(None, "score the next N images (default 10,000, or the rest)", kind=int, low=2)

    def counts(self, images: int) -> tuple[int, int]:
        train = self.train or min(10_000, images - (self.score or images // 2))
        score = self.score or min(10_000, images - train)
        if min(train, score) < 2 or train + score > images:
            given = " and ".join(f"{name} is {count:,}" for name, count in vars(self).items() if count)
            raise InputError(
                f"{given or 'There are too few images'}: train and score must each be at least 2, and together "
                f"at most the {images:,} training images."
            )
        return train, score


@dataclass(frozen=True)
class Pool(Grid):
    """A merge unit that passes each line's first spike within a field."""


@dataclass(frozen=True)
class Excite(Mean):
    """A layer of excitatory columns, before training. Each merges the volleys in its field.

    ``corners`` places irregular fields by their one-based top-left (row, column), as the slides name them.
    """

    rule: str = param(
        "mean", "the class mean, the unsupervised winner's mean, or reward (last layer only)",
        choices=("mean", "winner", "reward"),
    )  # fmt: skip
    size: int | None = param(None, "side of a field; none for the whole input", kind=int, low=1, high=4096)
    stride: int = param(1, "step between fields", low=1, high=4096)
    neurons: int = param(1, "neurons in a column (winner rule), or for each class", low=1, high=4096)
    shared: bool = param(False, "one column serves every field")
    gain: float = param(1.0, "factor on mean weights, which sparse inputs make small", low=0.01, high=100)
    reach: float = param(
        0.35, "threshold as a share of a typical winner's summed heights; 0 keeps the neuron's own",
        low=0, high=10,
    )  # fmt: skip
    neuron: Neuron = field(default_factory=Neuron)
    corners: tuple[tuple[int, int], ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        corner = Param(1, "", int, low=1, high=4096)
        if not isinstance(self.neuron, Neuron) or any(len(pair) != 2 for pair in self.corners):
            raise InputError("A layer takes a Neuron, and corners as pairs of (row, column).")
        pairs = tuple(
            (corner.check("row", row), corner.check("column", column)) for row, column in self.corners
        )
        object.__setattr__(self, "corners", pairs)


Unit = Excite | WTA | Pool


@dataclass(frozen=True)
class Training(Settings):
    """How the reward rule trains the last column."""

    epochs: int = param(3, "passes of the reward rule over the training set", low=1, high=10_000)
    rate: float = param(0.02, "first weight step, which falls to zero", low=1e-6, high=10)
    margin: float = param(0.01, "lead wanted over the best rival, as a share of the latency", low=0, high=10)
    distortion: float = param(0.0, "strength of random shifts, turns and stretches", low=0, high=3)


@dataclass(frozen=True)
class Design:
    """An untrained network. The last unit is a single column with neurons for each class."""

    units: tuple[Unit, ...]
    coding: Coding = field(default_factory=Coding)
    training: Training = field(default_factory=Training)

    def __post_init__(self) -> None:
        object.__setattr__(self, "units", tuple(self.units))
        if not all(isinstance(unit, Unit) for unit in self.units) or not isinstance(self.coding, Coding):
            raise InputError("A design takes units that are Excite, WTA or Pool, and a Coding.")
        if not self.units or not isinstance(self.units[-1], Excite) or self.units[-1].rule == "winner":
            raise InputError(
                "The last unit must be an Excite with the rule 'mean' or 'reward', to name a class."
            )
        if any(isinstance(unit, Excite) and unit.rule == "reward" for unit in self.units[:-1]):
            raise InputError(
                "The rule 'reward' needs the network's answer, so only the last unit may have it."
            )


@dataclass(frozen=True)
class TwoLayer(Settings):
    """The slides' example: a few 4x4 class-mean columns with t-1-WTA, merged into one more."""

    threshold: float = param(
        45.0, "layer-1 threshold for a 4x4 grey field", low=0.01, high=1e4, label="Layer-1 threshold",
        slider=(10, 70, 0.5),
    )  # fmt: skip
    t_wta: float = param(
        0.001, "layer-1 window", low=0, high=1e3, unit="ms", label="Layer-1 tWTA", slider=(0, 0.1, 0.001)
    )
    dilate: float = param(
        0.6, "layer-1 latency over crossing time", low=0.001, high=100, slider=(0.01, 1, 0.01)
    )
    gain: float = param(2.2, "factor on the layer-2 means", low=0.01, high=100, slider=(1, 6, 0.1))
    reach: float = param(
        0.24, "layer-2 threshold as a share of a winner's summed heights", low=0.001, high=10,
        slider=(0.05, 0.9, 0.01),
    )  # fmt: skip
    t_rise: float = param(8.6, "layer-2 rise time", low=3.01, high=1e4, unit="ms", slider=(3.1, 30, 0.1))
    slope: float = param(0.69, "layer-2 height per unit of weight", low=0, high=100, slider=(0.3, 1.3, 0.01))

    CORNERS = ((7, 14), (7, 17), (11, 9), (12, 16), (13, 11), (15, 13), (16, 9), (19, 15), (21, 11))

    def design(
        self, corners: Sequence[tuple[int, int]] = CORNERS, size: int = 4, channels: int = 1
    ) -> Design:
        """With layer-1 fields of ``size`` at these one-based corners."""
        if not len(corners):
            raise InputError("There are no corners, but layer 1 needs at least one field.")
        first = Neuron(threshold=self.threshold * size * size * channels / 16, dilate=self.dilate)
        second = Neuron(t_rise=self.t_rise, slope=self.slope)
        return Design(
            (
                Excite(size=size, corners=tuple(corners), reach=0, neuron=first),
                WTA(self.t_wta, k=1),
                Excite(gain=self.gain, reach=self.reach, neuron=second),
            )
        )

"""The temporal model's parameters. Times are in ms."""

from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..params import Settings, param
from .curve import Curve

if TYPE_CHECKING:
    from .volleys import Volleys

PRESETS = ("quick", "best", "early")
RESPONSES = ("triangle", "ramp", "step", "biexponential")
THRESHOLD_PER_SPIKE = 2.125  # The slides' 34, over the 16 spikes of a 4x4 field.


def refuse_idle(record: Any) -> None:
    """Refuse a value other than the default for any of the parameters that ``record.idle`` names by their paths."""
    for path, reason in record.idle.items():
        *parents, name = path.split(".")
        owner: Any = attrgetter(*parents)(record) if parents else record
        value = getattr(owner, name)
        if value != owner.params()[name].default:
            raise InputError(f"{path} is {value!r}, but would do nothing: {reason}.")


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
    """t-k-WTA: spikes later than ``window`` after the first go, and all go if more than ``k`` remain.

    >>> output = vl.Volleys.from_times([10, 10.03, 10.5])
    >>> vl.WTA(0.04)(output), vl.WTA(0.04, k=1)(output)
    (<10, 10.03, ->, <-, -, ->)
    """

    window: float = param(
        0.04, "spikes this soon after the first survive", low=0, high=1e6, unit="ms",
        label="tWTA", slider=(0, 1, 0.005),
    )  # fmt: skip
    k: int | None = param(None, "most spikes that may survive; none for no limit", kind=int, low=1, high=1e9)

    def __call__(self, volleys: "Volleys") -> "Volleys":
        from .volleys import inhibit

        return inhibit(volleys, self)


@dataclass(frozen=True)
class Coding(Settings):
    """How a byte becomes spikes. Called on bytes (N, H, W, C) and ``t_max``, it gives a volley for each pixel.

    >>> vl.temporal.Coding("graded")(np.array([[[[0], [204]]]], np.uint8), 10)
    <10, 0>
    <2, 8>
    """

    coding: str = param(
        "onoff", "onoff: a bright and a dark line; direct: one line; graded: both lines of a pair always spike",
        choices=("onoff", "direct", "graded"), label="Coding",
    )  # fmt: skip
    cuts: int = param(1, "pairs of lines, each split at a grey level of its own", low=1, high=16)
    edges: float = param(
        0.0, "gain of two more channels, the steps to the pixels right and below; 0 for none", low=0, high=64
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse_idle(self)

    def __call__(self, values: Any, t_max: float) -> "Volleys":
        from .coding import code_images

        return code_images(values, self, t_max)

    @property
    def idle(self) -> dict[str, str]:
        """The parameters that this coding ignores, each with the reason."""
        return {"cuts": "direct coding has one line"} if self.coding == "direct" else {}


@dataclass(frozen=True)
class Mean(Settings):
    """How a weight is averaged."""

    silent: str = param(
        "zero", "whether a silent line counts as zero or is skipped", choices=("zero", "skip"),
        label="Silent lines",
    )  # fmt: skip


@dataclass(frozen=True)
class Grid(Settings):
    """Receptive fields at regular steps. A pair is (rows, columns); along a series, a size of n is 1 by n."""

    size: int | tuple[int, int] = param(
        4, "side of a field", low=1, high=4096, unit="pixels", label="Field size", pair=True
    )
    stride: int | tuple[int, int] = param(
        2, "step between fields", low=1, high=4096, unit="pixels", label="Stride", pair=True
    )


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

    def parts(self, data: Any) -> tuple[Any, Any]:
        """The data sets to train on and to score. Series are drawn from each class, as their files are often sorted."""
        train, score = self.counts(len(data))
        if data.layout.kind != "series":
            return data[:train], data[train : train + score]
        rest, scored = data.split(score / len(data))
        return rest[:train], scored


@dataclass(frozen=True)
class Training(Settings):
    """The schedule of the reward rule, and of any other rule that passes over the examples in epochs.

    >>> vl.temporal.Training(epochs=10).replace(rate=0.05)
    Training(epochs=10, rate=0.05, margin=0.01, distortion=0.0)
    """

    epochs: int = param(3, "passes of the reward rule over the training set", low=1, high=10_000)
    rate: float = param(0.02, "first weight step, which falls to zero", low=1e-6, high=10)
    margin: float = param(0.01, "lead wanted over the best rival, as a share of the latency", low=0, high=10)
    distortion: float = param(0.0, "strength of random shifts, turns and stretches", low=0, high=3)

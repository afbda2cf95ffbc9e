"""The declared parameters of an Eedn layer and of a training run."""

from dataclasses import MISSING, dataclass

from ..params import Param, Settings, param
from .chip import MAX_CORES

PRESETS = ("quick", "best", "benchmark", "one-chip")

CORES = Param(1, "design the layers of quick or best to fit this many cores", int, low=1, high=MAX_CORES + 1)


@dataclass(frozen=True)
class Layer(Settings):
    """One convolution. The first layer of a network is the transduction, which runs off chip.

    Wherever layers are taken, a tuple of these values in this order will do.

    >>> layer = vl.eedn.Layer(64, kernel=4, stride=2, padding=1)
    >>> print(layer, layer.locations(28))
    (64,4,2,1,1) 14
    """

    features: int = param(MISSING, "output features, one for each filter", kind=int, low=1, high=65_536)
    kernel: int = param(1, "height and width of a filter", low=1, high=32)
    stride: int = param(1, "step between a filter's locations", low=1, high=32)
    padding: int = param(0, "silent rows and columns around the input", low=0, high=31)
    groups: int = param(1, "disjoint sets of filters, each on its own input features", low=1, high=65_536)

    def __str__(self) -> str:
        return f"({self.features},{self.kernel},{self.stride},{self.padding},{self.groups})"

    def locations(self, side: int) -> int:
        """How many locations a filter has along an input side of this length."""
        return (side + 2 * self.padding - self.kernel) // self.stride + 1

    def reaches(self, side: int) -> bool:
        """Whether the filters fit an input side of this length, and reach its last pixel."""
        spare = side + 2 * self.padding - self.kernel
        return spare >= 0 and spare % self.stride <= self.padding


@dataclass(frozen=True)
class Training(Settings):
    """How a network is trained. Each preset has values of its own.

    >>> vl.eedn.Training(epochs=10).replace(rate=20).rate
    20.0
    """

    epochs: int = param(4, "passes over the training images", low=1, high=100_000)
    seed: int = param(0, "seed of every random choice", low=0, high=2**63 - 1)
    batch: int = param(128, "images for each update", low=2, high=4096)
    rate: float = param(
        80.0, "learning rate of the hidden weights", low=0, high=1000, label="Rate", slider=(0, 200, 1)
    )
    real_rate: float = param(
        0.004, "rate of the biases and the transduction's weights, as a share of the rate", low=0, high=1
    )
    schedule: str = param(
        "cosine", "how the rate falls over the run", choices=("cosine", "steps", "constant")
    )
    momentum: float = param(0.9, "share of the last update that carries over", low=0, high=0.999)
    hysteresis: float = param(
        0.1,
        "half the width of the bands around -0.5 and 0.5 in which a weight keeps its value",
        low=0,
        high=0.5,
        label="Hysteresis",
        slider=(0, 0.45, 0.01),
    )
    decay: float = param(1e-7, "weight decay", low=0, high=0.01)
    sparsity: float = param(0.0, "penalty on each on-chip feature's squared spike rate", low=0, high=1)
    dropout: float = param(0.0, "share of the last layer's inputs silenced in training", low=0, high=0.9)
    shift: int = param(0, "largest random shift of a training image", low=0, high=64, unit="pixels")
    gain: float = param(40.0, "logit of a class whose outputs all spike", low=0.01, high=1000)
    validation: float = param(0.05, "share of the training images held out, 5,000 at most", low=0, high=0.5)
    optimiser: str = param(
        "momentum",
        "normalised gives every filter a step of the same size, and whitens the transduction's inputs",
        choices=("momentum", "normalised"),
    )
    distortion: float = param(
        0.0, "strength of random turns and stretches of a training image", low=0, high=3
    )
    mirror: str = param(
        "never",
        "flip half of the training images left to right; auto does so if every class looks the same flipped",
        choices=("never", "always", "auto"),
    )

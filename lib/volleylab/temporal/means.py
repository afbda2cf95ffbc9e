"""Running means of volleys, from which both mean rules take their weights."""

from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..parallel import kernel
from .kernels import Source
from .volleys import Volleys


class Means(NamedTuple):
    """For each neuron: the summed values and the spikes on each line, and the volleys seen.

    Values run from 0 to 1 here, so the sums hold for any neuron parameters.
    """

    values: np.ndarray
    spikes: np.ndarray
    volleys: np.ndarray

    @classmethod
    def of(cls, normalised: Volleys, owners: np.ndarray, neurons: int, t_max: float) -> "Means":
        """Sum each volley into the neuron that owns it; an owner of -1 is nobody."""
        if owners.shape != (len(normalised),) or owners.max(initial=-1) >= neurons:
            raise InputError(f"Each of the {len(normalised)} volleys needs an owner among {neurons} neurons.")
        shape = neurons, normalised.width
        means = cls(np.zeros(shape), np.zeros(shape), np.zeros(neurons))
        _add(normalised.source, owners.astype(np.int64), np.float32(t_max), *means)
        return means

    def joined(self, later: "Means", memory: float = 1.0) -> "Means":
        """With ``later`` added, and the earlier volleys weighted by ``memory``."""
        return Means(*(memory * old + new for old, new in zip(self, later, strict=True)))

    def weights(self, w_max: float, silent: str) -> np.ndarray:
        seen = self.spikes if silent == "skip" else self.volleys[:, None]
        return w_max * np.divide(self.values, seen, out=np.zeros_like(self.values), where=seen > 0)


@kernel
def _add(source: Source, owners: np.ndarray, t_max: float, values: np.ndarray, spikes: np.ndarray,
         volleys: np.ndarray) -> None:  # fmt: skip
    starts, lines, times, _ = source
    for index, owner in enumerate(owners):
        if owner >= 0:
            volleys[owner] += 1
            for spike in range(starts[index], starts[index + 1]):
                values[owner, lines[spike]] += 1 - np.float64(times[spike]) / t_max
                spikes[owner, lines[spike]] += 1

"""What a search is asked for."""

from dataclasses import dataclass

from ...params import Settings, param


@dataclass(frozen=True)
class Search(Settings):
    """With no ``coverage`` the goal is held-out accuracy; with one, accuracy among the answered examples."""

    trials: int = param(100, "settings to try", low=1, high=10_000)
    coverage: float | None = param(None, "share of examples that must be answered", kind=float, low=0, high=1)
    seed: int = param(0, "seed of the search", low=0, high=2**31)
    batch: int = param(4, "trials proposed together, which an executor runs at once", low=1, high=1024)

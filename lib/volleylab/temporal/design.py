"""Untrained networks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError
from ..params import Frozen, Settings, param, require
from .curve import Curve
from .settings import SLIDES, WTA, Coding, Neuron, Training, refuse_idle
from .units import RULES, Excite


def learns(unit: Any) -> bool:
    return hasattr(unit, "train") or hasattr(unit, "fit")


@dataclass(frozen=True)
class Design(Frozen):
    """An untrained network: a ``coding``, the ``units`` above it in order, and the settings of its ``training``.

    The last unit gives one volley for each example, with as many lines for each class. A coding is called as
    ``coding(values, t_max)`` on (N, H, W, C) and gives ``Volleys``; if it has a method ``fit(values)``, the coding
    that this returns is used. Data that is already spikes skips the default coding.

    >>> from volleylab.temporal import WTA, Design, Excite, Pool
    >>> design = Design([Excite(rule="winner", size=3, neurons=32, shared=True), WTA(0.3), Pool(2, 1), Excite()])
    >>> vl.temporal.fit(vl.datasets.load("digits")[0], design)
    Temporal network of 8,576 synapses: Excite 6x6x32 -> WTA 6x6x32 -> Pool 5x5x32 -> Excite 1x1x10
    """

    units: tuple[Any, ...]
    coding: Any = field(default_factory=Coding)
    training: Training = field(default_factory=Training)

    def __post_init__(self) -> None:
        require("units", self.units, Sequence, "a list of units")
        require("training", self.training, Training, "a temporal.Training")
        object.__setattr__(self, "units", tuple(self.units))
        for part in self.coding, *self.units:
            if isinstance(part, type) or not (callable(part) or learns(part)):
                raise InputError(
                    f"{part!r} is no coding or unit. Give an object that can be called, or that has a fit method."
                )
        last = self.units[-1] if self.units else None
        if last is None or (isinstance(last, Excite) and not last.learning.supervised):
            raise InputError(
                "The last unit must name a class, as an Excite with the rule 'mean' or 'reward' does."
            )
        if any(isinstance(unit, Excite) and unit.learning == RULES["reward"] for unit in self.units[:-1]):
            raise InputError(
                "The rule 'reward' needs the network's answer, so only the last unit may have it."
            )
        refuse_idle(self)

    @property
    def idle(self) -> dict[str, str]:
        """The settings of ``training`` that no unit uses, each with the reason."""
        unread = set(Training.params())
        for unit in filter(learns, self.units):
            unread -= set(unit.learning.reads if isinstance(unit, Excite) else getattr(unit, "reads", unread))
        return {f"training.{name}": "no rule of this design uses it" for name in sorted(unread)}

    @property
    def t_max(self) -> float:
        """The time that the coding spreads its spikes over: that of the first layer's neuron."""
        return next((unit.neuron for unit in self.units if isinstance(unit, Excite)), SLIDES).t_max

    def with_response(self, response: str | Curve) -> "Design":
        """With this response function in every layer."""
        units = [
            unit.replace(neuron=unit.neuron.replace(response=response)) if isinstance(unit, Excite) else unit
            for unit in self.units
        ]
        return self.replace(units=units)


@dataclass(frozen=True)
class TwoLayer(Settings):
    """The slides' example: a few 4x4 class-mean columns with t-1-WTA, merged into one more.

    >>> design = vl.temporal.TwoLayer(threshold=40).design([(3, 3), (5, 5)])
    >>> design.units[0].corners, design.units[0].neuron.threshold
    (((3, 3), (5, 5)), 40.0)
    """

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

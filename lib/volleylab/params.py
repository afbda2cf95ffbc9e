"""Declared parameters: one declaration drives validation, sliders, options and saved settings.

This module, and each ``settings`` module built on it, imports no NumPy, so that ``--help`` is quick.
"""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

from .errors import InputError


@dataclass(frozen=True)
class Param:
    """What one parameter means and may be. ``slider`` is the (low, high, step) that is worth exploring."""

    default: Any
    meaning: str
    kind: type
    low: float = -math.inf
    high: float = math.inf
    unit: str = ""
    label: str = ""
    slider: tuple[float, float, float] | None = None
    choices: tuple[str, ...] = ()

    @property
    def allowed(self) -> str:
        if self.choices:
            return "one of " + ", ".join(self.choices)
        if self.kind is bool:
            return "true or false"
        noun = "a whole number" if self.kind is int else "a number"
        if self.high == math.inf:
            return f"{noun} of at least {self.low:,.10g} {self.unit}".rstrip()
        return f"{noun} from {self.low:,.10g} to {self.high:,.10g} {self.unit}".rstrip()

    def check(self, name: str, value: Any) -> Any:
        """Return ``value`` as a plain Python value, or refuse it. None passes if it is the default."""
        if value is None and self.default is None:
            return None
        if self.choices:
            good = isinstance(value, str) and value in self.choices
        elif self.kind is bool:
            good = value in (True, False)
        else:
            number = isinstance(value, Integral if self.kind is int else Real) and not isinstance(value, bool)
            good = number and self.low <= value <= self.high and abs(value) < 1e300
        if not good:
            shown = repr(value) if isinstance(value, str) else value
            raise InputError(f"{name} is {shown}, but must be {self.allowed}.")
        return self.kind(value)


def param(default: Any, meaning: str, *, kind: type | None = None, **details: Any) -> Any:
    """Declare a field of a ``Settings`` dataclass. Give ``kind`` if the default is None or MISSING."""
    declaration = Param(default, meaning, kind or type(default), **details)
    return dataclasses.field(default=default, metadata={"param": declaration})


@dataclass(frozen=True)
class Settings:
    """Base of the frozen records whose fields are declared with ``param``."""

    def __post_init__(self) -> None:
        for name, declaration in self.params().items():
            object.__setattr__(self, name, declaration.check(name, getattr(self, name)))

    @classmethod
    def params(cls) -> dict[str, Param]:
        return {f.name: f.metadata["param"] for f in dataclasses.fields(cls) if "param" in f.metadata}

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """Build the record from those of ``values`` that it declares."""
        return cls(**{name: values[name] for name in cls.params() if name in values})

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)


def jsonable(value: Any) -> Any:
    """``value`` with arrays as lists and None for each undefined number."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

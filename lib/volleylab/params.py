"""Declared parameters: one declaration drives validation, sliders, options and saved settings.

This module, and each ``settings`` module built on it, imports no NumPy, so that ``--help`` is quick.
"""

import dataclasses
import inspect
import math
import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from numbers import Integral, Real
from typing import Any, ClassVar, Self

from .errors import InputError


@dataclass(frozen=True)
class Param:
    """What one parameter means and may be. ``slider`` is the (low, high, step) that is worth exploring.

    ``also`` is a class whose objects are allowed beside the choices. With ``pair``, so is (rows, columns).
    """

    default: Any
    meaning: str
    kind: type
    low: float = -math.inf
    high: float = math.inf
    unit: str = ""
    label: str = ""
    slider: tuple[float, float, float] | None = None
    choices: tuple[str, ...] = ()
    also: type | None = None
    pair: bool = False

    @property
    def allowed(self) -> str:
        if self.choices:
            return "one of " + ", ".join(self.choices) + (f", or a {self.also.__name__}" if self.also else "")
        if self.kind is bool:
            return "true or false"
        noun = "a whole number" if self.kind is int else "a number"
        noun += ", or a pair of them," if self.pair else ""
        if (self.low, self.high) == (-math.inf, math.inf):
            return noun
        if self.high == math.inf:
            return f"{noun} of at least {self.low:,.10g} {self.unit}".rstrip()
        return f"{noun} from {self.low:,.10g} to {self.high:,.10g} {self.unit}".rstrip()

    def describe(self, name: str) -> str:
        """The parameter's entry in ``help()``."""
        default = "" if self.default is dataclasses.MISSING else f"; default {self.default!r}"
        meaning = textwrap.fill(f"{self.meaning[:1].upper()}{self.meaning[1:]}.", 100)
        return f"{name} : {self.allowed}{default}\n{textwrap.indent(meaning, '    ')}"

    def check(self, name: str, value: Any) -> Any:
        """Return ``value`` as a plain Python value, or refuse it. None passes if it is the default."""
        if value is None and self.default is None:
            return None
        if self.also and isinstance(value, self.also):
            return value
        if self.pair and isinstance(value, tuple | list) and len(value) == 2:
            return tuple(Param(1, "", int, self.low, self.high).check(name, side) for side in value)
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
    """Declare a field of a ``Settings`` record, so that it is checked, documented and can be tuned.

    Parameters
    ----------
    default
        Its value unless given.
    meaning : str
        A phrase for ``help()``, a control and the command line.
    kind : int, float, bool or str
        Needed only if the default is None or ``dataclasses.MISSING``.
    **details
        ``low`` and ``high``, or ``choices``; a ``unit`` and a ``label``; and ``slider``, the (low, high, step)
        that a page's control and a search cover.

    >>> from dataclasses import dataclass
    >>> @dataclass(frozen=True)
    ... class Leak(vl.Settings):
    ...     rate: float = vl.param(0.1, "share that is lost", low=0, high=1)
    >>> Leak(rate=2)
    Traceback (most recent call last):
    volleylab.errors.InputError: rate is 2, but must be a number from 0 to 1.
    """
    declaration = Param(default, meaning, kind or type(default), **details)
    return dataclasses.field(default=default, metadata={"param": declaration})


def require(name: str, value: Any, kind: Any, wanted: str) -> None:
    """Refuse an argument that is not of ``kind``. ``wanted`` ends the sentence, as in "an Eedn network"."""
    if not isinstance(value, kind):
        package = type(value).__module__.split(".")
        owner = f"{package[1]}." if package[0] == __package__ else ""
        raise InputError(f"{name} is of type {owner}{type(value).__name__}, but must be {wanted}.")


class Frozen:
    """Base of frozen dataclasses. Each array is a read-only copy, so that nothing can change under a cache."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __post_init__(self) -> None:
        for name, value in self._arguments().items():
            if hasattr(value, "setflags"):
                array = value.copy()
                array.setflags(write=False)
                object.__setattr__(self, name, array)

    def __reduce__(self) -> tuple[Any, ...]:
        # Without this, a deep copy or a pickle would have writable arrays beside the old caches.
        return partial(type(self), **self._arguments()), ()

    def _arguments(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self) if field.init}

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed, checked as a new record is."""
        arguments = self._arguments()
        if unknown := sorted(changes.keys() - arguments.keys()):
            raise InputError(
                f"{unknown[0]} is not a setting of {type(self).__name__}, which has {', '.join(arguments)}."
            )
        return type(self)(**arguments | changes)


@dataclass(frozen=True)
class Settings(Frozen):
    """Base of the frozen records whose fields are declared with ``param``.

    A subclass checks its values, lists its parameters in ``help()``, and has ``replace`` for a changed copy.

    >>> vl.Neuron().replace(threshold=20).threshold, vl.Neuron.params()["t_rise"].unit
    (20.0, 'ms')
    """

    def __init_subclass__(cls) -> None:
        # This runs before @dataclass does, so the class's own fields are still its attributes.
        fields = cls.__dataclass_fields__ | vars(cls)
        entries = [
            field.metadata["param"].describe(name)
            for name, field in fields.items()
            if isinstance(field, dataclasses.Field) and "param" in field.metadata
        ]
        if entries:
            text, *example = re.split(
                r"\n\n(?=>>>|Examples?\n)", inspect.cleandoc(cls.__doc__ or ""), maxsplit=1
            )
            cls.__doc__ = "\n\n".join([text, "\n".join(["Parameters", "----------", *entries]), *example])

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, declaration in self.params().items():
            object.__setattr__(self, name, declaration.check(name, getattr(self, name)))

    @classmethod
    def params(cls) -> dict[str, Param]:
        return dict(_declarations(cls))  # type: ignore[arg-type]  # mypy takes the instances' hash.

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """Build the record from those of ``values`` that it declares."""
        return cls(**{name: values[name] for name in cls.params() if name in values})


@cache
def _declarations(record: Any) -> dict[str, Param]:
    return {f.name: f.metadata["param"] for f in dataclasses.fields(record) if "param" in f.metadata}


def jsonable(value: Any) -> Any:
    """``value`` with arrays as lists and None for each undefined number."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

"""A page's state: one frozen record, of which the controls, the link and the settings file are views."""

import contextlib
import dataclasses
import functools
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..params import Param, Settings, jsonable


@dataclass(frozen=True, eq=False)
class Item:
    """A data set or a model that a menu offers. Links and settings files hold only its ``name``.

    ``code`` is a Python expression for it, and ``make()`` gives the thing itself.
    """

    name: str
    code: str
    make: Callable[[], Any]

    @functools.cached_property
    def value(self) -> Any:
        return self.make()


@dataclass(frozen=True)
class _Custom(Param):
    checker: Any = None

    def check(self, name: str, value: Any) -> Any:
        return self.checker(name, value)


def _field(declared: Param) -> Any:
    return dataclasses.field(default=declared.default, metadata={"param": declared})


def like(record: type[Settings], name: str, **changes: Any) -> Any:
    """Declare a setting as ``record`` declares its parameter ``name``, but for ``changes``."""
    return _field(dataclasses.replace(record.params()[name], **changes))


def custom(default: Any, meaning: str, check: Callable[[str, Any], Any], label: str = "") -> Any:
    """Declare a setting of any kind. ``check(name, value)`` returns a hashable value, or refuses."""
    return _field(_Custom(default, meaning, type(default), label=label, checker=check))


def item(meaning: str, label: str = "") -> Any:
    """Declare a setting that holds an ``Item``. The panel finds it by name, and so has checked it."""
    return _field(_Custom(None, meaning, Item, label=label, checker=lambda name, value: value))


def check_corner(name: str, corner: Any) -> tuple[int, ...]:
    """A field's one-based row and column."""
    if not isinstance(corner, list | tuple) or len(corner) != 2:
        raise InputError(f"{name} is {corner!r}, but must be a row and a column, such as [13, 15].")
    place = Param(1, "a corner's row or column", int, low=1, high=1e6)
    return tuple(place.check(name, part) for part in corner)


@dataclass(frozen=True)
class State(Settings):
    """All that a page depends on. Each declared field is a setting; any other holds a run's progress."""

    data: Item = item("the training and test sets", "Data")  # noqa: RUF009

    @property
    def settings(self) -> dict[str, Any]:
        """The settings as plain values."""
        values = self.values(*self.params())
        return {
            name: value.name if isinstance(value, Item) else jsonable(value) for name, value in values.items()
        }

    @property
    def data_code(self) -> str:
        """A line of Python that loads the data as ``train`` and ``test``."""
        return f"train, test = {self.data.code}"

    def values(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}

    def keywords(self, *names: str) -> str:
        """Some settings as the keyword arguments of a call, for a script."""
        return ", ".join(f"{name}={value!r}" for name, value in self.values(*names).items())

    def to_query(self) -> dict[str, str]:
        """The settings, as a link holds them."""
        return {
            name: value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
            for name, value in self.settings.items()
        }

    @classmethod
    def from_query(cls, query: Mapping[str, str]) -> dict[str, Any]:
        """The settings in a link. Other names, such as a token, are passed over."""
        declared = cls.params()
        settings: dict[str, Any] = {name: text for name, text in query.items() if name in declared}
        for name, text in settings.items():
            if declared[name].kind not in (str, Item) or text == "null":
                with contextlib.suppress(ValueError, RecursionError):  # Left as text, for its check to name.
                    settings[name] = json.loads(text)
        return settings

"""Controls made from parameter declarations, and the settings that they hold."""

import contextlib
import json
import math
import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets as w
import traitlets

from ...errors import InputError
from ...params import Param, Settings

_FINEST, _ECHO_SECONDS = 1e-10, 1.0


class Slider(w.FloatSlider):
    """A slider that keeps the exact value that Python gives it.

    A browser snaps any value to the slider's step, adds rounding noise, and sends that back as a move.
    """

    value: float
    min: float
    max: float
    step: float

    def __init__(self, **options: Any) -> None:
        super().__init__(readout_format="", **options)
        self._usual_step = self.step
        self._given: deque[tuple[float, float]] = deque(maxlen=32)

    def place(self, value: float) -> None:
        """Go to ``value``, with a finer step until the user's next move if it lies between two steps."""
        if value != self.value:
            self._given.extend([(self.value, time.monotonic()), (value, time.monotonic())])
            self.step = _FINEST  # Neither the old value nor the new may be snapped on the way.
            self.min, self.max, self.value = min(self.min, value), max(self.max, value), value
            steps = (self._usual_step, *(10.0**-places for places in range(1, 10)))
            self.step = next((s for s in steps if abs(math.remainder(value - self.min, s)) < 1e-11), _FINEST)

    def set_state(self, state: dict[str, Any]) -> None:
        recent = [given for given, when in list(self._given) if time.monotonic() - when < _ECHO_SECONDS]
        sent = state.get("value", math.inf)
        if all(abs(sent - given) > 1e-8 for given in (self.value, *recent)):
            self._given.clear()
            super().set_state(state)
            self.step = self._usual_step


class Automatic(w.VBox):
    """A control for a parameter that may be None, which leaves the choice to the library."""

    value = traitlets.Any(None, allow_none=True)

    def __init__(self, inner: w.Widget) -> None:
        self.inner = inner
        self.auto = w.Checkbox(True, description="automatic", indent=False)
        super().__init__([inner, self.auto])
        inner.disabled = True
        inner.observe(self._edited, "value")
        self.auto.observe(self._edited, "value")

    def _edited(self, change: Any) -> None:
        self.value = None if self.auto.value else self.inner.value

    @traitlets.observe("value")
    def _assigned(self, change: Any) -> None:
        with self.auto.hold_trait_notifications():
            self.auto.value = self.inner.disabled = change.new is None
            if change.new is not None:
                assign(self.inner, change.new)


class Hidden(w.DOMWidget):
    """Holds a setting that no single control shows."""

    value = traitlets.Any()


def check_corner(name: str, corner: Any) -> list[int]:
    """A field's one-based [row, column]."""
    if not isinstance(corner, list | tuple) or len(corner) != 2:
        raise InputError(f"{name} is {corner!r}, but must be a row and a column, such as [13, 15].")
    return [Param(1, "a corner's row or column", int, low=1, high=1e6).check(name, part) for part in corner]


def control(name: str, declared: Param) -> w.Widget:
    """A menu, tick box, slider or number box for one declared parameter."""
    label = (declared.label or name.replace("_", " ").capitalize()) + (
        f" ({declared.unit})" if declared.unit else ""
    )
    common: dict[str, Any] = {"description": label, "tooltip": declared.meaning}
    if declared.default is not None:
        common["value"] = declared.default
    elif math.isfinite(declared.low):
        common["value"] = declared.low
    whole = declared.kind is int
    if declared.choices:
        widget = w.Dropdown(options=declared.choices, **common)
    elif declared.kind is bool:
        widget = w.Checkbox(indent=False, **common)
    elif declared.kind is str:
        widget = w.Text(continuous_update=False, **common)
    elif declared.slider:
        low, high, step = declared.slider
        widget = (w.IntSlider if whole else Slider)(min=low, max=high, step=step, **common)
    else:
        widget = (w.IntText if whole else w.FloatText)(**common)
    return Automatic(widget) if declared.default is None else widget


def assign(widget: w.Widget, value: Any) -> None:
    """Set a control. A slider grows to reach a value that is allowed but beyond its usual range."""
    if isinstance(widget, Slider):
        widget.place(value)
    elif isinstance(widget, w.IntSlider):
        widget.min, widget.max = min(widget.min, value), max(widget.max, value)
    widget.value = value


def _tidy(value: Any) -> Any:
    """Without a slider's rounding noise."""
    return float(f"{value:.12g}") if isinstance(value, float) else value


class Controls:
    """Named controls. ``controls[name]`` is the widget, which has the CSS class ``vl-set-NAME``."""

    def __init__(self, records: tuple[type[Settings], ...], on_change: Callable[[], None]) -> None:
        self._records, self._on_change = records, on_change
        self._widgets: dict[str, w.Widget] = {}
        self._checks: dict[str, Callable[[str, Any], Any]] = {}
        self.defaults: dict[str, Any] = {}
        for record in records:
            for name, declared in record.params().items():
                self.declare(name, declared)

    def declare(self, name: str, declared: Param) -> w.Widget:
        """Make a control for one more parameter."""
        return self.add(name, control(name, declared), declared.check)

    def add(self, name: str, widget: w.Widget, check: Callable[[str, Any], Any] | None = None) -> w.Widget:
        """Make any widget's ``value`` a setting. ``check(name, value)`` returns the value or refuses it."""
        self._widgets[name], self.defaults[name] = widget, widget.value
        self._checks[name] = check or self._check_like_default
        widget.add_class(f"vl-set-{name}").observe(lambda _: self._on_change(), "value")
        return widget

    def __getitem__(self, name: str) -> w.Widget:
        return self._widgets[name]

    def box(self, *names: str) -> w.VBox:
        return w.VBox([self[name] for name in names])

    def values(self) -> dict[str, Any]:
        return {name: _tidy(widget.value) for name, widget in self._widgets.items()}

    def assign(self, changes: Mapping[str, Any]) -> None:
        """Change all of these settings or, if one is refused, none."""
        for name in changes:
            if name not in self._widgets:
                raise InputError(
                    f"{name!r} is not a setting here. The settings are {', '.join(self._widgets)}."
                )
        checked = {name: self._checks[name](name, value) for name, value in changes.items()}
        for record in self._records:
            if checked.keys() & record.params().keys():
                record.pick(self.values() | checked)
        for name, value in checked.items():
            assign(self[name], value)

    def to_text(self) -> dict[str, str]:
        """The settings, as a link holds them."""
        return {
            name: value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
            for name, value in self.values().items()
        }

    def from_text(self, texts: Mapping[str, str]) -> dict[str, Any]:
        """The reverse of ``to_text``. Other names, such as a token, are passed over."""
        values: dict[str, Any] = {name: text for name, text in texts.items() if name in self._widgets}
        for name, text in values.items():
            if not isinstance(self.defaults[name], str):
                with contextlib.suppress(ValueError, RecursionError):  # Left as text, for its check to name.
                    values[name] = json.loads(text)
        return values

    def _check_like_default(self, name: str, value: Any) -> Any:
        widget, default = self[name], self.defaults[name]
        if hasattr(widget, "options"):
            options = [option[1] if isinstance(option, tuple) else option for option in widget.options]
            if value not in options:
                raise InputError(f"{name} is {value!r}, but must be one of {', '.join(map(str, options))}.")
        elif type(value) is not type(default):
            raise InputError(f"{name} is {value!r}, but must be a value like {default!r}.")
        return value

"""Controls made from parameter declarations. They hold nothing: they show values, and report moves."""

import functools
from collections.abc import Callable, Mapping
from threading import RLock
from typing import Any

import anywidget
import ipywidgets as w
import traitlets as t

from ..params import Param
from .state import Item
from .views import static, synced


class Number(anywidget.AnyWidget):
    """A number to type and, if it has a ``step``, to slide from ``min`` to ``max``.

    The value is never rounded or clipped, as ipywidgets' sliders would do. Text that is no number comes
    as it was typed, for the setting's check to name. An empty box is None, and shows ``placeholder``.
    """

    _esm = static("number.js")
    value = synced(t.Any(None, allow_none=True))
    description = synced(t.Unicode())
    min = synced(t.Float())
    max = synced(t.Float())
    step = synced(t.Float())
    optional = synced(t.Bool())
    placeholder = synced(t.Unicode("auto"))
    continuous_update = synced(t.Bool(True))
    disabled = synced(t.Bool())


def control(name: str, declared: Param) -> w.Widget:
    """A menu, tick box, text box or number for one declared parameter."""
    label = declared.label or name.replace("_", " ").capitalize()
    common = {"description": label + f" ({declared.unit})" * bool(declared.unit), "tooltip": declared.meaning}
    if declared.choices or declared.kind is Item:
        return w.Dropdown(options=declared.choices, **common)
    if declared.kind is bool:
        return w.Checkbox(indent=False, **common)
    if declared.kind is str:
        return w.Text(continuous_update=False, **common)
    low, high, step = declared.slider or (0, 0, 0)
    return Number(min=low, max=high, step=step, optional=declared.default is None, **common)


class Controls:
    """``controls[name]`` is a parameter's widget, which has the CSS class ``vl-set-NAME``.

    ``on_move(name, value)`` hears of each move by the user, and answers it with ``show``.
    """

    def __init__(self, declared: Mapping[str, Param], on_move: Callable[[str, Any], None]) -> None:
        self._declared, self._on_move = declared, on_move
        self.widgets: dict[str, w.Widget] = {}
        self.lock = RLock()
        self._values: dict[str, Any] = {}
        self._showing = False

    def __getitem__(self, name: str) -> w.Widget:
        if name not in self.widgets:
            self.bind(name, control(name, self._declared[name]))
        return self.widgets[name]

    def bind(self, name: str, widget: w.Widget) -> Any:
        """Make any widget's ``value`` the control of a parameter, and return the widget."""
        self.widgets[name] = widget.add_class(f"vl-set-{name}")
        widget.observe(functools.partial(self._moved, name), "value")
        return widget

    def box(self, *names: str) -> w.VBox:
        return w.VBox([self[name] for name in names])

    def disable(self, names: tuple[str, ...], reasons: Mapping[str, str]) -> None:
        """Of these controls, grey those that have a reason to do nothing, and give it as their tip."""
        for name in names:
            self[name].disabled = name in reasons
            self[name].tooltip = reasons.get(name, self._declared[name].meaning)

    def show(self, values: Mapping[str, Any], menus: Mapping[str, tuple[str, ...]]) -> None:
        """Show these values, and the options of any ``menus``."""
        with self.lock:
            self._showing = True
            try:
                for name, widget in self.widgets.items():
                    if name in menus and widget.options != menus[name]:
                        widget.options = menus[name]
                    elif name in self._values and self._values[name] == values[name]:
                        continue  # It is right already, and its next move may be on the way.
                    widget.value = self._values[name] = values[name]
            finally:
                self._showing = False

    def _moved(self, name: str, change: Any) -> None:
        with self.lock:
            if not self._showing:
                # Another thread may have shown an older value since the move was made.
                self._values[name] = change.owner.value
                self._on_move(name, change.new)

"""Live views: a plotly chart, a grid of coloured cells, and a table whose rows can be picked."""

import functools
import json
import os
from collections.abc import Callable, Sequence
from importlib import resources
from typing import Any

import anywidget
import ipywidgets as w
import numpy as np
import traitlets as t

from ..pages import OWN_SERVER
from ..params import jsonable
from ..plot import style
from ..resources import plotly_script

_AXIS = {
    "gridcolor": "#eef1f5",
    "linecolor": style.MUTED,
    "zeroline": False,
    "title": {"standoff": 6, "font": {"size": 11}},
}
_LOOK = {
    "font": {"family": "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif", "size": 11, "color": style.INK},
    "colorway": [style.BLUE, style.ORANGE, *style.CLASSES[3:]],
    "margin": {"l": 46, "r": 10, "t": 8, "b": 36},
    "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    "dragmode": False,
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}


def static(name: str) -> str:
    return (resources.files(__package__) / "static" / name).read_text("utf-8")


def synced(trait: Any) -> Any:
    return trait.tag(sync=True)


class _Library(w.DOMWidget):
    """plotly.js as one widget that all charts share. A FigureWidget would send its 5 MB for each chart."""

    source = synced(t.Bytes())


@functools.cache
def _plotly() -> _Library:
    # Our own server's pages load it as a file, which a browser keeps.
    return _Library(source=b"" if OWN_SERVER in os.environ else plotly_script().read_bytes())


class Chart(anywidget.AnyWidget):
    """A plotly chart, drawn from plain dictionaries. ``x`` and ``y`` label the axes."""

    _esm = static("chart.js")
    _library = synced(t.Unicode())
    _figure = synced(t.Unicode())

    def __init__(self, x: str = "", y: str = "", height: int = 220, **layout: Any) -> None:
        super().__init__(_library=_plotly().model_id, layout={"height": f"{height}px"})
        self._layout = {"template": {"layout": _LOOK}, **layout}
        self._titles = {"xaxis": x, "yaxis": y}
        self.draw([])

    def draw(self, traces: Sequence[dict[str, Any]], **layout: Any) -> None:
        """Replace the traces. Arrays may be NumPy's; NaN leaves a gap. ``layout`` holds for this drawing."""
        self.traces = traces
        merged = self._layout | layout
        for axis, title in self._titles.items():
            merged[axis] = {"title": {"text": title}} | self._layout.get(axis, {}) | layout.get(axis, {})
        self._figure = json.dumps(jsonable({"data": traces, "layout": merged}))


class Grid(anywidget.AnyWidget):
    """A map of cells that can be picked by mouse or keyboard. ``value`` lists the picked [row, column]s.

    ``pick`` is "none", "one" or "many". A cell whose value is NaN is hatched.
    """

    _esm = static("grid.js")
    _picture = synced(t.Dict())
    pick = synced(t.Unicode("none"))
    value = synced(t.List())

    def __init__(self, label: str, pick: str = "none", x: str = "", y: str = "", width: int = 520) -> None:
        super().__init__(pick=pick, layout={"max_width": f"{width}px"})
        self._frame = {"label": label, "x": x, "y": y}

    def draw(
        self, values: np.ndarray, ramp: str = "score", low: float = 0, high: float = 1, **details: Any
    ) -> None:
        """Show values (R, C) on one of ``style.RAMPS``, with its scale. ``details`` are as for ``paint``."""
        self.values = values
        scale = {"stops": style.RAMPS[ramp], "low": f"{low:.3g}", "high": f"{high:.3g}"}
        self.paint(style.shade(values, ramp, low, high), scale=scale, **details)

    def paint(self, colours: np.ndarray, **details: Any) -> None:
        """Show RGBA bytes (R, C, 4).

        ``details``: ``texts`` and ``tips``, one string per cell in row order, written in it and shown on
        hovering; ``rows`` and ``columns``, the axes' tick labels; ``label``, ``x`` and ``y``.
        """
        cells = {"shape": colours.shape[:2], "colours": colours.astype(np.uint8).tobytes()}
        self._picture = self._frame | jsonable(details) | cells

    def on_click(self, callback: Callable[[int, int], None]) -> None:
        """Call back with each cell that the user picks. A change of ``value`` from Python does not count."""
        self.on_msg(lambda _, message, __: callback(*message["cell"]))


class Rows(anywidget.AnyWidget):
    """A ``markup.table`` in ``html`` whose rows can be picked. ``value`` is the picked row's index."""

    _esm = static("rows.js")
    html = synced(t.Unicode())
    value = synced(t.Int(0))

    def on_click(self, callback: Callable[[int], None]) -> None:
        """Call back with each row that the user picks. Only Python changes ``value``."""
        self.on_msg(lambda _, message, __: callback(message["row"]))

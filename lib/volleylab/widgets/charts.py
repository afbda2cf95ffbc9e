"""Charts that the neuron and network dashboards share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..plot import style
from .markup import text
from .views import Chart

MOST_RACERS = 12


def line(x: Any, y: Any, name: Any, colour: str, width: float = 1.5) -> dict[str, Any]:
    return {"x": x, "y": y, "name": text(name), "mode": "lines", "line": {"color": colour, "width": width}}


def dot(x: float, y: float, name: str) -> dict[str, Any]:
    return {
        "x": [x],
        "y": [y],
        "name": name,
        "mode": "markers",
        "marker": {"color": style.ORANGE, "size": 10},
    }


def threshold_line(level: float) -> dict[str, Any]:
    label = {"text": "threshold", "textposition": "end", "yanchor": "bottom", "font": {"size": 11}}
    line = {"color": style.MUTED, "dash": "dash", "width": 1}
    return {
        "type": "line",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "y0": level,
        "y1": level,
        "line": line,
        "label": label,
    }


def nearest_cell(result: Any, corner: Any) -> list[int]:
    """The [row, column] on a field study's map of the field nearest to a one-based corner."""
    axes = zip((result.rows, result.columns), corner, strict=True)
    return [int(np.abs(corners - wanted).argmin()) for corners, wanted in axes]


def racers(times: np.ndarray) -> np.ndarray:
    """The classes worth showing, in their own order: all of them, or the first few to fire."""
    return np.sort(np.argsort(times, kind="stable")[:MOST_RACERS])


def draw_race(chart: Chart, times: np.ndarray, names: Sequence[Any], window: float) -> None:
    """Each class's output spike on a line of its own, with the WTA's window shaded."""
    shown, first = racers(times), times.min()
    labels = [text(name) for name in style.short(names[index] for index in shown)]
    fired = times[shown][np.isfinite(times[shown])]
    line = {"width": 5, "color": [style.class_colour(index) for index in shown]}
    spikes = {
        "x": times[shown],
        "y": np.arange(len(shown)),
        "text": [text(names[index]) for index in shown],
        "mode": "markers",
        "marker": {"symbol": "line-ns", "size": 11, "line": line},
        "hovertemplate": "%{text} fires at %{x:.3f} ms<extra></extra>",
    }
    axes: dict[str, Any] = {"xaxis": {"range": [0, 1], "showticklabels": False}}
    if fired.size:
        span = max(fired.max() - first, 1.2 * window, 1e-3)
        band = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "x0": first, "x1": first + window}
        look = {"fillcolor": "#d95f0226", "line": {"color": style.ORANGE, "width": 0.5}, "layer": "between"}
        axes = {"xaxis": {"range": [first - 0.05 * span, first + 1.05 * span]}, "shapes": [band | look]}
    silent = [
        {
            "text": "silent",
            "xref": "paper",
            "x": 1,
            "y": place,
            "showarrow": False,
            "font": {"color": style.MUTED},
        }
        for place in np.flatnonzero(np.isinf(times[shown])).tolist()
    ]
    rows = {
        "tickvals": spikes["y"],
        "ticktext": labels,
        "range": [len(shown) - 0.4, -0.6],
        "automargin": True,
    }
    chart.draw([spikes], yaxis=rows, annotations=silent, **axes)

"""The Learning page's views of the whole run. Each draws itself from a result."""

import threading
from collections.abc import Callable
from typing import Any

import anywidget
import numpy as np
import traitlets as t

from ...plot import style
from ...studies.stream import RECENT
from .. import charts, markup
from ..views import Chart, static, synced
from . import pictures
from .result import Result


class Answers(anywidget.AnyWidget):
    """A picture with a dot for each test example, which a click or an arrow key picks.

    Once a browser shows it, ``drawn`` is an event that is set whenever that browser has caught up.
    """

    _esm = static("plane.js")
    _picture = synced(t.Dict())

    def __init__(self, on_pick: Callable[[int], None]) -> None:
        super().__init__()
        self.drawn: threading.Event | None = None

        def heard(_: Any, message: dict[str, int], __: Any) -> None:
            if "dot" in message:
                on_pick(message["dot"])
            else:
                self.drawn = self.drawn or threading.Event()
                self.drawn.set()

        self.on_msg(heard)

    def show(self, result: Result) -> str:
        """Draw, and give the picture's key."""
        picture, state = pictures.answers_picture(result), result.state
        self._picture = {
            "shape": picture.pixels.shape[:2],
            "pixels": picture.pixels.tobytes(),
            "places": picture.places.astype(np.float32).tobytes(),
            "colours": picture.colours,
            "wrong": picture.wrong.tobytes(),
            "picked": state.example,
            "tile": 0 if result.tested.plane else 1 / pictures.TILES,
            "label": f"Answers at tWTA {state.t_wta:g} ms, after {result.study.seen:,} examples",
        }
        return picture.key


class Errors(Chart):
    """The error so far, with a mark at each disturbance."""

    def __init__(self) -> None:
        legend = {"orientation": "v", "x": 1.01, "y": 1, "yanchor": "top", "traceorder": "reversed"}
        shares = {"range": [-0.02, 1.02], "tickformat": ".0%", "dtick": 0.25}
        super().__init__("examples", height=158, yaxis=shares, legend=legend, showlegend=True)

    def show(self, result: Result) -> None:
        table, look = result.table().round(4), {"color": style.MUTED, "width": 1, "dash": "dot"}
        marks = [
            {"type": "line", "x0": seen, "x1": seen, "y0": 0, "y1": 1, "line": look}
            | {"label": {"text": word, "textposition": "end", "xanchor": "right", "yanchor": "bottom"}}
            for seen, word in result.events[-12:]
        ]
        lines = [
            charts.line(table.examples, table.unanswered, "no answer", style.ORANGE, 1),
            charts.line(table.examples, table.error, "error", style.BLUE, 2),
        ]
        self.draw(lines, shapes=marks, xaxis={"range": [0, max(RECENT, result.study.seen)]})


def headline(result: Result) -> markup.Html:
    study, scores = result.study, result.scores
    figures = {
        "examples seen": f"{study.seen:,}",
        f"error, last {RECENT}": f"{study.error:.1%}" if study.seen else "–",
        f"right, of {scores.examples} test examples": f"{scores.accuracy:.1%}",
        "answered": f"{scores.coverage:.1%}",
    }
    return markup.stats(figures)


def notes(result: Result) -> list[str]:
    """Why the column fails, if there is a plain reason."""
    study, found = result.study, []
    if study.seen and not len(study.network.units[0](result.tested.volleys[:50]).lines):
        found.append("No neuron reaches the threshold. Lower it, or lengthen Tfall.")
    elif study.seen and study.conditions.response == "step" and result.scores.coverage < 0.5:
        found.append(
            "A step fires a neuron only at an input's own time, so classes tie, and a tie is no answer."
        )
    if study.conditions.flatten and np.isfinite(result.tested.times).all():
        found.append("Every line spikes in every example, so without their times all examples are the same.")
    return found

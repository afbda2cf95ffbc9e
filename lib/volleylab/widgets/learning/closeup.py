"""One example on the Learning page: what came of it, its spikes and the race, and what it teaches."""

from typing import Any

import ipywidgets as w
import numpy as np

from ...plot import style
from ...temporal.responses import weight_function
from ...temporal.volleys import Volleys
from .. import charts, markup
from ..views import Chart, Grid
from . import pictures
from .result import Result

FEW = 8  # So many lines can each be named.


class CloseUp(w.HBox):
    def __init__(self, chooser: w.Widget) -> None:
        self.verdict, self.remark = w.HTML(), w.HTML()
        self.race = Chart("time (ms)", height=182, showlegend=False)
        self.change = Grid("Changes of weight").add_class("vl-change")
        cards = (
            markup.card("", self.verdict, chooser, basis=215),
            markup.card("Its spikes, and the race to the threshold", self.race, grow=7, basis=400),
            markup.card("What it teaches", self.change, self.remark, grow=3, basis=220),
        )
        super().__init__(cards)
        self.add_class("vl-row")

    def show(self, result: Result) -> None:
        names = style.short(result.study.schema.classes, 12)
        volley = Volleys.from_times(result.example.times.ravel()).normalised()
        crossings = result.study.network.columns[0].crossings(volley).reshape(len(names), -1)
        self.verdict.value = _verdict(result, names, crossings.min(axis=1))
        self._draw_race(result, volley, crossings)
        self._draw_change(result, names)

    def _draw_race(self, result: Result, volley: Volleys, crossings: np.ndarray) -> None:
        """Each class's earliest neuron or, if none fires, its strongest. The input's spikes lie below."""
        study, column = result.study, result.study.network.columns[0]
        neuron, window, first = column.neuron, study.conditions.t_wta, crossings.min()
        end = 1.3 * first + window if first < np.inf else neuron.t_rise + 2 * neuron.t_max
        end, traces = max(end, volley.spike_times.max(initial=0)) + 1, []
        for index in charts.racers(crossings.min(axis=1)):
            weights = column.weights.reshape(*crossings.shape, -1)[index][:, volley.lines]
            crossing, colour, name = (
                crossings[index].min(),
                style.class_colour(index),
                study.schema.classes[index],
            )
            own = weights[crossings[index].argmin() if crossing < np.inf else weights.sum(axis=1).argmax()]
            times = np.union1d(np.linspace(0, end, 60), [min(crossing, end)])
            potential = weight_function(own[:, None], times - volley.spike_times[:, None], neuron).sum(axis=0)
            width = 3 if crossing == first < np.inf else 1.5
            traces.append(charts.line(times.round(3), potential.round(3), name, colour, width))
            if crossing <= end:
                dot = charts.dot(crossing, neuron.threshold, markup.text(name))
                traces.append(dot | {"marker": {"color": colour, "size": 3 + 2 * width}})
        size = 9 if volley.width <= FEW else 3
        tick = {"symbol": "line-ns", "size": size, "line": {"width": size / 3, "color": style.INK}}
        spikes = {"x": volley.spike_times.round(3), "y": volley.lines, "yaxis": "y2", "name": "input"}
        shapes: list[Any] = [charts.threshold_line(neuron.threshold)]
        if first < np.inf:
            band = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "x0": first, "x1": first + window}
            shapes.append(band | {"fillcolor": "#d95f0226", "line": {"color": style.ORANGE, "width": 0.5}})
        self.race.draw(
            [*traces, spikes | {"mode": "markers", "marker": tick}],
            shapes=shapes,
            xaxis={"range": [-0.02 * end, end], "anchor": "y2"},
            yaxis={"domain": [0.38, 1], "range": [0, 1.4 * neuron.threshold], "title": {"text": "potential"}},
            yaxis2={
                "domain": [0, 0.3],
                "range": [volley.width - 0.4, -0.6],
                "title": {"text": "line"},
                "nticks": 5,
            },
        )

    def _draw_change(self, result: Result, classes: list[str]) -> None:
        """The changes of the two neurons that change most."""
        study, (times, _, _, change) = result.study, result.example
        sizes = np.abs(change).max(axis=1)
        moved = [
            each
            for each in np.argsort(-sizes, kind="stable")[:2]
            if sizes[each] > max(1e-5, sizes.max() / 50)
        ]
        markup.reveal(self.change, moved and study.seen)
        if not (moved and study.seen):
            why = (
                "It changes no weight. Try Next mistake."
                if study.seen
                else "It gives the column its first weights."
            )
            self.remark.value = markup.tag("div", markup.note(why), css="vl-unmoved")
            return
        names = [f"{classes[neuron // study.neurons]} #{neuron % study.neurons + 1}" for neuron in moved]
        top, values = float(f"{sizes.max():.2g}"), change[moved]
        if len(times) > 1:
            # There is always room for two tiles, so that each keeps its shape.
            names = [*names, ""][:2]
            tiles = np.vstack([values, 0 * values])[:2].reshape(1, 2, *times.shape)
            tiles, lines = (tiles[..., ::2], "On lines") if study.schema.kind == "image" else (tiles, "")
            self.change.draw(
                pictures.sheet(tiles.mean(axis=-1), 0), "signed", -top, top, columns=names, x=lines
            )
        elif values.shape[1] > FEW:
            self.change.draw(values, "signed", -top, top, rows=names, x="line")
        else:
            texts = [f"{value:+.2f}" if abs(value) >= 0.005 else "0" for value in values.ravel()]
            numbers = list(range(values.shape[1]))
            self.change.draw(values, "signed", -top, top, rows=names, texts=texts, columns=numbers, x="line")
        is_next = result.state.example is None
        self.remark.value = markup.note(
            "Step makes these changes." if is_next else "Test examples are never learned."
        )


def _verdict(result: Result, names: list[str], firsts: np.ndarray) -> markup.Html:
    example, picked = result.example, result.state.example

    def badge(index: int, otherwise: str = "") -> str:
        return markup.badge(index, names[index]) if index >= 0 else otherwise

    mark = "✓" if example.answer == example.target >= 0 else "✗"
    parts = [
        markup.stats(
            {"true class": badge(example.target, "new"), f"answer {mark}": badge(example.answer, "none")}
        )
    ]
    if len(example.times) > 1:
        image = pictures.image_of(example.times, result.study.schema.kind)
        parts.insert(0, markup.picture((255 * image).astype(np.uint8), 40))
    rows = [
        (badge(index), f"{firsts[index]:.3f}" if firsts[index] < np.inf else "never")
        for index in np.argsort(firsts, kind="stable")[:3]
    ]
    heading = markup.heading("The next example" if picked is None else f"Test example {picked}")
    return markup.tag("div", heading, markup.beside(*parts), markup.table(["first to fire", "at (ms)"], rows))

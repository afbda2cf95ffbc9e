"""The Neuron page's two rows: one neuron, and a column's race."""

import math
from typing import Any

import ipywidgets as w
import numpy as np

from ...plot import column as plots
from ...plot import style
from ...temporal.column import Column
from ...temporal.settings import WTA
from .. import charts, markup
from ..controls import Controls
from ..markup import card, number
from ..views import Chart
from .state import LINES, TIMES, WEIGHTS, Firing, NeuronState

COLOURS = "#0072b2", "#009e73", "#cc79a7", "#e69f00"  # The style sheet gives the sliders the same.
SHORTEST_AXIS, AXIS_STEP = 80, 40  # ms


class LoneNeuron(w.HBox):
    """Each weight's function, and their sum, under the sliders of the weights and the spikes."""

    def __init__(self, controls: Controls) -> None:
        self.heading, self._sliders = w.HTML(), [controls[name] for name in TIMES]
        self.functions = Chart("time since the spike (ms)", "potential", 236, showlegend=False)
        margin = {"r": 64, "autoexpand": False}  # So that the time axis lies under the spikes' sliders.
        self.potential = Chart("time (ms)", "potential", 236, showlegend=False, margin=margin)
        weights = controls.box(*WEIGHTS).add_class("vl-lines")
        spikes = controls.box(*TIMES).add_class("vl-lines").add_class("vl-spikes")
        cards = [
            card("Each weight makes a function", weights, self.functions, basis=300),
            card("", self.heading, spikes, self.potential, grow=2, basis=560),
        ]
        super().__init__(cards)
        self.add_class("vl-row")

    def show(self, state: NeuronState, firing: Firing) -> None:
        column, volley, spike = firing.column, firing.volley, firing.spike
        neuron, origin = column.neuron, float(volley.origins[0])
        arrivals = volley.normalised(neuron).times[0] + origin
        times, total = plots.sums(column, volley)[0]
        crossing = column.crossings(volley)[0] + origin
        events = [*state.times, times[total.argmax()] + origin, crossing, spike + 1]
        end = max(SHORTEST_AXIS, AXIS_STEP * math.ceil(max(filter(math.isfinite, events)) / AXIS_STEP))
        top = 1.25 * max(neuron.threshold, total.max(), 20)
        for slider in self._sliders:
            slider.max = end

        self.functions.draw(_functions(column, 0), yaxis={"rangemode": "tozero"})
        tick = {"symbol": "line-ns", "size": 14, "line": {"color": style.ORANGE, "width": 5}}
        side = "middle right" if spike < end / 2 else "middle left"
        label = {"text": "  output spike  ", "mode": "markers+text", "textposition": side}
        summed = charts.line(times + origin, total, "sum", style.INK, 2)
        traces = [
            *(_held(line, end) for line in (*_functions(column, arrivals), summed)),
            charts.dot(crossing, neuron.threshold, "crossing"),
            {"x": [spike], "y": [0.93 * top], "name": "output", "marker": tick} | label,
        ]
        line = charts.threshold_line(neuron.threshold)
        self.potential.draw(traces, shapes=[line], xaxis={"range": [0, end]}, yaxis={"range": [0, top]})
        verdict = (
            f"fires at {spike:.2f} ms" if spike < np.inf else f"stays silent, peaking at {total.max():.1f}"
        )
        late = ", ".join(line for line, time in zip(LINES, arrivals, strict=True) if time == np.inf)
        remark = (
            f"dropped, over Tmax = {neuron.t_max:g} ms late: {late}"
            if late
            else "these sliders move the spikes"
        )
        self.heading.value = markup.heading(f"Spikes shift them, and they add: it {verdict}", remark)


def _functions(column: Column, arrivals: Any) -> list[dict[str, Any]]:
    lines = zip(LINES, COLOURS, *plots.triangles(column.weights, column.neuron, arrivals), strict=True)
    return [charts.line(x, y, f"line {name}", colour) for name, colour, x, y in lines]


def _held(line: dict[str, Any], end: float) -> dict[str, Any]:
    """A line whose last level goes on to the ``end`` of the axis, as a ramp's or a step's does."""
    drawn = np.isfinite(line["x"])
    x, y = line["x"][drawn], line["y"][drawn]
    return line | {"x": np.append(x, x[-1:] + end), "y": np.append(y, y[-1:])}


class RaceView(w.HBox):
    """A test image, the potentials of a column's neurons, and their spikes under the WTA's window."""

    def __init__(self) -> None:
        self.entrant, self.caption = w.HTML(), w.HTML()
        self.rise = Chart("time (ms)", "potential", 256, showlegend=False)
        self.finish = Chart("output spike (ms)", "neuron", 256)
        cards = [
            card("A column races on a real image", self.entrant, basis=300),
            card("", self.caption, self.rise, basis=275),
            card("Their spikes, and the tWTA window", self.finish, basis=275),
        ]
        super().__init__(cards)
        self.add_class("vl-row")

    def show(self, state: NeuronState, firing: Firing) -> None:
        race, heat, names = firing.race, firing.heat, firing.race.schema.classes
        times, neuron, wta = heat.output.times[0], heat.column.neuron, heat.wta
        shown = charts.racers(times)
        lines = plots.sums(Column(heat.column.weights[shown], neuron), heat.volley)
        traces = [
            charts.line(x + heat.volley.origins, y, names[index], style.class_colour(index))
            for index, (x, y) in zip(shown, lines, strict=True)
        ]
        self.rise.draw(
            traces, shapes=[charts.threshold_line(neuron.threshold)], yaxis={"rangemode": "tozero"}
        )
        few = f"first {len(shown)} of {len(names):,} to fire" * (len(shown) < len(names))
        self.caption.value = markup.heading("Its neurons' potentials", few)
        charts.draw_race(self.finish, times, names, wta.window)

        passed = [markup.badge(index, names[index]) for index in np.sort(wta(heat.output).lines)]
        crowd = WTA(wta.window)(heat.output).counts[0]
        why = f"{crowd} in the window, {'and' if passed else 'but only'} {wta.k} may pass."
        label = markup.badge(names.index(heat.label), heat.label) if heat.label in names else heat.label
        facts = markup.stats({"label": label, "passes": markup.tag("span", *passed) if passed else "nothing"})
        verdict = markup.tag("div", facts, markup.note(why if crowd else "No neuron reaches the threshold."))
        image = markup.picture(markup.outlined(heat.image, race.corner, race.size), 140)
        method = markup.note(
            f"Each class has a neuron, whose weights are that class's mean on the tinted field, over "
            f"{len(race.train):,} training images. On {len(race.test):,} test images of {state.data.name}, "
            f"single spikes have held-out accuracy {number(heat.scores.answered_accuracy)} at coverage "
            f"{number(heat.scores.coverage)}."
        )
        self.entrant.value = markup.beside(image, verdict) + method

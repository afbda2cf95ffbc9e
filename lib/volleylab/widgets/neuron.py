"""The neuron dashboard: four spikes into one neuron, then a column's race on a real image."""

import dataclasses
import functools
from typing import TYPE_CHECKING, Any

import ipywidgets as w
import numpy as np

from ..errors import InputError
from ..params import Param
from ..plot import column as plots
from ..plot import style
from ..studies.race import Race
from ..temporal.column import Column
from ..temporal.settings import WTA, Neuron
from ..temporal.volleys import SLIDES, Volleys
from . import charts, markup
from .closeup import outlined
from .markup import card, folded, keywords, number, row
from .old.data import DataChooser, Pair
from .old.panel import Panel
from .views import Chart

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

LINES = {"a": "#0072b2", "b": "#009e73", "c": "#cc79a7", "d": "#e69f00"}
WEIGHTS = (8.0, 2.0, 6.0, 4.0)
CASES = {"same": WEIGHTS, "similar": (7, 3, 8, 2), "dissimilar": (2, 8, 4, 6)}
END = 80  # ms, the end of the time axis
# As the slides draw it: a height equals its weight, and the spike leaves at the crossing.
DRAWN = {"t_rise": 9.2, "t_fall": 40.0, "threshold": 17.0, "slope": 1.0, "pivot": 4.0, "dilate": 1.0}
RACE = {
    "example": Param(0, "the image that races", int, low=0, high=1e9, label="Test image", slider=(0, 99, 1)),
    "per_spike": Param(
        2.125, "the column's threshold, for each of its input spikes", float, low=0.01, high=100,
        label="Threshold per spike", slider=(0.5, 5, 0.125),
    ),
    "t_wta": dataclasses.replace(WTA.params()["window"], default=0.1),
    "k": Param(1, "if more are in the window, none passes", int, 1, 1000, label="k (winners)", slider=(1, 10, 1)),
}  # fmt: skip


class NeuronExplorer(Panel):
    """One neuron whose spikes and weights can be dragged, and a race between a column's neurons."""

    page = "neuron"
    hint = "Try the three patterns, then drag a spike: the neuron fires when its triangles peak together."

    def __init__(self, data: Pair | str | None = None, **settings: Any) -> None:
        super().__init__()
        self._declare()
        self.data = DataChooser(self, data)
        self._race: tuple[Any, Race] | None = None
        self.functions = Chart("time since the spike (ms)", "potential", 222, showlegend=False)
        self.potential = Chart("time (ms)", "potential", 222, showlegend=False, xaxis={"range": [0, END]})
        self.rise = Chart("time (ms)", "potential", 236, showlegend=False)
        self.finish = Chart("output spike (ms)", "neuron", 236)
        self.heading, self.entrant = w.HTML(), w.HTML()
        cases = [
            self.button(case.title(), functools.partial(self.show_case, case), now=True) for case in CASES
        ]
        box = self.controls.box
        weights = box(*(f"weight_{line}" for line in LINES)).add_class("vl-lines")
        spikes = box(*(f"time_{line}" for line in LINES)).add_class("vl-lines").add_class("vl-spikes")
        side = [
            card("Input pattern", row(*cases).add_class("vl-tight"), box(*list(DRAWN)[:3]),
                 folded("More parameters", box(*list(DRAWN)[3:]))),
            card("The race", box(*RACE), self.data),
        ]  # fmt: skip
        main = [
            row(card("Each weight makes a function", weights, self.functions, basis=300),
                card("", self.heading, spikes, self.potential, grow=2, basis=560)),
            row(card("A column races on a real image", self.entrant, basis=300),
                card("Its neurons' potentials", self.rise, basis=275),
                card("Their spikes, and the tWTA window", self.finish, basis=275)),
        ]  # fmt: skip
        self.start(side, main, **settings)

    def show_case(self, case: str) -> None:
        """Set the input to the ``same`` pattern as the weights, a ``similar`` or a ``dissimilar`` one."""
        if case not in CASES:
            raise InputError(f"The case is {case!r}, but must be one of {', '.join(CASES)}.")
        for line, weight, time in zip(LINES, WEIGHTS, Volleys.from_values(CASES[case]).times[0], strict=True):
            self.set(**{f"weight_{line}": weight, f"time_{line}": float(time)})

    def update(self) -> None:
        settings = self.settings
        neuron = Neuron.pick(settings)
        self.column = Column(np.array([settings[f"weight_{line}"] for line in LINES]), neuron)
        self.volley = Volleys.from_times([settings[f"time_{line}"] for line in LINES])
        self.spike = float(self.column(self.volley).times[0, 0])
        self._draw_neuron()
        pair = self.data.load()
        if not self._race or self._race[0] is not pair:
            self._race = pair, Race(*pair)
        wta = WTA(settings["t_wta"], settings["k"])
        self.heat = self._race[1].run(settings["example"], neuron, settings["per_spike"], wta)
        self._draw_race(self._race[1], wta)

    def figure(self) -> "Figure":
        assert self._race
        figure, heat, names = style.figure(10, 3), self.heat, self._race[1].schema.classes
        alone, rise, finish = figure.subplots(1, 3)
        plots.potentials(self.column, self.volley, alone).set_title("One neuron", size=10)
        plots.potentials(heat.column, heat.volley, rise, names).set_title("A column", size=10)
        plots.raster(heat.output, finish, heat.wta, names).set_title(
            "Its output, and the tWTA window", size=10
        )
        return figure

    def table(self) -> "pd.DataFrame":
        return self.heat.to_frame().assign(lone_spike=self.spike)

    def script(self) -> str:
        settings = self.settings
        weights, times = ([settings[f"{kind}_{line}"] for line in LINES] for kind in ("weight", "time"))
        return (
            f"import volleylab as vl\n\nneuron = vl.Neuron({keywords(settings, *DRAWN)})\n"
            f"output = vl.Column({weights}, neuron)(vl.Volleys.from_times({times}))\n\n{self.data.code()}\n"
            f"wta = vl.WTA({settings['t_wta']}, k={settings['k']})\n"
            "race = vl.studies.Race(train, test)\n"
            f"heat = race.run({settings['example']}, neuron, {settings['per_spike']}, wta)\n"
            "table = heat.to_frame().assign(lone_spike=float(output.times[0, 0]))\nprint(table)\n"
        )

    def _declare(self) -> None:
        declare = self.controls.declare
        for name, default in DRAWN.items():
            declared = dataclasses.replace(Neuron.params()[name], default=default)
            declare(
                name, dataclasses.replace(declared, slider=(1, 32, 0.5)) if name == "threshold" else declared
            )
        for name, declared in RACE.items():
            declare(name, declared)
        for (line, colour), weight in zip(LINES.items(), WEIGHTS, strict=True):
            time = SLIDES.gamma * (SLIDES.w_max - weight)
            for kind, value, high in (("weight", weight, SLIDES.w_max), ("time", time, END)):
                slider = declare(
                    f"{kind}_{line}",
                    Param(
                        value,
                        f"{kind} on line {line}",
                        float,
                        0,
                        high,
                        label=f"line {line}",
                        slider=(0, high, 0.25),
                    ),
                )
                slider.style.handle_color, slider.readout = colour, kind == "weight"

    def _draw_neuron(self) -> None:
        column, neuron, origin = self.column, self.column.neuron, float(self.volley.origins[0])
        arrivals = self.volley.normalised(neuron).times[0] + origin

        def lines(arrivals: Any) -> list[dict[str, Any]]:
            corners = zip(LINES.items(), *plots.triangles(column.weights, neuron, arrivals), strict=True)
            return [
                {
                    "x": x,
                    "y": y,
                    "name": f"line {line}",
                    "mode": "lines",
                    "line": {"color": colour, "width": 1.6},
                }
                for (line, colour), x, y in corners
            ]

        self.functions.draw(lines(0), yaxis={"rangemode": "tozero"})
        times, total = plots.sums(column, self.volley)[0]
        crossing = column.crossings(self.volley)[0] + origin
        dot = {"color": style.ORANGE, "size": 9}
        top = 1.25 * max(neuron.threshold, total.max(), 20)
        traces = [
            *lines(arrivals),
            {"x": times + origin, "y": total, "name": "sum", "mode": "lines", "line": {"color": style.INK}},
            {"x": [crossing], "y": [neuron.threshold], "name": "crossing", "marker": dot},
            {
                "x": [self.spike], "y": [0.93 * top], "name": "output", "text": "output spike  ",
                "mode": "markers+text", "textposition": "middle left",
                "marker": {"symbol": "line-ns", "size": 14, "line": {"color": style.ORANGE, "width": 5}},
            },
        ]  # fmt: skip
        self.potential.draw(
            traces, shapes=[charts.threshold_line(neuron.threshold)], yaxis={"range": [0, top]}
        )
        verdict = (
            f"fires at {self.spike:.2f} ms"
            if self.spike < np.inf
            else f"stays silent, peaking at {total.max():.1f}"
        )
        late = ", ".join(line for line, time in zip(LINES, arrivals, strict=True) if time == np.inf)
        remark = f"dropped, over Tmax = {neuron.t_max:g} ms late: {late}" if late else "drag the spikes below"
        self.heading.value = markup.tag(
            "h2", f"Spikes shift them, and they add: it {verdict}", markup.tag("small", remark)
        )

    def _draw_race(self, race: Race, wta: WTA) -> None:
        heat, names = self.heat, race.schema.classes
        times, level = heat.output.times[0], heat.column.neuron.threshold
        shown = charts.racers(times)
        lines = plots.sums(Column(heat.column.weights[shown], heat.column.neuron), heat.volley)
        traces = [
            {"x": x + heat.volley.origins, "y": y, "name": markup.text(names[index]), "mode": "lines",
             "line": {"color": style.class_colour(index), "width": 1.4}}
            for index, (x, y) in zip(shown, lines, strict=True)
        ]  # fmt: skip
        self.rise.draw(traces, shapes=[charts.threshold_line(level)], yaxis={"rangemode": "tozero"})
        charts.draw_race(self.finish, times, names, wta.window)
        passed = [markup.badge(index, names[index]) for index in np.sort(wta(heat.output).lines)]
        crowd = WTA(wta.window)(heat.output).counts[0]
        if passed:
            why = f"{crowd} in the window, and k = {wta.k} may pass."
        else:
            why = (
                f"{crowd} in the window, more than k = {wta.k}."
                if crowd
                else "No neuron reaches the threshold."
            )
        facts = {"label": heat.label, "passes": markup.tag("span", *passed) if passed else "nothing"}
        image = markup.picture(outlined(heat.image, race.corner, race.size), 140)
        method = markup.note(
            "Each class has a neuron, whose weights are that class's mean on the tinted field. "
            f"On {len(race.test):,} test images, single spikes have accuracy "
            f"{number(heat.scores.single_accuracy)} at coverage {number(heat.scores.coverage)}."
        )
        beside = markup.tag("div", markup.stats(facts), markup.note(why))
        self.entrant.value = markup.tag("div", image, beside, css="vl-beside") + method

"""The lower half of the Fields page: one field from close by."""

import ipywidgets as w
import numpy as np

from ...plot import style
from ...plot.column import line_names, planes, triangles
from .. import charts, markup
from ..markup import card, number
from ..views import Chart, Rows
from .result import Survey

MOST_ROWS, MOST_IMAGES, MOST_NEURONS, MOST_NAMED = 200, 18, 100, 4


class CloseUp(w.HBox):
    """A field's measures and weights, its volley table, a neuron's functions, and its curve over tWTA."""

    def __init__(self, export: w.Button) -> None:
        self.summary, self.weights, self.caption, self.images, self.along = (w.HTML() for _ in range(5))
        self.rows = Rows(layout={"flex": "1 1 170px"})
        self.functions = Chart("time since the spike (ms)", "potential", 131, showlegend=False)
        self.curve = Chart("coverage", "accuracy", 131, showlegend=False)
        top = markup.row(w.HTML(markup.heading("Volley table: pick a row")), export).add_class("vl-top")
        cards = [
            card("", self.summary, self.weights.add_class("vl-weights"), basis=260),
            card("", top, self.rows, self.images, basis=260),
            card("", self.caption, self.functions, self.along, self.curve, basis=260),
        ]
        super().__init__(cards)
        self.add_class("vl-row")

    def show(self, survey: Survey) -> None:
        self._show_table(survey)
        self._show_row(survey)
        self._show_weights(survey)
        self._show_functions(survey)
        self._show_curve(survey)

    def _show_table(self, survey: Survey) -> None:
        table, names = survey.volleys, style.short(survey.study.schema.classes, 11)
        totals, right = table.counts.sum(axis=1), table.counts.max(axis=1)
        predictions = style.short(table.classes, 11)

        badges = [markup.badge(neuron, name) for neuron, name in enumerate(names)]

        def spiked(pattern: np.ndarray) -> str:
            neurons = np.flatnonzero(pattern).tolist()
            if 0 < len(neurons) <= MOST_NAMED:
                return markup.tag("span", *(badges[neuron] for neuron in neurons))
            return "none" if not neurons else "all" if pattern.all() else f"{len(neurons)} neurons"

        def line(name: str, rows: int | slice, predicts: str = "") -> list[str]:
            return [
                name,
                f"{totals[rows].sum():,}",
                predicts,
                f"{right[rows].sum() / totals[rows].sum():.0%}",
            ]

        body = [
            line(spiked(pattern), row, predictions[table.counts[row].argmax()])
            for row, pattern in enumerate(table.patterns[:MOST_ROWS])
        ]
        rest = len(totals) - len(body)
        foot = [line(f"{rest:,} rarer rows", slice(MOST_ROWS, None))] if rest else []
        foot.append(line(f"all {len(totals):,} rows", slice(None)))
        self.rows.html = markup.table(["spiked", "images", "predicts", "right"], body, foot)
        self.rows.value = survey.row

    def _show_row(self, survey: Survey) -> None:
        table, study, members = survey.volleys, survey.study, survey.volleys.members(survey.row)
        images = [markup.outlined(study.pixels[i], survey.corner, study.size) for i in members[:MOST_IMAGES]]
        labels = survey.field.labels[members[:MOST_IMAGES]]
        pictures = (markup.picture(image, 28, tip=label) for image, label in zip(images, labels, strict=True))
        count = markup.note(f"{len(images)} of the {len(members):,} images behind this row")
        self.images.value = count + markup.gallery(pictures)
        facts = [
            ["all images", number(table.accuracy), number(table.heldout_accuracy)],
            ["one spike", number(table.single_accuracy), number(table.answered_accuracy)],
        ]
        coverage = f"One spike's coverage is {number(table.coverage, 3 if table.coverage >= 0.01 else 4)}."
        scores = markup.table(["accuracy", "self-scored", "held out"], facts), markup.note(coverage)
        title = markup.heading("Field <{},{}>".format(*survey.corner), f"on {len(study.score):,} images")
        self.summary.value = title + markup.beside(markup.picture(images[0], 64), markup.tag("div", *scores))

    def _show_weights(self, survey: Survey) -> None:
        column, size, names = survey.field.column, survey.study.size, survey.study.schema.classes
        stack = style.shade(planes(column.bank[0, :MOST_NEURONS], (size, size)), high=column.neuron.w_max)
        gaps = np.pad(stack, [(0, 0), (0, 0), (0, 0), (0, 1), (0, 0)], constant_values=255)
        strips = np.concatenate(list(gaps), axis=2)[:, :, :-1]  # (neurons, size, lines side by side, RGBA)
        pictures = (
            markup.picture(strip, min(32 * len(stack), 134), markup.badge(neuron, names[neuron]))
            for neuron, strip in enumerate(strips)
        )
        lines = _line_names(survey, len(stack))
        rest = f" These are the first {MOST_NEURONS} of {len(names):,}." * (len(names) > MOST_NEURONS)
        legend = (
            f"Each neuron's weights, from 0 (pale) to {column.neuron.w_max:g} (dark): {', '.join(lines)}."
        )
        self.weights.value = markup.note(legend + rest) + markup.gallery(pictures)

    def _show_functions(self, survey: Survey) -> None:
        """Draw the neuron of the class that the picked row predicts."""
        column, names = survey.field.column, list(survey.study.schema.classes)
        predicted = survey.volleys.classes[survey.volleys.counts[survey.row].argmax()]
        if predicted not in names:
            self.caption.value = markup.heading(f"No neuron was trained for {predicted}")
            self.functions.draw([])
            return
        neuron, traces = names.index(predicted), []
        stack = planes(column.bank[0], (survey.study.size,) * 2)[:, neuron]
        for name, plane in zip(_line_names(survey, len(stack)), stack, strict=True):
            times, heights = triangles(np.unique(plane.round(2)), column.neuron)
            colour = style.ORANGE if name.endswith("Off") else style.BLUE
            traces.append(charts.line(times.ravel(), heights.ravel(), name, colour, 1))
        title = markup.tag("span", "Functions of ", markup.badge(neuron, predicted))
        self.caption.value = markup.heading(title, "On blue, Off orange")
        self.functions.draw(traces)

    def _show_curve(self, survey: Survey) -> None:
        curve, table = survey.curve, survey.volleys
        heldout = survey.state.view == "heldout"
        measure = "answered_accuracy" if heldout else "single_accuracy"
        self.along.value = markup.heading(
            "One spike, as tWTA varies", "held out" if heldout else "self-scored"
        )
        hover = "tWTA %{customdata:.3g} ms<br>accuracy %{y:.3f} at coverage %{x:.3f}<extra></extra>"
        along = charts.line(curve.coverage, curve[measure], "", style.BLUE, 2)
        now = charts.dot(table.coverage, getattr(table, measure), "now")
        traces = [along | {"customdata": curve.t_wta, "hovertemplate": hover}, now]
        self.curve.draw(traces, xaxis={"rangemode": "tozero"}, yaxis={"range": [0, 1.03]})


def _line_names(survey: Survey, count: int) -> list[str]:
    """What to call each of a pixel's lines: "On" and "Off" or, in colour, "red On" and so on."""
    channels = survey.study.schema.shape[2]
    prefixes = {1: [""], 3: ["red", "green", "blue"]}.get(channels) or [
        f"channel {n}" for n in range(channels)
    ]
    lines = line_names(count // channels) if count > channels else ["On"]
    return [f"{prefix} {line}".strip() for prefix in prefixes for line in lines]

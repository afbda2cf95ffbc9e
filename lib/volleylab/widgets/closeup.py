"""The lower half of the field dashboard: one field from close by."""

from typing import Any

import ipywidgets as w
import numpy as np

from ..plot import style
from ..plot.column import line_names, planes, triangles
from ..studies.field import FieldResult, FieldStudy
from . import markup
from .markup import card, number
from .views import Chart, Rows

MOST_ROWS, MOST_IMAGES, MOST_NEURONS = 60, 20, 10


def outlined(image: np.ndarray, corner: tuple[int, int], size: int) -> np.ndarray:
    """An image (H, W, C) in colour, with the field at this one-based corner tinted."""
    colours = (image if image.shape[2] == 3 else 255 - image[..., [0, 0, 0]]).astype(float)
    place = tuple(slice(start - 1, start - 1 + size) for start in corner)
    tint = 0.6 if size <= 6 else 0.3  # A small field must stand out, and a large one must not hide the image.
    colours[place] = (1 - tint) * colours[place] + tint * style.rgb("#ff8a1f")
    return colours.astype(np.uint8)


def nearest_cell(result: FieldResult, corner: Any) -> list[int]:
    """The [row, column] on a map of the field nearest to a one-based corner."""
    axes = zip((result.rows, result.columns), corner, strict=True)
    return [int(np.abs(corners - wanted).argmin()) for corners, wanted in axes]


class CloseUp(w.HBox):
    """A field's place, measures, weights, weight functions, curve over tWTA, and volley table."""

    def __init__(self) -> None:
        self.summary, self.weights, self.caption, self.images = (w.HTML() for _ in range(4))
        self.functions = Chart("time since the spike (ms)", "potential", 236)
        self.curve = Chart("coverage", "single-spike accuracy", 236, showlegend=False)
        self.rows = Rows(layout={"height": "140px"})
        cards = [
            card("", self.summary, self.weights, basis=270),
            card("", self.caption, self.functions, basis=200),
            card("Accuracy as tWTA varies", self.curve, basis=200),
            card("Volley table: pick a row", self.rows, self.images, basis=340),
        ]
        super().__init__(cards)
        self.add_class("vl-row")

    def show(self, study: FieldStudy, result: FieldResult, corner: tuple[int, int]) -> None:
        self.study, self.corner = study, corner
        self.field = study.field(*corner, result.neuron, result.silent)
        self.table = self.field.table(result.t_wta)
        self._show_table()
        self._show_weights()
        curve, table = self.field.curve(), self.table
        hover = "tWTA %{customdata:.3g} ms<br>accuracy %{y:.3f} at coverage %{x:.3f}<extra></extra>"
        along = {"x": curve.coverage, "y": curve.single_accuracy, "customdata": curve.t_wta}
        now = {"x": [table.coverage], "y": [table.single_accuracy], "customdata": [result.t_wta]}
        self.curve.draw(
            [
                along | {"mode": "lines", "hovertemplate": hover},
                now | {"mode": "markers", "marker": {"size": 10}, "hovertemplate": hover},
            ],
            xaxis={"rangemode": "tozero"},
            yaxis={"range": [0, 1.03]},
        )

    def show_row(self) -> None:
        """Show the images behind the picked row of the table, and the neuron that the row predicts."""
        row = min(max(self.rows.value, 0), len(self.table.counts) - 1)
        self.members = self.table.members(row)
        images = [
            outlined(self.study.pixels[i], self.corner, self.study.size) for i in self.members[:MOST_IMAGES]
        ]
        count = f"{len(images)} of the {len(self.members):,} images behind this row"
        pictures = [
            markup.picture(image, 28, tip=self.field.labels[i])
            for image, i in zip(images, self.members, strict=False)
        ]
        self.images.value = markup.note(count) + markup.gallery(pictures)
        facts = markup.stats(
            {
                "single-spike": number(self.table.single_accuracy),
                "at coverage": number(self.table.coverage, 3 if self.table.coverage >= 0.01 else 4),
                "self-scored": number(self.table.accuracy),
                "held out": number(self.table.heldout_accuracy),
            }
        )
        self.summary.value = markup.tag("h2", "Field <{},{}>: accuracy".format(*self.corner)) + markup.tag(
            "div", markup.picture(images[0], 88), facts, css="vl-beside"
        )
        self._show_functions(int(self.table.patterns[row].argmax()))

    def _show_table(self) -> None:
        table, names = self.table, self.study.schema.classes
        rows = []
        for pattern, counts in zip(table.patterns[:MOST_ROWS], table.counts, strict=False):
            lines = np.flatnonzero(pattern).tolist()
            spiked = [markup.badge(line, names[line]) for line in lines] if 0 < len(lines) <= 4 else None
            summary = "none" if not lines else "all" if pattern.all() else f"{len(lines)} neurons"
            best, total = counts.argmax(), counts.sum()
            cells = f"{total:,}", table.classes[best], f"{counts[best] / total:.0%}"
            rows.append([markup.tag("span", *spiked) if spiked else summary, *cells])
        header = f"spiked ({len(rows)} of {len(table.counts):,} rows)", "images", "predicts", "right"
        self.rows.html = markup.table(header, rows)
        self.rows.value = min(self.rows.value, len(rows) - 1)
        self.show_row()

    def _show_weights(self) -> None:
        column, size = self.field.column, self.study.size
        stack = planes(column.weights, (size, size))
        names = line_names(len(stack))[:3]
        header = ["", *map(markup.badge, range(MOST_NEURONS), self.study.schema.classes)]
        rows = [
            [
                name,
                *(
                    markup.picture(tile, 20)
                    for tile in style.shade(plane[:MOST_NEURONS], high=column.neuron.w_max)
                ),
            ]
            for name, plane in zip(names, stack, strict=False)
        ]
        more = f" First {MOST_NEURONS} of {stack.shape[1]} neurons." if stack.shape[1] > MOST_NEURONS else ""
        self.weights.value = markup.tag("div", markup.table(header, rows), css="vl-tiles") + markup.note(
            f"Weights, from 0 (pale) to {column.neuron.w_max:g} (dark).{more}"
        )

    def _show_functions(self, neuron: int) -> None:
        column = self.field.column
        stack = planes(column.weights, (self.study.size,) * 2)[:, neuron]
        name = markup.badge(neuron, self.study.schema.classes[neuron])
        self.caption.value = markup.tag("h2", "Weight functions, ", name)
        traces = []
        for line, plane in zip(line_names(len(stack))[:6], stack, strict=False):
            times, heights = triangles(np.unique(plane.round(2)), column.neuron)
            shape = {"x": times.ravel(), "y": heights.ravel(), "name": line}
            traces.append(shape | {"mode": "lines", "line": {"width": 1}, "hoverinfo": "skip"})
        self.functions.draw(traces)

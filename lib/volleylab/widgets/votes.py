"""One example, and an Eedn network's votes on it."""

import ipywidgets as w
import numpy as np

from ..datasets import Dataset, Schema
from ..plot import style
from . import markup
from .views import Chart


class Votes(w.HBox):
    def __init__(self, height: int) -> None:
        self.example = w.HTML(layout={"flex": "0 0 84px"}).add_class("vl-example")
        self.chart = Chart("class", "votes (spikes)", height)
        self.chart.layout.flex = "1 1 0"
        super().__init__([self.example, self.chart])

    def show(self, schema: Schema, example: Dataset, votes: np.ndarray, arrived: bool = True) -> None:
        """Draw a data set of one example. Votes that have not ``arrived`` are left out."""
        winner, lines = int(votes.argmax()), []
        if example.labels is not None:
            truth = int(schema.targets(example)[0])
            lines.append(markup.note("label ", markup.badge(truth, example.labels[0])))
        answer = markup.badge(winner, schema.classes[winner]) if arrived else "–"
        lines.append(markup.note("answer ", answer))
        self.example.value = markup.tag("div", markup.picture(schema.pixels(example)[0], 72), *lines)
        places, names = np.arange(len(votes)), [markup.text(name) for name in schema.classes]
        bars = {
            "type": "bar",
            "x": places,
            "y": votes if arrived else np.full(len(votes), np.nan),
            "marker": {"color": list(map(style.class_colour, range(len(votes))))},
            "customdata": names,
            "hovertemplate": "%{customdata}: %{y} votes<extra></extra>",
        }
        every = -(-len(names) // 12)
        self.chart.draw(
            [bars],
            xaxis={
                "tickvals": places[::every],
                "ticktext": names[::every],
                "range": [-0.6, len(names) - 0.4],
            },
            yaxis={"range": [0, 1.05 * max(votes.max(), 1)]},
        )

"""One example, and an Eedn network's votes on it."""

import ipywidgets as w
import numpy as np

from ..datasets import Dataset, Schema
from ..plot import style
from . import markup
from .charts import racers
from .views import Chart


def portrait(schema: Schema, example: Dataset, width: int, caption: object = "") -> markup.Html:
    """An example as a network gets it. A single row of values, such as a table's, is drawn as bars."""
    pixels = schema.pixels(example)[0]
    if len(pixels) == 1:
        heights = np.linspace(250, 0, 32)[:, None]
        pixels = np.vstack([255 * (row > heights) for row in pixels[0].T[:4]]).astype(np.uint8)
    return markup.picture(pixels, width, caption)


class Votes(w.VBox):
    """A bar for each class or, of many, for those with the most votes."""

    def __init__(self, height: int) -> None:
        self.example, self.verdict = w.HTML(layout={"flex": "0 0 80px"}).add_class("vl-example"), w.HTML()
        self.chart = Chart("", "", height)
        self.chart.layout.flex = "1 1 0"
        super().__init__([w.HBox([self.example, self.chart]), self.verdict])

    def show(self, schema: Schema, example: Dataset, votes: np.ndarray, arrived: bool = True) -> None:
        """Draw a data set of one example. Votes that have not ``arrived`` are left out."""
        winner = int(votes.argmax())
        verdict = ["Answer ", markup.badge(winner, schema.classes[winner])] if arrived else ["No votes yet. "]
        if example.labels is not None:
            verdict += [" Label ", markup.badge(int(schema.targets(example)[0]), example.labels[0])]
        self.example.value, self.verdict.value = portrait(schema, example, 72), markup.note(*verdict)

        shown = racers(-votes)
        names = [schema.classes[index] for index in shown]
        places, ticks = np.arange(len(shown)), [markup.text(name) for name in style.short(names, 14)]
        # Words fit beside bars that lie down, and digits under bars that stand.
        lying = max(map(len, ticks)) > 2
        along, across = "yx" if lying else "xy"
        bars = {
            "type": "bar",
            "orientation": "h" if lying else "v",
            along: places,
            across: votes[shown] if arrived else np.full(len(shown), np.nan),
            "marker": {"color": [style.class_colour(index) for index in shown]},
            "customdata": [markup.text(name) for name in names],
            "hovertemplate": f"%{{customdata}}: %{{{across}}} votes<extra></extra>",
        }
        ends = [-0.6, len(shown) - 0.4]
        title = "votes" if len(shown) == len(votes) else f"votes (top {len(shown)})"
        axes = {
            f"{along}axis": {
                "tickvals": places,
                "ticktext": ticks,
                "range": ends[::-1] if lying else ends,
                "tickangle": 0,
                "automargin": lying,
            },
            f"{across}axis": {"title": {"text": title}, "range": [0, 1.05 * max(votes.max(), 1)]},
        }
        self.chart.draw([bars], margin={"b": 34 if lying else 20, "t": 4}, **axes)

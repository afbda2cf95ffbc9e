"""The training page's views of a run."""

import ipywidgets as w
import numpy as np

from ..plot import style
from ..plot.chip import NEGATIVE, POSITIVE, layer_colour
from . import markup
from .chip_views import key
from .training_record import Record
from .views import Chart, Grid

POINTS = 150  # A line is thinned to about this many, so that a long run costs no more to watch.
RECENT = 200
_COURSES = (style.INK, "#009988", "#ee3377", "#8b96a3")
_STEADY = ("#e9bd8c", "#ffffff", "#a9c9e6")
_FLIPPED = (NEGATIVE, style.INK, POSITIVE)


def _thinned(count: int) -> np.ndarray:
    """Evenly spaced indices, which stay put as the count grows, and the last one."""
    return np.unique([*range(0, count, 1 << (count // POINTS).bit_length()), count - 1])[: count or 0]


class Curves:
    """Loss and validation accuracy over the run."""

    def __init__(self, height: int) -> None:
        self.loss = Chart("epoch", "loss (nats)", height)
        self.accuracy = Chart("epoch", "accuracy (coverage 1)", height)

    def show(self, record: Record) -> None:
        # The axis doubles as the run goes, so that a long run's start is not squeezed flat.
        reach = 2 ** np.ceil(np.log2(max(record.step.epoch if record.step else 0, 1)))
        span = {"range": [0, min(reach, record.training.epochs)]}
        rows = np.array([record.rows[index] for index in _thinned(record.batch)]).reshape(-1, 4)
        line = {"x": rows[:, 1], "y": rows[:, 3], "mode": "lines" if len(rows) > 1 else "markers"}
        self.loss.draw([line], xaxis=span, yaxis={"rangemode": "tozero"} if len(rows) else {"range": [0, 3]})
        points = np.array(record.accuracies[:]).reshape(-1, 3)
        dots = {"x": points[:, 1], "y": points[:, 2], "mode": "lines+markers", "cliponaxis": False}
        self.accuracy.draw([dots], xaxis=span, yaxis={"range": [0, 1]})


class Drift(Chart):
    """A few hidden weights over the last updates, beside a histogram of all of a layer's, by their ternary value."""

    def __init__(self, height: int) -> None:
        histogram = {"domain": [0.76, 1], "title": {"text": "all weights"}, "showticklabels": False}
        super().__init__(
            "update", "hidden weight", height, xaxis2=histogram, showlegend=False, barmode="stack", bargap=0
        )

    def show(self, record: Record, layer: int, hysteresis: float) -> None:
        updates = np.arange(len(record.drift))[-RECENT:]
        courses = np.array([record.drift[update][layer] for update in updates]).T.astype(float).round(3)
        mode = "lines" if len(updates) > 1 else "markers"
        traces = [
            {
                "x": updates,
                "y": course,
                "mode": mode,
                "line": {"color": colour, "width": 1.5},
                "hoverinfo": "y",
            }
            for course, colour in zip(courses, _COURSES, strict=False)
        ]
        # Every weight of a large layer would cost more than an update, and look the same.
        every = record.run.hidden[layer].size // 20_000 * 2 + 1
        hidden, ternary = (
            arrays[layer].ravel()[::every] for arrays in (record.run.hidden, record.run.ternary)
        )
        for value, colour in zip((-1, 0, 1), (NEGATIVE, "#b4bdc7", POSITIVE), strict=True):
            counts, edges = np.histogram(hidden[ternary == value], 40, (-1, 1))
            bars = {"type": "bar", "orientation": "h", "xaxis": "x2", "marker": {"color": colour}}
            traces.append({"x": counts, "y": (edges[:-1] + edges[1:]) / 2, "hoverinfo": "skip", **bars})
        band = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "layer": "below", "line": {"width": 0}}
        self.draw(
            traces,
            shapes=[
                {"y0": y - hysteresis, "y1": y + hysteresis, "fillcolor": "#ffe9a8", **band}
                for y in (-0.5, 0.5)
            ],
            xaxis={"domain": [0, 0.73], "range": [updates[0] - 0.5, max(updates[-1], 10)]},
            yaxis={"range": [-1.04, 1.04], "dtick": 0.5},
        )


class Filters(w.VBox):
    """The first filters of a layer. Weights that flipped since the last drawing stand out."""

    def __init__(self) -> None:
        self.grid, self.caption = Grid("Ternary filters", x="input feature", y="filter", width=330), w.HTML()
        self._seen: tuple[object, int, np.ndarray] = (None, 0, np.zeros(0))
        self._flipped = np.zeros(0, bool)
        super().__init__([self.grid, self.caption])

    def show(self, record: Record, layer: int) -> None:
        weights = record.run.ternary[layer]
        gap = int(weights.shape[2] > 1)
        side = weights.shape[2] + gap
        now = weights[: max(1, 24 // side), : max(1, 36 // side)].copy()
        source, batch, before = self._seen
        if source is not weights:
            self._flipped = np.zeros(now.shape, bool)
        elif batch != record.batch:
            self._flipped = now != before
        self._seen = weights, record.batch, now
        codes = np.pad(now + 1 + 3 * self._flipped, ((0, 0), (0, 0), (0, gap), (0, gap)), constant_values=6)
        codes = codes.transpose(0, 2, 1, 3).reshape(len(now) * side, -1)
        # A layer of few filters or inputs keeps small cells, so that the page holds still.
        codes = np.pad(
            codes, ((0, max(0, 24 - len(codes))), (0, max(0, 36 - codes.shape[1]))), constant_values=6
        )
        palette = np.column_stack([style.rgb(*_STEADY, *_FLIPPED, style.FAINT), np.full(7, 255)])
        self.grid.paint(palette[codes])
        shares = np.bincount(weights.ravel() + 1, minlength=3) / weights.size
        keys = (key(c, f"{v}: {s:.0%}") for c, v, s in zip(_STEADY, ("−1", "0", "+1"), shares, strict=True))
        flips = record.step.flips[layer] if record.step else 0
        self.caption.value = markup.tag(
            "div", markup.note(*keys), markup.note(f"Dark: just flipped. {flips:,} flips in the last update.")
        )


class Mask(w.VBox):
    """Which inputs each filter may read: as they come, and after the layer's permutation."""

    def __init__(self) -> None:
        self.before = Grid("Group mask before the permutation", x="input feature, as it comes", y="filter")
        self.after = Grid("Group mask after the permutation", x="input feature, permuted", y="filter")
        self.caption = w.HTML()
        super().__init__([self.before, self.after, self.caption])

    def show(self, record: Record, layer: int) -> None:
        spec, permutation = record.run.layers[layer + 1], record.run.permutations[layer]
        inputs, groups = len(permutation), spec.groups
        rows, columns = np.arange(96) * groups // 96, np.arange(256) * inputs // 256
        palette = np.column_stack([style.rgb("#ffffff", layer_colour(layer + 1)), [255, 255]])
        for grid, places in (self.before, np.argsort(permutation)), (self.after, np.arange(inputs)):
            grid.paint(palette[(rows[:, None] == places[columns] * groups // inputs).astype(int)])
        self.caption.value = markup.note(
            f"{groups} group{'s' * (groups > 1)}: {spec.features // groups} filters each read "
            f"{inputs // groups} of {inputs} features."
        )


def spike_rates(rates: np.ndarray) -> markup.Html:
    """A bar for each layer. Plain HTML, because each chart that moves slows the training."""
    bars = (
        f'<div style="flex:1;text-align:center" title="layer {layer}: {rate:.3f}">{rate:.2f}'.replace(
            ">0.", ">."
        )
        + f'<div style="height:{125 * rate:.0f}px;background:{layer_colour(layer)}"></div>{layer}</div>'
        for layer, rate in enumerate(rates)
    )
    frame = "display:flex;gap:2px;align-items:end;height:155px;font-size:10px"
    return markup.tag(
        "div",
        markup.Html(f'<div style="{frame}">{"".join(bars)}</div>'),
        markup.note("Share of neurons that spike, by layer; 0 is off chip."),
    )

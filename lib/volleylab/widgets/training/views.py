"""The training page's views of a run. Layers are numbered as in the editor, where 0 is the transduction."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as w
import numpy as np

from ...plot import style
from ...plot.chip import NEGATIVE, POSITIVE, layer_colour
from .. import markup
from ..controls import Controls
from ..markup import key
from ..views import Chart, Grid
from ..votes import bars
from .session import Progress
from .state import FIXED, TrainingState

POINTS = 150  # A line is thinned to about this many, so that a long run costs no more to watch.
_COURSES = (style.INK, "#009988", "#ee3377", "#8b96a3")
_STEADY = ("#e9bd8c", "#ffffff", "#a9c9e6")
_FLIPPED = (NEGATIVE, style.INK, POSITIVE)


def headline(progress: Progress) -> markup.Html:
    last, scores = progress.steps[-1] if progress.steps else None, progress.scores
    phase = "done" if progress.done else "training" if progress.running else "paused" if last else "ready"
    return markup.stats(
        {
            f"of {progress.run.batches:,} updates, {phase}": f"{progress.batch:,}",
            "test accuracy": markup.number(scores.accuracy if scores else math.nan),
            "validation accuracy": markup.number(last.validation_accuracy if last else math.nan),
            "training loss": markup.number(last.loss if last else math.nan),
        }
    )


def basis(progress: Progress) -> markup.Html:
    """What the headline's accuracies were measured on."""
    test = (
        "Test: measured when the run rests." if progress.running else "Test: there are no labelled examples."
    )
    if scores := progress.scores:
        test = f"Test: the network that Download gives, on all {scores.examples:,} test examples; coverage 1."
    validation = "Validation: no examples are held out."
    if held := len(progress.run.validation):
        last = next((step.batch for step in reversed(progress.steps) if step.validated), None)
        when = f"at update {last:,}" if last else "still to come"
        validation = f"Validation: {when}, on {held:,} held-out training examples; coverage 1."
    return markup.tag("div", markup.note(test), markup.note(validation))


def speed(progress: Progress) -> str:
    if not progress.steps:
        return ""
    seen = progress.steps[-1].epoch * (len(progress.recipe.data.value[0]) - len(progress.run.validation))
    return markup.note(f"{seen / progress.seconds:,.0f} examples a second")


def kept(state: TrainingState, shown: Progress | None) -> list[str]:
    """Where the last run has gone, while the page shows no training."""
    made = [progress for progress in state.runs if progress.batch]
    if not made or (shown and shown.batch):
        return [] if shown else ["There is no network to show until the layers and settings are mended."]
    last, now = made[-1], state.recipe.settings
    names = [name for name, value in last.recipe.settings.items() if value != now[name]]
    others = [f"{name} {last.recipe.settings[name]}" if name in FIXED else f"other {name}" for name in names]
    difference = f" It has {', '.join(others)}, so these settings begin a new run." if others else ""
    return [
        f"Run {last.number} is kept at update {last.batch:,}: choose it under Run to go back.{difference}"
    ]


class RunMenu(w.Dropdown):
    """The page's runs. ``on_choice(number)`` hears of the user's choice."""

    def __init__(self, on_choice: Callable[[int], Any]) -> None:
        super().__init__(description="Run", tooltip="Every run is kept while this page is open")
        self._control = Controls(
            {}, lambda _, label: label[0].isdecimal() and on_choice(int(label.split(":")[0]))
        )
        self._control.bind("run", self)

    def show(self, runs: Sequence[Progress], shown: Progress | None) -> None:
        labels = {each.number: self._label(each, each is shown) for each in runs}
        chosen = labels.setdefault(shown.number if shown else 0, "new")
        self._control.show({"run": chosen}, {"run": tuple(labels[number] for number in sorted(labels))})
        markup.reveal(self, len(labels) > 1)

    @staticmethod
    def _label(progress: Progress, shown: bool) -> str:
        # The shown run's label holds still, since a change would close the menu under the user's hand.
        updates = "" if shown else f", {progress.batch:,} updates"
        return f"{progress.number}: {progress.recipe.data.name}{updates}"


class Curves:
    """Loss and validation accuracy over the run."""

    def __init__(self, height: int) -> None:
        self.loss = Chart("epoch", "loss (nats)", height)
        self.accuracy = Chart("epoch", "accuracy (coverage 1)", height)

    def show(self, progress: Progress) -> None:
        steps = progress.steps
        # The axis doubles as the run goes, so that a long run's start is not squeezed flat.
        reach = 2 ** np.ceil(np.log2(max(steps[-1].epoch if steps else 0, 1)))
        span = {"range": [0, min(reach, progress.recipe.training.epochs)]}
        # The stride is a power of two, so that the points stay put as the run grows.
        few = steps[: -1 : 1 << (len(steps) // POINTS).bit_length()] + steps[-1:]
        line = {"x": [step.epoch for step in few], "y": [step.loss for step in few]}
        mode = {"mode": "lines" if len(few) > 1 else "markers"}
        self.loss.draw([line | mode], xaxis=span, yaxis={"rangemode": "tozero"} if few else {"range": [0, 3]})
        checks = [step for step in steps if step.validated]
        dots = {"x": [step.epoch for step in checks], "y": [step.validation_accuracy for step in checks]}
        self.accuracy.draw(
            [dots | {"mode": "lines+markers", "cliponaxis": False}], xaxis=span, yaxis={"range": [0, 1]}
        )


class Drift(Chart):
    """A few hidden weights over the last updates, beside a histogram of a layer's, by their ternary value."""

    def __init__(self, height: int) -> None:
        histogram = {"domain": [0.76, 1], "title": {"text": "all weights"}, "showticklabels": False}
        super().__init__(
            "update", "hidden weight", height, xaxis2=histogram, showlegend=False, barmode="stack", bargap=0
        )

    def show(self, progress: Progress, layer: int, hysteresis: float) -> None:
        courses = progress.drift[:, layer - 1].T.astype(float).round(3)
        updates = np.arange(progress.batch + 1)[-courses.shape[1] :]
        lines = {"x": updates, "mode": "lines" if len(updates) > 1 else "markers", "hoverinfo": "y"}
        traces = [
            {"y": course, "line": {"color": colour, "width": 1.5}, **lines}
            for course, colour in zip(courses, _COURSES, strict=True)
        ]
        # Every weight of a large layer would cost more than an update, and look the same.
        weights: Any = progress.checkpoint.stack[layer]
        every = weights.hidden.size // 20_000 * 2 + 1
        hidden, ternary = weights.hidden.ravel()[::every], weights.ternary.ravel()[::every]
        for value, colour in zip((-1, 0, 1), (NEGATIVE, "#b4bdc7", POSITIVE), strict=True):
            counts, edges = np.histogram(hidden[ternary == value], 40, (-1, 1))
            look = {"type": "bar", "orientation": "h", "xaxis": "x2", "marker": {"color": colour}}
            traces.append({"x": counts, "y": (edges[:-1] + edges[1:]) / 2, "hoverinfo": "skip", **look})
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
    """The first filters of a layer. Weights that flipped in the last update stand out."""

    def __init__(self) -> None:
        self.grid, self.caption = Grid("Ternary filters", x="input feature", y="filter", width=330), w.HTML()
        super().__init__([self.grid, self.caption])

    def show(self, progress: Progress, layer: int) -> None:
        weights = progress.network.layers[layer - 1].weights
        gap = int(weights.shape[2] > 1)
        side = weights.shape[2] + gap
        corner = np.s_[: max(1, 24 // side), : max(1, 36 // side)]
        codes = weights[corner] + 1 + 3 * (weights[corner] != progress.before[layer - 1][corner])
        codes = np.pad(codes, ((0, 0), (0, 0), (0, gap), (0, gap)), constant_values=6)
        codes = codes.transpose(0, 2, 1, 3).reshape(len(codes) * side, -1)
        # A layer of few filters or inputs keeps small cells, so that the page holds still.
        codes = np.pad(
            codes, ((0, max(0, 24 - len(codes))), (0, max(0, 36 - codes.shape[1]))), constant_values=6
        )
        palette = np.column_stack([style.rgb(*_STEADY, *_FLIPPED, style.FAINT), np.full(7, 255)])
        self.grid.paint(palette[codes])
        shares = np.bincount(weights.ravel() + 1, minlength=3) / weights.size
        keys = (key(c, f"{v}: {s:.0%}") for c, v, s in zip(_STEADY, ("−1", "0", "+1"), shares, strict=True))
        flips = progress.steps[-1].flips[layer - 1] if progress.steps else 0
        remark = f"Layer {layer}: {flips:,} flips in the last update, drawn dark."
        self.caption.value = markup.tag("div", markup.note(*keys), markup.note(remark))


class Mask(w.VBox):
    """Which inputs each filter may read: as they come, and after the layer's permutation."""

    def __init__(self) -> None:
        self.before = Grid("Group mask before the permutation", x="input feature, as it comes", y="filter")
        self.after = Grid("Group mask after the permutation", x="input feature, permuted", y="filter")
        self.caption = w.HTML()
        super().__init__([self.before, self.after, self.caption])

    def show(self, progress: Progress, layer: int) -> None:
        part = progress.network.layers[layer - 1]
        inputs, groups = len(part.permutation), part.layer.groups
        rows, columns = np.arange(96) * groups // 96, np.arange(256) * inputs // 256
        palette = np.column_stack([style.rgb("#ffffff", layer_colour(layer)), [255, 255]])
        for grid, places in (self.before, np.argsort(part.permutation)), (self.after, np.arange(inputs)):
            grid.paint(palette[(rows[:, None] == places[columns] * groups // inputs).astype(int)])
        self.caption.value = markup.note(
            f"Layer {layer} has {groups} group{'s' * (groups > 1)}: {part.layer.features // groups} filters "
            f"each read {inputs // groups} of {inputs} features."
        )


def spike_rates(spikes: list[np.ndarray], example: int) -> markup.Html:
    rates = enumerate(bits.mean() for bits in spikes)
    rows = ((f"layer {layer}", rate, layer_colour(layer), f"{rate:.2f}") for layer, rate in rates)
    return markup.tag(
        "div", bars(rows), markup.note(f"Share of neurons that spike on test example {example}.")
    )

"""The network page's views: the pad, the answer, the spikes on their way, the curves and the map of fields."""

import anywidget
import numpy as np
import traitlets as t

from ...plot import style
from ...plot.trace import frames
from .. import markup
from ..charts import nearest_cell
from ..markup import number, tag
from ..views import Chart, Grid, static, synced
from ..votes import portrait
from . import wiring
from .result import Ballot, Result
from .state import WIRED, NetworkState

LEGEND = (
    "Green to blue: an early to a late first spike. Inhibition: darker where more spikes survive. "
    "Hatched: silence. Evidence: the potential that each place gave one leader over the other."
)


class Pad(anywidget.AnyWidget):
    """A square to draw on with mouse or finger. ``value`` lists strokes of x, y, x, y, from 0 to 100."""

    _esm = static("pad.js")
    value = synced(t.List())
    example = synced(t.List())  # A drawing that the next stroke replaces.


def answer(result: Result) -> markup.Html:
    trace, window, names = result.trace, result.network.window, result.network.schema.classes
    if trace is None:
        invitation = "Draw a digit" if names == tuple(range(10)) else "Draw an example"
        return _verdict(invitation, "The pad is blank. Draw on it, or press Next test example.")
    first, second = np.argsort(trace.class_times, kind="stable")[:2]
    lead = f"{names[first]} fires {trace.margin:.3g} ms before {names[second]}"
    if trace.answer >= 0:
        why = f"{lead}, which is outside the window of {window:.3g} ms."
        badge = tag("span", "Answer: ", markup.badge(trace.answer, names[trace.answer]))
        return _verdict(badge, why if trace.margin < np.inf else "No other class fires.")
    if trace.class_times[first] < np.inf:
        why = f"{lead}. Both are inside the window of {window:.3g} ms, so inhibition removes both."
        return _verdict("No answer", why)
    return _verdict("No answer", "No neuron of the last column reaches its threshold.")


def _verdict(words: str, why: str) -> markup.Html:
    return tag("div", tag("h2", words, css="vl-answer"), markup.note(why))


def flow(state: NetworkState, result: Result) -> markup.Html:
    """The input, and a picture of the spikes that leave each unit."""
    if result.example is None or result.trace is None:
        return tag("div", css="vl-blank")
    labels = result.example.labels
    remark = f"test example {state.example or 0}" + (f", labelled {labels[0]}" if labels is not None else "")
    drawn = state.drawing and result.network.schema.kind == "image"
    caption = tag("span", tag("b", "Input"), "scaled and centred" if drawn else remark)
    pictures = [portrait(result.network.schema, result.example, 132, caption)]
    for frame in frames(result.network, result.trace):
        colours = style.shade(frame.values, frame.ramp, frame.low, frame.high)
        pictures.append(markup.picture(colours, 132, tag("span", tag("b", frame.title), frame.remark)))
    return tag("div", tag("div", *pictures, css="vl-flow"), markup.note(LEGEND))


def headline(state: NetworkState, result: Result) -> markup.Html:
    """The chosen network's scores, and what they and its window were measured on."""
    title, scores, network = tag("h2", f"Network: {result.model.name}"), result.scores, result.network
    if scores is None:
        why = f"It takes {network.schema.layout}, and {state.data.name} has no such labelled test examples."
        return tag("div", title, markup.notices([f"{why} So it has no scores here."]))
    figures = {
        "accuracy": number(scores.accuracy),
        "coverage": number(scores.coverage),
        "answered accuracy": number(scores.answered_accuracy),
    }
    window = "The window is the model's own."
    if state.coverage is not None:
        count = len(wiring.parts(state.data)[1])
        kind = (
            "validation examples"
            if state.model.value is None
            else "training examples, which it may have seen"
        )
        window = f"The window was set for coverage {state.coverage:g} on {count:,} {kind}."
    basis = f"On {scores.examples:,} test examples of {state.data.name}. {window}"
    return tag("div", title, markup.stats(figures), markup.note(basis))


def curve_colour(name: str) -> str:
    return style.BLUE if name == WIRED.name else style.ORANGE


def draw_curves(chart: Chart, result: Result) -> None:
    traces = [
        {
            "x": curve.coverage,
            "y": curve.answered_accuracy,
            "name": markup.text(*style.short([model.name], 24)),
            "mode": "lines",
            "line": {"color": curve_colour(model.name)},
        }
        for model, curve in result.curves.items()
    ]
    if scores := result.scores:
        marker = {
            "size": 10,
            "color": curve_colour(result.model.name),
            "line": {"width": 2, "color": style.INK},
        }
        point = {"x": [scores.coverage], "y": [scores.answered_accuracy], "name": "chosen window"}
        traces.append(point | {"mode": "markers", "marker": marker, "showlegend": False, "cliponaxis": False})
    chart.draw(traces, showlegend=True, xaxis={"range": [0, 1.01]})


def draw_fields(grid: Grid, state: NetworkState) -> None:
    survey = wiring.survey(state.data)
    scores = survey.heldout_accuracy
    tips = [
        f"accuracy {a:.2f} at coverage {c:.2f}"
        for a, c in zip(scores.flat, survey.coverage.flat, strict=True)
    ]
    high = round(scores.max() + 0.05, 1)
    grid.draw(scores, "score", 0, high, rows=survey.rows, columns=survey.columns, tips=tips)
    grid.value = [nearest_cell(survey, corner) for corner in wiring.inside(state.data, state.fields or ())]


def picked(state: NetworkState, result: Result) -> markup.Html:
    """What the map shows, or why there are no two layers."""
    if isinstance(result.wired, str):
        return markup.notices([result.wired])
    fields = state.fields or ()
    count = len(wiring.inside(state.data, fields))
    outside = f", and {len(fields) - count} outside these images" * (count < len(fields))
    remark = f"{count} picked{outside}. Colour: a field's accuracy alone, on held-out training images."
    faults = ["They never answer. Try a lower threshold or reach."] * (
        len(result.curves.get(result.wired, "?")) == 0
    )
    return tag("div", markup.note(remark), markup.notices(faults), css="vl-picked")


def voter_remark(ballot: Ballot | str) -> markup.Html:
    if isinstance(ballot, str):
        return markup.note(ballot)
    remark = "The class with the most spikes wins. It never abstains."
    if scores := ballot.scores:
        remark += f" Accuracy {scores.accuracy:.3f} at coverage 1, on {scores.examples:,} test examples."
    return markup.note(remark)

"""The network page's views: the pad, the answer, the spikes on their way, the curves and the map of fields."""

import anywidget
import numpy as np
import traitlets as t

from ...plot import style
from ...plot.trace import frames
from .. import markup
from ..charts import dot, line, nearest_cell
from ..markup import number, tag
from ..views import Chart, Grid, static, synced
from ..votes import ballot, portrait
from . import wiring
from .result import Ballot, Result, is_drawn, scores
from .state import NetworkState

BLANK = tag("div", css="vl-blank")
LEGEND = {
    "score": "Green to blue: an early to a late first spike. Hatched: silence.",
    "amount": "Inhibition: darker where more spikes survive.",
    "signed": "Evidence: the potential that each place gave one leader over the other.",
}


class Pad(anywidget.AnyWidget):
    """A square to draw on with mouse or finger. ``value`` lists strokes of x, y, x, y, from 0 to 100."""

    _esm = static("pad.js")
    value = synced(t.List())
    example = synced(t.List())  # A drawing that the next stroke replaces.


def answer(result: Result) -> markup.Html:
    trace, classes = result.trace, result.network.schema.classes
    if trace is None:
        invitation = "Draw a digit" if classes == tuple(range(10)) else "Draw an example"
        return _verdict(invitation, "The pad is blank. Draw on it, or press Next test example.")
    names, window = style.short(classes, 60), f"the window of {result.network.window:.3g} ms"
    first, second = np.argsort(trace.class_times, kind="stable")[:2]
    lead = f"{names[first]} fires {trace.margin:.3g} ms before {names[second]}"
    if trace.answer >= 0:
        why = f"{lead}, which is outside {window}." if trace.margin < np.inf else "No other class fires."
        why += (
            f" The answer came after {trace.latency:.3g} ms, when {trace.arrived_share:.0%} of the last column's "
            "input spikes had arrived."
        )
        return _verdict(
            tag("span", "Answer: ", markup.badge(first, names[first])), why, len(names[first]) > 24
        )
    if trace.class_times[first] < np.inf:
        return _verdict("No answer", f"{lead}. Both are inside {window}, so inhibition removes both.")
    return _verdict("No answer", "No neuron of the last column reaches its threshold.")


def _verdict(words: str, why: str, wordy: bool = False) -> markup.Html:
    return tag("div", tag("h2", words, css="vl-answer" + " vl-wordy" * wordy), markup.note(why))


def flow(state: NetworkState, result: Result) -> markup.Html:
    """The input, and a picture of the spikes that leave each unit."""
    if result.example is None or result.trace is None:
        return BLANK
    schema, shown = result.network.schema, frames(result.network, result.trace)
    remark = "scaled and centred" if is_drawn(state, schema) else f"test example {state.example or 0}"
    pictures = [portrait(schema, result.example, 132, tag("span", tag("b", "Input"), remark))]
    for frame in shown:
        colours = style.shade(frame.values, frame.ramp, frame.low, frame.high)
        pictures.append(markup.picture(colours, 132, tag("span", tag("b", frame.title), frame.remark)))
    legend = dict.fromkeys(LEGEND.get(frame.ramp, "") for frame in shown)
    label = [] if result.example.labels is None else [f"Label: {result.example.labels[0]}."]
    return tag("div", tag("div", *pictures, css="vl-flow"), markup.note(" ".join([*label, *legend])))


def headline(state: NetworkState, result: Result) -> markup.Html:
    """The chosen network's scores, and what they and its window were measured on."""
    title, measured, network = tag("h2", f"Network: {result.model.name}"), result.scores, result.network
    if measured is None:
        why = f"It takes {network.schema.layout}, and {state.data.name} has no such labelled test examples."
        return tag(
            "div", title, markup.notices([f"{why} So it has no scores here, and keeps its own window."])
        )
    figures = {
        "accuracy": number(measured.accuracy),
        "coverage": number(measured.coverage),
        "answered accuracy": number(measured.answered_accuracy),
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
    basis = f"On {measured.examples:,} test examples of {state.data.name}. {window}"
    return tag("div", title, markup.stats(figures), markup.note(basis))


def draw_curves(chart: Chart, result: Result) -> None:
    """The chosen network's curve comes first, and has a marker at its window."""
    traces = [
        line(curve.coverage, curve.answered_accuracy, model.name, colour, 2)
        for (model, curve), colour in zip(result.curves.items(), (style.BLUE, style.ORANGE), strict=False)
    ]
    if measured := result.scores:
        look = {"marker": {"size": 10, "color": style.INK}, "showlegend": False, "cliponaxis": False}
        traces.append(dot(measured.coverage, measured.answered_accuracy, "chosen window") | look)
    chart.draw(traces, showlegend=True, xaxis={"range": [0, 1.01]})


def draw_fields(grid: Grid, state: NetworkState) -> None:
    survey = wiring.survey(state.data)
    accuracy = survey.heldout_accuracy
    tips = [
        f"accuracy {a:.2f} at coverage {c:.2f}"
        for a, c in zip(accuracy.flat, survey.coverage.flat, strict=True)
    ]
    high = round(accuracy.max() + 0.05, 1)
    grid.draw(accuracy, "score", 0, high, rows=survey.rows, columns=survey.columns, tips=tips)
    grid.value = [nearest_cell(survey, corner) for corner in wiring.inside(state.data, state.fields or ())]


def picked(state: NetworkState, result: Result) -> markup.Html:
    """How the user's two layers do, or why there are none."""
    if isinstance(result.wired, str):
        return markup.notices([result.wired])
    fields = state.fields or ()
    count = len(wiring.inside(state.data, fields))
    remark = f"{count} picked" + f", and {len(fields) - count} outside these images" * (count < len(fields))
    if both := scores(result.wired.value, state.data):
        remark += f": test accuracy {both.accuracy:.3f} at coverage {both.coverage:.2f}, with no window"
    return markup.note(f"{remark}. Colour: a field's accuracy alone, on held-out training images.")


def second_opinion(state: NetworkState, outcome: Ballot | str) -> markup.Html:
    title = tag("h2", f"Eedn on the same input: {state.voter.name}")
    if isinstance(outcome, str):
        return tag("div", title, BLANK, markup.note(outcome))
    voter, example, measured = outcome
    votes = ballot(voter.schema, example, voter.votes(example)[0]) if example else BLANK
    remark = (
        "Each last-layer spike is a vote. It never abstains." if example else "There is nothing to vote on."
    )
    if measured:
        remark += f" Accuracy {measured.accuracy:.3f} at coverage 1, on {measured.examples:,} test examples."
    return tag("div", title, votes, markup.note(remark))

"""What the network page shows for a state, and the table and script of it."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from ... import eedn, temporal
from ...datasets import Dataset, Schema, Scores, sketch
from ...errors import InputError
from ...plot import style
from ...plot.fields import accuracy_coverage
from ...plot.trace import network_trace
from .. import models
from ..state import Item
from . import wiring
from .state import READY, SLIDERS, WIRED, NetworkState

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Ballot(NamedTuple):
    """An Eedn network, the example that it votes on, and its scores if it can read the test examples."""

    voter: eedn.Network
    example: Dataset | None
    scores: Scores | None


class Result(NamedTuple):
    """``network`` is the chosen ``model`` with the window in force. A sentence stands for what cannot be had.

    scores: None if the model cannot read the data. example, trace: None while the pad is blank.
    curves: the chosen model's, and that of the user's two layers.
    """

    state: NetworkState
    model: Item
    network: temporal.Network
    scores: Scores | None
    example: Dataset | None
    trace: temporal.Trace | None
    wired: Item | str
    curves: dict[Item, "pd.DataFrame"]
    ballot: Ballot | str

    def figure(self) -> "Figure":
        if self.trace:  # The curves stand to the right of the trace.
            figure = network_trace(self.network, self.example)
            width, height = figure.get_size_inches()
            figure.set_size_inches(total := width + 3.8, height)
            figure.set_layout_engine("constrained", rect=(0, 0, width / total, 1))
            ax = figure.add_axes(((width + 0.8) / total, 0.19, 2.7 / total, 0.63))
        else:
            figure = style.figure(4.5, 3)
            ax = figure.subplots()
        for model, curve in self.curves.items():
            accuracy_coverage(curve, ax, model.name)
        if measured := self.scores:
            ax.plot(
                measured.coverage, measured.answered_accuracy, "o", color=style.INK, fillstyle="none", ms=9
            )
            title = f"{self.model.name}: accuracy {measured.accuracy:.3f}, coverage {measured.coverage:.3f}"
            basis = f"on {measured.examples:,} test examples of {self.state.data.name}"
            ax.set_title(style.plain(f"{title}\n{basis}"), size=8)
        return figure

    def table(self) -> "pd.DataFrame":
        import pandas as pd

        network, trace, parts = self.network, self.trace, {}
        if trace:
            race = pd.DataFrame({"class": network.schema.classes, "spike": trace.class_times}, dtype=object)
            parts["race"] = race.assign(answer=race.index == trace.answer)
        parts["chosen window"] = pd.DataFrame([{"window": network.window, **(self.scores or {})}])
        parts |= {f"curve of {model.name}": curve for model, curve in self.curves.items()}
        return pd.concat(parts, names=["part"]).reset_index("part")

    def script(self) -> str:
        lines = ["import pandas as pd\n\nimport volleylab as vl\n", self.state.data_code, wiring.PARTS]
        names = {
            model: "network" if model is self.model else "two_layers" for model in (self.model, *self.curves)
        }
        lines += [f"{name} = {model.code}" for model, name in names.items()]
        if self.state.coverage is not None and models.reads(self.network, self.state.data.value[0]):
            lines.append(f"network = network.with_coverage(validation, {self.state.coverage})")
        lines.append("\nparts = {}")
        if self.example:
            drawing = f"vl.datasets.sketch({self.state.settings['drawing']}, network.schema)"
            example = (
                drawing if is_drawn(self.state, self.network.schema) else f"test[{self.state.example or 0}]"
            )
            lines += [
                f"trace = network.trace({example})",
                'race = pd.DataFrame({"class": network.schema.classes, "spike": trace.class_times}, dtype=object)',
                'parts["race"] = race.assign(answer=race.index == trace.answer)',
            ]
        measured = ", **network.measure(scored)" * bool(self.scores)
        lines.append(f'parts["chosen window"] = pd.DataFrame([{{"window": network.window{measured}}}])')
        lines += [
            f"parts[{f'curve of {model.name}'!r}] = {names[model]}.curve(scored)" for model in self.curves
        ]
        return "\n".join(
            [*lines, 'table = pd.concat(parts, names=["part"]).reset_index("part")\nprint(table)\n']
        )


def follow(old: NetworkState, changes: dict[str, Any]) -> NetworkState:
    """A model of the user's keeps its window, on data that it knows. Each image size keeps its picked fields."""
    state = old.replace(**changes)
    if state.model is not old.model and state.model.value is not None:
        data = changes.get("data") or models.known_data(state.model.value, state.data)
        state = state.replace(**{"coverage": None, "data": data} | changes)
    if state.data is not old.data:
        state = state.replace(**_for_new_data(old, state) | changes)
    if state.fields is None:
        state = state.replace(fields=wiring.suggested(state.data))
    return state.replace(example=state.example and state.example % len(state.data.value[1]))


def _for_new_data(old: NetworkState, state: NetworkState) -> dict[str, Any]:
    picks = dict(old.other_fields)
    if old.fields is not None and old.fields != wiring.suggested(old.data):
        picks[wiring.image_size(old.data)] = old.fields
    fields = picks.pop(wiring.image_size(state.data), None)
    changes: dict[str, Any] = {"fields": fields, "other_fields": tuple(sorted(picks.items()))}
    # A model that cannot read the data gives way to the ready-made one, and stays in its menu.
    for name, model in ("model", state.model), ("voter", state.voter):
        unread = model.value is not None and not models.reads(model.value, state.data.value[0])
        if model is getattr(old, name) and (unread or (model is WIRED and not wiring.has_images(state.data))):
            changes[name] = READY
    return changes


def compute(state: NetworkState, ready_made: Callable[[Item], Item]) -> Result:
    """``ready_made(data)`` gives the ``quick`` network of a data set."""
    settings = temporal.TwoLayer(**state.values(*SLIDERS))
    wired: Item | str
    try:
        wired = wiring.two_layers(state.data, state.fields, settings)
    except InputError as error:
        if state.model is WIRED:
            raise
        wired = str(error)
    model: Any = wired if state.model is WIRED else state.model
    if model is READY:
        model = ready_made(state.data)
    network = _windowed(model, state.data, state.coverage)
    example = _example(state, network.schema)
    drawn = [model, wired] if isinstance(wired, Item) else [model]
    curves = {each: _curve(each, state.data) for each in drawn if scores(each.value, state.data)}
    trace = network.trace(example) if example else None
    measured = scores(network, state.data)
    return Result(state, model, network, measured, example, trace, wired, curves, _ballot(state))


def is_drawn(state: NetworkState, schema: Schema) -> bool:
    return bool(state.drawing) and schema.kind == "image"


def _example(state: NetworkState, schema: Schema) -> Dataset | None:
    if is_drawn(state, schema):
        return sketch(state.drawing, schema)
    if state.example is None and schema.kind == "image":
        return None
    example: Dataset = state.data.value[1][state.example or 0]
    return example


def _ballot(state: NetworkState) -> Ballot | str:
    voter = state.voter.value or state.voters.get(state.data, "Preparing an Eedn network…")
    if isinstance(voter, str):
        return voter
    example = _example(state, voter.schema)
    if example and not models.reads(voter, example):
        return f"It takes {voter.schema.layout}, unlike {state.data.name}."
    return Ballot(voter, example, scores(voter, state.data))


@functools.lru_cache(4)
def _windowed(model: Item, data: Item, coverage: float | None) -> Any:
    network, validation = model.value, wiring.parts(data)[1]
    if coverage is not None and models.reads(network, validation):
        network = network.with_coverage(validation, coverage)
    return network


@functools.lru_cache(16)
def scores(network: Any, data: Item) -> Scores | None:
    """On the test examples, if the network can read them."""
    test = wiring.parts(data)[2]
    readable = len(test) and test.labels is not None and models.reads(network, test)
    return network.measure(test) if readable else None


@functools.lru_cache(4)
def _curve(model: Item, data: Item) -> "pd.DataFrame":
    return model.value.curve(wiring.parts(data)[2])

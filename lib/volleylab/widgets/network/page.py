"""The network dashboard: a drawing's spikes cross a temporal network, beside an Eedn network's votes."""

import functools
import threading
from pathlib import Path
from typing import Any, Self

import ipywidgets as w
import numpy as np

from ... import eedn, temporal
from ...errors import InputError
from ...params import require
from .. import charts, markup, models
from ..markup import card, folded, row
from ..panel import Panel
from ..state import Item
from ..views import Chart, Grid
from . import views, wiring
from .result import Result, compute, follow
from .state import READY, SLIDERS, THREE, WIRED, NetworkState

GIVEN = "your model"


class NetworkExplorer(Panel):
    """Draw for a temporal ``network`` and an Eedn network ``voter``. Missing ones are trained on the data.

    ``data`` is a set's name or a (train, test) pair. ``settings`` are ``model``, ``coverage``, the ``drawing``
    or the test ``example``, and for the user's two layers their ``fields`` and those of ``temporal.TwoLayer``.

    >>> voter = vl.eedn.Network.random("quick", (8, 8, 1))
    >>> panel = vl.widgets.NetworkExplorer(voter=voter, data="digits", model="your two layers")
    >>> panel.wait().table().part.unique().tolist()
    ['race', 'chosen window', 'curve of your two layers']
    >>> panel.close()
    """

    page = "network"
    hint = "Draw a digit, then spoil it: when two classes fire too close together, the network abstains."
    follow = staticmethod(follow)

    def __init__(
        self,
        network: temporal.Network | None = None,
        voter: eedn.Network | None = None,
        data: Any = None,
        **settings: Any,
    ) -> None:
        require("network", network, temporal.Network | None, "a temporal network")
        require("voter", voter, eedn.Network | None, "an Eedn network")
        traced = [models.given(GIVEN, network)] if network else []
        voters = [models.given(GIVEN, voter)] if voter else []
        data = data or (network and models.known_data(network))
        super().__init__(NetworkState, data, model=[*traced, READY, WIRED], voter=[*voters, READY])
        self._ready_made = functools.lru_cache(4)(self._train)
        self._voter_threads: dict[Item, threading.Thread] = {}
        self.pad = self.controls.bind("drawing", views.Pad(example=list(THREE)))
        self.answer, self.flow, self.headline, self.picked = w.HTML(), w.HTML(), w.HTML(), w.HTML()
        self.picked.add_class("vl-picked")
        self.votes = w.HTML().add_class("vl-voter")
        self.controls["coverage"].placeholder = "its own"
        self.race = Chart("output spike (ms)", "", 245)
        self.curves = Chart("coverage", "answered accuracy", 250)
        self.map = Grid("Layer-1 fields, by held-out accuracy", "many", "column", "row", 290)
        self.map.on_click(self.guard()(self._clicked))
        self._clear = self.button("Clear", self.clear, now=True)

        buttons = row(self._clear, self.button("Next test example", self.next_example, now=True))
        opener = self.upload("Open a saved model", self.open_model)
        self.notes = w.HTML()
        choices = card("", self.controls.box("model", "coverage", "voter"), opener, self.data, self.notes)
        tuner = card("", folded("Tune your two layers", self.controls.box(*SLIDERS)))
        workshop = card("Your two layers: click layer-1 fields", self.map, self.picked, basis=290)
        self._for_images = tuner, workshop
        side = [card("", self.pad, buttons.add_class("vl-tight")), choices, tuner]
        main = [
            row(
                card("", self.answer, self.flow, grow=3, basis=620),
                card("The last column's race", self.race, basis=280),
            ),
            row(
                card("", self.headline, self.curves, grow=2, basis=330),
                workshop,
                card("", self.votes, basis=310),
            ),
        ]
        self.start(side, main, **{"coverage": None if network else 0.97} | settings)

    def clear(self) -> None:
        self.set(drawing=[], example=None)

    def next_example(self) -> None:
        """Show the next test example in place of the drawing."""
        example = self.wanted.example
        first = 0 if wiring.has_images(self.state.data) else 1  # Where nothing can be drawn, 0 shows already.
        self.set(drawing=[], example=first if example is None else example + 1)

    def toggle(self, row: int, column: int) -> None:
        """Add the layer-1 field with this one-based corner, or take away the one that the map shows there."""
        data, fields = self.state.data, self.wanted.fields
        cell = functools.partial(charts.nearest_cell, wiring.survey(data))
        there = [corner for corner in wiring.inside(data, fields) if cell(corner) == cell((row, column))]
        others = [corner for corner in fields if corner not in there]
        self.set(fields=others if there else [*fields, (row, column)])

    def open_model(self, path: str | Path) -> None:
        """Choose a saved temporal network to trace, or an Eedn network to vote."""
        model = models.opened(path)
        require(model.name, model.value, temporal.Network | eedn.Network, "a temporal or an Eedn network")
        self.offer("voter" if isinstance(model.value, eedn.Network) else "model", model)

    def wait(self) -> Self:
        """Return the panel once all changes are done, and its Eedn network is trained."""
        super().wait()
        for thread in list(self._voter_threads.values()):
            thread.join()
        return super().wait()

    def compute(self, state: NetworkState) -> Result:
        return compute(state, self._ready_made)

    def show(self, state: NetworkState, result: Result) -> None:
        network, names = result.network, result.network.schema.classes
        self.answer.value, self.flow.value = views.answer(result), views.flow(state, result)
        times = result.trace.class_times if result.trace else np.full(len(names), np.inf)
        charts.draw_race(self.race, times, names, network.window)
        for view in self.pad, self._clear:
            markup.reveal(view, network.schema.kind == "image")

        self.votes.value = views.second_opinion(state, result.ballot)
        self.headline.value = views.headline(state, result)
        views.draw_curves(self.curves, result)

        images = wiring.has_images(state.data)
        for view in self._for_images:
            markup.reveal(view, images)
        self.picked.value = views.picked(state, result)
        self.notes.value = "" if images else markup.note(result.wired)
        if images:
            views.draw_fields(self.map, state)
        if state.voter is READY and state.data not in self._voter_threads:
            thread = threading.Thread(target=self.guard()(self._train_voter), args=[state.data], daemon=True)
            thread.start()
            self._voter_threads[state.data] = thread

    def _restore(self, saved: dict[str, Any]) -> None:
        """Saved settings may call an opened model by no name of its own, and then mean the latest."""
        opened = [name for name, model in self.shelves["model"].items() if model.value is not None]
        if saved.get("model") == GIVEN and opened and GIVEN not in opened:
            saved = saved | {"model": opened[-1]}
        super()._restore(saved)

    def _clicked(self, row: int, column: int) -> None:
        survey = wiring.survey(self.state.data)
        self.toggle(int(survey.rows[row]), int(survey.columns[column]))

    def _train(self, data: Item) -> Item:
        def report(step: temporal.Step) -> None:
            if self.overtaken("data", "model"):
                raise InterruptedError
            self.say(f"Training the ready-made network: {step.progress:.0%}")

        network = models.ready_made(temporal, data, wiring.parts(data)[0], report)
        return Item(READY.name, "vl.temporal.fit(learning, 'quick')", lambda: network)

    def _train_voter(self, data: Item) -> None:
        """This has a thread of its own, so that the page answers drawings meanwhile."""

        def tell(outcome: Any) -> None:
            with self._lock:
                if self.wanted.voters.get(data) != outcome:
                    self.post(voters=self.wanted.voters | {data: outcome})

        def report(step: eedn.Step) -> None:
            if self.closed.is_set():
                raise InterruptedError
            tell(f"Training an Eedn network: {round(step.progress, 1):.0%}")

        try:
            tell(models.ready_made(eedn, data, wiring.parts(data)[0], report))
        except (InputError, InterruptedError) as error:
            tell(str(error))

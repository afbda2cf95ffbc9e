"""The chip dashboard: an Eedn network on TrueNorth cores."""

import functools
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ipywidgets as w
import numpy as np

from ... import eedn, storage, truenorth
from ...truenorth.allocation import require_eedn
from .. import markup, models
from ..data import named
from ..markup import card, folded, row
from ..panel import Panel
from ..runs import Run
from ..shell import request
from ..state import Item
from ..votes import ballot
from . import views
from .result import Result, compute, follow
from .state import ChipState

PAUSE = 0.7  # Seconds between the frames of a play.
UNTRAINED = [Item(f"untrained {name}", "", functools.partial(str, name)) for name in eedn.PRESETS]


class ModelChooser(w.VBox):
    """The control of the page's ``model``, with a way to bring another."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        super().__init__([panel.controls["model"], panel.upload("Open a model", self.open_model)])

    def open_model(self, path: str | Path) -> None:
        """Choose a saved Eedn network. If it does not know the data, a named set that it knows is chosen too."""
        model = models.opened(path)
        require_eedn(model.value)
        self._panel.offer("model", model)


class ChipExplorer(Panel):
    """An Eedn network's cores, their wiring and their spikes. With no ``network``, it opens on an example.

    ``data`` is a set's name or a (train, test) pair. ``settings`` are ``model``, ``colour``, ``placement``,
    the ``layers`` placed, and the test ``image``, ``tick`` and ``core`` that are shown.

    >>> network = vl.eedn.Network.random([(4, 3, 1, 1), (32, 3, 2, 1), (40, 2, 2, 0, 2)], (8, 8, 1))
    >>> panel = vl.widgets.ChipExplorer(network, "digits", colour="fill")
    >>> panel.wait().table().layer.tolist()
    [0, 1, 2]
    >>> panel.close()
    """

    page = "chip"
    hint = (
        "Play the allocation, click a core, then play the ticks. Try row order to see what placement saves."
    )
    follow = staticmethod(follow)
    compute = staticmethod(compute)

    def __init__(self, network: eedn.Network | None = None, data: Any = None, **settings: Any) -> None:
        code = "vl.eedn.fit(vl.datasets.load('mnist-sample')[0], 'quick')"
        offered = [Item("trained example", code, self._train_example), *UNTRAINED]
        if network is not None:
            require_eedn(network)
            offered.insert(0, models.given("as given", network))
            data = data or models.known_data(network)
        super().__init__(ChipState, data, model=offered)
        self._playing: Run | None = None
        self.chooser, self.votes = ModelChooser(self), w.HTML()
        self.map, self.closeup = views.CoreMap(), views.CoreCloseUp()
        self.summary, self.core_title, self.notes = w.HTML(), w.HTML(), w.HTML()
        self.resources = w.HTML().add_class("vl-resources")
        self.map.grid.on_click(self.guard()(lambda y, x: self.select(x, y)))

        exports = row(
            self.button("RANC", self.download_ranc),
            self.button("NIR", self.download_nir),
            self.button("Model", self.download_model),
        )
        allocation = self.button("Play the allocation", self.play_allocation, now=True, primary=True)
        ticks = row(
            self.button("Play the ticks", self.play_ticks, now=True, primary=True),
            self.button("Step", self.step, "One tick on", now=True),
        )
        side = [
            card("", self.chooser, self.data, folded("Export", exports), self.notes).add_class("vl-later"),
            card("", self.controls.box("colour", "placement", "layers"), allocation),
            card("", self.controls.box("image", "tick"), ticks),
        ]
        means = w.HTML(markup.note("Spikes, synaptic events and hops are means for one example."))
        details = [
            card("", self.core_title, self.closeup),
            card("", self.votes),
            card("", self.resources, means),
        ]
        right = w.VBox(details, layout={"flex": "1 1 470px"}).add_class("vl-details")
        self.start(side, [row(card("", self.summary, self.map, basis=470), right)], **settings)
        if "sent" in request()[1]:
            self.shell.error = (
                "This link's model went with the page that sent it. Send it again, or open its file."
            )

    def select(self, x: int, y: int) -> None:
        """Open the core in this cell of the grid. A free cell changes nothing."""
        there = np.flatnonzero((self.shown.activity.chip.position == (x, y)).all(1))
        self.set(core=int(there[0]) if len(there) else self.wanted.core)

    def play_allocation(self) -> threading.Thread:
        """Add the layers to the grid one by one."""
        self.set(tick=0)
        return self._play("layers", 0)

    def play_ticks(self) -> threading.Thread:
        """Follow the chosen example from the input splitters to the votes."""
        self.set(layers=None)
        return self._play("tick", 1)

    def step(self) -> None:
        """Go one tick on; after the last, back to the whole chip."""
        self._stop()
        self.set(tick=(self.wanted.tick + 1) % (self.shown.activity.chip.latency + 1), layers=None)

    def download_ranc(self) -> None:
        """Send RANC's two files as a zip, with the chosen example as their input."""
        loaded = self.shown.load
        with tempfile.TemporaryDirectory() as folder:
            files, spikes = Path(folder, "ranc"), loaded.network.transduce(loaded.examples[self.state.image])
            truenorth.write_ranc(self.shown.activity.chip, spikes, files)
            self.shell.download("ranc.zip", Path(shutil.make_archive(str(files), "zip", files)).read_bytes())

    def download_nir(self) -> None:
        self.shell.download("network.nir", truenorth.nir_bytes(self.shown.load.network))

    def download_model(self) -> None:
        self.shell.download("eedn.volley", storage.to_bytes(self.shown.load.network))

    def show(self, state: ChipState, result: Result) -> None:
        loaded, chip = result.load, result.activity.chip
        schema, layers = loaded.network.schema, len(loaded.network.layers)
        self.controls["layers"].max, self.controls["layers"].placeholder = layers, str(layers)
        self.controls["tick"].max, self.controls["image"].max = chip.latency, len(loaded.examples) - 1
        noise = f"This model takes {schema.layout}, unlike {state.data.name}, so the chip runs on noise."
        self.notes.value = markup.notices([noise] * loaded.noise)
        self.summary.value = views.summary(state, result)
        self.map.show(state, result)
        x, y = chip.position[result.core].tolist()
        self.core_title.value = markup.tag(
            "h2", f"Core {result.core} at ({x}, {y}): {views.role(chip, result.core)}"
        )
        self.closeup.show(chip, result.core)
        votes = result.one.votes[0] if state.tick in (0, chip.latency) else None
        self.votes.value = ballot(schema, loaded.examples[state.image], votes)
        self.resources.value = views.resources(result.activity)

    def _restore(self, saved: dict[str, Any]) -> None:
        """A link or a settings file may name a model that the training page has sent."""
        name = saved.get("model")
        if (sent := models.received(name)) and name not in self.shelves["model"]:
            self.shelves["model"][sent.name] = sent
        super()._restore(saved)

    def _train_example(self) -> Any:
        def report(step: eedn.Step) -> None:
            self.say(f"First start only: training the example, {round(step.progress, 1):.0%}")

        data = named("mnist-sample")
        return models.ready_made(eedn, data, data.value[0], report)

    def _stop(self) -> None:
        if self._playing:
            self._playing.pause()

    def _play(self, setting: str, first: int) -> threading.Thread:
        def frames() -> Iterator[None]:
            value = first
            while value <= self.wait().controls[setting].max:
                self.post(**{setting: value})
                time.sleep(PAUSE)
                yield
                if getattr(self.wanted, setting) != value:  # The user has taken hold of the slider.
                    return
                value += 1

        self._stop()
        self._playing = self.run(frames())
        return self._playing.play()

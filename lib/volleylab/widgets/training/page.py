"""The training dashboard: Eedn learning, live."""

import functools
import math
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import ipywidgets as w

from ... import eedn, storage
from ...errors import InputError
from ...plot import style
from ...plot.training import learning_curves
from .. import markup, models
from ..markup import card, folded, row
from ..panel import Panel
from ..runs import Run
from ..votes import ballot
from . import views
from .editor import Handover, LayerEditor
from .result import Result, compute, script
from .session import Progress, Session
from .state import FIXED, FIXED_LAYERS, LIVE, TrainingState, follow

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FRAME = 1.0  # Seconds between drawings. The browser shares the processor with the training.


class TrainingExplorer(Panel):
    """Train an Eedn network and watch it.

    ``data`` is a set's name or a (train, test) pair. ``settings`` are those of ``eedn.Training``, a
    ``preset`` and its budget of ``cores``, ``layers`` as text with one on each line, and the ``layer`` and test
    ``image`` that are shown.
    The page shows the run that has its settings, and keeps every other in the menu **Run**.

    >>> panel = vl.widgets.TrainingExplorer("digits", epochs=2)
    >>> panel.play().join()
    >>> len(panel.wait().table()), panel.network.input_shape
    (20, (8, 8, 1))
    >>> panel.close()
    """

    page = "training"
    hint = "Press Start. Then widen the hysteresis, and watch fewer weights flip."
    follow = staticmethod(follow)
    compute = staticmethod(compute)

    def __init__(self, data: Any = None, **settings: Any) -> None:
        super().__init__(TrainingState, data)
        self._sessions: dict[Session, Run] = {}  # In the order in which they were last chosen.
        self.curves, self.drift = views.Curves(185), views.Drift(245)
        self.filters, self.mask, self.votes = views.Filters(), views.Mask(), w.HTML()
        self.progress, self.fit = w.HTML().add_class("vl-progress"), w.HTML().add_class("vl-fit")
        self.basis, self.speed, self.notes = w.HTML(), w.HTML(), w.HTML()
        self.rates = w.HTML().add_class("vl-rates")
        self.menu, self.handover = views.RunMenu(self.choose), Handover()
        self._pause = self.button("Pause", self.pause, now=True)

        def press(updates: float) -> None:
            self.later(functools.partial(self._play, updates))

        buttons = row(
            self.button("Start", lambda: press(math.inf), now=True, primary=True),
            self._pause,
            self.button("Step", lambda: press(1), "One update", now=True),
            self.button(
                "Reset", self.reset, "Begin again from the first weights. This run is kept.", now=True
            ),
        )
        saving = row(
            self.button("Download model", self.download_model), self.button("Send to chip", self.send_to_chip)
        )
        editor = self.controls.bind("layers", LayerEditor())
        rest = self.controls.box(*(name for name in FIXED if name != "epochs"))
        side = [
            card("", self.data, self.controls.box("preset", "cores"), editor, self.fit).add_class("vl-later"),
            card("", self.controls.box(*LIVE, "epochs", "layer"), folded("More settings", rest)),
        ]
        band = w.HTML(markup.note("Inside a yellow band, a weight keeps its ternary value."))
        self._figures = [
            row(
                card("Training loss", self.curves.loss, basis=190),
                card("Validation accuracy", self.curves.accuracy, basis=190),
                card("Spike rates", self.rates, basis=190),
                card("", self.controls["image"], self.votes, basis=330),
            ),
            row(
                card("Hidden weights", self.drift, band, grow=3, basis=320),
                card("Ternary filters", self.filters, basis=330),
                card("Group mask", self.mask, basis=250),
            ),
        ]
        tools = row(buttons, self.speed, self.menu, saving).add_class("vl-transport")
        headline = row(self.progress, w.VBox([self.basis, self.handover])).add_class("vl-headline")
        self.start(side, [card("", tools, headline, self.notes), *self._figures], **settings)

    @property
    def running(self) -> bool:
        return any(run.running for run in list(self._sessions.values()))

    @property
    def network(self) -> eedn.Network:
        """The network as trained so far."""
        return self._progress().network

    def play(self, updates: float = math.inf) -> threading.Thread:
        """Train in the background, to the end or for some ``updates``, and return the thread."""
        return self.wait()._play(updates)

    def step(self) -> threading.Thread:
        """Make one update."""
        return self.play(1)

    def pause(self) -> None:
        for run in list(self._sessions.values()):
            run.pause()

    def reset(self) -> None:
        """Stop, and begin again from the first weights. The run so far stays in the menu."""

        self.later(lambda: self._at_rest().batch and self._begin())

    def choose(self, number: int) -> None:
        """Go back to the run with this ``number`` in the menu, and to its settings."""
        self.pause()
        with self._lock:
            chosen = next((session for session in self._sessions if session.number == number), None)
            if chosen is None:
                raise InputError(f"There is no run {number}.")
            self._sessions[chosen] = self._sessions.pop(chosen)
            live = {name: getattr(chosen.progress.checkpoint.training, name) for name in LIVE}
            self.set(**chosen.recipe.settings, **live if chosen.progress.batch else {})
            self._post_runs()

    def download_model(self) -> None:
        """Pause, and send the network to the browser. The page then shows its test accuracy."""
        self.shell.download("eedn.volley", storage.to_bytes(self._at_rest().network))

    def send_to_chip(self) -> None:
        """Pause, and offer a link to the chip page. It opens this very network, whatever is trained later."""
        progress = self._at_rest()
        title = f"run {progress.number} at update {progress.batch:,}" if progress.batch else "first weights"
        self.post(sent=(models.send(progress.network, title), progress.recipe.data.name))

    def at_stake(self, state: TrainingState) -> bool:
        return any(progress.batch for progress in state.runs)

    def show(self, state: TrainingState, result: Result) -> None:
        progress = result.progress
        self.fit.value = markup.note(result.fit) if progress else markup.notices([result.fit])
        self.menu.show(state.runs, progress)
        self.notes.value = markup.notices([*views.kept(state, progress), *result.diagnosis])
        self.controls["layer"].max = state.depth or state.layer
        fixed = {"cores": "This preset's layers are fixed."} if state.preset in FIXED_LAYERS else {}
        self.controls.disable(("cores",), fixed)
        self._pause.disabled = not (progress and progress.running)
        if state.sent:
            self.handover.show(*state.sent)
        markup.reveal(self.handover, state.sent)
        for view in self.progress, self.basis, self.speed, *self._figures:
            markup.reveal(view, progress)
        if progress is None:
            return
        self.progress.value, self.basis.value = views.headline(progress), views.basis(progress)
        self.speed.value = views.speed(progress)
        self.controls["image"].max = min(len(state.examples), 100) - 1
        network, example = progress.network, state.examples[state.image]
        self.votes.value = ballot(network.schema, example, network.votes(example)[0])
        self.rates.value = views.spike_rates(network.spikes(example), state.image)
        self.curves.show(progress)
        self.drift.show(progress, state.layer, state.hysteresis)
        self.filters.show(progress, state.layer)
        self.mask.show(progress, state.layer)

    def figure(self) -> "Figure":
        progress = self._progress()
        test = f": test {progress.scores}" if progress.scores else ""
        caption = f"Eedn on {self.state.data.name}, after {progress.batch:,} updates{test}."
        return style.captioned(learning_curves(self.table()), caption)

    def table(self) -> "pd.DataFrame":
        return eedn.history(self._progress().steps)

    def script(self) -> str:
        return script(self.state, self._progress())

    def _progress(self) -> Progress:
        progress: Progress | None = self.shown.progress
        if progress is None:
            raise InputError(f"There is no network. {self.shown.fit}")
        return progress

    def _session(self) -> Session | None:
        """The session that the page shows, if it has begun."""
        recipe = self.state.recipe
        return next((each for each in reversed(list(self._sessions)) if each.recipe == recipe), None)

    def _at_rest(self) -> Progress:
        self.pause()
        if (session := self._session()) is None:
            return self._progress()
        self._sessions[session].wait()
        return session.progress

    def _begin(self) -> Session:
        session = Session(self.state.recipe, len(self._sessions) + 1)
        run = self.run(self._updates(session), on_rest=lambda: self._report_run(session, running=False))
        with self._lock:
            self._sessions[session] = run
            self._post_runs()
        return session

    def _play(self, updates: float) -> threading.Thread:
        self._progress()  # Layers that do not fit are refused here.
        session = self._session() or self._begin()
        if self._sessions[session].done or session.progress.done:
            self.shell.error = "This run is done. Press Reset, or change a setting, to begin another."
            updates = 0
        return self._sessions[session].play(updates)

    def _updates(self, session: Session) -> Iterator[None]:
        """Train, and tell the page now and then. A run that is no longer shown pauses."""
        drawn = -math.inf
        while session.advance(**self.state.values(*LIVE)):
            if self._session() is not session:
                self._sessions[session].pause()
            elif not session.progress.running or time.monotonic() - drawn > FRAME:
                self._report_run(session, running=True)
                drawn = time.monotonic()
            yield

    def _report_run(self, session: Session, running: bool) -> None:
        session.snapshot(running)
        self._post_runs()

    def _post_runs(self) -> None:
        with self._lock:
            self.post(runs=tuple(session.progress for session in self._sessions))

"""The training dashboard: Eedn learning, live."""

import functools
import math
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import ipywidgets as w
import numpy as np

from .. import datasets, eedn, storage
from ..datasets import Dataset
from ..eedn import Training
from ..errors import InputError
from ..params import Param
from ..plot.training import learning_curves
from . import markup, models
from .markup import card, folded, row
from .old.panel import Panel
from .training_editor import Editor, read_layers
from .training_record import Record
from .training_views import Curves, Drift, Filters, Mask, spike_rates
from .votes import Votes

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

LIVE = ("rate", "hysteresis")
FIXED = tuple(name for name in Training.params() if name not in LIVE)
FRAME = 1.0  # Seconds between drawings. The browser shares the processor with the training.
PARAMS = {
    "layer": Param(2, "the layer whose weights are shown", int, 1, 9999, "", "Layer shown", (1, 9, 1)),
    "image": Param(0, "the test image whose votes are shown", int, 0, math.inf, "", "Test image", (0, 99, 1)),
}


@functools.cache
def _warm_up() -> None:
    """Load or compile every kernel now, so that no button has to wait for one."""
    eedn.fit(Dataset(np.eye(16).reshape(16, 4, 4), np.arange(16) % 2), [(2, 1), (2, 1), (2, 1)], epochs=1)


class TrainingExplorer(Panel):
    """Train an Eedn network and watch it. ``data`` is a (train, test) pair."""

    page = "training"
    hint = "Press Start. Then widen the hysteresis, and watch fewer weights flip."
    records = (Training,)

    def __init__(self, data: Any = None, **settings: Any) -> None:
        super().__init__()
        self.editor = Editor(self, data)
        self.data = self.editor.data
        for name, declared in PARAMS.items():
            self.controls.declare(name, declared)
        self._recipe: tuple[Any, ...] = ()
        self._stop, self._drawing = threading.Event(), threading.RLock()
        self._stop.set()
        self._shown: dict[str, Any] = {}
        self._diagnosis: list[str] = []
        self.record: Record | None = None

        self.curves, self.drift, self.filters, self.mask = Curves(195), Drift(260), Filters(), Mask()
        self.votes, self.handover = Votes(178), models.Handover()
        self.progress, self.rates, self.notes = w.HTML(), w.HTML(), w.HTML()
        self._pause = self.button("Pause", self.pause, now=True)
        self._pause.disabled = True
        buttons = row(self.button("Start", self.play, now=True, primary=True), self._pause,
                      self.button("Step", self.step, "One update", now=True),
                      self.button("Reset", self.reset, "Back to the first weights", now=True))  # fmt: skip
        saving = row(
            self.button("Download model", self.download_model),
            self.button("Send to chip", self.send_to_chip),
            self.handover,
        )
        rest = self.controls.box(*(name for name in FIXED if name != "epochs"))
        side = [
            card("", self.editor),
            card("", self.controls.box(*LIVE, "layer", "epochs"), folded("More settings", rest)),
            self.notes,
        ]
        for box, flex in (buttons, "none"), (self.progress, "1 1 420px"), (saving, "0 1 250px"):
            box.layout.flex = flex
        buttons.layout.padding = "0 14px 0 0"
        band = w.HTML(markup.note("Inside a yellow band, a weight keeps its ternary value."))
        main = [
            card("", row(buttons, self.progress.add_class("vl-progress"), saving)),
            row(card("Loss", self.curves.loss, basis=200),
                card("Validation accuracy", self.curves.accuracy, basis=200),
                card("Spike rates", self.rates, basis=200),
                card("", self.controls["image"], self.votes, basis=350)),
            row(card("Hidden weights", self.drift, band, basis=380),
                card("Ternary filters", self.filters, grow=0, basis=356),
                card("Group mask", self.mask, grow=0, basis=300)),
        ]  # fmt: skip
        self.start(side, main, **settings)

    @property
    def running(self) -> bool:
        return not self._stop.is_set()

    @property
    def network(self) -> eedn.Network:
        """The deployed network: as it stands if the run is paused, else as at the last validation."""
        return self._record().network

    def set(self, /, **changes: Any) -> None:
        """Move controls. Settings given together with a preset win over the preset's own."""
        with self.lock:
            super().set(**changes)
            self.editor.given |= changes.keys()

    def play(self, updates: float = math.inf) -> threading.Thread:
        """Train in the background, to the end or for some ``updates``. Changed settings begin a new run."""
        self.pause()
        stop = self._stop = threading.Event()
        self._show_buttons()

        def train() -> None:
            try:
                self.later(self._renew_if_changed)
                self.wait()
                if self._wanted() == self._recipe:
                    self._train(self._record(), updates, stop)
            finally:
                stop.set()
                self._show_buttons()

        return self.spawn(train)

    def pause(self) -> None:
        self._stop.set()
        self._show_buttons()

    def step(self) -> threading.Thread:
        """Make one update."""
        return self.play(1)

    def reset(self) -> None:
        """Stop, and begin again from the first weights."""
        self.pause()
        self.later(self._renew)

    def download_model(self) -> None:
        self.shell.download("eedn.volley", storage.to_bytes(self.network))

    def send_to_chip(self) -> None:
        """Offer a link that opens the chip page on the latest model."""
        self.handover.offer(self.network, "chip", "Open it on the chip page")

    def update(self) -> None:
        if self.editor.update() and not self.running and not (self.record and self.record.batch):
            self._renew_if_changed()
        self._draw()
        _warm_up()

    def figure(self) -> "Figure":
        return learning_curves(self.table())

    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self._record().columns())

    def script(self) -> str:
        return self._record().script(self._data_code)

    def _record(self) -> Record:
        if self.record is None:
            raise InputError("There is no network yet. Mend the layers first.")
        return self.record

    def _wanted(self) -> tuple[Any, ...]:
        """All that cannot change during a run."""
        settings = self.settings
        return id(self.data.load()), settings["layers"], *(settings[name] for name in FIXED)

    def _renew_if_changed(self) -> None:
        if self._wanted() != self._recipe:
            self._renew()

    def _renew(self) -> None:
        recipe, settings, (train, test) = self._wanted(), self.settings, self.data.load()
        record = Record(read_layers(settings["layers"]), train, Training.pick(settings))
        with self._drawing:
            self.record, self._recipe, self._data_code = record, recipe, self.data.code()
            self._train_set, self._test_set, self._diagnosis = train, test if len(test) else train, []
        self.handover.value = ""
        self.controls["layer"].max = len(record.run.hidden)
        self.controls["image"].max = min(len(self._test_set), 100) - 1
        self._draw()

    def _train(self, record: Record, updates: float, stop: threading.Event) -> None:
        if record.done:
            raise InputError("This run is done. Press Reset, or change a setting, to train again.")
        with record.turn:
            goal, drawn = record.batch + updates, -math.inf
            # A quick second press of Step stops the first, whose update must still be made.
            owed = updates == 1
            while (
                record.batch < goal
                and not (record.done or self.closed.is_set())
                and (owed or not stop.is_set())
            ):
                owed = False
                record.advance(**{name: self.controls[name].value for name in LIVE})
                if time.monotonic() - drawn > FRAME and record.batch < goal:
                    self._draw()
                    drawn = time.monotonic()
        if record.done and record is self.record:
            self._diagnosis = datasets.diagnose(record.network, self._test_set, self._train_set)
        stop.set()
        self._draw()
        self.later(self._catch_up)

    def _catch_up(self) -> None:
        if not self.running:
            self._record().catch_up()
            self._draw()

    def _show_buttons(self) -> None:
        self._pause.disabled = not self.running

    def _when_changed(self, view: str, key: Any, draw: Callable[[], None]) -> None:
        if self._shown.get(view) != key:
            draw()
            self._shown[view] = key

    def _draw(self) -> None:
        settings = self.settings
        with self._drawing:
            if (record := self.record) is None or self.closed.is_set():
                return
            layer = min(settings["layer"], len(record.run.hidden)) - 1
            index = min(settings["image"], len(self._test_set) - 1)
            example, network, step = self._test_set[index : index + 1], record.network, record.step
            self.progress.value = self._progress(record)
            self.curves.show(record)
            self.drift.show(record, layer, settings["hysteresis"])
            self.filters.show(record, layer)
            self._when_changed("mask", (record, layer), lambda: self.mask.show(record, layer))
            self._when_changed(
                "votes",
                (network, index),
                lambda: self.votes.show(network.schema, example, network.votes(example)[0]),
            )
            rates = step.spike_rates if step else np.array([bits.mean() for bits in network.spikes(example)])
            self.rates.value = spike_rates(rates)
            stale = record.batch and self._wanted() != self._recipe
            pending = ["This run keeps its old settings. Start or Reset begins a new one."] * bool(stale)
            self.notes.value = markup.notices(pending + self._diagnosis)

    def _progress(self, record: Record) -> markup.Html:
        step, batches = record.step, record.run.batches
        state = "training" if self.running else "paused" if step else "ready"
        if record.batch == batches:
            state = "done" if record.done else "freezing" if self.running else state
        images = step.epoch * (len(self._train_set) - len(record.run.validation)) if step else 0
        return markup.stats(
            {
                f"of {batches:,} updates, {state}": f"{record.batch:,}",
                "loss": markup.number(step.loss if step else math.nan),
                "accuracy at coverage 1": markup.number(step.validation_accuracy if step else math.nan),
                "images a second": f"{images / record.seconds:,.0f}" if step else "–",
            }
        )

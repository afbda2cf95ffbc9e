"""The Fields page's controls and actions."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import ipywidgets as w
import numpy as np

from ...files import csv_bytes
from ...params import require
from ...plot import fields as plots
from ...studies.field import FieldResult, FieldStudy
from .. import markup
from ..data import image_shape
from ..markup import card, folded, row
from ..panel import Panel
from ..runs import Run
from . import tuner
from .closeup import CloseUp
from .maps import Map
from .result import Survey, survey
from .state import COUNTS, MAIN, OTHER, VIEWS, FieldState, follow, settings_of

if TYPE_CHECKING:
    import pandas as pd

TRIALS = 60


class FieldExplorer(Panel):
    """Maps of every receptive field's accuracy and coverage, which follow the neuron's sliders.

    study: the ``FieldStudy`` to open on; by default, that of the default data.
    settings: any of ``panel.settings``, such as ``data``, ``threshold``, ``t_wta`` or ``size``. Unless it
    is given, the threshold keeps its proportion to a field's spikes.

    >>> panel = vl.widgets.FieldExplorer(data="digits", t_wta=0.02)
    >>> panel.set(size=2)
    >>> panel.wait().settings["threshold"], panel.result.coverage.shape
    (8.5, (4, 4))
    """

    page = "field"
    hint = "Move tWTA to trade single-spike accuracy for coverage. Then click a field near the edge."
    images_only = True
    follow, compute = staticmethod(follow), staticmethod(survey)

    def __init__(self, study: FieldStudy | None = None, **settings: Any) -> None:
        require("study", study, FieldStudy | None, "a FieldStudy")
        settings = (settings_of(study) if study else {}) | settings
        super().__init__(FieldState, settings.pop("data", None))
        self.tuner: Run | None = None
        self.maps, self.tunings = [Map() for _ in range(3)], tuner.Tunings()
        self.counts, self.notes = w.HTML(), w.HTML()
        self.closeup = CloseUp(self.button("CSV", self.download_volleys, "Download the whole volley table"))
        for each in self.maps:
            each.grid.on_click(self.guard()(self._pick_field))
        self.closeup.rows.on_click(self.guard()(self._pick_row))
        self.tunings.rows.on_click(self.guard()(self.return_to_tuning))
        self._tune = self.button("Tune", self.toggle_tuning, "Search for the best mean held-out accuracy")
        buttons = row(self.button("Reset", self.reset, "Back to the slides' values", now=True), self._tune)

        controls, box = self.controls, self.controls.box
        controls.bind("view", w.Dropdown(options=list(VIEWS.items()), description="Maps"))
        controls["size"].continuous_update = controls["stride"].continuous_update = False
        controls["threshold"].optional = False
        more = folded("More on fields", box("stride", "coding", *COUNTS))
        side = [
            card(
                "", box("response", *MAIN), buttons, self.tunings, folded("More parameters", box(*OTHER[1:]))
            ),
            card("", box("view", "size"), self.counts, more),
            card("", self.data),
        ]
        maps = row(*(card("", each, basis=200) for each in self.maps))
        self.start(side, [maps, self.notes, self.closeup], **settings)

    @property
    def study(self) -> FieldStudy:
        """The study that the page shows."""
        return self.shown.study

    @property
    def result(self) -> FieldResult:
        """Every field's measures."""
        return self.shown.result

    def reset(self) -> None:
        """Go back to the slides' neuron and tWTA."""
        self.set(**{name: FieldState.params()[name].default for name in (*MAIN, *OTHER)})

    def select(self, row: int, column: int) -> None:
        """Look closely at the field nearest to this one-based corner."""
        self.set(field=[row, column])

    def tune(self, trials: int = TRIALS) -> None:
        """Search the main settings from where they are, and return when that is done."""
        self.wait()._start_tuning(trials).wait()

    def toggle_tuning(self) -> None:
        """Start a search, which the sliders follow until one is moved, or stop the one that is running."""
        if self.tuner and self.tuner.running:
            self.tuner.pause()
        else:
            self._start_tuning(TRIALS)

    def return_to_tuning(self, index: int = -1) -> None:
        """Go back to the best settings that a search found: by default, the latest search."""
        self.set(**self.wanted.tunings[index].settings, view="heldout")

    def volley_table(self) -> "pd.DataFrame":
        """The picked field's whole table: a row for each pattern of spikes, with a count for each class."""
        return self.shown.volleys.to_frame()

    def download_volleys(self) -> None:
        """Send ``volley_table()`` to the browser."""
        name = "volleys-{}-{}.csv".format(*self.shown.corner)
        self.shell.download(name, csv_bytes(self.volley_table(), index=True))

    def at_stake(self, state: FieldState) -> bool:
        # The address holds the settings, and so a finished tuning that the page is still on.
        return any(tuned.running or not tuned.applies_to(state) for tuned in state.tunings)

    def show(self, state: FieldState, survey: Survey) -> None:
        for each, measure in zip(self.maps, plots.shown(state.view == "heldout"), strict=True):
            each.show(survey, measure)
        controls, usual = self.controls, state.usual_threshold
        controls["threshold"].max, controls["threshold"].placeholder = round(3.5 * usual), f"{usual:g}"
        controls.disable(MAIN, state.neuron.idle)
        controls["size"].max = min(20, *image_shape(state.data)[:2])
        for name, images in zip(COUNTS, (survey.study.train, survey.study.score), strict=True):
            controls[name].placeholder = str(len(images))
        self.counts.value = markup.note(survey.caption)
        self.tunings.show(state)
        self._tune.description = "Stop" if state.tunings and state.tunings[-1].running else "Tune"
        if not self.overtaken():  # During a drag, the maps alone keep up.
            self.closeup.show(survey)
            self.notes.value = markup.notices(survey.notes())

    def _start_tuning(self, trials: int) -> Run:
        if self.tuner:
            self.tuner.pause()
            self.tuner.wait()
        earlier, steps = self.wanted.tunings, tuner.search(self.shown, trials)
        start = next(steps)
        run = self.tuner = self.run(
            steps,
            on_step=lambda tuned: self.post(tunings=(*earlier, tuned)),
            on_rest=lambda: self.post(tunings=(*earlier, replace(run.latest or start, running=False))),
        )
        self.set(view="heldout", tunings=(*earlier, start))
        run.play()
        return run

    def _pick_field(self, row: int, column: int) -> None:
        self.select(int(self.result.rows[row]), int(self.result.columns[column]))

    def _pick_row(self, row: int) -> None:
        self.set(pattern=np.flatnonzero(self.shown.volleys.patterns[row]).tolist())

"""The field dashboard: Smith's layer-1 study, live."""

import dataclasses
import threading
from typing import TYPE_CHECKING, Any

import ipywidgets as w
import numpy as np

from .. import datasets, studies
from ..plot import fields as maps
from ..studies.field import FieldStudy
from ..temporal.settings import WTA, Coding, Grid, Mean, Neuron, Split
from ..temporal.volleys import SLIDES
from . import markup, views
from .closeup import CloseUp, nearest_cell
from .markup import card, folded, keywords, row
from .old.controls import Hidden, check_corner
from .old.data import DataChooser
from .old.panel import Panel

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

MAIN = ("t_rise", "t_fall", "threshold", "t_wta")
OTHER = ("pivot", "slope", "dilate", "t_max", "w_max", "silent")
STUDY = ("size", "stride", "coding", "train_count", "score_count")
VIEWS = {"as in the slides": "slides", "held out": "heldout", "minus published": "difference"}


class FieldExplorer(Panel):
    """Maps of every field's accuracy and coverage. With no ``study``, it opens on the default data."""

    page = "field"
    hint = "Move tWTA to trade single-spike accuracy for coverage. Then click a field near the edge."
    records = (Neuron, Mean)

    def __init__(self, study: FieldStudy | None = None, **settings: Any) -> None:
        super().__init__()
        declare, grid = self.controls.declare, Grid.params()
        declare("t_wta", WTA.params()["window"])
        declare("size", dataclasses.replace(grid["size"], slider=(1, 20, 1))).continuous_update = False
        declare("stride", dataclasses.replace(grid["stride"], slider=(1, 8, 1))).continuous_update = False
        for name, declared in Split.params().items():
            declare(f"{name}_count", dataclasses.replace(declared, label=f"Images to {name}"))
        declare("coding", Coding.params()["coding"])
        self.controls.add("view", w.Dropdown(options=list(VIEWS.items()), description="Maps"))
        self.controls.add("field", Hidden(value=[13, 15]), check_corner)

        origin = _origin(study) if study else {}
        self._given = (study.train, study.score) if study and not origin else None
        self.data = DataChooser(self, self._given)
        self._built: tuple[Any, ...] = (None,)
        self._usual_threshold, self._threshold_is_given = SLIDES.threshold, False
        if study:
            self.set(size=study.size, stride=study.stride, coding=study.coding.coding, **origin)
            self.study, self._built = study, (self.data.load(), self._options())

        self.maps = [views.Grid("", "one", "column", "row", width=400) for _ in range(3)]
        self.titles = [w.HTML() for _ in self.maps]
        self.counts, self.notes, self.closeup = w.HTML(), w.HTML(), CloseUp()
        for view in self.maps:
            view.on_click(self._clicked)
        self.closeup.rows.observe(lambda _: self.later(self.closeup.show_row), "value")
        self._tuning = threading.Event()
        self.tuner: threading.Thread | None = None
        self._tune = self.button(
            "Tune", self.toggle_tuning, "Search for the best mean held-out accuracy", now=True
        )
        self.progress = w.HTML()
        buttons = row(self.button("Reset", self.reset, "Back to the slides' values", now=True), self._tune)
        box = self.controls.box
        side = [
            card("", box(*MAIN), buttons, self.progress, folded("More parameters", box(*OTHER))),
            card("", self.data, box("view", "size"), self.counts, folded("More on fields", box(*STUDY[1:]))),
        ]
        cards = [card("", *pair, basis=200) for pair in zip(self.titles, self.maps, strict=True)]
        self.start(side, [row(*cards), self.notes, self.closeup], **settings)

    def set(self, /, **changes: Any) -> None:
        """Move controls. Unless it is given, the threshold keeps its proportion to a field's spikes."""
        with self.lock:
            super().set(**changes)
            self._threshold_is_given |= "threshold" in changes

    def reset(self) -> None:
        """Go back to the slides' neuron and tWTA."""
        slides = {name: self.controls.defaults[name] for name in (*MAIN, *OTHER)}
        self._tuning.clear()
        self.progress.value = ""
        self.set(**slides | {"threshold": self._usual_threshold})

    def select(self, row: int, column: int) -> None:
        """Look closely at the field nearest to this one-based corner."""
        self.set(field=[row, column])

    def tune(self, trials: int = 60) -> None:
        """Search the four main settings, from where they are now. The sliders follow the best trial."""
        self.wait().require_result()
        study, settings = self.study, self.settings
        task = studies.FieldTask(study, **{name: settings[name] for name in (*MAIN, *OTHER)})
        self._tuning.set()
        self._tune.description = "Stop"
        try:
            for tuning in studies.search(task, MAIN, trials=trials):
                if not self._tuning.is_set() or self.closed.is_set() or self.study is not study:
                    break
                if tuning.best is tuning.trials[-1]:
                    self.set(**tuning.best.values)
                self.progress.value = markup.note(
                    f"Trial {len(tuning.trials)} of {trials}. Mean held-out accuracy went from "
                    f"{tuning.trials[0].heldout_accuracy:.4f} to {tuning.best.heldout_accuracy:.4f}."
                )
        finally:
            self._tuning.clear()
            self._tune.description = "Tune"

    def toggle_tuning(self) -> None:
        """Start ``tune`` in the background, or stop it."""
        if self.tuner and self.tuner.is_alive():
            self._tuning.clear()
        else:
            self.tuner = self.spawn(self.tune)

    def update(self) -> None:
        settings = self._prepare()
        self.result = self.study.run(Neuron.pick(settings), settings["t_wta"], settings["silent"])
        self._published = self._published_tables() if settings["view"] == "difference" else None
        self.counts.value = markup.note(
            f"{len(self.study.corners):,} fields learn from {len(self.study.train):,} images "
            f"and score {len(self.study.score):,} others."
        )
        cell = nearest_cell(self.result, settings["field"])
        self._draw_maps(cell, settings["view"] == "heldout")
        if self.settings == settings:  # During a drag, the maps alone keep up.
            corner = int(self.result.rows[cell[0]]), int(self.result.columns[cell[1]])
            self.closeup.show(self.study, self.result, corner)
            notes = [
                "At <{},{}>: ".format(*corner) + note for note in self.closeup.field.notes(self.result.t_wta)
            ]
            self.notes.value = markup.notices(self._view_notes(settings["view"]) + notes)

    def figure(self) -> "Figure":
        return maps.field_maps(self.result, self.settings["view"] == "heldout", self._published)

    def table(self) -> "pd.DataFrame":
        return self.result.to_frame()

    def script(self) -> str:
        settings = self.settings
        given = self.data.load() is self._given
        study = "vl.FieldStudy(train, test" if given else "vl.FieldStudy.split(train"
        return (
            f"import volleylab as vl\n\n{self.data.code()}\n"
            f"study = {study}, {keywords(settings, *STUDY[: 3 if given else 5])})\n"
            f"neuron = vl.Neuron({keywords(settings, *Neuron.params())})\n"
            f"result = study.run(neuron, {keywords(settings, 't_wta', 'silent')})\n"
            "table = result.to_frame()\nprint(table)\n"
        )

    def _options(self) -> dict[str, Any]:
        return {name: self.settings[name] for name in STUDY}

    def _prepare(self) -> dict[str, Any]:
        """Build the study for the chosen data and fields, and return the settings to run it with."""
        while True:
            with self.lock:
                pair = self.data.load()
                if pair is not self._built[0]:
                    self.controls.assign({"size": min(self.settings["size"], *pair[0].layout.shape[:2])})
                options = self._options()
                if pair is self._built[0] and options == self._built[1]:
                    self._scale_threshold()
                    return self.settings
            self.say("Training the columns")
            if pair is self._given:
                self.study = FieldStudy(*pair, **{name: options[name] for name in STUDY[:3]})
            else:
                self.study = FieldStudy.split(pair[0], **options)
            self._built = pair, options

    def _scale_threshold(self) -> None:
        usual, slider = float(self.study.neuron.threshold), self.controls["threshold"]
        if (factor := usual / self._usual_threshold) != 1:
            threshold = slider.value if self._threshold_is_given else round(slider.value * factor, 6)
            top = max(threshold, usual * 3.5)
            self.controls.assign({"threshold": threshold})
            slider.max = top
        self._usual_threshold, self._threshold_is_given = usual, False

    def _published_tables(self) -> dict[str, np.ndarray] | None:
        study = self.study
        alike = (study.size, study.stride) == (4, 2) and study.train.name in ("mnist", "mnist-sample")
        return studies.published_tables() if alike and study.schema.shape == (28, 28, 1) else None

    def _view_notes(self, view: str) -> list[str]:
        if view == "difference" and not self._published:
            return [
                "The published tables are for MNIST's 4x4 fields at stride 2, so these maps are ours alone."
            ]
        if view == "difference" and (len(self.study.train), len(self.study.score)) != (10_000, 10_000):
            return ["The published tables used 10,000 + 10,000 MNIST images, so expect differences here."]
        return []

    def _draw_maps(self, cell: list[int], heldout: bool) -> None:
        result, published = self.result, self._published
        corners = [(row, column) for row in result.rows.tolist() for column in result.columns.tolist()]
        for view, title, measure in zip(self.maps, self.titles, maps.shown(heldout), strict=True):
            values = getattr(result, measure) - (published[measure] if published else 0)
            numbered = max(values.shape) <= maps.MOST_NUMBERED
            known = values[~np.isnan(values)]
            if published:
                remark = f"×100; mean gap {np.abs(known).mean():.3f}" if known.size else "no overlap"
            elif measure == "single_accuracy":
                remark = "hatched: never predicts"
            else:
                remark = f"{'mean' if measure == 'coverage' else 'best'} "
                remark += f"{known.mean() if measure == 'coverage' else known.max():.3f}"
            title.value = markup.tag("h2", maps.TITLES[measure], markup.tag("small", remark))
            view.draw(
                values,
                *maps.scale(measure, values, bool(published)),
                texts=[maps.cell_text(value, bool(published)) for value in values.flat] if numbered else [],
                tips=[
                    f"<{row},{column}>: {'no prediction' if np.isnan(value) else f'{value:.4f}'}"
                    for (row, column), value in zip(corners, values.ravel().tolist(), strict=True)
                ],
                rows=result.rows,
                columns=result.columns,
                label=maps.TITLES[measure],
            )
            view.value = [cell]

    def _clicked(self, row: int, column: int) -> None:
        with self.guard():
            self.select(int(self.result.rows[row]), int(self.result.columns[column]))


def _origin(study: FieldStudy) -> dict[str, Any]:
    """The settings that make a study's data from a named set, if any do, so that scripts and links can."""
    name, first, second = study.train.name, len(study.train), len(study.score)
    if name not in datasets.NAMES or not datasets.on_disk(name):
        return {}
    whole = datasets.load(name)[0]
    for given, part in ((study.train, whole[:first]), (study.score, whole[first : first + second])):
        if not (
            np.array_equal(given.images, part.images)
            and np.array_equal(given.required_labels(), part.required_labels())
        ):
            return {}
    usual = Split().counts(len(whole)) == (first, second)
    return {"data": name} | ({} if usual else {"train_count": first, "score_count": second})

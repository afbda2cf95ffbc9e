"""The network dashboard's workshop: pick layer-1 fields on a map, and train a second layer on them."""

import dataclasses
from typing import Any

import ipywidgets as w
import numpy as np

from .. import temporal
from ..errors import InputError
from ..studies.field import FieldStudy
from ..temporal.settings import TwoLayer
from . import markup
from .charts import nearest_cell
from .markup import number
from .old.controls import Hidden, check_corner
from .old.data import Pair
from .old.panel import Panel
from .views import Grid

MOST_FIELDS, TRAINED, TESTED = 200, 10_000, 2_000
SLIDERS = {
    "t_wta": "Layer-1 tWTA",
    "threshold": "Layer-1 threshold",
    "dilate": "Layer-1 dilate",
    "gain": "Layer-2 gain",
    "reach": "Layer-2 reach",
}


def _check_corners(name: str, corners: Any) -> list[list[int]]:
    if not isinstance(corners, list | tuple) or len(corners) > MOST_FIELDS:
        raise InputError(f"{name} must be a list of at most {MOST_FIELDS} corners, such as [[13, 15]].")
    return [check_corner(name, corner) for corner in corners]


class Wiring:
    """Adds the settings ``fields`` and ``SLIDERS`` to a panel. With no field, ``network`` is None."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        for name, label in SLIDERS.items():
            panel.controls.declare(name, dataclasses.replace(TwoLayer.params()[name], label=label))
        panel.controls.add(
            "fields", Hidden(value=[list(corner) for corner in TwoLayer.CORNERS]), _check_corners
        )
        self.map = Grid(
            "Layer-1 fields, by held-out accuracy", "many", "column; held-out accuracy", "row", 305
        )
        self.map.on_click(panel.guard()(self._clicked))
        self.summary = w.HTML()
        self.network: temporal.Network | None = None
        self._pair: Pair | None = None
        self._trained: Any = None

    def toggle(self, row: int, column: int) -> None:
        """Add the field with this one-based corner, or take it away."""
        fields = self._panel.settings["fields"]
        others = [corner for corner in fields if self._cell(corner) != self._cell([row, column])]
        self._panel.set(fields=others if others != fields else [*fields, [row, column]])

    def update(self, pair: Pair) -> None:
        """Train again if the data, the fields or the sliders have changed."""
        if pair is not self._pair:
            self._survey(pair)
        settings = {name: self._panel.settings[name] for name in ("fields", *SLIDERS)}
        if settings == self._trained:
            return
        corners = [tuple(corner) for corner in settings["fields"]]
        self.map.value = [self._cell(corner) for corner in corners]
        self.network, self.summary.value = None, markup.note("Click some fields on the map.")
        self._recipe = TwoLayer.pick(settings), corners, self._size, pair[0].layout.shape[2]
        if corners:
            self.network = temporal.fit(pair[0][:TRAINED], self._recipe[0].design(*self._recipe[1:]))
            self.curve = self.network.curve(pair[1][:TESTED])
            self._summarise(len(corners), pair)
        self._trained = settings

    def code(self) -> str:
        """An expression that trains the same network on ``train``."""
        settings, *shape = self._recipe
        return f"vl.temporal.fit(train[:{TRAINED}], vl.temporal.{settings!r}.design{tuple(shape)!r})"

    def _survey(self, pair: Pair) -> None:
        """Score every field for the map. If the picked ones do not lie on these images, pick the best."""
        height, width, _ = pair[0].layout.shape
        self._size = min(4, height, width)
        stride = max(1, min(2, height // 8), -(-max(height, width) // 16))
        self._result = result = FieldStudy.split(pair[0][:4000], size=self._size, stride=stride).run()
        scores = result.heldout_accuracy
        self.map.draw(
            scores, "score", 0, round(scores.max() + 0.05, 1), rows=result.rows, columns=result.columns
        )
        last = height - self._size + 1, width - self._size + 1
        if any(row > last[0] or column > last[1] for row, column in self._panel.settings["fields"]):
            best = np.unravel_index(np.argsort(-scores, None)[: len(TwoLayer.CORNERS)], scores.shape)
            self._panel.set(fields=np.stack([result.rows[best[0]], result.columns[best[1]]], 1).tolist())
        self._pair, self._trained = pair, None

    def _summarise(self, count: int, pair: Pair) -> None:
        assert self.network
        if self.curve.empty:
            self.summary.value = markup.notices(
                self.network.faults(pair[1][:TESTED]) or ["It never answers."]
            )
            return
        half = self.curve.iloc[(self.curve.coverage - 0.5).abs().argmin()]
        facts = {
            "fields": count,
            "accuracy": number(half.answered_accuracy),
            "at coverage": number(half.coverage, 2),
        }
        self.summary.value = markup.stats(facts)

    def _cell(self, corner: Any) -> list[int]:
        return nearest_cell(self._result, corner)

    def _clicked(self, row: int, column: int) -> None:
        self.toggle(int(self._result.rows[row]), int(self._result.columns[column]))

"""The Fields page's numbers, as a pure function of its state."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import studies
from ...plot import style
from ...plot.fields import field_maps
from ...studies.field import Field, FieldResult, FieldStudy
from ...temporal.analyzer import Table
from ...temporal.settings import Neuron
from ..charts import nearest_cell
from ..state import Item
from .state import COUNTS, FIELDS, MAIN, FieldState, Halves

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Survey:
    """Every field's ``result``, and a close look at one, which is worked out only if it is asked for."""

    state: FieldState
    study: FieldStudy
    result: FieldResult

    @property
    def caption(self) -> str:
        study = self.study
        fields = f"{len(study.corners):,} fields learn" if len(study.corners) > 1 else "One field learns"
        return (
            f"{fields} from {len(study.train):,} images of {self.state.data.name}, "
            f"and {len(study.score):,} others are scored."
        )

    @functools.cached_property
    def published(self) -> dict[str, np.ndarray] | None:
        """The tables to subtract, if the view asks for them and they are for these fields."""
        study = self.study
        mnist = study.train.name in ("mnist", "mnist-sample") and study.schema.shape == (28, 28, 1)
        wanted = self.state.view == "difference" and mnist and (study.size, study.stride) == (4, 2)
        return studies.published_tables() if wanted else None

    @property
    def cell(self) -> list[int]:
        return nearest_cell(self.result, self.state.field)

    @property
    def corner(self) -> tuple[int, int]:
        return int(self.result.rows[self.cell[0]]), int(self.result.columns[self.cell[1]])

    @property
    def field(self) -> Field:
        return _field(self.study, self.corner, self.state.neuron, self.state.silent)[0]

    @property
    def curve(self) -> "pd.DataFrame":
        return _field(self.study, self.corner, self.state.neuron, self.state.silent)[1]

    @functools.cached_property
    def volleys(self) -> Table:
        return self.field.table(self.state.t_wta)

    @functools.cached_property
    def row(self) -> int:
        """The volley table's picked row or, if no image now gives that pattern, its first."""
        rows = enumerate(self.volleys.patterns if self.state.pattern is not None else [])
        return next((row for row, spiked in rows if tuple(np.flatnonzero(spiked)) == self.state.pattern), 0)

    def notes(self) -> list[str]:
        notes = ["At <{},{}>: ".format(*self.corner) + note for note in self.field.notes(self.state.t_wta)]
        if self.state.view == "difference" and not self.published:
            notes += [
                "The published tables are for MNIST's 4x4 fields at stride 2, so these maps are ours alone."
            ]
        if self.published and (len(self.study.train), len(self.study.score)) != (10_000, 10_000):
            notes += ["The published tables used 10,000 + 10,000 MNIST images, so expect differences here."]
        return notes

    def table(self) -> "pd.DataFrame":
        table = self.result.to_frame()
        for name, published in (self.published or {}).items():
            table[f"{name}_minus_published"] = table[name] - published.ravel()
        return table

    def figure(self) -> "Figure":
        figure = field_maps(self.result, self.state.view == "heldout", self.published)
        return style.captioned(figure, f"{self.caption} {self.state.keywords('size', 'response', *MAIN)}")

    def script(self) -> str:
        state = self.state
        study = f"vl.FieldStudy.split(train, {state.keywords(*COUNTS, *FIELDS)})"
        if isinstance(state.data, Halves):
            halves = f"train[:{state.train_count}], test[:{state.score_count}]".replace("[:None]", "")
            study = f"vl.FieldStudy({halves}, {state.keywords(*FIELDS)})"
        minus = (
            "for name, published in vl.studies.published_tables().items():\n"
            '    table[f"{name}_minus_published"] = table[name] - published.ravel()\n'
        )
        return (
            f"import volleylab as vl\n\n{state.data_code}\nstudy = {study}\n"
            f"neuron = vl.Neuron({state.keywords(*Neuron.params())})\n"
            f"table = study.run(neuron, {state.keywords('t_wta', 'silent')}).to_frame()\n"
            f"{minus if self.published else ''}print(table)\n"
        )


def survey(state: FieldState) -> Survey:
    study = _study(**state.values("data", *COUNTS, *FIELDS))
    return Survey(state, study, _run(study, state.neuron, state.t_wta, state.silent))


@functools.lru_cache(1)
def _study(data: Item, train_count: int | None, score_count: int | None, **fields: Any) -> FieldStudy:
    train, test = data.value
    if isinstance(data, Halves):
        return FieldStudy(train[:train_count], test[:score_count], **fields)
    return FieldStudy.split(train, train_count, score_count, **fields)


_run = functools.lru_cache(1)(FieldStudy.run)


@functools.lru_cache(1)
def _field(
    study: FieldStudy, corner: tuple[int, int], neuron: Neuron, silent: str
) -> tuple[Field, "pd.DataFrame"]:
    field = study.field(*corner, neuron, silent)
    return field, field.curve()

"""The upper half of the Fields page: one measure of every field."""

import itertools

import ipywidgets as w
import numpy as np

from ...plot import fields as plots
from .. import markup
from ..views import Grid
from .result import Survey


class Map(w.VBox):
    def __init__(self) -> None:
        self.title, self.grid = w.HTML(), Grid("", "one", "column", "row", width=400)
        super().__init__([self.title.add_class("vl-two-lines"), self.grid])

    def show(self, survey: Survey, measure: str) -> None:
        result, published = survey.result, survey.published
        values = getattr(result, measure) - (published[measure] if published else 0)
        known = values[~np.isnan(values)]
        if published:
            remark = f"minus published, ×100; mean gap {markup.number(np.abs(known).mean() if known.size else np.nan)}"
        elif measure in ("single_accuracy", "answered_accuracy"):
            remark = "hatched: never predicts"
        elif measure == "accuracy":
            remark = f"best {known.max():.3f}"
        else:
            remark = f"mean {known.mean():.{3 if measure == 'coverage' else 4}f}"
        self.title.value = markup.heading(plots.TITLES[measure], remark)
        numbered = values.flat if max(values.shape) <= plots.MOST_NUMBERED else []
        corners = itertools.product(result.rows.tolist(), result.columns.tolist())
        self.grid.draw(
            values,
            *plots.scale(measure, values, bool(published)),
            texts=[plots.cell_text(value, bool(published)) for value in numbered],
            tips=[
                f"<{row},{column}>: {'no prediction' if np.isnan(value) else f'{value:.4f}'}"
                for (row, column), value in zip(corners, values.ravel().tolist(), strict=True)
            ],
            rows=result.rows,
            columns=result.columns,
            label=plots.TITLES[measure],
        )
        self.grid.value = [survey.cell]

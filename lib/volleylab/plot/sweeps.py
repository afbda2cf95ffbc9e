"""A sweep's table as curves with error bars."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from . import style

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MEASURES = {
    "heldout_accuracy": "held-out accuracy",
    "answered_accuracy": "answered accuracy",
    "coverage": "coverage",
    "window": "window (ms)",
}
MARKERS = "osD^v"
LOG_RATIO = 30  # Values that span this factor get a log scale.


def sweep(
    table: "pd.DataFrame", x: str | None = None, y: str = "heldout_accuracy", ax: "Axes | None" = None
) -> "Axes":
    """A measure against one parameter, with a curve for each combination of the others. Returns the axes.

    A point is the mean over the seeds, and its bar is one standard deviation each way. Nothing else is averaged.

    Parameters
    ----------
    table : DataFrame
        As ``vl.studies.sweep`` gives it.
    x : str
        The parameter along the bottom. The default is the first that varies.
    y : str
        "heldout_accuracy", "answered_accuracy", "coverage" or "window".
    ax : Axes
        Where to draw. The default is a new figure.

    >>> study = vl.FieldStudy.split(vl.datasets.load("digits")[0])
    >>> ax = vl.plot.sweep(vl.studies.sweep(study, {"jitter": [0, 1, 2], "seed": range(3)}))
    """
    measures = [name for name in table if name in MEASURES]
    parameters = [name for name in table if name not in (*MEASURES, "error")]
    varied = [name for name in parameters if name != "seed" and table[name].nunique(dropna=False) > 1]
    x = x or next(iter(varied or parameters), "")
    for name, given, allowed in ("x", x, parameters), ("y", y, measures):
        if given not in allowed:
            raise InputError(f"{name} is {given!r}, but must be one of the table's {', '.join(allowed)}.")

    def title(name: str) -> str:
        unit = table.attrs.get("units", {}).get(name)
        return style.plain(f"{name} ({unit})" if unit else name)

    seeds = table["seed"].nunique() if "seed" in table and x != "seed" else 1
    spread = f"\nmean ± SD over {seeds} seeds" if seeds > 1 else ""
    ax = style.axes(ax, xlabel=title(x), ylabel=MEASURES[y] + spread)
    places, joined = _lay_out(ax, table[x])
    others = [name for name in varied if name != x]
    curves = list(table.groupby(others, dropna=False, sort=False)) if others else [((), table)]
    colours = style.colormap("score")(np.linspace(1, 0.35, len(curves))) if others else [style.BLUE]
    for number, ((values, rows), colour) in enumerate(zip(curves, colours, strict=True)):
        points = rows[y].groupby(places[rows.index]).agg(["mean", "std"])
        ax.errorbar(
            points.index,
            points["mean"],
            points["std"] if seeds > 1 else None,
            fmt=MARKERS[number % len(MARKERS)] + ("-" if joined else ""),
            color=colour,
            markersize=4,
            capsize=3,
            label=", ".join(map(_text, values)),
        )
    if others:
        heading = ", ".join(map(title, others))
        ax.legend(
            title=heading,
            frameon=False,
            fontsize=8,
            title_fontsize=8,
            loc="upper left",
            bbox_to_anchor=(1, 1),
        )
    return ax


def _lay_out(ax: "Axes", values: "pd.Series") -> tuple["pd.Series", bool]:
    """Each value's place along the bottom, and whether the values are numbers, which a line may join."""
    numeric = values.dtype.kind in "iuf"
    if numeric and values.notna().all():
        if 0 < values.min() * LOG_RATIO <= values.max():
            ax.set_xscale("log")
        elif values.dtype.kind != "f":
            ax.locator_params(axis="x", integer=True)
        return values, True
    # Names take even steps. So do numbers beside None, which means no limit, and comes last.
    names = list(dict.fromkeys(map(_text, values.sort_values() if numeric else values)))
    ax.set_xticks(range(len(names)), names)
    ax.set_xlim(-0.5, len(names) - 0.5)
    return values.map(lambda value: names.index(_text(value))), numeric


def _text(value: Any) -> str:
    if isinstance(value, float):
        return "none" if np.isnan(value) else f"{value:g}"
    return style.plain(value)

"""The field study's maps, and accuracy against coverage."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from . import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..studies.field import FieldResult

TITLES = {
    "accuracy": "Accuracy (self-scored)",
    "single_accuracy": "Single-spike accuracy (self-scored)",
    "coverage": "Coverage",
    "heldout_accuracy": "Accuracy (held out)",
    "answered_accuracy": "Single-spike accuracy (held out)",
}
PUBLISHED = ("accuracy", "single_accuracy", "coverage")
MOST_NUMBERED = 16


def scale(measure: str, values: np.ndarray, difference: bool = False) -> tuple[str, float, float]:
    """The ramp and range of a map. They move in coarse steps, so that colours compare as a slider moves."""
    top = float(np.abs(np.nan_to_num(values)).max())
    if difference:
        reach = next(limit for limit in (0.02, 0.05, 0.1, 0.25, 0.5, 1) if top <= limit)
        return "signed", -reach, reach
    return "amount" if measure == "coverage" else "score", 0, 0.5 if top <= 0.5 else 1


def cell_text(value: float, difference: bool = False) -> str:
    """A map's number in three characters. A difference is in hundredths; a trace is never shown as zero."""
    if np.isnan(value):
        return ""
    if difference:
        return f"{round(100 * value):+d}".replace("+0", "0")
    return "0" if value == 0 else "0+" if value < 0.005 else f"{value:.2f}".lstrip("0").replace("1.00", "1")


def field_map(
    result: "FieldResult", measure: str = "accuracy", ax: "Axes | None" = None, minus: Any = None
) -> "Axes":
    """One ``measure`` of every field in a ``result``, or its difference from the table ``minus``, on ``ax``.

    A hatched field never predicts. For series the map is a line along them, with a gap at such a field.

    >>> ax = vl.plot.field_map(vl.FieldStudy(*vl.datasets.load("digits")).run(), "heldout_accuracy")
    """
    if measure not in TITLES:
        raise InputError(f"The measure is {measure!r}, but must be one of {', '.join(TITLES)}.")
    difference = minus is not None
    values = getattr(result, measure) - (minus if difference else 0)
    if result.kind == "series":
        ax = style.axes(ax, xlabel="first sample of the field", ylim=(-1.02 if difference else -0.02, 1.02))
        ax.set_title(TITLES[measure] + (", difference" if difference else ""), size=10)
        ax.plot(result.columns, values[0], ".-", color=style.ORANGE if measure == "coverage" else style.BLUE)
        ax.set_xlim(0, result.columns[-1] + 1)
        return ax
    ax = style.axes(ax, xlabel="column of corner (pixels)", ylabel="row of corner (pixels)")
    ax.set_title(TITLES[measure] + (",\ndifference (cells in hundredths)" if difference else ""), size=10)
    ax.patch.set(hatch="/////", edgecolor="#b4bec9")
    ramp, low, high = scale(measure, values, difference)
    image = ax.imshow(values, style.colormap(ramp), vmin=low, vmax=high, interpolation="none")
    for axis, corners in ((ax.yaxis, result.rows), (ax.xaxis, result.columns)):
        every = -(-len(corners) // 8)
        axis.set_ticks(range(0, len(corners), every), corners[::every])
    if max(values.shape) <= MOST_NUMBERED:
        dark = style.shade(values, ramp, low, high)[..., :3] @ [0.3, 0.59, 0.11] < 135
        for (row, column), value in np.ndenumerate(values):
            colour = "white" if dark[row, column] else style.INK
            text = ax.text(
                column, row, cell_text(value, difference), ha="center", va="center", size=6, c=colour
            )
            text.set_in_layout(False)  # Measuring hundreds of cells would take longer than drawing them.
    style.colourbar(ax, image)
    return ax


def field_maps(result: "FieldResult", heldout: bool = False, minus: Any = None) -> "Figure":
    """The slides' three maps of a ``result``, or with ``heldout`` their held-out counterparts.

    ``minus`` holds a table to subtract from each, such as ``studies.published_tables()``.

    >>> figure = vl.plot.field_maps(vl.FieldStudy(*vl.datasets.load("digits")).run(), heldout=True)
    """
    figure = style.figure(11, 3.6)
    for ax, measure in zip(figure.subplots(1, 3), shown(heldout), strict=True):
        field_map(result, measure, ax, minus[measure] if minus else None)
    return figure


def shown(heldout: bool) -> tuple[str, ...]:
    return ("heldout_accuracy", "answered_accuracy", "coverage") if heldout else PUBLISHED


def accuracy_coverage(curve: Any, ax: "Axes | None" = None, label: str | None = None) -> "Axes":
    """A field's or a network's ``curve`` on ``ax``: how the answers' accuracy rises as fewer are given.

    ``label`` names the line in a legend.

    >>> ax = vl.plot.accuracy_coverage(vl.FieldStudy(*vl.datasets.load("digits")).field(3, 3).curve())
    """
    ax = style.axes(ax, xlabel="coverage (share of examples answered)", ylabel="accuracy of the answers")
    colour = (style.BLUE, style.ORANGE, *style.CLASSES[3:])[len(ax.lines) % 9]
    ax.plot(
        curve["coverage"], curve["answered_accuracy"], ".-", color=colour, label=label and style.plain(label)
    )
    if label:
        ax.legend(fontsize=8, frameon=False)
    return ax

"""Volleys, weight functions, potentials and weights. Each function draws on ``ax`` and returns it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..temporal.column import Column
from ..temporal.curve import Curve
from ..temporal.kernels import height_and_rise
from ..temporal.responses import weight_function
from ..temporal.settings import SLIDES, WTA, Neuron
from ..temporal.volleys import Volleys
from . import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

JUMP = 1e-5  # A jump is drawn from this many ms before it to this many after.
MOST_POINTS = 400


def triangles(weights: Any, neuron: Neuron, arrivals: Any = 0) -> tuple[np.ndarray, np.ndarray]:
    """Times and potentials (lines, points) along each weight's response, then a NaN to lift the pen."""
    weights = np.asarray(weights, float).reshape(-1, 1)
    since = _corners(weights, neuron)
    lifted = (0, 0), (0, 1)
    times = np.pad(since + np.reshape(arrivals, (-1, 1)), lifted, constant_values=np.nan)
    potentials = np.pad(weight_function(weights, since, neuron), lifted, constant_values=np.nan)
    return np.where(np.isfinite(times), times, np.nan), potentials


def _corners(weights: np.ndarray, neuron: Neuron) -> np.ndarray:
    """(lines, points): the times since the spike between which each response is straight, or nearly so."""
    rise, zero = height_and_rise(weights, neuron)[1], np.zeros_like(weights)
    match neuron.response:
        case "triangle":
            return np.hstack([zero, rise, rise + neuron.t_fall])
        case "ramp":
            return np.hstack([zero, rise, zero + neuron.t_rise + 3 * neuron.t_max])
        case "step":
            return zero + np.array([-JUMP, JUMP, 3 * neuron.t_max])
        case Curve(times) if len(times) <= 50:
            return zero + np.sort(np.add.outer(times, [-JUMP, JUMP]), axis=None)
        case Curve(times):
            return zero + np.append(-JUMP, np.linspace(0, times[-1], 200))
    return zero + 3 * (neuron.t_rise + neuron.t_fall) * np.linspace(0, 1, 80) ** 2


def sums(column: Column, volley: Volleys) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each neuron's potential in local time, as a line through its corners and its crossing."""
    lines, crossings = [], column.crossings(volley)
    arrivals = volley.normalised(column.neuron).times[:1]
    for weights, crossing in zip(column.bank[0], crossings, strict=True):
        corners = triangles(weights, column.neuron, arrivals)[0]
        times = np.unique(np.append(corners[np.isfinite(corners)], 0))
        times = times[np.linspace(0, len(times) - 1, min(len(times), MOST_POINTS)).round().astype(int)]
        times = np.union1d(times, [crossing] if crossing < np.inf else [])
        lines.append((times, Column(weights, column.neuron).potentials(volley, times)[0]))
    return lines


def planes(weights: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Weights (neurons, lines) on a field of (H, W) pixels, as (lines of a pixel, neurons, H, W)."""
    if weights.shape[-1] % (shape[0] * shape[1]):
        raise InputError(
            f"The column has {weights.shape[-1]} lines, which do not fill a field of {tuple(shape)}."
        )
    return np.moveaxis(weights.reshape(len(weights), shape[0], shape[1], -1), -1, 0)


def raster(volley: Volleys, ax: "Axes | None" = None, wta: WTA | None = None, names: Any = None) -> "Axes":
    """The first of ``volley`` on ``ax``, a tick for each spike. With ``wta``, its window, and the losers faint.

    ``names`` says that the lines are these classes' neurons.

    >>> ax = vl.plot.raster(vl.Volleys.from_times([3, None, 3.2]), wta=vl.WTA(0.1))
    """
    ax = style.axes(
        ax, xlabel="time (ms)", ylabel="line" if names is None else "neuron", ylim=(volley.width - 0.4, -0.6)
    )
    times, lines = volley[0].times[0], np.arange(volley.width)
    kept = np.isfinite(wta(volley[0]).times[0] if wta else times)
    if volley.width <= 32:
        every = 4 if names is None and volley.width > 12 else 1
        style.class_ticks(ax.yaxis, lines[::every], lines[::every] if names is None else names)
        if len(lines[::every]) > 12:
            ax.tick_params(axis="y", labelsize=110 / volley.width + 1)
        ax.hlines(lines, 0, 1, style.FAINT, lw=0.8, transform=ax.get_yaxis_transform(), zorder=0)
    for chosen, alpha in ((lines[kept], 1), (lines[np.isfinite(times) & ~kept], 0.55)):
        colours = [style.BLUE if names is None else style.class_colour(line) for line in chosen]
        ax.vlines(times[chosen], chosen - 0.38, chosen + 0.38, colours, lw=2.5, alpha=alpha)
    if wta and times.min() < np.inf:
        ax.axvspan(times.min(), times.min() + wta.window, color=style.ORANGE, alpha=0.18, lw=0)
    return ax


def weight_functions(weights: Any = range(1, 9), neuron: Neuron = SLIDES, ax: "Axes | None" = None) -> "Axes":
    """The potential that one spike at time 0 adds to a ``neuron`` through each of ``weights``, on ``ax``.

    >>> ax = vl.plot.weight_functions([2, 8], vl.Neuron(response="biexponential"))
    """
    ax = style.axes(ax, xlabel="time since the spike (ms)", ylabel="potential")
    values = np.asarray(weights, float).ravel()
    for weight, times, heights in zip(values, *triangles(values, neuron), strict=True):
        colour = style.shade(weight, "score", -neuron.w_max / 2, neuron.w_max) / 255
        ax.plot(times, heights, color=colour, label=f"w = {weight:.3g}")
    if len(values) <= 8:
        ax.legend(
            fontsize=7, frameon=False, handlelength=1, reverse=True, loc="upper left", bbox_to_anchor=(1, 1)
        )
    return ax


def potentials(column: Column, volley: Volleys, ax: "Axes | None" = None, names: Any = None) -> "Axes":
    """The potential of each of a ``column``'s neurons for one ``volley``, with its crossing, on ``ax``.

    ``names`` are the neurons' classes. A lone neuron shows its responses too.

    >>> ax = vl.plot.potentials(vl.Column([8, 4], vl.Neuron(threshold=8)), vl.Volleys.from_times([0, 9]))
    """
    ax = style.axes(ax, xlabel="local time (ms)", ylabel="potential")
    neuron, crossings = column.neuron, column.crossings(volley)
    names = style.short(range(len(crossings)) if names is None else names)
    alone = len(crossings) == 1
    if alone:
        parts = triangles(column.weights, neuron, volley.normalised(neuron).times)
        ax.plot(parts[0].ravel(), parts[1].ravel(), color=style.MUTED, lw=0.7)
    for index, (line, name) in enumerate(zip(sums(column, volley), names, strict=True)):
        colour = style.BLUE if alone else style.class_colour(index)
        ax.plot(*line, color=colour, label=" " + style.plain(name))
        ax.plot(crossings[index], neuron.threshold, "o", color=colour, ms=5, zorder=3)
    ax.axhline(neuron.threshold, color=style.INK, ls="--", lw=0.8)
    ax.text(
        1, neuron.threshold, "threshold", transform=ax.get_yaxis_transform(), ha="right", va="bottom", size=8
    )
    if 1 < len(crossings) <= 12:
        ax.legend(fontsize=7, frameon=False, handlelength=1, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def weights(
    column: Column, shape: Sequence[int] = (4, 4), ax: "Axes | None" = None, names: Any = None
) -> "Axes":
    """A picture of the weights of each of a ``column``'s neurons, on ``ax``: one row for each of a pixel's lines.

    ``shape`` is the field's (rows, columns), and ``names`` are the neurons' classes.

    >>> ax = vl.plot.weights(vl.Column(np.full((3, 32), 4)), (4, 4), names=["a", "b", "c"])
    """
    ax = style.axes(ax, xlabel="neuron")
    stack = np.pad(planes(column.bank[0], shape), ((0, 0), (0, 0), (0, 1), (0, 1)), constant_values=np.nan)
    rows, count, height, width = stack.shape
    sheet = stack.transpose(0, 2, 1, 3).reshape(rows * height, -1)[:-1, :-1]
    image = ax.imshow(sheet, style.colormap("score"), vmin=0, vmax=column.neuron.w_max, interpolation="none")
    places = (np.arange(count) + 0.5) * width - 1
    if names is None:
        ax.set_xticks(places, map(str, range(count)))
    else:
        style.class_ticks(ax.xaxis, places, names)
    ax.set_yticks((np.arange(rows) + 0.5) * height - 1, line_names(rows))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    style.colourbar(ax, image, "weight")
    return ax


def line_names(count: int) -> list[str]:
    """What to call each of a pixel's lines."""
    return ["On", "Off"] if count == 2 else [f"line {index}" for index in range(count)]

"""One image's way through a temporal network."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..temporal.chain import name_of
from ..temporal.scan import POOLS, Scanner
from ..temporal.settings import WTA
from ..temporal.volleys import Volleys
from . import column, style

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..temporal.network import Network
    from ..temporal.trace import Trace

TITLES = {"Excite": "Columns", "WTA": "Inhibition", "Pool": "Pooling"}
UNITS = {"score": "first spike (ms)", "amount": "spikes", "signed": "potential"}


class Frame(NamedTuple):
    """One picture of a trace. NaN in ``values`` is silence."""

    title: str
    remark: str
    values: np.ndarray
    ramp: str
    low: float
    high: float


def _frame(title: str, spikes: int, values: np.ndarray, ramp: str) -> Frame:
    shown = np.where(np.isfinite(values), values, np.nan)
    known = shown[np.isfinite(values)] if spikes else np.zeros(1)
    span = float(np.ptp(known)) or 1  # The palest colour stays clear of the background.
    return Frame(title, f"{spikes:,} spikes", shown, ramp, known.min() - 0.1 * span, known.min() + span)


def frames(network: "Network", trace: "Trace") -> list[Frame]:
    """A picture of what leaves each hidden unit, then the evidence for the winner."""
    pictures = []
    for unit, stage in zip(network.design.units[:-1], trace.stages[1:], strict=False):
        title = TITLES.get(name_of(unit), name_of(unit))
        spikes = np.isfinite(stage.times)
        if len(stage.times) == 1:  # Irregular fields have no map: a row for each, a column for each neuron.
            values = stage.times[0]
        elif isinstance(unit, WTA):  # It keeps each first spike, so times would repeat the picture before.
            values = np.where(spikes.any(axis=2), spikes.sum(axis=2), np.inf)
            pictures.append(_frame(title, spikes.sum(), values, "amount"))
            continue
        else:
            values = stage.times.min(axis=2)
        pictures.append(_frame(title, spikes.sum(), values, "score"))
    evidence = trace.evidence.T if len(trace.evidence) == 1 else trace.evidence
    reach = float(np.abs(evidence).max()) or 1
    names = style.short(network.schema.classes, 14)
    first, second = (names[i] for i in np.argsort(trace.class_times, kind="stable")[:2])
    return [
        *pictures,
        Frame("Evidence", f"blue: {first}, orange: {second}", evidence, "signed", -reach, reach),
    ]


def _name_banks(ax: "Axes", scanner: Scanner) -> None:
    places = range(0, len(scanner.banks), max(1, len(scanner.banks) // 6))
    ax.set_xticks(places, [str(scanner.banks[place].dilation) for place in places], size=8)
    ax.set_yticks(range(len(POOLS)), POOLS, size=8)
    ax.set_xlabel("dilation of the bank")


def network_trace(network: "Network", image: object) -> "Figure":
    """An ``image``'s or a series' way through a ``network``: each hidden unit's spikes, the evidence, and the race.

    >>> train, test = vl.datasets.load("digits")
    >>> figure = vl.plot.network_trace(vl.temporal.fit(train, epochs=1), test[0])
    """
    trace = network.trace(image)
    is_series = network.schema.kind == "series"
    scanner = network.units[-2] if len(network.units) > 1 else None
    pictures = frames(network, trace)
    widths = [2 if is_series else 1, *[1.4 if is_series else 1] * len(pictures), 1.6]
    figure = style.figure(2.0 * sum(widths), 2.5)
    first, *middle, last = figure.subplots(1, len(widths), width_ratios=widths)
    if is_series:
        style.axes(first, xlabel="sample").plot(network.schema.values(image)[0, 0], linewidth=1)
    elif network.schema.kind == "spikes" and network.schema.shape[0] == 1:
        column.raster(Volleys.from_times(trace.stages[0].times.ravel()), first)
    else:
        pixels = network.schema.pixels(image)[0]
        first.imshow(
            pixels if pixels.shape[2] == 3 else pixels[..., 0], style.colormap("ink"), vmin=0, vmax=255
        )
        first.set(xticks=[], yticks=[])
    first.set_title("Input", size=9)
    for ax, frame in zip(middle, pictures, strict=True):
        shown = ax.imshow(frame.values, style.colormap(frame.ramp), vmin=frame.low, vmax=frame.high)
        ax.set(box_aspect=None if is_series else 1, aspect="auto", xticks=[], yticks=[])
        ax.patch.set(hatch="/////", edgecolor="#b4bec9")
        ax.set_title(style.plain("\n".join([frame.title, *frame.remark.split(", ", 1)])), size=9)
        style.colourbar(ax, shown, UNITS[frame.ramp])
    if isinstance(scanner, Scanner):
        for ax in middle[-2:]:
            _name_banks(ax, scanner)
    column.raster(
        Volleys.from_times(trace.class_times), last, WTA(network.window, k=1), network.schema.classes
    )
    answer = (
        "No answer" if trace.answer < 0 else f"Answer: {style.short(network.schema.classes)[trace.answer]}"
    )
    when = f"\n{trace.arrived_share:.0%} of inputs arrived" if trace.latency < np.inf else ""
    last.set_title(style.plain(f"{answer}\nlead {trace.margin:.3g} ms{when}"), size=9)
    return figure


def accuracy_against_arrival(curve: "pd.DataFrame", ax: "Axes | None" = None) -> "Axes":
    """Accuracy as the last column's input arrives, from a ``curve`` of ``Network.arrival_curve``, on ``ax``.

    >>> train, test = vl.datasets.load("spike-patterns")
    >>> ax = vl.plot.accuracy_against_arrival(vl.temporal.fit(train, "early", epochs=1).arrival_curve(test))
    """
    ax = style.axes(ax, xlabel="share of the last column's input spikes arrived", ylabel="accuracy")
    ax.plot(curve["share"], curve["accuracy"], ".-", color=style.BLUE, label="if no later spike is sent")
    ax.plot(
        curve["share"], curve["answered_rightly"], "--", color=style.ORANGE, label="already answered rightly"
    )
    ax.set(xlim=(0, 1.01), ylim=(-0.01, 1.02))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, fontsize=8)
    return ax

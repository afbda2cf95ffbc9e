"""Why a column answers badly, or ignores a setting, in plain sentences."""

from typing import TYPE_CHECKING

import numpy as np

from . import kernels
from .answers import by_class
from .column import Column
from .curve import Curve
from .settings import WTA
from .units import Layer
from .volleys import Volleys

if TYPE_CHECKING:
    from .network import Network

NEARLY_ALL = 0.95


def column_notes(column: Column, volleys: Volleys, t_wta: float) -> list[str]:
    """What is amiss with one column on these volleys; empty if nothing is."""
    neuron = column.neuron
    sample = volleys[:: max(1, len(volleys) * column.weights.size // 500_000)].normalised(neuron)
    if (empty := (sample.counts == 0).mean()) >= NEARLY_ALL:
        return [
            f"No spike reaches the column in {empty:.0%} of the volleys. Narrow the inhibition before it."
        ]
    outputs = column(sample)
    height, rise = kernels.height_and_rise(column.bank[0], neuron)
    arrivals = sample.times
    notes = []
    if (silent := (outputs.counts == 0).mean()) >= 0.5:
        peak = max(neuron.response.levels) if isinstance(neuron.response, Curve) else 1
        most = peak * (np.isfinite(arrivals) @ height.T).max()
        cause = "its responses fall before enough have risen. Lower the threshold"
        if most < neuron.threshold:
            cause = f"the heights of its inputs sum to {most:.3g} at most. Lower the threshold"
        elif "t_fall" not in neuron.idle:
            cause += " or lengthen Tfall"
        notes.append(
            f"No neuron fires for {silent:.0%} of the images: none reaches {neuron.threshold:g}, as {cause}."
        )
    if silent < 1:
        if (tied := (WTA(t_wta)(outputs).counts > 1).mean()) >= NEARLY_ALL:
            cause = (
                "their responses are the same for these inputs"
                if (WTA(0)(outputs).counts > 1).mean() >= NEARLY_ALL
                else f"they fire within {t_wta:g} ms of each other. Narrow tWTA or raise the threshold"
            )
            notes.append(
                f"Neurons tie for {tied:.0%} of the images, so there is hardly a single spike: {cause}."
            )
        crossings, rises = (outputs.times - neuron.delay) / neuron.dilate, np.where(height > 0, rise, np.inf)
        before_peaks = (
            (own <= (times + rises).min(axis=1)).all() for own, times in zip(crossings, arrivals, strict=True)
        )
        if neuron.response == "triangle" and all(before_peaks):
            notes.append(
                "Tfall has no effect: every crossing comes before any peak. Raise the threshold to see it."
            )
    return notes


def network_faults(network: "Network", spikes: list[Volleys]) -> list[str]:
    """What is amiss with the first unit that goes wrong in these spikes, and with the last one's weights."""
    for number, (unit, out) in enumerate(zip(network.units, spikes[1:], strict=True)):
        if (silent := (out.counts.reshape(len(out.clocks), -1).sum(axis=1) == 0).mean()) >= 0.5:
            cause = ""
            if isinstance(unit, Layer):
                cause = " Its neurons are silent: lower its threshold or its reach."
            elif isinstance(unit, WTA):
                cause = " Neurons tie within its window: narrow the window or raise k."
            return [f"No spike leaves unit {number} for {silent:.0%} of the examples.{cause}"]
    faults, last, window = [], network.units[-1], network.window
    if (tied := (WTA(window)(by_class(spikes[-1], len(network.schema.classes))).counts > 1).mean()) >= 0.5:
        faults.append(
            f"Classes tie within {window:g} ms for {tied:.0%} of the examples, so the network abstains."
        )
    if isinstance(last, Layer) and (full := (last.column.weights >= last.column.neuron.w_max).mean()) >= 0.25:
        faults.append(
            f"{full:.0%} of the last column's weights are saturated at w_max. Lower the gain or the rate."
        )
    return faults

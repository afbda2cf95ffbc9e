"""Why a column answers badly, or ignores a setting, in plain sentences."""

import numpy as np

from . import kernels
from .column import Column
from .settings import WTA
from .volleys import Volleys

NEARLY_ALL = 0.95


def column_notes(column: Column, volleys: Volleys, t_wta: float) -> list[str]:
    """What is amiss with one column on these volleys; empty if nothing is."""
    neuron = column.neuron
    sample = volleys[:: max(1, len(volleys) * column.weights.size // 2_000_000)].normalised(neuron)
    if (empty := (sample.counts == 0).mean()) >= NEARLY_ALL:
        return [
            f"No spike reaches the column in {empty:.0%} of the volleys. Narrow the inhibition before it."
        ]
    outputs = column(sample)
    height, rise = kernels.triangle(column.bank[0], neuron)
    arrivals = sample.times[:, None, :]
    notes = []
    if (silent := (outputs.counts == 0).mean()) >= 0.5:
        most = (np.isfinite(arrivals[:, 0]) @ height.T).max()
        cause = (
            f"the heights of its inputs sum to {most:.3g} at most. Lower the threshold"
            if most < neuron.threshold
            else "its triangles fall before enough have risen. Lower the threshold or lengthen Tfall"
        )
        notes.append(
            f"No neuron fires for {silent:.0%} of the images: none reaches {neuron.threshold:g}, as {cause}."
        )
    if silent < 1:
        if (tied := (WTA(t_wta)(outputs).counts > 1).mean()) >= NEARLY_ALL:
            cause = (
                "their weight functions are the same for these inputs"
                if (WTA(0)(outputs).counts > 1).mean() >= NEARLY_ALL
                else f"they fire within {t_wta:g} ms of each other. Narrow tWTA or raise the threshold"
            )
            notes.append(
                f"Neurons tie for {tied:.0%} of the images, so there is hardly a single spike: {cause}."
            )
        first_peaks = np.where(height > 0, arrivals + rise, np.inf).min(axis=2)
        if (outputs.times / neuron.dilate <= first_peaks).all():
            notes.append(
                "Tfall has no effect: every crossing comes before any peak. Raise the threshold to see it."
            )
    return notes

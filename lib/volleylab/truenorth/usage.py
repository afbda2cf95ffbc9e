"""What each core and each layer uses."""

import numpy as np

from .chip import AXONS, NEURONS, NOWHERE, Chip
from .simulation import Activity


def core_usage(chip: Chip, activity: Activity | None = None) -> dict[str, np.ndarray]:
    """Columns with a row for each core. With an ``activity``, its counts are added as means for one image."""
    axons, neurons = np.count_nonzero(chip.per_axon(), axis=1), (chip.target_core != NOWHERE).sum(1)
    words = np.ascontiguousarray(chip.crossbar).reshape(chip.cores, -1).view(np.uint64)
    columns = {
        "core": np.arange(chip.cores),
        "x": chip.position[:, 0],
        "y": chip.position[:, 1],
        "layer": chip.layer,
        "splitter": chip.splitter,
        "tick": chip.stage,
        "axons": axons,
        "neurons": neurons,
        "synapses": np.bitwise_count(words).sum(1, np.int64),
        # A core is full when either its axons or its neurons run out.
        "fill": np.maximum(axons / AXONS, neurons / NEURONS),
    }
    if activity:
        for name in ("spikes", "synaptic_events", "hops"):
            columns[name] = getattr(activity, name) / activity.images
    return columns


def layer_usage(chip: Chip, activity: Activity | None = None) -> dict[str, np.ndarray]:
    """Columns with a row for each layer, whose ``cores`` include its ``splitters``. Layer 0 is the input."""
    by_core = {"cores": np.ones(chip.cores, int), "splitters": chip.splitter, **core_usage(chip, activity)}
    layers = np.unique(chip.layer)
    columns = {"layer": layers}
    for name, values in by_core.items():
        if name not in ("core", "x", "y", "layer", "splitter", "tick"):
            columns[name] = np.array([values[chip.layer == layer].sum() for layer in layers])
    columns["fill"] /= columns["cores"]
    return columns

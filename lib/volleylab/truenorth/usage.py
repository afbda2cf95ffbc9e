"""What each core and each layer uses."""

import numpy as np

from ..eedn.chip import AXONS, NEURONS
from ..errors import InputError
from ..params import require
from .chip import NOWHERE, Chip
from .simulation import Activity
from .validation import validate


def core_usage(chip: Chip, activity: Activity | None = None) -> dict[str, np.ndarray]:
    """A table of what each core of ``chip`` uses, as {column: (cores,)}.

    With an ``activity``, its spikes, synaptic events and hops are added, as means for one image.

    >>> network = vl.eedn.Network.random([(4, 3), (20, 2, 2)], shape=(8, 8, 1))
    >>> chip = vl.truenorth.allocate(network)
    >>> list(vl.truenorth.core_usage(chip))
    ['core', 'x', 'y', 'layer', 'splitter', 'tick', 'axons', 'neurons', 'synapses', 'fill']
    """
    validate(chip)
    require("activity", activity, Activity | None, "an Activity, as simulate gives")
    if activity and not np.array_equal(activity.chip.position, chip.position):
        raise InputError("The activity is that of another chip, or of another placement. Simulate this one.")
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
    """``core_usage`` of ``chip`` and ``activity``, summed for each layer, as {column: (layers,)}.

    A layer's ``cores`` include its ``splitters``, and its ``fill`` is their mean. Layer 0 is the input.

    >>> network = vl.eedn.Network.random([(4, 3), (20, 2, 2)], shape=(8, 8, 1))
    >>> chip = vl.truenorth.allocate(network)
    >>> vl.truenorth.layer_usage(chip)["cores"].tolist()
    [2, 2]
    """
    usage = core_usage(chip, activity)
    by_core = {"cores": np.ones(chip.cores, int), "splitters": chip.splitter, **usage}
    layers = np.unique(chip.layer)
    columns = {"layer": layers}
    for name, values in by_core.items():
        if name not in ("core", "x", "y", "layer", "splitter", "tick"):
            columns[name] = np.array([values[chip.layer == layer].sum() for layer in layers])
    columns["fill"] /= columns["cores"]
    return columns

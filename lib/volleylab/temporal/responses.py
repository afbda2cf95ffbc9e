"""Response functions: the potential that one spike adds, ``t`` ms after it arrives through a weight ``w``.

height = max(0, pivot + slope (w - pivot)), or 0 if w is 0
rise = t_rise + gamma (w - 1)

triangle        rises to the height over ``rise``, and falls to 0 over ``t_fall``
ramp            rises in the same way, and holds
step            jumps to the height, and holds
biexponential   exp(-t / t_fall) - exp(-t / t_rise), scaled so that its peak is the height
a Curve         its levels times the height
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from ..params import require
from . import kernels
from .curve import Curve
from .settings import SLIDES, Neuron
from .volleys import as_numbers

FOR_EVER = 1e20  # A ramp is a triangle that takes this long to fall.
SLOTS = 65_536  # Equal steps of time, each of which knows its first piece of a curve.


def weight_function(weight: Any, time: Any, neuron: Neuron = SLIDES) -> np.ndarray:
    """The potential that one spike adds to a ``neuron`` through ``weight``, ``time`` ms after it arrives.

    ``weight`` and ``time`` are numbers or arrays, and broadcast.

    >>> vl.temporal.weight_function(4, [0, 9.1, 18.2, 100], vl.Neuron(response="ramp"))
    array([0., 2., 4., 4.])
    """
    require("neuron", neuron, Neuron, "a Neuron")
    height, rise = kernels.height_and_rise(as_numbers(weight, "weights"), neuron)
    time = np.clip(as_numbers(time, "times"), -1.0, FOR_EVER)
    match neuron.response:
        case "triangle":
            level = np.maximum(0, np.minimum(time / rise, 1 - (time - rise) / neuron.t_fall))
        case "ramp":
            level = np.clip(time / rise, 0, 1)
        case "step":
            level = time >= 0
        case Curve(times, levels):
            level = np.interp(time, times, levels, left=0)
        case _:
            slow, difference, scale = _decay_rates(neuron)
            time = np.maximum(time, 0)
            level = -scale * np.exp(-slow * time) * np.expm1(-difference * time)
    return height * level


def _decay_rates(neuron: Neuron) -> tuple[float, float, float]:
    """The biexponential's slower rate, by how much the other exceeds it, and the factor that makes its peak 1."""
    slow, quick = sorted([1 / neuron.t_rise, 1 / neuron.t_fall])
    difference = max(quick - slow, 1e-7 * slow)  # Equal rates give the limit, an alpha function.
    peak = math.log1p(difference / slow) / difference
    return slow, difference, -math.exp(slow * peak) / math.expm1(-difference * peak)


@lru_cache(64)
def constants(neuron: Neuron) -> kernels.Constants:
    """The neuron as the kernels take it. The record's class chooses the solver."""
    response = neuron.response
    numbers = {name: getattr(neuron, name) for name in kernels.Constants._fields if hasattr(neuron, name)}
    if isinstance(response, Curve):
        return kernels.Breakpoints(**numbers, straight=False, shape=_pieces(response))
    if response == "biexponential":
        return kernels.Biexponential(**numbers, straight=False, shape=_decay_rates(neuron))
    if response == "step":
        return kernels.Step(**numbers, straight=False, shape=0)
    numbers["t_fall"] = FOR_EVER if response == "ramp" else neuron.t_fall
    return kernels.Constants(**numbers, straight=True, shape=0)


@lru_cache(8)
def _pieces(curve: Curve) -> tuple[np.ndarray, np.ndarray, float]:
    """A curve's straight pieces, the first piece of each slot, and the slots in one ms.

    A piece is (end, level at time 0, slope, steepest, headroom). No later point lies above a line that leaves the
    piece with the slope ``steepest``, or more than ``headroom`` above its end.
    """
    times = np.array([-1, curve.times[0], *curve.times, FOR_EVER])
    levels = np.array([0, 0, *curve.levels, curve.levels[-1]])
    pieces = []
    for end in np.flatnonzero(np.diff(times) > 1e-9) + 1:
        slope = (levels[end] - levels[end - 1]) / (times[end] - times[end - 1])
        above = levels[end:] - levels[end]
        steepest = max(slope, np.max(above / np.maximum(times[end:] - times[end], 1e-12)))
        pieces.append((times[end], levels[end - 1] - slope * times[end - 1], slope, steepest, above.max()))
    table, per_ms = np.array(pieces), SLOTS / (curve.times[-1] + 1)
    table[-1, 0] = np.inf
    return table, np.searchsorted(table[:, 0], np.arange(SLOTS + 1) / per_ms).astype(np.uint16), per_ms

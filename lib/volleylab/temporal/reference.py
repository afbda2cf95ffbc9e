"""Smith's temporal model in plain NumPy, in the order of his slides. Read this first.

Nothing here is fast, and nothing checks its arguments. The compiled kernels are tested against it.
A volley is a row of spike times in ms, one for each line, with infinity on a silent line.

>>> from volleylab.temporal import reference
>>> outputs = reference.column(np.array([[8, 2], [2, 8]]), np.array([0.0, 18.0]), vl.Neuron(threshold=7))
>>> reference.inhibit(outputs, window=0.04).round(2)
array([24.63,   inf])
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import inf, ndarray

from .curve import Curve
from .settings import Neuron


def onoff(pixels: ndarray, t_max: float) -> ndarray:
    """Each pixel feeds an On line and an Off line. Only the one that is at least half lit spikes."""
    numbers = [number for pixel in pixels.ravel().tolist() for number in (pixel, 255 - pixel)]
    return np.array([t_max * (1 - number / 255) if number >= 128 else inf for number in numbers])


def normalise(volley: ndarray, t_max: float) -> tuple[ndarray, float]:
    """The volley in local time, which starts at its first spike; and that origin. Spikes after ``t_max`` are lost."""
    origin = volley.min()
    if origin == inf:
        return volley, origin
    local = volley - origin
    return np.where(local <= t_max, local, inf), origin


def class_means(volleys: ndarray, labels: Sequence[Any], neuron: Neuron, silent: str = "zero") -> ndarray:
    """Weights (classes, lines): the mean value of each line over each class's normalised volleys."""
    local = np.array([normalise(volley, neuron.t_max)[0] for volley in volleys])
    values = np.where(local < inf, neuron.w_max - local / neuron.gamma, 0)
    weights = []
    for label in sorted(set(labels)):
        members = np.asarray(labels) == label
        counted = members.sum() if silent == "zero" else (local[members] < inf).sum(axis=0)
        weights.append(values[members].sum(axis=0) / np.maximum(1, counted))
    return np.array(weights)


def response(weight: float, t: ndarray, neuron: Neuron) -> ndarray:
    """The potential that a spike adds through ``weight``, ``t`` ms after it arrives."""
    height = max(0, neuron.pivot + neuron.slope * (weight - neuron.pivot)) if weight > 0 else 0
    rise, fall = neuron.t_rise + neuron.gamma * (weight - 1), neuron.t_fall
    match neuron.response:
        case "triangle":
            return np.interp(t, [0, rise, rise + fall], [0, height, 0])
        case "ramp":
            return np.interp(t, [0, rise], [0, height])
        case "step":
            return np.where(t >= 0, height, 0)
        case Curve(times, levels):
            return height * np.interp(t, times, levels, left=0)
    # The biexponential. Its formula is 0 / 0 if the two times are equal, so they are parted by a hair.
    rise, t = neuron.t_rise * (1 + 1e-6), np.maximum(t, 0)
    peak = np.log(fall / rise) * fall * rise / (fall - rise)
    return height * (np.exp(-t / fall) - np.exp(-t / rise)) / (np.exp(-peak / fall) - np.exp(-peak / rise))


def corners(weight: float, neuron: Neuron) -> ndarray:
    """Times since a spike between which its response is straight. A smooth one gets very many."""
    if isinstance(neuron.response, Curve):
        return np.array(neuron.response.times)
    if neuron.response == "biexponential":
        return np.append(0, np.geomspace(1e-4, 1, 3000) * max(neuron.t_rise, neuron.t_fall))
    rise = max(0, neuron.t_rise + neuron.gamma * (weight - 1))
    return np.array([0, rise, rise + neuron.t_fall])


def crossing(weights: ndarray, volley: ndarray, neuron: Neuron) -> float:
    """The first time at which the sum of the responses reaches the threshold, or infinity."""
    spikes = [(weight, time) for weight, time in zip(weights.tolist(), volley, strict=True) if time < inf]
    if not spikes:
        return inf
    # The sum is straight between its corners. Looking on both sides of each catches the jumps too.
    times = np.concatenate([time + corners(weight, neuron) for weight, time in spikes])
    times = np.union1d(times - 1e-9, times + 1e-9)
    potential = np.sum([response(weight, times - time, neuron) for weight, time in spikes], axis=0)
    if potential.max() < neuron.threshold:
        return inf
    after = int(np.argmax(potential >= neuron.threshold))
    piece = [after - 1, after]
    return float(np.interp(neuron.threshold, potential[piece], times[piece]))


def column(weights: ndarray, volley: ndarray, neuron: Neuron) -> ndarray:
    """The output volley, in global time, of neurons with ``weights`` (neurons, lines)."""
    local, origin = normalise(volley.astype(float), neuron.t_max)
    crossings = np.array([crossing(row, local, neuron) for row in weights])
    delay = max(0, 1 - neuron.dilate) * neuron.t_max  # So that no spike leaves before its cause has arrived.
    return origin + neuron.dilate * crossings + delay


def inhibit(volley: ndarray, window: float, k: int | None = None) -> ndarray:
    """t-k-WTA: spikes over ``window`` after the first are removed, and all are if more than ``k`` remain."""
    kept = np.where(volley <= volley.min() + window, volley, inf)
    if k is not None and np.isfinite(kept).sum() > k:
        return np.full_like(kept, inf)
    return kept


def predictions(known: Sequence[tuple[Any, Any]], patterns: Sequence[Any]) -> list[Any]:
    """For each pattern, its commonest label among the ``known`` (pattern, label) pairs. The lowest wins a tie."""
    answers = []
    for pattern in patterns:
        labels = [label for seen, label in known if seen == pattern]
        counts = Counter(labels or [label for _, label in known])  # A new pattern gets the commonest of all.
        answers.append(max(sorted(counts), key=counts.__getitem__))
    return answers


def analyze(volleys: ndarray, labels: ndarray, first_half: ndarray) -> dict[str, float]:
    """The volley analyzer's measures. ``first_half`` marks a random half of the examples."""
    patterns = [tuple(np.isfinite(volley)) for volley in volleys]

    def right(tabled: ndarray) -> ndarray:
        known = [(patterns[example], labels[example]) for example in np.flatnonzero(tabled)]
        return np.array(predictions(known, patterns)) == labels

    self_scored = right(np.ones_like(first_half))
    held_out = np.where(first_half, right(~first_half), right(first_half))
    single = np.isfinite(volleys).sum(axis=1) == 1
    return {
        "accuracy": self_scored.mean(),
        "single_accuracy": self_scored[single].mean() if single.any() else np.nan,
        "coverage": single.mean(),
        "heldout_accuracy": held_out.mean(),
        "answered_accuracy": held_out[single].mean() if single.any() else np.nan,
    }

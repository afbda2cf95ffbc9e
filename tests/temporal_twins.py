"""Slow, obvious versions of the temporal kernels, in float64 on dense times with infinity for silence."""

from collections import Counter, defaultdict

import numpy as np


def potential(weights, times, neuron, t):
    total = 0.0
    for weight, start in zip(weights, times, strict=True):
        if weight > 0 and start < t:
            height = max(0.0, neuron.pivot + neuron.slope * (weight - neuron.pivot))
            peak = start + neuron.t_rise + neuron.gamma * (weight - 1)
            share = (t - start) / (peak - start) if t <= peak else 1 - (t - peak) / neuron.t_fall
            total += height * max(0.0, share)
    return total


def crossing(weights, times, neuron, threshold):
    """Walk the corners of the potential in order, and interpolate on the first piece that reaches it."""
    peaks = times + neuron.t_rise + neuron.gamma * (weights - 1)
    before, low = 0.0, 0.0
    for t in sorted(t for t in {*times, *peaks, *(peaks + neuron.t_fall)} if t < np.inf):
        high = potential(weights, times, neuron, t)
        if high >= threshold:
            return before + (t - before) * (threshold - low) / (high - low)
        before, low = t, high
    return np.inf


def normalise(times, t_max):
    origin = times.min()
    if origin == np.inf:
        return times, origin
    return np.where(times - origin <= t_max, times - origin, np.inf), origin


def column(weights, times, neuron, scale=1.0):
    local, origin = normalise(np.asarray(times, float), neuron.t_max)
    crossings = [crossing(row, local, neuron, scale * neuron.threshold) for row in weights.astype(float)]
    return origin + neuron.dilate * np.array(crossings)


def wta(times, window, k=None):
    kept = np.where(times <= times.min() + window, times, np.inf)
    return kept if k is None or np.isfinite(kept).sum() <= k else np.full_like(kept, np.inf)


def onoff(patch, t_max):
    numbers = [number for pixel in patch.ravel().tolist() for number in (pixel, 255 - pixel)]
    return np.array([t_max * (1 - number / 255) if number >= 128 else np.inf for number in numbers])


def class_means(times, labels, neuron, silent):
    local = np.array([normalise(row, neuron.t_max)[0] for row in times])
    weights = []
    for label in sorted(set(labels)):
        rows = local[np.asarray(labels) == label]
        for line in rows.T:
            values = [neuron.w_max - t / neuron.gamma for t in line if t < np.inf]
            weights.append(sum(values) / max(1, len(rows) if silent == "zero" else len(values)))
    return np.reshape(weights, (-1, local.shape[1]))


def measures(times, labels):
    cases = [(tuple(np.isfinite(row)), label) for row, label in zip(times, labels, strict=True)]

    def favourite(labels):
        counts = Counter(labels)
        return min(counts, key=lambda label: (-counts[label], label))

    def right(known, scored):
        rows = defaultdict(list)
        for pattern, label in known:
            rows[pattern].append(label)
        everything = [label for _, label in known]
        return sum(favourite(rows.get(pattern, everything)) == label for pattern, label in scored)

    singles = [case for case in cases if sum(case[0]) == 1]
    return (
        right(cases, cases) / len(cases),
        right(singles, singles) / len(singles) if singles else np.nan,
        len(singles) / len(cases),
        (right(cases[::2], cases[1::2]) + right(cases[1::2], cases[::2])) / len(cases),
    )

"""Random volleys and columns for the temporal tests."""

import numpy as np

import volleylab as vl
from volleylab.temporal import Curve, analyzer, reference, settings

RESPONSES = (*settings.RESPONSES, "curve")


def random_times(rng, count, lines, spread=30):
    times = rng.uniform(0, spread, (count, lines))
    if rng.random() < 0.4:
        times = np.round(times / 6) * 6
    return np.where(rng.random(times.shape) < rng.uniform(0.1, 1), times, np.inf).astype(np.float32)


def random_curve(rng):
    """With jumps, several peaks, dips below zero, and perhaps a late start."""
    times = np.cumsum(rng.exponential(5, 8) * (rng.random(8) < 0.7))
    return Curve(times, rng.permutation([1, *rng.uniform(-0.3, 1, 7)]))


def random_column(rng, neurons, lines, response="triangle"):
    t_max, w_max = rng.choice([8, 24, 40]), rng.choice([4, 8])
    neuron = vl.Neuron(
        t_rise=t_max / w_max + 10 ** rng.uniform(-1.5, 1.7),
        t_fall=10 ** rng.uniform(-1, 2),
        threshold=lines * 10 ** rng.uniform(-1.5, 0.6),
        t_max=t_max,
        w_max=w_max,
        pivot=rng.uniform(0, w_max),
        slope=rng.uniform(0, 2),
        dilate=rng.uniform(0.1, 2),
        response=random_curve(rng) if response == "curve" else response,
    )
    weights = w_max * rng.random((neurons, lines)) ** rng.choice([1, 4])
    return vl.Column(weights * (rng.random(weights.shape) < 0.9), neuron)


def reference_measures(times, labels):
    """The reference analyzer's measures, on the halves that the library draws."""
    spiked, targets = np.isfinite(times), np.unique(labels, return_inverse=True)[1]
    padded = np.pad(spiked, ((0, 0), (0, -spiked.shape[1] % 64)))
    words = np.packbits(padded, axis=1, bitorder="little").view(np.int64)
    first_half = np.zeros(len(targets), bool)
    for pattern, target in zip(words, targets, strict=True):
        alike = np.flatnonzero((words == pattern).all(axis=1) & (targets == target))
        first_half[alike[: analyzer.in_first_half(pattern, target, len(alike))]] = True
    return list(reference.analyze(np.asarray(times), targets, first_half).values())

"""Two sets of spikes that are generated, and so need no download.

In both, every line fires once in every example, so only timing can tell the classes apart. Each function gives
(training times, training labels, test times, test labels). Times are (examples, lines), in ms.
"""

from collections.abc import Callable

import numpy as np

Parts = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
TRAIN, TEST = 5000, 1000
SPAN = 20.0  # The ms over which an example's spikes may spread.


def yin_yang(seed: int = 0) -> Parts:
    """Points of the Yin-Yang figure (Kriener, Göltz and Petrovici), as spikes at x, y, 1 - x and 1 - y.

    ``seed`` chooses the points. The three classes are equally common.

    >>> times, labels, _, _ = yin_yang()
    >>> times.shape, np.unique(labels).tolist()
    ((5000, 4), ['dot', 'yang', 'yin'])
    """
    rng = np.random.default_rng(seed)
    points = rng.random((8 * (TRAIN + TEST), 2))  # Enough, though the dots cover a sixteenth of the square.
    points = points[np.hypot(*(points - 0.5).T) <= 0.5]
    left, right = np.hypot(*(points - (0.25, 0.5)).T), np.hypot(*(points - (0.75, 0.5)).T)
    yin = (left <= 0.25) | ((points[:, 1] > 0.5) & (right > 0.25))
    labels = np.select([np.minimum(left, right) < 0.1, yin], ["dot", "yin"], "yang")
    each_class = [np.flatnonzero(labels == name)[: (TRAIN + TEST) // 3] for name in np.unique(labels)]
    chosen = rng.permutation(np.concatenate(each_class))
    return _parts(SPAN * np.hstack([points, 1 - points])[chosen], labels[chosen])


def spike_patterns(seed: int = 0) -> Parts:
    """Ten classes on 20 lines. Each class is a smooth closed curve through the space of spike times.

    An example is a random point of its class's curve, with 0.2 ms of jitter on each spike. All curves have the same
    centre, so a line's mean time says nothing of the class, and no linear readout separates them. ``seed`` chooses
    the curves and the points.

    >>> times, labels, _, _ = spike_patterns()
    >>> times.shape, bool(np.isfinite(times).all())
    ((5000, 20), True)
    """
    rng, classes, lines = np.random.default_rng(seed), 10, 20
    harmonics = np.arange(1, 4)
    sizes = rng.uniform(0.3, 1, (classes, lines, len(harmonics))) / harmonics
    phases = rng.random(sizes.shape)
    labels = rng.permutation(TRAIN + TEST) % classes
    along = rng.random((len(labels), 1, 1))
    waves = sizes[labels] * np.sin(2 * np.pi * (harmonics * along + phases[labels]))
    times = SPAN / 2 * (1 + waves.sum(axis=2) / (1 / harmonics).sum())
    return _parts(np.clip(times + rng.normal(0, 0.2, times.shape), 0, SPAN), labels)


def _parts(times: np.ndarray, labels: np.ndarray) -> Parts:
    return times[:TRAIN], labels[:TRAIN], times[TRAIN:], labels[TRAIN:]


GENERATED: dict[str, Callable[[], Parts]] = {"yin-yang": yin_yang, "spike-patterns": spike_patterns}

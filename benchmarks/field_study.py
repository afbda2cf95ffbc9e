"""The field study on 169 fields, 10,000 training and 10,000 scored images, beside exact vectorised NumPy."""

import itertools
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from os import environ

import numpy as np
import psutil
from clock import Clock, timed

import volleylab as vl
from volleylab.studies.field import MEASURES
from volleylab.temporal.settings import RESPONSES


def numpy_fire(weights, lines, times, neuron):
    """Sort each neuron's breakpoints, and take cumulative sums of the slopes and then of the potential."""
    height = np.where(weights > 0, np.maximum(0, neuron.pivot + neuron.slope * (weights - neuron.pivot)), 0)
    rise = neuron.t_rise + neuron.gamma * (weights - 1)
    up, down, rise = (table[:, lines] for table in (height / rise, height / neuron.t_fall, rise))
    peaks = times + rise
    points = np.concatenate([np.broadcast_to(times, peaks.shape), peaks, peaks + neuron.t_fall], axis=2)
    order = points.argsort(axis=2)
    points = np.take_along_axis(points, order, 2)
    slopes = np.take_along_axis(np.concatenate([up, -up - down, down], axis=2), order, 2).cumsum(axis=2)
    ends = (slopes[..., :-1] * np.diff(points, axis=2)).cumsum(axis=2)
    reached = ends >= neuron.threshold
    piece = reached.argmax(axis=2)[..., None]
    end, level, slope = (np.take_along_axis(a, piece, 2)[..., 0] for a in (points[..., 1:], ends, slopes))
    with np.errstate(divide="ignore", invalid="ignore"):
        crossing = end - (level - neuron.threshold) / slope
    return np.where(reached.any(axis=2), crossing * neuron.dilate, np.inf).T


def numpy_measures(fired, labels, t_wta):
    spiked = (fired <= fired.min(axis=1, keepdims=True) + t_wta) & (fired < np.inf)
    bins = spiked @ 2 ** np.arange(10) * 10 + labels
    table = np.bincount(bins, minlength=1024 * 10).reshape(1024, 10)
    first_half = np.random.default_rng(0).binomial(table, 0.5)
    halves = np.stack([first_half, table - first_half], axis=2)
    guesses = np.where(halves.any(axis=1), halves.argmax(axis=1), halves.sum(axis=0).argmax(axis=0))
    heldout = np.take_along_axis(halves[..., ::-1], guesses[:, None], 1).sum(axis=(1, 2))
    singles, right = 2 ** np.arange(10), table.max(axis=1)
    answered = table[singles].sum()
    of_singles = [counts[singles].sum() / answered if answered else np.nan for counts in (right, heldout)]
    return (
        right.sum() / len(labels),
        of_singles[0],
        answered / len(labels),
        heldout.sum() / len(labels),
        of_singles[1],
    )


def numpy_study(study, neuron):
    """Like the library, the baseline is not charged for training; unlike it, not for coding either."""
    tables, seconds = [], 0.0
    for corner in study.corners:
        field = study.field(*corner, neuron)
        volleys = field.volleys.normalised()
        lines, times = volleys.lines.reshape(-1, 16), volleys.spike_times.reshape(-1, 16)
        clock = Clock()
        parts = [  # Blocks that fit the cache are faster than whole arrays.
            numpy_fire(field.column.weights, lines[i : i + 250], times[i : i + 250], neuron)
            for i in range(0, len(lines), 250)
        ]
        tables.append(numpy_measures(np.concatenate(parts), field.labels, 0.04))
        seconds += clock.seconds
    return np.array(tables).T, seconds


def median_run(study, neurons, windows):
    settings = zip(neurons, windows, strict=True)
    return statistics.median(timed(partial(study.run, *each)) for each in settings)


def change(study, repeats, **settings):
    return median_run(
        study, [vl.Neuron(dilate=0.821 + i / 1e4, **settings) for i in range(repeats)], [0.04] * repeats
    )


def responses(study):
    """Processor time, so that a busy machine does not decide the ratios; and the wait, for the user's curves."""
    curves = {
        "four breakpoints": vl.temporal.Curve([0, 5, 10, 30], [0, 0.3, 1, 0]),
        "sampled alpha function": vl.temporal.Curve.of(lambda t: t / 15 * np.exp(1 - t / 15), 150),
        "sampled bell": vl.temporal.Curve.of(lambda t: np.exp(-(((t - 15) / 6) ** 2)), 50),
    }
    costs = {}
    for name, response in ({name: name for name in RESPONSES} | curves).items():
        study.run(vl.Neuron(threshold=33, response=response))
        repeats, clock = 3 if name in curves else 11, Clock()
        waited = change(study, repeats, response=response)
        costs[name] = clock.cpu / repeats
        target = "a wait of 2 s" if name in curves else "3x"
        print(
            f"{name}: waited {waited:.2f} s; processor {costs[name]:.2f} s, "
            f"{costs[name] / costs['triangle']:.1f}x the triangle's (target {target})"
        )


def first_run():
    with tempfile.TemporaryDirectory() as cache:
        for name in ("compiling", "cached"):
            clock = Clock()
            command = [sys.executable, "-m", "volleylab", "study", "--data", "mnist-sample"]
            subprocess.run(command, env=environ | {"NUMBA_CACHE_DIR": cache}, check=True, capture_output=True)
            print(f"`volleylab study` on the sample, {name}: {clock.seconds:.1f} s")


def memory(train, test):
    whole = vl.Dataset(
        np.concatenate([train.images, test.images]), np.concatenate([train.labels, test.labels])
    )
    study, sizes = vl.FieldStudy(whole, whole), []
    for move in range(20):
        study.run(vl.Neuron(threshold=30 + move))
        sizes.append(psutil.Process().memory_info().rss / 1e6)
    print(f"Training on and scoring all 70,000 images: {max(sizes):.0f} MB (target under 1,000)")


def main():
    train, test = vl.datasets.load("mnist")
    study = vl.FieldStudy.split(train)
    result = study.run()
    expected, baseline = numpy_study(study, result.neuron)
    worst = max(
        np.nanmax(abs(getattr(result, name).ravel() - expected[i])) for i, name in enumerate(MEASURES[:3])
    )
    usual = change(study, 31)
    print(
        f"NumPy {baseline:.1f} s; volleylab {usual * 1e3:.1f} ms; {baseline / usual:.0f}x (target 500x; AVX2 350x)"
    )
    print(f"Largest difference between the slides' three tables: {worst:.4f}")
    if "--headline" in sys.argv:
        return
    responses(study)
    window = median_run(study, [result.neuron] * 31, np.linspace(0, 1, 31))
    print(f"tWTA alone: {window * 1e3:.1f} ms, {usual / window:.1f}x faster (target 5x)")
    sliders = itertools.product((3.1, 9.2, 30), (1, 4, 12, 40, 80), (1, 8, 16, 25, 34, 50, 70, 120))
    slowest, where = max(
        (change(study, 3, t_rise=r, t_fall=f, threshold=t), (r, f, t)) for r, f, t in sliders
    )
    print(f"Slowest of 120 settings, at Trise, Tfall, threshold {where}: {slowest / usual:.1f}x (target 4x)")
    sizes = []
    for move in range(1000):
        study.run(vl.Neuron(threshold=20 + move / 50))
        sizes.append(psutil.Process().memory_info().rss / 1e6)
    print(f"Memory after 10 moves {sizes[9]:.0f} MB, after 1,000 {sizes[-1]:.0f} MB (target flat)")
    del study
    memory(train, test)
    first_run()


if __name__ == "__main__":
    main()

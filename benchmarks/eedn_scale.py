"""Eedn's memory, its time on ten times MNIST, and its longest pause between two steps. Needs full MNIST.

python benchmarks/eedn_scale.py

Each case runs in a new process, whose peak resident memory is what the system reports.
"""

import multiprocessing
import resource
import sys

import numpy as np
from clock import Clock

import volleylab as vl


def measure(preset, copies):
    train, _ = vl.datasets.load("mnist")
    data = vl.Dataset(np.tile(train.images, (copies, 1, 1)), np.tile(train.labels, copies))
    vl.eedn.fit(data[:64], preset, epochs=1)  # Loads or compiles the kernels.
    times, clock = [0], Clock()
    for step in vl.eedn.train(data, preset, epochs=1):  # noqa: B007
        times.append(clock.seconds)
    cpu = clock.cpu
    step.network.classify(data)
    predicting = clock.seconds - times[-1]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{preset}, one epoch of {len(data):,} images: {times[-1] - times[0]:.1f} s ({cpu:.1f} s of CPU), "
        f"longest pause {np.diff(times[1:]).max():.2f} s, predicting them all {predicting:.2f} s, "
        f"peak {peak / 1e6:,.0f} MB",
        flush=True,
    )
    return times[-1] - times[0], peak, data.images.nbytes


def main():
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        cases = [pool.apply(measure, case) for case in (("benchmark", 1), ("quick", 1), ("quick", 10))]
    (_, peak, _), (small, _, _), (large, most, size) = cases
    print(f"Training the benchmark network: {peak / 1e9:.2f} GB (target: under 1.5 GB)")
    print(f"Ten times the images: {large / small:.1f} times the time (target: about 10)")
    print(f"  and {most / size:.2f} times their own size in memory (target: at most 3)")


if __name__ == "__main__":
    main()

"""Test accuracy, time and memory of the temporal presets, as the mean of three seeds.

python benchmarks/temporal_accuracy.py [CASE ...]      cases: scaling, two-layer, mnist:quick, mnist:best, fashion:best

A case may name a folder too, as in cifar10-jpeg:best. Add a count of seeds as in mnist:best:1.
"""

import sys

import numpy as np
import psutil
from clock import Clock

import volleylab as vl


def trained(*args, **options):
    clock, peak = Clock(), 0
    for step in vl.temporal.train(*args, **options):  # noqa: B007
        peak = max(peak, psutil.Process().memory_info().rss)
    return step.network, clock.seconds, peak / 1e6


def accuracy(name, preset, seeds=3):
    train, test = vl.datasets.load(name)
    rows = []
    for seed in range(int(seeds)):
        network, seconds, memory = trained(train, preset, seed=seed)
        # The window comes from the test images' margins alone, and sees none of their labels.
        sure = vl.datasets.measure(
            network.with_coverage(test, 0.9).classify(test), network.schema.targets(test)
        )
        rows.append(
            (100 * network.score(test), 100 * sure["answered_accuracy"], sure["coverage"], seconds, memory)
        )
        print(
            "  seed {}: {:.2f}%; {:.2f}% at coverage {:.3f}; {:.1f} s; {:.0f} MB".format(seed, *rows[-1]),
            flush=True,
        )
    augmented = "with" if network.design.training.distortion else "without"
    summary = "{:.2f}%; {:.2f}% at coverage {:.3f}; {:.1f} s; {:.0f} MB".format(*np.mean(rows, axis=0))
    print(f"{name} {preset}, {augmented} augmentation: {summary}", flush=True)


def scaling():
    train = vl.datasets.load("mnist")[0]
    for count in (60_000, 600_000):
        _, seconds, memory = trained(train[np.arange(count) % len(train)], epochs=1)
        print(f"One epoch of quick on {count:,} images: {seconds:.1f} s, {memory:.0f} MB")


def two_layer():
    train, test = vl.datasets.load("mnist")
    print("The slides' example:", vl.studies.two_layer_study(train[:10_000], train[10_000:20_000], test))


if __name__ == "__main__":
    vl.temporal.fit(vl.datasets.load("digits")[0], "best", epochs=1)  # Compile first.
    for case in sys.argv[1:] or ("two-layer", "mnist:quick", "mnist:best", "fashion:best", "scaling"):
        if ":" in case:
            accuracy(*case.split(":"))
        else:
            {"scaling": scaling, "two-layer": two_layer}[case]()

"""The presets on spikes, and what each preset owes to timing, as means of three seeds.

python benchmarks/timing.py [DATA:PRESET ...]

DATA is a named set, or yin-yang.npz (the published split) or nmnist-1100.npz in the folder VOLLEYLAB_DATA.
"""

import os
import sys
from pathlib import Path

import numpy as np
from clock import Clock
from sklearn.linear_model import LogisticRegression

import volleylab as vl

SPIKES = ("yin-yang.npz", "yin-yang", "spike-patterns", "nmnist-1100.npz")
CASES = [f"{name}:{preset}" for name in SPIKES for preset in ("quick", "best")]
CASES += ["spike-patterns:early", "mnist:quick", "mnist:early", "mnist:best"]


def load(name):
    if not name.endswith(".npz"):
        return vl.datasets.load(name)
    file, parts = np.load(Path(os.environ["VOLLEYLAB_DATA"]) / name), ("train", "test")
    if "x_train" in file:
        return [vl.Dataset(file[f"x_{part}"], file[f"y_{part}"], layout="spikes") for part in parts]
    return [
        vl.Dataset(np.split(file[f"events_{part}"], file[f"starts_{part}"][1:-1]), file[f"labels_{part}"])
        for part in parts
    ]


def linear_accuracy(train, test):
    """Logistic regression on each line's time, with silence as the latest."""
    schema = vl.datasets.Schema.learn(train)
    rows, test_rows = (schema.pixels(part).reshape(len(part), -1) / 255 for part in (train, test))
    return LogisticRegression(max_iter=2000).fit(rows, train.labels).score(test_rows, test.labels)


def measure(name, preset):
    train, test = load(name)
    vl.temporal.fit(train[:100], preset, epochs=1)  # Compile first.
    rows = []
    for seed in range(3):
        clock = Clock()
        network = vl.temporal.fit(train, preset, seed=seed)
        seconds = clock.seconds, clock.cpu
        timing = network.timing(test)
        rows.append((timing.accuracy, timing.flattened_accuracy, timing.arrived_share, *seconds))
    summary = "{:.2%}; flattened {:.2%}; arrived {:.1%}; {:.1f} s ({:.1f} s of CPU)".format(
        *np.mean(rows, axis=0)
    )
    print(f"{name} {preset}: {summary}; seeds {', '.join(f'{row[0]:.2%}' for row in rows)}")
    print(f"  {network.cost(test[:200])}", flush=True)
    if name in SPIKES and preset == "quick":
        print(f"  Logistic regression: {linear_accuracy(train, test):.2%}")


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        measure(*case.split(":"))

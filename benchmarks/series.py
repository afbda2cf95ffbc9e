"""The series preset beside MiniRocket, and the clusterer beside k-means and k-Shape, as means of three seeds.

python benchmarks/series.py [PART ...]      parts: classify, bundled, cluster, scaling (default: all)

The sets are the folders of UCR files in $VOLLEYLAB_DATA/series, and those that aeon bundles. The peers are no
dependencies, so give them an environment of their own:

    pip install . aeon tslearn
"""

import os
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from aeon.classification.convolution_based import MiniRocketClassifier
from aeon.datasets import load_basic_motions, load_japanese_vowels
from clock import Clock
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from tslearn.clustering import KShape
from tslearn.preprocessing import TimeSeriesScalerMeanVariance

import volleylab as vl
from volleylab.parallel import THREADS

SEEDS = range(3)
CLASSIFIERS = {
    "ours": lambda seed: vl.TemporalClassifier(layout="series", random_state=seed),
    "MiniRocket": lambda seed: MiniRocketClassifier(n_jobs=THREADS, random_state=seed),
}


def ucr_sets():
    for folder in sorted(Path(os.environ["VOLLEYLAB_DATA"], "series").glob("*/")):
        parts = [np.loadtxt(folder / f"{folder.name}_{part}.tsv") for part in ("TRAIN", "TEST")]
        yield folder.name, *((rows[:, None, 1:].copy(), rows[:, 0].astype(int)) for rows in parts)


def bundled_sets():
    for name, load in ("BasicMotions", load_basic_motions), ("JapaneseVowels", load_japanese_vowels):
        yield name, load("train"), load("test")


def padded(series, length):
    return np.array([np.pad(one, ((0, 0), (0, length - one.shape[1]))) for one in series])


def report(title, rows):
    table = pd.DataFrame(rows).groupby("set").mean()
    table.loc["mean"] = table.mean()
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def classify(sets):
    """Training and predicting are timed together, after each classifier has compiled on the same set."""
    rows = []
    for name, (x, y), (new_x, new_y) in sets:
        length = max(one.shape[1] for one in (*x, *new_x))  # MiniRocket needs one length.
        inputs = {"ours": (x, new_x), "MiniRocket": (padded(x, length), padded(new_x, length))}
        for seed in (0, *SEEDS):
            row = {"set": name}
            for title, make in CLASSIFIERS.items():
                clock = Clock()
                answers = make(seed).fit(inputs[title][0], y).predict(inputs[title][1])
                row[f"{title} %"] = 100 * np.mean(answers == new_y)
                row[f"{title} s"] = clock.seconds
                row[f"{title} CPU s"] = clock.cpu
            rows.append(row)
        del rows[-len(SEEDS) - 1]
    report("Test accuracy, and the time to train and predict", rows)


def cluster():
    """Each method is fitted to the training series with no labels, and then sorts the test series."""
    rows, scale = [], TimeSeriesScalerMeanVariance().fit_transform
    for name, (x, y), (new_x, new_y) in ucr_sets():
        x, new_x, count = x[:, 0], new_x[:, 0], len(set(y))
        for seed in SEEDS:
            found = {
                "ours": vl.TemporalClusterer(count, seed).fit(x).predict(new_x),
                "k-means": KMeans(count, n_init=10, random_state=seed).fit(x).predict(new_x),
                "k-Shape": KShape(count, random_state=seed).fit(scale(x)).predict(scale(new_x)),
            }
            rows.append({"set": name} | {title: adjusted_rand_score(new_y, found[title]) for title in found})
    report("Adjusted Rand index on the test series", rows)


def scaling():
    """Noisy tones, in growing number and length."""
    rng = np.random.default_rng(0)
    print("\nexamples  length   seconds  CPU seconds  peak MB of arrays")
    for count, length in (1000, 500), (4000, 500), (16_000, 500), (1000, 8000), (4000, 8000), (100, 320_000):
        labels = np.arange(count) % 10
        x = np.sin(np.arange(length) * (0.1 + 0.01 * labels[:, None])) + rng.normal(size=(count, length))
        data = vl.Dataset(x.astype(np.float32), labels, layout="series")
        vl.temporal.fit(data[:20])
        tracemalloc.start()
        clock = Clock()
        vl.temporal.fit(data)
        seconds, cpu = clock.seconds, clock.cpu
        print(
            f"{count:8,} {length:7,} {seconds:9.1f} {cpu:12.1f} {tracemalloc.get_traced_memory()[1] / 1e6:10.0f}"
        )
        tracemalloc.stop()


if __name__ == "__main__":
    parts = {
        "classify": lambda: classify(ucr_sets()),
        "bundled": lambda: classify(bundled_sets()),
        "cluster": cluster,
        "scaling": scaling,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()

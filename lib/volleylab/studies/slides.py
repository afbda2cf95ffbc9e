"""The slides' studies beyond the three tables: field size, coding, two layers and precision."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..datasets import Dataset, Schema, Scores
from ..temporal import WTA, TwoLayer, Volleys, analyze, fit
from .field import FieldResult, FieldStudy

WINDOWS = (0.005, 0.01, 0.02, 0.04, 0.08)


def size_study(train: Dataset, score: Dataset, sizes: Iterable[int] = (4, 8, 12, 16, 20)) -> pd.DataFrame:
    """The best field of each of the ``sizes``, as one column and as a column over a tiling of 4x4 columns.

    The columns learn from ``train``. The field and tWTA are those with the best held-out accuracy on ``score``.
    The two layers answer with their first spike.

    >>> vl.studies.size_study(*vl.datasets.load("digits"), sizes=[4, 8])["size"].tolist()
    [4, 8]
    """
    rows = []
    for size in sizes:
        study = FieldStudy(train, score, size)
        result = _best(study.run(t_wta=window) for window in WINDOWS)
        steps = range(0, size - 3, 4)
        tiles = [(result.best[0] + down, result.best[1] + across) for down in steps for across in steps]
        outputs = fit(train, TwoLayer().design(tiles, channels=study.schema.shape[2])).tap(score, 2)
        assembled = analyze(WTA(0)(outputs), score.labels).heldout_accuracy
        rows.append({"size": size, **_summary(result), "assembled_heldout": assembled})
    return pd.DataFrame(rows)


def perceptrons(train: Dataset, score: Dataset) -> float:
    """The accuracy of one sigmoid perceptron for each class, on whole images."""
    from sklearn.linear_model import SGDClassifier

    schema = Schema.learn(train)
    inputs, scored = (schema.pixels(data).reshape(len(data), -1) / np.float32(255) for data in (train, score))
    model = SGDClassifier(loss="log_loss", max_iter=5, tol=None, average=True, random_state=0)
    return float(model.fit(inputs, train.labels).score(scored, score.labels))


def coding_study(train: Dataset, score: Dataset, sizes: Iterable[int] = (4, 8)) -> pd.DataFrame:
    """OnOff against direct coding for fields of these ``sizes``, trained on ``train``.

    Each has the threshold and tWTA that give the best held-out accuracy on ``score``.

    >>> vl.studies.coding_study(*vl.datasets.load("digits"), sizes=[4])["coding"].tolist()
    ['onoff', 'direct']
    """
    rows = []
    for size in sizes:
        for coding in ("onoff", "direct"):
            study = FieldStudy(train, score, size, stride=4, coding=coding)
            neurons = [
                study.neuron.replace(threshold=study.neuron.threshold * k)
                for k in (0.125, 0.25, 0.5, 0.75, 1)
            ]
            result = _best(study.run(neuron, window) for neuron in neurons for window in WINDOWS)
            rows.append(
                {"size": size, "coding": coding, "threshold": result.neuron.threshold, **_summary(result)}
            )
    return pd.DataFrame(rows)


def two_layer_study(train: Dataset, validation: Dataset, test: Dataset, coverage: float = 0.5) -> Scores:
    """The slides' two layers, trained on 28x28 images ``train`` and scored on ``test``.

    The last window is set to answer the share ``coverage`` of ``validation``.

    >>> train, test = vl.datasets.load("mnist-sample")
    >>> vl.studies.two_layer_study(train[:1000], train[1000:2000], test).answered_accuracy > 0.9
    True
    """
    network = fit(train, TwoLayer().design()).with_coverage(validation, coverage)
    return network.measure(test)


def bits_study(
    train: Dataset, score: Dataset, size: int = 4, bits: Iterable[int] = (2, 3, 4, 6, 8, 10, 12)
) -> pd.DataFrame:
    """Held-out accuracy of the best field with weights, input times, output times, or all three in fixed point.

    Fields of this ``size`` learn from ``train`` and are scored on ``score``, with a row for each of ``bits``.
    Weights span 0 to ``w_max`` and times 0 to ``t_max``. The last row, with no bits, is floating point.

    >>> vl.studies.bits_study(*vl.datasets.load("digits"), bits=[3]).columns.tolist()
    ['bits', 'weights', 'input_times', 'output_times', 'all']
    """
    study = FieldStudy(train, score, size)
    field, neuron = study.field(*study.run().best), study.neuron

    def accuracy(weights: int | None = None, inputs: int | None = None, outputs: int | None = None) -> float:
        column = field.column.with_bits(weights) if weights else field.column
        fired = column(Volleys.from_times(_fixed(field.volleys.times, neuron.t_max, inputs)))
        fired = Volleys.from_times(_fixed(fired.times - neuron.delay, neuron.t_max, outputs))
        return analyze(WTA()(fired), score.labels).heldout_accuracy

    rows = [
        (n, accuracy(weights=n), accuracy(inputs=n), accuracy(outputs=n), accuracy(n, n, n))
        for n in (*bits, None)
    ]
    return pd.DataFrame(rows, columns=["bits", "weights", "input_times", "output_times", "all"]).astype(
        {"bits": object}
    )


def _fixed(numbers: np.ndarray, span: float, bits: int | None) -> np.ndarray:
    step = span / (2**bits - 1) if bits else None
    return np.round(numbers / step) * step if step else numbers


def _best(results: Iterable[FieldResult]) -> FieldResult:
    return max(results, key=lambda result: result.heldout_accuracy.max())


def _summary(result: FieldResult) -> dict[str, Any]:
    return {
        "field": "<{},{}>".format(*result.best),
        "t_wta": result.t_wta,
        **result.at(*result.best)._asdict(),
    }

"""What every trained model offers on top of its own ``classify``."""

from typing import Any

import numpy as np

from ..errors import InputError
from .dataset import Dataset
from .schema import Schema


class Classifier:
    """Base of a model that has a ``schema`` field and a ``classify`` method."""

    schema: Schema

    def classify(self, data: Any) -> np.ndarray:
        """Each example's index in ``schema.classes``, or -1 where the model abstains."""
        raise NotImplementedError

    def faults(self, data: Any) -> list[str]:
        """Sentences on what goes wrong inside the model on ``data``: silent neurons, ties, saturation."""
        return []

    def predict(self, data: Any) -> np.ndarray:
        """Each example's label, or None where the model abstains."""
        return self.schema.labels(self.classify(data))

    def score(self, data: Dataset) -> float:
        """The share of all examples that are answered rightly; an abstention counts as wrong."""
        return measure(self.classify(data), self.schema.targets(data))["accuracy"]


def measure(answers: np.ndarray, targets: np.ndarray) -> dict[str, float]:
    """``accuracy`` over all examples, ``coverage``, and ``answered_accuracy``, which is NaN at coverage 0."""
    if not len(answers):
        raise InputError("There are no examples to score.")
    answered = answers >= 0
    right = int((answered & (answers == targets)).sum())
    return {
        "accuracy": right / len(answers),
        "coverage": float(answered.mean()),
        "answered_accuracy": right / int(answered.sum()) if answered.any() else np.nan,
    }

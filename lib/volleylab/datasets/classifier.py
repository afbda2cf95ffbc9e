"""What every trained model offers on top of its own ``classify``."""

from typing import Any

import numpy as np

from .dataset import Dataset
from .schema import Schema
from .scores import Scores, measure


class Classifier:
    """Base of a model that has a ``schema`` field and a ``classify`` method.

    Its methods take a ``Dataset``, an array or DataFrame of examples, or one example.

    >>> issubclass(vl.temporal.Network, vl.datasets.Classifier)
    True
    """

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

    def measure(self, data: Dataset) -> Scores:
        """Accuracy with its interval, coverage and answered accuracy, on labelled examples."""
        return measure(self.classify(data), self.schema.targets(data))

    def score(self, data: Dataset) -> float:
        """The share of all examples that are answered rightly; an abstention counts as wrong."""
        return self.measure(data).accuracy

"""Both models as scikit-learn classifiers. They always answer; ``network_`` is the model itself."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from . import eedn, temporal
from .datasets import Dataset, diagnose

SILENT = 1e9  # The time, in ms, that stands for a class that never fires, since scores must be finite.


class _Estimator(ClassifierMixin, BaseEstimator):
    preset: Any
    epochs: int | None
    layout: str
    random_state: Any

    def _train(self, data: Dataset, seed: int) -> Any:
        raise NotImplementedError

    def _scores(self, examples: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """Train on a table (N, F), on flat images, or on images (N, H, W) with channels first or last."""
        X, y = validate_data(self, X, y, allow_nd=True)
        check_classification_targets(y)
        data = Dataset(X, y, "X", self.layout)
        seed = self.random_state
        seed = seed if isinstance(seed, int | np.integer) else check_random_state(seed).randint(2**31 - 1)
        self.network_ = self._train(data, int(seed))
        self.classes_ = np.unique(y)
        if notes := diagnose(self.network_, data, data):
            warnings.warn(" ".join(notes), ConvergenceWarning, stacklevel=2)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Each class's score, (N, classes); for two classes, the second's lead."""
        check_is_fitted(self)
        scores = self._scores(validate_data(self, X, allow_nd=True, reset=False)).astype(float)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The class with the highest score. A tie goes to the first."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class TemporalClassifier(_Estimator):
    """A temporal network. A class's score is minus the time of its first spike.

    preset: "quick", "best" or a ``temporal.Design``.
    epochs: passes of the reward rule; None keeps the preset's.
    layout: "auto", "table" or an image's sizes such as "28x28"; it settles what flat rows are.
    random_state: the seed.

    >>> x, y = np.array([[0, 9], [1, 8], [8, 1], [9, 0]]), ["a", "a", "b", "b"]
    >>> vl.TemporalClassifier().fit(x, y).predict([[2, 7]]).tolist()
    ['a']
    """

    def __init__(
        self, preset: Any = "quick", epochs: int | None = None, layout: str = "auto", random_state: Any = 0
    ) -> None:
        self.preset, self.epochs, self.layout, self.random_state = preset, epochs, layout, random_state

    def _train(self, data: Dataset, seed: int) -> temporal.Network:
        return temporal.fit(data, self.preset, self.epochs, seed)

    def _scores(self, examples: np.ndarray) -> np.ndarray:
        return -np.minimum(self.network_.class_times(examples), SILENT)


class EednClassifier(_Estimator):
    """An Eedn network, as deployed. A class's score is its votes.

    preset: a preset's name, or a list of layers.
    epochs, rate, hysteresis: as in ``eedn.Training``; None keeps the preset's.
    layout: "auto", "table" or an image's sizes such as "28x28"; it settles what flat rows are.
    random_state: the seed.

    >>> x, y = np.array([[0, 9], [1, 8], [8, 1], [9, 0]] * 8), ["a", "a", "b", "b"] * 8
    >>> vl.EednClassifier(epochs=20).fit(x, y).predict([[0, 9]]).tolist()
    ['a']
    """

    def __init__(
        self,
        preset: Any = "quick",
        epochs: int | None = None,
        rate: float | None = None,
        hysteresis: float | None = None,
        layout: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.preset, self.epochs, self.layout, self.random_state = preset, epochs, layout, random_state
        self.rate, self.hysteresis = rate, hysteresis

    def _train(self, data: Dataset, seed: int) -> eedn.Network:
        given = {"epochs": self.epochs, "rate": self.rate, "hysteresis": self.hysteresis}
        changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        return eedn.fit(data, self.preset, seed=seed, validation=0, **changes)

    def _scores(self, examples: np.ndarray) -> np.ndarray:
        return self.network_.votes(examples)

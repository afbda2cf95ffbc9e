"""Both models as scikit-learn classifiers, and a clusterer. They always answer; ``network_`` is the model."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from . import eedn, temporal
from .datasets import Dataset, diagnose
from .datasets.recordings import are_events, are_unequal
from .errors import InputError
from .params import Param
from .temporal.presets import for_series

SILENT = 1e9  # The time, in ms, that stands for a class that never fires, since scores must be finite.


def _seed(random_state: Any) -> int:
    is_seed = isinstance(random_state, int | np.integer)
    return int(random_state if is_seed else check_random_state(random_state).randint(2**31 - 1))


class _Estimator(ClassifierMixin, BaseEstimator):
    preset: Any
    epochs: int | None
    layout: str
    random_state: Any

    def _train(self, data: Dataset, seed: int) -> Any:
        raise NotImplementedError

    def _scores(self, examples: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _has_times(self, X: Any) -> bool:
        """Series and spikes may have gaps and unequal lengths, which scikit-learn's own checks would refuse."""
        return (
            self.layout in ("series", "spikes")
            or are_events(X)
            or are_unequal(X)
            or isinstance(X, temporal.Volleys)
        )

    def fit(self, X: Any, y: Any) -> Self:
        """Train on a table, images, series or spikes, in any form that ``Dataset`` takes."""
        if not self._has_times(X):
            X, y = validate_data(self, X, y, allow_nd=True)
        check_classification_targets(y)
        data = Dataset(X, y, "X", self.layout)
        self.network_ = self._train(data, _seed(self.random_state))
        self.classes_ = np.unique(y)
        if notes := diagnose(self.network_, data, data):
            warnings.warn(" ".join(notes), ConvergenceWarning, stacklevel=2)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Each class's score, (N, classes); for two classes, the second's lead."""
        check_is_fitted(self)
        if self.network_.schema.kind in ("image", "table"):
            X = validate_data(self, X, allow_nd=True, reset=False)
        scores = self._scores(X).astype(float)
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
    epochs: passes of the last column's rule; None keeps the preset's.
    layout: "auto", "table", "series", "spikes" or an image's sizes such as "28x28"; it settles what rows are.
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
    layout: "auto", "table", "series", "spikes" or an image's sizes such as "28x28"; it settles what rows are.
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


class TemporalClusterer(ClusterMixin, BaseEstimator):
    """Groups time series without labels. A series belongs to the cluster whose neuron fires first.

    The network is that of the series preset, with the rule ``temporal.Centroids`` in its last column. After ``fit``,
    ``labels_`` (N,) has each series' cluster.

    n_clusters: the number of clusters.
    random_state: the seed.

    >>> waves = np.sin(np.arange(60) * np.array([[0.2], [0.9]] * 4) + np.arange(8)[:, None])
    >>> found = vl.TemporalClusterer(n_clusters=2).fit_predict(waves)
    >>> (found == found[0]).tolist()
    [True, False, True, False, True, False, True, False]
    """

    def __init__(self, n_clusters: int = 8, random_state: Any = 0) -> None:
        self.n_clusters, self.random_state = n_clusters, random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from series (N, time), (N, channels, time) or a list of unequal ones. ``y`` is ignored."""
        series = self._series(X, reset=True)
        # A race needs two neurons, even if both are to stand for one cluster.
        neurons = max(2, Param(8, "", int, low=1).check("n_clusters", self.n_clusters))
        if len(series) < neurons:
            raise InputError(f"n_samples={len(series)}, but there must be at least {neurons} series.")
        # These labels only name the neurons. No unit of the design reads them.
        data = Dataset(series.images, np.arange(len(series)) % neurons, "X", "series")
        self.network_ = temporal.fit(data, for_series(temporal.Centroids()), seed=_seed(self.random_state))
        self.labels_ = self._first(series)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each series' cluster. A tie goes to the first."""
        check_is_fitted(self)
        return self._first(self._series(X, reset=False))

    def _first(self, series: Dataset) -> np.ndarray:
        return self.network_.class_times(series)[:, : self.n_clusters].argmin(axis=1)

    def _series(self, X: Any, reset: bool) -> Dataset:
        if not isinstance(X, list | tuple):  # A list may hold series of any lengths.
            X = validate_data(self, X, allow_nd=True, ensure_all_finite="allow-nan", reset=reset)
        return Dataset(X, name="X", layout="series")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

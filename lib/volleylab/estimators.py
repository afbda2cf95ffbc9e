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
FORGET = temporal.Online.params()["forget"].default


def _seed(random_state: Any) -> int:
    is_seed = isinstance(random_state, int | np.integer)
    return int(random_state if is_seed else check_random_state(random_state).randint(2**31 - 1))


def _go_on(estimator: Any, learner: temporal.Online, data: Dataset) -> None:
    if learner.forget != estimator.forget:
        learner = learner.replace(forget=estimator.forget)
    estimator.learner_, _ = learner.learn(data)
    estimator.network_ = estimator.learner_.network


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

    def _is_plain(self, X: Any) -> bool:
        """Whether scikit-learn's checks, which take as long as one image's answer, would find nothing to do."""
        if type(X) is not np.ndarray or X.dtype.kind not in "iuf" or hasattr(self, "feature_names_in_"):
            return False
        return bool(X.size and X.shape[1:2] == (getattr(self, "n_features_in_", 0),) and np.isfinite(X).all())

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
        if self.network_.schema.kind in ("image", "table") and not self._is_plain(X):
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

    preset: "quick", "best", "early" or a ``temporal.Design``.
    epochs: passes of the last column's rule; None keeps the preset's.
    layout: "auto", "table", "series", "spikes" or an image's sizes such as "28x28"; it settles what rows are.
    random_state: the seed.
    forget: for ``partial_fit``, the share of the running means that fades with each example.

    >>> x, y = np.array([[0, 9], [1, 8], [8, 1], [9, 0]]), ["a", "a", "b", "b"]
    >>> vl.TemporalClassifier().fit(x, y).predict([[2, 7]]).tolist()
    ['a']
    """

    def __init__(
        self,
        preset: Any = "quick",
        epochs: int | None = None,
        layout: str = "auto",
        random_state: Any = 0,
        forget: float = FORGET,
    ) -> None:
        self.preset, self.epochs, self.layout, self.random_state = preset, epochs, layout, random_state
        self.forget = forget

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn from more examples, one or many, as ``temporal.Online`` does; that learner is ``learner_``.

        The first call must list all ``classes``, unless it follows ``fit`` and so goes on from that network.
        Otherwise the design is ``temporal.online_design``, or ``preset`` if that is a ``Design``.

        >>> model, x = vl.TemporalClassifier(), np.array([[0, 9], [9, 0]])
        >>> for _ in range(10):
        ...     model = model.partial_fit(x, ["a", "b"], classes=["a", "b"])
        >>> model.predict([[2, 7]]).tolist()
        ['a']
        """
        first, layout = not hasattr(self, "network_"), self.layout
        if classes is None and first:
            raise InputError("The first call of partial_fit needs classes, the list of every label to come.")
        if classes is not None and not first and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(f"classes is {list(classes)}, but was {self.classes_.tolist()} before.")
        if not self._has_times(X):
            if first or not self._is_plain(X) or np.ndim(y) != 1:
                X, y = validate_data(self, X, y, allow_nd=True, reset=first)
            if X.ndim == 2 and not first:
                layout = self.network_.schema.layout
        if first:
            check_classification_targets(y)
        data = Dataset(X, y, "X", layout)
        if first:
            design = self.preset if isinstance(self.preset, temporal.Design) else None
            learner = temporal.Online.start(data, design, classes, seed=_seed(self.random_state))
        else:
            learner = self.learner_ or temporal.Online(self.network_, seed=_seed(self.random_state))
        _go_on(self, learner, data)
        self.classes_ = np.unique(classes) if first else self.classes_
        return self

    def _train(self, data: Dataset, seed: int) -> temporal.Network:
        network = temporal.fit(data, self.preset, self.epochs, seed)
        self.learner_: temporal.Online | None = None
        return network

    def _scores(self, examples: np.ndarray) -> np.ndarray:
        schema = self.network_.schema
        if schema.table and self.learner_ and self.learner_.firsts is not None:
            # A stream's first few rows do not show its ranges, so a row beyond them is no sign of another scale.
            examples = np.clip(examples.reshape(len(examples), -1), schema.low, schema.high)
        return -np.minimum(self.network_.class_times(examples), SILENT)


class EednClassifier(_Estimator):
    """An Eedn network, as deployed. A class's score is its votes.

    preset: a preset's name, or a list of layers.
    epochs, rate, hysteresis: as in ``eedn.Training``; None keeps the preset's.
    layout: "auto", "table", "series", "spikes" or an image's sizes such as "28x28"; it settles what rows are.
    random_state: the seed.
    cores: a budget of cores, for which the layers of "quick" or "best" are designed.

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
        cores: int | None = None,
    ) -> None:
        self.preset, self.epochs, self.layout, self.random_state = preset, epochs, layout, random_state
        self.rate, self.hysteresis, self.cores = rate, hysteresis, cores

    def _train(self, data: Dataset, seed: int) -> eedn.Network:
        given = {"epochs": self.epochs, "rate": self.rate, "hysteresis": self.hysteresis}
        changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        return eedn.fit(data, self.preset, seed=seed, cores=self.cores, validation=0, **changes)

    def _scores(self, examples: np.ndarray) -> np.ndarray:
        return self.network_.votes(examples)


class TemporalClusterer(ClusterMixin, BaseEstimator):
    """Groups time series without labels. A series belongs to the cluster whose neuron fires first.

    The network is that of the series preset, with the rule ``temporal.Centroids`` in its last column. After ``fit``,
    ``labels_`` (N,) has each series' cluster.

    n_clusters: the number of clusters.
    random_state: the seed.
    forget: for ``partial_fit``, the share of each cluster's mean that fades with each series.

    >>> waves = np.sin(np.arange(60) * np.array([[0.2], [0.9]] * 4) + np.arange(8)[:, None])
    >>> found = vl.TemporalClusterer(n_clusters=2).fit_predict(waves)
    >>> (found == found[0]).tolist()
    [True, False, True, False, True, False, True, False]
    """

    def __init__(self, n_clusters: int = 8, random_state: Any = 0, forget: float = FORGET) -> None:
        self.n_clusters, self.random_state, self.forget = n_clusters, random_state, forget

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from series (N, time), (N, channels, time) or a list of unequal ones. ``y`` is ignored."""
        series = self._series(X, reset=True)
        if len(series) < self._neurons:
            raise InputError(f"n_samples={len(series)}, but there must be at least {self._neurons} series.")
        self.network_ = temporal.fit(series, for_series(temporal.Centroids()), seed=_seed(self.random_state))
        self.labels_ = self._first(series)
        self.learner_: temporal.Online | None = None
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from more series, one or many, in constant memory. ``labels_`` then has their clusters.

        >>> waves = np.sin(np.arange(60) * np.array([[0.2], [0.9]] * 4) + np.arange(8)[:, None])
        >>> found = vl.TemporalClusterer(n_clusters=2).partial_fit(waves[:2]).partial_fit(waves[2:]).labels_
        >>> (found == found[0]).tolist()
        [True, False, True, False, True, False]
        """
        first, seed = not hasattr(self, "network_"), _seed(self.random_state)
        series = self._series(X, reset=first)
        if first:
            learner = temporal.Online.start(
                series, for_series(temporal.Centroids()), range(self._neurons), seed=seed
            )
        else:
            learner = self.learner_ or temporal.Online(self.network_, seed=seed)
        _go_on(self, learner, series)
        self.labels_ = self._first(series)
        return self

    @property
    def _neurons(self) -> int:
        """A race needs two neurons, even if both are to stand for one cluster."""
        return max(2, int(Param(8, "", int, low=1).check("n_clusters", self.n_clusters)))

    def predict(self, X: Any) -> np.ndarray:
        """Each series' cluster. A tie goes to the first."""
        check_is_fitted(self)
        return self._first(self._series(X, reset=False))

    def _first(self, series: Dataset) -> np.ndarray:
        return self.network_.class_times(series)[:, : self.n_clusters].argmin(axis=1)

    def _series(self, X: Any, reset: bool) -> Dataset:
        if not isinstance(X, list | tuple):  # A list may hold series of any lengths.
            X = validate_data(self, X, allow_nd=True, ensure_all_finite="allow-nan", reset=reset)
        series = Dataset(X, name="X", layout="series")
        # They only name the neurons; no unit reads them.
        series.labels = np.arange(len(series)) % self._neurons
        return series

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

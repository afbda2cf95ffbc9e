"""The scikit-learn estimators."""

import numpy as np
import pytest
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import volleylab as vl

KINDS = [vl.TemporalClassifier, vl.EednClassifier]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS)
def test_scikit_learns_own_checks(kind):
    results = check_estimator(kind(epochs=10), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.parametrize("kind", KINDS)
def test_pipeline_and_grid_search(kind):
    iris = datasets.load_iris(as_frame=True)
    names = iris.target_names[iris.target]
    grid = {f"{kind.__name__.lower()}__epochs": [10, 30]}
    found = GridSearchCV(make_pipeline(StandardScaler(), kind()), grid, cv=2).fit(iris.data, names)
    assert found.best_score_ > 0.85
    assert set(found.predict(iris.data)) == set(names)


@pytest.mark.parametrize("name", ["digits", "iris", "wine", "breast_cancer"])
def test_temporal_is_within_three_points_of_logistic_regression(name):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    peer = cross_val_score(make_pipeline(StandardScaler(), LogisticRegression()), x, y, cv=folds).mean()
    assert cross_val_score(vl.TemporalClassifier(), x, y, cv=folds).mean() >= peer - 0.03


@pytest.mark.parametrize("kind", KINDS)
def test_images_and_flat_rows_give_one_model(kind, digits):
    train, test = digits[0][:300], digits[1]
    square, flat = (
        kind(epochs=2)
        .fit(train.images.reshape(-1, *shape), train.labels)
        .predict(test.images.reshape(-1, *shape))
        for shape in [(8, 8), (64,)]
    )
    np.testing.assert_array_equal(square, flat)


@pytest.mark.parametrize("kind", KINDS)
def test_near_chance_it_says_why(kind):
    with pytest.warns(ConvergenceWarning, match="near the 50.0% of guessing.*too few examples.*all alike"):
        kind(epochs=2).fit(np.ones((8, 3)), [0, 1] * 4)


def tones(count, seed, lengths=(40, 60)):
    """Series of unequal length on two channels, whose pitch is their class."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 3
    times = [np.arange(rng.integers(*lengths)) + rng.uniform(0, 20, (2, 1)) for _ in labels]
    return [np.sin(time * (0.3 + 0.4 * label)) for time, label in zip(times, labels, strict=True)], labels


def test_series_may_have_any_lengths():
    (x, y), (longer, labels) = tones(30, 0), tones(30, 1, (60, 90))
    assert vl.TemporalClassifier(layout="series").fit(x, y).score(longer, labels) > 0.9
    assert cross_val_score(vl.TemporalClassifier(layout="series"), x, y, cv=2).mean() > 0.9


def test_series_give_one_model_with_and_without_an_axis_of_channels():
    x, y = np.random.default_rng(0).normal(size=(20, 30)), np.arange(20) % 2
    flat, nested = (
        vl.TemporalClassifier(layout="series").fit(a, y).decision_function(a) for a in (x, x[:, None])
    )
    np.testing.assert_array_equal(flat, nested)


def test_spikes_may_have_silent_lines_or_be_volleys():
    labels = np.arange(40) % 2
    times = np.where(labels[:, None], [0, 5, np.inf], [5, np.inf, 0])
    assert vl.TemporalClassifier(layout="spikes").fit(times, labels).score(times, labels) == 1
    volleys = vl.Volleys.from_times(times)
    assert vl.TemporalClassifier().fit(volleys, labels).score(volleys, labels) == 1


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks_of_the_clusterer():
    results = check_estimator(vl.TemporalClusterer(2), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 35


def test_the_clusterer_finds_pitches_whatever_their_phase_and_reads_no_label():
    (x, y), (new_x, new_y) = tones(45, 0), tones(30, 1)
    clusterer = vl.TemporalClusterer(3).fit(x)
    assert (
        adjusted_rand_score(y, clusterer.labels_) == adjusted_rand_score(new_y, clusterer.predict(new_x)) == 1
    )
    shuffled = vl.Dataset(x, np.random.default_rng(0).permutation(y), layout="series")
    again = vl.temporal.fit(shuffled, clusterer.network_.design)
    np.testing.assert_array_equal(again.classify(shuffled), clusterer.labels_)

"""The scikit-learn estimators."""

import numpy as np
import pytest
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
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

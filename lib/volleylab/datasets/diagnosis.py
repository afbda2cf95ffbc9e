"""Why a model is near chance."""

import numpy as np

from .classifier import Classifier
from .dataset import Dataset
from .scores import measure

SAMPLE = 1000
FEW = 10


def diagnose(model: Classifier, data: Dataset, train: Dataset | None = None) -> list[str]:
    """Sentences that say why ``model`` is near chance on ``data``; none if it is clearly better.

    Near chance is less than a fifth of the way from always naming the commonest class to being always right.
    ``train`` is what the model learned from, if that is at hand.

    >>> noise = vl.Dataset(np.ones((8, 3)), [0, 1] * 4)
    >>> vl.datasets.diagnose(vl.temporal.fit(noise), noise)[1]
    'Once scaled, the examples are nearly all alike. Look for a few extreme values.'
    """
    if len(data) > SAMPLE:
        data = data[np.random.default_rng(0).choice(len(data), SAMPLE, replace=False)]
    schema = model.schema
    answers, targets = model.classify(data), schema.targets(data)
    scores = measure(answers, targets)
    chance = scores.chance if scores.chance < 1 else 1 / len(schema.classes)
    if scores.accuracy >= chance + (1 - chance) / 5:
        return []
    causes = []
    if (unseen := np.mean(targets < 0)) > 0.2:
        causes.append(f"{unseen:.0%} of the examples have labels that training never saw.")
    if (
        train is not None
        and (each := np.median(np.unique(train.required_labels(), return_counts=True)[1])) < FEW
    ):
        causes.append(f"There are too few examples: {each:g} in a typical class. Give each at least {FEW}.")
    values = schema.values(data)
    if (values == values[0]).mean() > 0.995 and len(data) > 1:
        causes.append("Once scaled, the examples are nearly all alike. Look for a few extreme values.")
    if scores.coverage < 0.5:
        causes.append(f"The model abstains on {1 - scores.coverage:.0%} of the examples.")
    elif np.bincount(answers[answers >= 0]).max() > 0.95 * len(answers):
        causes.append("The model gives nearly every example the same answer.")
    causes += model.faults(data)
    return [
        f"Accuracy is {scores.accuracy:.1%} at coverage {scores.coverage:.2f}, "
        f"near the {chance:.1%} of guessing.",
        *(
            causes
            or ["The neurons work normally. Check that the labels belong to these examples, or train longer."]
        ),
    ]

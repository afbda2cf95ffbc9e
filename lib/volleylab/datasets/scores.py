"""How well a model answered. Each of these words has this one meaning throughout the library."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..errors import InputError

WORDS = ("accuracy", "coverage", "answered_accuracy")
Z = 1.96  # Standard deviations on each side of a 95% interval.


@dataclass(frozen=True, eq=False)
class Scores(Mapping[str, float]):
    """Counts of examples, and the shares that follow from them. ``dict(scores)`` gives the three shares.

    examples: how many were scored.
    answered: how many of them got an answer.
    right: how many got the right one.
    chance: the accuracy of always naming the commonest class, if it is known.

    >>> scores = vl.datasets.Scores(examples=200, answered=100, right=90)
    >>> scores.accuracy, scores.coverage, scores.answered_accuracy
    (0.45, 0.5, 0.9)
    """

    examples: int
    answered: int
    right: int
    chance: float = math.nan

    @property
    def accuracy(self) -> float:
        """The share of all examples that are answered rightly. An abstention counts as wrong."""
        return self.right / self.examples

    @property
    def coverage(self) -> float:
        """The share of examples that get an answer."""
        return self.answered / self.examples

    @property
    def answered_accuracy(self) -> float:
        """The share of answers that are right; NaN if there are none."""
        return self.right / self.answered if self.answered else math.nan

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% confidence interval for ``accuracy``."""
        total = self.examples + Z**2
        middle = (self.right + Z**2 / 2) / total
        reach = Z * math.sqrt(self.right * (1 - self.accuracy) + Z**2 / 4) / total
        return max(0.0, middle - reach), min(1.0, middle + reach)

    @property
    def beats_chance(self) -> bool:
        """Whether the whole interval lies above ``chance``."""
        return self.interval[0] > self.chance

    @property
    def verdict(self) -> str:
        """A sentence on whether the model is shown to have learned anything."""
        claim = "is above" if self.beats_chance else "is not shown to be above"
        return f"That {claim} the {self.chance:.1%} of always naming the commonest class."

    def __str__(self) -> str:
        low, high = self.interval
        text = f"accuracy {self.accuracy:.2%} (95% interval {low:.1%} to {high:.1%})"
        text += f" at coverage {self.coverage:.2f}, on {self.examples:,} examples"
        if 0 < self.answered < self.examples:
            text += f"; {self.answered_accuracy:.2%} of the answers are right"
        return text

    def __getitem__(self, word: str) -> float:
        if word not in WORDS:
            raise KeyError(word)
        return getattr(self, word)

    def __iter__(self) -> Iterator[str]:
        return iter(WORDS)

    def __len__(self) -> int:
        return len(WORDS)


def measure(answers: np.ndarray, targets: np.ndarray) -> Scores:
    """Score a model's answers.

    answers: (N,) class indices, with -1 for an abstention, as ``classify`` gives them.
    targets: (N,) the right indices, with -1 for a class that the model lacks, as ``Schema.targets`` gives them.

    >>> dict(vl.datasets.measure([0, 1, -1, 1], [0, 0, 1, 1]))["accuracy"]
    0.5
    """
    answers, targets = np.asarray(answers), np.asarray(targets)
    if not answers.size:
        raise InputError("There are no examples to score.")
    if answers.shape != targets.shape or answers.ndim != 1:
        raise InputError(
            f"The answers have shape {answers.shape} and the targets {targets.shape}, but both must be (N,)."
        )
    answered = answers >= 0
    right = answered & (answers == targets)
    commonest = np.unique(targets, return_counts=True)[1].max()
    return Scores(len(answers), int(answered.sum()), int(right.sum()), int(commonest) / len(answers))

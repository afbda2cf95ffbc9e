"""The error curve of Smith's online network, beside the log of a course on it."""

from typing import TYPE_CHECKING

import numpy as np

from ..datasets import Dataset
from ..errors import InputError
from ..params import require
from ..temporal.clocked import voting_design
from ..temporal.online import Online

if TYPE_CHECKING:
    import pandas as pd

TRANSPOSED, SWAPPED = 20_000, 50_000
# The error over the last thousand images, by the thousands seen.
COURSE_LOG = {
    1: 0.337, 2: 0.173, 10: 0.088, 20: 0.087, 21: 0.432, 22: 0.150,
    50: 0.120, 51: 0.754, 52: 0.250, 55: 0.124, 60: 0.071,
}  # fmt: skip


def standard_stream(train: Dataset, test: Dataset, drift: bool = True) -> Dataset:
    """The ``train`` images and then the ``test`` images, labelled by their classes' indices.

    With ``drift``, the images are transposed from number 20,000, and from 50,000 the labels swap in pairs.

    >>> len(vl.studies.standard_stream(*vl.datasets.load("digits")))
    1797
    """
    for name, part in ("train", train), ("test", test):
        require(name, part, Dataset, "a Dataset")
        if part.layout.shape != train.layout.shape or part.layout.shape[0] != part.layout.shape[1]:
            raise InputError(
                f"{part.name} has examples of {part.layout}, but this stream needs equal, square images."
            )
    images = np.concatenate([part.layout.view(part.images) for part in (train, test)])
    labels = np.concatenate([train.required_labels(), test.required_labels()])
    classes, targets = np.unique(labels, return_inverse=True)
    if drift:
        images[TRANSPOSED:] = images[TRANSPOSED:].swapaxes(1, 2).copy()
        targets[SWAPPED:] = swapped(targets[SWAPPED:], len(classes))
    return Dataset(images, targets, train.name)


def swapped(targets: np.ndarray, classes: int) -> np.ndarray:
    """Class indices swapped in pairs, 0 with 1 and so on. An odd one out stays."""
    return np.minimum(targets ^ 1, classes - 1)


def drift_study(train: Dataset, test: Dataset) -> "pd.DataFrame":
    """The voting network's error, ``ours``, over each thousand ``images`` of ``standard_stream(train, test)``.

    It answers each image and then learns from it, and a tie is an error. ``log`` is the course's figure on MNIST.

    >>> vl.studies.drift_study(*vl.datasets.load("digits")).columns.tolist()
    ['images', 'log', 'ours']
    """
    import pandas as pd

    stream = standard_stream(train, test)
    targets = stream.required_labels()
    _, answers = Online.start(stream[:1], voting_design(), np.unique(targets).tolist()).learn(stream)
    wrong = answers != targets
    rows = [
        (1000 * count, COURSE_LOG.get(count, np.nan), wrong[1000 * (count - 1) : 1000 * count].mean())
        for count in range(1, len(stream) // 1000 + 1)
    ]
    return pd.DataFrame(rows, columns=["images", "log", "ours"], dtype=float).astype({"images": int})

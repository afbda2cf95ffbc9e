"""The volley analyzer: what the set of lines that spiked says about the label."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..parallel import kernel
from .volleys import Volleys, check_volleys

if TYPE_CHECKING:
    import pandas as pd

Array = np.ndarray


class Measures(NamedTuple):
    """``accuracy`` builds its table from the labels that it scores, so it flatters: tune on the held-out one."""

    accuracy: float
    single_accuracy: float
    coverage: float
    heldout_accuracy: float


@dataclass(frozen=True, eq=False)
class Table:
    """One row for each pattern that occurred.

    ``patterns`` is (rows, lines) of bools, ``counts`` is (rows, classes), and ``rows`` gives each volley's row.
    """

    patterns: Array
    counts: Array
    rows: Array
    classes: Array
    accuracy: float
    single_accuracy: float
    coverage: float
    heldout_accuracy: float

    def __repr__(self) -> str:
        return (
            f"{len(self.counts)} patterns: accuracy {self.accuracy:.3f} (self-scored), held out "
            f"{self.heldout_accuracy:.3f}; single-spike {self.single_accuracy:.3f} at coverage {self.coverage:.3f}"
        )

    @cached_property
    def names(self) -> list[str]:
        """Each pattern as the slides print it, with line 0 on the right."""
        return [row.tobytes().decode() for row in self.patterns[:, ::-1].astype(np.uint8) + ord("0")]

    def members(self, row: int) -> Array:
        """The indices of the volleys behind a row."""
        return np.flatnonzero(self.rows == row)

    def to_frame(self) -> "pd.DataFrame":
        """The slides' table, most frequent pattern first: a count for each class, then a summary."""
        import pandas as pd

        index = pd.Index(self.names, name="pattern")
        summary = {
            "spikes": self.patterns.sum(axis=1),
            "total": self.counts.sum(axis=1),
            "maximum": self.counts.max(axis=1),
            "prediction": self.classes[self.counts.argmax(axis=1)],
        }
        return pd.concat(
            [pd.DataFrame(self.counts, index, self.classes), pd.DataFrame(summary, index)], axis=1
        )


def index_labels(labels: Any, count: int) -> tuple[Array, Array]:
    """The sorted classes, and each label's index among them."""
    if np.shape(labels) != (count,) or not count:
        raise InputError(
            f"There are {count} volleys and {np.size(labels)} labels, but each must have one label."
        )
    return np.unique(labels, return_inverse=True)


def analyze(volleys: Volleys, labels: Any) -> Table:
    """Count labels for each pattern of spikes. Inhibit first: without that, most patterns are the same."""
    classes, targets = index_labels(labels, len(check_volleys(volleys)))
    spiked = np.zeros((len(volleys), -(-volleys.width // 64) * 64), bool)
    spiked[volleys.owners, volleys.lines] = True
    words = np.packbits(spiked, axis=1, bitorder="little").view(np.int64)
    rows, firsts = group(words)
    measures = measure(words, bins(targets), np.ones(len(rows), np.int32), len(classes))
    counts = np.bincount(rows * len(classes) + targets, minlength=len(firsts) * len(classes))
    counts = counts.reshape(len(firsts), -1)
    order = np.argsort(-counts.sum(axis=1), kind="stable")
    return Table(
        spiked[firsts[order], : volleys.width], counts[order], order.argsort()[rows], classes, *measures
    )


def bins(targets: Array) -> Array:
    """Each example's class and half, even-numbered or odd, as one number."""
    return (2 * targets + np.arange(len(targets)) % 2).astype(np.int32)


@kernel
def group(words: Array) -> tuple[Array, Array]:
    """Number the distinct rows of ``words``. Gives each row's number, and each number's first row."""
    size = 16
    while size < 2 * len(words):
        size *= 2
    slots = np.zeros(size, np.int32)
    numbers, firsts, found = np.empty(len(words), np.int64), np.empty(len(words), np.int64), 0
    for row in range(len(words)):
        mixed = 0
        for word in range(words.shape[1]):
            mixed = (mixed ^ words[row, word]) * -0x61C8864680B583EB
            mixed ^= mixed >> 32
        slot = (mixed * -0x61C8864680B583EB >> 32) & (size - 1)
        while slots[slot]:
            other, differs = firsts[slots[slot] - 1], 0
            for word in range(words.shape[1]):
                differs |= words[row, word] ^ words[other, word]
            if not differs:
                break
            slot = (slot + 1) & (size - 1)
        if not slots[slot]:
            firsts[found], slots[slot], found = row, found + 1, found + 1
        numbers[row] = slots[slot] - 1
    return numbers, firsts[:found]


def measure(words: Array, bins: Array, repeats: Array, classes: int) -> Measures:
    """The four measures, from patterns as bits. Row i stands for ``repeats[i]`` examples of ``bins[i]``."""
    # Numba builds a named tuple through Python, and crashes if an interrupt arrives just then.
    return Measures(*_measure(words, bins, repeats, classes))


@kernel
def _measure(words: Array, bins: Array, repeats: Array, classes: int) -> tuple[float, float, float, float]:
    numbers, firsts = group(words)
    counts = np.zeros((len(firsts) + 1, 2 * classes), np.int32)
    for row in range(len(numbers)):
        counts[numbers[row], bins[row]] += repeats[row]
    for row in range(len(firsts)):
        for place in range(2 * classes):
            counts[-1, place] += counts[row, place]
    usual_even, usual_odd = _most(counts, -1, 0), _most(counts, -1, 1)
    total = right = singles = singles_right = heldout = 0
    for row in range(len(firsts)):
        size = best = spikes = 0
        for label in range(classes):
            both = counts[row, 2 * label] + counts[row, 2 * label + 1]
            size, best = size + both, max(best, both)
        for place in range(words.shape[1]):
            word = words[firsts[row], place]
            spikes += (word != 0) + (word & (word - 1) != 0)  # Only none, one or more matters.
        total, right = total + size, right + best
        singles, singles_right = singles + size * (spikes == 1), singles_right + best * (spikes == 1)
        even, odd = _most(counts, row, 0), _most(counts, row, 1)
        heldout += counts[row, 2 * (even if counts[row, 2 * even] else usual_even) + 1]
        heldout += counts[row, 2 * (odd if counts[row, 2 * odd + 1] else usual_odd)]
    return right / total, singles_right / singles if singles else np.nan, singles / total, heldout / total


@kernel(forceinline=True)
def _most(counts: Array, row: int, half: int) -> int:
    """The lowest of one half's most frequent labels."""
    best, most = 0, 0
    for label in range(counts.shape[1] // 2):
        count = counts[row, 2 * label + half]
        best, most = (label, count) if count > most else (best, most)
    return best

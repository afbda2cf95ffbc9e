"""The volley analyzer: what the set of lines that spiked says about the label."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..parallel import kernel
from ..simd import count_ones
from .volleys import Volleys, check_volleys

if TYPE_CHECKING:
    import pandas as pd

Array = np.ndarray


class Measures(NamedTuple):
    """What a volley table scores, each as a share.

    accuracy: of all examples, self-scored. The slides' table is built from the labels that it scores, so it flatters.
    single_accuracy: the same, of the examples with exactly one spike; NaN if there are none.
    coverage: the examples with exactly one spike.
    heldout_accuracy: of all examples, when the table of each random half predicts the other half.
    answered_accuracy: held out in the same way, of the examples with exactly one spike; NaN if there are none.

    >>> vl.FieldStudy.split(vl.datasets.load("digits")[0]).run().at(3, 3)
    Measures(accuracy=0..., single_accuracy=0..., coverage=0..., heldout_accuracy=0..., answered_accuracy=0...)
    """

    accuracy: float
    single_accuracy: float
    coverage: float
    heldout_accuracy: float
    answered_accuracy: float


@dataclass(frozen=True, eq=False)
class Table:
    """What ``analyze`` found: one row for each pattern that occurred, the most frequent first.

    ``patterns`` is (rows, lines) of bools, ``counts`` is (rows, ``classes``), and ``rows`` gives each volley's row.
    ``accuracy``, ``single_accuracy``, ``coverage``, ``heldout_accuracy`` and ``answered_accuracy`` are as in
    ``Measures``.

    >>> vl.analyze(vl.Volleys.from_times([[0, None], [0, None], [0, 0]]), ["a", "b", "b"]).counts
    array([[1, 1],
           [0, 1]])
    """

    patterns: Array
    counts: Array
    rows: Array
    classes: Array
    accuracy: float
    single_accuracy: float
    coverage: float
    heldout_accuracy: float
    answered_accuracy: float

    def __repr__(self) -> str:
        return (
            f"{len(self.counts)} patterns. Held out: accuracy {self.heldout_accuracy:.3f}, and of single spikes "
            f"{self.answered_accuracy:.3f} at coverage {self.coverage:.3f}. "
            f"Self-scored: {self.accuracy:.3f} and {self.single_accuracy:.3f}"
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
    """Count the ``labels`` (N,) for each pattern of lines that spiked in the N ``volleys``.

    Inhibit first: without that, most patterns are the same. The examples' order changes no measure.

    >>> table = vl.analyze(vl.Volleys.from_times([[0, None], [None, 0]] * 20), ["left", "right"] * 20)
    >>> table.heldout_accuracy, table.coverage
    (1.0, 1.0)
    """
    classes, targets = index_labels(labels, len(check_volleys(volleys)))
    spiked = np.zeros((len(volleys), -(-volleys.width // 64) * 64), bool)
    spiked[volleys.owners, volleys.lines] = True
    words = np.packbits(spiked, axis=1, bitorder="little").view(np.int64)
    rows, firsts = group(words)
    measures = measure(words, targets.astype(np.int32), np.ones(len(rows), np.int32), len(classes))
    cells = np.bincount(rows * len(classes) + targets, minlength=len(firsts) * len(classes))
    counts = cells.reshape(len(firsts), -1)
    order = np.argsort(-counts.sum(axis=1), kind="stable")
    return Table(
        spiked[firsts[order], : volleys.width], counts[order], order.argsort()[rows], classes, *measures
    )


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


def measure(words: Array, targets: Array, repeats: Array, classes: int) -> Measures:
    """The measures of patterns given as bits. Row i stands for ``repeats[i]`` examples of class ``targets[i]``."""
    # Numba builds a named tuple through Python, and crashes if an interrupt arrives just then.
    return Measures(*_measure(words, targets, repeats, classes))


@kernel(forceinline=True)
def _mix(number: int) -> Any:
    """SplitMix64's scrambling of a number."""
    mixed = np.uint64(number) + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64(mixed ^ mixed >> np.uint64(31))


@kernel(forceinline=True)
def in_first_half(pattern: Array, target: int, count: int) -> int:
    """How many of the ``count`` examples with this pattern and class are in the first half.

    A fair coin is tossed for each. The tosses are seeded by the pattern and the class, never by an example's place.
    """
    seed, heads = _mix(target), 0
    for word in pattern:
        seed = _mix(seed ^ word)
    for done in range(0, count, 64):
        heads += count_ones(np.uint64(_mix(seed + done)) >> np.uint64(max(0, 64 - count + done)))
    return heads


@kernel
def _measure(words: Array, targets: Array, repeats: Array, classes: int) -> tuple[float, ...]:
    numbers, firsts = group(words)
    halves = np.zeros((len(firsts) + 1, 2, classes), np.int32)  # The last row sums the others.
    for row in range(len(numbers)):
        halves[numbers[row], 1, targets[row]] += repeats[row]
    for row in range(len(firsts)):
        for target in range(classes):
            count = halves[row, 1, target]
            if count:
                heads = in_first_half(words[firsts[row]], target, count)
                halves[row, 0, target], halves[row, 1, target] = heads, count - heads
                halves[-1, 0, target] += heads
                halves[-1, 1, target] += count - heads
    commonest = _most(halves, len(firsts), 0, 0), _most(halves, len(firsts), 1, 0)
    total = right = heldout = singles = singles_right = singles_heldout = 0
    for row in range(len(firsts)):
        size = best = spikes = predicted = 0
        for target in range(classes):
            both = halves[row, 0, target] + halves[row, 1, target]
            size, best = size + both, max(best, both)
        for half in range(2):
            predicted += halves[row, 1 - half, _most(halves, row, half, commonest[half])]
        for place in range(words.shape[1]):
            spikes += count_ones(words[firsts[row], place])
        total, right, heldout = total + size, right + best, heldout + predicted
        if spikes == 1:
            singles, singles_right = singles + size, singles_right + best
            singles_heldout += predicted
    # Without single spikes, 0 / 0 gives NaN.
    return right / total, singles_right / singles, singles / total, heldout / total, singles_heldout / singles


@kernel(forceinline=True)
def _most(halves: Array, row: int, half: int, otherwise: int) -> int:
    """The lowest of the most frequent classes in one half of a row, or ``otherwise`` if that half is empty."""
    best, most = otherwise, 0
    for target in range(halves.shape[2]):
        count = halves[row, half, target]
        best, most = (target, count) if count > most else (best, most)
    return best

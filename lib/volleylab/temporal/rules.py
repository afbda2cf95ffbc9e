"""What a learning rule is, and how examples are fed to it. No rule passes anything back through a layer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np

from ..errors import InputError
from ..parallel import chunks, each
from ..params import Frozen, Param, Settings, require
from .chain import Examples
from .column import Column
from .settings import Training
from .volleys import Volleys, check_volleys, gather

if TYPE_CHECKING:
    from .units import Excite

SAMPLED_FIELDS = 32  # A shared column learns from this many fields of each example.
BATCH_LINES = 1_000_000
BLOCK = 32  # Batches that are prepared together, and share one rate.
KEPT_SPIKES = 40_000_000  # 320 MB of a column's inputs may be kept between epochs.


@dataclass(frozen=True, eq=False)
class Batch(Frozen):
    """What a rule learns from: N normalised ``volleys``, their class indices ``targets`` (N,), and the ``rate``.

    The columns of a bank take the volleys in turn. In a network the rate falls from ``Training.rate`` to zero.
    In a stream it is constant, and ``keep`` is the share of its running sums that a rule should keep.

    >>> vl.temporal.Batch(vl.Volleys.from_times([[0, 3], [2, 0]]), [1, 0], rate=0.1).targets
    array([1, 0], dtype=int32)
    """

    volleys: Volleys
    targets: np.ndarray
    rate: float = 0.0
    keep: float | None = None

    def __post_init__(self) -> None:
        targets = np.asarray(self.targets)
        whole = targets.dtype.kind in "iu" and ((targets >= 0) & (targets < 2**31)).all()
        if targets.shape != (len(check_volleys(self.volleys)),) or not whole:
            raise InputError(f"A batch of {len(self.volleys)} volleys needs as many class indices, from 0.")
        object.__setattr__(self, "targets", targets.astype(np.int32))
        object.__setattr__(self, "rate", Param(0.0, "", float, low=0).check("rate", self.rate))
        object.__setattr__(self, "keep", Param(None, "", float, low=0, high=1).check("keep", self.keep))
        super().__post_init__()


@dataclass(frozen=True, eq=False)
class Setup:
    """What a rule starts from: the ``unit``, the design's ``training``, a ``sample`` batch, and an ``rng``.

    There are ``columns`` columns, each with ``unit.neurons`` neurons for each of ``classes`` classes. An
    unsupervised rule has one class. Neuron n belongs to class ``n // unit.neurons``. To go on from
    earlier learning, there is also its ``column`` and, if the same rule made that, the learner's ``memory``.

    >>> sample = vl.temporal.Batch(vl.Volleys.from_times([0, 3]), [0])
    >>> setup = vl.temporal.Setup(vl.temporal.Excite(), 1, 3, vl.temporal.Training(), sample, np.random.default_rng(0))
    >>> setup.first_column().weights.shape
    (3, 2)
    """

    unit: "Excite"
    columns: int
    classes: int
    training: Training
    sample: Batch
    rng: np.random.Generator
    column: Column | None = None
    memory: tuple[np.ndarray, ...] = ()

    def __post_init__(self) -> None:
        if self.column and self.column.weights.shape != self.shape:
            raise InputError(
                f"The column has weights {self.column.weights.shape}, but must have {self.shape}."
            )

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the weights: (neurons, lines), or (columns, neurons, lines) for a bank."""
        shape = self.classes * self.unit.neurons, self.sample.volleys.width
        return shape if self.columns == 1 else (self.columns, *shape)

    def checked_targets(self, batch: Batch) -> np.ndarray:
        """A batch's targets, unless one is beyond the classes."""
        require("batch", batch, Batch, "a Batch")
        if batch.targets.max(initial=0) >= self.classes:
            raise InputError(f"A target is {batch.targets.max()}, but there are {self.classes} classes.")
        return batch.targets

    def first_column(self) -> Column:
        """The weights so far, or else half of ``w_max``, and the threshold that the unit asks for."""
        if self.column:
            return self.column.with_reach(self.sample.volleys, self.unit.reach)
        # Neurons of one class must differ a little, or the first would take all of its volleys.
        noise = self.rng.uniform(-0.01, 0.01, self.shape) * (self.unit.neurons > 1)
        column = Column(self.unit.neuron.w_max * (0.5 + noise), self.unit.neuron)
        return column.with_reach(self.sample.volleys, self.unit.reach)


class Learner(Protocol):
    """A rule at work. For ``Online``, all that it keeps beside the column is in a tuple of arrays, ``memory``."""

    def learn(self, batch: Batch) -> int | None:
        """Learn from a batch. It may give the number of volleys that it answered rightly beforehand."""

    @property
    def column(self) -> Column:
        """The column as it is now."""


# The batches of one block, each still to be prepared, and the share of training that is done after them.
Block = tuple[list[Callable[[], Batch]], float]


@dataclass(frozen=True)
class Rule(Settings):
    """Base of the learning rules. Give an instance to ``Excite(rule=...)``.

    Most rules need only ``update``. One that keeps state overrides ``start``, and one that must see all the
    examples at once overrides ``train``. Fields declared with ``vl.param`` are checked, and can be tuned.

    >>> class Hebb(vl.temporal.Rule):
    ...     def update(self, column, batch):
    ...         spiked, weights = np.isfinite(batch.volleys.times), column.weights.copy()
    ...         np.add.at(weights, batch.targets, batch.rate * np.where(spiked, 1, -1))
    ...         return weights
    >>> train, test = vl.datasets.load("digits")
    >>> vl.temporal.fit(train, vl.temporal.Design([vl.temporal.Excite(rule=Hebb())])).score(test) > 0.7
    True
    """

    supervised: ClassVar[bool] = True  # Whether each class has neurons of its own.
    batch_size: ClassVar[int] = 32  # The most examples in a batch.
    # Those of the Excite's and the Training's settings for rules that this one obeys. Others are refused.
    reads: ClassVar[tuple[str, ...]] = tuple(Training.params())

    def update(self, column: Column, batch: Batch) -> Any:
        """The new weights, which are then clipped to 0 and ``w_max``; or a whole new ``Column``."""
        raise InputError(f"The rule {type(self).__name__} needs a method update(column, batch).")

    def start(self, setup: Setup) -> Learner:
        """An object with ``learn(batch)`` and ``column``."""
        return _Updating(self, setup.first_column())

    def train(self, unit: "Excite", examples: Examples) -> Iterator[tuple[float, Column, float | None]]:
        """The share done, the column and any accuracy, after each block of batches.

        One thread learns from a block while the others run the lower layers on the next.
        """
        feed = Feed(unit, examples)
        sample = feed.batch(examples.rng.permutation(len(examples))[: min(32, feed.most_examples)])
        classes = examples.classes if self.supervised else 1
        learner = self.start(Setup(unit, feed.columns, classes, examples.training, sample, examples.rng))
        ready: list[Batch] = []
        done = 0.0
        for jobs, share in chain(self.blocks(feed), [([], 1.0)]):
            work: list[Any] = [partial(_learn, learner, ready), *jobs]
            results = each(lambda job: job(), work)
            if ready:
                yield done, learner.column, results[0]
            ready, done = results[1:], share

    def blocks(self, feed: "Feed") -> Iterator[Block]:
        """The schedule: ``Training.epochs`` passes over the examples, at a falling rate."""
        examples, training, rng = feed.examples, feed.examples.training, feed.examples.rng
        size = min(self.batch_size, examples.chain.chunk, feed.most_examples)
        order, parts = rng.permutation(len(examples)), chunks(len(examples), size)
        kept: dict[int, Batch] = {}

        def prepare(part: int, left: float, seed: int) -> Batch:
            # Distortion fades with the rate, so that training ends on examples like those it will meet.
            distortion = training.distortion * min(1, 4 * left)
            batch = kept.get(part) or feed.batch(order[parts[part]], distortion, seed)
            # Undistorted examples give the same spikes in every epoch.
            if training.epochs > 1 and not distortion and len(kept) * len(batch.volleys.lines) < KEPT_SPIKES:
                kept[part] = batch
            return Batch(batch.volleys, batch.targets, training.rate * left)

        seen, total = 0, training.epochs * len(examples)
        for _ in range(training.epochs):
            turns = rng.permutation(len(parts)).tolist()
            for some in chunks(len(parts), BLOCK):
                jobs: list[Any] = [
                    partial(prepare, part, 1 - seen / total, int(rng.integers(2**32))) for part in turns[some]
                ]
                seen += sum(len(order[parts[part]]) for part in turns[some])
                yield jobs, seen / total

    def samples_fields(self, unit: "Excite") -> bool:
        """Whether a shared column may learn from a few of each example's fields."""
        return True

    def stand_in(self) -> "SavedRule":
        """What a model file holds in place of a rule that is not the library's."""
        return SavedRule(repr(self), self.supervised)


@dataclass(frozen=True)
class SavedRule(Rule):
    """Stands for a user's rule in a loaded network, which needs no rule in order to answer.

    ``description`` is how the rule printed, and ``by_class`` says whether it was supervised.

    >>> vl.temporal.SavedRule("Hebb(decay=0.1)", True).description
    'Hebb(decay=0.1)'
    """

    description: str
    by_class: bool
    reads = ("gain", "silent", *Rule.reads)

    @property
    def supervised(self) -> bool:  # type: ignore[override]
        return self.by_class

    def start(self, setup: Setup) -> Learner:
        raise InputError(
            f"The rule {self.description} was not saved with the network. To train again, put it in the design."
        )


class Feed:
    """Makes batches for one unit: each example's volleys, merged within each of the unit's fields."""

    def __init__(self, unit: "Excite", examples: Examples) -> None:
        self.unit, self.examples, self.fields = unit, examples, unit.fields(examples.shape[:2])
        count, cells = self.fields.cells.shape
        self.columns = 1 if unit.shared else count
        sampled = unit.shared and unit.learning.samples_fields(unit)
        self.volleys = min(count, SAMPLED_FIELDS) if sampled else count
        self.lines = self.volleys * cells * examples.shape[2]  # Like `volleys`, for each example.
        self.most_examples = max(1, BATCH_LINES // self.lines)

    def batch(self, chosen: np.ndarray, distortion: float = 0, seed: int = 0) -> Batch:
        fields = self.fields.sample(self.volleys, np.random.default_rng(seed))
        chunk = self.examples.chain.chunk

        def merged(part: slice) -> Volleys:
            volleys = self.examples.volleys(chosen[part], distortion, seed + part.start)
            return gather(volleys, fields, self.unit.neuron.t_max)

        volleys = Volleys.stack(each(merged, chunks(len(chosen), chunk)))
        return Batch(volleys, self.examples.targets[chosen].repeat(self.volleys))


class _Updating:
    """The learner of a rule that keeps nothing but the column."""

    memory = ()

    def __init__(self, rule: Rule, column: Column) -> None:
        self.rule, self.column = rule, column

    def learn(self, batch: Batch) -> None:
        old, new = self.column, self.rule.update(self.column, batch)
        shape = new.weights.shape if isinstance(new, Column) else np.shape(new)
        if shape != old.weights.shape:
            raise InputError(
                f"The rule gave weights of shape {shape}, but the column's are {old.weights.shape}."
            )
        self.column = (
            new if isinstance(new, Column) else old.replace(weights=np.clip(new, 0, old.neuron.w_max))
        )


def _learn(learner: Learner, batches: list[Batch]) -> float | None:
    """Learn from each batch in turn, and give the accuracy on them if the learner counts it."""
    right: list[Any] = [learner.learn(batch) for batch in batches]
    if not right or None in right:
        return None
    return sum(right) / sum(len(batch.volleys) for batch in batches)

"""Training a design unit by unit, from the coding upwards; and training one layer on a stream."""

import dataclasses
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..datasets import Dataset, Schema
from ..datasets.distort import distort
from ..errors import InputError
from ..params import Param, require
from . import presets
from .answers import by_class
from .chain import Chain, Examples, Progress, name_of
from .coding import SpikeTimes, values_for
from .column import Column
from .design import Design, learns
from .network import Network
from .rules import Batch, Setup
from .settings import Coding, Training
from .units import Excite
from .volleys import Volleys, assemble, check_volleys, room

SEED = Param(0, "", int, low=0)


@dataclass(frozen=True)
class Step:
    """A moment of training. It never changes.

    ``phase`` says what is learning, and is "done" on the last step. ``progress`` runs from 0 to 1.
    ``training_accuracy`` is the rule's recent score on its own examples, or None if it keeps none.

    >>> *_, last = vl.temporal.train(vl.datasets.load("digits")[0], epochs=1)
    >>> last.phase, last.progress, last.network.synapses > 0
    ('done', 1.0, True)
    """

    phase: str
    progress: float
    training_accuracy: float | None
    _build: Callable[[], Network] | None = field(repr=False)

    @cached_property
    def network(self) -> Network | None:
        """The network as it was at this step, or None until the last unit that learns has begun."""
        return self._build() if self._build else None


def train(
    data: Dataset, preset: str | Design = "quick", epochs: int | None = None, seed: int = 0
) -> Iterator[Step]:
    """Train on ``data``, yielding a ``Step`` several times a second. The last has the finished network.

    ``preset`` is a preset's name or a ``Design``. ``epochs`` replaces its own, and ``seed`` decides all that is random.

    >>> steps = list(vl.temporal.train(vl.datasets.load("digits")[0], epochs=1))
    >>> steps[0].phase, steps[-2].phase
    ('layer 1, winner rule', 'layer 2, reward rule')
    """
    schema = Schema.learn(data)
    design = preset if isinstance(preset, Design) else presets.preset(preset, data)
    if epochs is not None:
        design = design.replace(training=design.training.replace(epochs=epochs))
    examples = examples_of(data, schema, design, seed)
    _rehearse(design, examples)
    build, accuracy = partial(Network, schema, design, examples.chain.coding), None
    units = design.units
    for phase, progress, accuracy, units in train_units(design.units, examples):
        complete = len(units) == len(design.units)
        yield Step(phase, progress, accuracy, partial(build, units) if complete else None)
    yield Step("done", 1.0, accuracy, partial(build, units))


def fit(data: Dataset, preset: str | Design = "quick", epochs: int | None = None, seed: int = 0) -> Network:
    """``train`` to the end, with the same ``data``, ``preset``, ``epochs`` and ``seed``, and give the network.

    >>> train, test = vl.datasets.load("digits")
    >>> vl.temporal.fit(train, "quick", epochs=2).score(test) > 0.9
    True
    """
    network = deque(train(data, preset, epochs, seed), maxlen=1)[0].network
    assert network
    return network


def train_units(units: Sequence[Any], examples: Examples) -> Iterator[tuple[str, float, float | None, tuple]]:
    """Each step's phase, progress and accuracy, and the units that can be run by then."""
    learners = [number for number, unit in enumerate(units) if learns(unit)]
    costs = np.array([_cost(units[number], examples.training) for number in learners])
    ready = list(units)
    for layer, (number, end) in enumerate(zip(learners, [*learners[1:], len(units)], strict=False)):
        unit = units[number]
        below = dataclasses.replace(examples.chain, units=tuple(ready[:number]))
        given = dataclasses.replace(examples, chain=below)
        steps = unit.train(given) if hasattr(unit, "train") else [Progress(1, copy(unit).fit(given))]
        for share, ready[number], accuracy in steps:
            if not callable(ready[number]):
                raise InputError(
                    f"Unit {number}: training {name_of(unit)} must give a unit that can be called."
                )
            progress = (costs[:layer].sum() + share * costs[layer]) / costs.sum()
            yield f"layer {layer + 1}, {_method(unit)}", float(progress), accuracy, tuple(ready[:end])


def learn(
    unit: Excite,
    batches: Iterable[Any],
    classes: Sequence[Any] = (),
    seed: int = 0,
    fields: int = 1,
    training: Training | None = None,
    forget: float | None = None,
    start: Column | None = None,
) -> Iterator[Column]:
    """Train a ``unit``'s column on a stream of ``batches``, giving it after each. ``seed`` decides what is random.

    For an unsupervised rule a batch is volleys. For a supervised one it is (volleys, labels), and ``classes`` lists
    the labels. With several ``fields``, local columns take the volleys in turn. ``training`` gives a rule its
    margin and its rate, which stays constant. ``forget`` is the share of a mean that fades with each volley,
    and ``start`` a column to go on from. ``Online`` trains a whole network in this way.

    >>> volleys = vl.Volleys.from_values([[8, 0], [0, 8]] * 5)
    >>> *_, column = vl.temporal.learn(vl.temporal.Excite(rule="winner", neurons=2), [volleys, volleys])
    >>> sorted(column.weights.tolist())
    [[0.0, 8.0], [8.0, 0.0]]
    """
    require("unit", unit, Excite, "an Excite")
    require("training", training, Training | None, "a temporal.Training")
    rule, training, rng = (
        unit.learning,
        training or Training(),
        np.random.default_rng(SEED.check("seed", seed)),
    )
    if rule.supervised != bool(len(classes)):
        raise InputError("A supervised rule, such as 'mean', needs a list of classes; 'winner' takes none.")
    Param(1, "", int, low=1, high=10**6).check("fields", fields)
    Param(None, "", float, low=0, high=1).check("forget", forget)
    require("start", start, Column | None, "a Column")
    learner = None
    for given in batches:
        volleys, targets = _labelled(given, classes) if rule.supervised else (given, None)
        volleys = check_volleys(volleys, "A batch").normalised(unit.neuron)
        keep = None if forget is None else (1 - forget) ** (len(volleys) / fields)
        batch = Batch(
            volleys, np.zeros(len(volleys), int) if targets is None else targets, training.rate, keep
        )
        learner = learner or rule.start(
            Setup(unit, fields, max(1, len(classes)), training, batch, rng, start)
        )
        learner.learn(batch)
        yield learner.column


def _labelled(batch: Any, classes: Sequence[Any]) -> tuple[Volleys, np.ndarray]:
    """A batch's volleys, and each label's index among the classes."""
    if not isinstance(batch, tuple | list) or len(batch) != 2:
        raise InputError("For a supervised rule, each batch must be a pair of volleys and labels.")
    numbers = {label: number for number, label in enumerate(classes)}
    distinct, inverse = np.unique(batch[1], return_inverse=True)
    if not numbers.keys() >= set(distinct.tolist()):
        raise InputError(f"Each label must be one of {list(classes)}.")
    return batch[0], np.array([numbers[label] for label in distinct.tolist()], int)[inverse]


def examples_of(data: Dataset, schema: Schema, design: Design, seed: int) -> Examples:
    """The examples as they leave the coding, which is fitted here."""
    coding = SpikeTimes() if schema.kind == "spikes" and design.coding == Coding() else design.coding
    values = values_for(coding, schema, data)
    coding = copy(coding).fit(values) if hasattr(coding, "fit") else coding
    distorting = getattr(coding, "distort", distort if schema.kind == "image" else None)
    if design.training.distortion and not distorting:
        raise InputError(
            "training.distortion would do nothing: it needs images, or a coding that can distort."
        )
    chain, rng = Chain(values[:1], coding, design.t_max), np.random.default_rng(SEED.check("seed", seed))
    return Examples(
        chain, values, schema.targets(data), len(schema.classes), design.training, rng, distorting
    )


def _rehearse(design: Design, examples: Examples) -> None:
    """Refuse units that do not fit together before any has trained, by passing silence in place of each layer."""

    def silence(unit: Excite, volleys: Volleys) -> Volleys:
        rows, columns, lines = unit.output_shape(volleys.shape, examples.classes)
        return assemble(room(rows * columns, 0, lines), (rows, columns))

    units = [partial(silence, unit) if isinstance(unit, Excite) else unit for unit in design.units]
    if not any(map(learns, units)):  # Nothing is known of another kind of learner until it has trained.
        with np.errstate(all="ignore"):
            output = dataclasses.replace(examples.chain, units=tuple(units)).run(examples.chain.example)
        by_class(output, examples.classes)


def _cost(unit: Any, training: Training) -> int:
    """Roughly how long a unit trains, beside one pass of a mean rule."""
    return 10 * training.epochs if isinstance(unit, Excite) and "epochs" in unit.learning.reads else 1


def _method(unit: Any) -> str:
    if not isinstance(unit, Excite):
        return name_of(unit)
    return f"{unit.rule if isinstance(unit.rule, str) else name_of(unit.rule)} rule"

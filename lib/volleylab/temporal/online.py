"""A whole network that learns from a stream: it answers each example, and then every layer learns from it."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..datasets import Dataset, Schema
from ..errors import InputError
from ..parallel import THREADS, chunks, each
from ..params import Settings, param, require
from . import presets
from .answers import answers, by_class
from .chain import Chain, Examples
from .coding import values_for
from .column import Column
from .design import Design, learns
from .network import Network
from .rules import SAMPLED_FIELDS, Batch, SavedRule, Setup
from .settings import WTA
from .training import examples_of, train_units
from .units import Excite, Layer
from .volleys import Volleys, gather

SETTLING = 512  # Examples that the thresholds and the scale follow.
YOUTH = 16  # A round is no longer than this part of the stream so far.
LONGEST_ROUND = 1024


@dataclass(frozen=True, eq=False, repr=False)
class Online(Settings):
    """A ``network`` that is learning from a stream, and has ``seen`` so many examples. Make one with ``start``.

    It never changes: ``learn`` gives the next. ``vl.save`` writes all of it, so it goes on exactly where it stopped.
    The layers change at the end of each round, which is one example at first and grows to ``period``. A round has
    ``waited`` examples so far, whose volleys are ``waiting`` at each layer; ``memories`` is what each rule keeps.
    The thresholds follow the first ``settling`` examples, and so does the scale, from the ``firsts`` that are kept
    until then. ``Online(network)`` goes on from a trained network.

    >>> train, test = vl.datasets.load("digits")
    >>> learner = vl.temporal.Online.start(train[:1], classes=range(10))
    >>> learner, answers = learner.learn(train)
    >>> bool(np.mean(answers[-500:] == train.labels[-500:]) > 0.9), learner.network.score(test) > 0.9
    (True, True)
    """

    network: Network
    forget: float = param(
        1e-4,
        "share of a rule's running means that fades with each example",
        low=0,
        high=1,
    )
    period: int = param(
        64,
        "most examples between two changes of the weights; 1 changes them after each",
        low=1,
        high=LONGEST_ROUND,
    )
    seed: int = param(0, "seed of all that is random", low=0)
    seen: int = 0
    waited: int = 0
    waiting: tuple[tuple[Batch, ...], ...] = ()
    memories: tuple[tuple[np.ndarray, ...] | None, ...] = ()
    settling: int = 0
    firsts: np.ndarray | None = None

    __eq__, __hash__ = object.__eq__, object.__hash__  # The base's would call any two equal.

    def __post_init__(self) -> None:
        super().__post_init__()
        require("network", self.network, Network, "a temporal Network")
        count = len(self.network.units)
        for name in "waiting", "memories":
            object.__setattr__(self, name, getattr(self, name) or ((),) * count)
        if not (len(self.waiting) == len(self.memories) == count and 0 <= self.waited <= self.seen):
            raise InputError("The learner's progress does not fit its network.")

    def __repr__(self) -> str:
        return f"Online learner after {self.seen:,} examples. {self.network}"

    @classmethod
    def start(
        cls,
        first: Dataset,
        design: Design | None = None,
        classes: Sequence[Any] | None = None,
        **settings: Any,
    ) -> "Online":
        """A learner that knows nothing, for data of the form of ``first``, which may be one example.

        The ``design``'s epochs and distortion play no part; by default it is ``online_design``. ``classes`` lists
        every label to come; by default, those of ``first``. ``settings`` are ``forget``, ``period`` and ``seed``.
        A unit that has only a ``fit`` is fitted to ``first``, and then stays as it is.
        """
        require("first", first, Dataset, "a Dataset")
        sample = _labelled(first, first.required_labels() if classes is None else list(classes))
        schema = Schema.learn(sample, literal=len(first) < SETTLING)
        design = online_design(sample) if design is None else design
        require("design", design, Design, "a Design")
        examples = examples_of(sample, schema, design, settings.get("seed", 0))
        chain = examples.chain
        for unit in design.units:
            ready = _untaught(unit, dataclasses.replace(examples, chain=chain))
            chain = dataclasses.replace(chain, units=(*chain.units, ready))
        network = Network(schema, design, chain.coding, chain.units)
        few = len(first) < SETTLING and schema.kind != "series"
        firsts = first.layout.view(first.images) if few else None
        memories = (None,) * len(design.units)
        return cls(network, memories=memories, settling=SETTLING, firsts=firsts).replace(**settings)

    def learn(self, data: Dataset) -> tuple["Online", np.ndarray]:
        """The learner after ``data``, and the class index, or -1, that it gave each example before learning it."""
        require("data", data, Dataset, "a Dataset with labels")
        targets = self.network.schema.targets(data)
        if (targets < 0).any():
            label, classes = data.required_labels()[targets.argmin()], list(self.network.schema.classes)
            raise InputError(f"A label is {label}, but the learner was started with the classes {classes}.")
        learner, given = self._rescaled(data), np.empty(len(data), int)
        values = values_for(learner.network.coding, learner.network.schema, data)
        while (done := learner.seen - self.seen) < len(data):
            part = slice(done, done + max(1, learner._round - learner.waited))
            learner, given[part] = learner._take(values[part], targets[part])
            if learner.waited >= learner._round:
                learner = learner._end_round()
        return learner, given

    def with_design(self, design: Design) -> "Online":
        """With the neurons, rules and rates of another ``design`` of the same sizes. The weights stay."""
        require("design", design, Design, "a Design")
        network, units, memories = self.network, list(self.network.units), list(self.memories)
        if list(map(type, design.units)) != list(map(type, network.design.units)):
            raise InputError(
                "The design must have the same kinds of unit as the learner's, in the same order."
            )
        for number, (old, new) in enumerate(zip(network.design.units, design.units, strict=True)):
            if isinstance(new, Excite):
                column = units[number].column
                threshold = (column if new.reach else new).neuron.threshold
                units[number] = Layer(new, column.replace(neuron=new.neuron.replace(threshold=threshold)))
                if type(old.learning) not in (type(new.learning), SavedRule) and memories[number]:
                    memories[number] = ()
            elif not learns(new):
                units[number] = new
            elif repr(new) != repr(old):
                raise InputError(f"Unit {number} has been fitted, and so its settings cannot change.")
        changed = network.replace(design=design, units=units)
        sizes = [
            [unit.neurons for unit in each.units if isinstance(unit, Excite)]
            for each in (design, network.design)
        ]
        if changed.shapes != network.shapes or sizes[0] != sizes[1] or design.coding != network.design.coding:
            raise InputError("The design must have the same coding and sizes as the learner's.")
        return self.replace(network=changed, memories=tuple(memories))

    @property
    def _layers(self) -> list[int]:
        return [number for number, unit in enumerate(self.network.units) if isinstance(unit, Layer)]

    @property
    def _round(self) -> int:
        """The length of the round that is under way. It depends only on its place in the stream."""
        return min(self.period, 1 + (self.seen - self.waited) // YOUTH) if self._layers else LONGEST_ROUND

    def _rng(self, number: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.seen - self.waited, number])

    def _take(self, values: np.ndarray, targets: np.ndarray) -> tuple["Online", np.ndarray]:
        """Answer some of a round's examples, and keep what reaches each layer. A unit with ``learn`` learns at once."""
        network, units = self.network, list(self.network.units)

        def learning(number: int, volleys: Volleys) -> Volleys:
            units[number], output = units[number].learn(volleys, targets)
            return output

        def run(part: slice) -> tuple[np.ndarray, dict[int, Batch]]:
            stages = list(chain.stages(values[part], fuse=True))
            batches = {number: self._batch(number, stages[number], targets[part]) for number in self._layers}
            return answers(by_class(stages[-1], len(network.schema.classes)), network.window), batches

        eager = [number for number, unit in enumerate(units) if hasattr(unit, "learn")]
        steps = [partial(learning, number) if number in eager else unit for number, unit in enumerate(units)]
        chain = Chain(values[:1], network.coding, network.design.t_max, tuple(steps))
        results = each(run, chunks(len(values), len(values) if eager else -(-len(values) // THREADS)))
        waiting = list(self.waiting)
        for number in self._layers:
            waiting[number] += tuple(batches[number] for _, batches in results)
        learner = self.replace(
            network=network.replace(units=units) if eager else network,
            seen=self.seen + len(values),
            waited=self.waited + len(values),
            waiting=tuple(waiting),
        )
        return learner, np.concatenate([given for given, _ in results])

    def _batch(self, number: int, volleys: Volleys, targets: np.ndarray) -> Batch:
        """What a layer's columns see. A shared column learns from a few fields, which change with each round."""
        unit = self.network.units[number].excite
        fields = unit.fields(volleys.grid)
        if unit.shared and unit.learning.samples_fields(unit):
            fields = fields.sample(SAMPLED_FIELDS, self._rng(number))
        return Batch(gather(volleys, fields, unit.neuron.t_max), targets.repeat(len(fields.cells)))

    def _end_round(self) -> "Online":
        units, memories = list(self.network.units), list(self.memories)
        for number, (layer, memory) in zip(self._layers, each(self._taught, self._layers), strict=True):
            units[number], memories[number] = layer, memory
        network = self.network.replace(units=units) if self._layers else self.network
        return self.replace(network=network, memories=tuple(memories), waited=0, waiting=())

    def _taught(self, number: int) -> tuple[Layer, tuple[np.ndarray, ...] | None]:
        """A layer and its rule's memory after the round. The memory is None until a spike has reached the layer."""
        layer, memory = self.network.units[number], self.memories[number]
        training, unit, rule = self.network.design.training, layer.excite, layer.excite.learning
        volleys = Volleys.stack([batch.volleys for batch in self.waiting[number]])
        if not len(volleys.lines):
            return layer, memory
        targets = np.concatenate([batch.targets for batch in self.waiting[number]])
        batch = Batch(volleys, targets, training.rate, (1 - self.forget) ** self.waited)
        column = None if memory is None else layer.column
        if column and self.seen > self.settling:
            unit = unit.replace(reach=0, neuron=column.neuron)
        classes = len(self.network.schema.classes) if rule.supervised else 1
        sizes = len(layer.column.bank), classes
        learner = rule.start(Setup(unit, *sizes, training, batch, self._rng(number), column, memory or ()))
        if not hasattr(learner, "memory"):
            raise InputError(
                f"To learn online, the learner of {type(rule).__name__} must go on from setup.column and "
                "setup.memory, and give its own state as a tuple of arrays, memory."
            )
        learner.learn(batch)
        return layer.replace(column=learner.column), tuple(learner.memory)

    def _rescaled(self, data: Dataset) -> "Online":
        """With the values' scale, and the coding, fitted to all examples so far, as long as they are few."""
        schema, examples = self.network.schema, data.layout.view(data.images)
        if self.firsts is None or examples.shape[1:] != self.firsts.shape[1:]:
            return self
        if schema.columns and data.columns:
            examples = examples[:, :, schema.places(data.columns)]
        firsts = np.concatenate([self.firsts, examples[: SETTLING - len(self.firsts)]])
        known = Dataset(firsts, layout=schema.layout._replace(channels_first=False))
        sample = _labelled(known, schema.classes)
        scale = Schema.learn(sample, literal=True)
        schema = dataclasses.replace(schema, low=scale.low, high=scale.high, contrast=scale.contrast)
        coding = examples_of(sample, scale, self.network.design, self.seed).chain.coding
        return self.replace(
            network=self.network.replace(schema=schema, coding=coding),
            firsts=firsts if len(firsts) < SETTLING else None,
        )


def online_design(data: Dataset) -> Design:
    """The design for one pass over a stream like ``data``: the preset "best", with the margin rule for reward.

    Images are coded byte by byte, since the first few would be too few to fit a coding to.
    Its inhibition is wider too, so that each example teaches more weights.

    >>> design = vl.temporal.online_design(vl.datasets.load("digits")[0])
    >>> design.units[0].rule, design.units[-1].rule
    ('winner', 'margin')
    """
    design = presets.for_bytes("best", data) if data.layout.kind == "image" else presets.preset("best", data)
    *hidden, last = design.units
    if getattr(last, "rule", None) != "reward":
        return design
    hidden = [WTA(0.5) if isinstance(unit, WTA) else unit for unit in hidden]
    return Design((*hidden, last.replace(rule="margin", reach=0.06)), design.coding)


def _labelled(data: Dataset, classes: Any) -> Dataset:
    """The examples, repeated if they are too few to show every class, with made-up labels if theirs do not."""
    classes = np.unique(Dataset(np.zeros((len(classes), 1)), classes, "classes", "table").required_labels())
    if data.labels is not None and np.array_equal(np.unique(data.labels), classes):
        return data
    sample = data[np.arange(max(len(data), len(classes))) % len(data)]
    sample.labels = np.resize(classes, len(sample))
    return sample


def _untaught(unit: Any, examples: Examples) -> Any:
    """A unit that can be run before anything is learned. A layer is silent until then."""
    if isinstance(unit, Excite):
        neurons = unit.output_shape(examples.shape, examples.classes)[2]
        count, cells = unit.fields(examples.shape[:2]).cells.shape
        bank = () if unit.shared or count == 1 else (count,)
        return Layer(unit, Column(np.zeros((*bank, neurons, cells * examples.shape[2])), unit.neuron))
    if hasattr(unit, "start"):
        return unit.start(examples.shape, examples.classes)
    if not learns(unit):
        return unit
    *_, last_step = train_units([unit], examples)
    return last_step[-1][0]

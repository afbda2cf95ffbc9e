"""Smith's online network (2020, arXiv 2011.13844): clocked columns that learn by STDP, and voters that name a class.

Time runs in steps of 1 ms from an example's first spike. The potential at step t is sum(clip(t - x + 1, 0, w)) over
the inputs' steps x. The first neuron to reach the threshold wins, a tie going to the higher potential.
The kernels give a column's neurons, or a voter's classes, a lane each.
"""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np

from ..errors import InputError
from ..parallel import THREADS, chunks, each, kernel
from ..params import Settings, param, require
from ..simd import LANES, aligned, bits, least, load, maximum, minimum, splat, store, where
from .chain import Examples
from .design import Design
from .fields import lay_out
from .kernels import NEVER, ZERO, Array, Source, index, trailing_zeros
from .stdp import STDP
from .units import MOST_SYNAPSES
from .volleys import Volleys, as_numbers, assemble, check_volleys, from_local, gather

TOP = 7  # The largest weight, and the largest count.
MIDDLE = TOP / 2
LATEST = 2  # Voters take any later spike to be at this step.
LAST_STEP = 1000.0  # A column waits no longer for an input.
LANE = np.arange(LANES, dtype=np.float32)


@dataclass(frozen=True)
class Cut(Settings):
    """A coding with a bright and a dark line for each pixel, one of which spikes at time 0.

    >>> vl.temporal.Cut()(np.array([[[[10], [40], [60]]]]), 24)
    <-, 0>
    <0, ->
    <0, ->
    """

    share: float = param(0.5, "a pixel is bright above this share of its image's brightest", low=0, high=1)

    def __call__(self, values: np.ndarray, t_max: float) -> Volleys:
        _, rows, columns, channels = values.shape
        dark = values <= (self.share * values.max(axis=(1, 2, 3), keepdims=True)).astype(values.dtype)
        lines = (dark + np.arange(0, 2 * channels, 2, dtype=np.int32)).ravel()
        source = np.arange(0, len(lines) + 1, channels), lines, np.zeros(len(lines), np.float32), 2 * channels
        return assemble(source, (rows, columns))


@dataclass(frozen=True, eq=False)
class _Plastic(Settings):
    """A unit that learns as it answers. Its ``weights`` are None until it has started."""

    weights: np.ndarray | None = field(default=None, kw_only=True, repr=False)

    __eq__, __hash__ = object.__eq__, object.__hash__  # The base's would call any two equal.

    def __post_init__(self) -> None:
        require("weights", self.weights, np.ndarray | None, "an array")
        if (
            self.weights is not None
            and not 0 <= self.weights.min(initial=0) <= self.weights.max(initial=0) <= TOP
        ):
            raise InputError(f"Each weight must be from 0 to {TOP}.")
        super().__post_init__()

    def _shape(self, shape: tuple[int, int, int], classes: int) -> tuple[int, ...]:
        raise NotImplementedError

    def _run(self, volleys: Volleys, lanes: np.ndarray, targets: np.ndarray | None) -> Volleys:
        raise NotImplementedError

    def start(self, shape: tuple[int, int, int], classes: int) -> Self:
        """With every weight in the middle, for input of this (rows, columns, lines) and so many classes."""
        sizes = self._shape(shape, classes)
        if (count := math.prod(sizes)) > MOST_SYNAPSES:
            raise InputError(
                f"{type(self).__name__} needs {count:,} weights, but the limit is {MOST_SYNAPSES:,}."
            )
        return self.replace(weights=np.full(sizes, MIDDLE, np.float32))

    def fit(self, examples: Examples) -> Self:
        """After one pass over the examples, in their order."""
        unit = self.start(examples.shape, examples.classes)
        for part in chunks(len(examples), 1024):
            unit, _ = unit.learn(examples.volleys(part), examples.targets[part])
        return unit

    def learn(self, volleys: Volleys, targets: Any) -> tuple[Self, Volleys]:
        """The unit after each example in turn, and the output that it gave to each before learning from it."""
        lanes, targets = self._lanes(volleys), as_numbers(targets, "targets")
        if targets.shape != volleys.clocks.shape:
            raise InputError(f"{len(volleys.clocks)} examples need as many class indices.")
        output = self._run(volleys, lanes, targets.astype(np.int64))
        return self.replace(weights=lanes[..., : self._started.shape[-1]]), output

    def __call__(self, volleys: Volleys) -> Volleys:
        return self._run(volleys, self._lanes(volleys), None)

    @property
    def synapses(self) -> int:
        return self._started.size

    @property
    def _started(self) -> np.ndarray:
        if self.weights is None:
            raise InputError(
                f"{type(self).__name__} has no weights yet. Train it in a Design, or call start."
            )
        return self.weights

    def _lanes(self, volleys: Volleys) -> np.ndarray:
        """A copy of the weights, with the last axis filled up to whole vectors."""
        *sizes, used = shape = self._started.shape
        if shape != (wanted := self._shape(check_volleys(volleys).shape, used)):
            raise InputError(f"{type(self).__name__} has weights {shape}, but this input needs {wanted}.")
        lanes = aligned(math.prod(sizes) * -(-used // LANES) * LANES, np.float32).reshape(*sizes, -1)
        lanes[..., :used] = self.weights
        return lanes


@dataclass(frozen=True, eq=False)
class Clocked(_Plastic):
    """A column of its own on every field, which learns by the ``rule`` STDP and lets out only its winner's spike.

    ``weights`` is (fields, lines, neurons), from 0 to 7.

    >>> unit = vl.temporal.Clocked(size=1, neurons=2, threshold=4).start((1, 1, 3), classes=2)
    >>> unit, output = unit.learn(vl.Volleys.from_times([0, 0, 5]), [0])
    >>> output, unit.weights[0, :, 0].tolist()
    (<1, ->, [3.75, 3.75, 3.375])
    """

    size: int = param(3, "side of a field", low=1, high=64)
    dilation: int = param(1, "step between the cells of a field", low=1, high=64)
    neurons: int = param(12, "neurons in a column", low=1, high=LANES)
    threshold: float = param(4.0, "potential at which a neuron fires", low=0.001, high=1e6)
    rule: STDP = field(default_factory=STDP)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("rule", self.rule, STDP, "an STDP")
        if self.rule.taught:
            raise InputError("A clocked column learns without labels, so its rule cannot be taught.")

    def _shape(self, shape: tuple[int, int, int], classes: int) -> tuple[int, ...]:
        count, cells = lay_out(shape[:2], self.size, 1, self.dilation).cells.shape
        return count, cells * shape[2], self.neurons

    def _changes(self) -> np.ndarray:
        """The rule as a table: (no winner or each, input early or late or silent, weight weak or strong, lane)."""
        winner, arrival, weight, lane = np.ix_(range(-1, LANES), [0, 2, np.inf], [0, TOP], range(LANES))
        changes = self.rule.change(weight, arrival, np.where(lane == winner, 1, np.inf), TOP)
        return (changes * (lane < self.neurons)).astype(np.float32)

    def work(self, volleys: Volleys) -> tuple[int, int, int]:
        """The spikes fired, the spikes inhibited and the synaptic events. The losers never get to fire."""
        heard = gather(volleys, lay_out(volleys.grid, self.size, 1, self.dilation), LAST_STEP)
        synapses = np.count_nonzero(self._started, axis=2)
        return len(self(volleys).lines), 0, int(synapses[heard.owners % len(synapses), heard.lines].sum())

    def _run(self, volleys: Volleys, lanes: np.ndarray, targets: np.ndarray | None) -> Volleys:
        fields = lay_out(volleys.grid, self.size, 1, self.dilation)
        places = (fields.cells[:, :, None] * volleys.width + np.arange(volleys.width)).reshape(len(lanes), -1)
        winners, steps = (
            np.empty((len(volleys.clocks), len(lanes)), kind) for kind in (np.int32, np.float32)
        )
        given = volleys.source, fields.among, places.astype(np.uint32), lanes, self.threshold
        work = partial(_compete, *given, targets is not None, self._changes(), winners, steps)
        each(lambda part: work(part.start, part.stop), chunks(len(lanes), -(-len(lanes) // THREADS)))
        starts = _pack(winners.ravel(), steps.ravel())
        return assemble((starts, winners.ravel(), steps.ravel(), self.neurons), fields.grid, volleys.clocks)


@dataclass(frozen=True, eq=False)
class Voters(_Plastic):
    """Two voters for each column below, which vote for the classes that its spike has lately gone with.

    ``weights`` is (columns, lines, steps, voters, classes): counters from 0 to 7. A voter votes for each class whose
    counter is at least 3.5. It then adds 1 - theta to the true class's, and takes theta from the others. A class
    spikes one step later for each vote that it lacks, so the most votes win.

    >>> voters, spike = vl.temporal.Voters().start((1, 1, 2), classes=3), vl.Volleys.from_times([0, None])
    >>> voters.learn(spike, [1])[0](spike)
    <2, 0, 2>
    """

    lenient: float = param(
        1 / 32, "theta of one voter: it backs any class that is this common", low=0, high=1
    )
    strict: float = param(15 / 32, "theta of the other", low=0, high=1)

    def _shape(self, shape: tuple[int, int, int], classes: int) -> tuple[int, ...]:
        return shape[0] * shape[1], shape[2], LATEST + 1, 2, classes

    def work(self, volleys: Volleys) -> tuple[int, int, int]:
        """The spikes fired, the spikes inhibited and the synaptic events: one for each counter that is read."""
        return len(self(volleys).lines), 0, 2 * self._started.shape[-1] * len(volleys.lines)

    def _run(self, volleys: Volleys, lanes: np.ndarray, targets: np.ndarray | None) -> Volleys:
        examples, classes = len(volleys.clocks), self._started.shape[-1]
        if targets is not None and not ((targets >= 0) & (targets < classes)).all():
            raise InputError(f"Each class index must be from 0 to {classes - 1}.")
        told = np.full(examples, -1) if targets is None else targets

        def poll(part: slice) -> np.ndarray:
            votes = np.zeros((examples, lanes.shape[-1]), np.float32)
            _vote(volleys.source, lanes, (self.lenient, self.strict), told, votes, part.start, part.stop)
            return votes[:, :classes]

        votes = np.sum(each(poll, chunks(len(lanes), -(-len(lanes) // THREADS))), axis=0)
        cast = 2 * np.diff(volleys.starts[:: len(lanes)])
        return from_local((cast[:, None] - votes)[:, None, None], volleys.clocks)


def voting_design() -> Design:
    """The network of the course on Smith's paper: on MNIST, 676 columns of 12 neurons and their voters.

    >>> train, test = vl.datasets.load("digits")
    >>> learner, _ = vl.temporal.Online.start(train, vl.temporal.voting_design()).learn(train)
    >>> learner.network.score(test) > 0.7
    True
    """
    return Design((Clocked(), Voters()), Cut())


@kernel(_nrt=False, forceinline=True)
def _first_spike(times: Array, start: int, stop: int) -> Any:
    first = NEVER
    for spike in range(index(start), index(stop)):
        first = min(first, times[spike])
        if first == 0:
            break
    return first


@kernel
def _compete(source: Source, cells: int, places: Array, weights: Array, threshold: float,
             learning: bool, changes: Array, winners: Array, fired: Array,
             first: int, last: int) -> None:  # fmt: skip
    """Fire the columns from `first` to `last` on each example in turn. `places` has their lines' numbers."""
    starts, lines, times, width = source
    count, arrivals = places.shape[1], np.empty(cells * width, np.float32)
    crossings = np.empty(last, np.float32)
    for example in range(len(winners)):
        origin, latest = _first_spike(times, starts[example * cells], starts[(example + 1) * cells]), ZERO
        arrivals[:] = NEVER
        for cell in range(cells):
            for spike in range(
                index(starts[example * cells + cell]), index(starts[example * cells + cell + 1])
            ):
                step = arrivals[index(cell * width + lines[spike])] = np.ceil(times[spike] - origin)
                latest = max(latest, step)
        last_step = np.minimum(latest, LAST_STEP) + TOP
        for column in range(first, last):
            at, step, winner = column * count * LANES, ZERO, -1
            while winner < 0 and step < last_step:
                potential = splat(ZERO)
                for line in range(count):
                    ramp = max(step + np.float32(1) - arrivals[places[index(column), line]], ZERO)
                    potential += minimum(load(weights, at + line * LANES), ramp)
                if bits(potential >= threshold):
                    winner = trailing_zeros(bits(potential == -least(ZERO - potential)))
                else:
                    step += np.float32(1)
            winners[example, column], fired[example, column] = winner, origin + step
            crossings[column] = step
        # In a loop of its own, no column's learning waits for its race.
        for column in range(first, last if learning else first):
            at, step, winner = column * count * LANES, crossings[column], winners[example, column]
            for line in range(count):
                arrival, weight = arrivals[places[index(column), line]], load(weights, at + line * LANES)
                case = ((winner + 1) * 3 + (arrival > step) + (arrival == NEVER)) * 2 * LANES
                weight += where(weight >= MIDDLE, load(changes, case + LANES), load(changes, case))
                store(weights, at + line * LANES, minimum(maximum(weight, 0), TOP))


@kernel
def _pack(winners: Array, steps: Array) -> Array:
    """Move the columns that fired to the front, and give where each column's spikes start."""
    starts, end = np.zeros(len(winners) + 1, np.int64), 0
    for column, winner in enumerate(winners):
        winners[index(end)], steps[index(end)] = winner, steps[column]
        end += winner >= 0
        starts[column + 1] = end
    return starts


@kernel
def _vote(source: Source, counters: Array, thetas: tuple[float, float], targets: Array, votes: Array,
          first: int, last: int) -> None:  # fmt: skip
    """Add the votes of the columns from `first` to `last`, and learn from each target that is not -1."""
    starts, lines, times, width = source
    cells, room, lane = len(counters), votes.shape[1], load(LANE, 0)
    for example, target in enumerate(targets):
        origin = _first_spike(times, starts[example * cells], starts[(example + 1) * cells])
        for block in range(0, room, LANES):
            tally, true = splat(ZERO), where(lane == target - block, splat(np.float32(1)), 0)
            for column in range(first, last):
                volley = index(example * cells + column)
                for spike in range(index(starts[volley]), index(starts[volley + index(1)])):
                    step = int(min(np.ceil(times[spike] - origin), LATEST))
                    for voter, theta in enumerate(thetas):
                        at = (
                            ((column * width + lines[spike]) * (LATEST + 1) + step) * 2 + voter
                        ) * room + block
                        counter = load(counters, at)
                        tally = where(counter >= MIDDLE, tally + 1, tally)
                        if target >= 0:
                            store(counters, at, minimum(maximum(counter + (true - theta), 0), TOP))
            store(votes, example * room + block, tally)

"""Training a design layer by layer, from the pixels upwards."""

import dataclasses
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..datasets import Dataset, Schema
from ..parallel import chunks, each
from ..params import Param
from . import presets
from .column import Column
from .distort import distort
from .layers import Layers
from .learning import Reward, learn
from .network import Network
from .settings import Design, Excite
from .volleys import Volleys

ROUNDS = 12  # Batches from which competing neurons learn.
BATCH_LINES = 8_000_000
KEPT_SPIKES = 40_000_000  # 320 MB of the last column's inputs may be kept between epochs.
Progress = Iterator[tuple[float, Callable[[], Column], float | None]]


@dataclass(frozen=True)
class Step:
    """``progress`` runs from 0 to 1. ``accuracy`` is the reward rule's recent score on its training examples."""

    stage: str
    progress: float
    accuracy: float | None
    _build: Callable[[], Network] | None

    @property
    def network(self) -> Network | None:
        """The network as training has left it, or None until the last unit has begun to learn."""
        return self._build() if self._build else None


def train(
    data: Dataset, preset: str | Design = "quick", epochs: int | None = None, seed: int = 0
) -> Iterator[Step]:
    """Train a preset or a design, yielding several times a second. The last step has the finished network."""
    schema, seed = Schema.learn(data), Param(0, "", int, low=0).check("seed", seed)
    design = preset if isinstance(preset, Design) else presets.preset(preset, data)
    if epochs is not None:
        design = dataclasses.replace(design, training=design.training.replace(epochs=epochs))
    layers = Layers(design, schema.shape, len(schema.classes))
    pixels, targets, rng = schema.pixels(data), schema.targets(data), np.random.default_rng(seed)
    excitatory = [(number, unit) for number, unit in enumerate(design.units) if isinstance(unit, Excite)]
    costs = np.array([10 * design.training.epochs if unit.rule == "reward" else 1 for _, unit in excitatory])
    for layer, (number, unit) in enumerate(excitatory):
        rule = _by_reward if unit.rule == "reward" else _by_means
        for share, column, accuracy in rule(layers, number, unit, pixels, targets, rng):
            build = partial(_network, schema, layers, column) if number == len(design.units) - 1 else None
            progress = (costs[:layer].sum() + share * costs[layer]) / costs.sum()
            yield Step(f"layer {layer + 1}, {unit.rule} rule", float(progress), accuracy, build)
        layers = dataclasses.replace(layers, columns=(*layers.columns, column()))


def fit(data: Dataset, preset: str | Design = "quick", epochs: int | None = None, seed: int = 0) -> Network:
    """``train`` to the end."""
    network = deque(train(data, preset, epochs, seed), maxlen=1)[0].network
    assert network
    return network


def _network(schema: Schema, layers: Layers, column: Callable[[], Column]) -> Network:
    return Network(schema, layers.design, (*layers.columns, column()))


def _by_means(layers: Layers, number: int, unit: Excite, pixels: Any, targets: Any, rng: Any) -> Progress:
    """The class mean sees every image once. Competing neurons see a few rounds of samples."""
    place = layers.places[number]
    (columns, neurons, lines), fields = place.bank, place.fields.cells
    sampled = unit.neurons > 1 and unit.shared
    per_image = min(len(fields), 32) if sampled else len(fields)
    size = max(1, BATCH_LINES // (per_image * max(lines // 2, neurons)))
    order = rng.permutation(len(pixels))
    if unit.neurons > 1:
        size = min(size, len(pixels), max(256, 100 * neurons * columns // per_image))
        order = np.resize(order, ROUNDS * size)
    parts = chunks(len(order), size)

    def batches() -> Iterator[Any]:
        for part in parts:
            chosen = fields[rng.choice(len(fields), per_image, replace=False)] if sampled else fields
            merge = partial(Volleys.merged, cells=place.cells, fields=chosen, t_max=unit.neuron.t_max)
            volleys = Volleys.stack([out for out, _ in layers.map(pixels[order[part]], number, merge)])
            yield (volleys, targets[order[part]].repeat(per_image)) if unit.rule == "mean" else volleys

    classes = range(layers.classes if unit.rule == "mean" else 0)
    for done, column in enumerate(learn(unit, batches(), classes, rng.integers(2**32), columns), 1):
        yield done / len(parts), partial(Column, column.weights, column.neuron), None


def _by_reward(layers: Layers, number: int, unit: Excite, pixels: Any, targets: Any, rng: Any) -> Progress:
    """One thread learns from each block of images while the others run the lower layers on the next."""
    place, settings = layers.places[number], layers.design.training

    order, parts = rng.permutation(len(pixels)), chunks(len(pixels), layers.chunk)
    kept: dict[int, tuple[Volleys, np.ndarray]] = {}

    def inputs(part: int, seed: int = 0, strength: float = 0) -> tuple[Volleys, np.ndarray]:
        if part in kept:
            return kept[part]
        images = order[parts[part]]
        shown = distort(pixels[images], strength, np.random.default_rng(seed)) if strength else pixels[images]
        volleys, _ = layers.run(shown, number).merged(place.cells, place.fields.cells, unit.neuron.t_max)
        # Undistorted images give the same spikes in every epoch.
        if settings.epochs > 1 and not settings.distortion and len(kept) * len(volleys.lines) < KEPT_SPIKES:
            kept[part] = volleys, targets[images]
        return volleys, targets[images]

    def correct(block: list[tuple[Volleys, np.ndarray]], rate: float) -> float:
        return sum(reward(*part, rate) for part in block) / sum(len(volleys) for volleys, _ in block)

    def blocks() -> Iterator[list[int]]:
        for _ in range(settings.epochs):
            turns = rng.permutation(len(parts)).tolist()
            yield from (turns[some] for some in chunks(len(parts), 32))

    sample = Volleys.stack([inputs(part)[0] for part in range(min(len(parts), 1 + 31 // layers.chunk))])
    reward = Reward(unit, sample, layers.classes, settings.margin, rng.integers(2**32))
    stream, seen, total = blocks(), 0, settings.epochs * len(pixels)
    ready: list[Any] = []
    while (block := next(stream, [])) or ready:
        left = 1 - seen / total
        # Distortion fades with the rate, so that training ends on images like those it will meet.
        strength = settings.distortion * min(1, 4 * left)
        jobs: list[Any] = [partial(inputs, part, rng.integers(2**32), strength) for part in block]
        if not ready:
            ready = each(lambda job: job(), jobs)
            continue
        seen += sum(len(volleys) for volleys, _ in ready)
        accuracy, *ready = each(lambda job: job(), [partial(correct, ready, settings.rate * left), *jobs])
        yield seen / total, lambda: reward.column, accuracy

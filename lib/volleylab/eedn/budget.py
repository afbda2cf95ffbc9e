"""Layers designed to fit a budget of cores.

A core's 256 axons and 256 neurons, not its synapses, are what runs out. A layer takes about one core for each
group at each location, so cores are spread evenly if the features double while the locations halve each way.
Filters that overlap buy more accuracy for their cores than extra 1x1 layers do. But they cost most in the first
stage, where a small budget does better with more features and no overlap.
"""

import bisect
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..errors import InputError
from .architecture import COUNT, MAX_INPUTS, MAX_LAST_OUTPUTS, Shape, as_shape, check, fitting_groups, padded
from .chip import NEURONS
from .layout import count_cores
from .settings import CORES, Layer

TRANSDUCED = MAX_INPUTS // 9  # The most features that a 3x3 filter on a core can read.
VOTES = 16  # The fewest output features for a class.
# A network's width counts the groups that read the transduction. That layer is off chip, where a budget of cores
# would not restrain it, so it stops growing at 12.
MOST_GROUPS = 12
WIDTHS = (*range(1, 12), *range(12, 36, 3), *range(36, 72, 6), *range(72, 577, 12))
GROWTHS = 1.5, 2, 3, 4  # Of the features, from the first stage to the second.


class Form(NamedTuple):
    stride: int  # Of the transduction.
    deep: bool  # Whether the first stage is like the others, or is one layer whose filters do not overlap.


def design(shape: Sequence[int], classes: int, cores: int) -> tuple[Layer, ...]:
    """Layers that take at most ``cores`` cores, input splitters included.

    Parameters
    ----------
    shape : (H, W, C)
        The images. A small budget sees them at a coarser stride.
    classes : int
        Each gets 16 output features or more, as far as the cores allow.
    cores : int
        Up to sixteen chips.

    >>> layers = vl.eedn.design((28, 28, 1), classes=10, cores=100)
    >>> 50 < sum(vl.truenorth.count_cores(layers, (28, 28, 1))) <= 100
    True
    """
    return _design(as_shape(shape), COUNT.check("classes", classes), CORES.check("cores", cores))


@functools.lru_cache(32)
def _design(shape: Shape, classes: int, cores: int) -> tuple[Layer, ...]:
    def fits(form: Form, width: int, growth: float = GROWTHS[0]) -> bool:
        try:
            layers = _stack(shape, classes, form, width, growth)
            return _fewest_cores(layers, shape) <= cores and sum(count_cores(layers, shape)) <= cores
        except InputError:  # It is beyond a limit on any network's size.
            return False

    # The chip sees 16 locations a side, or 32 if there are several chips. Too narrow a network is worse
    # than a shallower or a coarser one.
    side, seen = max(shape[:2]), 32 if cores > 16_000 else 16
    strides = {min(math.ceil((side << halvings) / seen), 32) for halvings in range(seen.bit_length() - 1)}
    forms = [Form(min(strides), deep=True), *(Form(stride, deep=False) for stride in sorted(strides))]
    form = next((form for form in forms if fits(form, 8 if form.deep else 2)), forms[-1])
    if not fits(form, 1):
        least = sum(count_cores(_stack(shape, classes, form, 1, GROWTHS[0]), shape))
        raise InputError(
            f"cores is {cores}, but {classes:,} classes of {shape[0]}x{shape[1]} need at least {least:,}."
        )
    width = _largest(WIDTHS, functools.partial(fits, form))
    return _stack(shape, classes, form, width, _largest(GROWTHS, functools.partial(fits, form, width)))


def _largest(choices: Sequence[Any], fits: Callable[[Any], bool]) -> Any:
    """The first choice is known to fit, and so is the one returned."""
    return choices[bisect.bisect(choices, False, lo=1, key=lambda choice: not fits(choice)) - 1]


def _fewest_cores(layers: Sequence[Layer], shape: Shape) -> float:
    """A quick estimate that spares laying out a huge network: each feature that is read takes a neuron."""
    return sum(map(math.prod, check(layers, shape))) / NEURONS


def _stack(shape: Shape, classes: int, form: Form, width: int, growth: float) -> tuple[Layer, ...]:
    """Each stage halves the sides with 3x3 filters, then mixes more features with 2x2 filters."""
    sides, stride = list(shape[:2]), form.stride
    layers: list[Layer] = []

    def add(layer: Layer) -> None:
        groups = fitting_groups(layer, layers[-1].features) if layers else [1]
        if not groups:
            raise InputError(f"No groups fit {layer}.")
        layers.append(layer.replace(groups=groups[0]))
        sides[:] = map(layer.locations, sides)

    # Wider filters in the transduction make up for a first stage with no overlap.
    kernel = 3 if stride == 1 else min(2 * stride + (0 if form.deep else 2), 32)
    kernel = kernel if max(sides) > 1 else 1
    features = 4 * TRANSDUCED * width
    first = padded(
        Layer(TRANSDUCED * min(width, MOST_GROUPS), kernel, stride, (kernel - stride + 1) // 2), sides
    )
    add(first.replace(features=features) if max(map(first.locations, sides)) <= 2 else first)
    if max(sides) <= 2:
        add(Layer(2 * features, min(sides)))
    elif not form.deep:
        add(padded(Layer(features // 2, 2, 2), sides))
        features = int(features // 2 * growth)
    while max(sides) > 2 and (len(layers) == 1 or max(sides) > 3):
        first_stage = len(layers) == 1
        add(Layer(features, 3, 2, 1))
        if min(sides) > 3:
            add(Layer(features, 2))
        features = int(features * (growth if first_stage else 2))
    if min(sides) == 3 and not form.deep:  # Weights are cheapest where there are few locations.
        add(Layer(2 * features, 2))
    last, inputs = Layer(layers[-1].features, min(*sides, 2)), layers[-1].features
    choices = fitting_groups(last, inputs)
    groups = next((each for each in choices if each * MAX_LAST_OUTPUTS >= VOTES * classes), inputs)
    votes = min(max(math.ceil(VOTES * classes / groups), 64), MAX_LAST_OUTPUTS)
    return *layers, last.replace(features=groups * votes, groups=groups)

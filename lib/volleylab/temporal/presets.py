"""Ready designs, fitted to the data. Their settings were chosen on validation examples."""

from typing import NamedTuple

import numpy as np

from ..datasets import Dataset, Schema
from ..params import Param
from .coding import SpikeTimes
from .curve import Curve
from .design import Design
from .linear import Delta
from .rules import Rule
from .samples import Samples
from .scan import Scan
from .settings import PRESETS, WTA, Coding, Neuron, Training
from .units import Excite, Pool

# A slow rise lets every input arrive before the answer, and keeps each slope in proportion to its weight.
ANSWER = Excite(rule="reward", reach=0.1, neuron=Neuron(t_rise=400, t_fall=400, slope=1, dilate=1))


class _Recipe(NamedTuple):
    neurons: int
    size: int
    t_rise: float
    pool: Pool
    epochs: int
    distortion: float


RECIPES = {  # By name, and by whether the images are shaded.
    ("quick", False): _Recipe(128, 5, 24, Pool(5, 3), 4, 0),
    ("quick", True): _Recipe(64, 3, 24, Pool(4, 2), 2, 0),
    ("best", False): _Recipe(512, 6, 30, Pool(7, 4), 12, 1.1),
    ("best", True): _Recipe(128, 3, 24, Pool(4, 2), 5, 0.2),
}


def preset(name: str, data: Dataset, response: str | Curve = "triangle") -> Design:
    """The design that ``name`` stands for on the training examples ``data``, with this ``response`` in each layer.

    With "step", a last column above a hidden layer has ramps, because classes with steps would tie.

    >>> design = vl.temporal.preset("quick", vl.datasets.load("digits")[0])
    >>> [type(unit).__name__ for unit in design.units]
    ['Excite', 'WTA', 'Pool', 'Excite']
    """
    design = _with_triangles(name, data).with_response(response)
    return _for_steps(design) if response == "step" and data.layout.kind != "series" else design


def for_series(rule: Rule, banks: int = 24) -> Design:
    """A scan, under a column whose threshold is just high enough for all of its inputs to arrive first."""
    return Design((Scan(banks), ANSWER.replace(rule=rule, reach=0.06)), Samples())


def _for_steps(design: Design) -> Design:
    """A step neuron fires only at an input's own time, so all tie unless thresholds are high.

    Above a hidden layer the classes would tie even so, and the last column takes a ramp, which parts them.
    """
    *hidden, last = design.units
    if not hidden:
        return design.replace(units=[last.replace(reach=0.5)])
    hidden = [unit.replace(reach=0.8) if isinstance(unit, Excite) else unit for unit in hidden]
    return design.replace(units=[*hidden, last.replace(neuron=last.neuron.replace(response="ramp"))])


def _with_triangles(name: str, data: Dataset) -> Design:
    best = Param("quick", "", str, choices=PRESETS).check("preset", name) == "best"
    schema = Schema.learn(data)
    if schema.kind == "series":
        return for_series(Delta(), 48 if best else 24).replace(training=Training(epochs=1))
    height, width, channels = schema.shape
    repeats = min(60, (100_000 if best else 20_000) // len(data))  # A small set is shown more often.
    if min(height, width) < 6 or schema.kind == "spikes":
        lone = (
            SpikeTimes(ANSWER.neuron.t_max / schema.high[0])
            if schema.kind == "spikes"
            else Coding("graded", 3)
        )
        return Design((ANSWER.replace(reach=0.06),), lone, Training(max(5, repeats), 0.06, 0.012))

    # One cut suits strokes on a plain ground. Shaded images need grey levels, and edges.
    sample = schema.pixels(data[:: max(1, len(data) // 200)])
    shaded = np.mean((sample >= 32) & (sample < 224)) > 0.2
    coding = Coding(cuts=2, edges=3 if channels == 1 else 2) if shaded else Coding()
    small = min(height, width) < 16
    stride = max(1, min(round(max(height, width) / 32), min(height, width) // 8))
    recipe = RECIPES[name, bool(shaded)]
    size, pool = (3, Pool(2, 1)) if small else (recipe.size + stride - 1, recipe.pool)
    pool = pool.replace(size=min(np.max(pool.size), (min(height, width) - size) // stride + 1))
    neuron = Neuron(t_rise=recipe.t_rise, slope=1, dilate=0.5)
    first = Excite(
        rule="winner",
        size=size,
        stride=stride,
        neurons=recipe.neurons,
        shared=True,
        reach=0.22,
        neuron=neuron,
    )
    training = Training(max(recipe.epochs, repeats), 0.06, 0.015, recipe.distortion)
    return Design((first, WTA(0.3), pool, ANSWER), coding, training)

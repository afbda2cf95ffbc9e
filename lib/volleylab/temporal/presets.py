"""Ready designs, fitted to the data. Their settings were chosen on validation examples."""

import math
import warnings
from typing import NamedTuple

import numpy as np

from ..datasets import Dataset, Schema
from ..errors import InputError
from ..params import Param
from .averaging import Winner
from .coding import SpikeTimes
from .curve import Curve
from .design import Design
from .linear import Delta
from .reward import Early
from .rules import Rule
from .samples import Samples
from .scan import Scan
from .settings import PRESETS, WTA, Coding, Neuron, Training
from .strokes import Outline, Upright
from .units import Excite, Pool

SMALL = 16  # Pixels a side, under which an image has no room for wide fields.
# A slow rise keeps each slope in proportion to its weight.
SLOW = Neuron(t_rise=400, t_fall=400, slope=1, dilate=1)
ANSWER = Excite(rule="reward", reach=0.1, neuron=SLOW)  # It fires after all of its inputs.
# For inputs on which most lines are silent. A field with few spikes fires late, so the column above waits longer.
SPARSE = Excite(rule=Winner(equal_lengths=True), shared=True, reach=0.05, neuron=SLOW)
PATIENT = ANSWER.replace(reach=0.03, neuron=SLOW.replace(t_max=96, t_rise=1600))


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
    if last.rule == "prototype":
        raise InputError(
            "Steps cannot match patterns of spike times. Choose a response that rises, such as ramp."
        )
    if not hidden:
        return design.replace(units=[last.replace(reach=0.5)])
    hidden = [unit.replace(reach=0.8) if isinstance(unit, Excite) else unit for unit in hidden]
    return design.replace(units=[*hidden, last.replace(neuron=last.neuron.replace(response="ramp"))])


def _with_triangles(name: str, data: Dataset) -> Design:
    Param("quick", "", str, choices=PRESETS).check("preset", name)
    schema = Schema.learn(data)
    has_fields = min(schema.shape[:2]) >= SMALL
    if schema.kind == "series":
        if name == "early":
            raise InputError("The preset 'early' cannot take series: their scan waits for the last sample.")
        return for_series(Delta(), 48 if name == "best" else 24).replace(training=Training(epochs=1))
    if schema.kind == "spikes" and not has_fields:
        return _for_lines(name, schema, data)
    if schema.kind == "spikes":
        design = _for_cameras(name, schema, data)
    else:
        design = for_bytes("best" if name == "best" else "quick", data)
        if name != "quick" and has_fields and design.coding == Coding():
            design = _for_strokes(name, design, schema, data)
        elif name == "best" and has_fields and schema.shape[2] == 3:
            design = _for_photographs(design, schema, data)
    return _answering_early(design) if name == "early" else design


def for_bytes(name: str, data: Dataset) -> Design:
    """The design "quick" or "best" for images or a table, in which each byte is coded by itself."""
    schema = Schema.learn(data)
    height, width, channels = schema.shape
    if min(height, width) < 6:
        training = Training(_epochs(5, name, data), 0.06, 0.012)
        return Design((ANSWER.replace(reach=0.06),), Coding("graded", 3), training)

    # One cut suits strokes on a plain ground. Shaded images need grey levels, and edges.
    sample = schema.pixels(data[:: max(1, len(data) // 200)])
    shaded = np.mean((sample >= 32) & (sample < 224)) > 0.2
    coding = Coding(cuts=2, edges=3 if channels == 1 else 2) if shaded else Coding()
    stride, recipe = _stride(schema), RECIPES[name, bool(shaded)]
    size, pool = (3, Pool(2, 1)) if min(height, width) < SMALL else (recipe.size + stride - 1, recipe.pool)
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
    training = Training(_epochs(recipe.epochs, name, data), 0.06, 0.015, recipe.distortion)
    return Design((first, WTA(0.3), pool, ANSWER), coding, training)


def _for_strokes(name: str, plain: Design, schema: Schema, data: Dataset) -> Design:
    """The images stand upright if that brings each class together, and "best" codes their outlines."""
    if name == "best":
        first, _, pool, _ = plain.units
        sparse = SPARSE.replace(size=first.size, stride=first.stride, neurons=320)
        training = plain.training.replace(epochs=_epochs(14, name, data), margin=0.01)
        plain = Design((sparse, WTA(3), pool, PATIENT), Outline(), training)
    sample = data[np.random.default_rng(0).permutation(len(data))[:2000]]
    pixels, targets = schema.pixels(sample), schema.targets(sample)
    upright = Upright(plain.coding).fit(pixels)
    helps = _nearest_mean_score(upright.images(pixels), targets) > _nearest_mean_score(pixels, targets)
    return plain.replace(coding=upright) if helps else plain


def _for_photographs(plain: Design, schema: Schema, data: Dataset) -> Design:
    """More neurons under a narrower window, wider pools, and a wide margin, since most classes overlap."""
    first, *_ = plain.units
    rows, columns = first.fields(schema.shape[:2]).grid
    units = first.replace(neurons=256), WTA(0.15), Pool(min(8, rows, columns), 4), ANSWER.replace(reach=0.015)
    return Design(units, plain.coding, Training(_epochs(5, "best", data), 0.15, 0.04))


def _nearest_mean_score(pixels: np.ndarray, targets: np.ndarray) -> float:
    rows, classes = pixels.reshape(len(pixels), -1).astype(np.float32), np.unique(targets)
    means = np.array([rows[targets == target].mean(axis=0) for target in classes])
    return np.mean(classes[(2 * rows @ means.T - (means**2).sum(axis=1)).argmax(axis=1)] == targets)


def _for_cameras(name: str, schema: Schema, data: Dataset) -> Design:
    """A large sensor is first pooled to about 32 pixels a side."""
    stride = _stride(schema)
    shrink = [Pool(stride, stride)] if stride > 1 else []
    pool = Pool(min(5, min(schema.shape[:2]) // stride - 4), 3)
    units = *shrink, SPARSE.replace(size=5, neurons=256 if name == "best" else 128), WTA(0.5), pool
    return Design(
        (*units, PATIENT.replace(reach=0.008)), SpikeTimes(), Training(_epochs(4, name, data), 0.06, 0.008, 1)
    )


def _for_lines(name: str, schema: Schema, data: Dataset) -> Design:
    """One column of prototypes, which hears the spikes themselves."""
    classes, lines = len(schema.classes), math.prod(schema.shape)
    neurons = max(1, min(128 if name == "best" else 64, 1_000_000 // (classes * lines)))
    unit = Excite(
        rule="prototype", neurons=neurons, reach=0.008, neuron=SLOW.replace(t_rise=4000, t_fall=4000)
    )
    values = schema.values(data[:: len(data) // 200 + 1])
    with warnings.catch_warnings(action="ignore"):  # Training reports the spikes that it drops.
        times = SpikeTimes().fit(values)(values, SLOW.t_max).spike_times
    # The longer a neuron waits, the more a missing spike outweighs the times of the others.
    if len(times) and (name == "early" or len(times) < 0.99 * values.size):
        leads = np.maximum(0, np.quantile(times, 0.4 if name == "early" else 0.7) - times)
        unit = unit.replace(reach=max(0.1, math.sqrt(np.mean(leads**2))) / unit.neuron.t_rise)
    epochs = min(200, max(3, (400_000 if name == "best" else 100_000) // len(data)))
    return Design((unit,), SpikeTimes(), Training(epochs, rate=0.4))


def _answering_early(design: Design) -> Design:
    """A wider window lets second-best matches through, which give the column more to choose from."""
    *hidden, last = design.units
    hidden = [WTA(2 * unit.window) if isinstance(unit, WTA) else unit for unit in hidden]
    training = design.training.replace(rate=0.2, margin=0.012)
    return design.replace(units=[*hidden, last.replace(rule=Early(), reach=0)], training=training)


def _stride(schema: Schema) -> int:
    return max(1, min(round(max(schema.shape[:2]) / 32), min(schema.shape[:2]) // 8))


def _epochs(least: int, name: str, data: Dataset) -> int:
    """A small set is shown more often."""
    return max(least, min(60, (100_000 if name == "best" else 20_000) // len(data)))

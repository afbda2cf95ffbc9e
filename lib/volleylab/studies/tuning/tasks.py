"""What can be tuned: the field study, the two-layer network with its fields' placement, and both models."""

import copy
import dataclasses
import secrets
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from ... import eedn, temporal
from ...datasets import Dataset, Schema, measure
from ...params import Param, require
from ...temporal import answers
from ...temporal.settings import WTA, Coding, Grid, Mean, Neuron
from ..field import FieldStudy
from .paths import idle, parameters, replaced
from .trials import Task, Trial, Values

AFTER_TRAINING = ("jitter", "loss", "bits")
CURVE_POINTS = 20


class _TemporalModelTask(Task):
    """A task on the temporal model, which has a response, a seed, noise on its input, and weights of a few bits."""

    def __init__(self, train: Dataset, score: Dataset, declared: dict[str, Param], start: Values) -> None:
        noise = temporal.Noise.params()
        shared = {
            "response": dataclasses.replace(Neuron.params()["response"], default=None),
            "seed": Param(0, "seed of the training and of the noise", int, low=0, high=2**32 - 1),
            "jitter": noise["jitter"],
            "loss": noise["loss"],
            "bits": Param(None, "bits that each weight is rounded to; none for no rounding", int, 1, 24),
        }
        defaults = {name: declaration.default for name, declaration in shared.items()}
        super().__init__(train, score, declared | shared, defaults | start)
        self._last: tuple[Any, Any] = None, None

    def _noise(self, setting: Values) -> temporal.Noise | None:
        return temporal.Noise.pick(setting) if setting["jitter"] or setting["loss"] else None

    def _drawn(self, seed: int) -> Dataset:
        """The training examples of a model that makes no random choice: a bootstrap sample, unless ``seed`` is 0."""
        count = len(self.train)
        return self.train[np.random.default_rng(seed).integers(count, size=count)] if seed else self.train

    def _reused[T](self, key: Any, make: Callable[[], T]) -> T:
        """``make()``, unless the last call had the same key."""
        last_key, made = self._last
        if key != last_key:
            made = make()
            self._last = key, made
        return made


class FieldTask(_TemporalModelTask):
    """The field study. Each measure is over all its fields, and a lone spike is an answer.

    Parameters
    ----------
    study : FieldStudy
    **start
        Values in place of the slides', for trial 0 and for whatever is not varied. Unless the threshold is given,
        it keeps in step with the field's size.

    >>> task = vl.studies.FieldTask(vl.FieldStudy.split(vl.datasets.load("digits")[0]), size=8)
    >>> task.start["threshold"], task.range("threshold")
    (136.0, (20.0, 480.0))
    """

    usual = ("t_rise", "t_fall", "threshold", "t_wta")
    has_window = False

    def __init__(self, study: FieldStudy, **start: Any) -> None:
        require("study", study, FieldStudy, "a FieldStudy")
        declared = {**Neuron.params(), "t_wta": WTA.params()["window"], **Mean.params(), **Grid.params()}
        declared["coding"] = Coding.params()["coding"]
        defaults = {name: declaration.default for name, declaration in declared.items()}
        layout = {"size": study.size, "stride": study.stride, "coding": study.coding.coding}
        super().__init__(study.train, study.score, declared, defaults | layout)
        self.study, self._threshold_is_given = study, "threshold" in start
        self.start = self.setting(start)
        self._usual_threshold = self._study(self.start).neuron.threshold
        if not self._threshold_is_given:
            self.start["threshold"] = self._usual_threshold

    def range(self, name: str) -> tuple[Any, Any] | list[Any]:
        if name == "threshold":
            scale = self._usual_threshold / Neuron().threshold
            return 5 * scale, 120 * scale
        if name == "size":
            sides = (np.array(self.study.schema.shape[:2]) - 1) // self.study.dilation + 1
            return 1, int(sides[1] if self.study.schema.shape[0] == 1 else sides.min())
        return (0.005, 1.0) if name == "t_wta" else super().range(name)

    def idle(self, values: Values) -> dict[str, str]:
        return Neuron.pick(self.start | values).idle

    def measure(self, values: Values, coverage: float | None = None, data: Dataset | None = None) -> Trial:
        setting = self.setting(values)
        study = self._study(setting, data)
        if not self._threshold_is_given and "threshold" not in values:
            setting["threshold"] = study.neuron.threshold
        result = study.run(
            Neuron.pick(setting), setting["t_wta"], setting["silent"], self._noise(setting), setting["bits"]
        )
        right, answered = np.nansum(result.answered_accuracy * result.coverage), result.coverage.sum()
        answered_accuracy = float(right / answered) if answered else np.nan
        return Trial(
            values, float(result.heldout_accuracy.mean()), answered_accuracy, float(result.coverage.mean())
        )

    def _study(self, setting: Values, data: Dataset | None = None) -> FieldStudy:
        layout, seed = (setting["size"], setting["stride"], setting["coding"]), setting["seed"]
        if data is not None:
            return FieldStudy(self._drawn(seed), data, *layout, self.study.dilation)
        if not seed and layout == (self.study.size, self.study.stride, self.study.coding.coding):
            return self.study
        return self._reused(
            (layout, seed), lambda: FieldStudy(self._drawn(seed), self.score, *layout, self.study.dilation)
        )


class _NetworkTask(_TemporalModelTask):
    _in_sweep = False

    def design(self, values: Values) -> temporal.Design:
        """The untrained network that ``values`` give."""
        raise NotImplementedError

    def for_sweep(self) -> Self:
        # Beyond one sweep a trained network is not reused, because the user's code may have changed.
        task = copy.copy(self)
        task._in_sweep, task.key = True, secrets.token_hex(16)
        return task

    def fit(self, values: Values) -> temporal.Network:
        """The trained network that ``values`` give."""
        setting = self.setting(values)
        train = partial(self._train, self.design(values), setting["seed"])
        network = self._reused(training_key(values), train) if self._in_sweep else train()
        network = network.with_bits(setting["bits"]) if setting["bits"] else network
        return network.with_noise(noise) if (noise := self._noise(setting)) else network

    def measure(self, values: Values, coverage: float | None = None, data: Dataset | None = None) -> Trial:
        network, data = self.fit(values), self.score if data is None else data
        outputs, targets, window = network.outputs(data), network.schema.targets(data), network.window
        if coverage:  # The window is set on the scored examples, never on the ones that check the result.
            window = answers.window_for(
                outputs if data is self.score else network.outputs(self.score), coverage
            )
        scores = measure(answers.answers(outputs, window), targets)
        points = answers.curve(outputs, targets, CURVE_POINTS)[["window", "coverage", "answered_accuracy"]]
        curve = tuple(map(tuple, points.to_numpy().tolist()))
        return Trial(values, scores.accuracy, scores.answered_accuracy, scores.coverage, window, curve)

    def _train(self, design: temporal.Design, seed: int) -> temporal.Network:
        return temporal.fit(self.train, design, seed=seed)


class TwoLayerTask(_NetworkTask):
    """The slides' two-layer network. "placement" stands for all its corners: row_1, column_1 and so on.

    Parameters
    ----------
    train, score : Dataset
        The images to train on, and those to measure on.
    start : TwoLayer
        The setting of trial 0, and of whatever is not varied.
    corners : list of (row, column)
        The fields' one-based corners. The default is the usual nine, stretched to these images.
    size : int
        The side of a field.
    response : str or Curve
        The response function of both layers.

    >>> task = vl.studies.TwoLayerTask(*vl.datasets.load("digits")[0].split(0.5), corners=[(1, 3), (5, 3)])
    >>> task.corners({"row_2": 4})
    [(1, 3), (4, 3)]
    """

    usual = ("threshold", "t_wta", "dilate", "gain", "reach", "t_rise", "slope", "placement")

    def __init__(
        self,
        train: Dataset,
        score: Dataset,
        start: temporal.TwoLayer | None = None,
        corners: Sequence[tuple[int, int]] | None = None,
        size: int = 4,
        response: str | temporal.Curve = "triangle",
    ) -> None:
        height, width, self.channels = Schema.learn(train).shape
        self.size = Param(4, "", int, low=1).check("size", size)
        last_corner = max(1, height - size + 1), max(1, width - size + 1)
        if corners is None:  # The usual ones are for 28x28 images, whose last corner is <25,25>.
            shares = (np.array(temporal.TwoLayer.CORNERS) - 1) * (np.array(last_corner) - 1) / 24
            corners = np.rint(1 + shares).astype(int).tolist()
        start = start or temporal.TwoLayer()
        declared, values, placement = start.params(), dict(vars(start)), []
        for number, corner in enumerate(corners or (), 1):
            for axis, value, end in zip(("row", "column"), corner, last_corner, strict=True):
                name = f"{axis}_{number}"
                declared[name] = Param(1, f"{axis} of a field's corner", int, 1, end, slider=(1, end, 1))
                values[name] = declared[name].check(name, value)
                placement.append(name)
        super().__init__(train, score, declared, values)
        self.start, self.groups["placement"] = self.setting({"response": response}), placement

    def corners(self, values: Values) -> list[tuple[int, int]]:
        places = [(self.start | values)[name] for name in self.groups["placement"]]
        return list(zip(places[::2], places[1::2], strict=True))

    def design(self, values: Values) -> temporal.Design:
        setting = self.setting(values)
        design = temporal.TwoLayer.pick(setting).design(self.corners(values), self.size, self.channels)
        return design.with_response(setting["response"])

    def idle(self, values: Values) -> dict[str, str]:
        return self.design(values).units[-1].neuron.idle

    def fingerprint(self) -> str:
        return f"{super().fingerprint()} {self.size}"

    def _train(self, design: temporal.Design, seed: int) -> temporal.Network:
        return temporal.fit(self._drawn(seed), design)


class TemporalTask(_NetworkTask):
    """Any temporal design, with your own rule, coding or unit too. ``declared`` lists its parameters.

    A parameter's name is its path, such as "units.0.neurons" or "training.rate". "units.1" and "coding" stand for
    the whole part, and "response" for that of every neuron.

    Parameters
    ----------
    train, score : Dataset
        The examples to train on, and those to measure on.
    preset : str or Design
    seed : int
        Seed of the training.
    response : str or Curve
        The response function of every layer. The default is the design's own.

    >>> task = vl.studies.TemporalTask(*vl.datasets.load("digits")[0].split(0.5), "quick")
    >>> task.design({"units.0.neurons": 8}).units[0].neurons
    8
    """

    runs_users_code = True

    def __init__(
        self,
        train: Dataset,
        score: Dataset,
        preset: str | temporal.Design = "quick",
        seed: int = 0,
        response: str | temporal.Curve | None = None,
    ) -> None:
        self.train, self.preset = train, preset
        found = list(parameters(self._design(response)))
        self._paths = [path for path, _, _ in found]
        declared = {path: declaration for path, declaration, _ in found}
        super().__init__(train, score, declared, {path: value for path, _, value in found})
        self.start = self.setting({"seed": seed, "response": response})
        unused = self.idle({})
        # A design whose rules take no rate has the units' own real numbers searched instead.
        numbers = [
            path
            for path, _, value in found
            if path.startswith("units.") and ".neuron." not in path and isinstance(value, float) and value
        ]
        wanted = numbers if "training.rate" in unused else ["training.rate", "training.margin"]
        self.usual = tuple(path for path in wanted if path not in unused)

    def design(self, values: Values) -> temporal.Design:
        setting = self.setting(values)
        changes = {path: setting[path] for path in values if path in self._paths}
        return replaced(self._design(setting["response"]), changes)

    def idle(self, values: Values) -> dict[str, str]:
        return idle(self.design(values))

    def _design(self, response: str | temporal.Curve | None) -> temporal.Design:
        if isinstance(self.preset, temporal.Design):
            return self.preset.with_response(response) if response else self.preset
        named = partial(temporal.preset, self.preset, self.train)
        return named(response) if response else named()


class EednTask(Task):
    """The training settings of an Eedn network.

    Parameters
    ----------
    train, score : Dataset
        The examples to train on, and those to measure on.
    preset : str
    **start
        Fields of ``eedn.Training`` in place of the preset's, for trial 0 and for whatever is not varied.

    >>> task = vl.studies.EednTask(*vl.datasets.load("digits")[0].split(0.5), epochs=1)
    >>> task.measure({"rate": 20}).coverage
    1.0
    """

    usual = ("rate", "hysteresis", "gain")
    has_window = False

    def __init__(self, train: Dataset, score: Dataset, preset: str = "quick", **start: Any) -> None:
        self.layers, training, _ = eedn.preset_for(preset, Schema.learn(train), len(train))
        super().__init__(train, score, training.params(), dataclasses.asdict(training.replace(**start)))

    def fit(self, values: Values) -> eedn.Network:
        """The trained network that ``values`` give."""
        return eedn.fit(self.train, self.layers, training=eedn.Training(**self.setting(values)))

    def measure(self, values: Values, coverage: float | None = None, data: Dataset | None = None) -> Trial:
        scores = self.fit(values).measure(self.score if data is None else data)
        return Trial(values, scores.accuracy, scores.answered_accuracy, scores.coverage)

    def fingerprint(self) -> str:
        return f"{super().fingerprint()} {self.layers}"


def training_key(values: Values) -> str:
    """Equal for settings that train the same model."""
    return repr({name: value for name, value in values.items() if name not in AFTER_TRAINING})


def as_task(task: Task | FieldStudy) -> Task:
    require("task", task, Task | FieldStudy, "a task, such as TemporalTask(train, score), or a FieldStudy")
    return FieldTask(task) if isinstance(task, FieldStudy) else task

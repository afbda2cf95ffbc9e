"""What can be tuned: the field study, the two-layer network with its fields' placement, and both models."""

from __future__ import annotations  # So that the field study is tuned without importing the networks.

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .. import eedn, temporal
from ..datasets import Classifier, Dataset, Schema, measure
from ..params import Param, Settings
from ..temporal.design import Design, TwoLayer
from ..temporal.settings import WTA, Coding, Grid, Mean, Neuron
from .field import FieldStudy
from .tuning_trials import Task, Trial, Values


class FieldTask(Task):
    """The field study. Each measure is over all fields; answered accuracy is single-spike accuracy."""

    usual = ("t_rise", "t_fall", "threshold", "t_wta")

    def __init__(self, study: FieldStudy, **start: Any) -> None:
        """``start`` replaces the slides' values, for the first trial and for whatever is not searched."""
        declared = {**Neuron.params(), "t_wta": WTA.params()["window"], **Mean.params(), **Grid.params()}
        declared["coding"] = Coding.params()["coding"]
        layout = {"size": study.size, "stride": study.stride, "coding": study.coding.coding}
        usual = {name: p.default for name, p in declared.items()} | dataclasses.asdict(study.neuron) | layout
        super().__init__(study.train, study.score, declared, usual)
        self.study, self.given = study, {name: self.checked(name, [start[name]])[0] for name in start}
        self.start |= self.given

    def range(self, name: str) -> tuple[Any, Any] | list[Any]:
        if name == "threshold":
            scale = self.study.neuron.threshold / Neuron().threshold
            return 5 * scale, 120 * scale
        if name == "size":
            return 1, min(self.study.schema.shape[:2])
        return (0.005, 1.0) if name == "t_wta" else super().range(name)

    def measure(self, values: Values, coverage: float | None = None, data: Dataset | None = None) -> Trial:
        chosen, study = self.start | values, self.study
        layout = chosen["size"], chosen["stride"], chosen["coding"]
        if data is not None or layout != (study.size, study.stride, study.coding.coding):
            study = FieldStudy(self.train, self.score if data is None else data, *layout)
        # Unless it is given, the threshold keeps in step with the field's size.
        chosen["threshold"] = (self.given | values).get("threshold", study.neuron.threshold)
        result = study.run(Neuron.pick(chosen), chosen["t_wta"], chosen["silent"])
        right, answered = np.nansum(result.single_accuracy * result.coverage), result.coverage.sum()
        single = float(right / answered) if answered else math.nan
        return Trial(values, float(result.heldout_accuracy.mean()), single, float(result.coverage.mean()))


class _ModelTask(Task):
    def fit(self, values: Values) -> Classifier:
        """The model that ``values`` give."""
        raise NotImplementedError

    def measure(self, values: Values, coverage: float | None = None, data: Dataset | None = None) -> Trial:
        model, data = self.fit(values), self.score if data is None else data
        window = None
        curve: tuple[tuple[float, ...], ...] = ()
        if isinstance(model, temporal.Network):
            # The window is set on the scored examples, never on the ones that check the result.
            model = model.with_coverage(self.score, coverage) if coverage else model
            window, curve = (
                model.window,
                tuple(map(tuple, model.curve(data, 20).drop(columns="accuracy").to_numpy().tolist())),
            )
        found = measure(model.classify(data), model.schema.targets(data))
        return Trial(values, found["accuracy"], found["answered_accuracy"], found["coverage"], window, curve)


class TwoLayerTask(_ModelTask):
    """The slides' two-layer network. "placement" stands for all the corners: row_1, column_1 and so on."""

    usual = (*TwoLayer.params(), "placement")

    def __init__(
        self,
        train: Dataset,
        score: Dataset,
        start: TwoLayer | None = None,
        corners: Sequence[tuple[int, int]] | None = None,
        size: int = 4,
    ) -> None:
        self.size, (*sides, self.channels) = Grid(size).size, Schema.learn(train).shape
        last = [max(1, side - size + 1) for side in sides]
        if corners is None:  # The usual ones, which are for 28x28, stretched to these images.
            corners = (
                np.rint(1 + (np.array(TwoLayer.CORNERS) - 1) * (np.array(last) - 1) / 24).astype(int).tolist()
            )
        declared, values = TwoLayer.params(), dataclasses.asdict(start or TwoLayer())
        for number, corner in enumerate(corners or (), 1):
            for axis, value, end in zip(("row", "column"), corner, last, strict=True):
                name = f"{axis}_{number}"
                declared[name] = Param(1, f"{axis} of a field's corner", int, 1, end, slider=(1, end, 1))
                values[name] = declared[name].check(name, value)
        super().__init__(train, score, declared, values)
        self.groups["placement"] = list(declared)[len(TwoLayer.params()) :]

    def corners(self, values: Values) -> list[tuple[int, int]]:
        places = [(self.start | values)[name] for name in self.groups["placement"]]
        return list(zip(places[::2], places[1::2], strict=True))

    def fit(self, values: Values) -> temporal.Network:
        design = TwoLayer.pick(self.start | values).design(self.corners(values), self.size, self.channels)
        return temporal.fit(self.train, design)

    def fingerprint(self) -> str:
        return f"{super().fingerprint()} {self.size}"


class TemporalTask(_ModelTask):
    """Any temporal design. A parameter's name is its path, such as "units.0.neurons" or "training.rate"."""

    usual = ("training.rate", "training.margin")

    def __init__(self, train: Dataset, score: Dataset, preset: str | Design = "quick", seed: int = 0) -> None:
        self.design = preset if isinstance(preset, Design) else temporal.preset(preset, train)
        self.seed = seed
        leaves = list(_leaves(self.design))
        super().__init__(train, score, {n: p for n, p, _ in leaves}, {n: value for n, _, value in leaves})

    def fit(self, values: Values) -> temporal.Network:
        return temporal.fit(self.train, _replaced(self.design, values), seed=self.seed)

    def fingerprint(self) -> str:
        return f"{super().fingerprint()} {self.design} {self.seed}"


class EednTask(_ModelTask):
    """The training settings of an Eedn preset. ``start`` replaces the preset's own."""

    usual = ("rate", "hysteresis", "gain")

    def __init__(self, train: Dataset, score: Dataset, preset: str = "quick", **start: Any) -> None:
        schema = Schema.learn(train)
        self.layers, training, _ = eedn.preset_for(preset, schema, len(train))
        super().__init__(train, score, training.params(), dataclasses.asdict(training.replace(**start)))

    def fit(self, values: Values) -> eedn.Network:
        return eedn.fit(self.train, self.layers, training=eedn.Training.pick(self.start | values))

    def fingerprint(self) -> str:
        return f"{super().fingerprint()} {self.layers}"


def _children(node: Any) -> dict[str, Any]:
    if isinstance(node, tuple):
        return {str(index): item for index, item in enumerate(node)}
    return (
        {f.name: getattr(node, f.name) for f in dataclasses.fields(node)}
        if dataclasses.is_dataclass(node)
        else {}
    )


def _leaves(node: Any, path: str = "") -> Iterator[tuple[str, Param, Any]]:
    """The path, declaration and value of each declared parameter in a tree of records."""
    declared = node.params() if isinstance(node, Settings) else {}
    for name, child in _children(node).items():
        yield from (
            [(path + name, declared[name], child)] if name in declared else _leaves(child, f"{path}{name}.")
        )


def _replaced(node: Any, values: Values, path: str = "") -> Any:
    """A tree of records with ``values`` put at their paths."""
    if not (children := _children(node)):
        return values.get(path[:-1], node)
    new = {name: _replaced(child, values, f"{path}{name}.") for name, child in children.items()}
    return tuple(new.values()) if isinstance(node, tuple) else dataclasses.replace(node, **new)

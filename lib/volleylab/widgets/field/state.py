"""All that the Fields page depends on, and what follows from a change to it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import datasets
from ...errors import InputError
from ...params import Param, param
from ...studies.field import FieldStudy
from ...temporal.coding import encode
from ...temporal.settings import THRESHOLD_PER_SPIKE, WTA, Coding, Grid, Mean, Neuron, Split
from ..data import given, image_shape, named
from ..state import Item, State, check_corner, custom, like

MAIN = ("t_rise", "t_fall", "threshold", "t_wta")
OTHER = ("response", "pivot", "slope", "dilate", "t_max", "w_max", "silent")
FIELDS = ("size", "stride", "coding")
COUNTS = ("train_count", "score_count")
MEASURED = ("data", *MAIN, *OTHER, *FIELDS, *COUNTS)  # All that the maps' numbers depend on.
VIEWS = {"as in the slides": "slides", "held out": "heldout", "minus published": "difference"}


class Halves(Item):
    """A study's own images to train on and to score. Of other data, both come from the training set."""


@dataclass(frozen=True)
class Tuned:
    """A search's best ``settings`` so far, and the mean held-out accuracy ``before`` and ``after``."""

    settings: dict[str, Any]
    before: float
    after: float
    trials: int = 0
    running: bool = True

    def applies_to(self, state: "FieldState") -> bool:
        return self.settings == state.values(*MEASURED)


def _check_pattern(name: str, neurons: Any) -> tuple[int, ...] | None:
    if neurons is None:
        return None
    if not isinstance(neurons, list | tuple):
        raise InputError(f"{name} is {neurons!r}, but must be a list of neurons, such as [4, 7, 9].")
    return tuple(sorted({Param(0, "a neuron", int, low=0).check(name, neuron) for neuron in neurons}))


@dataclass(frozen=True)
class FieldState(State):
    """A threshold of None becomes the slides' threshold, in proportion to a field's spikes."""

    t_rise: float = like(Neuron, "t_rise")
    t_fall: float = like(Neuron, "t_fall")
    threshold: float | None = like(Neuron, "threshold", default=None)
    t_wta: float = like(WTA, "window")
    pivot: float = like(Neuron, "pivot")
    slope: float = like(Neuron, "slope")
    dilate: float = like(Neuron, "dilate")
    t_max: float = like(Neuron, "t_max")
    w_max: float = like(Neuron, "w_max")
    response: str = like(Neuron, "response", also=None)
    silent: str = like(Mean, "silent")
    size: int = like(Grid, "size", slider=(1, 20, 1), pair=False)
    stride: int = like(Grid, "stride", slider=(1, 8, 1), pair=False)
    coding: str = like(Coding, "coding")
    train_count: int | None = like(Split, "train", label="Images to train")
    score_count: int | None = like(Split, "score", label="Images to score")
    view: str = param("slides", "the measures that the maps show", choices=tuple(VIEWS.values()))
    field: tuple[int, int] = custom((13, 15), "the corner of the field to look at closely", check_corner)
    pattern: tuple[int, ...] | None = custom(None, "the picked row's neurons", _check_pattern)
    tunings: tuple[Tuned, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        Neuron.pick(vars(self) | {"threshold": self.threshold or 1})

    @property
    def neuron(self) -> Neuron:
        return Neuron.pick(vars(self))

    @property
    def usual_threshold(self) -> float:
        patch = np.zeros(self.size**2 * image_shape(self.data)[2], np.uint8)
        return THRESHOLD_PER_SPIKE * len(encode(patch, Coding(self.coding)).lines)


def follow(old: FieldState, changes: dict[str, Any]) -> FieldState:
    """Fit what was not given to what was."""
    state = old.replace(**changes)
    fitted: dict[str, Any] = {"size": min(state.size, *image_shape(state.data)[:2])}
    if state.data is not old.data:
        fitted |= dict.fromkeys(COUNTS)
    if state.values("data", "field", *FIELDS) != old.values("data", "field", *FIELDS):
        fitted["pattern"] = None
    if "tunings" in changes and old.tunings and old.tunings[-1].running and old.tunings[-1].applies_to(old):
        fitted |= state.tunings[-1].settings  # The sliders follow a search, until the user moves one.
    state = old.replace(**fitted | changes)

    if state.threshold is None:
        return state.replace(threshold=state.usual_threshold)
    if "threshold" in changes or state.values("data", *FIELDS) == old.values("data", *FIELDS):
        return state
    return state.replace(threshold=round(state.threshold * state.usual_threshold / old.usual_threshold, 6))


def settings_of(study: FieldStudy) -> dict[str, Any]:
    """The settings that make this study: from a named set if they can, so that scripts and links can too."""
    fields = {"size": study.size, "stride": study.stride, "coding": study.coding.coding}
    name, first, second = study.train.name, len(study.train), len(study.score)
    if name in datasets.NAMES and datasets.on_disk(name):
        whole = named(name).value[0]
        if _same(study.train, whole[:first]) and _same(study.score, whole[first : first + second]):
            usual = Split().counts(len(whole)) == (first, second)
            return fields | {"data": name} | ({} if usual else {"train_count": first, "score_count": second})
    return fields | {"data": Halves(**vars(given((study.train, study.score))))}


def _same(one: datasets.Dataset, other: datasets.Dataset) -> bool:
    labels = one.required_labels(), other.required_labels()
    return np.array_equal(one.images, other.images) and np.array_equal(*labels)

"""The network page's workshop: a map of layer-1 fields to pick from, and two layers trained on the picked."""

import functools
from typing import Any

import numpy as np

from ... import temporal
from ...datasets import Dataset
from ...errors import InputError
from ...studies.field import FieldResult, FieldStudy
from ..state import Item
from .state import WIRED, Corners

VALIDATION, TRAINED, SURVEYED, TESTED = 0.15, 10_000, 4000, 2000
PARTS = f"""learning, validation = train.split({VALIDATION})
learning, validation, scored = learning[:{TRAINED}], validation[:{TESTED}], test[:{TESTED}]"""


@functools.lru_cache(2)
def parts(data: Item) -> tuple[Dataset, Dataset, Dataset]:
    """The examples that train the page's networks, those that set a window, and those that score it."""
    train, test = data.value
    learning, validation = train.split(VALIDATION)
    return learning[:TRAINED], validation[:TESTED], test[:TESTED]


def has_images(data: Item) -> bool:
    return bool(data.value[0].layout.kind == "image")


def image_size(data: Item) -> str:
    return "{}x{}".format(*data.value[0].layout.shape)


def field_size(data: Item) -> int:
    return int(min(4, *data.value[0].layout.shape[:2]))


@functools.lru_cache(4)
def survey(data: Item) -> FieldResult:
    """Every field, scored alone. No validation or test example takes part, since the map guides a choice."""
    height, width, _ = data.value[0].layout.shape
    stride = max(1, min(2, height // 8), -(-max(height, width) // 16))
    return FieldStudy.split(parts(data)[0][:SURVEYED], size=field_size(data), stride=stride).run()


def suggested(data: Item) -> Corners:
    """The slides' fields for images of their size, and as many of the best for any others."""
    if not has_images(data):
        return ()
    if image_size(data) == "28x28":
        return temporal.TwoLayer.CORNERS
    result = survey(data)
    best = np.argsort(-result.heldout_accuracy, None, kind="stable")[: len(temporal.TwoLayer.CORNERS)]
    rows, columns = np.unravel_index(best, result.heldout_accuracy.shape)
    return tuple(zip(result.rows[rows].tolist(), result.columns[columns].tolist(), strict=True))


def inside(data: Item, fields: Corners) -> Corners:
    """The fields that lie on this data's images."""
    last = np.array(data.value[0].layout.shape[:2]) - field_size(data) + 1
    return tuple(corner for corner in fields if (corner <= last).all())


@functools.lru_cache(4)
def two_layers(data: Item, fields: Corners, settings: temporal.TwoLayer) -> Item:
    if not has_images(data):
        raise InputError(
            f"Your two layers read fields of images, but {data.name} has {data.value[0].layout}."
        )
    if not inside(data, fields):
        raise InputError("Your two layers need at least one field. Click some on the map.")
    shape: tuple[Any, ...] = inside(data, fields), field_size(data), data.value[0].layout.shape[2]
    network = temporal.fit(parts(data)[0], settings.design(*shape))
    code = f"vl.temporal.fit(learning, vl.temporal.{settings!r}.design{shape!r})"
    return Item(WIRED.name, code, lambda: network)

"""How the records of a version-1 model file become today's. Each function changes a record's fields in place.

Version 1 accepted settings that did nothing. They are refused now, so they return to their defaults here.
"""

from collections.abc import Callable
from typing import Any

from . import temporal

Fields = dict[str, Any]


def _schema(fields: Fields) -> None:
    fields["kind"] = "table" if fields.pop("table") else "image"


def _coding(fields: Fields) -> None:
    if fields["coding"] == "direct":
        del fields["cuts"]


def _excite(fields: Fields) -> None:
    if fields["reach"]:
        fields["neuron"] = fields["neuron"].replace(threshold=temporal.Neuron().threshold)
    if fields["rule"] == "reward":
        del fields["gain"], fields["silent"]
    if fields["size"] is None or fields["corners"]:
        del fields["stride"]


def _design(fields: Fields) -> None:
    if fields["units"][-1].rule != "reward":
        del fields["training"]


def _network(fields: Fields) -> None:
    design, columns = fields["design"], iter(fields.pop("columns"))
    units = [
        temporal.Layer(unit, next(columns)) if isinstance(unit, temporal.Excite) else unit
        for unit in design.units
    ]
    fields.update(coding=design.coding, units=tuple(units))


FROM_VERSION_1: dict[str, Callable[[Fields], None]] = {
    "datasets.Schema": _schema,
    "temporal.Coding": _coding,
    "temporal.Excite": _excite,
    "temporal.Design": _design,
    "temporal.Network": _network,
}

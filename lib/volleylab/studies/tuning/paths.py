"""The parameters of a design, each named by its path, such as "units.0.neuron.t_rise"."""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ...errors import InputError
from ...params import Param, Settings

Plain = int | float | str | None


def parameters(node: Any, prefix: str = "") -> Iterator[tuple[str, Param, Any]]:
    """The path, declaration and value of each parameter below ``node``, a user's own records included."""
    declared = node.params() if isinstance(node, Settings) else {}
    for name, child in _children(node).items():
        path = prefix + name
        if name in declared:
            yield path, declared[name], child
        elif type(child) in (bool, int, float):
            # A float may have been given a whole number.
            kind = float if node.__dataclass_fields__[name].type in (float, "float") else type(child)
            yield path, Param(child, f"a field of {type(node).__name__}", kind), child
        elif path == "coding" or prefix == "units.":
            yield (
                path,
                Param(child, "the whole part, for a list of others to replace", object, also=object),
                child,
            )
        # Other tuples, such as corners and a curve's points, are data.
        if dataclasses.is_dataclass(child) or path == "units":
            yield from parameters(child, f"{path}.")


def replaced(node: Any, values: Mapping[str, Any], prefix: str = "") -> Any:
    """A copy of ``node`` with ``values`` put at their paths. A record takes all of its changes at once."""
    below = [path.removeprefix(prefix) for path in values if path.startswith(prefix)]
    if not below:
        return node
    children = _children(node)
    for name in dict.fromkeys(path.partition(".")[0] for path in below):
        if name not in children:
            raise InputError(f"{prefix[:-1]} is {label(node)}, which has no {name}.")
        children[name] = replaced(values.get(prefix + name, children[name]), values, f"{prefix}{name}.")
    return tuple(children.values()) if isinstance(node, tuple) else dataclasses.replace(node, **children)


def idle(node: Any, prefix: str = "") -> dict[str, str]:
    """The paths that the records below ``node`` say have no effect, each with the reason."""
    found = {prefix + path: reason for path, reason in getattr(node, "idle", {}).items()}
    for name, child in _children(node).items():
        if dataclasses.is_dataclass(child) or name == "units":
            found |= idle(child, f"{prefix}{name}.")
    return found


def label(value: Any) -> Any:
    """A value as a table or a journal holds it: plain ones as they are, and objects by a name that lasts."""
    if isinstance(value, Plain):
        return value
    return getattr(value, "__name__", None) or re.sub(r" at 0x\w+", "", repr(value))


def _children(node: Any) -> dict[str, Any]:
    if isinstance(node, tuple):
        return {str(index): item for index, item in enumerate(node)}
    fields = dataclasses.fields(node) if dataclasses.is_dataclass(node) else ()
    return {field.name: getattr(node, field.name) for field in fields if field.init}

"""Saving and loading models: a zip of ``model.json`` and .npy arrays, with no pickle.

A record is stored under its public name, such as "temporal.Network". Loading builds only the frozen
dataclasses that the packages in ``PACKAGES`` export, and each of those checks its own fields. A user's own coding
or unit is stored as its fields, and is built only from a class that the caller of ``load`` hands over.
"""

import dataclasses
import importlib
import io
import json
import types
import typing
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .datasets import limits
from .datasets.arrays import read_array
from .datasets.sources import head
from .errors import InputError
from .files import StrPath, atomic, reading
from .migrations import FROM_VERSION_1

FORMAT = "volleylab"
VERSION = 2
MANIFEST = "model.json"
MANIFEST_BYTES = 20_000_000
PACKAGES = ("datasets", "eedn", "temporal", "truenorth")


def save(model: Any, path: StrPath) -> None:
    """Write a ``model`` or a checkpoint. If that fails or is killed, an old file at ``path`` stays whole.

    No code is saved. A user's learning rule leaves only its description, since the network answers without it.
    A user's coding or unit must be a dataclass: its fields are saved, and ``load`` needs the class.

    >>> vl.save(vl.Column([[8, 2]]), "column.volley")
    >>> vl.load("column.volley").weights
    array([[8., 2.]], dtype=float32)
    """
    content = to_bytes(model)
    with atomic(path) as file:
        file.write(content)


def to_bytes(model: Any) -> bytes:
    """The file that ``save`` writes. The same model always gives the same bytes."""
    if not _public_name(type(model)):
        raise InputError(f"The model is a {type(model).__name__}, but must be a network or a checkpoint.")
    arrays: dict[str, np.ndarray] = {}
    manifest = {"format": FORMAT, "version": VERSION, "model": _encode(model, "model", arrays)}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(MANIFEST, "w") as member:
            member.write(json.dumps(manifest, indent=1).encode())
        for name, array in arrays.items():
            with archive.open(name, "w") as member:
                np.save(member, array, allow_pickle=False)
    return content.getvalue()


def load(source: StrPath | bytes | memoryview, name: str = "The model file", own: Iterable[type] = ()) -> Any:
    """Read what ``save`` wrote. ``source`` is a path, or an upload's bytes, which messages call ``name``.

    ``own`` lists the classes of any codings and units of the user's own that the model has.

    >>> vl.load(vl.storage.to_bytes(vl.Neuron(threshold=20))).threshold
    20.0
    """
    given = io.BytesIO(source) if isinstance(source, bytes | memoryview) else Path(source).expanduser()
    with (
        reading(given if isinstance(given, Path) else name, "a volleylab model"),
        given.open("rb") if isinstance(given, Path) else given as file,
    ):
        if not zipfile.is_zipfile(file):
            cut = head(file).startswith(b"PK")
            raise InputError("It is cut off or damaged." if cut else "It is not a volleylab model.")
        with zipfile.ZipFile(file) as archive:
            limits.check_unpacked(sum(member.file_size for member in archive.infolist()))
            manifest = _manifest(archive)
            migrations = FROM_VERSION_1 if manifest["version"] == 1 else {}
            classes = {kind.__name__: kind for kind in own}
            model = _Decoder(archive, migrations, classes, set()).decode(manifest["model"])
        if not dataclasses.is_dataclass(model):
            raise InputError("It holds no model.")
        return model


def _manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    manifest = None
    if MANIFEST in archive.namelist():
        limits.check(f"The size of {MANIFEST}", archive.getinfo(MANIFEST).file_size, MANIFEST_BYTES, "bytes")
        manifest = json.loads(archive.read(MANIFEST))
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError("It is not a volleylab model.")
    if manifest["version"] not in (1, VERSION):
        raise InputError(
            f"It has format version {manifest['version']}, but this volleylab reads up to version {VERSION}. "
            "A newer file needs a newer volleylab."
        )
    return manifest


def _record(name: str) -> Any:
    """The dataclass that has a public name, or None."""
    package, _, title = name.partition(".")
    if package not in PACKAGES:
        return None
    module = importlib.import_module(f".{package}", __package__)
    found = getattr(module, title) if title in module.__all__ else None
    return found if isinstance(found, type) and dataclasses.is_dataclass(found) else None


def _public_name(kind: type) -> str | None:
    """The name that a class of the library's is stored under, or None if it is another class."""
    name = f"{kind.__module__.removeprefix(f'{__package__}.').split('.')[0]}.{kind.__name__}"
    return name if _record(name) is kind else None


def _encode(value: Any, place: str, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[f"{place}.npy"] = value
        return {"array": f"{place}.npy"}
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, tuple):
        return [_encode(item, f"{place}.{index}", arrays) for index, item in enumerate(value)]
    name = _public_name(type(value))
    if not name and hasattr(value, "stand_in"):
        return _encode(value.stand_in(), place, arrays)
    if not dataclasses.is_dataclass(type(value)):
        raise InputError(
            f"{place} is a {type(value).__name__}, and cannot be saved. A coding or unit of your own must be a "
            "dataclass whose fields are numbers, text, arrays, tuples or records of the library's."
        )
    names = [field.name for field in dataclasses.fields(value) if field.init]
    if not name and (
        lost := [
            key for key in getattr(value, "__dict__", ()) if key not in names and not key.startswith("_")
        ]
    ):
        raise InputError(
            f"{type(value).__name__}.{lost[0]} would be lost in saving. Declare it as a field, with a type."
        )
    fields = {field: _encode(getattr(value, field), f"{place}.{field}", arrays) for field in names}
    return {"type": name, "fields": fields} if name else {"own": type(value).__name__, "fields": fields}


@dataclasses.dataclass
class _Decoder:
    archive: zipfile.ZipFile
    migrations: dict[str, Any]
    own: dict[str, type]
    seen: set[str]

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return tuple(map(self.decode, node))
        if not isinstance(node, dict):
            return node
        if "array" in node:
            return self._array(node["array"])
        fields = {name: self.decode(item) for name, item in node["fields"].items()}
        return self._own(node["own"], fields) if "own" in node else self._library(node["type"], fields)

    def _array(self, name: str) -> np.ndarray:
        if name in self.seen:  # Otherwise a small file could unpack to any size.
            raise InputError(f"It uses the array {name} twice.")
        self.seen.add(name)
        with self.archive.open(name) as member:
            return read_array(member)

    def _own(self, name: str, fields: dict[str, Any]) -> Any:
        if name not in self.own:
            raise InputError(
                f"It has a {name}, which is its author's own code and is not in the file. "
                f"In Python, define that class and call vl.load(path, own=[{name}])."
            )
        return self.own[name](**fields)

    def _library(self, name: str, fields: dict[str, Any]) -> Any:
        kind = _record(name)
        if kind is None:
            raise InputError(f"It holds a {name!r}, which is no part of a model in this volleylab.")
        if name in self.migrations:
            self.migrations[name](fields)
        hints = typing.get_type_hints(kind)
        for field, value in fields.items():
            if not _fits(value, hints[field]):
                raise InputError(f"In a {name}, {field} is a {type(value).__name__} of the wrong kind.")
        return kind(**fields)


def _fits(value: Any, hint: Any) -> bool:
    """Whether a value is what its field's annotation says."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return any(_fits(value, part) for part in parts)
    if origin is tuple and isinstance(value, tuple):
        parts = parts[:1] * len(value) if parts[-1] is ... else parts
        return len(parts) == len(value) and all(map(_fits, value, parts, strict=True))
    if isinstance(value, bool):
        return hint in (bool, Any)
    return hint is Any or isinstance(value, (int, float) if hint is float else origin or hint)

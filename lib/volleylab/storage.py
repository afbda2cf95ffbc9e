"""Saving and loading models: a zip of ``model.json`` and .npy arrays, with no pickle.

A record is stored under its public name, such as "temporal.Network". Loading builds only the frozen
dataclasses that the packages in ``PACKAGES`` export, and each of those checks its own fields.
"""

import dataclasses
import importlib
import io
import json
import types
import typing
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from .datasets import limits
from .datasets.arrays import read_array
from .datasets.sources import head
from .errors import InputError
from .files import StrPath, atomic, reading

FORMAT = "volleylab"
VERSION = 1
MANIFEST = "model.json"
MANIFEST_BYTES = 20_000_000
PACKAGES = ("datasets", "eedn", "temporal", "truenorth")


def save(model: Any, path: StrPath) -> None:
    """Write a model or a checkpoint. If that fails or is killed, an old file at ``path`` stays whole."""
    content = to_bytes(model)
    with atomic(path) as file:
        file.write(content)


def to_bytes(model: Any) -> bytes:
    """The file that ``save`` writes. The same model always gives the same bytes."""
    if not dataclasses.is_dataclass(model):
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


def load(source: StrPath | bytes | memoryview, name: str = "The model file") -> Any:
    """Read what ``save`` wrote, from a path, or from an upload's bytes, which messages call ``name``."""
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
            model = _decode(_manifest(archive)["model"], archive, set())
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
    if manifest["version"] != VERSION:
        raise InputError(
            f"It has format version {manifest['version']}, but this volleylab reads version {VERSION}. "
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
    kind = type(value)
    name = f"{kind.__module__.removeprefix(f'{__package__}.').split('.')[0]}.{kind.__name__}"
    if _record(name) is not kind:
        raise InputError(f"{place} is a {name}, but only the library's public dataclasses can be saved.")
    fields = [field.name for field in dataclasses.fields(kind) if field.init]
    return {"type": name, "fields": {f: _encode(getattr(value, f), f"{place}.{f}", arrays) for f in fields}}


def _decode(node: Any, archive: zipfile.ZipFile, seen: set[str]) -> Any:
    if isinstance(node, list):
        return tuple(_decode(item, archive, seen) for item in node)
    if not isinstance(node, dict):
        return node
    if "array" in node:
        if node["array"] in seen:  # Otherwise a small file could unpack to any size.
            raise InputError(f"It uses the array {node['array']} twice.")
        seen.add(node["array"])
        with archive.open(node["array"]) as member:
            return read_array(member)
    kind = _record(node["type"])
    if kind is None:
        raise InputError(f"It holds a {node['type']!r}, which is no part of a model in this volleylab.")
    fields = {name: _decode(item, archive, seen) for name, item in node["fields"].items()}
    if node["type"] == "datasets.Schema" and "table" in fields:
        fields["kind"] = "table" if fields.pop("table") else "image"
    hints = typing.get_type_hints(kind)
    for name, value in fields.items():
        if not _fits(value, hints[name]):
            raise InputError(f"In a {node['type']}, {name} is a {type(value).__name__} of the wrong kind.")
    return kind(**fields)


def _fits(value: Any, hint: Any) -> bool:
    """Whether a value is what its field's annotation says."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return any(_fits(value, part) for part in parts)
    if origin is tuple and isinstance(value, tuple):
        parts = parts[:1] * len(value) if parts[-1] is ... else parts
        return len(parts) == len(value) and all(map(_fits, value, parts))
    if isinstance(value, bool):
        return hint in (bool, Any)
    return hint is Any or isinstance(value, (int, float) if hint is float else origin or hint)

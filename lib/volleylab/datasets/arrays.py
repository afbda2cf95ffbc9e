"""Arrays in .npy and IDX files. Their headers are checked against the limits before they are believed."""

import math
import struct
from typing import IO

import numpy as np

from ..errors import InputError
from ..files import reading
from . import limits
from .dataset import Dataset
from .layout import Layout
from .schema import Schema
from .sources import Files, head, role_of, unpacked

IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
NPY = b"\x93NUMPY"


def is_array(start: bytes) -> bool:
    return start.startswith(NPY) or (len(start) > 3 and start[:2] == b"\0\0" and start[2] in IDX_TYPES)


def read_array(file: IO[bytes]) -> np.ndarray:
    """The array in an IDX or .npy stream, packed or not."""
    stream = unpacked(file)
    is_npy = head(stream).startswith(NPY)
    shape, dtype = _header(stream)
    if is_npy:
        stream.seek(0)
        array = np.lib.format.read_array(stream, allow_pickle=False)
    else:
        array = np.empty(shape, dtype)
        if (got := stream.readinto(array.reshape(-1).view(np.uint8))) < array.nbytes:
            raise InputError(
                f"It is cut off: shape {shape} needs {array.nbytes:,} bytes, but there are {got:,}."
            )
    # Reading to the end is also what makes gzip and zip check their sums.
    if stream.read(1):
        raise InputError(f"It holds more data than its header's shape {shape}.")
    return array.astype(dtype.newbyteorder("="), copy=False)


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    start = head(stream)
    if start.startswith(NPY):
        old = np.lib.format.read_magic(stream) == (1, 0)
        header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        shape, _, dtype = header(stream)
    elif is_array(start):
        shape = struct.unpack(f">4x{start[3]}I", stream.read(4 + 4 * start[3]))
        dtype = np.dtype(IDX_TYPES[start[2]])
    else:
        raise InputError("It is neither an IDX nor a .npy array." if start else "The file is empty.")
    if dtype.hasobject:
        raise InputError(
            "It holds pickled Python objects, which could run code and are never loaded. "
            "Save numbers or text instead, as with labels.astype(str)."
        )
    limits.check_unpacked(math.prod(shape) * max(dtype.itemsize, 1))
    return shape, dtype


def read_arrays(files: Files, name: str, layout: str, schema: Schema | None) -> Dataset:
    """One array of examples, or one of events with their starts; and at most one array of labels."""
    headers = {}
    for file in files:
        with reading(name if name.endswith(file) else file, "an array"), files[file].open() as stream:
            headers[file] = _header(unpacked(stream))
    limits.check_unpacked(sum(math.prod(shape) * dtype.itemsize for shape, dtype in headers.values()))
    chosen = _choose(headers)
    shape, dtype = headers[chosen["examples"]]
    if layout == "auto" and schema and shape[1:] == schema.shape[:2]:
        layout = "{}x{}".format(*shape[1:])
    if len(shape) > 1 and dtype.names is None:
        Layout.of(shape[1:], layout)  # Examples that are too large are refused before they are read.
    arrays = {}
    for role, file in chosen.items():
        with reading(name if name.endswith(file) else file, "an array"), files[file].open() as stream:
            arrays[role] = read_array(stream)
    used = " and ".join(file.removesuffix(".npy") for file in chosen.values())
    with reading(name if name.endswith(chosen["examples"]) else used, "data"):
        examples = (
            _recordings(arrays["examples"], arrays.get("starts")) if dtype.names else arrays["examples"]
        )
        data = Dataset(examples, arrays.get("labels"), name, layout)
    if "labels" in chosen:
        data.notes = (f"Label: {chosen['labels'].removesuffix('.npy')}.", *data.notes)
    return data.leaving_out([file for file in files if file not in chosen.values()], "not examples or labels")


def _choose(headers: dict[str, tuple[tuple[int, ...], np.dtype]]) -> dict[str, str]:
    """The file for each role: the one that is named for it, or else the only one that has its shape."""
    named = {
        role: [file for file in headers if role_of(file) == role] for role in ("examples", "labels", "starts")
    }
    rest = {file: header for file, header in headers.items() if role_of(file) in ("", "examples")}
    examples = [file for file, (shape, dtype) in rest.items() if len(shape) > 1 or dtype.names]
    examples = [file for file in examples if file in named["examples"]] or examples
    labels = named["labels"]
    if len(examples) == 1 and not labels:
        count = headers[examples[0]][0][:1]
        labels = [file for file in rest if file not in examples and len(rest[file][0]) == 1]
        labels = [file for file in labels if rest[file][0] == count or len(headers) == 2]
    if len(examples) != 1 or len(labels) > 1 or len(named["starts"]) > 1:
        found = ", ".join(f"{file.removesuffix('.npy')} {headers[file][0]}" for file in list(headers)[:8])
        raise InputError(
            f"It holds {found}, but must hold one array of images and at most one of labels: "
            "x and y, or x_train, y_train, x_test and y_test."
        )
    roles = {"examples": examples, "labels": labels, "starts": named["starts"]}
    return {role: files[0] for role, files in roles.items() if files}


def _recordings(events: np.ndarray, starts: np.ndarray | None) -> list[np.ndarray]:
    """Recording i runs from ``starts[i]`` to ``starts[i + 1]``. With no starts, all events are one recording."""
    if starts is None:
        return [events]
    is_index = starts.ndim == 1 and starts.dtype.kind in "iu" and len(starts) > 1
    if not is_index or starts[0] != 0 or starts[-1] != len(events) or (starts[1:] < starts[:-1]).any():
        raise InputError(f"The starts must be whole numbers that rise from 0 to the {len(events):,} events.")
    return np.split(events, starts[1:-1])

"""Single arrays, from IDX and .npy streams. A header is checked against the limits before it is believed."""

import gzip
import math
import struct
from typing import IO, Any

import numpy as np

from ..errors import InputError
from . import limits

IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
GZIP, NPY = b"\x1f\x8b", b"\x93NUMPY"
BLOCK = 1 << 22


def unpacked(file: IO[bytes]) -> Any:
    """``file`` from its start, through gzip if it is packed."""
    return gzip.GzipFile(fileobj=file) if head(file).startswith(GZIP) else file


def head(file: IO[bytes]) -> bytes:
    file.seek(0)
    start = file.read(8)
    file.seek(0)
    return start


def is_array(start: bytes) -> bool:
    return start.startswith(NPY) or (len(start) > 3 and start[:2] == b"\0\0" and start[2] in IDX_TYPES)


def read_array(file: IO[bytes]) -> np.ndarray:
    """The array in an IDX or .npy stream, packed or not."""
    stream = unpacked(file)
    start = head(stream)
    if start.startswith(NPY):
        old = np.lib.format.read_magic(stream) == (1, 0)
        header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        shape, fortran, dtype = header(stream)
    elif is_array(start):
        shape = struct.unpack(f">4x{start[3]}I", stream.read(4 + 4 * start[3]))
        fortran, dtype = False, np.dtype(IDX_TYPES[start[2]])
    else:
        raise InputError("It is neither an IDX nor a .npy array." if start else "The file is empty.")
    if dtype.hasobject:
        raise InputError(
            "It holds pickled Python objects, which could run code and are never loaded. "
            "Save numbers or text instead, as with labels.astype(str)."
        )
    size = math.prod(shape) * dtype.itemsize
    limits.check_unpacked(max(size, math.prod(shape)))
    buffer = np.empty(size, np.uint8)
    for done in range(0, size, BLOCK):
        block = buffer[done : done + BLOCK]
        if (got := stream.readinto(block)) < len(block):
            raise InputError(
                f"It is cut off: shape {shape} needs {size:,} bytes, but there are {done + got:,}."
            )
    # Reading to the end is also what makes gzip and zip check their sums.
    if stream.read(1):
        raise InputError(f"It holds more data than its header's shape {shape}.")
    array = buffer.view(dtype).reshape(shape, order="F" if fortran else "C")
    return array if dtype.isnative else array.byteswap(inplace=True).view(dtype.newbyteorder())

"""Data with times in it, brought into arrays: event lists, series of unequal length, and ``.ts`` files."""

import math
from typing import Any

import numpy as np

from ..errors import InputError
from . import limits


def are_events(examples: Any) -> bool:
    """Whether ``examples`` is a list of structured arrays, as Tonic gives them."""
    is_list = isinstance(examples, list | tuple) and len(examples) > 0
    return is_list and isinstance(examples[0], np.ndarray) and examples[0].dtype.names is not None


def are_unequal(examples: Any) -> bool:
    """Whether ``examples`` is a list of arrays that differ in shape."""
    return isinstance(examples, list | tuple) and len({getattr(one, "shape", None) for one in examples}) > 1


def first_spikes(recordings: Any) -> tuple[np.ndarray, str]:
    """Each line's first event as (N, y, x, p), in ms from its recording's start; and a sentence on the rest."""
    for index, events in enumerate(recordings):
        if not are_events([events]) or not {"t", "x"} <= set(events.dtype.names):
            raise InputError(f"Recording {index} (counting from 0) must be an array with the fields t and x.")
    places = [_places(events, index) for index, events in enumerate(recordings)]
    shape = tuple(
        int(size) + 1 for size in np.max([place.max(axis=1, initial=0) for place in places], axis=0)
    )
    limits.check("The number of the events' lines", math.prod(shape), limits.LINES)
    limits.check_unpacked(8 * len(recordings) * math.prod(shape))
    times = np.full((len(recordings), *shape), np.inf)
    for example, events, place in zip(times, recordings, places, strict=True):
        if len(events):
            np.minimum.at(example, tuple(place), (events["t"] - events["t"].min()) / 1000)
    total, kept = sum(map(len, recordings)), int(np.isfinite(times).sum())
    return times, f"Each line keeps its first event: {total - kept:,} later ones of {total:,} are dropped."


def _places(events: Any, index: int) -> np.ndarray:
    """Each event's y, x and polarity, as (3, events)."""
    y, x, p = (events[name] if name in events.dtype.names else np.zeros(len(events)) for name in "yxp")
    # Some cameras write the polarities as -1 and 1.
    places = np.array([y, x, np.where(p == -1, 0, p)], float)
    if not (np.isfinite(events["t"]).all() and ((places >= 0) & (places < 2**31) & (places % 1 == 0)).all()):
        raise InputError(
            f"In recording {index} (counting from 0), t must be finite, and x, y and p whole numbers from 0."
        )
    return places.astype(np.int64)


def padded(series: Any) -> Any:
    """A list of series as one array, with NaN after the end of each short one."""
    if not isinstance(series, list | tuple) or not series:
        return series
    try:
        arrays = [np.asarray(one, float) for one in series]
    except (TypeError, ValueError) as error:
        raise InputError(f"Each series must be numbers, with channels of one length ({error}).") from None
    if len({array.shape[:-1] for array in arrays}) > 1 or not all(array.ndim for array in arrays):
        raise InputError(
            "Each series must be (time,) or (channels, time), and all must have the same channels."
        )
    shape = (len(arrays), *arrays[0].shape[:-1], max(array.shape[-1] for array in arrays))
    limits.check_unpacked(8 * math.prod(shape))
    result = np.full(shape, np.nan)
    for row, array in zip(result, arrays, strict=True):
        row[..., : array.shape[-1]] = array
    return result


def parse_ts(text: str) -> tuple[list[list[np.ndarray]], list[str]]:
    """The series and labels in aeon's and sktime's format. There are no labels unless its header says so."""
    header: dict[str, str] = {}
    series, labels = [], []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line.startswith("@"):
            key, value, *_ = (*line.lower().split(), "")
            header[key] = value
        elif "@data" in header and line and not line.startswith("#"):
            if "true" in (header.get("@timestamps"), header.get("@targetlabel")):
                raise InputError("It has time stamps or a target for regression, but must be plain series.")
            channels = line.replace("?", "nan").split(":")
            if header.get("@classlabel") == "true":
                labels.append(channels.pop().strip())
            try:
                series.append([np.array(channel.split(","), float) for channel in channels])
            except ValueError as error:
                raise InputError(f"Line {number} must hold numbers ({error}).") from None
    if not series:
        raise InputError("It has no series after a line @data.")
    return series, labels


def on_sensor(times: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Spike times (N, y, x, p), cut or filled with silence to a sensor of ``shape``."""
    kept = times[:, : shape[0], : shape[1], : shape[2]]
    missing = [(0, wanted - size) for size, wanted in zip(kept.shape[1:], shape, strict=True)]
    return np.pad(kept, [(0, 0), *missing], constant_values=np.inf)

"""Where a page's models come from: files, examples that are trained once, and models sent by another page."""

import contextlib
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import datasets, storage
from ..datasets import Dataset
from ..errors import InputError
from ..resources import cache_folder
from .data import named
from .state import Item

_LEARNERS = "datasets", "eedn", "temporal"
_TRIED = 100  # Examples by which a model is judged to know a data set.


def opened(path: str | Path) -> Item:
    """The model in a user's file."""
    model, name = storage.load(path), Path(path).name
    return Item(f"{name} (file)", f"vl.load({name!r})", lambda: model)


def given(name: str, model: Any) -> Item:
    """A model that came from Python."""
    return Item(name, "...  # Put here the network that the panel was given.", lambda: model)


def ready_made(kind: ModuleType, data: Item, examples: Dataset, on_step: Callable[[Any], Any]) -> Any:
    """The ``quick`` network of a ``kind``, ``eedn`` or ``temporal``, trained on some ``examples`` of ``data``.

    A named set's is kept in the user's cache until the library changes.
    """
    name = f"{kind.__name__}-{data.name}-{len(examples)}.volley"
    path = cache_folder() / "examples" / name if data.name in datasets.NAMES else None
    sources = (file for part in _LEARNERS for file in (Path(__file__).parents[1] / part).rglob("*.py"))
    with contextlib.suppress(InputError, OSError):
        if path and path.stat().st_mtime > max(file.stat().st_mtime for file in sources):
            return storage.load(path)
    for step in kind.train(examples, "quick"):
        on_step(step)
    if path:
        with contextlib.suppress(InputError, OSError):  # A cache that cannot be written only costs time.
            _save(step.network, path)
    return step.network


def send(model: Any, title: str) -> str:
    """Keep a model for other pages, and return the name by which ``received`` finds it.

    The name holds a checksum of the model, so it can never come to mean another.
    """
    ticket = hashlib.sha256(storage.to_bytes(model)).hexdigest()[:12]
    _save(model, cache_folder() / "sent" / f"{ticket}.volley")
    return f"{title} ({ticket})"


def received(name: Any) -> Item | None:
    """The model that was sent under this name, if this machine has it."""
    match = re.fullmatch(r".{1,60} \(([0-9a-f]{12})\)", str(name))
    if match and (path := cache_folder() / "sent" / f"{match[1]}.volley").is_file():
        code = "vl.load('eedn.volley')  # The chip page gives this file under Export."
        return Item(name, code, lambda: storage.load(path))
    return None


def reads(model: Any, examples: Dataset) -> bool:
    """Whether these examples have the form that a model takes."""
    try:
        model.schema.pixels(examples[:_TRIED])
    except InputError:
        return False
    return True


def known_data(model: Any, data: Item | None = None) -> Item:
    """``data`` (the default set, if None) or, if the model does not know it, a named set that suits it better."""
    data = data or named(datasets.default())
    now = _accuracy(model, data.value[0])
    if now >= 0.5:
        return data
    others = (named(name) for name in datasets.NAMES if datasets.on_disk(name))
    accuracies = {other: _accuracy(model, other.value[0]) for other in others}
    best = max(accuracies, key=accuracies.__getitem__)
    return best if accuracies[best] > 0.5 or now < 0 <= accuracies[best] else data


def _accuracy(model: Any, examples: Dataset) -> float:
    """The accuracy on a few of the examples, or -1 if the model cannot read them."""
    few = examples[:: len(examples) // _TRIED + 1]
    return float(model.score(few)) if reads(model, few) else -1


def _save(model: Any, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    storage.save(model, path)

"""Models that outlive a page: examples that are trained once, and one page's model sent to another."""

import contextlib
import os
import re
import tempfile
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as w
import platformdirs

from .. import datasets, eedn, storage, temporal
from ..datasets import Dataset
from ..errors import InputError
from .old.panel import request

EXAMPLE_IMAGES = 10_000
_LEARNERS = "datasets", "eedn", "temporal"
_PREFIX, _FILE = "volleylab-model-", "sent.volley"


def remembered(name: str, make: Callable[[], Any]) -> Any:
    """``make()``, kept in the user's cache under ``name`` until the library changes."""
    path = platformdirs.user_cache_path("volleylab", appauthor=False) / "examples" / f"{name}.volley"
    sources = (file for part in _LEARNERS for file in (Path(__file__).parents[1] / part).glob("*.py"))
    with contextlib.suppress(InputError, OSError):
        if path.stat().st_mtime > max(file.stat().st_mtime for file in sources):
            return storage.load(path)
    model = make()
    with contextlib.suppress(InputError, OSError):  # A cache that cannot be written only costs time.
        path.parent.mkdir(parents=True, exist_ok=True)
        storage.save(model, path)
    return model


def example(kind: str, name: str = "mnist-sample", on_step: Callable[[Any], None] = lambda step: None) -> Any:
    """The ``quick`` "eedn" or "temporal" network of a named set."""
    return quick(kind, name, datasets.load(name)[0], on_step)


def quick(kind: str, name: str, train: Dataset, on_step: Callable[[Any], None]) -> Any:
    """A ``quick`` network of a set's first images. If ``name`` is a named set's, it is trained only once."""

    def make() -> Any:
        few = train[:EXAMPLE_IMAGES]
        for step in eedn.train(few, "quick") if kind == "eedn" else temporal.train(few, "quick"):
            on_step(step)
        return step.network

    return (
        remembered(f"{kind}-quick-{name}", make) if name == train.name and name in datasets.NAMES else make()
    )


class Handover(w.HTML):
    """Empty until ``offer``; then a link that opens another page on a model, while this page stays open."""

    def __init__(self) -> None:
        super().__init__()
        self._folder = tempfile.TemporaryDirectory(prefix=_PREFIX)

    def offer(self, model: Any, page: str, label: str) -> None:
        folder = Path(self._folder.name)
        storage.save(model, folder / _FILE)
        address = f"{request()[0]}/{page}.ipynb?sent={folder.name.removeprefix(_PREFIX)}"
        self.value = f'<a href="{escape(address)}" target="_blank">{escape(label)}</a>'
        if "VOILA_REQUEST_URL" not in os.environ:
            self.value += " (needs <code>volleylab demo</code>)"


def received() -> Any:
    """The model that another page sent to this one, or None."""
    ticket = request()[1].get("sent")
    if ticket is None:
        return None
    path = Path(tempfile.gettempdir(), _PREFIX + ticket, _FILE)
    if not re.fullmatch(r"\w+", ticket) or not path.is_file():
        raise InputError("The page that sent this model has been closed. Send it again, or upload its file.")
    return storage.load(path)

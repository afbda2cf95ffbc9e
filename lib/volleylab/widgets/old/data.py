"""The choice of a data set: a named one, a download or an upload."""

import functools
from pathlib import Path
from typing import Any

import ipywidgets as w

from ... import datasets
from ...datasets import Dataset
from ...datasets.settings import Options
from ...errors import InputError
from .. import markup
from .controls import Controls
from .panel import Panel
from .transfer import by_name

Pair = tuple[Dataset, Dataset]
_DOWNLOADS = {"mnist": "Download MNIST (11 MB)", "fashion": "Download Fashion (30 MB)"}
_KINDS = "Arrays (.npz), a table (.csv), IDX files, or a zip of pictures with a folder for each class."


class DataChooser(w.VBox):
    """Adds the setting ``data`` to a panel. It starts on ``given``: a name, or a (train, test) pair."""

    def __init__(self, panel: Panel, given: Pair | str | None = None) -> None:
        self._panel = panel
        self._loaded: dict[str, Pair] = {}
        self._sources: dict[str, str] = {}
        self._path: Path | None = None
        self._menu = w.Dropdown(options=self._names(), value=datasets.default(), description="Data")
        if isinstance(given, str):
            self._menu.value = self._check("data", given)
        elif given:
            source = "...  # Put here the two data sets that the panel was given."
            self._offer(f"{given[0].name} (as given)", given, source)
        panel.controls.add("data", self._menu, self._check)
        self.reading = Controls((Options,), lambda: panel.later(self._reread))
        self._offers = {
            name: panel.button(label, functools.partial(self.download, name))
            for name, label in _DOWNLOADS.items()
            if not datasets.on_disk(name)
        }
        shown = [button for name, button in self._offers.items() if name == "mnist"]
        other = markup.folded(
            "Your own data",
            w.HTML(markup.note(_KINDS)),
            panel.upload("Upload data", self.read, multiple=True),
            markup.folded("How to read it", self.reading.box(*Options.params())),
            *(button for button in self._offers.values() if button not in shown),
        )
        super().__init__([self._menu, *shown, other])

    def load(self) -> Pair:
        """The chosen training and test sets: the same objects, until the choice changes."""
        name = self._menu.value
        if name not in self._loaded:
            self._loaded[name] = datasets.load(name)
        return self._loaded[name]

    def code(self) -> str:
        """A line of Python that loads the chosen data as ``train`` and ``test``."""
        name = self._menu.value
        return "train, test = " + self._sources.get(name, f"vl.datasets.load({name!r})")

    def read(self, path: str | Path) -> None:
        """Read a user's file or folder with the options in ``reading``, and choose it."""
        self._path = path = Path(path)
        options = {k: v for k, v in self.reading.values().items() if v != self.reading.defaults[k]}
        with by_name(path):
            pair = datasets.load(path, **options)
            datasets.Schema.learn(pair[0])
        arguments = [repr(f"./{path.name}"), *(f"{name}={value!r}" for name, value in options.items())]
        name = path.name + (" (file)" if path.name in datasets.NAMES else "")
        self._offer(name, pair, f"vl.datasets.load({', '.join(arguments)})")
        self._panel.refresh()

    def download(self, name: str) -> None:
        """Fetch a named set, and choose it."""

        def progress(file: str, done: int, total: int) -> None:
            self._panel.say(f"Downloading {file}: {done / 1e6:.0f} of {total / 1e6:.0f} MB")

        datasets.download(name, progress)
        if name in self._offers:
            self._offers[name].layout.display = "none"
        self._choose(name)

    def _reread(self) -> None:
        if self._path:
            self.read(self._path)

    def _names(self) -> list[str]:
        return [*filter(datasets.on_disk, datasets.NAMES), *self._sources]

    def _offer(self, name: str, pair: Pair, source: str) -> None:
        self._loaded[name], self._sources[name] = pair, source
        self._choose(name)

    def _choose(self, name: str) -> None:
        self._menu.options = self._names()
        self._menu.value = name

    def _check(self, setting: str, name: Any) -> str:
        if name not in self._menu.options:
            raise InputError(
                f"{setting} is {name!r}, but must be one of {', '.join(self._menu.options)}. "
                "Download or upload other data first."
            )
        return str(name)

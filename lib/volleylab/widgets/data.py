"""The choice of a data set: a named one, a download or an upload."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ipywidgets as w

from .. import datasets
from ..datasets import Dataset
from ..datasets.settings import Reading
from ..datasets.sources import title
from . import markup
from .controls import Controls
from .state import Item
from .upload import Upload

if TYPE_CHECKING:
    from .panel import Panel

Pair = tuple[Dataset, Dataset]
Source = str | os.PathLike[str] | Mapping[str, bytes]
_DOWNLOADS = {"mnist": "Download MNIST (11 MB)", "fashion": "Download Fashion (30 MB)"}
_KINDS = "Arrays (.npz), a table (.csv), IDX files, or a zip of pictures with a folder for each class."


@functools.cache
def named(name: str) -> Item:
    """One of the library's data sets, which is read when it is first used."""
    return Item(name, f"vl.datasets.load({name!r})", lambda: datasets.load(name))


def given(pair: Pair) -> Item:
    """Training and test sets that came from Python."""
    code = "...  # Put here the two data sets that the panel was given."
    return Item(f"{pair[0].name} (as given)", code, lambda: pair)


@dataclass(frozen=True, eq=False)
class Own(Item):
    """A user's files, with the options that they, and no others, are read with."""

    source: Source
    options: dict[str, Any]

    @classmethod
    def of(cls, source: Source, options: dict[str, Any]) -> "Own":
        names = list(source) if isinstance(source, Mapping) else [Path(source).name]
        together = f"{{name: open(name, 'rb').read() for name in {names!r}}}"
        place = together if len(names) > 1 else repr(f"./{names[0]}")
        arguments = ", ".join([place, *(f"{name}={value!r}" for name, value in options.items())])
        name = title(dict.fromkeys(names))
        name += " (file)" * (name in datasets.NAMES)
        load = functools.partial(datasets.load, source, **options)
        return cls(name, f"vl.datasets.load({arguments})", load, source, options)


class DataChooser(w.VBox):
    """The control of a panel's ``data``, with what was read and the ways to bring more."""

    def __init__(self, panel: "Panel") -> None:
        self._panel = panel
        self._chosen: Item | None = None
        self._own: Own | None = None  # The chosen files, or newer ones that were refused.
        self.summary = w.HTML()
        self.reading = Controls(Reading.params(), self._read_again)
        self.files = markup.folded("How to read it", self.reading.box(*Reading.params()))
        self._downloads = {
            name: panel.button(label, functools.partial(self.download, name))
            for name, label in _DOWNLOADS.items()
        }
        self.upload = Upload("Upload data", self.read, panel.guard, multiple=True)
        mnist, fashion = self._downloads.values()
        own = markup.folded("Your own data", w.HTML(markup.note(_KINDS)), self.upload, self.files, fashion)
        super().__init__([panel.controls["data"], self.summary, mnist, own])
        self._show_downloads()
        self._show_own(None)

    def read(self, source: Source, **options: Any) -> None:
        """Choose a user's file, folder or {file name: bytes}. ``options`` are those of ``datasets.load``."""
        own = Own.of(source, options)
        self._show_own(own)
        self._panel.offer("data", own)

    def download(self, name: str) -> None:
        """Fetch a named set, and choose it."""

        def progress(file: str, done: int, total: int) -> None:
            self._panel.say(f"Downloading {file}: {done / 1e6:.0f} of {total / 1e6:.0f} MB")

        datasets.download(name, progress)
        self._show_downloads()
        self._panel.shelves["data"][name] = named(name)
        self._panel.offer("data", named(name))

    def show(self, data: Item) -> None:
        if data is not self._chosen:
            self._chosen = data
            self._show_own(data if isinstance(data, Own) else None)

    def _show_downloads(self) -> None:
        for name, button in self._downloads.items():
            markup.reveal(button, not datasets.on_disk(name))

    def _show_own(self, files: Own | None) -> None:
        self._own = files
        markup.reveal(self.files, files)
        self.reading.show(vars(Reading()) | (files.options if files else {}))

    def _read_again(self, option: str, value: Any) -> None:
        if self._own:
            self.read(self._own.source, **self._own.options | {option: value})

"""The choice of a data set: a named one, a download or an upload."""

import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ipywidgets as w

from .. import datasets
from ..datasets import Dataset
from ..datasets.generated import GENERATED
from ..datasets.settings import Options
from ..datasets.sources import part_of, role_of, title
from ..errors import InputError, Unsettled
from . import markup
from .controls import Controls
from .state import Item
from .upload import Upload

if TYPE_CHECKING:
    from .panel import Panel

Pair = tuple[Dataset, Dataset]
Source = str | os.PathLike[str] | Mapping[str, bytes]
_DOWNLOADS = {
    "mnist": "Download MNIST (11 MB)",
    "fashion": "Download Fashion (30 MB)",
    "cifar10": "Download CIFAR-10 (170 MB)",
}
_CHOOSE = "choose…"
_KINDS = "Arrays (.npz), a table (.csv, .xlsx), IDX files, or a zip of pictures with a folder for each class."


@functools.cache
def named(name: str) -> Item:
    """One of the library's data sets, which is read when it is first used."""
    return Item(name, f"vl.datasets.load({name!r})", lambda: datasets.load(name))


def on_disk(images_only: bool) -> list[Item]:
    """The named sets that need no download."""
    names = [name for name in datasets.NAMES if not (images_only and name in GENERATED)]
    return [named(name) for name in names if datasets.on_disk(name)]


def given(pair: Pair) -> Item:
    """Training and test sets that came from Python."""
    code = "...  # Put here the two data sets that the panel was given."
    return Item(f"{pair[0].name} (as given)", code, lambda: pair)


def image_shape(data: Item) -> tuple[int, int, int]:
    """The (height, width, channels) of the data's examples, for a page that takes only images."""
    layout = data.value[0].layout
    if layout.kind == "table":
        raise Unsettled(
            f"{data.name} is a table of {layout}, but this page's receptive fields need images. "
            "If its rows are images, what is their size, such as 20x30?",
            "layout",
        )
    if layout.kind != "image":
        raise InputError(
            f"{data.name} holds {layout.kind}, but this page codes pixels into spikes, and so needs images."
        )
    return layout.shape


@dataclass(frozen=True, eq=False)
class Own(Item):
    """A user's files, with the options that they, and no others, are read with."""

    source: Source
    options: dict[str, Any]

    @classmethod
    def of(cls, source: Source, options: dict[str, Any]) -> "Own":
        names = list(source) if isinstance(source, Mapping) else [Path(source).name]
        place = repr(f"./{names[0]}")
        # Given a path, the library would also read any other parts that lie beside it.
        if isinstance(source, Mapping) and (len(names) > 1 or part_of(names[0]) or role_of(names[0])):
            place = f"{{name: open(name, 'rb').read() for name in {names!r}}}"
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
        self.downloads = {
            name: panel.button(label, functools.partial(self.download, name))
            for name, label in _DOWNLOADS.items()
        }
        self.summary, self.files = w.HTML(), Files(self.read, panel.button("Dismiss", self._dismiss))
        self.upload = Upload("Upload data", self.read, panel.guard, multiple=True)
        mnist, *others = self.downloads.values()
        own = markup.folded("Your own data", w.HTML(markup.note(_KINDS)), self.upload, *others)
        super().__init__([panel.controls["data"], mnist, own, self.summary, self.files])
        self._show_downloads()

    def read(self, source: Source, **options: Any) -> None:
        """Choose a user's file, folder or {file name: bytes}. ``options`` are those of ``datasets.load``."""
        self._panel.offer("data", Own.of(source, options))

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
            self.files.show(data)
            self.summary.value = markup.note(datasets.describe(*data.value))

    def _dismiss(self) -> None:
        self.files.show(self._chosen)

    def _show_downloads(self) -> None:
        for name, button in self.downloads.items():
            markup.reveal(button, not datasets.on_disk(name))


class Files(w.VBox):
    """How to read the chosen files or, until they are dismissed, newer ones that were refused.

    ``question`` is what the reader asks about refused files. It belongs at the top of the page.
    """

    def __init__(self, read: Callable[..., None], dismiss: w.Button) -> None:
        self._read, self.dismiss = read, dismiss
        self.notice, self.asking = w.HTML(), w.HTML()
        self._answers = Controls({}, lambda _, value: self._read_again(self._option, value))
        self.menu = self._answers.bind("menu", w.Dropdown())
        self.answer = self._answers.bind("answer", w.Text(continuous_update=False))
        self.question = markup.row(self.asking, self.menu, self.answer).add_class("vl-question")
        self.options = Controls(Options.params(), self._read_again)
        how = markup.folded("How to read it", self.options.box(*Options.params()))
        super().__init__([self.notice, how, dismiss])
        self.show(None)

    def show(self, data: Item | None, error: Exception | None = None) -> None:
        """Show the options of ``data``, if it is a user's own, and any question that its ``error`` asks."""
        markup.reveal(self, isinstance(data, Own))
        markup.reveal(self.dismiss, error)
        markup.reveal(self.question, isinstance(error, Unsettled))
        if isinstance(data, Own):
            self._own = data
            self.notice.value = markup.notices([f"{data.name} is not in use."] if error else [])
            self.options.show(vars(Options()) | data.options, {})
        if isinstance(error, Unsettled):
            self._option, self.asking.value = error.option, markup.notices([error.question])
            self.menu.description = self.answer.description = f"Set “{error.option}” to"
            self._answers.show({"menu": _CHOOSE, "answer": ""}, {"menu": (_CHOOSE, *error.choices)})
            markup.reveal(self.menu, error.choices)
            markup.reveal(self.answer, not error.choices)

    def _read_again(self, option: str, value: Any) -> None:
        self._read(self._own.source, **self._own.options | {option: value})

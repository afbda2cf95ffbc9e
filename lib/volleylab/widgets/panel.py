"""What all pages share. A page is one frozen state, a pure function of it, and views of both.

control, link or method --set--> changes --follow--> state --compute--> result --show--> views
"""

import contextlib
import functools
import json
import logging
import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self
from urllib.parse import urlencode

import ipywidgets as w

from .. import datasets
from ..errors import InputError, Unsettled
from ..files import csv_bytes, reading
from ..pages import PAGES
from ..plot import style
from .controls import Controls
from .data import DataChooser, Own, Pair, given, on_disk
from .runs import Run
from .shell import Shell, request, served
from .state import Item, State
from .toolbar import toolbar
from .upload import Upload
from .worker import Worker

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

KINDS = "svg", "pdf", "png", "csv", "json", "py"
_SETTINGS_LIMIT = 1_000_000
Changes = dict[str, Any]


class Panel(w.VBox):
    """A dashboard. A subclass builds its views, calls ``start``, and implements ``compute`` and ``show``.

    ``kind`` is its ``State`` class, ``data`` a set's name or a (train, test) pair, and ``shelves`` lists
    the items of any other menu. ``state`` and its result, ``shown``, always belong together.
    """

    page: ClassVar[str]
    hint: ClassVar[str]
    images_only: ClassVar[bool] = False  # If so, the Data menu leaves out the named sets of spikes.
    closed: threading.Event
    _runs: weakref.WeakSet[Run]

    def follow(self, old: Any, changes: Changes) -> Any:
        """The state after ``changes``, with all that follows from them. It may be slow, and may refuse."""
        return old.replace(**changes)

    def compute(self, state: Any) -> Any:
        """A state's result. It may refuse or, if it is ``overtaken``, raise ``InterruptedError``."""
        raise NotImplementedError

    def show(self, state: Any, result: Any) -> None:
        """Draw every view, from these two alone."""
        raise NotImplementedError

    def figure(self) -> "Figure":
        """What the page shows, as a matplotlib figure for a paper."""
        return self.shown.figure()

    def table(self) -> "pd.DataFrame":
        """The page's numbers."""
        return self.shown.table()

    def script(self) -> str:
        """Python source that remakes ``table()`` under the name ``table``."""
        return self.shown.script()

    def at_stake(self, state: Any) -> bool:
        """Whether leaving the page would lose work, so that the browser must ask first."""
        return False

    def __new__(cls, *arguments: Any, **settings: Any) -> Self:
        # A widget is closed when it is collected, even if its arguments were refused before __init__ ran.
        panel: Self = super().__new__(cls, *arguments, **settings)
        panel.closed, panel._runs = threading.Event(), weakref.WeakSet()
        return panel

    def __init__(self, kind: type[State], data: Pair | Item | str | None = None, **shelves: list[Item]):
        super().__init__()
        self.add_class("vl")
        self.shell = Shell(page=self.page, title=PAGES[self.page].title, hint=self.hint)
        self.controls = Controls(kind.params(), self._moved)
        self._lock = self.controls.lock
        self._worker = Worker(self.say, self.guard, self.closed)
        self._result: Any = None
        self._waiting: list[Changes] = []
        self._taken = 0  # How many of the waiting changes are being worked on.
        self._awaited: Changes = {}  # Saved settings whose data or model has not come yet.

        shelves["data"] = on_disk(self.images_only)
        self.shelves = {name: {each.name: each for each in items} for name, items in shelves.items()}
        chosen = data if isinstance(data, str | Item) else given(data) if data else datasets.default()
        first = {name: items[0] for name, items in shelves.items()} | {"data": self._find("data", chosen)}
        self.state: Any = kind(**first)
        self.data = DataChooser(self)

    def start(self, side: Sequence[w.Widget], main: Sequence[w.Widget], **settings: Any) -> None:
        """Lay the page out, and apply ``settings`` and then those of the page's link."""
        columns = [w.VBox(side).add_class("vl-side"), w.VBox(main).add_class("vl-main")]
        body = w.HBox(columns).add_class("vl-body")
        self.children = [toolbar(self), self.shell, self.data.files.question, body]
        self.shell.watch(self)
        self._shelve()
        with self._lock:  # The worker takes these together, and still has the first if the others fail.
            self.set(**(items := self.state.values(*self.shelves)))
            self.set(**items | settings)
            with self.guard():
                self._restore(self.state.from_query(request()[1]))

    # The state

    @property
    def wanted(self) -> Any:
        """The state, with the changes that are still waiting."""
        with self._lock:
            merged = {name: value for changes in self._waiting for name, value in changes.items()}
            with contextlib.suppress(InputError):  # A change that relied on a refused one will be refused.
                return self.state.replace(**merged)
            return self.state

    @property
    def settings(self) -> dict[str, Any]:
        """Every control's value, by name."""
        return dict(self.wanted.settings)

    @property
    def shown(self) -> Any:
        """The result of ``state``."""
        if self._result is None:
            raise InputError(f"There is no result yet. {self.error or 'Use wait() first.'}")
        return self._result

    @property
    def error(self) -> str:
        """Why the last action was refused, or nothing."""
        return str(self.shell.error)

    def set(self, /, **changes: Any) -> None:
        """Change settings: all or, if one is refused, none. The page follows in the background.

        A value that is never allowed raises ``InputError``. One that proves impossible for the data is
        undone, and ``error`` says why.
        """
        with self._lock:
            self.shell.error = ""
            self.post(**changes)
            self._awaited = {name: value for name, value in self._awaited.items() if name not in changes}

    def post(self, /, **changes: Any) -> None:
        """As ``set``, for a change that is not the user's, and so leaves any error on the page."""
        with self._lock:
            changes = {name: self._find(name, value) for name, value in changes.items()}
            checked = self.wanted.replace(**changes)
            self._waiting.append({name: getattr(checked, name) for name in changes})
            self._show_settings()
        self._worker.submit(self._update, "Working")

    def offer(self, name: str, item: Item) -> None:
        """Choose an item that the user has brought. If saved settings named it, they apply again."""
        saved = self._awaited if self._awaited.get(name) == item.name else {}
        self.shell.error = ""
        self._restore(saved | {name: item})

    def overtaken(self, *names: str) -> bool:
        """Whether a newer change is waiting: one of these settings or, with no names, any."""
        newer = self._waiting[self._taken :]
        return self.closed.is_set() or any(not names or changes.keys() & names for changes in newer)

    def _find(self, name: str, value: Any) -> Any:
        if name not in self.shelves or isinstance(value, Item):
            return value
        if not isinstance(value, str) or value not in self.shelves[name]:
            raise InputError(f"{name} is {value!r}, but must be one of {', '.join(self.shelves[name])}.")
        return self.shelves[name][value]

    def _restore(self, saved: Changes) -> None:
        """Apply saved settings. This page may lack their data or model, and the rest should still hold."""
        missing = [
            name
            for name, shelf in self.shelves.items()
            if isinstance(saved.get(name), str) and saved[name] not in shelf
        ]
        if present := {name: value for name, value in saved.items() if name not in missing}:
            self.set(**present)
        if missing:
            self._awaited = saved
            things = " and ".join(f"the {name} {saved[name]!r}" for name in missing)
            raise InputError(
                f"These settings are for {things}, which this page lacks. Upload or download what is "
                "missing, and they will apply to it."
            )

    def _moved(self, name: str, value: Any) -> None:
        with self.guard():
            self.set(**{name: value})
        self._show_settings()

    def _update(self) -> None:
        with self._lock:
            count = self._taken = len(self._waiting)
        with contextlib.suppress(InterruptedError):
            if count:
                self._apply(count)
            self._show_settings()
            if self._result is not None:
                self.show(self.state, self._result)
                self.data.show(self.state.data)

    def _apply(self, count: int) -> None:
        """Take some waiting changes together. If that fails, take them singly, to undo only the bad ones."""
        state, result = self.state, self._result
        try:
            followed = functools.reduce(self.follow, self._waiting[:count], state)
            state, result = followed, self.compute(followed)
        except InterruptedError:
            raise
        except Exception as error:
            if count > 1:
                for _ in range(count):
                    self._apply(1)
                return
            if isinstance(refused := self._waiting[0].get("data"), Own) and refused is not state.data:
                self.data.files.show(refused, error)
            self._report(error)
        with self._lock:
            del self._waiting[:count]
            self.state, self._result = state, result
            self._taken -= count
            self._shelve()

    def _shelve(self) -> None:
        for name, shelf in self.shelves.items():
            shelf[getattr(self.state, name).name] = getattr(self.state, name)

    def _show_settings(self) -> None:
        with self._lock:
            state = self.wanted
            settings = state.settings
            menus = {name: tuple(shelf | {settings[name]: None}) for name, shelf in self.shelves.items()}
            self.controls.show(settings, menus)
            self.shell.query, self.shell.at_stake = urlencode(self.query()), self.at_stake(state)

    # Work in the background

    def wait(self) -> Self:
        """Return the panel once all requested changes and actions are done."""
        self._worker.wait()
        return self

    def later(self, job: Callable[[], Any], status: str = "Working") -> None:
        """Do something for the user in the background, after the changes that are waiting."""
        self.shell.error = ""
        self._worker.submit(job, status)

    def run(
        self,
        steps: Iterable[Any],
        on_step: Callable[[Any], Any] = lambda step: None,
        on_rest: Callable[[], Any] = lambda: None,
    ) -> Run:
        """A long job, not yet playing, whose errors reach the page and which ``close`` stops."""
        run = Run(steps, on_step, on_rest, self.guard)
        self._runs.add(run)
        return run

    def say(self, status: str) -> None:
        """Say what the page is busy with."""
        self.shell.status = status

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        """Show any error from the block on the page. It stays until the user's next action."""
        try:
            yield
        except Exception as error:
            self._report(error)

    def close(self) -> None:
        """Stop all work and remove the panel."""
        self.closed.set()
        for run in self._runs:
            run.pause()
        super().close()

    def _report(self, error: Exception) -> None:
        if isinstance(error, Unsettled):  # Its own text is for the command line.
            self.shell.error = error.question
        elif isinstance(error, InputError | OSError):
            self.shell.error = str(error)
        else:
            logging.getLogger(__name__).error("Unexpected error in a panel", exc_info=error)
            self.shell.error = f"Unexpected {type(error).__name__}: {error}"

    # In and out

    def query(self) -> dict[str, str]:
        """What the page's link holds."""
        return dict(self.wanted.to_query())

    def link(self) -> str:
        """An address that opens this page with these settings."""
        return f"{request()[0]}/{self.page}.ipynb?{urlencode(self.query())}"

    def export(self, kind: str) -> bytes:
        """A file: the figure (svg, pdf, png), the numbers (csv), the settings (json) or the script (py)."""
        if kind not in KINDS:
            raise InputError(f"The kind of file is {kind!r}, but must be one of {', '.join(KINDS)}.")
        if kind == "json":
            return json.dumps({"page": self.page, "settings": self.settings}, indent=2).encode()
        if kind == "csv":
            return csv_bytes(self.table())
        return self.script().encode() if kind == "py" else style.encode(self.figure(), kind)

    def load_settings(self, path: str | Path) -> None:
        """Apply a file written by ``export("json")``."""
        name = Path(path).name
        with reading(name, "a dashboard's settings"), open(path, "rb") as file:
            saved = json.loads(file.read(_SETTINGS_LIMIT))
            page, settings = saved["page"], dict(saved["settings"])
        if page != self.page:
            raise InputError(f"{name} holds settings for the {page} page, not the {self.page} page.")
        declared = self.state.params()
        if unknown := sorted(settings.keys() - declared.keys()):
            raise InputError(f"{name} holds {unknown[0]!r}, which is not a setting of this page.")
        # A file that is older than a setting was made with that setting's default.
        defaults = {name: each.default for name, each in declared.items() if name not in self.shelves}
        self._restore(defaults | settings)

    def download(self, kind: str) -> None:
        """Send ``export(kind)`` to the browser."""
        self.shell.download(f"{self.page}.{kind}", self.export(kind))

    def show_python(self) -> None:
        """Show ``script()`` in a dialog."""
        self.shell.dialog("A script that remakes these numbers", self.script(), f"{self.page}.py")

    def show_link(self) -> None:
        """Show ``link()`` in a dialog."""
        condition = "" if served() else ", while `volleylab demo` runs"
        self.shell.dialog(f"A link to this page with these settings{condition}", self.link())

    def button(
        self, label: str, method: Callable[[], Any], tip: str = "", now: bool = False, primary: bool = False
    ) -> w.Button:
        """A button that calls ``method`` in the background or, for a quick one, ``now``."""

        def pressed(_: Any) -> None:
            if now:
                self.shell.error = ""
                self.guard()(method)()
            else:
                self.later(method)

        button = w.Button(description=label, tooltip=tip, button_style="primary" if primary else "")
        button.on_click(pressed)
        return button

    def upload(self, label: str, method: Callable[[Path], Any]) -> Upload:
        """A button that uploads a file, and calls ``method(path)`` in the background while it lasts."""

        def read(name: str, content: bytes) -> None:
            with tempfile.TemporaryDirectory(prefix="volleylab-") as folder:
                Path(folder, name).write_bytes(content)
                try:
                    method(Path(folder, name))
                except InputError as error:  # The user knows an upload by its name alone.
                    raise InputError(str(error).replace(folder + os.sep, "")) from None

        def arrived(files: dict[str, bytes]) -> None:
            for name, content in files.items():
                self.later(functools.partial(read, name, content), f"Reading {name}")

        return Upload(label, arrived, self.guard)

"""What all dashboards share: settings, background work, errors on the page, and exports."""

import contextlib
import functools
import json
import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import parse_qsl, urlencode, urlsplit

import ipywidgets as w
from numba.core import event

from ...errors import InputError
from ...files import csv_bytes, reading
from ...pages import PAGES, PORT
from ...params import Settings
from ...plot import style
from .. import markup
from ..shell import Shell
from ..worker import Worker
from .controls import Controls
from .transfer import Upload, by_name

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

KINDS = "svg", "pdf", "png", "csv", "json", "py"
_SETTINGS_LIMIT = 1_000_000


def request() -> tuple[str, dict[str, str]]:
    """The folder of the dashboards' addresses, and the query with which Voila opened this page."""
    url = urlsplit(os.environ.get("VOILA_REQUEST_URL", f"http://localhost:{PORT}/voila/render/"))
    return f"{url.scheme}://{url.netloc}{url.path.rpartition('/')[0]}", dict(parse_qsl(url.query))


class _Compiling(event.Listener):
    """Names each kernel as Numba compiles it, so that a first start shows progress."""

    def __init__(self, shell: Shell) -> None:
        self.shell = shell

    def on_start(self, started: Any) -> None:
        function = started.data["dispatcher"].py_func
        if function.__module__.startswith("volleylab"):
            self.shell.status = f"First start only: compiling {function.__name__.strip('_')}"

    def on_end(self, ended: Any) -> None:
        pass


class Panel(w.VBox):
    """A dashboard. A subclass builds its views, calls ``start``, and implements the four methods below."""

    page: ClassVar[str]
    hint: ClassVar[str]
    records: ClassVar[tuple[type[Settings], ...]] = ()

    def update(self) -> None:
        """Compute and redraw for ``self.settings``. Runs in the background; the latest request wins.

        A long update that is no longer wanted may give up by raising ``InterruptedError``.
        """
        raise NotImplementedError

    def figure(self) -> "Figure":
        """What the page shows, as a matplotlib figure for a paper."""
        raise NotImplementedError

    def table(self) -> "pd.DataFrame":
        """The page's numbers."""
        raise NotImplementedError

    def script(self) -> str:
        """Python source that remakes ``table()`` under the name ``table``."""
        raise NotImplementedError

    def __init__(self) -> None:
        self.closed = threading.Event()
        super().__init__()
        self.add_class("vl")
        self.shell = Shell(title=PAGES[self.page].title, hint=self.hint)
        self.controls = Controls(self.records, self.refresh)
        self._worker = Worker(on_idle=lambda: self.say(""))
        self.lock = threading.RLock()
        self._started = self._current = self._error_is_new = False

    def start(self, side: Sequence[w.Widget], main: Sequence[w.Widget], **settings: Any) -> None:
        """Lay the page out, apply ``settings`` and then those of the page's link, and update."""
        columns = [w.VBox(side).add_class("vl-side"), w.VBox(main).add_class("vl-main")]
        self.children = [self._bar(), self.shell, w.HBox(columns).add_class("vl-body")]
        self.shell.watch(self)
        self.set(**settings)
        with self.guard():
            self._restore(self.controls.from_text(request()[1]))
        self._started = True
        self._submit(self._update, "Starting")

    @property
    def settings(self) -> dict[str, Any]:
        """Every control's value, by name."""
        with self.lock:
            return self.controls.values()

    def set(self, /, **changes: Any) -> None:
        """Move controls. The page follows in the background; ``wait`` for it."""
        with self.lock:
            self.controls.assign(changes)

    def refresh(self, by_user: bool = True) -> None:
        """Ask for an update. One that the user did not cause leaves any error on the page."""
        if self._started:
            (self.later if by_user else self._submit)(self._update, "Working")

    def wait(self) -> "Panel":
        """Return the panel once all requested updates and actions are done."""
        self._worker.wait()
        return self

    def later(self, job: Callable[[], Any], status: str = "Working") -> None:
        """Run ``job`` in the background, in turn with ``update``, unless it is already waiting."""
        self._error_is_new = False
        self._submit(job, status)

    def spawn(self, job: Callable[[], Any]) -> threading.Thread:
        """Run a long job on its own thread. It should end when ``self.closed`` is set."""
        thread = threading.Thread(target=self.guard()(job), daemon=True)
        thread.start()
        return thread

    def say(self, status: str) -> None:
        """Say what the page is busy with."""
        self.shell.status = status

    @property
    def error(self) -> str:
        return str(self.shell.error)

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        """Show any error from the block on the page. It stays until the user's next step succeeds."""
        try:
            yield
        except Exception as error:
            expected = isinstance(error, InputError | OSError)
            if not expected:
                logging.getLogger(__name__).exception("Unexpected error in a panel")
            self.shell.error = str(error) if expected else f"Unexpected {type(error).__name__}: {error}"
            self._error_is_new = True

    def button(
        self, label: str, method: Callable[[], Any], tip: str = "", now: bool = False, primary: bool = False
    ) -> w.Button:
        """A button that calls ``method`` in the background or, for a quick one, ``now``."""
        button = w.Button(description=label, tooltip=tip, button_style="primary" if primary else "")
        button.on_click(lambda _: self.guard()(method)() if now else self.later(method))
        return button

    def upload(self, label: str, method: Callable[[Path], Any], multiple: bool = False) -> Upload:
        """A button that uploads a file and calls ``method(path)`` in the background."""

        def read(path: Path) -> None:
            with by_name(path):
                method(path)

        def arrived(path: Path) -> None:
            self.later(lambda: read(path), f"Reading {path.name}")

        return Upload(label, arrived, self.guard, multiple)

    def link(self) -> str:
        """An address that opens this page with these settings."""
        return f"{request()[0]}/{self.page}.ipynb?{urlencode(self.controls.to_text())}".rstrip("?")

    def export(self, kind: str) -> bytes:
        """A file: the figure (svg, pdf, png), the numbers (csv), the settings (json) or the script (py)."""
        if kind not in KINDS:
            raise InputError(f"The kind of file is {kind!r}, but must be one of {', '.join(KINDS)}.")
        if kind == "json":
            return json.dumps({"page": self.page, "settings": self.settings}, indent=2).encode()
        self.require_result()
        if kind == "csv":
            return csv_bytes(self.table())
        return self.script().encode() if kind == "py" else style.encode(self.figure(), kind)

    def download(self, kind: str) -> None:
        """Send ``export(kind)`` to the browser."""
        self.shell.download(f"{self.page}.{kind}", self.export(kind))

    def show_python(self) -> None:
        self.shell.dialog(
            "A script that remakes these numbers", self.export("py").decode(), f"{self.page}.py"
        )

    def show_link(self) -> None:
        condition = "" if "VOILA_REQUEST_URL" in os.environ else ", while `volleylab demo` runs"
        self.shell.dialog(f"A link to this page with these settings{condition}", self.link())

    def load_settings(self, path: str | Path) -> None:
        """Apply a file written by ``export("json")``."""
        with reading(Path(path).name, "a dashboard's settings"), open(path, "rb") as file:
            saved = json.loads(file.read(_SETTINGS_LIMIT))
            page, settings = saved["page"], dict(saved["settings"])
        if page != self.page:
            raise InputError(
                f"{Path(path).name} holds settings for the {page} page, not the {self.page} page."
            )
        self._restore(settings)

    def close(self) -> None:
        """Stop all work and remove the panel."""
        self.closed.set()
        super().close()

    def require_result(self) -> None:
        """Refuse to go on if the last update failed: what the page still shows is for other settings."""
        if not self._current:
            raise InputError("These settings have given no result. Change them first.")

    def _restore(self, settings: dict[str, Any]) -> None:
        """Apply saved settings. This page may lack their data or model, and the rest should still hold."""
        local = {name: settings.pop(name) for name in ("data", "model") if name in settings}
        self.set(**settings)
        self.set(**local)

    def _update(self) -> None:
        done = False
        try:
            with contextlib.suppress(InterruptedError):
                self.update()
            done = True
        finally:
            self._current = done
            (self.remove_class if done else self.add_class)("vl-stale")

    def _submit(self, job: Callable[[], Any], status: str) -> None:
        def run() -> None:
            if self.closed.is_set():
                return
            with self.guard(), event.install_listener("numba:compile", _Compiling(self.shell)):
                self.say(status)
                job()
                if not self._error_is_new:
                    self.shell.error = ""

        self._worker.submit(job, run)

    def _bar(self) -> w.HBox:
        def file(label: str, kind: str, tip: str) -> w.Button:
            return self.button(label, functools.partial(self.download, kind), tip)

        tools = [
            *(file(kind.upper(), kind, "Download the figure") for kind in ("svg", "pdf", "png")),
            file("CSV", "csv", "Download the numbers"),
            self.button("Show as Python", self.show_python, "A script that remakes these numbers"),
            file("Save settings", "json", "Download the settings"),
            self.upload("Load settings", self.load_settings),
            self.button("Link", self.show_link, "Share these settings", now=True),
        ]
        links = "".join(
            f'<a href="{name}.ipynb" aria-current="{str(name == self.page).lower()}">{page.label}</a>'
            for name, page in PAGES.items()
        )
        home = markup.text(os.environ.get("VOILA_BASE_URL", "/") + "voila/tree")
        menu = w.HTML(f'<nav><a href="{home}">volleylab</a>{links}</nav>')
        return w.HBox([menu, w.HBox(tools).add_class("vl-tools")]).add_class("vl-bar")

"""What passes between a panel and the browser around it: messages, dialogs, downloads and the address."""

import os
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import anywidget
import ipywidgets as w
import traitlets as t

from ..pages import PORT
from .views import static, synced


def served() -> bool:
    """Whether this kernel belongs to a dashboard, and not to a notebook."""
    return "VOILA_REQUEST_URL" in os.environ


def request() -> tuple[str, dict[str, str]]:
    """The folder of the dashboards' addresses, and the query with which Voila opened this page."""
    url = urlsplit(os.environ.get("VOILA_REQUEST_URL", f"http://localhost:{PORT}/voila/render/"))
    folder = f"{url.scheme}://{url.netloc}{url.path.rpartition('/')[0]}"
    return folder, dict(parse_qsl(url.query, keep_blank_values=True))


def family(widget: w.Widget) -> Iterator[w.Widget]:
    """A widget, and all that lie within it."""
    yield widget
    for child in getattr(widget, "children", ()):
        yield from family(child)


class Shell(anywidget.AnyWidget):
    """A panel's title, hint, status and error. It also brings the style sheet.

    On a dashboard it keeps ``query`` in the address bar, and asks before leaving while work is ``at_stake``.
    """

    _esm = static("shell.js")
    _css = static("panel.css")
    _views = synced(t.List())
    page = synced(t.Unicode())
    title = synced(t.Unicode())
    hint = synced(t.Unicode())
    status = synced(t.Unicode())
    error = synced(t.Unicode())
    query = synced(t.Unicode())
    at_stake = synced(t.Bool())

    def watch(self, panel: w.Widget) -> None:
        """Look after a panel's widgets, once it is laid out."""
        self._panel = panel
        self._views = [view.model_id for view in family(panel) if isinstance(view, anywidget.AnyWidget)]
        self.on_msg(self._resend)

    def download(self, name: str, content: bytes) -> None:
        self.send({"name": name}, [content])

    def dialog(self, heading: str, text: str, name: str = "") -> None:
        """Show text to copy, and to save if it has a file ``name``."""
        self.send({"heading": heading, "text": text, "name": name})

    def _resend(self, *_: Any) -> None:
        # A browser misses the changes that come while it builds the page, or has no connection.
        for widget in family(self._panel):
            widget.send_state([key for key in widget.keys if key not in ("_esm", "_css")])
            widget.layout.send_state("display")

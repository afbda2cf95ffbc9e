"""The top of every page: links to the other pages, and the ways to take work out and bring it back."""

import functools
import os
from typing import TYPE_CHECKING

import ipywidgets as w

from ..pages import PAGES
from . import markup

if TYPE_CHECKING:
    from .panel import Panel


def toolbar(panel: "Panel") -> w.HBox:
    def file(label: str, kind: str, tip: str) -> w.Button:
        return panel.button(label, functools.partial(panel.download, kind), tip)

    tools = [
        *(file(kind.upper(), kind, "Download the figure") for kind in ("svg", "pdf", "png")),
        file("CSV", "csv", "Download the numbers"),
        panel.button("Show as Python", panel.show_python, "A script that remakes these numbers"),
        file("Save settings", "json", "Download the settings"),
        panel.upload("Load settings", panel.load_settings),
        panel.button("Link", panel.show_link, "Share these settings", now=True),
    ]
    return w.HBox([_menu(panel.page), w.HBox(tools).add_class("vl-tools")]).add_class("vl-bar")


def _menu(current: str) -> w.HTML:
    """Links to the landing page and to every dashboard."""
    links = "".join(
        f'<a href="{name}.ipynb" data-page="{name}" aria-current="{str(name == current).lower()}">'
        f"{page.label}</a>"
        for name, page in PAGES.items()
    )
    home = markup.text(os.environ.get("VOILA_BASE_URL", "/") + "voila/tree")
    return w.HTML(f'<nav><a href="{home}">volleylab</a>{links}</nav>')

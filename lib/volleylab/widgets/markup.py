"""Small pieces of a page. Every function here escapes the text that it is given."""

import base64
import io
import math
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import ipywidgets as w
import numpy as np
from PIL import Image

from ..plot import style


class Html(str):
    """Markup that is already safe, which the functions here leave as it is."""


def text(value: Any) -> Html:
    return value if isinstance(value, Html) else Html(escape(str(value)))


def tag(name: str, *parts: Any, css: str = "") -> Html:
    opening = f'{name} class="{css}"' if css else name
    return Html(f"<{opening}>{''.join(map(text, parts))}</{name}>")


def number(value: float, digits: int = 3) -> str:
    """A measure, or a dash where it is undefined."""
    return "–" if math.isnan(value) else f"{value:.{digits}f}"


def heading(title: Any, remark: Any = "") -> Html:
    return tag("h2", title, tag("small", remark) if remark else "")


def badge(index: int, name: Any) -> Html:
    """A class's name beside its colour. A long name wraps."""
    return tag("span", Html(f'<i style="background:{style.class_colour(index)}"></i>'), name, css="vl-badge")


def key(colour: str, label: object) -> Html:
    """A legend's entry."""
    swatch = f'<i style="background:{colour};border-radius:2px;outline:1px solid {style.FAINT}"></i>'
    return tag("span", Html(swatch), label, css="vl-badge")


def outlined(image: np.ndarray, corner: tuple[int, int], size: int) -> np.ndarray:
    """An image (H, W, C) in colour, with the field at this one-based corner tinted."""
    colours = (image if image.shape[2] == 3 else 255 - image[..., [0, 0, 0]]).astype(float)
    place = tuple(slice(start - 1, start - 1 + size) for start in corner)
    tint = 0.6 if size <= 6 else 0.3  # A small field must stand out, and a large one must not hide the image.
    colours[place] = (1 - tint) * colours[place] + tint * style.rgb("#ff8a1f")
    return colours.astype(np.uint8)


def picture(pixels: np.ndarray, width: int = 56, caption: Any = "", tip: Any = "") -> Html:
    """Bytes (H, W) or (H, W, C) as a picture, ``width`` pixels wide. Grey images show dark on white."""
    if pixels.ndim == 3 and pixels.shape[2] not in (3, 4):
        pixels = pixels[..., 0]
    file = io.BytesIO()
    Image.fromarray(255 - pixels if pixels.ndim == 2 else pixels).save(file, "png")
    source = "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
    image = Html(f'<img alt="{text(tip)}" title="{text(tip)}" style="width:{width}px" src="{source}">')
    return tag("figure", image, tag("figcaption", caption), css="vl-picture")


def gallery(pictures: Iterable[Html]) -> Html:
    return tag("div", *pictures, css="vl-gallery")


def beside(*parts: Html) -> Html:
    return tag("div", *parts, css="vl-beside")


def stats(values: dict[str, Any]) -> Html:
    """A row of large figures, each over its label."""
    items = (tag("div", tag("b", value), tag("span", label)) for label, value in values.items())
    return tag("div", *items, css="vl-stats")


def table(header: Sequence[Any], rows: Iterable[Sequence[Any]], totals: Iterable[Sequence[Any]] = ()) -> Html:
    def part(name: str, cell: str, rows: Iterable[Sequence[Any]]) -> Html:
        return tag(name, *(tag("tr", *(tag(cell, value) for value in row)) for row in rows))

    parts = part("thead", "th", [header]), part("tbody", "td", rows), part("tfoot", "td", totals)
    return tag("table", *parts, css="vl-table")


def note(*parts: Any) -> Html:
    """A quiet remark."""
    return tag("p", *parts, css="vl-note")


def notices(sentences: Iterable[str]) -> Html:
    """Remarks that the reader should not miss, such as why a setting does nothing."""
    return Html("".join(tag("p", sentence, css="vl-notice") for sentence in sentences))


def card(title: str, *children: w.Widget, grow: float = 1, basis: int = 240) -> w.VBox:
    """A titled box. In a ``row`` it starts ``basis`` pixels wide and takes ``grow`` shares of the rest."""
    heading = [w.HTML(tag("h2", title))] if title else []
    box = w.VBox([*heading, *children], layout={"flex": f"{grow} 1 {basis}px"})
    return box.add_class("vl-card")


def row(*children: w.Widget) -> w.HBox:
    """Side by side, wrapping in a narrow window."""
    return w.HBox(children).add_class("vl-row")


def folded(title: str, *children: w.Widget) -> w.VBox:
    """Hidden until its title is pressed. An Accordion cannot be reached by keyboard."""
    toggle, body = w.ToggleButton(description=title, tooltip=""), w.VBox(children, layout={"display": "none"})
    w.dlink((toggle, "value"), (body.layout, "display"), lambda shown: None if shown else "none")
    return w.VBox([toggle.add_class("vl-fold"), body.add_class("vl-folded")])


def reveal(widget: w.Widget, shown: Any) -> None:
    """Show a widget if ``shown`` is true, and hide it if not."""
    widget.layout.display = None if shown else "none"

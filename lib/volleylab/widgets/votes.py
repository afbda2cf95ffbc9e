"""One example, and an Eedn network's votes on it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..datasets import Dataset, Schema
from ..plot import style
from . import markup
from .charts import racers
from .markup import Html, tag


def portrait(schema: Schema, example: Dataset, width: int, caption: Any = "") -> Html:
    """An example as a network gets it. A single row of values, such as a table's, is drawn as bars."""
    pixels = schema.pixels(example)[0]
    if len(pixels) == 1:
        heights = np.linspace(250, 0, 32)[:, None]
        pixels = np.vstack([160 * (row > heights) for row in pixels[0].T[:4]]).astype(np.uint8)
    return markup.picture(pixels, width, caption)


def bars(rows: Iterable[tuple[Any, float, str, Any]]) -> Html:
    """A bar for each (name, length from 0 to 1, colour, figure). Unlike a chart, this costs training no time."""
    cells = (
        tag("div", tag("span", name), Html(f'<i style="width:{length:.1%};background:{colour}"></i>'), figure)
        for name, length, colour, figure in rows
    )
    return tag("div", *cells, css="vl-bars")


def ballot(schema: Schema, example: Dataset, votes: np.ndarray | None) -> Html:
    """One example beside its ``votes``, if they have come. Of many classes, those with the most are shown."""
    names, verdict = style.short(schema.classes, 60), "No votes yet."
    counts = np.zeros(len(names), int) if votes is None else votes
    if votes is not None:
        verdict = tag("b", f"Most votes: {names[votes.argmax()]}.")
    label = "" if example.labels is None else f" Label: {example.labels[0]}."
    rows = (
        (names[n], counts[n] / max(counts.max(), 1), style.class_colour(n), counts[n])
        for n in racers(-counts)
    )
    wordy = " vl-wordy" * (max(map(len, names)) > 10)  # Long names lie over their bars.
    both = tag("div", portrait(schema, example, 72), bars(rows), css=f"vl-ballot{wordy}")
    return tag("div", both, markup.note(verdict, label))

"""Small views for the lessons: axes side by side, a strip of images, a score, and a figure that follows its sliders."""

import inspect
from collections.abc import Callable, Iterable
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

import ipywidgets as w
import numpy as np
from IPython.display import display

from ..datasets import Classifier, Dataset, measure
from ..errors import InputError
from ..plot import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDTH, HEIGHT = 8.5, 2.8  # Inches, which fit a notebook on a 1366x768 screen.
GAP = 2  # Pixels between the images of a strip.


class Score(NamedTuple):
    """The share of the answers that are right, and the share of the examples that are answered."""

    accuracy: float
    coverage: float

    def __repr__(self) -> str:
        return f"accuracy {self.accuracy:.1%} at coverage {self.coverage:.2f}"


def score(model: Classifier, data: Dataset) -> Score:
    """A model's accuracy in the lessons' sense, which never appears without its coverage."""
    found = measure(model.classify(data), model.schema.targets(data))
    return Score(found["answered_accuracy"], found["coverage"])


def axes(count: int = 1, height: float = HEIGHT) -> Any:
    """New pyplot axes, or a row of ``count``, in the project's look."""
    from matplotlib import pyplot

    figure = pyplot.figure(figsize=(WIDTH, height), layout="constrained")
    row = [style.axes(ax) for ax in figure.subplots(1, count, squeeze=False)[0]]
    return row if count > 1 else row[0]


def pictures(
    images: Any,
    captions: Iterable[Any] = (),
    ax: "Axes | None" = None,
    field: tuple[int, int, int] | None = None,
) -> None:
    """Grey images (N, H, W) of 0 to 255 in a row, as ink on paper. ``field`` is a one-based (row, column, size)."""
    from matplotlib.patches import Rectangle

    stack = np.asarray(images, float).reshape(-1, *np.shape(images)[-2:])
    count, height, width = stack.shape
    ax = ax or axes(height=min(HEIGHT, 0.3 + WIDTH * height / (width + GAP) / max(count, 4)))
    lefts = np.arange(count) * (width + min(GAP, width / 4))
    for image, left in zip(stack, lefts, strict=True):
        ax.imshow(image, style.colormap("ink"), vmin=0, vmax=255, extent=(left, left + width, height, 0))
        ax.add_patch(
            Rectangle((left, 0), width, height, fill=False, color=style.MUTED, lw=0.5, clip_on=False)
        )
        if field:
            row, column, size = field
            ax.add_patch(
                Rectangle((left + column - 1, row - 1), size, size, fill=False, color=style.ORANGE, lw=1.5)
            )
    labels = [style.plain(caption) for caption in captions]
    ax.set(xlim=(0, max(lefts, default=0) + width), yticks=[])
    ax.set_xticks(lefts[: len(labels)] + width / 2, labels)
    ax.tick_params(length=0, labelsize=9)
    ax.spines[:].set_visible(False)


class Experiment(w.VBox):
    """Controls, the sentence that ``draw`` returns, and what it draws. An error shows in the sentence's place.

    Each parameter of ``draw`` that has no range is given axes. A range is (low, high, step) or a list of choices.
    """

    def __init__(self, draw: Callable[..., str], ranges: dict[str, Any]) -> None:
        parameters = inspect.signature(draw).parameters
        self._draw, self._axes = draw, len(parameters) - len(ranges)
        self.controls = {name: _control(name, ranges[name], parameters[name].default) for name in ranges}
        self.sentence, self.image, self.error = (
            w.HTML(),
            w.Image(layout={"max_width": "min(100%, 850px)"}),
            "",
        )
        super().__init__(
            [w.HBox([*self.controls.values()], layout={"flex_flow": "wrap"}), self.image, self.sentence]
        )
        self._redraw()  # A mistake in the cell itself deserves an ordinary traceback.
        for control in self.controls.values():
            control.observe(self._moved, "value")

    def _moved(self, change: Any) -> None:
        try:
            self._redraw()
        except Exception as error:
            self.error = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            self.sentence.value = f'<b style="color:{style.ORANGE}">{escape(self.error)}</b>'

    def _redraw(self) -> None:
        figure = style.figure(WIDTH, HEIGHT)
        row = [style.axes(ax) for ax in figure.subplots(1, self._axes, squeeze=False)[0]]
        sentence = self._draw(*row, **{name: control.value for name, control in self.controls.items()})
        self.image.value, self.error = style.encode(figure, "png", dpi=100), ""
        self.sentence.value = f"<b>{escape(sentence or '')}</b>"


def experiment(**ranges: Any) -> Callable[[Callable[..., str]], Experiment]:
    """A decorator that shows its function as an ``Experiment``, starting from the function's defaults."""

    def show(draw: Callable[..., str]) -> Experiment:
        display(shown := Experiment(draw, ranges))
        return shown

    return show


def _control(name: str, values: Any, default: Any) -> w.Widget:
    control = w.interactive.widget_from_abbrev(values, default)
    control.description, control.style.description_width = name.replace("_", " "), "initial"
    control.layout.width, control.layout.margin = "285px", "2px 12px 2px 2px"
    if isinstance(control, w.FloatSlider):
        control.readout_format = ""
    return control
